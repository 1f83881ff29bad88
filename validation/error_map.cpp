#include "validation/error_map.h"

#include <algorithm>

namespace assay {

std::string error_map(const Shape& shape, int64_t first_wrong,
                      const std::function<bool(int64_t)>& is_wrong) {
  constexpr int64_t most_columns = 72;
  constexpr int64_t most_rows = 16;
  const int64_t size = element_count(shape);
  const bool has_rows = shape.size() > 1 && shape.back() > 1 && shape.back() < size;
  const int64_t width = has_rows ? shape.back() : std::min<int64_t>(size, 64);
  const int64_t height = (size + width - 1) / width;

  const auto window_start = [](int64_t shown, int64_t extent, int64_t most) {
    return std::clamp<int64_t>(shown - most / 4, 0, std::max<int64_t>(0, extent - most));
  };
  const int64_t top = window_start(first_wrong / width, height, most_rows);
  const int64_t left = window_start(first_wrong % width, width, most_columns);
  std::string map;
  for (int64_t row = top; row < std::min(height, top + most_rows); ++row) {
    if (row > top) map += '\n';
    const int64_t end = std::min(size, row * width + std::min(width, left + most_columns));
    for (int64_t index = row * width + left; index < end; ++index) {
      map += is_wrong(index) ? 'X' : '.';
    }
  }
  return map;
}

}  // namespace assay
