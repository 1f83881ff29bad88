// What GoogleTest's flags and variables ask of a run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datasets/shards.h"

namespace assay {

struct GoogleTestFlags {
  bool list_only = false;
  std::string output_file = {};
  // assay deals out the cases itself, so that --shard and merging know of it.
  Shard shard = {};
};

// Hands the --gtest_* arguments to GoogleTest. Throws InputError.
GoogleTestFlags use_googletest_flags(std::vector<std::string> flags);

// The file that a value of --gtest_output names, or "" where GoogleTest picks a new name in a
// folder. Makes the folders on the way, as GoogleTest would. Throws InputError.
std::string googletest_output_file(std::string_view value);

}  // namespace assay
