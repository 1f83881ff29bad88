#include "cpu.h"

#include <dlfcn.h>
#include <ggml-cpp.h>

#include <cstdio>
#include <cstdlib>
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
    // Or a failed assertion starts gdb, whose backtrace buries the message.
    setenv("GGML_NO_BACKTRACE", "1", /*replace=*/0);
    ggml_log_set(print_errors, nullptr);
    if (std::filesystem::exists(folder_of_builds())) {
      ggml_backend_load_all_from_path(folder_of_builds().c_str());
    } else {
      ggml_backend_load_all();  // a launcher sends only the libraries that a plugin links
    }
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

// ggml can be asked only whether it supports a product with weights that are in such a buffer.
bool multiplies_from(ggml_backend_buffer_type_t buffer_type, ggml_type type, int64_t rows) {
  constexpr size_t nodes = 3;
  const ggml_context_ptr context(
      ggml_init({.mem_size = nodes * ggml_tensor_overhead(), .no_alloc = true}));
  const ggml_backend_buffer_ptr empty(ggml_backend_buft_alloc_buffer(buffer_type, 0));
  const int64_t depth = ggml_blck_size(type);
  ggml_tensor* w = ggml_new_tensor_2d(context.get(), type, depth, rows);
  ggml_tensor* x = ggml_new_tensor_2d(context.get(), GGML_TYPE_F32, depth, 1);
  w->buffer = empty.get();
  return ggml_backend_supports_op(cpu(), ggml_mul_mat(context.get(), w, x));
}

}  // namespace

ggml_backend_t cpu() {
  if (load_cpu() == nullptr) {
    throw std::runtime_error("found none of ggml's CPU builds: on a board, install libggml1");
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

ggml_backend_buffer_type_t repacking_buffer(ggml_type type, int64_t rows) {
  if (load_cpu() == nullptr) return nullptr;
  const auto extra_buffers =
      cpu_function<ggml_backend_dev_get_extra_bufts_t>("ggml_backend_dev_get_extra_bufts");
  for (auto* each = extra_buffers(ggml_backend_get_device(cpu())); *each != nullptr; ++each) {
    const bool repacks = std::string_view(ggml_backend_buft_name(*each)) == "CPU_REPACK";
    if (repacks && multiplies_from(*each, type, rows)) return *each;
  }
  return nullptr;
}

}  // namespace assay::peers::ggml
