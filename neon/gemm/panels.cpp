#include "neon/gemm/panels.h"

#include <algorithm>
#include <cstring>

#include "neon/gemm/rearrange.h"
#include "neon/gemm/vectors.h"

namespace assay::neon {
namespace {

// Operands that need converting pass through the stack, this much of the depth at a time.
constexpr int64_t chunk_depth = 256;
constexpr int64_t converted_bytes = chunk_depth * panel_sum_bytes;

// convert(from, to, count) converts `count` elements of each column.
template <typename Convert>
void pack_columns(const Microkernel& microkernel, const Matrix& b, int64_t element_bytes,
                  Convert convert, std::byte* lanes) {
  alignas(16) std::byte chunk[converted_bytes];
  const int64_t bytes = operand_bytes(microkernel.operand);
  const Target columns{chunk, chunk_depth * bytes};
  const Target panel{lanes, microkernel.panel_pitch()};
  for (int64_t first = 0; first < b.depth; first += chunk_depth) {
    const int64_t count = std::min(chunk_depth, b.depth - first);
    const int64_t padded = round_up(count, microkernel.lane_size);
    convert(b.rows.at(0, first * element_bytes), columns, count);
    for (int64_t column = 0; column < b.columns && padded != count; ++column) {
      std::memset(columns.at(column, count * bytes).data, 0, (padded - count) * bytes);
    }
    transpose(microkernel.lane_bytes(), columns, panel.at(first / microkernel.lane_size), b.columns,
              padded / microkernel.lane_size);
  }
}

// For lanes of several bytes, which come from as many rows.
void pack_byte_rows(const Microkernel& microkernel, const Conversion& conversion, const Matrix& b,
                    std::byte* lanes) {
  alignas(16) std::byte chunk[chunk_depth * 16];
  for (int64_t first = 0; first < b.depth; first += chunk_depth) {
    const int64_t count = std::min(chunk_depth, b.depth - first);
    const int64_t padded = round_up(count, microkernel.lane_size);
    conversion(b.rows.at(first), {chunk, 16}, count, b.columns);
    std::memset(chunk + count * 16, 0, (padded - count) * 16);
    interleave_bytes(microkernel.lane_size, chunk, lanes + first * 16,
                     padded / microkernel.lane_size);
  }
}

// With zero points za and zb, and K terms,
//   sum (a - za)(b - zb) = sum ab - zb sum a - za (sum b - K zb).
// The last term is known now, and joins the bias. All of it may wrap, as long as the result fits.
void subtract_input_zero(const Microkernel& microkernel, const Layer& layer, int64_t depth,
                         int64_t channel, std::byte* panel) {
  // The microkernel sums the columns when it multiplies them by a row of ones.
  alignas(16) std::byte ones[2 * chunk_depth];
  std::memset(ones, 1, sizeof(ones));
  uint32x4_t sums[4] = {};
  const Target row{reinterpret_cast<std::byte*>(sums)};
  for (int64_t first = 0; first < depth; first += chunk_depth) {
    microkernel.multiply(
        {.a = {ones},
         .rows = 1,
         .b = panel + panel_sum_bytes + first * microkernel.columns,
         .lanes = divide_up(std::min(chunk_depth, depth - first), microkernel.lane_size),
         .initial = row,
         .output = row});
  }
  for (int64_t vector = 0; vector < 4; ++vector) {
    uint32x4_t centred = sums[vector];
    if (!layer.converted_zeros.empty()) {
      centred -= load_vector<uint32x4_t>(&layer.converted_zeros[channel + 4 * vector]) *
                 static_cast<uint32_t>(depth);
    }
    std::byte* initial = panel + 16 * vector;
    store_vector(initial, load_vector<uint32x4_t>(initial) -
                              centred * static_cast<uint32_t>(layer.input.converted_zero()));
  }
}

}  // namespace

void pack_lanes(const Microkernel& microkernel, const Conversion& conversion, const Matrix& b,
                std::byte* lanes) {
  const Target panel{lanes, microkernel.panel_pitch()};
  if (!b.transposed) {
    if (microkernel.lane_size > 1) return pack_byte_rows(microkernel, conversion, b, lanes);
    return conversion(b.rows, panel, b.depth, b.columns);
  }
  if (conversion.is_copy() && b.depth % microkernel.lane_size == 0) {
    return transpose(microkernel.lane_bytes(), b.rows, panel, b.columns,
                     b.depth / microkernel.lane_size);
  }
  const auto convert = [&](Source from, Target to, int64_t count) {
    conversion(from, to, b.columns, count);
  };
  pack_columns(microkernel, b, conversion.from_bytes(), convert, lanes);
}

int64_t panel_bytes(const Microkernel& microkernel, int64_t depth) {
  return panel_sum_bytes + divide_up(depth, microkernel.lane_size) * microkernel.panel_pitch();
}

void pack_panel(const Microkernel& microkernel, const Layer& layer, const Matrix& b, int64_t index,
                int64_t first_channel, std::byte* panel) {
  const int64_t first_column = index * microkernel.columns;
  const int64_t channel = first_channel + first_column;
  const Matrix part = b.panel(first_column, microkernel.columns, layer.weights.from_bytes());
  if (layer.weight_zero_points.empty()) {
    pack_lanes(microkernel, layer.weights, part, panel + panel_sum_bytes);
  } else {
    // Weights, which alone have such zero points, are stored transposed.
    const auto convert = [&](Source from, Target to, int64_t count) {
      for (int64_t column = 0; column < part.columns; ++column) {
        layer.weights_of(channel + column)(from.at(column), to.at(column), 1, count);
      }
    };
    pack_columns(microkernel, part, 1, convert, panel + panel_sum_bytes);
  }
  std::memcpy(panel, layer.bias_from(channel), panel_sum_bytes);
  if (layer.input.converted_zero() != 0) {
    subtract_input_zero(microkernel, layer, b.depth, channel, panel);
  }
}

void pack_panels(const Microkernel& microkernel, const Layer& layer, const Matrix& b,
                 int64_t first_channel, Buffer& panels, int64_t first_slot) {
  for (int64_t index = 0; index * microkernel.columns < b.columns; ++index) {
    pack_panel(microkernel, layer, b, index, first_channel, panels[first_slot + index]);
  }
}

}  // namespace assay::neon
