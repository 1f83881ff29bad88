#include "benchmark/accuracy/subject.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "datasets/fills.h"
#include "framework/support/text.h"
#include "validation/contract.h"
#include "validation/suggestion/candidates.h"

namespace assay {
namespace {

// With its output, it stays in the second level of cache.
constexpr int64_t usual_length = 65536;

// A comparison's result has no error.
bool is_measurable(const Op& op) {
  return is_elementwise(op) && op.contract_words.result_errors && !has_constants(op);
}

bool can_enumerate(DType dtype) {
  if (!is_float(dtype) && !is_quantized(dtype)) return false;
  return dtype == DType::f32 || (info_of(dtype).block_elements == 1 && element_size(dtype) <= 2);
}

// A quantized input spans -8 to 8, where activations bend.
std::string usual_element_text(DType dtype) {
  if (is_float(dtype)) return std::string(name_of(dtype));
  const IntegerRange range = integer_range(dtype);
  const int64_t values = range.max - range.min + 1;
  const auto scale = static_cast<float>(16.0 / static_cast<double>(values));
  const auto zero_point = static_cast<int32_t>(range.min + values / 2);
  return element_text({dtype, {}, {{scale}, {zero_point}}});
}

// Beyond the op's own, only those that the kernel or the user names.
DTypeSet dtypes_to_try(const KernelInfo& kernel, const Op& op, const CaseSelection& selection) {
  const bool are_named = kernel.dtypes != 0 || !selection.dtypes.empty();
  return possible_dtypes(kernel) & selection.wanted_dtypes() & (are_named ? all_dtypes : op.dtypes);
}

void add_usual_cases(const Op& op, DType dtype, const Catalogue& catalogue, CaseList& list) {
  const std::vector<std::string> inputs(
      op.inputs.size(), fmt::format("{}:{}", usual_element_text(dtype), usual_length));
  std::vector<std::string> settings{op.hints.usual_params};
  settings.insert(settings.end(), op.hints.other_params.begin(), op.hints.other_params.end());
  for (const std::string& params : settings) {
    const std::string line = fmt::format("{} {} {}", op.name, fmt::join(inputs, " "), params);
    list.cases.push_back(with_context(line, [&] { return parse_case(line, {catalogue}).value(); }));
  }
}

[[noreturn]] void refuse_other_ops(const std::set<std::string>& ops) {
  constexpr size_t most_named = 5;
  std::vector<std::string> named(ops.begin(), ops.end());
  if (named.size() > most_named) {
    named.resize(most_named);
    named.emplace_back("...");
  }
  refuse(
      "nothing to measure: accuracy takes unary and binary elementwise arithmetic, and not {}; "
      "assay validate checks those",
      fmt::join(named, ", "));
}

CaseList usual_cases(const Selection& selection, std::span<const Backend> backends,
                     const Catalogue& catalogue) {
  require_matches("op", selection.cases.ops, catalogue.names());
  std::map<std::string, DTypeSet> dtypes_of_op;
  std::set<std::string> other_ops;
  for (const Backend& backend : backends) {
    for (const KernelInfo& kernel : backend.kernels) {
      if (!matches_any(selection.settings.kernel_globs, kernel.name)) continue;
      if (!matches_any(selection.cases.ops, kernel.op)) continue;
      const Op& op = catalogue.at(kernel.op);
      if (is_measurable(op)) {
        dtypes_of_op[op.name] = dtypes_of_op[op.name] + dtypes_to_try(kernel, op, selection.cases);
      } else {
        other_ops.insert(op.name);
      }
    }
  }
  if (dtypes_of_op.empty() && !other_ops.empty()) refuse_other_ops(other_ops);
  if (dtypes_of_op.empty()) refuse("nothing to measure: no kernel matches the selection");

  CaseList list;
  for (const auto& [op, dtypes] : dtypes_of_op) {
    for (const DType dtype : dtypes) {
      if (can_enumerate(dtype)) add_usual_cases(catalogue.at(op), dtype, catalogue, list);
    }
  }
  if (list.cases.empty()) {
    refuse("nothing to measure: no selected kernel takes a selected float or quantized dtype");
  }
  return list;
}

void require_measurable(const Case& test_case) {
  if (!is_measurable(*test_case.op)) refuse_other_ops({test_case.op->name});
  std::vector<TensorType> types = test_case.signature.inputs;
  types.push_back(test_case.signature.outputs[0]);
  for (const TensorType& type : types) {
    if (can_enumerate(type.dtype) && !type.quantization.per_channel()) continue;
    refuse("nothing to measure: accuracy takes floats, and quantized values with one scale, not {}",
           excerpt(type_text(type)));
  }
}

// The line gives only dtypes and parameters, and perhaps a shape to try.
void drop_values(Case& test_case) {
  std::ranges::fill(test_case.values, Values());
  test_case.expect.clear();
  test_case.within = {};
  test_case.fill = test_case.op->fills.front();
}

Case with_shape(Case test_case, const Shape& shape) {
  for (TensorType& input : test_case.signature.inputs) input.shape = shape;
  test_case.signature.outputs[0].shape = shape;
  return test_case;
}

// The largest come first, since each run costs a little.
std::vector<Shape> shapes_to_try(const Shape& given) {
  std::vector<Shape> shapes{{usual_length}, {256, 256}, {1, 256, 256}, {1, 16, 16, 256}};
  if (element_count(given) > 0 && element_count(given) < usual_length) shapes.push_back(given);
  for (const int64_t length :
       {16384, 4096, 3072, 1024, 1023, 1000, 768, 512, 256, 255, 128, 100, 96,
        64,    48,   32,   17,   16,   12,   8,   7,   4,   3,   2,   1}) {
    shapes.insert(shapes.end(), {{length}, {1, length}, {1, 1, length}, {1, 1, 1, length}});
    if (length <= 256) shapes.push_back({length, length});
  }
  if (element_count(given) > usual_length) shapes.push_back(given);
  return shapes;
}

// Nothing if the kernel accepts the case.
std::optional<std::string> refusal_of(const Task& task, const Case& fitted, WorkerClient& worker) {
  const std::vector<Tensor> zeros(fitted.signature.inputs.begin(), fitted.signature.inputs.end());
  const Outcome outcome = worker.run({.kernel = task.kernel,
                                      .test_case = &fitted,
                                      .data_sets = {zeros},
                                      .sessions = {Session{}},
                                      .threads = task.settings->threads,
                                      .tuning = task.tuning,
                                      .timeout_seconds = task.settings->timeout_seconds});
  const WorkerFault fault(outcome.status, outcome.message);
  if (outcome.backend_lost) throw BackendLost(fault);
  if (is_failure(outcome.status)) throw WorkerFault(fault);
  if (outcome.status == Status::unsupported) return outcome.message;
  return std::nullopt;
}

}  // namespace

CaseList accuracy_cases(const Selection& selection, std::span<const Backend> backends,
                        const Registry& registry) {
  CaseList list = selection.cases.names_cases()
                      ? select_cases(selection.cases, registry, Fills::first)
                      : usual_cases(selection, backends, registry.catalogue());
  std::set<std::string> functions;
  std::vector<Case> distinct;
  for (Case& test_case : list.cases) {
    require_measurable(test_case);
    drop_values(test_case);
    if (functions.insert(function_text(test_case)).second) distinct.push_back(std::move(test_case));
  }
  return {.cases = std::move(distinct)};
}

std::vector<std::vector<Task>> tasks_by_kernel(const Plan& plan, const Selection& selection) {
  std::map<std::pair<const Backend*, size_t>, std::vector<Task>> by_kernel;
  for (const PlannedCase& planned : plan.cases) {
    const Case& test_case = *planned.test_case;
    for (const TaskGroup& group : planned.groups) {
      for (const Task& task : group.tasks) {
        const bool is_wanted = selection.cases.names_cases() ||
                               dtypes_to_try(task.kernel_info(), *test_case.op, selection.cases)
                                   .contains(case_dtype(test_case));
        if (is_wanted) by_kernel[{task.backend, task.kernel}].push_back(task);
      }
    }
  }
  std::vector<std::vector<Task>> kernels;
  kernels.reserve(by_kernel.size());
  for (auto& [kernel, tasks] : by_kernel) kernels.push_back(std::move(tasks));
  return kernels;
}

std::optional<Subject> find_subject(const Task& task, WorkerClient& worker, std::string& refusal) {
  const Shape& given = task.test_case->signature.outputs[0].shape;
  const Case fitted = fitted_copy(with_shape(*task.test_case, {usual_length}));
  for (const Shape& shape : shapes_to_try(given)) {
    Subject subject{task, with_shape(fitted, shape)};
    if (const std::optional<std::string> words = refusal_of(task, subject.bulk, worker)) {
      if (refusal.empty()) refusal = *words;
      continue;
    }
    Shape short_shape(shape.size(), 1);
    short_shape.back() = 3;
    Case tail = with_shape(fitted, short_shape);
    if (!refusal_of(task, tail, worker)) subject.tail = std::move(tail);
    return subject;
  }
  return std::nullopt;
}

int Subject::thinning() const {
  const bool has_short_runs = bulk.signature.inputs[0].size() < 64;
  return task.backend->is_emulated() || has_short_runs ? 8 : 1;
}

RankRange declared_ranks(const Case& test_case, size_t input, const Contract& contract) {
  const InputOrder order(test_case.signature.inputs[input]);
  const ValueRange* const declared = contract.domain_of(*test_case.op, input);
  const bool is_finite = contract.finite_only && is_float(order.dtype());
  if (declared == nullptr && !is_finite) return order.all();
  ValueRange domain = declared != nullptr ? *declared : ValueRange();
  if (is_finite) {
    const double max = float_format(order.dtype()).max;
    domain = {std::max(domain.low, -max), std::min(domain.high, max)};
  }
  return order.ranks_within(domain);
}

std::string function_text(const Case& test_case) {
  const Signature& signature = test_case.signature;
  std::string text = fmt::format("{} {}", test_case.op->name, element_text(signature.inputs[0]));
  if (signature.inputs.back().quantization != signature.inputs[0].quantization) {
    text += " " + element_text(signature.inputs.back());
  }
  for (size_t i = 0; i < signature.params.values.size(); ++i) {
    const Param& param = test_case.op->params[i];
    text += fmt::format(" {}={}", param.name, param_text(param, signature.params.values[i]));
  }
  if (test_case.stated[0]) text += " out=" + element_text(signature.outputs[0]);
  return text;
}

}  // namespace assay
