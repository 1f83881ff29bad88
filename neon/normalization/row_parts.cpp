#include "neon/normalization/row_parts.h"

namespace assay::neon {

RowParts::RowParts(int threads, int64_t rows, int64_t length)
    : threads_(threads), length_(length), step_(length) {
  // The threads meet after every pass over a row, which a shorter part would not repay.
  constexpr int64_t shortest_part = 8192;
  constexpr double cost_of_meeting = 1.25;
  constexpr int64_t floats_in_line = 16;
  const int64_t parts = std::min({int64_t{threads}, length / shortest_part, most_parts});
  const auto turns_unsplit = static_cast<double>(divide_up(rows, threads));
  if (parts < 2 || cost_of_meeting * rows / parts >= turns_unsplit) return;
  step_ = round_up(divide_up(length, parts), floats_in_line);
  parts_ = divide_up(length, step_);
}

const float* RowParts::read(const Encoding& from, const std::byte* source, float* buffer) const {
  if (from.dtype == ASSAY_F32) return reinterpret_cast<const float*>(source);
  for_each([&](int64_t first, int64_t count) {
    from.decode(from.at(source, first), buffer + first, count);
  });
  return buffer;
}

void RowParts::write(const Encoding& to, const float* source, std::byte* target) const {
  if (static_cast<const void*>(source) == target) return;
  for_each([&](int64_t first, int64_t count) {
    to.encode(source + first, to.at(target, first), count);
  });
}

}  // namespace assay::neon
