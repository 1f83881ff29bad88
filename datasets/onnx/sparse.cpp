#include "datasets/onnx/sparse.h"

#include <algorithm>

#include "framework/support/text.h"

namespace assay::onnx {

std::shared_ptr<const Tensor> expand_sparse(const Tensor& values, const Tensor& indices,
                                            const Shape& shape) {
  const auto dense = std::make_shared<Tensor>(TensorType{values.dtype(), shape});
  const bool has_coordinates = indices.type().rank() == 2;
  const Shape extents = has_coordinates ? shape : Shape{dense->size()};
  if (!is_integer(indices.dtype()) || indices.size() != values.size() * std::ssize(extents)) {
    refuse("its indices do not fit its {} values", values.size());
  }

  const size_t element_bytes = element_size(values.dtype());
  int64_t next_index = 0;
  for (int64_t entry = 0; entry < values.size(); ++entry) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      const int64_t index = indices.integer(next_index++);
      if (index < 0 || index >= extent) {
        refuse("the index {} is outside its shape, {}", index, shape_text(shape));
      }
      position = position * extent + index;
    }
    std::ranges::copy(values.bytes().subspan(entry * element_bytes, element_bytes),
                      dense->bytes().subspan(position * element_bytes).begin());
  }
  return dense;
}

}  // namespace assay::onnx
