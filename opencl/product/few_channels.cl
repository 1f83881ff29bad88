// conv2d of f16 or bf16 on tensor cores, for groups of few channels. A warp reads the patches of 32
// pixels through the cache into its registers, and multiplies them by FRAGMENTS times 8 filters.

#define LANES 4
#include "common/divisor.cl"
#include "layer/finish.cl"
#include "nvidia/ptx.cl"

// A lane's sums in JOINED fragments are SPAN neighbouring channels, as the filters are packed.
#define JOINED (SPAN / 2)
#define PIXELS 4  // for which a lane holds sums, 8 apart
#define RUNS (8 / RUN)

typedef struct {
  Divisor outputs;
  int inputs;
  int taps;
  int stride;
  int dilation;
  int before;
  int unused;
} Slide;

typedef struct {
  Slide x;
  Slide y;
  Divisor group_blocks;
  Divisor blocks;  // of filters, in all groups
  int pixels;
  int steps;
  int channels;
  int group_channels;
  int filters;
  int group_filters;
} Shape;

typedef struct {
  global const ushort* corner;
  uint absent;  // bits for the window's columns, and from 16 on for its rows, that are in padding
} Patch;

// Sets every bit but those of the taps that lie in the image.
INLINE uint absent_taps(const Slide* slide, int first) {
  const uint all = (1u << slide->taps) - 1;
  if (first >= 0 && first + (slide->taps - 1) * slide->dilation < slide->inputs) return ~all;
  uint present = 0;
#pragma unroll 1
  for (int tap = 0; tap < slide->taps; ++tap) {
    present |= (uint)((uint)(first + tap * slide->dilation) < (uint)slide->inputs) << tap;
  }
  return ~present;
}

INLINE Patch patch_at(const Shape* shape, global const ushort* images, int pixel) {
  const int left = take_digit(&pixel, shape->x.outputs) * shape->x.stride - shape->x.before;
  const int top = take_digit(&pixel, shape->y.outputs) * shape->y.stride - shape->y.before;
  const long line = (long)pixel * shape->y.inputs + top;
  Patch patch;
  patch.corner = images + (line * shape->x.inputs + left) * shape->channels;
  patch.absent = (absent_taps(&shape->x, left) & 0xffff) | absent_taps(&shape->y, top) << 16;
  return patch;
}

// Eight elements, in runs that each have an offset and the bits of their tap.
INLINE uint4 gather(Patch patch, const int2* runs) {
  uint words[4] = {0};
  UNROLL for (int i = 0; i < RUNS; ++i) {
    global const ushort* const from = patch.corner + runs[i].x;
    const bool present = (patch.absent & runs[i].y) == 0;
#if RUN == 8
    uint4 run = 0;
    if (present) run = *(global const uint4*)from;
    return run;
#elif RUN == 2
    if (present) words[i] = *(global const uint*)from;
#else
    uint element = 0;
    if (present) element = *from;
    words[i / 2] |= element << (i % 2 * 16);
#endif
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

INLINE void load_runs(global const int2* from, int2* runs) {
#if RUN == 8
  runs[0] = *from;
#else
  UNROLL for (int i = 0; i < RUNS; i += 2) {
    const int4 two = *(global const int4*)(from + i);
    runs[i] = (int2)(two.x, two.y);
    runs[i + 1] = (int2)(two.z, two.w);
  }
#endif
}

// `count` of the SPAN channels exist.
INLINE void store_channels(const float* values, Finish finish, global ushort* to, int count) {
  const uint low = pack_pair(finish.low, finish.low, A_STORAGE);
  const uint high = pack_pair(finish.high, finish.high, A_STORAGE);
  uint pairs[4] = {0};
  UNROLL for (int i = 0; i < JOINED; ++i) {
    pairs[i] =
        clamp_pair(pack_pair(values[2 * i], values[2 * i + 1], A_STORAGE), low, high, A_STORAGE);
  }
  if (!finish.aligned) {
    UNROLL for (int i = 0; i < SPAN; ++i) {
      if (i < count) to[i] = pairs[i / 2] >> (i % 2 * 16);
    }
  } else if (JOINED == 4) {
    *(global uint4*)to = (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]);
  } else {
    *(global uint2*)to = (uint2)(pairs[0], pairs[1]);
  }
}

// A step is 32 elements of the depth, of which a lane takes the eight from 8 * (lane % 4) on.
kernel __attribute__((reqd_work_group_size(128, 1, 1))) void convolve_few_channels(
    INPUT(x), INPUT(bias), OUTPUT(y), global const uint4* filters, global const int2* all_runs,
    Shape given_shape, Finish finish) {
  const Shape shape = given_shape;
  const int lane = (uint)get_local_id(0) % 32;
  int warp = (uint)get_group_id(0) * 4 + (uint)get_local_id(0) / 32;
  int group = take_digit(&warp, shape.blocks);
  if (32 * warp >= shape.pixels) return;
  filters += (long)group * shape.steps * (FRAGMENTS * 32) + lane;
  const int first_filter = take_digit(&group, shape.group_blocks) * (8 * FRAGMENTS);
  const int first_pixel = 32 * warp + lane / 4;
  all_runs += lane % 4 * RUNS;
  int2 runs[RUNS];
  load_runs(all_runs, runs);

  global const ushort* const images = (global const ushort*)DATA(x) + group * shape.group_channels;
  Patch patches[PIXELS];
  UNROLL for (int i = 0; i < PIXELS; ++i) {
    patches[i] = patch_at(&shape, images, min(first_pixel + 8 * i, shape.pixels - 1));
  }
  uint sums[PIXELS / 2][FRAGMENTS][4] = {0};
#pragma unroll 1
  for (int step = 0; step < shape.steps; ++step) {
    uint4 a[PIXELS];
    UNROLL for (int i = 0; i < PIXELS; ++i) a[i] = gather(patches[i], runs);
    all_runs += 4 * RUNS;
    load_runs(all_runs, runs);  // the table has a step to spare
    UNROLL for (int j = 0; j < FRAGMENTS; ++j) {
      const uint4 b = filters[32 * j];
      UNROLL for (int i = 0; i < PIXELS; i += 2) {
        multiply_fragments((uint4)(a[i].x, a[i + 1].x, a[i].y, a[i + 1].y), (uint2)(b.x, b.y),
                           sums[i / 2][j]);
        multiply_fragments((uint4)(a[i].z, a[i + 1].z, a[i].w, a[i + 1].w), (uint2)(b.z, b.w),
                           sums[i / 2][j]);
      }
    }
    filters += 32 * FRAGMENTS;
  }

  UNROLL for (int j = 0; j < FRAGMENTS; j += JOINED) {
    const int filter = first_filter + 8 * j + lane % 4 * SPAN;
    const int count = shape.group_filters - filter;
    if (count <= 0) return;
    const int channel = group * shape.group_filters + filter;
    float biases[SPAN];
    UNROLL for (int k = 0; k < SPAN; k += 4) {
      vstore4(load_channels(finish, A_STORAGE, DATA(bias), 0, channel + k, count - k).bias, 0,
              biases + k);
    }
    UNROLL for (int i = 0; i < PIXELS; ++i) {
      const int pixel = first_pixel + 8 * i;
      float values[SPAN];
      UNROLL for (int k = 0; k < SPAN; ++k) {
        values[k] = as_float(sums[i / 2][j + k / 2][i % 2 * 2 + k % 2]) + biases[k];
      }
      global ushort* const to = (global ushort*)DATA(y) + (long)pixel * shape.filters + channel;
      if (pixel < shape.pixels) store_channels(values, finish, to, count);
    }
  }
}
