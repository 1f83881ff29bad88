// What assay needs to know of a shared library without loading it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "framework/protocol/messages.h"

namespace assay {

// "x86_64" or "aarch64", as uname has it. Throws InputError for a file that is no shared library.
std::string library_architecture(const std::string& path);

// The loader of a C library that lies in `folders` or on the plugin's run path, and can run the
// worker; or "".
std::string own_loader(const std::string& plugin, std::vector<std::string> folders,
                       const std::string& worker);

// The libraries that a plugin needs, directly or not, that lie in `folders` or on a run path,
// each after those that it needs. The C library is never among them.
std::vector<protocol::File> libraries_to_send(const std::string& plugin,
                                              std::span<const std::string> folders);

}  // namespace assay
