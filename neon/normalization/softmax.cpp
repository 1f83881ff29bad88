// softmax, masked_softmax, log_softmax and l2_normalize.
#include "neon/families.h"
#include "neon/normalization/half_rows.h"
#include "neon/normalization/lines.h"
#include "neon/normalization/mask.h"
#include "neon/runtime/cpu.h"

namespace assay::neon {
namespace {

using Lanes = float32x4_t;

// The function from x to beta * x less the line's largest such product.
template <bool Scaled>
auto shifted_logits(const auto& line, float beta) {
  const auto logit = [=](auto x) { return Scaled ? x * beta : x; };
  return [=, top = line.maximum(logit)](auto x) { return logit(x) - top; };
}

template <bool Scaled>
LineFunction softmax() {
  return line_function([](auto& line, float beta) {
    const auto shifted = shifted_logits<Scaled>(line, beta);
    const Lanes share =
        1.0F / line.map_and_sum([=](auto x) { return exp_nonpositive(shifted(x)); });
    line.map([=](auto x) { return x * share; });
  });
}

Run prepare_half_softmax(const Call& call) {
  encoding_of(call.input(0), dtypes(ASSAY_F16));
  encoding_of(call.output(), dtypes(ASSAY_F16));
  const AroundAxis x = around_axis(call.input(0), call.integer("axis"));
  require(x.inner == 1, "needs rows whose elements are neighbours");
  // The probabilities of a longer row may all be subnormal.
  constexpr int64_t longest_row = 1 << 14;
  require(x.length <= longest_row, "the rows are too long for f16 arithmetic");
  require(is_half_factor(call.real("beta")), "beta does not suit f16 arithmetic");
  return [x, beta = static_cast<float>(call.real("beta"))](const Call& each) {
    if (x.length == 0) return;
    parallel_for(each.threads(), x.outer, grain_for(2 * x.length), [&](int64_t begin, int64_t end) {
      half_softmax(each.input(0).data<const Half>() + begin * x.length,
                   each.output().data<Half>() + begin * x.length, end - begin, x.length, beta);
    });
  };
}

// Of logits that hold the mask already. A line that is all hidden gives zeros.
LineFunction masked_softmax() {
  return line_function([](auto& line, float) {
    const Lanes top = line.maximum([](auto x) { return x; });
    const uint32x4_t is_empty = vceqq_f32(top, splat(-infinity));
    const Lanes shift = vbslq_f32(is_empty, splat(0), top);
    const Lanes total = line.map_and_sum([=](auto x) { return exp_nonpositive(x - shift); });
    const Lanes share = vbslq_f32(is_empty, splat(0), 1.0F / total);
    line.map([=](auto x) { return x * share; });
  });
}

Run prepare_masked_softmax(const Call& call) {
  require(is_one_of(call.input(0), float_dtypes), "needs floats");
  const Mask mask(call.input(1), call.input(0).shape());
  const auto beta = static_cast<float>(call.real("beta"));
  const auto make_logits = [=](const Call& each, int64_t first, int64_t count, float* values) {
    if (beta != 1) transform(values, count, [=](Lanes x) { return x * beta; }, values);
    mask.add(each.input(1), first, count, values);
  };
  return prepare_lines(call, masked_softmax(), beta, make_logits);
}

LineFunction log_softmax() {
  return line_function([](auto& line, float beta) {
    const auto shifted = shifted_logits<true>(line, beta);
    const Lanes log_total = log(line.sum([=](auto x) { return exp_nonpositive(shifted(x)); }));
    line.map([=](auto x) { return shifted(x) - log_total; });
  });
}

LineFunction l2_normalize() {
  return line_function([](auto& line, float epsilon) {
    const Lanes length = vsqrtq_f32(line.sum([](auto x) { return x * x; }));
    const Lanes share = 1.0F / vmaxq_f32(length, splat(epsilon));
    line.map([=](auto x) { return x * share; });
  });
}

}  // namespace

void add_softmax_kernels(Plugin& plugin) {
  const auto add = [&](const char* op, const char* parameter, LineFunction (*choose)(float)) {
    add_variant(plugin, op, "lines", float_dtypes | q8_dtypes, ASSAY_IN_PLACE,
                [=](const Call& call) {
                  const auto value = static_cast<float>(call.real(parameter));
                  return prepare_lines(call, choose(value), value);
                });
  };
  add("softmax", "beta", [](float beta) { return beta == 1 ? softmax<false>() : softmax<true>(); });
  add("log_softmax", "beta", [](float) { return log_softmax(); });
  add("l2_normalize", "epsilon", [](float) { return l2_normalize(); });
  add_variant(plugin, "masked_softmax", "lines", float_dtypes, 0, prepare_masked_softmax);
  if (!cpu_features().fp16) return;
  add_kernel(plugin,
             {.name = "softmax_f16_fp16",
              .op = "softmax",
              .dtypes = dtypes(ASSAY_F16),
              .traits = ASSAY_IN_PLACE,
              .contract = "accumulator=f16"},
             prepare_half_softmax);
}

}  // namespace assay::neon
