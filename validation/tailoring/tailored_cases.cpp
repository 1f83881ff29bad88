#include "validation/tailoring/tailored_cases.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "framework/support/parallel.h"
#include "framework/support/text.h"
#include "validation/offers.h"
#include "validation/tailoring/tailor.h"
#include "validation/workers.h"

namespace assay {
namespace {

struct Candidate {
  const Backend* backend;
  size_t kernel;

  const KernelInfo& info() const { return backend->kernels[kernel]; }
};

// The selected kernels that may accept cases of an op and dtype.
struct Slice {
  const Op* op;
  DType dtype;
  std::vector<Candidate> kernels = {};
};

// Kernels whose `prepare` has hung, which is to cost one timeout and not one for each dtype.
using Hung = std::set<const KernelInfo*>;

struct Effort {
  double portion;  // of the usual count of cases
  int64_t search_divisor;
};
constexpr Effort full_effort{.portion = 1, .search_divisor = 1};
// For operands of other dtypes, where a kernel already has cases with the usual ones.
constexpr Effort further_effort{.portion = 0.5, .search_divisor = 10};

// For an op of the greatest variety. docs/performance.md has the times that these give.
double usual_count(const Candidate& candidate) {
  const Backend& backend = *candidate.backend;
  if (backend.comes_with_assay) return 60;
  if (backend.machine.sanitizer != nullptr) return 100;
  if (candidate.info().target.uses_device) return 800;
  if (backend.is_emulated() || backend.machine.has_launcher()) return 1600;
  // A kernel for many dtypes shares most of its code among them.
  constexpr size_t few_dtypes = 3;
  return DTypeSet::from_mask(candidate.info().dtypes).size() > few_dtypes ? 3000 : 5000;
}

int64_t most_searches(const Candidate& candidate, const Slice& slice) {
  constexpr int64_t glance = 100;
  const bool is_claimed = candidate.info().dtypes != 0 || slice.op->dtypes.contains(slice.dtype);
  if (!is_claimed || candidate.backend->comes_with_assay) return glance;
  return candidate.backend->is_emulated() ? 1000 : 3000;
}

class RunTailoring {
 public:
  RunTailoring(const Selection& selection, const Catalogue& catalogue,
               std::span<const Case> suite_cases, Purpose purpose, double share)
      : selection_(selection),
        catalogue_(catalogue),
        suite_cases_(suite_cases),
        purpose_(purpose),
        share_(share) {}

  std::vector<Slice> slices(std::span<const Backend> backends) const {
    std::vector<Slice> found;
    for (const Op& op : catalogue_.ops()) {
      if (!matches_any(selection_.cases.ops, op.name)) continue;
      for (const DType dtype : all_dtypes) {
        Slice slice{&op, dtype};
        for (const Backend& backend : backends) add_kernels(backend, slice);
        if (!slice.kernels.empty()) found.push_back(std::move(slice));
      }
    }
    return found;
  }

  std::vector<Case> cases_for(const Slice& slice, Workers& workers, Hung& hung) const {
    std::vector<Case> cases;
    std::set<const KernelInfo*> served;
    for (const Generator& generator :
         generators_of(*slice.op, slice.dtype, catalogue_, selection_.cases.wanted_dtypes())) {
      NumberedCases numbered(generator, selection_.cases.generation.seed);
      for (const Candidate& candidate : slice.kernels) {
        const KernelInfo* kernel = &candidate.info();
        const bool is_served = served.contains(kernel);
        const bool needs_no_more = is_served && purpose_ == Purpose::timing;
        if (hung.contains(kernel) || needs_no_more) continue;

        const Effort effort = is_served ? further_effort : full_effort;
        Probe probe(workers.of(*candidate.backend), candidate.kernel, selection_.settings);
        Tailor tailor(numbered, probe, most_searches(candidate, slice) / effort.search_divisor);
        if (purpose_ == Purpose::timing) {
          // Other kernels get these too, for something to compare with.
          std::ranges::move(for_timing(tailor, probe, slice), std::back_inserter(cases));
        } else {
          for (Case& made : for_checking(tailor, generator, candidate, slice, effort.portion)) {
            made.made_for = {candidate.backend->name + "/" + kernel->name};
            cases.push_back(std::move(made));
          }
        }
        if (tailor.has_met_a_case()) served.insert(kernel);
        if (probe.has_hung()) hung.insert(kernel);
      }
    }
    return cases;
  }

