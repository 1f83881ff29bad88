#include "neon/normalization/row_normalizer.h"

#include "neon/operands.h"
#include "neon/vector/loops.h"

namespace assay::neon {

RowNormalizer::RowNormalizer(const Call& call, int first_weight, bool centred)
    : length_(call.input(0).size(static_cast<int>(call.integer("axis")), call.input(0).rank())),
      first_weight_(first_weight),
      centred_(centred),
      epsilon_(static_cast<float>(call.real("epsilon"))) {
  for (int i = first_weight; i < call.input_count(); ++i) encoding_of(call.input(i), float_dtypes);
}

void RowNormalizer::read_weights(const Call& call) {
  const int weights = call.input_count() - first_weight_;
  if (weights > 0) gamma_ = real_values(call.input(first_weight_), widened_gamma_);
  if (weights > 1) beta_ = real_values(call.input(first_weight_ + 1), widened_beta_);
}

[[gnu::flatten]] void RowNormalizer::normalize(const float* x, float* y) const {
  using Lanes = float32x4_t;
  const auto count = static_cast<float>(length_);
  const float mean = centred_ ? sum_of(x, length_, [](Lanes v) { return v; }) / count : 0;
  const float squares = sum_of(x, length_, [=](Lanes v) { return (v - mean) * (v - mean); });
  const float scale = 1 / __builtin_sqrtf(squares / count + epsilon_);
  const auto standard = [=](Lanes v) { return (v - mean) * scale; };
  if (gamma_ == nullptr) {
    transform(y, length_, standard, x);
  } else if (beta_ == nullptr) {
    transform(y, length_, [=](Lanes v, Lanes g) { return standard(v) * g; }, x, gamma_);
  } else {
    transform(
        y, length_, [=](Lanes v, Lanes g, Lanes b) { return vfmaq_f32(b, standard(v), g); }, x,
        gamma_, beta_);
  }
}

}  // namespace assay::neon
