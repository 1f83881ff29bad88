// A result in words. The text is the user's own, so each format must still escape it.
#pragma once

#include <assay/result.h>

#include <string>

namespace assay {

// "neon/gather_rows"
std::string kernel_label(const Result& result);
// The rest of its identity, if any: "cortex-a53, 4 threads, cold".
std::string setting_label(const Result& result);
// The kernel's label, and on an emulated core its setting's.
std::string kernel_heading(const Result& result);

// "FAIL  mine/relu_f32   relu f32:41 fill=positive"
std::string result_heading(const Result& result);
// The source, the message, the map, the smallest failing case and the reproducer, a line or more
// each.
std::string result_details(const Result& result);

}  // namespace assay
