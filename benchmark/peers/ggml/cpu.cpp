#include "cpu.h"

#include <dlfcn.h>

#include <filesystem>
#include <stdexcept>

namespace assay::peers::ggml {
namespace {

// ggml would look where Debian installs the builds, which is not in the root that it came from.
std::filesystem::path folder_of_builds() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(ggml_backend_load_all_from_path), &library);
  return std::filesystem::path(library.dli_fname).parent_path() / "ggml" / "backends1";
}

// Null if there is none.
ggml_backend_t load_cpu() {
  static ggml_backend* const backend = [] {
    const auto print_errors = [](ggml_log_level level, const char* text, void* /*context*/) {
      if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
    };
    ggml_log_set(print_errors, nullptr);
    ggml_backend_load_all_from_path(folder_of_builds().c_str());
    return ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr);
  }();
  return backend;
}

ggml_backend_reg_t registration() {
  return ggml_backend_dev_backend_reg(ggml_backend_get_device(cpu()));
}

template <typename Function>
Function cpu_function(const char* name) {
  return reinterpret_cast<Function>(ggml_backend_reg_get_proc_address(registration(), name));
}

}  // namespace

ggml_backend_t cpu() {
  if (load_cpu() == nullptr) {
    throw std::runtime_error("ggml has no build for this core in " + folder_of_builds().string());
  }
  return load_cpu();
}

void use_threads(int threads) {
  cpu_function<ggml_backend_set_n_threads_t>("ggml_backend_set_n_threads")(cpu(), threads);
}

bool cpu_has(std::string_view feature) {
  if (load_cpu() == nullptr) return false;
  const auto features = cpu_function<ggml_backend_get_features_t>("ggml_backend_get_features");
  for (const ggml_backend_feature* each = features(registration()); each->name != nullptr; ++each) {
    if (each->name == feature) return true;
  }
  return false;
}

}  // namespace assay::peers::ggml
