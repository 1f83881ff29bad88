// Softmax over the last axis, a work-group for each row.
//
// op: softmax
// dtypes: f32
// kernel: my_softmax
// require: axis == rank(x) - 1
// let: group = min(64, group_limit())
// args: x, y, int dim(x, -1), float beta
// global: size(x, 0, -1) * group
// local: group

float group_reduce(local float* shared, float value, bool maximum) {
  const int lane = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[lane] = value;
  for (int step = 32; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < step && lane + step < get_local_size(0)) {
      const float other = shared[lane + step];
      shared[lane] = maximum ? fmax(shared[lane], other) : shared[lane] + other;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared[0];
}

kernel void my_softmax(global const float* x, global float* y, int n, float beta) {
  local float shared[64];
  const int lane = get_local_id(0);
  const int lanes = get_local_size(0);
  x += get_group_id(0) * n;
  y += get_group_id(0) * n;

  float top = -INFINITY;
  for (int i = lane; i < n; i += lanes) top = fmax(top, beta * x[i]);
  top = group_reduce(shared, top, true);

  float sum = 0;
  for (int i = lane; i < n; i += lanes) sum += exp(beta * x[i] - top);
  sum = group_reduce(shared, sum, false);

  for (int i = lane; i < n; i += lanes) y[i] = exp(beta * x[i] - top) / sum;
}
