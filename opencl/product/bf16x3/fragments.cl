// How a warp reads a fragment of 16 lines by 16 steps of an operand, and cuts it into bf16.
//
// Lane i takes the two lines from 2 * (i / 4), and the four steps from 4 * (i % 4). That is not the
// order in which the tensor cores count lines or steps, but both operands have it.

#include "nvidia/ptx.cl"
#include "product/problem.cl"

// A fourth layout: filters along the depth, with gaps between their taps.
#define SPACED_TAPS 3
#define FRAGMENT_SIDE 16

// An operand of one batch. Offsets into it fit an int.
typedef struct {
  global const float* values;
  int layout;
  bool aligned;  // it can be read in fours along the depth, or in twos along the lines
  int lines;
  int line_stride;
  int step_stride;
} Side;

typedef struct {
  float4 lines[2];
} Fragment;

INLINE Side side_of(Operand operand, Source data, int lines, int layout, bool aligned) {
  const Side side = {(global const float*)data + operand.start,
                     layout,
                     aligned,
                     lines,
                     layout == ALONG_ROWS ? 1 : (int)operand.image_stride,
                     layout == ALONG_ROWS ? (int)operand.channel_stride : 1};
  return side;
}

INLINE Place line_start(const Problem* problem, Side side, int line) {
  if (side.layout == PATCHES) return patch_corner(problem, line);
  const Place start = {line * side.line_stride, 0, 0};
  return start;
}

// Lines past the edge repeat the last ones, and their sums are dropped.
INLINE void locate_pair(const Problem* problem, Side side, int line, Place* starts) {
  const int last_of_pair = side.layout == ALONG_ROWS && side.aligned;
  starts[0] = line_start(problem, side, min(line, side.lines - 1 - last_of_pair));
  starts[1] = line_start(problem, side, min(line + 1, side.lines - 1));
}

INLINE Place step_place(const Problem* problem, Side side, int step) {
  if (side.layout == PATCHES) return patch_tap(problem, step);
  Place place = {step * side.step_stride, 0, 0};
  if (side.layout == SPACED_TAPS) {
    const int channel = take_digit(&step, problem->patches.channels);
    const int tap_x = take_digit(&step, problem->patches.window_width);
    place.offset = step * problem->b.y_stride + tap_x * problem->b.x_stride + channel;
  }
  return place;
}

INLINE ulong address_of(Side side, Place line, Place step) {
  ulong address;
  __asm__("mad.wide.s32 %0, %1, 4, %2;"
          : "=l"(address)
          : "r"((uint)line.offset + (uint)step.offset), "l"((ulong)side.values));
  return address;
}

// Each gives zeros, and reads nothing, unless `present`. The cache fetches the next stage too.
#define IF_PRESENT "{ .reg .pred present; setp.ne.u32 present, %[present], 0; @present "
#define LOAD "ld.global.L2::256B"

INLINE float load_one(ulong address, bool present) {
  float x = 0.0f;
  __asm__ volatile(IF_PRESENT LOAD ".f32 %0, [%1]; }"
                   : "+f"(x)
                   : "l"(address), [present] "r"((uint)present));
  return x;
}

INLINE float2 load_two(ulong address, bool present) {
  float x = 0.0f, y = 0.0f;
  __asm__ volatile(IF_PRESENT LOAD ".v2.f32 {%0, %1}, [%2]; }"
                   : "+f"(x), "+f"(y)
                   : "l"(address), [present] "r"((uint)present));
  return (float2)(x, y);
}

INLINE float4 load_four(ulong address, bool present) {
  float x = 0.0f, y = 0.0f, z = 0.0f, w = 0.0f;
  __asm__ volatile(IF_PRESENT LOAD ".v4.f32 {%0, %1, %2, %3}, [%4]; }"
                   : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
                   : "l"(address), [present] "r"((uint)present));
  return (float4)(x, y, z, w);
}

INLINE bool has_place(const Problem* problem, Side side, Place line, Place step) {
  return side.layout != PATCHES || in_image(problem, line, step);
}

INLINE float load_element(const Problem* problem, Side side, Place line, int step, int end) {
  const Place place = step_place(problem, side, step);
  return load_one(address_of(side, line, place),
                  (step < end) & has_place(problem, side, line, place));
}

// `step` is this lane's first. Steps from `end` on are zeros.
INLINE Fragment load_fragment(const Problem* problem, Side side, const Place* lines, int step,
                              int end) {
  Fragment fragment;
  if (side.aligned && side.layout != ALONG_ROWS) {
    const Place place = step_place(problem, side, step);
    UNROLL for (int i = 0; i < 2; ++i) {
      fragment.lines[i] = load_four(address_of(side, lines[i], place),
                                    (step < end) & has_place(problem, side, lines[i], place));
    }
    return fragment;
  }
  float2 pairs[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    if (side.aligned) {
      const Place place = step_place(problem, side, step + i);
      pairs[i] = load_two(address_of(side, lines[0], place), step + i < end);
    } else {
      pairs[i].x = load_element(problem, side, lines[0], step + i, end);
      pairs[i].y = load_element(problem, side, lines[1], step + i, end);
    }
  }
  fragment.lines[0] = (float4)(pairs[0].x, pairs[1].x, pairs[2].x, pairs[3].x);
  fragment.lines[1] = (float4)(pairs[0].y, pairs[1].y, pairs[2].y, pairs[3].y);
  return fragment;
}

#define PARTS 3
// Lifts the last bit of the least subnormal to a normal bf16.
#define OPERAND_SCALE 0x1p23f

INLINE float leading_part(float value) { return as_float(as_uint(value) & 0xffff0000u); }

INLINE uint upper_halves(float first, float second) {
  uint pair;
  __asm__("prmt.b32 %0, %1, %2, 0x7632;" : "=r"(pair) : "r"(as_uint(first)), "r"(as_uint(second)));
  return pair;
}

// Each part has the next 8 bits of each value, so the parts add up to it exactly. A value that is
// not finite once it is scaled has a NaN among them.
INLINE void cut_fragment(Fragment fragment, uint4* parts) {
  const float4 first = fragment.lines[0];
  const float4 second = fragment.lines[1];
  float rest[8] = {first.x, first.y, second.x, second.y, first.z, first.w, second.z, second.w};
  UNROLL for (int i = 0; i < 8; ++i) {
    // A product that is fused into the subtraction below would not overflow.
    __asm__("mul.rn.f32 %0, %0, %1;" : "+f"(rest[i]) : "f"(OPERAND_SCALE));
  }
  UNROLL for (int part = 0; part < PARTS; ++part) {
    parts[part] = (uint4)(upper_halves(rest[0], rest[1]), upper_halves(rest[2], rest[3]),
                          upper_halves(rest[4], rest[5]), upper_halves(rest[6], rest[7]));
    UNROLL for (int i = 0; i < 8; ++i) rest[i] -= leading_part(rest[i]);
  }
}
