#include "validation/withholding.h"

#include <fmt/core.h>

#include <cmath>

#include "datasets/confinement.h"
#include "framework/case/values_in_file.h"
#include "framework/tensor/block_formats.h"
#include "validation/inside_indices.h"

namespace assay {
namespace {

// An op without constants, such as matmul, has its weights second.
bool is_signed_weight(const Case& test_case, size_t input) {
  const Op& op = *test_case.op;
  const bool is_weight = has_constants(op) ? input_schema(op, input).constant : input == 1;
  return is_weight && integer_range(test_case.signature.inputs[input].dtype).min == -128;
}

// Calls `found(index, replacement)` for each value that the kernel's traits rule out.
template <typename Found>
void for_each_withheld(const Case& test_case, size_t input, const Tensor& tensor,
                       const Contract& contract, Found found) {
  const bool finite = contract.finite_only && is_float(tensor.dtype());
  const bool symmetric = contract.symmetric_weights && is_signed_weight(test_case, input);
  if (!finite && !symmetric) return;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = tensor.stored(i);
    if (finite && !std::isfinite(value)) found(i, value < 0 ? -64 : 0.5);
    if (symmetric && value == -128) found(i, -127);
  }
}

// ggml's quantizer never makes the code -128, and so a kernel may count on that.
bool lacks_lowest_code(const Tensor& tensor, const Contract& contract) {
  return contract.symmetric_weights && tensor.dtype() == DType::q8_0;
}

// Makes each -128 a -127. Whether there was one.
bool raise_lowest_codes(Tensor& q8_0) {
  constexpr unsigned lowest = 0x80;
  const std::vector<BitField>& codes = block_format(DType::q8_0).codes;
  const std::span<std::byte> bytes = q8_0.bytes();
  bool found = false;
  for (size_t start = 0; start < bytes.size(); start += info_of(DType::q8_0).block_bytes) {
    for (const BitField& code : codes) {
      if (code.read(&bytes[start]) != lowest) continue;
      code.write(&bytes[start], lowest + 1);
      found = true;
    }
  }
  return found;
}

// Some values of the contract's domain are still ruled out by a trait.
ValueRange given_domain(ValueRange domain, const Contract& contract, DType dtype) {
  if (!contract.finite_only || !is_float(dtype)) return domain;
  const double max = float_format(dtype).max;
  return {std::max(domain.low, -max), std::min(domain.high, max)};
}

// "", or what the input holds outside the domain.
std::string outside_domain(const ValueRange& domain, const TensorType& type, const Tensor* given) {
  if (is_block(type.dtype) && given == nullptr)
    return "is filled with blocks, which may hold values";
  const bool differs_by_element = given != nullptr || type.quantization.per_channel();
  const int64_t elements = differs_by_element ? type.size() : std::min<int64_t>(type.size(), 1);
  for (int64_t i = 0; i < elements; ++i) {
    const ValueRange storable = is_block(type.dtype) ? domain : storable_domain(domain, type, i);
    if (storable.is_empty()) return "can hold only values";
    if (given != nullptr && !storable.contains(given->real(i))) {
      return fmt::format("holds {}, which is", static_cast<float>(given->real(i)));
    }
  }
  return "";
}

// Null if none are given, or if the contract rules none out, which saves reading them from a file.
std::shared_ptr<const Tensor> values_to_vet(const Case& test_case, size_t input,
                                            const Contract& contract) {
  const bool rules_out_some = contract.finite_only || contract.symmetric_weights ||
                              needs_inside_indices(contract, *test_case.op, input) ||
                              contract.domain_of(*test_case.op, input) != nullptr;
  return rules_out_some ? given_tensor(test_case, input) : nullptr;
}

Random random_for(const Case& test_case, size_t input, uint64_t seed, int draw) {
  const int own_draw = input_schema(*test_case.op, input).constant ? 0 : draw;
  const uint64_t of_input = Random(test_case.seed.value_or(seed)).bits() + input;
  const int64_t size = test_case.signature.inputs[input].size();
  return Random(Random(Random(of_input).bits() + size).bits() + own_draw);
}

}  // namespace

