#include "framework/backend/kernel_contracts.h"

#include <algorithm>

#include "framework/contract/contract_parser.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::string full_name(const Backend& backend, const KernelInfo& kernel) {
  return backend.name + "/" + kernel.name;
}

bool names(const ContractOption& option, const Backend& backend, const KernelInfo& kernel) {
  return matches_any(option.globs, kernel.name) ||
         matches_any(option.globs, full_name(backend, kernel));
}

void add_option(const ContractOption& option, const Catalogue& catalogue, Backend& backend) {
  bool applies = false;
  for (size_t index = 0; index < backend.kernels.size(); ++index) {
    KernelInfo& kernel = backend.kernels[index];
    if (!names(option, backend, kernel)) continue;
    try {
      const Contract added = parse_contract(option.words, catalogue.at(kernel.op));
      kernel.contract = contract_line(with_words(parse_stored_contract(kernel.contract), added));
      applies = true;
    } catch (const InputError& error) {
      backend.contract_errors[index] =
          fmt::format("--contract for {}: {}", excerpt(kernel.name), error.what());
    }
  }
  if (!applies) return;
  backend.selection.insert(backend.selection.end(), {"--contract", option.text});
}

void require_option_applies(const ContractOption& option, std::span<const Backend> backends) {
  std::vector<std::string> kernels;
  const std::string* first_error = nullptr;
  for (const Backend& backend : backends) {
    for (size_t index = 0; index < backend.kernels.size(); ++index) {
      kernels.push_back(backend.kernels[index].name);
      if (!names(option, backend, backend.kernels[index])) continue;
      const auto error = backend.contract_errors.find(index);
      if (error == backend.contract_errors.end()) return;
      if (first_error == nullptr) first_error = &error->second;
    }
  }
  if (first_error != nullptr) refuse("{}", *first_error);
  with_context("--contract", [&] { refuse_unknown("kernel", option.globs.front(), kernels); });
}

}  // namespace

void settle_contracts(Backend& backend, std::span<const std::string> options,
                      const Catalogue& catalogue) {
  for (KernelInfo& kernel : backend.kernels) {
    if (kernel.contract.empty()) continue;
    const std::string subject =
        fmt::format("{}: the contract of {}", backend.plugin, excerpt(kernel.name));
    kernel.contract = with_context(subject, [&] {
      return contract_line(parse_contract(kernel.contract, catalogue.at(kernel.op)));
    });
  }
  for (const std::string& text : options)
    add_option(parse_contract_option(text), catalogue, backend);
}

void require_contracts_apply(std::span<const Backend> backends,
                             std::span<const std::string> options) {
  for (const std::string& text : options) {
    require_option_applies(parse_contract_option(text), backends);
  }
}

void require_valid_contract(const Backend& backend, size_t kernel) {
  const auto error = backend.contract_errors.find(kernel);
  if (error != backend.contract_errors.end()) refuse("{}", error->second);
}

}  // namespace assay
