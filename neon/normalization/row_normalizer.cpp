#include "neon/normalization/row_normalizer.h"

#include "neon/normalization/lines.h"

namespace assay::neon {
namespace {

using Lanes = float32x4_t;

RowParts parts_of(const Call& call) {
  const Tensor x = call.input(0);
  const auto axis = static_cast<int>(call.integer("axis"));
  return {call.threads(), x.size(0, axis), x.size(axis, x.rank())};
}

struct Standardizer {
  auto operator()(auto x) const { return (x - mean) * scale; }

  Lanes mean;
  Lanes scale;
};

template <typename Line>
[[gnu::flatten]] Standardizer standardizer_of(const Line line, int64_t length, bool centred,
                                              float epsilon) {
  const auto count = static_cast<float>(length);
  const Lanes mean = centred ? line.sum([](auto x) { return x; }) / count : splat(0);
  const Lanes squares = line.sum([=](auto x) { return (x - mean) * (x - mean); });
  return {mean, 1.0F / vsqrtq_f32(squares / count + epsilon)};
}

// gamma and beta may be null.
[[gnu::flatten]] void apply(const Standardizer standard, const Row row, const float* gamma,
                            const float* beta) {
  const int64_t bytes = row.length * int64_t{sizeof(float)};
  if (gamma == nullptr) return map_vectors<Lanes>(row.y, bytes, standard, row.x);
  if (beta == nullptr) {
    const auto scaled = [=](auto x, auto factor) { return standard(x) * factor; };
    return map_vectors<Lanes>(row.y, bytes, scaled, row.x, gamma);
  }
  // The shift comes first, because its registers take the result.
  const auto shifted = [=](auto shift, auto x, auto factor) {
    return lanewise([](Lanes b, Lanes v, Lanes g) { return vfmaq_f32(b, v, g); }, shift,
                    standard(x), factor);
  };
  map_vectors<Lanes>(row.y, bytes, shifted, beta, row.x, gamma);
}

}  // namespace

RowNormalizer::RowNormalizer(const Call& call, int first_weight, bool centred)
    : parts_(parts_of(call)),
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

void RowNormalizer::normalize(const float* x, float* y) const {
  if (!parts_.splits()) {
    const Row row{x, y, length()};
    return apply(standardizer_of(row, length(), centred_, epsilon_), row, gamma_, beta_);
  }
  const SplitRow row{x, y, &parts_};
  const Standardizer standard = standardizer_of(row, length(), centred_, epsilon_);
  parts_.for_each([&](int64_t first, int64_t count) {
    const auto part_of = [=](const float* weights) {
      return weights == nullptr ? nullptr : weights + first;
    };
    apply(standard, row.part(first, count), part_of(gamma_), part_of(beta_));
  });
}

}  // namespace assay::neon