std::string reason_to_withhold(const Case& test_case, const Contract& contract) {
  std::string reason;
  for (size_t input = 0; input < test_case.values.size(); ++input) {
    const std::shared_ptr<const Tensor> given = values_to_vet(test_case, input, contract);
    if (const ValueRange* domain = contract.domain_of(*test_case.op, input)) {
      const TensorType& type = test_case.signature.inputs[input];
      const std::string outside =
          outside_domain(given_domain(*domain, contract, type.dtype), type, given.get());
      if (!outside.empty()) {
        return fmt::format("input {} {} outside the kernel's domain, {} to {}",
                           input_name(*test_case.op, input), outside, domain->low, domain->high);
      }
    }
    if (needs_inside_indices(contract, *test_case.op, input)) {
      std::string outside = reason_indices_are_outside(test_case, input, given.get());
      if (!outside.empty()) return outside;
    }
    if (given == nullptr) continue;
    if (lacks_lowest_code(*given, contract)) {
      Tensor copy = *given;
      if (raise_lowest_codes(copy))
        reason = "a weight has the code -128, which the kernel declares it is never given";
    }
    for_each_withheld(test_case, input, *given, contract, [&](int64_t index, double) {
      reason = fmt::format("input {} holds {}, which the kernel declares it is never given",
                           input_name(*test_case.op, input), given->stored(index));
    });
  }
  return reason;
}

std::optional<Case> moved_case(const Task& task, const Case& test_case, const Contract& contract) {
  if (!task.settings->may_move_values) return std::nullopt;
  std::optional<Case> moved;
  for (size_t input = 0; input < test_case.values.size(); ++input) {
    const std::shared_ptr<const Tensor> given = values_to_vet(test_case, input, contract);
    const ValueRange* declared = contract.domain_of(*test_case.op, input);
    if (given == nullptr || declared == nullptr) continue;
    const ValueRange domain = given_domain(*declared, contract, given->dtype());
    if (!outside_domain(domain, given->type(), nullptr).empty()) return std::nullopt;
    if (outside_domain(domain, given->type(), given.get()).empty()) continue;
    auto inside = std::make_shared<Tensor>(*given);
    clamp_into(*inside, domain);
    if (!moved) moved = test_case;
    moved->values[input] = {std::move(inside)};
    moved->expect.clear();
  }
  return moved;
}

bool withhold_alike(const Contract& one, const Contract& other) {
  return one.finite_only == other.finite_only && one.symmetric_weights == other.symmetric_weights &&
         one.domains == other.domains &&
         one.chooses("indices", "inside") == other.chooses("indices", "inside");
}

void withhold_values(const Case& test_case, const Contract& contract, uint64_t seed, int draw,
                     std::vector<Tensor>& inputs) {
  const Op& op = *test_case.op;
  for (size_t input = 0; input < inputs.size(); ++input) {
    Tensor& tensor = inputs[input];
    if (lacks_lowest_code(tensor, contract)) raise_lowest_codes(tensor);
    if (is_block(tensor.dtype())) continue;
    if (needs_inside_indices(contract, op, input) && !is_given(test_case.values[input])) {
      Random random = random_for(test_case, input, seed, draw);
      move_indices_inside(test_case, input, tensor, random);
    }
    if (const ValueRange* domain = contract.domain_of(op, input)) {
      Random random = random_for(test_case, input, seed, draw);
      confine(tensor, given_domain(*domain, contract, tensor.dtype()),
              test_case.fill.value_or(op.fills.front()), random);
    }
    for_each_withheld(test_case, input, tensor, contract,
                      [&](int64_t index, double other) { tensor.set_stored(index, other); });
  }
}

}  // namespace assay
