#include "datasets/patterns.h"

#include "datasets/patterns/blocks.h"
#include "datasets/patterns/independent.h"
#include "datasets/patterns/shaped.h"
#include "datasets/patterns/specials.h"

namespace assay {

bool suits(Fill fill, DType dtype) {
  const DTypeInfo& info = info_of(dtype);
  if (info.kind == DTypeKind::boolean) return fill == Fill::uniform;
  if (info.kind == DTypeKind::block) return suits_blocks(fill);
  if (info.kind == DTypeKind::packed) {
    return fill == Fill::uniform || fill == Fill::extremes || fill == Fill::maximum;
  }
  switch (fill) {
    case Fill::every_value:
      return info.block_bytes <= 2;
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
  if (is_block(tensor.dtype())) return fill_blocks(tensor, fill, random);
  if (fill == Fill::every_value) return fill_every_value(tensor, context);
  if (fill == Fill::trend) return fill_trend(tensor, context, random);
  if (fill == Fill::outliers) return fill_outliers(tensor, context, random);
  if (fill == Fill::dominant) return fill_dominant(tensor, context, random);
  if (fill == Fill::sparse) return fill_sparse(tensor, context, random);
  if (!is_float(tensor.dtype())) {
    const bool takes_any_bytes = fill == Fill::uniform && tensor.dtype() != DType::boolean;
    if (takes_any_bytes) return fill_random_bytes(tensor, random);
    return fill_integers(tensor, fill, context, random);
  }
  fill_floats(tensor, fill, context, random);
  if (fill == Fill::special && !context.constant) add_specials(tensor, context, random);
  if (fill == Fill::masked && !context.constant) add_masks(tensor, random);
}

}  // namespace assay
