#include "opencl/attention/fragments.h"

#include <bit>

namespace assay::opencl::attention {
namespace {

constexpr int64_t widest_layer = 256;
constexpr int64_t run_keys = 8;

}  // namespace

Fragments::Fragments(const Problem& of_case, int64_t value_step) : problem(of_case) {
  const Shape& shape = problem.shape;
  require(shape.y_storage == shape.storage, "needs queries and results of one dtype");
  const int64_t value_size = std::max(shape.value_size, 1);
  layers = divide_up(value_size, widest_layer);
  if (problem.is_worth_specializing) {
    key_width = round_up(shape.key_size, 16);
    value_width = round_up(divide_up(value_size, layers), value_step);
  } else {
    const auto largest = static_cast<uint64_t>(std::max<int64_t>(shape.largest_size(), 64));
    value_width = std::min(static_cast<int64_t>(std::bit_ceil(largest)), widest_layer);
    key_width = round_up(shape.key_size, value_width);
  }
  has_mask_runs = problem.is_worth_specializing && problem.masking.mask_key_stride == 1 &&
                  shape.keys % run_keys == 0;
}

int64_t Fragments::mask_registers(int64_t keys) const {
  const int32_t storage = problem.masking.mask_storage;
  if (storage == absent) return 0;
  if (!has_mask_runs || storage == ASSAY_F32) return keys / 2;
  return storage == ASSAY_U8 ? keys / 8 : keys / 4;
}

double Fragments::softmax_cycles() const {
  double cycles = 5;
  if (problem.masking.cap != 0) cycles += 8;
  if (problem.masking.mask_storage != absent) cycles += has_mask_runs ? 2 : 10;
  return cycles;
}

Program Fragments::program(const std::string& file, int64_t keys,
                           const std::vector<Define>& more) const {
  const Masking& masking = problem.masking;
  // Then the largest product gives the largest logit.
  const bool fuses_scale = problem.is_worth_specializing && masking.scale >= 0x1p-60F &&
                           masking.cap == 0 &&
                           (masking.mask_storage == absent || masking.mask_storage == ASSAY_U8);
  Program program = program_of(file, problem, problem.is_worth_specializing, more);
  program.defines.insert(program.defines.end(), {{"A_STORAGE", problem.shape.storage},
                                                 {"KEY_WIDTH", key_width},
                                                 {"VALUE_WIDTH", value_width},
                                                 {"KEYS", keys},
                                                 {"MASK_RUNS", has_mask_runs ? 1 : 0},
                                                 {"FUSES_SCALE", fuses_scale ? 1 : 0}});
  program.has_ptx_memory = true;
  return program;
}

}  // namespace assay::opencl::attention
