#include "validation/tailoring/kernel_domain.h"

#include <algorithm>

namespace assay {
namespace {

int64_t rounded_up(int64_t size, int64_t step) { return (size + step - 1) / step * step; }

}  // namespace

KernelDomain::KernelDomain(const Generator& generator, Probe& probe, const DrawnCase& accepted)
    : generator_(generator), probe_(probe), example_(accepted.choices) {
  for (const SizeChoice& size : accepted.sizes) make_least(size.name);
  least_work_ = generator.replay(example_).value_or(accepted).work;
}

// That makes each question cheap. And where sizes must be multiples, the least is their step.
void KernelDomain::make_least(const std::string& name) {
  const int64_t size = example_.at(name);
  constexpr int64_t largest_step = 1024;
  for (int64_t divisor = 1; divisor <= std::min(size / 2, largest_step); ++divisor) {
    if (size % divisor != 0 || ask(name, divisor) != Answer::accepted) continue;
    example_[name] = divisor;
    break;
  }
  answers_.clear();
}

KernelDomain::Answer KernelDomain::ask(const std::string& name, int64_t value) {
  const auto [known, is_new] = answers_.try_emplace({name, value}, Answer::no_case);
  if (!is_new) return known->second;
  Choices changed = example_;
  changed[name] = value;
  const std::optional<DrawnCase> drawn = generator_.replay(std::move(changed));
  if (!drawn) return known->second;
  constexpr double most_bytes = 4 << 20;
  if (tensor_bytes(drawn->test_case.signature) > most_bytes) {
    return known->second = Answer::too_large_to_ask;
  }
  return known->second = probe_.accepts(drawn->test_case) ? Answer::accepted : Answer::declined;
}

bool KernelDomain::admits(const std::string& name, int64_t value) {
  return !example_.contains(name) || ask(name, value) != Answer::declined;
}

std::optional<int64_t> KernelDomain::admit_size(const std::string& name, int64_t size) {
  const int64_t least = example(name).value_or(0);
  if (least == 0) return size;
  const Answer answer = ask(name, size);
  if (answer == Answer::too_large_to_ask) return rounded_up(size, least);
  if (answer != Answer::declined) return size;
  for (int64_t step = 2; step < least && least % step == 0; step *= 2) {
    if (admits(name, rounded_up(size, step))) return rounded_up(size, step);
  }
  if (admits(name, rounded_up(size, least))) return rounded_up(size, least);
  return std::nullopt;
}

std::optional<int64_t> KernelDomain::example(const std::string& name) const {
  const auto found = example_.find(name);
  if (found == example_.end()) return std::nullopt;
  return found->second;
}

}  // namespace assay
