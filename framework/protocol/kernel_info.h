#pragma once

#include <assay/plugin.h>

#include <cstdint>
#include <string>
#include <vector>

#include "framework/protocol/target_traits.h"

namespace assay {

struct TunableInfo {
  std::string name;
  std::vector<int64_t> values;
};

// An AssayKernel, as a worker describes it.
struct KernelInfo {
  std::string name;
  std::string op;
  TargetTraits target = {};
  uint32_t traits = 0;
  uint32_t overread_bytes = 0;
  uint64_t dtypes = 0;
  uint32_t alignment = 0;
  double slack = 1;
  bool own_layout = false;  // has load or store
  std::vector<TunableInfo> tunables = {};
  std::string contract = {};  // in a Backend: with what --contract adds
  uint32_t abi_version = ASSAY_ABI_VERSION;

  // The rest is what the signature of a Python function tells.
  bool is_python = false;
  // It gets only the cases that leave these parameters at their defaults.
  std::vector<std::string> unread_params = {};
  bool declines_other_outputs = false;  // whose dtypes are not those that the op would give them
  bool ignores_threads = false;
};

}  // namespace assay
