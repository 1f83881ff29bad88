// Where GGUF's block formats keep their codes and scales. In each, an element is
//   scale * group_scale * level + offset * group_offset
// where the level follows from its code, and a part that the format lacks is 1, or else 0.
#pragma once

#include <assay/tensor.h>

#include <optional>
#include <span>
#include <vector>

namespace assay {

// An unsigned number in a block, which may be split over two bytes.
struct BitField {
  struct Piece {
    int byte = 0;
    int shift = 0;
    int width = 0;
  };

  Piece low;
  Piece high = {};

  int width() const { return low.width + high.width; }
  unsigned read(const std::byte* block) const;
  void write(std::byte* block, unsigned value) const;
};

struct BlockFormat {
  std::vector<BitField> codes;  // of each element
  std::vector<double> levels;   // of each code
  // What a code exceeds its level by. Kernels may subtract it from a whole sum.
  double code_bias = 0;
  // The places of two f16 numbers.
  std::optional<int> scale_byte = {};
  std::optional<int> offset_byte = {};
  // A group is a run of elements. Each of these is empty, or has an entry for every group.
  std::vector<BitField> group_scales = {};
  std::vector<BitField> group_offsets = {};     // these are subtracted
  std::vector<double> group_scale_values = {};  // of each number that a field can hold

  int group_size() const;
  // The size of every value under the fill `signs`. Beside a bias, 1 would be lost in its parts.
  double level_of_signs() const { return code_bias > 0 ? code_bias - 1 : 1; }
};

const BlockFormat& block_format(DType dtype);

double read_f16(const std::byte* place);
void write_f16(std::byte* place, double value);

enum class BlockQuantity : uint8_t {
  value,
  parts,   // the sum of the magnitudes of the parts that a kernel may add up apart
  offset,  // the part that is the same for a whole group
};

// Of consecutive elements of a block tensor.
void read_blocks(const Tensor& tensor, BlockQuantity quantity, int64_t first,
                 std::span<double> values);

// The u8 tensor that holds a block tensor's raw rows.
TensorType raw_type(const TensorType& blocks);

}  // namespace assay
