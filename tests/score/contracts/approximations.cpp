// ulp, abs and FUNCTION.ulp, on elementwise ops.
#include <numbers>

#include "tests/score/contracts/contracts.h"
#include "tests/score/contracts/functions.h"

namespace score::contracts {
namespace {

// An estimate is of a rounded value, so it errs by a little more than its own ulps.
constexpr int within_200 = 196;
constexpr int thrice_200 = 600;
constexpr int ulps_in_an_f16_ulp = 1 << 13;

// Abramowitz and Stegun's 7.1.25, within 2.5e-5.
float three_term_erf(float x) {
  const float t = 1 / (1 + 0.47047F * std::abs(x));
  const float polynomial = t * (0.3480242F + t * (-0.0958798F + t * 0.7478556F));
  return std::copysign(1 - polynomial * std::exp(-x * x), x);
}

Run tanh_by(const Function& exp) {
  return mapping([exp](float x) { return 1 - 2 / (exp(2 * x) + 1); });
}

Run sigmoid_by(const Function& exp) {
  return mapping([exp](float x) { return 1 / (1 + exp(-x)); });
}

Run sigmoid_by_tanh(int ulps) {
  return mapping([ulps](float x) { return 0.5F + 0.5F * estimated(std::tanh(0.5F * x), ulps); });
}

Run silu_by(const Function& exp) {
  return mapping([exp](float x) { return x / (1 + exp(-x)); });
}

Run sqrt_by(const Function& rsqrt) {
  return mapping([rsqrt](float x) { return std::isnormal(x) ? x * rsqrt(x) : std::sqrt(x); });
}

Run estimated_log(int ulps) {
  return mapping([ulps](float x) { return estimated(std::log(x), ulps); });
}

Run estimated_divide(int ulps) {
  return mapping_pairs([ulps](float a, float b) { return estimated(a / b, ulps); });
}

Run gelu_by(int erf_ulps, int tanh_ulps) {
  const Run by_erf = mapping([erf_ulps](float x) {
    return 0.5F * x * (1 + estimated(std::erf(x / std::numbers::sqrt2_v<float>), erf_ulps));
  });
  const Run by_tanh = mapping([tanh_ulps](float x) {
    const float inner = 0.7978845608F * (x + 0.044715F * x * x * x);
    return 0.5F * x * (1 + estimated(std::tanh(inner), tanh_ulps));
  });
  return [=](const Call& call) { (call.word("approximate") == "tanh" ? by_tanh : by_erf)(call); };
}

// A library's f16 path has a cheaper approximation than its f32 path.
Run tanh_by_dtype(int f32_ulps, int f16_ulps) {
  return [=](const Call& call) {
    const int ulps = call.input(0).dtype() == ASSAY_F16 ? f16_ulps * ulps_in_an_f16_ulp : f32_ulps;
    mapping([ulps](float x) { return estimated(std::tanh(x), ulps); })(call);
  };
}

// From a table, in steps of twice the error.
Run tabulated_sigmoid(float error) {
  const float step = 2 * error;
  return mapping([step](float x) { return std::rint(1 / (1 + std::exp(-x)) / step) * step; });
}

void add_errors_of_results(DeclaredKernels& kernels) {
  kernels.correct({"quartic", "exp", f32, "ulp=700"}, mapping(quartic_exp));
  kernels.faulty({"too_coarse.quartic", "exp", f32, "ulp=230"}, mapping(quartic_exp));
  kernels.correct({"newton", "rsqrt", f32, "ulp=80"}, mapping(newton_rsqrt));
  kernels.faulty({"too_coarse.newton", "rsqrt", f32, "ulp=26"}, mapping(newton_rsqrt));

  kernels.correct({"three_terms", "erf", f32, "abs=2.5e-5"}, mapping(three_term_erf));
  kernels.faulty({"too_coarse.three_terms", "erf", f32, "abs=8e-6"}, mapping(three_term_erf));
  kernels.correct({"table", "sigmoid", f16, "abs.f16=0.002"}, tabulated_sigmoid(0x1p-9F));
  kernels.faulty({"too_coarse.table", "sigmoid", f16, "abs.f16=0.0007"},
                 tabulated_sigmoid(0x1p-9F));

  kernels.correct({"cheap_in_f16", "tanh", f32 | f16, "ulp.f16=4"}, tanh_by_dtype(1, 4));
  kernels.faulty({"too_coarse.in_f16", "tanh", f16, "ulp.f16=4"}, tanh_by_dtype(1, 12));
  kernels.faulty({"too_coarse.in_the_other_dtype", "tanh", f32 | f16, "ulp.f16=30"},
                 tanh_by_dtype(28, 4));
}

void add_errors_of_functions(DeclaredKernels& kernels) {
  const auto add = [&](const std::string& function, const char* op, const auto& kernel_within) {
    const std::string contract = function + ".ulp=200";
    kernels.correct({"by_" + function, op, f32, contract}, kernel_within(within_200));
    kernels.faulty({"too_coarse.by_" + function, op, f32, contract}, kernel_within(thrice_200));
  };
  add("exp", "sigmoid", [](int ulps) { return sigmoid_by(estimated_exp(ulps)); });
  add("exp", "silu", [](int ulps) { return silu_by(estimated_exp(ulps)); });
  add("exp", "tanh", [](int ulps) { return tanh_by(estimated_exp(ulps)); });
  add("tanh", "sigmoid", sigmoid_by_tanh);
  add("tanh", "gelu", [](int ulps) { return gelu_by(1, ulps); });
  add("erf", "gelu", [](int ulps) { return gelu_by(ulps, 1); });
  add("rsqrt", "sqrt", [](int ulps) { return sqrt_by(estimated_rsqrt(ulps)); });
  add("log", "log", estimated_log);
  add("divide", "div", estimated_divide);
  kernels.correct({"quartic", "sigmoid", f32, "exp.ulp=700"}, sigmoid_by(quartic_exp));
  kernels.faulty({"too_coarse.in_the_other_function", "gelu", f32, "tanh.ulp=200"},
                 gelu_by(within_200, 1));
}

}  // namespace

void add_approximations(DeclaredKernels& kernels) {
  add_errors_of_results(kernels);
  add_errors_of_functions(kernels);
}

}  // namespace score::contracts
