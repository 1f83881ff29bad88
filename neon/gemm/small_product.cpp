#include "neon/gemm/small_product.h"

namespace assay::neon {

bool is_small_product(const Microkernel& microkernel, const Layer& layer,
                      const ProductShape& shape) {
  constexpr int64_t most_terms = 1 << 16;
  const bool is_one_tile = shape.batches == 1 && shape.rows <= microkernel.tile_rows;
  const bool reads_in_place = layer.input.is_copy() && shape.depth % microkernel.lane_size == 0 &&
                              layer.converted_zeros.empty();
  const bool writes_in_place = layer.result.is_copy() && !layer.gives_unquantized &&
                               shape.columns % microkernel.vector_columns() == 0;
  return is_one_tile && reads_in_place && writes_in_place && !layer.may_overflow &&
         shape.rows * shape.depth * shape.columns <= most_terms;
}

void run_small_product(const Microkernel& microkernel, const Layer& layer,
                       const ProductShape& shape, const std::byte* a, const Buffer& panels,
                       std::byte* y) {
  const int64_t whole_panels = shape.columns / microkernel.columns;
  const int64_t result_bytes = layer.result.to_bytes();
  Strip strip{.a = {a, shape.depth * layer.input.from_bytes()},
              .rows = shape.rows,
              .b = panels[0] + panel_sum_bytes,
              .lanes = shape.depth / microkernel.lane_size,
              .initial = {panels[0], 0},
              .output = {y, shape.columns * result_bytes},
              .finish = &layer.finish,
              .scales = layer.scales.empty() ? nullptr : layer.scales.data(),
              .multipliers = layer.multipliers.empty() ? nullptr : layer.multipliers.data(),
              .panels = whole_panels,
              .panel_stride = panels.stride()};
  if (whole_panels != 0) microkernel.multiply(strip);

  const int64_t done = whole_panels * microkernel.columns;
  if (done == shape.columns) return;
  strip.b = panels[whole_panels] + panel_sum_bytes;
  strip.initial.data = panels[whole_panels];
  strip.output.data += done * result_bytes;
  if (strip.scales != nullptr) strip.scales += done;
  if (strip.multipliers != nullptr) strip.multipliers += done;
  strip.vectors = microkernel.vectors_for(shape.columns - done);
  strip.panels = 1;
  microkernel.multiply(strip);
}

}  // namespace assay::neon
