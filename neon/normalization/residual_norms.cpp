// add_layer_norm and add_rms_norm. A row's sum stays in f32 for its norm.
#include "neon/families.h"
#include "neon/normalization/row_normalizer.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/quartet.h"

namespace assay::neon {
namespace {

class ResidualNorm {
 public:
  ResidualNorm(const Call& call, bool centred)
      : x_(encoding_of(call.input(0), float_dtypes)),
        residual_(encoding_of(call.input(1), float_dtypes)),
        y_(encoding_of(call.output(0))),
        sum_(encoding_of(call.output(1))),
        normalizer_(call, /*first_weight=*/2, centred),
        scratch_(2 * normalizer_.length() * normalizer_.parts().row_threads()) {
    call.report_workspace(scratch_.size() * sizeof(float));
  }

  void run(const Call& call) {
    const int64_t length = normalizer_.length();
    if (length == 0) return;
    normalizer_.read_weights(call);
    parallel_for(normalizer_.parts().row_threads(), call.input(0).size() / length,
                 grain_for(3 * length), [&](int64_t begin, int64_t end, int thread) {
                   for (int64_t row = begin; row < end; ++row) {
                     run_row(call, row * length, &scratch_[2 * length * thread]);
                   }
                 });
  }

 private:
  void run_row(const Call& call, int64_t first, float* scratch) const {
    const RowParts& parts = normalizer_.parts();
    float* sum = sum_.staging(sum_.at(target_of(call, 1), first), scratch);
    parts.for_each([&](int64_t at, int64_t count) {
      float* const spare = scratch + parts.length() + at;
      const float* x = x_.read(x_.at(source_of(call, 0), first + at), scratch + at, count);
      const float* residual =
          residual_.read(residual_.at(source_of(call, 1), first + at), spare, count);
      const auto add = [](auto a, auto b) { return a + b; };
      map_vectors<float32x4_t>(sum + at, count * sizeof(float), add, x, residual);
      sum_.write(sum + at, sum_.at(target_of(call, 1), first + at), count);
    });

    std::byte* stored_y = y_.at(target_of(call, 0), first);
    float* y = y_.staging(stored_y, scratch);
    normalizer_.normalize(sum, y);
    parts.write(y_, y, stored_y);
  }

  Encoding x_;
  Encoding residual_;
  Encoding y_;
  Encoding sum_;
  RowNormalizer normalizer_;
  std::vector<float> scratch_;
};

}  // namespace

void add_residual_norm_kernels(Plugin& plugin) {
  add_variant(plugin, "add_layer_norm", "rows", float_dtypes, ASSAY_WITHOUT_WEIGHT,
              prepare_class<ResidualNorm>(/*centred=*/true));
  add_variant(plugin, "add_rms_norm", "rows", float_dtypes, ASSAY_WITHOUT_WEIGHT,
              prepare_class<ResidualNorm>(/*centred=*/false));
}

}  // namespace assay::neon
