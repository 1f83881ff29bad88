// The values of the word `activations`, such as "int8/32" and "uint8/row".
#pragma once

#include "framework/contract/contract.h"

namespace assay {

// Throws InputError.
ActivationRule parse_activation_rule(std::string_view text);
std::string rule_text(const ActivationRule& rule);

// Every way to quantize that the contract allows. Not to quantize is allowed too.
std::vector<ActivationRule> activation_rules(const Contract& contract);

}  // namespace assay
