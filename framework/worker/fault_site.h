#pragma once

#include <string_view>

namespace assay::worker {

// The function is called in the handler of a fatal signal, and gives a line for its message.
void describe_fault_sites_by(std::string_view (*describe)());

}  // namespace assay::worker
