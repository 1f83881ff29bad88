// assay's whole command line, for a program that adds ops of its own.
#pragma once

#include <assay/op.h>

#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

struct Extension {
  std::vector<Op> ops = {};
  // Case lines, which join precommit and nightly. Each op's example joins smoke too.
  std::vector<std::string> cases = {};
};

// Gives the exit status.
int run(int argc, const char* const* argv, const Extension& extension = {});

}  // namespace assay
