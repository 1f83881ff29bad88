// Where a file's pages lie in physical memory can make its code a few percent slower, in every
// process that maps it. Two files of one build would then differ however often they were timed.
#pragma once

#include <link.h>

#include <cstddef>
#include <vector>

namespace assay::worker {

// In the order in which they were loaded.
std::vector<dl_phdr_info> loaded_libraries();
size_t count_loaded_libraries();
// Gives this process its own copy of the code of each library after the first `skipped`, where the
// system allows it.
void make_code_private(size_t skipped);

}  // namespace assay::worker
