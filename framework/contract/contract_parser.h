// Contracts as users type them. These throw InputError, with the nearest valid word.
#pragma once

#include <string_view>

#include "framework/contract/contract.h"

namespace assay {

Contract parse_contract(std::string_view line, const Op& op);
// For a line that assay wrote, whose op need not be known.
Contract parse_stored_contract(std::string_view line);

// --contract 'KERNEL_GLOB: WORDS'
struct ContractOption {
  std::string text;
  std::vector<std::string> globs;  // each of KERNEL, or of BACKEND/KERNEL
  std::string words;
};
ContractOption parse_contract_option(std::string_view text);

}  // namespace assay
