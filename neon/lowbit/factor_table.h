// The scales, zero points or offsets of packed weights: a number for each column and group.
#pragma once

#include "neon/gemm/buffer.h"
#include "neon/vector/blocks.h"
#include "neon/vector/rows.h"

namespace assay::neon {

struct FactorForm {
  AssayDType dtype;               // s8, f16, bf16 or f32; it must hold the numbers exactly
  int64_t group;                  // how much of the depth shares one: 16, or a multiple of 32
  bool has_super_blocks = false;  // then s8 numbers are multiplied by an f16 of their super block
};

// A part of a panel's depth, in steps of 16 or 32 that no group ends within.
struct Steps {
  int64_t first;
  int64_t count;
  int64_t depth;  // of each
};

// Consecutive ones. They count on through the matrices.
struct Panels {
  int64_t first;
  int64_t count;
};

// Keeps them as narrow as they came, with the columns of a panel side by side.
class FactorTable {
 public:
  FactorTable(const FactorForm& form, int64_t panels, int64_t depth);

  void set_column(int64_t panel, int64_t column, const Factors& factors);
  // Writes a row of 16 floats for each step. With super blocks, the steps must be whole ones.
  // Several panels come only with their whole depth.
  void expand(Panels panels, const Steps& steps, float* rows) const;

  size_t bytes() const { return of_groups_.bytes() + of_super_blocks_.bytes(); }

 private:
  // Where a panel starts in each table, in bytes.
  int64_t groups_start(int64_t panel) const;
  int64_t super_blocks_start(int64_t panel) const;

  FactorForm form_;
  int64_t groups_;
  int64_t super_blocks_;
  int64_t factor_bytes_;
  Buffer of_groups_;
  Buffer of_super_blocks_;
};

}  // namespace assay::neon
