// The text of a bare kernel file, as its worker is sent it.
#pragma once

#include <string>

namespace assay {

// With the files that it includes put in place, since the worker may be on another machine. They
// are looked for beside the file that names them, then beside `path`; any other is left to the
// compiler. #line keeps a compiler's log true. Throws InputError.
std::string source_with_includes(const std::string& path);

}  // namespace assay
