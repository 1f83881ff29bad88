#include "opencl/packed/layout.h"

#include <algorithm>
#include <numeric>

namespace assay::opencl {
namespace {

constexpr Fields f32_fields = {Note::f32, 32};
constexpr Fields f16_fields = {Note::f16, 16};
constexpr Fields byte_factors = {Note::factor, 8};
constexpr Fields nibble_factors = {Note::factor, 4};
constexpr Fields zero_points = {Note::zero_point, 8};

// The members are the bits of a code, the zero, the span, the scales and the shifts.
Layout block_layout(AssayDType dtype) {
  switch (dtype) {
    case ASSAY_Q4_0:
      return {4, 8, 32, f16_fields};
    case ASSAY_Q4_1:
      return {4, 0, 32, f16_fields, f16_fields};
    case ASSAY_Q5_0:
      return {5, 16, 32, f16_fields};
    case ASSAY_Q5_1:
      return {5, 0, 32, f16_fields, f16_fields};
    case ASSAY_Q8_0:
      return {8, 128, 32, f16_fields};
    case ASSAY_Q2_K:
      return {2, 0, 16, nibble_factors, nibble_factors};
    case ASSAY_Q3_K:
      return {3, 4, 16, byte_factors};
    case ASSAY_Q4_K:
      return {4, 0, 32, byte_factors, byte_factors};
    case ASSAY_Q5_K:
      return {5, 0, 32, byte_factors, byte_factors};
    case ASSAY_Q6_K:
      return {6, 32, 16, byte_factors};
    case ASSAY_IQ4_NL:
      return {4, 128, 32, f16_fields, {}, Coding::iq4_nl};
    case ASSAY_MXFP4:
      return {4, 0, 32, {Note::exponent, 8}, {}, Coding::fp4};
    default:
      return {4, 0, 16, {Note::e4m3, 8}, {}, Coding::fp4};
  }
}

int32_t bits_of(int32_t storage) {
  if (storage == ASSAY_U2 || storage == ASSAY_S2) return 2;
  if (storage == ASSAY_U4 || storage == ASSAY_S4) return 4;
  return 8 * static_cast<int32_t>(plugin::element_bytes(static_cast<AssayDType>(storage)));
}

bool has_middle_zero_points(const Tensor& w) {
  const int32_t middle = storage_of(w.dtype()) == ASSAY_U8 ? 128 : 0;
  for (int64_t row = 0; row < w.dim(0); ++row) {
    if (w.zero_point(row) != middle) return false;
  }
  return true;
}

Fields shifts_of(const Tensor& w, const Scaling& scaling) {
  if (w.quantized()) return has_middle_zero_points(w) ? Fields{} : zero_points;
  if (scaling.zero_storage == absent) return {};
  // A float may have a fraction, which no code could lose exactly.
  if (scaling.zero_storage <= ASSAY_BF16) return f32_fields;
  require(scaling.zero_storage == storage_of(w.dtype()), "needs zero points of the codes' dtype");
  return zero_points;
}

// Signed codes are moved up by half their range.
Layout integer_layout(const Call& call, const Mixed& problem) {
  const Scaling& scaling = problem.scaling;
  const int32_t bits = bits_of(problem.w.storage);
  const int64_t span = scaling.spans == 1 ? chunk_depth : std::gcd(scaling.span.value, chunk_depth);
  require(scaling.scale_storage <= ASSAY_BF16, "needs scales of f32, f16 or bf16");
  Layout layout = {
      .code_bits = bits,
      .zero = 1 << (bits - 1),
      .span = narrowed(span),
      .scales = {static_cast<Note>(scaling.scale_storage), bits_of(scaling.scale_storage)},
      .shifts = shifts_of(call.input(1), scaling)};
  if (is_large(call, problem)) return layout;
  // Small cases share the programs of the most general layouts.
  layout.span = step_depth;
  layout.scales = f32_fields;
  if (!layout.has_offsets()) layout.shifts = zero_points;
  return layout;
}

Layout codes_and_fields(const Call& call, const Mixed& problem, AssayDType operand) {
  const Tensor w = call.input(1);
  if (has_dtype(w, block_dtypes)) return block_layout(w.dtype());
  if (problem.scaling.scale_storage != absent) return integer_layout(call, problem);
  // Without experts, the products of plain floats are as fast on weights as they lie.
  const bool is_operand = w.dtype() == operand && call.input(0).dtype() == operand;
  require(problem.experts > 0 && is_operand, "other kernels take these weights");
  return {.code_bits = 16, .span = chunk_depth, .coding = Coding::same_float};
}

}  // namespace

Layout layout_of(const Call& call, const Mixed& problem, AssayDType operand) {
  Layout layout = codes_and_fields(call, problem, operand);
  layout.operand = operand;
  const int64_t groups = chunk_depth / layout.span;
  const int64_t first_shift =
      round_up(groups * layout.scales.bits, std::max(layout.shifts.bits, 1));
  layout.shifts.first_bit = narrowed(first_shift);
  layout.note_words = narrowed(divide_up(first_shift + groups * layout.shifts.bits, 32));
  // The last word holds the two f16 that factors multiply.
  if (layout.scales.note == Note::factor) ++layout.note_words;
  return layout;
}

bool Layout::can_fold() const {
  if (scales.note == Note::e4m3) return true;
  // The factors of codes of up to 5 bits have up to 6. f16 has a precision of 11 bits, and bf16 of
  // 8, which is enough for q3_k, as its codes and factors have signs.
  const int32_t most_code_bits = operand == ASSAY_F16 ? 5 : 3;
  return scales.note == Note::factor && code_bits <= most_code_bits;
}

std::vector<Define> Layout::defines() const {
  return {{"CODE_BITS", code_bits},
          {"ZERO", zero},
          {"SPAN", span},
          {"SCALE_NOTE", static_cast<int32_t>(scales.note)},
          {"SCALE_BITS", scales.bits},
          {"SHIFT_NOTE", static_cast<int32_t>(shifts.note)},
          {"SHIFT_BITS", shifts.bits},
          {"FIRST_SHIFT_BIT", shifts.first_bit},
          {"CODING", static_cast<int32_t>(coding)},
          {"A_STORAGE", operand},
          {"NOTE_WORDS", note_words}};
}

PackedWeights::PackedWeights(const Call& call, const MixedProduct& product, const Layout& layout) {
  constexpr int64_t warp = 32;
  constexpr int64_t group = most_warp_strips * warp;
  const Mixed& problem = product.problem;
  strips = narrowed(round_up(divide_up(problem.columns, strip_rows), most_warp_strips));
  chunks = narrowed(divide_up(problem.depth, chunk_depth));
  const int64_t count = int64_t{std::max(problem.experts, 1)} * chunks * strips;
  units = Buffer(call, count * layout.unit_bytes());
  const Kernel pack = split_for_runs(call, group).kernel(call, {"packed/pack.cl"}, "pack_weights");
  pack(call, {narrowed(count * warp / group)}, call.input(1), product.scales.in(call),
       product.zero_points.in(call), units, problem, layout, strips, chunks);
}

}  // namespace assay::opencl
