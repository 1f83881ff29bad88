// Weights of any format, unpacked to integer codes with a scale and an offset for each group.
#pragma once

#include "tests/score/score.h"

namespace score::language {

enum class Unpacking : uint8_t {
  right,
  swaps_nibbles_in_an_odd_block,
  neighbours_scale_in_the_tail,
  absolute_scale,
  flushes_subnormal_scales,
  loses_last_fifth_bit,
  loses_high_bits_of_scales,
  loses_high_bits_of_minimums,
  unsigned_group_scales,
  mistyped_table_entry,
  takes_negative_zero_for_a_level,
  first_scale_in_the_last_rows,
  ignores_zero_points,
  // Of matmul_nbits.
  pads_rows_of_zero_points,
  pads_rows_of_weights,
  previous_zero_in_a_partial_block,
  middle_of_4_bits,
  never_extends_sign,
  rounds_float_zero_points,
};

struct Weights {
  int64_t groups_in_a_row() const { return (depth + group - 1) / group; }
  int64_t group_at(int64_t row, int64_t k) const { return row * groups_in_a_row() + k / group; }
  Floats values() const;

  int64_t depth = 0;
  int64_t group = 0;
  std::vector<int16_t> codes = {};
  Floats scales = {};
  Floats offsets = {};
};

inline constexpr uint64_t unpacked_blocks =
    dtypes(ASSAY_Q4_0, ASSAY_Q4_1, ASSAY_Q5_0, ASSAY_Q8_0, ASSAY_Q4_K, ASSAY_Q6_K, ASSAY_IQ4_NL,
           ASSAY_MXFP4);
inline constexpr uint64_t scaled_by_row = dtypes(ASSAY_QSYMM8, ASSAY_QASYMM8, ASSAY_QASYMM8_SIGNED);

// A tensor of one of those dtypes.
Weights unpack(const Tensor& w, Unpacking unpacking);
// The weights of a call of matmul_nbits.
Weights unpack_nbits(const Call& call, Unpacking unpacking);

}  // namespace score::language
