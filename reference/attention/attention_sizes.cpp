#include "reference/attention/attention_sizes.h"

namespace assay {
namespace {

// The sum of clamp(i, 0, most) for i from `first` on, in `count` terms.
double sum_of_clamped(int64_t first, int64_t count, int64_t most) {
  const auto sum_below = [=](int64_t end) {
    const auto rising = static_cast<double>(std::clamp<int64_t>(end, 0, most));
    const auto level = static_cast<double>(std::max<int64_t>(end - most, 0));
    return rising * (rising - 1) / 2 + level * static_cast<double>(most);
  };
  return sum_below(first + count) - sum_below(first);
}

}  // namespace

bool is_masked_attention(const Params& params) {
  return std::ranges::count(params.values, "window", &ParamValue::name) > 0;
}

AttentionSizes::AttentionSizes(const Shape& q, const Shape& v, const Params& params)
    : heads(q[1]),
      sharing_heads(q[1] / v[1]),
      queries(q[2]),
      keys(v[2]),
      size(q[3]),
      width(v[3]),
      causal(params.flag("causal")) {
  if (!is_masked_attention(params)) return;
  offset = params.integer("offset");
  window = params.integer("window");
  softcap = params.real("softcap");
}

double AttentionSizes::visible_pairs() const {
  const double all = static_cast<double>(queries) * static_cast<double>(keys);
  const double up_to_the_last = causal ? sum_of_clamped(offset + 1, queries, keys) : all;
  const double before_the_first =
      window > 0 ? sum_of_clamped(offset + 1 - window, queries, keys) : 0;
  return up_to_the_last - before_the_first;
}

}  // namespace assay
