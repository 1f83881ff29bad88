#include "neon/lowbit/packed_weights.h"

#include <algorithm>
#include <stdexcept>

namespace assay::neon {
namespace {

Packing packing_for(const WeightSource& source) {
  if (source.table != nullptr) return Packing::table4;
  for (int index = 0; index < packing_count; ++index) {
    const Planes planes = planes_of(static_cast<Packing>(index));
    if (planes.bits() == source.code_bits && planes.is_signed == source.is_signed) {
      return static_cast<Packing>(index);
    }
  }
  throw std::logic_error("no packing holds these codes");
}

int64_t panel_count(const WeightShape& shape) { return shape.matrices * panels_in_matrix(shape); }

// The four vectors of a brick that hold four rows of codes.
void transpose_lanes(const int8_t* rows, int64_t stride, uint8x16_t* vectors) {
  const auto row = [&](int index) { return load_vector<uint32x4_t>(rows + index * stride); };
  vst4q_u32(reinterpret_cast<uint32_t*>(vectors), (uint32x4x4_t{{row(0), row(1), row(2), row(3)}}));
}

// Stores `bits` of each code, from `lowest` up, and returns the end of that plane.
std::byte* pack_plane(const uint8x16_t (&vectors)[8], int lowest, int bits, std::byte* plane) {
  const uint8x16_t mask = vdupq_n_u8(static_cast<uint8_t>((1 << bits) - 1));
  const uint8x16_t* next = vectors;
  for (int stored = 0; stored < bits; ++stored, plane += 16) {
    uint8x16_t fields = vdupq_n_u8(0);
    for (int place = 0; place < 8; place += bits) {
      fields |= vshlq_u8(vshlq_u8(*next++, vdupq_n_s8(-lowest)) & mask, vdupq_n_s8(place));
    }
    store_vector(plane, fields);
  }
  return plane;
}

// Into a brick of zeros.
void pack_fields(std::span<const Field> fields, const uint8x16_t (&vectors)[8], std::byte* brick) {
  for (const Field& field : fields) {
    const uint8x16_t mask = vdupq_n_u8(static_cast<uint8_t>((1 << field.bits) - 1));
    const uint8x16_t bits = vshlq_u8(vectors[field.vector], vdupq_n_s8(-field.lowest_bit)) & mask;
    std::byte* stored = brick + 16 * field.stored_vector;
    store_vector(stored,
                 load_vector<uint8x16_t>(stored) | vshlq_u8(bits, vdupq_n_s8(field.stored_bit)));
  }
}

// Returns the end of the brick.
std::byte* pack_brick(Packing packing, const uint8x16_t (&vectors)[8], std::byte* brick) {
  const Planes planes = planes_of(packing);
  if (!fields_of(packing).empty()) {
    pack_fields(fields_of(packing), vectors, brick);
    return brick + 16 * planes.bits();
  }
  brick = pack_plane(vectors, 0, planes.low_bits, brick);
  return pack_plane(vectors, planes.low_bits, planes.high_bits, brick);
}

// From 16 dense rows of codes, whose depth is a multiple of a brick's.
void pack_bricks(Packing packing, const int8_t* rows, int64_t depth, std::byte* bricks) {
  for (int64_t first = 0; first < depth; first += brick_depth) {
    for (int64_t column = 0; column < panel_columns; column += 8) {
      uint8x16_t vectors[8];
      transpose_lanes(rows + column * depth + first, depth, vectors);
      transpose_lanes(rows + (column + 4) * depth + first, depth, vectors + 4);
      bricks = pack_brick(packing, vectors, bricks);
    }
  }
}

}  // namespace

PackedWeights::PackedWeights(const WeightShape& shape, const WeightSource& source, int threads)
    : packing_(packing_for(source)),
      code_bits_(source.code_bits),
      step_depth_(std::min<int64_t>(source.scales.group, 32)),
      group_steps_(source.scales.group / step_depth_),
      panel_bytes_(code_bytes(round_up(shape.depth, step_depth_))),
      codes_(1, panel_count(shape) * panel_bytes_),
      scales_(source.scales, panel_count(shape), shape.depth) {
  if (source.table != nullptr) std::copy_n(source.table, 16, table_);
  if (source.zero_points)
    zero_points_.emplace(*source.zero_points, panel_count(shape), shape.depth);
  if (source.offsets) offsets_.emplace(*source.offsets, panel_count(shape), shape.depth);
  if (shape.depth == 0) return;
  parallel_for(threads, panel_count(shape), grain_for(shape.depth * panel_columns),
               [&](int64_t begin, int64_t end) {
                 for (int64_t panel = begin; panel < end; ++panel) pack_panel(shape, source, panel);
               });
}

// Columns and depths that the weights lack are left as zeros.
void PackedWeights::pack_panel(const WeightShape& shape, const WeightSource& source,
                               int64_t panel) {
  const int64_t depth = round_up(shape.depth, step_depth_), most_groups = depth / brick_depth;
  std::vector<int8_t> rows(panel_columns * depth);
  std::vector<float> scales(most_groups), super_scales(most_groups), zero_points(most_groups);
  std::vector<float> offsets(most_groups), super_offsets(most_groups);

  const int64_t matrix = panel / panels_in_matrix(shape);
  const int64_t first = panel % panels_in_matrix(shape) * panel_columns;
  for (int64_t column = 0; column < std::min(panel_columns, shape.columns - first); ++column) {
    const Parts parts{.codes = &rows[column * depth],
                      .scales = {scales.data(), super_scales.data()},
                      .offsets = {offsets.data(), super_offsets.data()}};
    source.read_row(matrix * shape.columns + first + column, parts, zero_points.data());
    scales_.set_column(panel, column, parts.scales);
    if (offsets_) offsets_->set_column(panel, column, parts.offsets);
    if (zero_points_) zero_points_->set_column(panel, column, {zero_points.data(), nullptr});
  }
  pack_bricks(packing_, rows.data(), depth, codes_[0] + panel * panel_bytes_);
}

size_t PackedWeights::bytes() const {
  size_t total = codes_.bytes() + scales_.bytes();
  if (zero_points_) total += zero_points_->bytes();
  if (offsets_) total += offsets_->bytes();
  return total;
}

}  // namespace assay::neon
