#pragma once

#include <string>
#include <string_view>

namespace assay {

// All throw InputError with the path and the cause.
std::string read_file(const std::string& path);
// Writes beside the file and renames, so that a failure leaves the old contents whole.
void replace_file(const std::string& path, std::string_view contents);
// Lets a long run refuse at its start a path that replace_file could not write.
void require_writable(const std::string& path);

}  // namespace assay
