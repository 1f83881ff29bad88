#include "reference/images/suppression.h"

#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/interval.h"

namespace assay {
namespace {

// Whether an element could be x, after the rounding of its dtype.
bool holds(const Tensor& tensor, int64_t index, const Bounded& x) {
  const DType dtype = tensor.dtype();
  if (is_float(dtype)) {
    const FloatFormat format = float_format(dtype);
    const double margin = x.bound + f32_unit * std::abs(x.value) + format.min_normal;
    const double actual = tensor.real(index);
    return actual >= round_to(dtype, x.value - margin) &&
           actual <= round_to(dtype, x.value + margin);
  }
  const double scale = tensor.type().scale_at(index);
  const auto [low, high] = integer_range(dtype);
  const double stored = std::clamp(x.value / scale + tensor.type().zero_point_at(index),
                                   static_cast<double>(low), static_cast<double>(high));
  return std::abs(tensor.stored(index) - stored) <= x.bound / scale + 0.75;
}

bool ranks_higher(const ScoredBox& a, const ScoredBox& b) {
  return a.score.value != b.score.value ? a.score.value > b.score.value : a.index < b.index;
}

bool surely_precedes(const ScoredBox& a, const ScoredBox& b) {
  if (a.score.bound == 0 && b.score.bound == 0) return ranks_higher(a, b);
  return lowest(a.score) > highest(b.score);
}

// The kernel's next row if a correct kernel could take it now; or else the best that is surely
// left, if there is one.
const ScoredBox* choose(std::span<const ScoredBox> candidates, const Witness& witness) {
  const ScoredBox* best = nullptr;
  for (const ScoredBox& candidate : candidates) {
    if (!candidate.optional && (!best || ranks_higher(candidate, *best))) best = &candidate;
  }
  const ScoredBox* taken = nullptr;
  for (const ScoredBox& candidate : candidates) {
    if ((best && surely_precedes(*best, candidate)) || !witness.is_next(candidate)) continue;
    if (!taken || ranks_higher(candidate, *taken)) taken = &candidate;
  }
  return taken ? taken : best;
}

// Whether x <= threshold, or x < threshold, for a kernel that holds the threshold in f32.
struct Comparison {
  Comparison(const Bounded& x, double threshold, Below relation) {
    const double margin = x.bound + in_f32(threshold).bound;
    below = relation == Below::or_equal ? x.value <= threshold : x.value < threshold;
    certain = margin == 0 || std::abs(x.value - threshold) > margin;
  }

