#include "opencl/file/kernel_file.h"

#include <algorithm>
#include <iomanip>
#include <set>
#include <sstream>

#include "opencl/file/dtypes.h"
#include "opencl/file/words.h"

namespace assay::opencl_file {
namespace {

constexpr std::string_view half_extension = "cl_khr_fp16";

// What a compiler's log says when a file uses an extension without naming it.
struct Clue {
  std::string_view words;
  std::string_view extension;
};
constexpr Clue clues[] = {
    {"'half", half_extension},        {"'__private half", half_extension},
    {"'__fp16", half_extension},      {"half precision", half_extension},
    {"'double", "cl_khr_fp64"},       {"intel_sub_group_", "cl_intel_subgroups"},
    {"sub_group", "cl_khr_subgroups"}};

std::set<std::string> missing_extensions(const cl::Device& device, const std::string& log) {
  std::set<std::string> needed;
  for (const std::string& word : identifiers_in(log)) {
    const bool has_vendor = std::count(word.begin(), word.end(), '_') >= 2;
    if (word.starts_with("cl_") && has_vendor && !word.starts_with("cl_mem_")) needed.insert(word);
  }
  for (const Clue& clue : clues) {
    if (log.find(clue.words) != log.npos) needed.emplace(clue.extension);
  }
  for (const std::string& offered : identifiers_in(device.getInfo<CL_DEVICE_EXTENSIONS>())) {
    needed.erase(offered);
    if (offered == "cl_intel_subgroups") needed.erase("cl_khr_subgroups");
  }
  return needed;
}

std::string device_advice(const std::string& feature) {
  return "; choose a device with " + feature +
         " in `assay list devices`, or get a CPU driver that has it: see docs/opencl.md";
}

std::string lacking_text(const cl::Device& device, const std::set<std::string>& extensions) {
  const std::string name = device.getInfo<CL_DEVICE_NAME>();
  std::string text;
  for (const std::string& extension : extensions) {
    text.append("\nit uses the extension ")
        .append(extension)
        .append(", which ")
        .append(name)
        .append(" lacks");
    if (extension == half_extension) text += device_advice("fp16");
    if (extension.ends_with("_subgroups")) text += device_advice("subgroups");
  }
  return text;
}

[[noreturn]] void reject(const std::string& cause) {
  throw std::runtime_error("bad file: " + cause);
}

}  // namespace

KernelFile::KernelFile(std::string path, std::string_view text)
    : path_(std::move(path)), header_(parse_header(path_, text)) {
  std::ostringstream source;
  source << "#line 1 " << std::quoted(path_) << "\n" << text;
  source_ = source.str();
}

cl::Kernel KernelFile::kernel(const cl::CommandQueue& queue, AssayDType dtype) {
  const Build& built = build(queue, dtype);
  if (!built.succeeded) reject_build(queue, dtype);
  const std::string& name = header_.description.name;
  const std::string defined = built.program.getInfo<CL_PROGRAM_KERNEL_NAMES>();
  const std::vector<std::string> names = identifiers_in(defined);
  if (std::find(names.begin(), names.end(), name) == names.end()) {
    reject(path_ + " has no kernel named '" + name + "' for " + std::string(dtype_name(dtype)) +
           "; it has " + (names.empty() ? "none" : defined));
  }
  cl::Kernel kernel;
  try {
    kernel = cl::Kernel(built.program, name.c_str());
  } catch (const cl::Error& error) {
    // Oclgrind looks for undefined functions only now, and has no log of it.
    const cl::Device device = queue.getInfo<CL_QUEUE_DEVICE>();
    reject(path_ + " does not link, with the OpenCL error " + std::to_string(error.err()) +
           lacking_text(device, missing_extensions(device, source_)));
  }
  const size_t parameters = kernel.getInfo<CL_KERNEL_NUM_ARGS>();
  if (parameters != header_.arguments.size()) {
    reject(path_ + ": " + name + " takes " + std::to_string(parameters) +
           " arguments, but args: gives " + std::to_string(header_.arguments.size()));
  }
  return kernel;
}

const KernelFile::Build& KernelFile::build(const cl::CommandQueue& queue, AssayDType dtype) {
  if (const auto known = builds_.find(dtype); known != builds_.end()) return known->second;
  const std::string options = "-DT=" + std::string(storage_type(dtype)) +
                              " -DDTYPE=" + std::to_string(dtype) + " " + header_.options;
  Build built{.program = cl::Program(queue.getInfo<CL_QUEUE_CONTEXT>(), source_), .log = {}};
  try {
    built.program.build({queue.getInfo<CL_QUEUE_DEVICE>()}, options.c_str());
    built.succeeded = true;
  } catch (const cl::BuildError& error) {
    for (const auto& [device, log] : error.getBuildLog()) built.log += trimmed(log, " \r\n");
    if (error.err() == CL_INVALID_BUILD_OPTIONS)
      built.log += "\nthe compiler refuses the options " + options;
  }
  return builds_.emplace(dtype, std::move(built)).first->second;
}

std::string KernelFile::dtypes_that_compile(const cl::CommandQueue& queue) {
  std::string names;
  for (uint32_t number = 0; header_.description.dtypes >> number != 0; ++number) {
    const auto dtype = static_cast<AssayDType>(number);
    const bool is_declared = (header_.description.dtypes >> number & 1) != 0;
    if (!is_declared || !build(queue, dtype).succeeded) continue;
    names.append(names.empty() ? "" : ",").append(dtype_name(dtype));
  }
  return names;
}

void KernelFile::reject_build(const cl::CommandQueue& queue, AssayDType dtype) {
  const cl::Device device = queue.getInfo<CL_QUEUE_DEVICE>();
  const std::string& log = build(queue, dtype).log;
  const std::string others = dtypes_that_compile(queue);
  std::string cause = path_ + " does not compile for " + std::string(dtype_name(dtype));
  if (!others.empty()) cause += ", though it does for --dtype " + others;
  reject(cause + lacking_text(device, missing_extensions(device, log)) + "\n" + log);
}

}  // namespace assay::opencl_file
