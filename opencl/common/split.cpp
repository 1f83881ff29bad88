#include "opencl/common/split.h"

#include <algorithm>

namespace assay::opencl {
namespace {

// Half of what an int holds, which leaves room to round up to whole work-groups.
constexpr int64_t most_narrow_elements = int64_t{1} << 30;
// The least local memory that every kernel may count on for each work-item.
constexpr int64_t local_bytes_per_item = 24;
// With its inputs, such an output overflows the last-level cache of most CPUs.
constexpr int64_t least_streamed_bytes = 24 << 20;

bool is_huge(const Tensor& tensor) {
  if (tensor.size() == 0) return false;
  int64_t extent = 1;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    extent += (tensor.dim(axis) - 1) * tensor.stride(axis);
  }
  return extent * divide_up(bytes_of(tensor), 4) >= most_narrow_elements;
}

bool has_huge_tensor(const Call& call) {
  bool huge = false;
  for (int i = 0; i < call.input_count(); ++i) huge = huge || is_huge(call.input(i));
  for (int i = 0; i < call.output_count(); ++i) huge = huge || is_huge(call.output(i));
  return huge;
}

}  // namespace

Kernel Split::kernel(const Call& call, Program program, const std::string& name,
                     int64_t local_argument_bytes) const {
  program.defines.insert(program.defines.end(),
                         {{"BYTES", bytes}, {"LANES", lanes}, {"GROUP", group}, {"WIDE", wide}});
  if (!gpu) program.defines.push_back({"STREAMS", streams});
  return {call, program, name, {group, local_argument_bytes}};
}

Split split_for(const Call& call, std::initializer_list<int32_t> element_bytes) {
  const auto [narrowest, widest] = std::minmax(element_bytes);
  const int32_t bytes = narrowest == widest ? widest : 0;
  const Device& device = device_of(call);
  if (!device.gpu) return {.gpu = false, .bytes = bytes, .lanes = 16, .group = 1, .wide = true};
  // Oclgrind interprets every work-item, idle or not, and smaller groups race in the same ways.
  const int64_t wanted = device.oclgrind ? 64 : 256;
  return {.gpu = true,
          .bytes = bytes,
          .lanes = 16 / std::min(widest, 4),
          .group = static_cast<int32_t>(limits_of(call).group_of(wanted, local_bytes_per_item)),
          .wide = has_huge_tensor(call)};
}

Split with_streaming(const Call& call, Split split) {
  const Tensor y = call.output();
  split.streams = !split.gpu && bytes_of(y) >= 4 && y.size() * bytes_of(y) >= least_streamed_bytes;
  return split;
}

}  // namespace assay::opencl
