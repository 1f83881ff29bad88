// How a consumer's sums get their bias and clamp, and where they belong in the output.

#include "product/hopper/work.cl"

#define NO_ROW (-1L)

typedef struct {
  Target y;
  Map map;
  uint buffers;
  uint biases;  // a float for each of the tile's columns
  uint consumer;
  uint low;  // the clamp's limits, each twice in the output's type
  uint high;
} Output;

// The named barriers. A team is a consumer with its assistant.
#define STAGES_CREATED 1
#define TEAM_ITEMS (128 + 32)
INLINE uint room_is_ready(const Output* output) { return 2 + output->consumer; }
INLINE uint batch_is_staged(const Output* output, int batch) {
  return 4 + 2 * batch + output->consumer;
}

// For one warp.
INLINE void share_biases(const Geometry* geometry, const Tile* tile, const Output* output,
                         Source bias, int storage) {
  const long first = (long)tile->layer.batch * geometry->channels_per_batch;
  const int lane = get_local_id(0) % 32;
  uint bits[(WIDTH + 31) / 32] = {0};
  UNROLL for (int i = 0; 32 * i < WIDTH; ++i) {
    const long channel = first + min(tile->column + 32 * i + lane, geometry->columns - 1);
    if (storage == F32) bits[i] = ((global const uint*)bias)[channel];
    if (storage > F32) bits[i] = ((global const ushort*)bias)[channel];
  }
  UNROLL for (int i = 0; 32 * i < WIDTH; ++i) {
    float value = as_float(bits[i]);
    if (storage == F16) value = from_f16((ushort)bits[i]);
    if (storage == BF16) value = from_bf16((ushort)bits[i]);
    if (32 * i + lane < WIDTH) store_shared(output->biases + 4 * (32 * i + lane), as_uint(value));
  }
}

// Of this lane's two columns in a fragment.
INLINE uint2 biases_of(const Output* output, uint fragment) {
  if (!ADDS_BIAS) return (uint2)0;
  return load_shared_pair(output->biases + 32 * fragment + get_local_id(0) % 4 * 8);
}

// Gives a fragment's upper and lower pair. Rounding is monotonic, so the clamp may come after it.
INLINE uint2 finish_fragment(const Output* output, float4 sums, uint2 biases) {
  const float left = as_float(biases.x);
  const float right = as_float(biases.y);
  if (ADDS_BIAS) sums += (float4)(left, right, left, right);
  uint2 pairs = (uint2)(pack_pair(sums.x, sums.y, A_STORAGE), pack_pair(sums.z, sums.w, A_STORAGE));
  if (CLAMPS) {
    pairs.x = clamp_pair(pairs.x, output->low, output->high, A_STORAGE);
    pairs.y = clamp_pair(pairs.y, output->low, output->high, A_STORAGE);
  }
  return pairs;
}

INLINE Pixel corner_of(const Geometry* geometry, const Tile* tile, const Output* output, int slab) {
  return slab_corner(geometry, tile->first_slab + output->consumer * SLABS_EACH + slab);
}

// Where a row of a slab starts in the output, or NO_ROW.
INLINE long output_row(const Geometry* geometry, const Layer* layer, Pixel corner, int row) {
  if (PLAIN) {
    const bool is_row = (row < (int)geometry->x.box.value) & (corner.x + row < geometry->x.outputs);
    if (!is_row) return NO_ROW;
    return layer->batch * geometry->y_batch_stride + (corner.x + row) * geometry->x.y_stride;
  }
  const int in_x = corner.x + take_digit(&row, geometry->x.box);
  const int in_y = corner.y + take_digit(&row, geometry->y.box);
  const int x = in_x * geometry->x.output_step + layer->x.first_output;
  const int y = in_y * geometry->y.output_step + layer->y.first_output;
  const int image = corner.image + row;
  const bool exists = (row < (int)geometry->image.box.value) & (x < geometry->x.outputs) &
                      (y < geometry->y.outputs) & (image < geometry->image.outputs);
  if (!exists) return NO_ROW;
  return layer->batch * geometry->y_batch_stride + image * geometry->image.y_stride +
         y * geometry->y.y_stride + x * geometry->x.y_stride;
}

INLINE uint warp_row() { return (uint)get_local_id(0) / 32 % 4 * 16; }
