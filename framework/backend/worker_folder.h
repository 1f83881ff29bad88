// A folder that holds a worker with its own loader and libraries, and so needs only a kernel.
#pragma once

#include <string>

namespace assay {

// Its assay-worker starts lib/assay-worker. The C and C++ libraries come from `root`, if that is
// not empty. Throws InputError, and then has left an earlier folder as it was.
void make_worker_folder(const std::string& folder, const std::string& architecture,
                        const std::string& root);

}  // namespace assay
