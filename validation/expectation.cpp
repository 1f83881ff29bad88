#include "validation/expectation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "datasets/fills.h"
#include "validation/error_map.h"
#include "validation/error_statistics.h"
#include "validation/sample.h"
#include "validation/size_class.h"

namespace assay {
namespace {

// Empty if no input holds a subnormal.
std::vector<Tensor> with_subnormals_flushed(const std::vector<Tensor>& inputs) {
  std::vector<Tensor> flushed;
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (!is_float(inputs[input].dtype())) continue;
    const double min_normal = float_format(inputs[input].dtype()).min_normal;
    for (int64_t i = 0; i < inputs[input].size(); ++i) {
      const double value = inputs[input].stored(i);
      if (value == 0 || !(std::abs(value) < min_normal)) continue;
      if (flushed.empty()) flushed = inputs;
      flushed[input].set_stored(i, std::copysign(0.0, value));
    }
  }
  return flushed;
}

bool has_zero_mean_inputs(const Case& test_case) {
  const bool has_zero_mean = test_case.fill == Fill::uniform || test_case.fill == Fill::wide;
  return has_zero_mean && !has_given_values(test_case);
}

}  // namespace

std::string position_text(const Shape& shape, int64_t index) {
  Shape coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return fmt::format("[{}]", fmt::join(coordinates, ","));
}

Expectation::Expectation(const Case& fitted, const Contract& contract, uint64_t seed, int draw)
    : case_(fitted),
      tolerance_{.slack = contract.slack, .requantizes = fitted.op->requantizes},
      arithmetic_(arithmetic_under(contract, fitted)),
      inputs_(make_inputs(fitted, seed, draw)) {
  withhold_values(fitted, contract, inputs_);
  for (size_t output = 0; output < fitted.signature.outputs.size(); ++output) {
    indices_.push_back(checked_indices(fitted, output, fitted.seed.value_or(seed) + draw));
  }
}

Expectation::Elements Expectation::evaluate(std::span<const Tensor> inputs,
                                            std::span<const Tensor> actual) const {
  const Signature& signature = case_.signature;
  const Call call{inputs, signature.params, signature.outputs, arithmetic_,
                  case_.op->follows_decisions ? actual : std::span<const Tensor>()};
  const Oracle oracle = case_.op->oracle(call);
  Elements elements(indices_.size());
  for (size_t output = 0; output < indices_.size(); ++output) {
    elements[output].reserve(indices_[output].size());
    for (const int64_t index : indices_[output]) elements[output].push_back(oracle(output, index));
  }
  return elements;
}

const Expectation::Elements& Expectation::elements(std::span<const Tensor> actual) {
  if (elements_.empty() || case_.op->follows_decisions) elements_ = evaluate(inputs_, actual);
  return elements_;
}

Verdict Expectation::judge_output(size_t output, const Tensor& actual,
                                  const Elements* flushed) const {
  const std::vector<int64_t>& indices = indices_[output];
  const bool statistical = has_zero_mean_inputs(case_);
  ErrorStatistics statistics(tolerance_);
  std::vector<int64_t> wrong;
  double worst_ratio = 0;
  size_t worst = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    const Bounded* expected = &elements_[output][i];
    double ratio = error_ratio(*expected, actual, indices[i], tolerance_);
    if (flushed != nullptr) {
      const Bounded& other = (*flushed)[output][i];
      const double other_ratio = error_ratio(other, actual, indices[i], tolerance_);
      if (lies_between(*expected, other, actual, indices[i])) continue;
      if (other_ratio < ratio) {
        ratio = other_ratio;
        expected = &other;
      }
    }
    if (statistical) statistics.add(*expected, actual, indices[i]);
    if (ratio > 1) wrong.push_back(indices[i]);
    if (ratio > worst_ratio) {
      worst_ratio = ratio;
      worst = i;
    }
  }

  if (!wrong.empty()) {
    const bool sampled = std::ssize(indices) < actual.size();
    return {.status = Status::fail,
            .message = fmt::format(
                "{} of {}{} elements {} wrong; the worst is {}: {}", wrong.size(), indices.size(),
                sampled ? " sampled" : "", wrong.size() == 1 ? "is" : "are",
                position_text(actual.shape(), indices[worst]),
                describe_mismatch(elements_[output][worst], actual, indices[worst], tolerance_)),
            .error_ratio = worst_ratio,
            .wrong_elements = std::ssize(wrong),
            .error_map = sampled ? "" : error_map(actual.shape(), wrong)};
  }
  if (const auto excess = statistics.excess()) {
    return {.status = Status::fail, .message = excess->message, .error_ratio = excess->ratio};
  }
  return {.error_ratio = worst_ratio};
}

