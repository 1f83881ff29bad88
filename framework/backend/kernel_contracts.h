// The contracts of a backend's kernels: their own, and what --contract adds.
#pragma once

#include "framework/backend/backend.h"

namespace assay {

// Leaves each KernelInfo::contract whole and in its one spelling, and adds the options that apply
// to the backend's selection. Throws InputError for a kernel's own contract. Where an option's
// words are wrong for a kernel, that is kept in `contract_errors`, since the kernel may not be run.
void settle_contracts(Backend& backend, std::span<const std::string> options,
                      const Catalogue& catalogue);

// Throws InputError for an option that names no kernel, or suits none that it names.
void require_contracts_apply(std::span<const Backend> backends,
                             std::span<const std::string> options);

// Throws InputError if an option's words are wrong for this kernel.
void require_valid_contract(const Backend& backend, size_t kernel);

}  // namespace assay
