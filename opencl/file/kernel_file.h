// A bare .cl file, and its programs.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "opencl/file/bindings.h"
#include "opencl/file/header.h"

namespace assay::opencl_file {

class KernelFile {
 public:
  // Throws std::runtime_error for a mistake in the header.
  KernelFile(std::string path, std::string_view text);

  const Header& header() const { return header_; }

  // The kernel with `dtype` as T. For any fault of the file it throws std::runtime_error with
  // "bad file: ", at which assay ends the run.
  cl::Kernel kernel(const cl::CommandQueue& queue, AssayDType dtype);

 private:
  struct Build {
    cl::Program program;
    bool succeeded = false;
    std::string log;
  };

  const Build& build(const cl::CommandQueue& queue, AssayDType dtype);
  // The names of the header's dtypes that compile, as "f32,s32".
  std::string dtypes_that_compile(const cl::CommandQueue& queue);
  [[noreturn]] void reject_build(const cl::CommandQueue& queue, AssayDType dtype);

  std::string path_;
  Header header_;
  std::string source_;
  std::map<AssayDType, Build> builds_;
};

}  // namespace assay::opencl_file
