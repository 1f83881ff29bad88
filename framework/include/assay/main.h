// Ops of your own: in a library for `--ops`, or in a program with assay's whole command line.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

struct Extension {
  std::vector<Op> ops = {};
  // Case lines, which join precommit, nightly and operators.
  std::vector<std::string> cases = {};
};

// Gives the exit status.
int run(int argc, const char* const* argv, const Extension& extension = {});

// What a library of ops shares with the program that loads it. Raise `revision` with any change to
// an installed header that an op is compiled against.
struct OpsInterface {
  uint32_t revision = 3;
  uint32_t op_bytes = sizeof(Op);
  uint32_t call_bytes = sizeof(Call);

  bool operator==(const OpsInterface&) const = default;
};

}  // namespace assay

// Begins the one function of a library for `--ops`:
//   ASSAY_OPS(extension) { extension.ops.push_back(...); }
#define ASSAY_OPS(extension)                                                                 \
  extern "C" [[gnu::visibility("default")]] const assay::OpsInterface assay_ops_interface{}; \
  extern "C" [[gnu::visibility("default")]] void assay_ops(assay::Extension& extension)
