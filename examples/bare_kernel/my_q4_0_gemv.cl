// A layer with 4-bit weights, a work-item for each output. It quantizes x to 8 bits, 32 elements
// at a time, and multiplies integers. The contract says so, and assay replays that.
//
// op: fully_connected
// dtypes: f32
// kernel: my_q4_0_gemv
// inputs: x, w:q4_0, bias?
// contract: activations=int8/32
// let: group = min(32, group_limit())
// args: x, w, bias, y, int dim(w, 0), int dim(w, 1), int size(bias), float clamp_0, float clamp_1
// global: round_up(dim(y, 1), group), dim(y, 0)
// local: group, 1

typedef struct {
  ushort scale;     // an f16
  uchar codes[16];  // byte j holds elements j and j + 16, each plus 8
} Block;

kernel void my_q4_0_gemv(global const float* x, global const Block* w, global const float* bias,
                         global float* y, int columns, int depth, int biases, float low,
                         float high) {
  const size_t column = get_global_id(0);
  const size_t row = get_global_id(1);
  if (column >= columns) return;
  const int blocks = depth / 32;
  x += row * depth;
  w += column * blocks;

  float sum = 0;
  for (int block = 0; block < blocks; ++block, x += 32, ++w) {
    float largest = 0;
    for (int j = 0; j < 32; ++j) largest = fmax(largest, fabs(x[j]));
    if (largest == 0) continue;
    const float step = largest / 127;

    int products = 0;
    for (int j = 0; j < 16; ++j) {
      products += (int)rint(x[j] / step) * ((w->codes[j] & 15) - 8);
      products += (int)rint(x[j + 16] / step) * ((w->codes[j] >> 4) - 8);
    }
    sum += products * (step * vload_half(0, (global const half*)&w->scale));
  }
  if (biases > 0) sum += bias[column];
  y[row * columns + column] = sum < low ? low : sum > high ? high : sum;
}
