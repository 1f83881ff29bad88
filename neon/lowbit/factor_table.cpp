#include "neon/lowbit/factor_table.h"

#include <algorithm>

#include "neon/lowbit/codes.h"
#include "neon/vector/integers.h"

namespace assay::neon {
namespace {

using Row = float32x4_t[4];

// Each of these widens the next row.
void take_factors(const float*& next, Row& row) { take_vectors(next, row); }

void take_factors(const Half*& next, Row& row) {
  float16x8_t halves[2];
  take_vectors(next, halves);
  unroll<2>([&](int i) {
    row[2 * i] = vcvt_f32_f16(vget_low_f16(halves[i]));
    row[2 * i + 1] = vcvt_high_f32_f16(halves[i]);
  });
}

void take_factors(const BFloat16*& next, Row& row) {
  uint16x8_t halves[2];
  take_vectors(next, halves);
  unroll<2>([&](int i) {
    row[2 * i] = from_bits(vshll_n_u16(vget_low_u16(halves[i]), 16));
    row[2 * i + 1] = from_bits(vshll_high_n_u16(halves[i], 16));
  });
}

void take_factors(const int8_t*& next, Row& row) {
  int8x16_t bytes[1];
  take_vectors(next, bytes);
  const Integers x = widen(vmovl_s8(vget_low_s8(bytes[0])), vmovl_high_s8(bytes[0]));
  row[0] = vcvtq_f32_s32(x.a), row[1] = vcvtq_f32_s32(x.b);
  row[2] = vcvtq_f32_s32(x.c), row[3] = vcvtq_f32_s32(x.d);
}

template <typename Stored>
[[gnu::flatten]] void expand_groups(const std::byte* table, int64_t steps_in_group, int64_t panels,
                                    const Steps& steps, float* rows) {
  const auto* next =
      reinterpret_cast<const Stored*>(table) + steps.first / steps_in_group * panel_columns;
  Row row;
  if (steps_in_group == 1) {
    for (int64_t left = panels * steps.count; left != 0; --left) {
      take_factors(next, row);
      put_vectors(rows, row);
    }
    return;
  }
  const int64_t count = steps.count;
  const int64_t of_first_group = std::min(steps_in_group - steps.first % steps_in_group, count);
  for (; panels != 0; --panels) {
    int64_t left = count;
    for (int64_t repeats = of_first_group; repeats != 0; repeats = std::min(steps_in_group, left)) {
      left -= repeats;
      take_factors(next, row);
      do {
        store_vectors(rows, row);
        advance(rows, panel_columns);
      } while (--repeats != 0);
    }
  }
}

// Each group is one step. The products are exact.
[[gnu::flatten]] void expand_super_blocks(const int8_t* of_groups, const Half* of_super_blocks,
                                          const Steps& steps, float* rows) {
  const int64_t groups = super_block / steps.depth;
  of_groups += steps.first * panel_columns;
  of_super_blocks += steps.first / groups * panel_columns;
  for (int64_t left = steps.count; left != 0; left -= groups) {
    Row shared, row;
    take_factors(of_super_blocks, shared);
    for (int64_t group = groups; group != 0; --group) {
      take_factors(of_groups, row);
      unroll<4>([&](int i) { row[i] *= shared[i]; });
      put_vectors(rows, row);
    }
  }
}

void scatter(const Encoding& to, const float* values, int64_t count, std::byte* table,
             int64_t column) {
  alignas(16) std::byte stored[block_size * sizeof(float)];
  for (int64_t done = 0; done < count; done += block_size) {
    const int64_t length = std::min(block_size, count - done);
    to.encode(values + done, stored, length);
    with_element_type(to.bytes, [&]<typename T>(T) {
      for (int64_t i = 0; i < length; ++i) {
        store_vector(to.at(table, (done + i) * panel_columns + column),
                     load_vector<T>(to.at(stored, i)));
      }
    });
  }
}

}  // namespace

FactorTable::FactorTable(const FactorForm& form, int64_t panels, int64_t depth)
    : form_(form),
      groups_(divide_up(depth, form.group)),
      super_blocks_(form.has_super_blocks ? depth / super_block : 0),
      factor_bytes_(Encoding(form.dtype).bytes),
      of_groups_(1, groups_start(panels)),
      of_super_blocks_(1, super_blocks_start(panels)) {}

int64_t FactorTable::groups_start(int64_t panel) const {
  return panel * groups_ * panel_columns * factor_bytes_;
}

int64_t FactorTable::super_blocks_start(int64_t panel) const {
  return panel * super_blocks_ * panel_columns * int64_t{sizeof(Half)};
}

void FactorTable::set_column(int64_t panel, int64_t column, const Factors& factors) {
  scatter(Encoding(form_.dtype), factors.of_groups, groups_, of_groups_[0] + groups_start(panel),
          column);
  if (!form_.has_super_blocks) return;
  scatter(Encoding(ASSAY_F16), factors.of_super_blocks, super_blocks_,
          of_super_blocks_[0] + super_blocks_start(panel), column);
}

void FactorTable::expand(Panels panels, const Steps& steps, float* rows) const {
  const int64_t panel = panels.first;
  const std::byte* table = of_groups_[0] + groups_start(panel);
  if (form_.has_super_blocks) {
    return expand_super_blocks(
        reinterpret_cast<const int8_t*>(table),
        reinterpret_cast<const Half*>(of_super_blocks_[0] + super_blocks_start(panel)),
        {steps.first, panels.count * steps.count, steps.depth}, rows);
  }
  const int64_t steps_in_group = form_.group / steps.depth;
  switch (form_.dtype) {
    case ASSAY_S8:
      return expand_groups<int8_t>(table, steps_in_group, panels.count, steps, rows);
    case ASSAY_F16:
      return expand_groups<Half>(table, steps_in_group, panels.count, steps, rows);
    case ASSAY_BF16:
      return expand_groups<BFloat16>(table, steps_in_group, panels.count, steps, rows);
    default:
      return expand_groups<float>(table, steps_in_group, panels.count, steps, rows);
  }
}

}  // namespace assay::neon
