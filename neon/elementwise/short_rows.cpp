// How the short rows of a broadcast binary op are joined into long runs.
#include "neon/elementwise/binary.h"

namespace assay::neon {
namespace {

int64_t row_bytes_of(const Walk& walk, int tensor) {
  return walk.columns().size * walk.columns().strides[tensor];
}

bool others_are_dense(const Walk& walk, int input) {
  const auto is_dense = [&](int tensor) {
    const int64_t bytes = row_bytes_of(walk, tensor);
    return bytes > 0 && walk.rows().strides[tensor] == bytes;
  };
  return is_dense(0) && is_dense(3 - input);
}

int64_t element_bytes_of(const Call& call, int tensor) {
  return static_cast<int64_t>(element_bytes(call.input(tensor - 1).dtype()));
}

}  // namespace

int RepeatedRow::find(const Walk& walk) {
  constexpr int64_t fewest_copies = 4;
  for (const int input : {1, 2}) {
    const int64_t bytes = row_bytes_of(walk, input);
    const bool is_short = bytes > 0 && fewest_copies * bytes <= capacity;
    if (walk.rows().strides[input] == 0 && is_short && others_are_dense(walk, input)) return input;
  }
  return 0;
}

// A power of two of copies, and few enough to be used twice.
RepeatedRow::RepeatedRow(const std::byte* row, int64_t bytes, int64_t tile_rows) {
  std::memcpy(copies_, row, bytes);
  for (; 2 * rows_ * bytes <= capacity && 4 * rows_ <= tile_rows; rows_ *= 2) {
    std::memcpy(copies_ + rows_ * bytes, copies_, rows_ * bytes);
  }
}

int SpreadColumn::find(const Call& call, const Walk& walk) {
  for (const int input : {1, 2}) {
    const bool is_column = walk.columns().strides[input] == 0;
    const bool is_short = walk.columns().size * element_bytes_of(call, input) <= most_row_bytes;
    if (is_column && is_short && others_are_dense(walk, input)) return input;
  }
  return 0;
}

SpreadColumn::SpreadColumn(const Call& call, const Walk& walk, int tensor, int64_t columns)
    : step_(walk.rows().strides[tensor]),
      element_bytes_(element_bytes_of(call, tensor)),
      row_bytes_(columns * element_bytes_) {}

// Each row is written at the greatest length, and the next one overwrites its excess.
const std::byte* SpreadColumn::spread(const std::byte* first, int64_t rows) {
  with_element_type(element_bytes_, [&, step = step_, row_bytes = row_bytes_]<typename T>(T) {
    std::byte* target = copies_;
    for (; rows != 0; --rows, first += step, target += row_bytes) {
      fill_bytes(target, repeat_element(first, sizeof(T)), most_row_bytes);
    }
  });
  return copies_;
}

}  // namespace assay::neon
