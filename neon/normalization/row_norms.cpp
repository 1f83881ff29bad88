// layer_norm, rms_norm and lrn: the norms that work within a contiguous row.
#include <algorithm>

#include "neon/families.h"
#include "neon/normalization/row_normalizer.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/functions.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

using Lanes = float32x4_t;

// Gives each row of the input to a function, in f32.
class Rows {
 public:
  Rows(const Call& call, const RowParts& parts, int64_t spare_floats = 0)
      : from_(encoding_of(call.input(0), float_dtypes)),
        to_(encoding_of(call.output())),
        parts_(parts),
        length_(parts.length()),
        share_(length_ + spare_floats),
        scratch_(parts.row_threads() * share_) {
    call.report_workspace(scratch_.size() * sizeof(float));
  }

  int64_t length() const { return length_; }

  // Calls row(x, y, spare). y may be x. The spare floats start as zeros.
  template <typename Row>
  void for_each(const Call& call, Row row) {
    if (length_ == 0) return;
    parallel_for(parts_.row_threads(), call.input(0).size() / length_, grain_for(2 * length_),
                 [&](int64_t begin, int64_t end, int thread) {
                   float* buffer = &scratch_[thread * share_];
                   for (int64_t i = begin * length_; i < end * length_; i += length_) {
                     std::byte* y = to_.at(target_of(call), i);
                     float* result = to_.staging(y, buffer);
                     row(parts_.read(from_, from_.at(source_of(call), i), buffer), result,
                         buffer + length_);
                     parts_.write(to_, result, y);
                   }
                 });
  }

 private:
  Encoding from_;
  Encoding to_;
  RowParts parts_;
  int64_t length_;
  int64_t share_;
  std::vector<float> scratch_;
};

class LayerNorm {
 public:
  LayerNorm(const Call& call, bool centred)
      : normalizer_(call, /*first_weight=*/1, centred), rows_(call, normalizer_.parts()) {}

  void run(const Call& call) {
    normalizer_.read_weights(call);
    rows_.for_each(call, [&](const float* x, float* y, float*) { normalizer_.normalize(x, y); });
  }

 private:
  RowNormalizer normalizer_;
  Rows rows_;
};

class LocalResponse {
 public:
  explicit LocalResponse(const Call& call)
      : before_(std::min((call.integer("size") - 1) / 2, call.input(0).dim(-1))),
        window_(before_ + 1 + std::min(call.integer("size") / 2, call.input(0).dim(-1))),
        rows_(call, RowParts::whole(call.threads(), call.input(0).dim(-1)),
              call.input(0).dim(-1) + window_ + 4),
        alpha_(static_cast<float>(call.real("alpha") / static_cast<double>(call.integer("size")))),
        beta_(static_cast<float>(call.real("beta"))),
        bias_(static_cast<float>(call.real("bias"))) {}

  void run(const Call& call) {
    rows_.for_each(call, [&](const float* x, float* y, float* squares) {
      transform(squares + before_, rows_.length(), [](Lanes v) { return v * v; }, x);
      for_each_vector(rows_.length(), [&](int64_t i, auto lanes) {
        Lanes total = splat(0);
        for (int64_t j = 0; j < window_; ++j) total += load4(squares + i + j);
        lanes.store(y + i, lanes.load(x + i) / power(vfmaq_n_f32(splat(bias_), total, alpha_)));
      });
    });
  }

 private:
  // The usual exponents need only square roots.
  Lanes power(Lanes base) const {
    if (beta_ != 0.5F && beta_ != 0.75F) return pow(base, splat(beta_));
    const Lanes root = vsqrtq_f32(base);
    return beta_ == 0.5F ? root : root * vsqrtq_f32(root);
  }

  int64_t before_;
  int64_t window_;
  Rows rows_;
  float alpha_, beta_, bias_;
};

}  // namespace

void add_row_norm_kernels(Plugin& plugin) {
  add_variant(plugin, "layer_norm", "rows", float_dtypes, ASSAY_WITHOUT_WEIGHT,
              prepare_class<LayerNorm>(true));
  add_variant(plugin, "rms_norm", "rows", float_dtypes, ASSAY_WITHOUT_WEIGHT,
              prepare_class<LayerNorm>(false));
  add_variant(plugin, "lrn", "rows", float_dtypes, ASSAY_IN_PLACE, prepare_class<LocalResponse>());
}

}  // namespace assay::neon
