#include "validation/validator.h"

#include <chrono>

#include "datasets/fills.h"
#include "framework/case/case_line.h"
#include "framework/support/text.h"
#include "validation/dump.h"
#include "validation/goldens.h"
#include "validation/shrink.h"

namespace assay {
namespace {

constexpr int most_dumps = 10;

Case fitted_copy(Case test_case) {
  fit_outputs(test_case);
  return test_case;
}

}  // namespace

Backend reference_backend() {
  Backend backend;
  backend.name = "reference";
  backend.selection = {"--backend", backend.name};
  return backend;
}

std::vector<std::vector<Result>> Validator::validate(const Case& test_case,
                                                     std::span<const size_t> backends,
                                                     Workers& workers) {
  // Cases of gigabytes take turns.
  std::unique_lock turn(huge_case_, std::defer_lock);
  if (tensor_bytes(test_case.signature) > 0x1p30) turn.lock();

  const Case fitted = fitted_copy(test_case);
  CaseChecker checker(fitted, options_.check);
  std::vector<std::vector<Result>> results;
  for (const size_t index : backends) {
    const Backend& backend = backends_[index];
    if (backend.plugin.empty()) {
      results.push_back({check_reference(fitted, backend)});
      continue;
    }
    if (lost_[index]) {
      results.emplace_back();
      continue;
    }
    WorkerClient& worker = workers.try_emplace(index, backend).first->second;
    results.push_back(check_kernels({test_case, fitted, backend, worker}, checker));
    if (turn) workers.erase(index);  // and their memory is given back
  }
  return results;
}

Result Validator::check_reference(const Case& fitted, const Backend& backend) const {
  Result result = blank_result(fitted, backend, nullptr);
  result.kernel = "oracle";
  apply(check_goldens(fitted, options_.check.seed), result);
  if (is_failure(result.status)) result.repro = repro(fitted, backend, nullptr);
  return result;
}

std::vector<Result> Validator::check_kernels(const Subject& subject, CaseChecker& checker) {
  const Backend& backend = subject.backend;
  std::vector<Result> results;
  std::vector<std::string> declined;
  for (const size_t kernel : candidate_kernels(backend, subject.fitted, options_.kernel_globs)) {
    const KernelInfo& info = backend.kernels[kernel];
    Tuning tuning = tunings_.find(backend, info, subject.fitted);
    Verdict verdict = checker.check(subject.worker, backend, kernel, tuning);
    if (verdict.status == Status::unsupported && !tuning.empty()) {
      tuning.clear();
      verdict = checker.check(subject.worker, backend, kernel);
    }
    if (verdict.status == Status::unsupported) {
      declined.push_back(info.name + " declines" + (verdict.message.empty() ? "" : ": ") +
                         verdict.message);
      continue;
    }
    Result& result = results.emplace_back(blank_result(subject.fitted, backend, &info));
    result.tuning = named_tuning(info, tuning);
    apply(verdict, result);
    if (verdict.backend_lost) {
      lost_[&backend - backends_.data()] = true;
      result.message += "; the backend's remaining cases were not run";
      break;
    }
    if (is_failure(verdict.status)) explain(subject, kernel, verdict, result);
  }
  if (!results.empty()) return results;

  Result result = blank_result(subject.fitted, backend, nullptr);
  result.status = options_.require_supported ? Status::fail : Status::unsupported;
  result.message = declined.empty() ? fmt::format("no kernel for {} in {}", result.op, result.dtype)
                                    : join(declined, "; ");
  if (options_.require_supported) {
    result.message = "unsupported: " + result.message;
    result.repro = repro(subject.fitted, backend, nullptr) + " --require-supported";
    if (!options_.kernel_globs.empty()) {
      result.repro += " --kernel " + shell_quoted(join(options_.kernel_globs, ","));
    }
  }
  return {result};
}

void Validator::explain(const Subject& subject, size_t kernel, const Verdict& verdict,
                        Result& result) {
  const KernelInfo& info = subject.backend.kernels[kernel];
  result.repro = repro(subject.fitted, subject.backend, &info);
  Investigation* investigation = nullptr;
  {
    const std::lock_guard lock(investigations_mutex_);
    investigation = &investigations_[&info];
  }
  const std::lock_guard lock(investigation->mutex);
  if (!options_.dump_folder.empty() && investigation->dumps++ < most_dumps) {
    result.message += "; " + dump_failure(options_.dump_folder, subject.fitted, options_.check.seed,
                                          verdict, result);
  }

  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const auto in_time = [&] {
    return investigation->seconds + elapsed() < options_.shrink_seconds && !interrupted();
  };
  // Each try at a hang costs a whole timeout.
  const bool hangs = verdict.status == Status::timeout;
  if (!in_time() || (hangs && options_.check.timeout_seconds > options_.shrink_seconds / 4)) return;

  const auto fails = [&](const Case& candidate) {
    const auto [known, is_new] = investigation->fails.try_emplace(complete_line(candidate));
    if (is_new) {
      const Case fitted = fitted_copy(candidate);
      const Verdict tried =
          CaseChecker(fitted, options_.check).check(subject.worker, subject.backend, kernel);
      known->second = is_failure(tried.status) && !tried.backend_lost && !interrupted();
    }
    return known->second;
  };
  if (const std::optional<Shrunk> shrunk = shrink(subject.unfitted, catalogue_, fails, in_time)) {
    const Case smallest = fitted_copy(shrunk->smallest);
    result.shrunk = canonical_line(smallest);
    result.repro = repro(smallest, subject.backend, &info);
    result.note = shrunk->remark;
  }
  investigation->seconds += elapsed();
}

std::string Validator::repro(const Case& fitted, const Backend& backend,
                             const KernelInfo* kernel) const {
  return reproducer(options_.command, fitted, options_.check.seed, backend, kernel) +
         options_.repro_flags;
}

}  // namespace assay
