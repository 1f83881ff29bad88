// A team of work-items finds the range of a span, and then quantizes it. A few long spans are cut
// into parts with a team each, and find_ranges runs first to give each part's range.
#include "formats/runs.cl"

#define TOTAL float
INLINE float merge(float a, float b, int op) { return a > b ? a : b; }
#include "common/team.cl"

typedef struct {
  long row_length;
  long length;  // the last of a row may be shorter
  long part_length;
  int count;  // in all rows
  int in_a_row;
  int parts;
  int team;
  int storage;
  int symmetric;
} Spans;

// One work-item's runs.
typedef struct {
  long first, end;
  int span, part;
  bool leads;  // its team, which has work
  Share share;
} Portion;

INLINE Portion portion_of(Spans spans) {
  Portion portion;
  const uint item = get_local_id(0);
  const uint team = (uint)get_group_id(0) * (GROUP / spans.team) + item / spans.team;
  portion.share.team = spans.team;
  portion.share.spacing = 1;
  portion.share.member = item & (spans.team - 1);
  portion.span = team / spans.parts;
  portion.part = team % spans.parts;

  const long row_start = portion.span / spans.in_a_row * spans.row_length;
  const long span_start = row_start + portion.span % spans.in_a_row * spans.length;
  const long span_end = min(span_start + spans.length, row_start + spans.row_length);
  const long part_start = span_start + portion.part * spans.part_length;
  const bool has_work = portion.span < spans.count;
  portion.first = part_start + portion.share.member * LANES;
  portion.end = has_work ? min(part_start + spans.part_length, span_end) : 0;
  portion.leads = has_work && portion.share.member == 0;
  return portion;
}

#define FOR_EACH_RUN(index, portion) \
  for (long index = portion.first; index < portion.end; index += portion.share.team * LANES)

INLINE int count_from(long index, Portion portion) { return min(portion.end - index, (long)LANES); }

INLINE float largest_lane(Floats values) {
  const Quarters parts = {AS(uint, values)};
  const float4 four = fmax(fmax(parts.real[0], parts.real[1]), fmax(parts.real[2], parts.real[3]));
  return fmax(fmax(four.x, four.y), fmax(four.z, four.w));
}

// A range is how far the values reach below 0 and above it.
INLINE float2 own_range(Source x, Portion portion, int storage) {
  Floats lowest = 0.0f;
  Floats highest = 0.0f;
  FOR_EACH_RUN(index, portion) {
    const Floats values = load_run(x, index, 1, count_from(index, portion), storage);
    lowest = values < lowest ? values : lowest;
    highest = values > highest ? values : highest;
  }
  return (float2)(largest_lane(0.0f - lowest), largest_lane(highest));
}

INLINE float2 team_range(float2 range, Portion portion, local float* scratch) {
  // The two ends rotate past one copy of the barriers, which PoCL is slow to build.
#pragma unroll 1
  for (int turn = 0; turn < 2; ++turn) {
    range = (float2)(range.y, merge_members(range.x, 0, portion.share, scratch));
  }
  return range;
}

KERNEL void find_ranges(INPUT(x), global float2* ranges, Spans spans) {
  local float scratch[GROUP];
  const Portion portion = portion_of(spans);
  const float2 range = team_range(own_range(DATA(x), portion, spans.storage), portion, scratch);
  if (portion.leads) ranges[(long)portion.span * spans.parts + portion.part] = range;
}

// Rounds to nearest even, and NaN gives the zero point.
INLINE Words codes_for(Floats steps, float zero_point, bool symmetric) {
  const float low = (symmetric ? -127.0f : 0.0f) - zero_point;
  const float high = (symmetric ? 127.0f : 255.0f) - zero_point;
  steps = steps == steps ? steps : (Floats)0.0f;
  steps = steps > low ? steps : (Floats)low;
  steps = steps < high ? steps : (Floats)high;
  // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  return AS(uint, steps + 0x1.8p23f) + (uint)zero_point;
}

KERNEL void quantize_spans(INPUT(x), OUTPUT(y), OUTPUT(scales), OUTPUT(zero_points),
                           global const float2* ranges, Spans spans) {
  local float scratch[GROUP];
  const Portion portion = portion_of(spans);
  float2 range = 0.0f;
  if (spans.parts == 1) {
    range = own_range(DATA(x), portion, spans.storage);
  } else if (portion.span < spans.count) {
    for (int part = portion.share.member; part < spans.parts; part += spans.team) {
      range = fmax(range, ranges[(long)portion.span * spans.parts + part]);
    }
  }
  range = team_range(range, portion, scratch);

  const float scale = spans.symmetric ? fmax(range.x, range.y) / 127 : (range.x + range.y) / 255;
  const float divisor = scale > 0 ? scale : 1.0f;
  const float zero_point = spans.symmetric ? 0.0f : fmin(rint(range.x / divisor), 255.0f);
  if (portion.leads && portion.part == 0) {
    ((global float*)DATA(scales))[portion.span] = scale;
    DATA(zero_points)[portion.span] = (uint)zero_point;
  }
  FOR_EACH_RUN(index, portion) {
    const int count = count_from(index, portion);
    const Floats steps = load_run(DATA(x), index, 1, count, spans.storage) / divisor;
    store_run_bits(codes_for(steps, zero_point, spans.symmetric), DATA(y), index, count, 8);
  }
}
