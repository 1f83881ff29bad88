// Copies the kept part of the input, then grows it to the output's size one axis at a time.
#include <arm_neon.h>

#include <algorithm>

#include "neon/families.h"
#include "neon/movement/strided_copy.h"
#include "neon/operands.h"
#include "neon/vector/convert.h"

namespace assay::neon {
namespace {

// The stored form of a real value, in the low bytes.
uint64_t stored_form(double value, const Tensor& output) {
  const Encoding to(output.raw());
  uint64_t stored = 0;
  if (is_one_of(output, real_dtypes) || to.dtype == ASSAY_BOOL) {
    // Rounding to odd first keeps a second rounding right.
    const float real = to.dtype == ASSAY_F32 ? static_cast<float>(value) : vcvtxd_f32_f64(value);
    convert(Encoding(ASSAY_F32), &real, to, &stored, 1);
    return stored;
  }
  const bool is_signed = is_one_of(output, dtypes(ASSAY_S8, ASSAY_S16, ASSAY_S32, ASSAY_S64));
  const int64_t highest = INT64_MAX >> (64 - 8 * to.bytes - (is_signed ? 0 : 1));
  return std::clamp(vcvtd_s64_f64(value), is_signed ? -highest - 1 : 0, highest);
}

class Pad {
 public:
  explicit Pad(const Call& call)
      : bytes_(shared_encoding(call).bytes),
        value_(stored_form(call.real("value"), call.output())) {
    const Tensor x = call.input(0), y = call.output();
    if (y.size() == 0) return;
    const auto from = byte_strides(x), to = byte_strides(y);
    const auto before = call.integers("before"), after = call.integers("after");
    int64_t source = 0;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const int64_t kept =
          x.dim(axis) + std::min<int64_t>(before[axis], 0) + std::min<int64_t>(after[axis], 0);
      filled_.push_back({std::max<int64_t>(kept, 0), {to[axis], from[axis]}});
      source += std::max<int64_t>(-before[axis], 0) * from[axis];
      origin_ += margin_before(call, axis) * to[axis];
    }
    steps_.push_back({StridedCopy(filled_, bytes_), Source::input, origin_, source});
    for (Axis& axis : filled_) axis.strides[1] = axis.strides[0];
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      const int64_t kept = filled_[axis].size, margin = margin_before(call, axis);
      grow(call.word("mode"), axis, -1, margin);
      grow(call.word("mode"), axis, 1, y.dim(axis) - kept - margin);
      origin_ -= margin * to[axis];
      filled_[axis].size = y.dim(axis);
    }
  }

  void run(const Call& call) const {
    const std::byte* const sources[] = {source_of(call), target_of(call),
                                        reinterpret_cast<const std::byte*>(&value_)};
    for (const Step& step : steps_) {
      step.copy(target_of(call) + step.target, sources[static_cast<int>(step.from)] + step.source,
                call.threads());
    }
  }

 private:
  enum class Source { input, output, value };
  struct Step {
    StridedCopy copy;
    Source from;
    int64_t target;
    int64_t source;
  };

  static int64_t margin_before(const Call& call, int axis) {
    return std::clamp<int64_t>(call.integers("before")[axis], 0, call.output().dim(axis));
  }

  // Fills `count` slices of an axis from `target` on, with those from `source` on, `step` apart.
  // Both are counted from the first kept slice.
  void add_copy(int axis, int64_t target, int64_t count, Source from, int64_t source = 0,
                int64_t step = 0) {
    Axes axes = filled_;
    const int64_t stride = axes[axis].strides[0];
    axes[axis] = {count, {stride, step * stride}};
    if (from == Source::value) {
      for (Axis& each : axes) each.strides[1] = 0;
    }
    steps_.push_back({StridedCopy(axes, bytes_), from, origin_ + target * stride,
                      from == Source::value ? 0 : origin_ + source * stride});
  }

  // Adds `margin` slices before (side -1) or after (side 1) the kept ones.
  void grow(std::string_view mode, int axis, int side, int64_t margin) {
    if (margin <= 0) return;
    const int64_t kept = filled_[axis].size;
    const auto start = [&](int64_t done, int64_t count) {
      return side < 0 ? -done - count : kept + done;
    };
    if (mode == "constant") return add_copy(axis, start(0, margin), margin, Source::value);
    require(kept > 0, "an empty axis has nothing to repeat");
    const int64_t edge = side < 0 ? 0 : kept - 1;
    if (mode == "edge" || kept == 1) {
      return add_copy(axis, start(0, margin), margin, Source::output, edge);
    }
    int64_t done = 0;
    if (mode == "reflect") {
      done = std::min(margin, kept - 1);
      add_copy(axis, start(0, done), done, Source::output, 2 * edge - start(0, done), -1);
    }
    // The rest is periodic, so each copy can about double what is there.
    const int64_t period = mode == "reflect" ? 2 * (kept - 1) : kept;
    while (done < margin) {
      const int64_t distance = (kept + done) / period * period;
      const int64_t count = std::min(distance, margin - done), target = start(done, count);
      add_copy(axis, target, count, Source::output, target - side * distance, 1);
      done += count;
    }
  }

  int64_t bytes_;
  uint64_t value_;
  // While planning: the part of the output that earlier steps fill, and its offset.
  Axes filled_;
  int64_t origin_ = 0;
  std::vector<Step> steps_;
};

}  // namespace

void add_pad_kernels(Plugin& plugin) {
  add_variant(plugin, "pad", "copy", core_dtypes, ASSAY_STRIDED, prepare_class<Pad>());
}

}  // namespace assay::neon
