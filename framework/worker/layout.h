#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "framework/protocol/messages.h"

namespace assay::worker {

// How a tensor's elements lie in memory: as rows of contiguous bytes. A dense tensor is one row.
class Layout {
 public:
  // Each axis but the innermost is `gap` blocks further apart than it need be, unless rows end
  // in the middle of a block.
  Layout(const protocol::TensorSpec& spec, int64_t gap)
      : spec_(&spec), strides_(spec.shape.size()) {
    const bool has_whole_rows = !spec.shape.empty() && spec.shape.back() % spec.block_elements == 0;
    const int64_t gap_elements = has_whole_rows ? gap * spec.block_elements : 0;
    int64_t stride = 1;
    int64_t count = 1;
    int64_t last = 0;
    for (size_t axis = strides_.size(); axis-- > 0;) {
      strides_[axis] = stride;
      last += (spec.shape[axis] - 1) * stride;
      stride = stride * spec.shape[axis] + gap_elements;
      count *= spec.shape[axis];
    }
    dense_bytes_ = bytes_for(count);
    extent_ = count == 0 ? 0 : bytes_for(last + 1);
  }

  const protocol::TensorSpec& spec() const { return *spec_; }
  // In elements.
  const std::vector<int64_t>& strides() const { return strides_; }
  size_t dense_bytes() const { return dense_bytes_; }
  // The bytes from the first element to the end of the last.
  size_t extent() const { return extent_; }
  bool dense() const { return extent_ == dense_bytes_; }
  // The widest number that a block can be an array of: a plain element's size, and 2 for 18 bytes.
  size_t natural_alignment() const {
    return std::gcd<size_t, size_t>(spec_->block_bytes, sizeof(uint64_t));
  }
  // The first element of the block that holds this byte of the dense tensor.
  size_t element_at(size_t dense_offset) const {
    return dense_offset / spec_->block_bytes * spec_->block_elements;
  }

  // Calls visit(offset, dense_offset, size), all in bytes, for each row in order.
  template <typename Visit>
  void for_each_row(Visit visit) const {
    if (dense()) {
      if (extent_ > 0) visit(size_t{0}, size_t{0}, extent_);
      return;
    }
    const size_t row_bytes = bytes_for(spec_->shape.back());
    std::vector<int64_t> index(strides_.size() - 1);
    int64_t position = 0;
    for (size_t dense_offset = 0; dense_offset < dense_bytes_; dense_offset += row_bytes) {
      visit(bytes_for(position), dense_offset, row_bytes);
      for (size_t axis = index.size(); axis-- > 0;) {
        position += strides_[axis];
        if (++index[axis] < spec_->shape[axis]) break;
        position -= strides_[axis] * index[axis];
        index[axis] = 0;
      }
    }
  }

 private:
  // A last block that is partly used counts whole.
  size_t bytes_for(int64_t elements) const {
    const int64_t blocks = (elements + spec_->block_elements - 1) / spec_->block_elements;
    return static_cast<size_t>(blocks) * spec_->block_bytes;
  }

  const protocol::TensorSpec* spec_;
  std::vector<int64_t> strides_;
  size_t dense_bytes_;
  size_t extent_;
};

}  // namespace assay::worker