  bool below, certain;
};

// What soft suppression multiplies a score by.
Bounded decay(const Suppression& rule, const Bounded& iou) {
  if (rule.method == Suppression::Method::linear) {
    const Comparison apart(iou, rule.iou, rule.plus_one ? Below::or_equal : Below::strictly);
    if (apart.below && apart.certain) return {1};
    // Where either branch may be taken, the bound takes in both.
    const double branch = apart.certain ? 0 : iou.value;
    return {apart.below ? 1 : 1 - iou.value, branch + iou.bound + f32_unit};
  }
  if (highest(iou) == 0) return {1};
  const double exponent = iou.value * iou.value / rule.sigma;
  const double of_iou = (2 * iou.value + iou.bound) * iou.bound / rule.sigma;
  // The square, sigma, the division, and the conversion to base 2.
  constexpr double exponent_error = 2 * ulp::divide + 4;
  const double of_roundings = (exponent_error * exponent + 2 * ulp::exp) * f32_unit;
  const double error = of_iou + of_roundings;
  const double value = std::exp(-exponent);
  return {value, std::min(std::exp(error - exponent), 2.0) - value};
}

// Gives true if the candidate is surely gone.
bool weaken(ScoredBox& candidate, const ScoredBox& kept, const Suppression& rule,
            const Witness& witness) {
  const Bounded iou = intersection_over_union(kept.box, candidate.box, rule.plus_one);
  Bounded& score = candidate.score;
  if (rule.method == Suppression::Method::hard) {
    // Negated, an IoU above the threshold is one below it.
    const Below relation = rule.plus_one ? Below::strictly : Below::or_equal;
    if (witness.removes(candidate, {-iou.value, iou.bound}, -rule.iou, relation)) return true;
  } else if (const Bounded factor = decay(rule, iou); factor.value != 1 || factor.bound != 0) {
    const double size = std::abs(score.value);
    const double inherited_error = score.bound * highest(factor) + size * factor.bound;
    const double rounding = 2 * f32_unit * size * highest(factor);
    score.bound = inherited_error + rounding + float_format(DType::f32).min_normal;
    score.value *= factor.value;
  }
  const Bounded held{score.value, score.bound + in_f32(score.value).bound};
  return witness.removes(candidate, held, rule.least_score, Below::strictly);
}

}  // namespace

Witness::Witness(std::span<const Tensor> actual) : actual_(actual) {
  if (actual.empty()) return;
  const double count = actual.back().real(0);
  rows_ =
      std::min(actual[1].size() / 4, count > 0 ? static_cast<int64_t>(std::min(count, 1e15)) : 0);
}

bool Witness::removes(ScoredBox& candidate, const Bounded& x, double threshold,
                      Below relation) const {
  const Comparison comparison(x, threshold, relation);
  if (comparison.certain || actual_.empty()) return comparison.below;
  candidate.optional = true;
  return false;
}

bool Witness::is_next(const ScoredBox& candidate) const {
  if (row_ >= rows_ || !holds(actual_[0], row_, candidate.score)) return false;
  for (int i = 0; i < 4; ++i) {
    if (!holds(actual_[1], 4 * row_ + i, candidate.box[i])) return false;
  }
  for (size_t i = 0; i + 3 < actual_.size(); ++i) {
    if (!holds(actual_[2 + i], row_, exactly(candidate.labels[i]))) return false;
  }
  return true;
}

std::vector<ScoredBox> suppress(std::vector<ScoredBox> candidates, const Suppression& rule,
                                int64_t limit, Witness& witness) {
  std::vector<ScoredBox> kept;
  while (std::ssize(kept) < limit) {
    const ScoredBox* chosen = choose(candidates, witness);
    if (!chosen) break;
    ScoredBox& taken = kept.emplace_back(*chosen);
    taken.seen = witness.is_next(taken);
    if (taken.seen) witness.advance();
    size_t left = 0;
    for (ScoredBox& other : candidates) {
      // An optional candidate that was passed over is one that the kernel removed.
      const bool gone = other.index == taken.index ||
                        (other.optional && surely_precedes(other, taken)) ||
                        weaken(other, taken, rule, witness);
      if (!gone) candidates[left++] = other;
    }
    candidates.resize(left);
  }
  return kept;
}

void append_detection_outputs(Signature& signature, int64_t rows, int labels) {
  const TensorType& scores = signature.inputs[0];
  signature.outputs = {inherited(scores, {rows}), box_type(scores, {rows, 4})};
  signature.outputs.insert(signature.outputs.end(), labels, {DType::s32, {rows}});
  signature.outputs.push_back({DType::s32});
}

Oracle detections(const Call& call, std::vector<ScoredBox> kept) {
  return [call, kept = std::move(kept)](size_t output, int64_t index) {
    const auto whole = [&](int64_t value) {
      const bool as_integer = call.outputs[output].dtype == DType::s32;
      return as_integer ? exactly(value) : Bounded{static_cast<double>(value)};
    };
    if (output + 1 == call.outputs.size()) return whole(std::ssize(kept));
    const int64_t row = output == 1 ? index / 4 : index;
    if (row >= std::ssize(kept)) return Bounded{.ignored = true};
    const ScoredBox& detection = kept[row];
    if (output == 1) return detection.box[index % 4];
    if (output > 1) return whole(detection.labels[output - 2]);
    return detection.score.bound > 0 ? detection.score
                                     : copy_of(call.inputs[0], detection.index, call.outputs[0]);
  };
}

Oracle undefined_detections() {
  return [](size_t, int64_t) { return Bounded{.ignored = true}; };
}

bool all_finite(std::span<const Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    for (int64_t index = 0; index < tensor.size(); ++index) {
      if (!std::isfinite(tensor.real(index))) return false;
    }
  }
  return true;
}

}  // namespace assay