Verdict Expectation::judge_outputs(std::span<const Tensor> actual, const Elements* flushed) const {
  double worst_ratio = 0;
  for (size_t output = 0; output < actual.size(); ++output) {
    Verdict verdict = judge_output(output, actual[output], flushed);
    if (verdict.status != Status::pass) {
      if (actual.size() > 1) {
        verdict.message = "output " + case_.op->outputs[output].name + ": " + verdict.message;
      }
      return verdict;
    }
    worst_ratio = std::max(worst_ratio, verdict.error_ratio.value_or(0));
  }
  return {.error_ratio = worst_ratio};
}

// Zeros may mean zero bytes, or real zeros.
bool Expectation::zeros_would_pass() const {
  int64_t compared = 0;
  bool bytes_pass = true;
  bool reals_pass = true;
  for (size_t output = 0; output < elements_.size(); ++output) {
    const TensorType& type = case_.signature.outputs[output];
    Tensor zero({type.dtype, {}, {{1}, {0}}});
    for (size_t i = 0; i < elements_[output].size() && (bytes_pass || reals_pass); ++i) {
      // The element is moved to a unit scale, so that one scalar serves every channel.
      Bounded expected = elements_[output][i];
      const int64_t index = indices_[output][i];
      compared += expected.ignored ? 0 : 1;
      expected.value = in_steps(type, index, expected.value);
      expected.bound /= type.scale_at(index);
      zero.set_stored(0, 0);
      bytes_pass = bytes_pass && error_ratio(expected, zero, 0, tolerance_) <= 1;
      zero.set_stored(0, type.zero_point_at(index));
      reals_pass = reals_pass && error_ratio(expected, zero, 0, tolerance_) <= 1;
    }
  }
  return compared > 1 && (bytes_pass || reals_pass);
}

std::shared_ptr<const Evidence> Expectation::evidence(std::span<const Tensor> actual) const {
  // Elements that were not checked keep the kernel's values.
  const std::vector<Tensor> got(actual.begin(), actual.end());
  auto evidence = std::make_shared<Evidence>(Evidence{inputs_, got, got});
  for (size_t output = 0; output < got.size(); ++output) {
    Tensor& expected = evidence->expected[output];
    for (size_t i = 0; i < indices_[output].size(); ++i) {
      const Bounded& element = elements_[output][i];
      if (element.ignored) continue;
      expected.set_real(indices_[output][i], element.value);
      if (element.stored && !is_float(expected.dtype())) {
        expected.set_integer(indices_[output][i], *element.stored);
      }
    }
  }
  return evidence;
}

Verdict Expectation::judge(std::span<const Tensor> actual) {
  elements(actual);
  Verdict verdict = judge_outputs(actual, nullptr);
  if (verdict.status != Status::pass) {
    const std::vector<Tensor> flushed_inputs = with_subnormals_flushed(inputs_);
    if (!flushed_inputs.empty()) {
      const Elements flushed = evaluate(flushed_inputs, actual);
      verdict = judge_outputs(actual, &flushed);
    }
  }
  if (std::ssize(indices_[0]) < actual[0].size()) verdict.sampled = std::ssize(indices_[0]);
  if (verdict.status == Status::pass) {
    verdict.vacuous = zeros_would_pass();
  } else if (size_class(case_) <= SizeClass::huge) {
    verdict.evidence = evidence(actual);
  }
  return verdict;
}

std::string Expectation::difference(std::span<const Tensor> first, std::span<const Tensor> second) {
  const Elements& expected = elements(first);
  for (size_t output = 0; output < first.size(); ++output) {
    for (size_t i = 0; i < indices_[output].size(); ++i) {
      const int64_t index = indices_[output][i];
      const double one = first[output].stored(index);
      const double other = second[output].stored(index);
      if (expected[output][i].ignored || one == other || (std::isnan(one) && std::isnan(other))) {
        continue;
      }
      return fmt::format("{}{} was {:.9g}, then {:.9g}", case_.op->outputs[output].name,
                         position_text(first[output].shape(), index), one, other);
    }
  }
  return "";
}

}  // namespace assay
