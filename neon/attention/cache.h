// The keys or the values of attention, as floats or in q8_0.
#pragma once

#include "neon/attention/sight.h"
#include "neon/gemm/panels.h"

namespace assay::neon {

class Cache {
 public:
  // Declines another dtype. Blocks need queries of f32.
  Cache(const Call& call, int input, Operand operand);

  int64_t row_length() const { return length_; }
  // The memory that rows() needs for each row.
  int64_t decoded_row_bytes() const { return is_q8_0_ ? length_ * int64_t{sizeof(float)} : 0; }
  // Heads are counted over all batches. Floats are left where they are, and blocks go to `decoded`.
  Source rows(const Call& call, int64_t head, Keys keys, std::byte* decoded) const;

  // Of what rows() gives.
  AssayDType dtype() const { return dtype_; }
  const Conversion& conversion() const { return conversion_; }

 private:
  int input_;
  bool is_q8_0_;
  int64_t head_rows_;
  int64_t length_;
  AssayDType dtype_;
  Conversion conversion_;
};

}  // namespace assay::neon
