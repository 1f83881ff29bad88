// How coded weights are packed for NVIDIA's tensor cores, in about the room that they had.
//
// A strip is 16 rows of w, a chunk 128 of the depth, and a unit a strip's chunk. Units lie as
// [expert, chunk, strip]. Each holds the codes in the order of a warp's fragments, and then each
// row's notes: the scales and shifts of its groups. layout.cl repeats these types.
#pragma once

#include <cstdint>
#include <vector>

#include "opencl/mixed/problem.h"

namespace assay::opencl {

inline constexpr int64_t strip_rows = 16;
inline constexpr int64_t chunk_depth = 128;
inline constexpr int64_t step_depth = 16;
inline constexpr int64_t most_warp_strips = 2;

// What a code's level is.
enum class Coding : int32_t { integer, fp4, iq4_nl, same_float };

// How a group's scale or offset is noted. The first three are numbered as their storage types.
enum class Note : int32_t {
  f32,
  f16,
  bf16,
  factor,    // an integer, which multiplies an f16 of the chunk
  exponent,  // of a power of two
  e4m3,
  zero_point,  // in the place of an offset: what is taken off the codes
  none
};

// A field for each group, in a row's notes.
struct Fields {
  Note note = Note::none;
  int32_t bits = 0;
  int32_t first_bit = 0;
};

// A weight is (level - zero) * scale + offset.
struct Layout {
  int32_t code_bits = 0;
  int32_t zero = 0;
  int32_t span = 0;  // the weights of a group
  Fields scales = {};
  Fields shifts = {};
  Coding coding = Coding::integer;
  int32_t operand = 0;  // the 16-bit storage type that codes are decoded to
  int32_t note_words = 0;

  int64_t unit_bytes() const { return strip_rows * (chunk_depth * code_bits / 8 + 4 * note_words); }
  bool has_offsets() const { return shifts.note != Note::none && shifts.note != Note::zero_point; }
  // Whether the operand holds each level times its group's factor exactly.
  bool can_fold() const;
  // The macros of fragments.cl.
  std::vector<Define> defines() const;
};

// Declines weights that have no such layout.
Layout layout_of(const Call& call, const Mixed& problem, AssayDType operand);

// Packed in prepare.
struct PackedWeights {
  PackedWeights() = default;
  PackedWeights(const Call& call, const MixedProduct& product, const Layout& layout);

  int32_t strips = 0;  // a multiple of `most_warp_strips`
  int32_t chunks = 0;
  Buffer units;
};

}  // namespace assay::opencl
