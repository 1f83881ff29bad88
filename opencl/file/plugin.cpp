// The plugin that stands for a bare .cl file, whose path and text the worker puts in its
// environment.
#include <cmath>
#include <cstdlib>

#include "opencl/file/evaluator.h"
#include "opencl/file/kernel_file.h"
#include "opencl/file/launch_limits.h"
#include "opencl/file/operands.h"

namespace assay::opencl_file {
namespace {

using plugin::Call;
using plugin::Tensor;

// A kernel takes plain pointers, so tensors become sub-buffers, which devices want aligned.
constexpr uint32_t sub_buffer_alignment = 512;

template <typename Step>
auto with_error_codes(Step step) {
  try {
    return step();
  } catch (const cl::Error& error) {
    throw std::runtime_error(std::string(error.what()) + " gave the OpenCL error " +
                             std::to_string(error.err()) +
                             "; do kernel:, args:, global: and local: fit the code?");
  }
}

cl::CommandQueue queue_of(const Call& call) {
  return cl::CommandQueue(static_cast<cl_command_queue>(call.raw().queue), /*retainObject=*/true);
}

cl::NDRange range_of(const std::vector<Expression>& expressions, const Evaluator& evaluate) {
  std::vector<size_t> sizes;
  for (const Expression& expression : expressions) {
    const double size = evaluate(expression);
    if (!(size >= 0 && size < 0x1p53) || size != std::floor(size)) {
      throw std::runtime_error(expression.place + ": '" + expression.text + "' is " +
                               std::to_string(size) + ", which is no size");
    }
    sizes.push_back(static_cast<size_t>(size));
  }
  if (sizes.size() == 3) return {sizes[0], sizes[1], sizes[2]};
  if (sizes.size() == 2) return {sizes[0], sizes[1]};
  return sizes.empty() ? cl::NullRange : cl::NDRange(sizes[0]);
}

cl::Buffer sub_buffer(const Tensor& tensor) {
  if (tensor.size() == 0) return {};
  int64_t span = 1;
  for (int axis = 0; axis < tensor.rank(); ++axis)
    span += (tensor.dim(axis) - 1) * tensor.stride(axis);
  const cl_buffer_region region{tensor.offset(),
                                plugin::block_size(tensor.dtype()).bytes_for(span)};
  cl::Buffer whole(static_cast<cl_mem>(tensor.raw().data), /*retainObject=*/true);
  return whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

class Launch {
 public:
  Launch(const Call& call, KernelFile* file) : header_(file->header()), queue_(queue_of(call)) {
    const AssayDType dtype = shared_dtype(header_, call);
    const Evaluator evaluate(header_, call, [&] {
      return with_error_codes([&] { return group_limit(file->kernel(queue_, dtype), device()); });
    });
    for (const Expression& requirement : header_.requirements) {
      plugin::require(evaluate(requirement) != 0, ("it requires " + requirement.text).c_str());
    }
    global_ = range_of(header_.global, evaluate);
    local_ = range_of(header_.local, evaluate);
    with_error_codes([&] {
      kernel_ = file->kernel(queue_, dtype);
      for (cl_uint i = 0; i < header_.arguments.size(); ++i) {
        const Argument& argument = header_.arguments[i];
        if (!argument.type.empty()) set_number(i, argument.type, evaluate(argument.value));
      }
    });
  }

  void run(const Call& call) {
    for (size_t axis = 0; axis < global_.dimensions(); ++axis) {
      if (global_.get()[axis] == 0) return;
    }
    with_error_codes([&] {
      std::vector<cl::Buffer> buffers;
      for (cl_uint i = 0; i < header_.arguments.size(); ++i) {
        if (!header_.arguments[i].type.empty()) continue;
        kernel_.setArg(
            i, buffers.emplace_back(sub_buffer(tensor(call, header_.arguments[i].value.text))));
      }
      enqueue();
      held_ = std::move(buffers);
    });
  }

 private:
  cl::Device device() const { return queue_.getInfo<CL_QUEUE_DEVICE>(); }

  // The driver decides, since some launch more than they report.
  void enqueue() const {
    try {
      queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, global_, local_);
    } catch (const cl::Error&) {
      const std::string limit = exceeded_limit(kernel_, device(), local_);
      if (limit.empty()) throw;
      throw std::runtime_error(limit);
    }
  }

  void set_number(cl_uint index, const std::string& type, double value) {
    if (type == "float") {
      kernel_.setArg(index, static_cast<cl_float>(value));
      return;
    }
    const double limit = type == "int" ? 0x1p31 : type == "uint" ? 0x1p32 : 0x1p63;
    plugin::require(std::abs(value) < limit, "an argument does not fit its type");
    const auto integer = static_cast<cl_long>(value);
    if (type == "local") {
      kernel_.setArg(index, cl::Local(std::max<cl_long>(integer, 1)));
    } else if (type.ends_with("int")) {
      kernel_.setArg(index, static_cast<cl_int>(integer));
    } else {
      kernel_.setArg(index, integer);
    }
  }

  Tensor tensor(const Call& call, const std::string& name) const {
    for (int i = 0; i < std::ssize(header_.inputs); ++i) {
      if (header_.inputs[i].name == name) return input_or_empty(call, i);
    }
    int output = 0;
    while (header_.outputs[output].name != name) ++output;
    return call.output(output);
  }

  const Header& header_;
  cl::CommandQueue queue_;
  cl::Kernel kernel_;
  cl::NDRange global_;
  cl::NDRange local_;
  std::vector<cl::Buffer> held_;  // while the kernel runs
};

const AssayPlugin* load(const std::string& path, std::string_view text) {
  // Never destroyed: the driver may be gone before static destructors run.
  auto* file = new KernelFile(path, text);
  const size_t name_start = path.rfind('/') + 1;
  auto* kernels = new plugin::Plugin(path.substr(name_start, path.rfind('.') - name_start));
  plugin::Description description = description_of(file->header());
  description.alignment = sub_buffer_alignment;
  kernels->add_class<Launch>(description, file);
  return kernels->get();
}

}  // namespace
}  // namespace assay::opencl_file

const AssayPlugin* assay_plugin() {
  const char* path = std::getenv("ASSAY_OPENCL_FILE");
  const char* text = std::getenv("ASSAY_OPENCL_SOURCE");
  try {
    if (path == nullptr || text == nullptr)
      throw std::runtime_error("give --plugin a .cl file instead");
    const AssayPlugin* loaded = assay::opencl_file::load(path, text);
    // A driver may start a linker, which a huge environment would stop.
    unsetenv("ASSAY_OPENCL_SOURCE");
    return loaded;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return nullptr;
  }
}
