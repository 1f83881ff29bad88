#include <algorithm>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/integers.h"
#include "neon/vector/steps.h"

namespace assay::neon {
namespace {

// It always holds 0, so the zeros that pad a tail change nothing.
struct Extent {
  float32x4_t least = splat(0);
  float32x4_t greatest = splat(0);

  void add(float32x4_t low, float32x4_t high) {
    least = vminq_f32(least, low);
    greatest = vmaxq_f32(greatest, high);
  }
  void add(const float* values, int64_t count) {
    for (; count >= 16; count -= 16, values += 16) {
      const float32x4_t a = load4(values), b = load4(values + 4);
      const float32x4_t c = load4(values + 8), d = load4(values + 12);
      add(vminq_f32(vminq_f32(a, b), vminq_f32(c, d)), vmaxq_f32(vmaxq_f32(a, b), vmaxq_f32(c, d)));
    }
    for (; count > 0; count -= 4, values += 4) {
      const float32x4_t x = load_up_to(values, count);
      add(x, x);
    }
  }
};

struct Grid {
  float scale;
  int32_t zero_point;
};

// A span of zeros has the scale 0. Its quotients are NaN, which converts to 0.
template <typename Code>
Grid grid_for(const Extent& extent) {
  const float least = vminvq_f32(extent.least), greatest = vmaxvq_f32(extent.greatest);
  if constexpr (std::is_signed_v<Code>) return {std::max(greatest, -least) / 127, 0};
  const float scale = (greatest - least) / 255;
  return {scale, std::min(vcvtns_s32_f32(-least / scale), 255)};
}

template <typename Code>
void quantize(const float* values, int64_t count, Grid grid, Code* codes) {
  for_each_step<16>(values, codes, count, [=](const float* from, Code* to) {
    const auto steps = [&](int at) { return vcvtnq_s32_f32(load4(from + at) / grid.scale); };
    store16(to, {steps(0), steps(4), steps(8), steps(12)}, grid.zero_point);
  });
}

// Code is int8_t where the grid is symmetric, and otherwise uint8_t.
template <typename Code>
class DynamicQuantize {
 public:
  explicit DynamicQuantize(const Call& call)
      : from_(encoding_of(call.input(0), float_dtypes)), extents_(call.threads()) {
    const uint64_t code_dtype = dtypes(std::is_signed_v<Code> ? ASSAY_S8 : ASSAY_U8);
    encoding_of(call.output(0), code_dtype);
    encoding_of(call.output(1), dtypes(ASSAY_F32));
    encoding_of(call.output(2), code_dtype);
  }

  void run(const Call& call) {
    const int64_t spans = call.output(1).size();
    if (spans == 0) return;
    const Results results{call.output(0).data<Code>(), call.output(1).data<float>(),
                          call.output(2).data<Code>()};
    if (spans == 1) return share_one_span(call, results);

    const std::byte* x = source_of(call);
    const int64_t row = call.input(0).dim(-1), span = call.integer("span");
    const int64_t spans_in_row = divide_up(row, span);
    parallel_for(call.threads(), spans, grain_for(std::min(span, row)),
                 [&](int64_t begin, int64_t end) {
                   int64_t place = begin % spans_in_row * span;
                   int64_t first = begin / spans_in_row * row + place;
                   for (int64_t index = begin; index < end; ++index) {
                     const int64_t count = std::min(span, row - place);
                     results.set(index, quantize_span(x, first, count, results.codes));
                     first += count;
                     place = place + count == row ? 0 : place + count;
                   }
                 });
  }

 private:
  struct Results {
    Code* codes;
    float* scales;
    Code* zero_points;

    void set(int64_t span, Grid grid) const {
      scales[span] = grid.scale;
      zero_points[span] = static_cast<Code>(grid.zero_point);
    }
  };

  // Calls use(values, first, count) for the real values of each block.
  template <typename Use>
  void for_each_block(const std::byte* x, int64_t begin, int64_t end, Use use) const {
    float buffer[block_size];
    for (; begin < end; begin += block_size) {
      const int64_t count = std::min(block_size, end - begin);
      use(from_.read(from_.at(x, begin), buffer, count), begin, count);
    }
  }

  Extent measure(const std::byte* x, int64_t begin, int64_t end, Extent extent) const {
    for_each_block(x, begin, end,
                   [&](const float* values, int64_t, int64_t count) { extent.add(values, count); });
    return extent;
  }

  void encode(const std::byte* x, int64_t begin, int64_t end, Grid grid, Code* codes) const {
    for_each_block(x, begin, end, [&](const float* values, int64_t first, int64_t count) {
      quantize(values, count, grid, codes + first);
    });
  }

  [[gnu::flatten]] Grid quantize_span(const std::byte* x, int64_t first, int64_t count,
                                      Code* codes) const {
    const Grid grid = grid_for<Code>(measure(x, first, first + count, {}));
    encode(x, first, first + count, grid, codes);
    return grid;
  }

  void share_one_span(const Call& call, const Results& results) {
    const std::byte* x = source_of(call);
    const int64_t count = call.input(0).size();
    std::ranges::fill(extents_, Extent());
    parallel_for(call.threads(), count, grain_for(1), [&](int64_t begin, int64_t end, int thread) {
      extents_[thread] = measure(x, begin, end, extents_[thread]);
    });
    Extent whole;
    for (const Extent& part : extents_) whole.add(part.least, part.greatest);
    const Grid grid = grid_for<Code>(whole);
    parallel_for(call.threads(), count, grain_for(1),
                 [&](int64_t begin, int64_t end) { encode(x, begin, end, grid, results.codes); });
    results.set(0, grid);
  }

  Encoding from_;
  std::vector<Extent> extents_;  // by thread
};

Run prepare_dynamic_quantize(const Call& call) {
  if (call.flag("symmetric")) return prepare_class<DynamicQuantize<int8_t>>()(call);
  return prepare_class<DynamicQuantize<uint8_t>>()(call);
}

}  // namespace

void add_dynamic_quantize_kernels(Plugin& plugin) {
  add_variant(plugin, "dynamic_quantize", "spans", float_dtypes, 0, prepare_dynamic_quantize);
}

}  // namespace assay::neon
