// The worker as a library, which Python loads through ctypes. python/assay/_worker/library.py
// repeats these declarations.
#pragma once

#include <assay/plugin.h>

#include <cstdint>

extern "C" {

// Each that does not give ASSAY_OK has first called assay_python_say. One case is prepared at a
// time. See InterpreterSteps and AssayKernel for their meanings.
struct AssayPythonCallbacks {
  // Calls assay_python_add_kernel. `source` is null if the file is to be read from its path.
  AssayStatus (*import_plugin)(const char* path, const char* source, size_t source_size,
                               const char* catalogue);
  // Addresses are those of the inputs and then the outputs. Here only constants have any.
  AssayStatus (*prepare)(uint32_t kernel, const char* call, const uint64_t* addresses,
                         void* stream);
  AssayStatus (*bind)(const uint64_t* addresses);
  AssayStatus (*ask)();
  AssayStatus (*load)();
  AssayStatus (*run)();
  AssayStatus (*run_checked)();
  AssayStatus (*collect)();
  AssayStatus (*call_nothing)();
  AssayStatus (*release)();
  AssayStatus (*start_tracing)();
  AssayStatus (*finish_tracing)();  // calls the functions that add to a trace
};

// See AssayKernel and KernelInfo.
struct AssayPythonKernel {
  const char* name;
  const char* op;
  const char* target;
  const char* contract;
  uint64_t dtypes;
  uint32_t traits;
  uint32_t overread_bytes;
  uint32_t alignment;
  double slack;
  bool own_layout;
  bool declines_other_outputs;
  bool ignores_threads;
};

// Returns the exit status.
ASSAY_EXPORT int assay_python_serve(const AssayPythonCallbacks* callbacks, int count,
                                    const char* const* arguments);
ASSAY_EXPORT void assay_python_say(const char* message);
ASSAY_EXPORT void assay_python_report_crash_sites(int signal, int descriptor);

ASSAY_EXPORT void assay_python_add_kernel(const AssayPythonKernel* kernel);
// These two add to the last kernel.
ASSAY_EXPORT void assay_python_add_tunable(const char* name, int count, const int64_t* values);
ASSAY_EXPORT void assay_python_add_unread_param(const char* name);

// See protocol::Trace.
ASSAY_EXPORT void assay_python_add_blocks(int count, const uint64_t* sites);
ASSAY_EXPORT void assay_python_add_comparison(uint64_t site, double left, double right,
                                              bool right_is_constant, bool is_real,
                                              bool is_one_of_many);
ASSAY_EXPORT void assay_python_add_tested_value(uint64_t site, int64_t value);
}
