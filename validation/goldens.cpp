#include "validation/goldens.h"

#include <algorithm>
#include <cmath>

#include "datasets/fills.h"
#include "framework/results/results.h"
#include "framework/support/text.h"
#include "validation/element.h"

namespace assay {
namespace {

// A golden is right if a kernel could have given it, or within its stated precision of that.
double golden_ratio(Bounded expected, const Tensor& golden, int64_t index, const Case& test_case) {
  const Within& within = test_case.within;
  const double stored = golden.stored(index);
  const double precision =
      within.absolute + (std::isfinite(stored) ? within.relative * std::abs(stored) : 0);
  if (expected.stored && !is_float(golden.dtype())) {
    const bool near =
        precision >= 1 && std::abs(stored - static_cast<double>(*expected.stored)) <= precision;
    if (near) return 0;
  }
  // A stored integer is off by whole steps only.
  const double usable = is_float(golden.dtype()) ? precision : std::floor(precision);
  expected.bound += usable * golden.type().scale_at(index);
  expected.low = -INFINITY;
  expected.high = INFINITY;
  const ElementRule rule(golden.dtype(), {.requantizes = test_case.op->requantizes});
  return rule.error_ratio(expected, element_at(golden, index));
}

// A counted output's golden holds only the valid part.
std::vector<Tensor> at_full_size(const Case& test_case) {
  std::vector<Tensor> goldens;
  for (size_t output = 0; output < test_case.expect.size(); ++output) {
    const std::span<const std::byte> given = test_case.expect[output].tensor->bytes();
    Tensor& golden = goldens.emplace_back(test_case.signature.outputs[output]);
    std::ranges::copy(given, golden.bytes().begin());
  }
  return goldens;
}

}  // namespace

Verdict check_goldens(const Case& fitted, uint64_t seed) {
  const std::vector<Tensor> inputs = make_inputs(fitted, seed);
  const std::vector<Tensor> goldens = at_full_size(fitted);
  const Signature& signature = fitted.signature;
  const Call call{inputs,
                  signature.params,
                  signature.outputs,
                  {},
                  fitted.op->follows_decisions ? goldens : std::span<const Tensor>()};
  const Oracle oracle = fitted.op->oracle(call);

  double worst_ratio = 0;
  std::string worst;
  for (size_t output = 0; output < goldens.size(); ++output) {
    const Tensor& golden = goldens[output];
    const std::string& name = fitted.op->outputs[output].name;
    const int64_t given = fitted.expect[output].tensor->size();
    for (int64_t i = 0; i < golden.size(); ++i) {
      const Bounded expected = oracle(output, i);
      if (fitted.op->outputs[output].counted && expected.ignored != (i >= given)) {
        return {Status::fail,
                fmt::format("expect= gives {} values of {}, but the oracle has {}", given, name,
                            expected.ignored ? "fewer" : "more"),
                max_error_ratio};
      }
      const double ratio = golden_ratio(expected, golden, i, fitted);
      if (ratio <= worst_ratio) continue;
      worst_ratio = ratio;
      worst = fmt::format("the oracle disagrees with expect= at {}{}: {:.9g}, not {:.9g}", name,
                          position_text(golden.shape(), i),
                          expected.stored ? static_cast<double>(*expected.stored)
                                          : element_at(golden, i).in_steps(expected.value),
                          golden.stored(i));
    }
  }
  if (worst_ratio > 1) return {Status::fail, worst, worst_ratio};
  return {.error_ratio = worst_ratio};
}

}  // namespace assay
