// The steps that some products need before and after their main kernel.

#define LANES 4
#include "product/problem.cl"

INLINE void repack_chunk(Source from, long index, long stride, int count, uint zero_point,
                         global uint4* to, int bytes) {
  uint words[4] = {0};
  UNROLL for (int i = 0; i < 16 / bytes; ++i) {
    uint bits = bytes == 1 ? zero_point & 0xff : 0;
    const int storage = bytes == 1 ? U8 : bytes == 2 ? U16 : U32;
    if (i < count) bits = load_int(from, index + i * stride, storage, false);
    words[i * bytes / 4] |= bits << (i * bytes % 4 * 8);
  }
  *to = vload4(0, words);
}

// Copies an operand so that its channels are adjacent, and padded with real zeros to whole chunks
// of 16 bytes. A work-item makes a chunk, and neighbours read neighbouring addresses.
kernel void repack(INPUT(from), global uint4* to, Operand operand, int chunks, int pixels,
                   uint groups_per_matrix) {
  const uint group = get_group_id(0);
  const bool across_pixels = operand.layout == ALONG_ROWS;
  const uint fast_count = across_pixels ? pixels : chunks;
  const uint item = group % groups_per_matrix * (uint)get_local_size(0) + get_local_id(0);
  const uint pixel = across_pixels ? item % fast_count : item / fast_count;
  const uint chunk = across_pixels ? item / fast_count : item % fast_count;
  if (pixel >= pixels || chunk >= chunks) return;

  const long matrix = group / groups_per_matrix;
  const uint line = pixel / operand.width;
  const int bytes = bytes_of(operand.storage);
  const int channel = chunk * (16 / bytes);
  const long index = operand.start + matrix * operand.matrix_stride +
                     line / operand.height * operand.image_stride +
                     line % operand.height * operand.y_stride +
                     pixel % operand.width * operand.x_stride + channel * operand.channel_stride;
  const int count = operand.channels - channel;
  to += (matrix * pixels + pixel) * chunks + chunk;
  if (bytes == 1) {
    repack_chunk(DATA(from), index, operand.channel_stride, count, operand.zero_point, to, 1);
  } else if (bytes == 2) {
    repack_chunk(DATA(from), index, operand.channel_stride, count, 0, to, 2);
  } else {
    repack_chunk(DATA(from), index, operand.channel_stride, count, 0, to, 4);
  }
}

// Copies filters so that their taps are adjacent, an element at a time.
kernel void close_gaps(INPUT(from), Target to, Operand filters, long elements) {
  const long element = get_global_id(0);
  if (element >= elements) return;
  const long pixel = element / filters.channels;
  const long line = pixel / filters.width;
  const long image = line / filters.height;
  const long index = filters.start + image / filters.images * filters.matrix_stride +
                     image % filters.images * filters.image_stride +
                     line % filters.height * filters.y_stride +
                     pixel % filters.width * filters.x_stride + element % filters.channels;
  const int bytes = bytes_of(filters.storage);
  for (int i = 0; i < bytes; ++i) to[element * bytes + i] = DATA(from)[index * bytes + i];
}

// Adds the partial sums of a split product, always in the same order, and finishes them.
kernel void join_splits(INPUT(bias), OUTPUT(y), global const float* multipliers,
                        global const int* partials, Problem problem, Divisor quads, Divisor rows) {
  int batch = get_global_id(0);
  const int column = take_digit(&batch, quads) * 4;
  const int row = take_digit(&batch, rows);
  if (batch >= problem.batches) return;

  const Channels channels = channels_at(&problem, DATA(bias), multipliers, batch, column);
  global const int* first = partials + partial_row(&problem, batch, 0, row) + column;
  const long stride = partial_row(&problem, 0, 1, 0);
  Results results;
  if (is_float(problem.a.storage)) {
    float4 sums = 0.0f;
    for (int i = 0; i < problem.splits; ++i) sums += *(global const float4*)(first + i * stride);
    results = biased(sums, channels);
  } else {
    long4 sums = 0;
    for (int i = 0; i < problem.splits; ++i) {
      sums += convert_long4(*(global const int4*)(first + i * stride));
    }
    results = rescaled_long(sums, channels);
  }
  store_clamped(results, channels, problem.finish, DATA(y),
                output_row(&problem, batch, row) + column, problem.columns - column);
}
