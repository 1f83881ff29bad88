#include "validation/variants.h"

#include <assay/fill.h>
#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "framework/support/text.h"
#include "validation/size_class.h"
#include "validation/tunings_to_check.h"

namespace assay {
namespace {

// One thread, powers of two, a prime, and more than a small case has rows.
constexpr int thread_counts[] = {1, 2, 4, 7, 8, 16};
constexpr uint32_t least_alignment = 1;
// Enough for one width of vector, and too little for the next.
constexpr uint32_t partial_alignments[] = {8, 16, 32};

// How many variants of each kind a case gets, on average.
struct Share {
  double thread_counts = 0;
  double misaligned = 0;
  double partly_aligned = 0;
  double tunings = 0;
};

struct SharesBySize {
  SizeClass up_to;
  Share native;  // a user's kernel on a real processor, whose runs are cheap
  Share slow;    // a user's kernel on an emulator or a device
  Share ours;    // hundreds of kernels share one run's time
};

constexpr SharesBySize shares[] = {
    {SizeClass::tiny, {3, 4, 1.5, 4}, {1, 1.5, 0.5, 1}, {0.05, 0.12, 0.04, 0.15}},
    {SizeClass::cheap, {2, 3, 1, 3}, {1, 1, 0.5, 1}, {0.15, 0.1, 0.04, 0.15}},
    {SizeClass::small, {2, 3, 1, 2}, {1, 1, 0.25, 1}, {0.25, 0.05, 0.02, 0.1}},
    {SizeClass::medium, {2, 2, 0.5, 1}, {1, 0.5, 0.25, 0.5}, {0.2, 0.03, 0.01, 0.05}},
    {SizeClass::large, {1, 1, 0.25, 1}, {0.5, 0.5, 0.1, 0.25}, {0.1, 0.03, 0.01, 0.05}},
};

bool is_users_native_kernel(const Task& task) {
  const Backend& backend = *task.backend;
  return !backend.comes_with_assay && !backend.is_emulated() &&
         !task.kernel_info().target.uses_device;
}

// A user's kernel gets thousands of generated cases, which can share the variants more thinly.
Share for_generated(const Share& listed) {
  return {.thread_counts = listed.thread_counts / 2,
          .misaligned = listed.misaligned / 5,
          .partly_aligned = listed.partly_aligned / 5,
          .tunings = listed.tunings / 2};
}

Share share_of(const Task& task, SizeClass size) {
  for (const SharesBySize& row : shares) {
    if (size > row.up_to) continue;
    if (task.backend->comes_with_assay) return row.ours;
    const Share& share = is_users_native_kernel(task) ? row.native : row.slow;
    return task.test_case->generated ? for_generated(share) : share;
  }
  return {};
}

bool gets_every_variant(const Task& task, SizeClass size) {
  const SizeClass largest = is_users_native_kernel(task) ? SizeClass::medium : SizeClass::small;
  if (size > largest) return false;
  const CaseSource source = task.settings->case_source;
  const bool is_users_file = source == CaseSource::files && !task.backend->comes_with_assay;
  return task.failed_under || source == CaseSource::named || is_users_file;
}

std::vector<Variant> thread_variants(const KernelInfo& kernel) {
  std::vector<Variant> variants;
  if (kernel.target.uses_device || kernel.ignores_threads) return variants;
  for (const int threads : thread_counts) variants.push_back({.threads = threads});
  return variants;
}

// Of very many tensors, those at each end stand for the rest.
std::vector<Variant> each_tensor_at(uint32_t alignment, const Signature& signature) {
  constexpr int most_at_each_end = 16;
  const auto count = static_cast<int>(signature.inputs.size() + signature.outputs.size());
  std::vector<Variant> variants;
  for (int tensor = 0; tensor < count; ++tensor) {
    if (tensor >= most_at_each_end && tensor < count - most_at_each_end) continue;
    variants.push_back({.alignment = alignment, .tensor = tensor});
  }
  return variants;
}

std::vector<Variant> partly_aligned_variants(const Signature& signature, const KernelInfo& kernel) {
  std::vector<Variant> variants;
  for (const uint32_t alignment : partial_alignments) {
    if (alignment <= kernel.alignment) continue;
    variants.push_back({.alignment = alignment});
    std::ranges::move(each_tensor_at(alignment, signature), std::back_inserter(variants));
  }
  return variants;
}

std::vector<Variant> tuning_variants(const Task& task) {
  const KernelInfo& kernel = task.kernel_info();
  const bool has_defaults = task.tuning.empty() || task.tuning == default_tuning(kernel);
  std::vector<Variant> variants;
  if (task.settings->tuning || !has_defaults) return variants;
  for (const Tuning& tuning : tunings_to_check(kernel)) variants.push_back({.tuning = tuning});
  return variants;
}

// Keeps `share` of them on average, in their order.
void thin_out(std::vector<Variant>& variants, double share, Random& random) {
  const auto wanted = static_cast<int64_t>(share + random.real(0, 1));
  std::vector<Variant> kept;
  for (int64_t i = 0; i < std::ssize(variants); ++i) {
    const bool is_kept = random.integer(1, std::ssize(variants) - i) <= wanted - std::ssize(kept);
    if (is_kept) kept.push_back(std::move(variants[i]));
  }
  variants = std::move(kept);
}

// A reproducer has a seed only where the case has a fill.
Random turn_of(const Case& fitted, uint64_t seed, const KernelInfo& kernel) {
  const uint64_t own_seed = needs_fill(fitted) ? fitted.seed.value_or(seed) : 0;
  return Random(stable_hash(kernel.name, case_hash(canonical_line(fitted), own_seed)));
}

// Shrinking drops inputs, so the misaligned tensor may have another number by now.
bool is_like(Variant variant, const Variant& failed) {
  variant.tensor = failed.tensor;
  return variant == failed;
}

bool is_ruled_out(const Variant& variant, const Task& task) {
  if (task.failed_under && !is_like(variant, *task.failed_under)) return true;
  return task.settings->limits_threads() && variant.threads >= task.settings->threads;
}

std::string tensor_name(const Case& test_case, size_t tensor) {
  const size_t inputs = test_case.signature.inputs.size();
  if (tensor < inputs) return "input " + input_name(*test_case.op, tensor);
  return "output " + test_case.op->outputs.at(tensor - inputs).name;
}

// Those that are not the defaults.
std::string changed_values(const Tuning& tuning, const KernelInfo& kernel) {
  NamedTuning changed = named_tuning(kernel, tuning);
  const NamedTuning defaults = named_tuning(kernel, default_tuning(kernel));
  std::erase_if(changed, [&](const auto& each) { return defaults.at(each.first) == each.second; });
  return tuning_text(changed);
}

}  // namespace

std::vector<Variant> choose_variants(const Case& fitted, uint64_t seed, const Task& task) {
  // A timing's checks are of the one tuning and thread count that it times.
  const bool is_timing = task.settings->activity == Activity::timing;
  if (is_timing || task.backend->machine.sanitizer != nullptr) return {};

  const KernelInfo& kernel = task.kernel_info();
  const SizeClass size = size_class(fitted);
  const Share share = share_of(task, size);
  const bool takes_turns = !gets_every_variant(task, size);
  Random turn = turn_of(fitted, seed, kernel);
  std::vector<Variant> chosen;
  const auto add = [&](std::vector<Variant> variants, double how_many) {
    if (takes_turns) thin_out(variants, how_many, turn);
    std::ranges::move(variants, std::back_inserter(chosen));
  };
  add(each_tensor_at(least_alignment, fitted.signature), share.misaligned);
  add(partly_aligned_variants(fitted.signature, kernel), share.partly_aligned);
  add(thread_variants(kernel), share.thread_counts);
  // Last, so that --tuning does not change the turn of the others.
  add(tuning_variants(task), share.tunings);
  std::erase_if(chosen, [&](const Variant& variant) { return is_ruled_out(variant, task); });
  return chosen;
}

Session session_of(const Variant& variant, const KernelInfo& kernel) {
  const Run run{.placement = variant.alignment > 0 ? Placement::misaligned : Placement::end_guard,
                .nan_canaries = (kernel.traits & ASSAY_FINITE_ONLY) == 0,
                .misaligned_tensor = variant.tensor,
                .alignment = variant.alignment};
  return {.runs = {run}, .threads = variant.threads, .tuning = variant.tuning, .is_variant = true};
}

std::string circumstance_of(const Variant& variant, const Case& test_case,
                            const KernelInfo& kernel) {
  if (variant.threads == 1) return "with 1 thread";
  if (variant.threads > 1) return fmt::format("with {} threads", variant.threads);
  if (!variant.tuning.empty()) return "with " + changed_values(variant.tuning, kernel);
  std::string tensors = "every tensor";
  if (variant.tensor >= 0) tensors = "only " + tensor_name(test_case, variant.tensor);
  if (variant.alignment == least_alignment) return fmt::format("with {} misaligned", tensors);
  return fmt::format("with {} aligned to {} bytes and not to {}", tensors, variant.alignment,
                     2 * variant.alignment);
}

}  // namespace assay
