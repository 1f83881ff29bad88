#include "framework/worker/target_table.h"

#include <bit>

namespace assay::worker {

std::span<const TargetType> target_types() {
  static const TargetType types[] = {host_target_type(), opencl_target_type(), cuda_target_type()};
  return types;
}

const TargetType* target_type_of(const AssayKernel& kernel) {
  // A plugin may hold a value that the enum does not have.
  const auto id = std::bit_cast<uint32_t>(kernel.target);
  for (const TargetType& type : target_types()) {
    if (type.id == id) return &type;
  }
  return nullptr;
}

const TargetType* target_type_named(std::string_view name) {
  for (const TargetType& type : target_types()) {
    if (type.traits.name == name) return &type;
  }
  return nullptr;
}

}  // namespace assay::worker
