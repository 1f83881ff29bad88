#include "datasets/patterns.h"

#include "datasets/patterns/independent.h"
#include "datasets/patterns/shaped.h"
#include "datasets/patterns/specials.h"

namespace assay {

bool suits(Fill fill, DType dtype) {
  const DTypeInfo& info = info_of(dtype);
  if (info.kind == DTypeKind::boolean) return fill == Fill::uniform;
  switch (fill) {
    case Fill::every_value:
      return info.block_elements == 1 && info.block_bytes <= 2;
    case Fill::special:
    case Fill::masked:
    case Fill::halves:
    case Fill::offset:
    case Fill::tiny:
      return is_float(dtype);
    case Fill::wide:
    case Fill::sweep:
      return !is_quantized(dtype);
    case Fill::near_one:
      return !is_integer(dtype);
    default:
      return true;
  }
}

void fill_tensor(Tensor& tensor, Fill fill, const PatternContext& context, Random& random) {
  if (!suits(fill, tensor.dtype())) fill = Fill::uniform;
  if (tensor.size() == 0) return;
  if (fill == Fill::every_value) return fill_every_value(tensor, context);
  if (fill == Fill::trend) return fill_trend(tensor, context, random);
  if (fill == Fill::outliers) return fill_outliers(tensor, context, random);
  if (fill == Fill::dominant) return fill_dominant(tensor, context, random);
  if (fill == Fill::sparse) return fill_sparse(tensor, context, random);
  switch (info_of(tensor.dtype()).kind) {
    case DTypeKind::floating:
    case DTypeKind::storage_float:
      fill_floats(tensor, fill, context, random);
      if (fill == Fill::special && !context.constant) add_specials(tensor, context, random);
      if (fill == Fill::masked && !context.constant) add_masks(tensor, random);
      return;
    case DTypeKind::integer:
    case DTypeKind::quantized:
      if (fill == Fill::uniform) return fill_random_bytes(tensor, random);
      return fill_integers(tensor, fill, context, random);
    case DTypeKind::boolean:
      return fill_integers(tensor, fill, context, random);
  }
}

}  // namespace assay
