// A float convolution whose sums are short or whose groups are narrow, where a tile would be mostly
// empty. A work-item takes four output channels of PIXELS pixels. Neighbours take neighbouring
// channels, across the groups, so that they read and write whole pixels.

#define LANES 4
#include "product/problem.cl"

// A group's outputs are padded to whole vectors.
typedef struct {
  Divisor group_vectors;
  Divisor groups;
} Vectors;

// Lays filters out as [step of the depth, vector], in f32.
kernel void turn_filters(INPUT(w), global float4* turned, Problem problem, Vectors vectors) {
  int step = get_global_id(0);
  const int column = take_digit(&step, vectors.group_vectors) * LANES;
  const int group = take_digit(&step, vectors.groups);
  if (step >= problem.depth) return;
  float weights[LANES] = {0};
  for (int i = 0; i < min(LANES, problem.columns - column); ++i) {
    const long filter = group * problem.b.matrix_stride + (column + i) * problem.b.image_stride;
    weights[i] = load_float(DATA(w), filter + step, problem.b.storage, false);
  }
  turned[get_global_id(0)] = vload4(0, weights);
}

// A tap's pixel under each of the work-item's patches.
typedef struct {
  int offset;  // 0 in the padding, where it is read and dropped
  bool in_image;
} Pixel;

INLINE void add_channel(const Problem* problem, Source x, const Pixel* pixels, int channel,
                        float4 weights, float4* sums) {
  UNROLL for (int i = 0; i < PIXELS; ++i) {
    const float input = load_float(x, pixels[i].offset + channel, problem->a.storage, false);
    sums[i] += (pixels[i].in_image ? input : 0.0f) * weights;
  }
}

INLINE void add_four_channels(const Problem* problem, Source x, const Pixel* pixels, int channel,
                              const float4* weights, float4* sums) {
  UNROLL for (int i = 0; i < PIXELS; ++i) {
    const float4 loaded = load_float4(x, pixels[i].offset + channel, problem->a.storage, true);
    const float4 inputs = pixels[i].in_image ? loaded : (float4)0.0f;
    sums[i] += inputs.x * weights[0];
    sums[i] += inputs.y * weights[1];
    sums[i] += inputs.z * weights[2];
    sums[i] += inputs.w * weights[3];
  }
}

// `weights` are those of the tap's first channel, and the next channel's lie `pitch` further.
INLINE void add_tap(const Problem* problem, Source x, const Pixel* pixels,
                    global const float4* weights, int pitch, float4* sums) {
  if (problem->a.aligned) {
    for (int channel = 0; channel < problem->a.channels; channel += 4) {
      float4 four[4];
      UNROLL for (int i = 0; i < 4; ++i) four[i] = weights[(channel + i) * pitch];
      add_four_channels(problem, x, pixels, channel, four, sums);
    }
  } else {
    for (int channel = 0; channel < problem->a.channels; ++channel) {
      add_channel(problem, x, pixels, channel, weights[channel * pitch], sums);
    }
  }
}

kernel void convolve_directly(INPUT(x), global const float4* turned, INPUT(bias), OUTPUT(y),
                              Problem problem, Vectors vectors) {
  Problem p = specialized(problem);
#ifdef CHANNELS
  p.a.channels = CHANNELS;
#endif
  int run = get_global_id(0);
  const int vector = take_digit(&run, vectors.group_vectors);
  const int group = take_digit(&run, vectors.groups);
  if (run >= (p.rows + PIXELS - 1) / PIXELS) return;
  const int column = vector * LANES;
  const Channels channels = channels_at(&p, DATA(bias), 0, group, column);

  Place corners[PIXELS];
  float4 sums[PIXELS];
  UNROLL for (int i = 0; i < PIXELS; ++i) {
    corners[i] = patch_corner(&p, min(run * PIXELS + i, p.rows - 1));
    corners[i].offset += group * p.a.channels;
    sums[i] = 0.0f;
  }
  const int pitch = vectors.groups.value * vectors.group_vectors.value;
  global const float4* weights = turned + group * vectors.group_vectors.value + vector;
  for (int step = 0; step < p.depth; step += p.a.channels) {
    const Place tap = patch_tap(&p, step);
    Pixel pixels[PIXELS];
    UNROLL for (int i = 0; i < PIXELS; ++i) {
      pixels[i].in_image = in_image(&p, corners[i], tap);
      pixels[i].offset = pixels[i].in_image ? (int)(corners[i].offset + tap.offset) : 0;
    }
    add_tap(&p, DATA(x), pixels, weights + step * pitch, pitch, sums);
  }

  UNROLL for (int i = 0; i < PIXELS; ++i) {
    const int row = run * PIXELS + i;
    if (row >= p.rows) continue;
    const long first = row * p.y.x_stride + group * p.columns + column;
    store_clamped(biased(sums[i], channels), channels, p.finish, DATA(y), first,
                  p.columns - column);
  }
}