 private:
  void add_kernels(const Backend& backend, Slice& slice) const {
    const std::vector<std::string>& globs = selection_.settings.kernel_globs;
    const bool is_asked_for = !globs.empty() || !selection_.cases.dtypes.empty();
    if (purpose_ == Purpose::timing && backend.comes_with_assay && !is_asked_for) return;
    for (size_t index = 0; index < backend.kernels.size(); ++index) {
      const KernelInfo& kernel = backend.kernels[index];
      if (kernel.op != slice.op->name || !matches_any(globs, kernel.name)) continue;
      if (case_dtypes(kernel, *slice.op).contains(slice.dtype))
        slice.kernels.push_back({&backend, index});
    }
  }

  std::vector<Case> for_checking(Tailor& tailor, const Generator& generator,
                                 const Candidate& candidate, const Slice& slice,
                                 double portion) const {
    if (const std::optional<int64_t> count = selection_.cases.generation.count) {
      return tailor.for_checking(*count);
    }
    // Our backends have hundreds of kernels, so those that the suite serves get no more.
    const bool is_in_the_suite = slice.op->dtypes.contains(slice.dtype);
    if (candidate.backend->comes_with_assay && is_in_the_suite && tailor.accepts_most()) return {};
    const double least_variety = slice.op->family == "unary" ? 0.25 : 0.5;
    const double variety = std::max(generator.variety(), least_variety);
    return tailor.for_checking(
        std::lround(std::ceil(usual_count(candidate) * variety * share_ * portion)));
  }

  // Only where the suite has nothing to time.
  std::vector<Case> for_timing(Tailor& tailor, Probe& probe, const Slice& slice) const {
    const bool needs_each_dtype = !selection_.cases.dtypes.empty();
    const auto serves = [&](const Case& listed) {
      if (listed.op != slice.op) return false;
      if (needs_each_dtype && case_dtype(listed) != slice.dtype) return false;
      return probe.accepts(listed);
    };
    if (std::ranges::any_of(suite_cases_, serves)) return {};
    constexpr int64_t usual = 3;
    return tailor.for_timing(selection_.cases.generation.count.value_or(usual));
  }

  const Selection& selection_;
  const Catalogue& catalogue_;
  std::span<const Case> suite_cases_;
  Purpose purpose_;
  double share_;
};

// Beside a plugin, the backends that come with assay are there only to be compared with.
std::vector<const KernelInfo*> chosen_kernels(const Selection& selection,
                                              std::span<const Backend> backends) {
  std::vector<const KernelInfo*> chosen;
  for (const Backend& backend : backends) {
    if (backend.comes_with_assay && !selection.backends.plugins.empty()) continue;
    for (const KernelInfo& kernel : backend.kernels) {
      if (matches_any(selection.settings.kernel_globs, kernel.name)) chosen.push_back(&kernel);
    }
  }
  return chosen;
}

}  // namespace

Tailoring tailoring_for(const Selection& selection, std::span<const Backend> backends,
                        const Catalogue& catalogue, int jobs, double share) {
  const auto cases_for = [&selection, backends, &catalogue, jobs, share](
                             std::span<const Case> suite_cases, Purpose purpose) {
    const RunTailoring run(selection, catalogue, suite_cases, purpose, share);
    const std::vector<Slice> slices = run.slices(backends);
    std::vector<std::vector<Case>> of_each_slice(slices.size());
    std::vector<Workers> workers(jobs);
    std::vector<Hung> hung(jobs);
    parallel_for(std::ssize(slices), jobs, [&](int64_t number, size_t thread) {
      of_each_slice[number] = run.cases_for(slices[number], workers[thread], hung[thread]);
    });
    std::vector<Case> cases;
    for (std::vector<Case>& own : of_each_slice) std::ranges::move(own, std::back_inserter(cases));
    return cases;
  };
  Tailoring tailoring{.cases = cases_for};
  if (selection.backends.plugins.empty() && selection.settings.kernel_globs.empty())
    return tailoring;
  const std::vector<const KernelInfo*> kernels = chosen_kernels(selection, backends);
  for (const KernelInfo* kernel : kernels) tailoring.ops.insert(kernel->op);
  tailoring.is_offered = [kernels](const Case& test_case) {
    return std::ranges::any_of(kernels, [&](const KernelInfo* kernel) {
      return kernel->op == test_case.op->name && is_offered(test_case, *kernel);
    });
  };
  return tailoring;
}

}  // namespace assay
