#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

// False too where it cannot be told, as in a folder that may not be read.
bool file_exists(const std::string& path);
// Without links, or unchanged if there is no such file.
std::string absolute_path(const std::string& path);
std::vector<std::string> absolute_paths(std::span<const std::string> paths);

// A device or a pipe, such as /dev/stdout, which can only be written in place.
bool is_special(const std::string& path);
// The file that writing to a path replaces, since a symbolic link stays. It need not exist.
std::string link_target(const std::string& path);

// These throw InputError with the path and the cause.
std::string read_file(const std::string& path);
// Writes beside the file and renames, so that a failure leaves the old contents whole.
void replace_file(const std::string& path, std::string_view contents);
// Lets a long run refuse at its start a path that replace_file could not write.
void require_writable(const std::string& path);

}  // namespace assay
