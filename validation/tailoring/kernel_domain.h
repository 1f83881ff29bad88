#pragma once

#include <map>
#include <utility>

#include "datasets/generation/generator.h"
#include "validation/tailoring/probe.h"

namespace assay {

// What a kernel accepts around one case that it has accepted. A value is admitted if the kernel
// accepts that case with the one choice changed to it. Choices may depend on each other, so a case
// of admitted values is only likely to be accepted.
class KernelDomain : public Domain {
 public:
  KernelDomain(const Generator& generator, Probe& probe, const DrawnCase& accepted);

  std::optional<int64_t> admit_size(const std::string& name, int64_t size) override;
  bool admits(const std::string& name, int64_t value) override;
  std::optional<int64_t> example(const std::string& name) const override;
  // Of the smallest case that it knows the kernel to accept.
  double least_work() const { return least_work_; }

 private:
  enum class Answer : uint8_t { accepted, declined, too_large_to_ask, no_case };

  Answer ask(const std::string& name, int64_t value);
  void make_least(const std::string& name);

  const Generator& generator_;
  Probe& probe_;
  Choices example_;
  double least_work_ = 0;
  std::map<std::pair<std::string, int64_t>, Answer> answers_;
};

}  // namespace assay
