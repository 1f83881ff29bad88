// Loops over all cores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace assay {

// The most threads that one loop gets: one for each core that this process may use.
size_t most_threads();

// Calls `body` with each number under `count`, in rising order on each of at most `threads`
// threads, which are numbered from 0. Loops that run at once share the cores, and each has at least
// its caller's. An exception from `body` ends the loop, and is thrown here.
void parallel_for(int64_t count, size_t threads,
                  const std::function<void(int64_t number, size_t thread)>& body);

}  // namespace assay
