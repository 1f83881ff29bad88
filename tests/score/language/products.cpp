// fully_connected, matmul_nbits and expert_matmul, on quantized weights.
#include <algorithm>
#include <optional>

#include "tests/score/language/activations.h"
#include "tests/score/language/language.h"
#include "tests/score/language/weights.h"

namespace score::language {
namespace {

enum class Fault : uint8_t {
  none,
  loses_a_block_at_4096,
  truncates_at_4096,
  loses_a_term_when_long,
  drops_a_partial_block,
  saturates_pairs,
  sums_a_block_in_16_bits,
  negates_in_8_bits,
  totals_in_f16,
  bias_needs_zero_points,
  // Of expert_matmul.
  next_expert_for_a_repeat,
  first_slots_row,
  capacity_of_16_rows,
  index_in_8_bits,
};

struct Product {
  // Without it, x stays in floats.
  std::optional<Quantizer> quantizer = {};
  // Or each group's sum is scaled, and its offset is added apart.
  bool dequantizes_first = false;
  // The sum of x that an offset is multiplied by has the unrounded scale, and is kept in f16.
  bool keeps_sums_in_f16 = false;
  Unpacking unpacking = Unpacking::right;
  Fault fault = Fault::none;
};

float sum_of_products(std::span<const float> x, const int16_t* codes, Fault fault) {
  float sum = 0;
  if (fault == Fault::saturates_pairs) {
    // x is made unsigned for an instruction that adds pairs in 16 bits.
    for (size_t k = 0; k < x.size(); k += 2) {
      const auto first = static_cast<float>(codes[k]);
      const auto second = static_cast<float>(codes[k + 1]);
      const float pair = (x[k] + 128) * first + (x[k + 1] + 128) * second;
      sum += std::clamp(pair, -32768.0F, 32767.0F) - 128 * (first + second);
    }
    return sum;
  }
  for (size_t k = 0; k < x.size(); ++k) {
    // Moving x's sign to the weight leaves -128 as it was.
    const bool keeps_sign = fault == Fault::negates_in_8_bits && codes[k] == -128;
    sum += (keeps_sign ? std::abs(x[k]) : x[k]) * static_cast<float>(codes[k]);
  }
  if (fault == Fault::sums_a_block_in_16_bits) return static_cast<int16_t>(static_cast<int>(sum));
  return sum;
}

class Multiplier {
 public:
  Multiplier(const Tensor& x, Weights weights, const Product& product)
      : weights_(std::move(weights)),
        fault_(product.fault),
        keeps_sums_in_f16_(product.keeps_sums_in_f16) {
    const int64_t depth = weights_.depth;
    if (product.dequantizes_first) values_ = weights_.values();
    std::optional<Quantizer> quantizer = product.quantizer;
    if (quantizer && fault_ == Fault::truncates_at_4096 && depth == 4096) {
      quantizer->ties = Ties::truncated;
    }
    const Floats all = load(x);
    for (int64_t m = 0; m < x.size(0, x.rank() - 1); ++m) {
      const auto row = std::span(all).subspan(m * depth, depth);
      if (quantizer) {
        rows_.push_back(quantize(row, *quantizer));
      } else {
        rows_.push_back({.span = depth, .codes = {row.begin(), row.end()}, .scales = {1}});
      }
      lose_terms(rows_.back().codes);
    }
  }

  float dot(int64_t m, int64_t n) const {
    return values_.empty() ? by_groups(rows_[m], n) : by_values(rows_[m], n);
  }

 private:
  void lose_terms(Floats& x) const {
    const int64_t depth = weights_.depth;
    if (fault_ == Fault::loses_a_block_at_4096 && depth == 4096) std::fill_n(&x[2464], 32, 0);
    if (fault_ == Fault::loses_a_term_when_long && depth >= 2048) x[depth / 3] = 0;
    if (fault_ == Fault::drops_a_partial_block && depth > weights_.group) {
      std::fill(x.end() - depth % weights_.group, x.end(), 0);
    }
  }

  float by_values(const QuantizedRow& x, int64_t n) const {
    float sum = 0;
    for (int64_t k = 0; k < weights_.depth; ++k) {
      sum = std::fma(x.codes[k] * x.scales[k / x.span], values_[n * weights_.depth + k], sum);
    }
    return sum;
  }

  // Each stretch has one scale of x and one of the weights.
  float by_groups(const QuantizedRow& x, int64_t n) const {
    const int64_t depth = weights_.depth;
    float total = 0;
    float of_offsets = 0;
    for (int64_t k = 0, length = 0; k < depth; k += length) {
      length = std::min({x.span - k % x.span, weights_.group - k % weights_.group, depth - k});
      const auto stretch = std::span(x.codes).subspan(k, length);
      const float x_scale = x.scales[k / x.span];
      const int64_t group = weights_.group_at(n, k);
      const float sum = sum_of_products(stretch, &weights_.codes[n * depth + k], fault_);
      total += x_scale * weights_.scales[group] * sum;
      if (fault_ == Fault::totals_in_f16) total = round_to_f16(total);
      if (weights_.offsets[group] == 0) continue;
      float sum_of_x = x_scale * sum_of(stretch);
      if (keeps_sums_in_f16_)
        sum_of_x = round_to_f16(x.unrounded_scales[k / x.span] * sum_of(stretch));
      of_offsets += weights_.offsets[group] * sum_of_x;
    }
    return total + of_offsets;
  }

  Weights weights_;
  Fault fault_;
  bool keeps_sums_in_f16_;
  Floats values_;
  std::vector<QuantizedRow> rows_;
};

Floats biased_sums(const Call& call, const Multiplier& multiplier, const Floats& bias) {
  const int64_t columns = call.output().dim(-1);
  Floats y(call.output().size());
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    y[i] = multiplier.dot(i / columns, i % columns) + (bias.empty() ? 0 : bias[i % columns]);
  }
  return y;
}

void fully_connected(const Call& call, const Product& product) {
  const Multiplier multiplier(call.input(0), unpack(call.input(1), product.unpacking), product);
  Floats y = biased_sums(call, multiplier, optional_input(call, 2));
  const auto limits = call.reals("clamp");
  for (float& value : y) {
    value = std::clamp(value, static_cast<float>(limits[0]), static_cast<float>(limits[1]));
  }
  store(call.output(), y);
}

void matmul_nbits(const Call& call, const Product& product) {
  const Multiplier multiplier(call.input(0), unpack_nbits(call, product.unpacking), product);
  const bool loses_bias = product.fault == Fault::bias_needs_zero_points && !has_input(call, 3);
  const Floats bias = loses_bias ? Floats() : optional_input(call, 4);
  store(call.output(), biased_sums(call, multiplier, bias));
}

void expert_matmul(const Call& call, const Product& product) {
  const Tensor w = call.input(1);
  const Multiplier multiplier(call.input(0), unpack(w, product.unpacking), product);
  const int32_t* chosen = call.input(2).data<int32_t>();
  const int64_t slots = call.input(2).dim(1);
  const int64_t columns = w.dim(1);
  Floats y(call.output().size());
  Sizes rows_of_expert(w.dim(0));
  for (int64_t at = 0; at < call.input(2).size(); ++at) {
    const int64_t token = at / slots;
    int64_t expert = chosen[at];
    const bool repeats = std::count(chosen + token * slots, chosen + at, expert) > 0;
    if (product.fault == Fault::next_expert_for_a_repeat && repeats)
      expert = (expert + 1) % w.dim(0);
    if (product.fault == Fault::index_in_8_bits) expert %= 256;
    if (product.fault == Fault::capacity_of_16_rows && ++rows_of_expert[expert] > 16) continue;
    int64_t row = token;
    if (call.input(0).rank() == 3)
      row = product.fault == Fault::first_slots_row ? token * slots : at;
    for (int64_t n = 0; n < columns; ++n) {
      y[at * columns + n] = multiplier.dot(row, expert * columns + n);
    }
  }
  store(call.output(), y);
}

// Adds kernels of one op.
class Family {
 public:
  Family(Kernels& kernels, const char* op, void (*kernel)(const Call&, const Product&))
      : kernels_(kernels), op_(op), kernel_(kernel) {}

  void add(const char* name, uint64_t weights, const char* contract, const Product& product) const {
    const Run run = [product, kernel = kernel_](const Call& call) { kernel(call, product); };
    const bool is_correct = std::string_view(name).starts_with("correct.");
    const uint64_t activations = is_correct ? floats : f32;
    // Only a block format or a packed integer can stand for its cases.
    constexpr uint64_t bytes = scaled_by_row | dtypes(ASSAY_U8, ASSAY_S8);
    kernels_.add_mixed({.name = name,
                        .op = op_,
                        .dtypes = (weights & bytes) != 0 ? activations : weights,
                        .traits = ASSAY_FINITE_ONLY,
                        .contract = contract},
                       [=](const Call& call) {
                         require(has_dtype(call.input(0), activations), "x's dtype");
                         require(has_dtype(call.input(1), weights), "the weights' dtype");
                         require(has_dtype(call.output(), activations), "the output's dtype");
                         return run;
                       });
  }

 private:
  Kernels& kernels_;
  const char* op_;
  void (*kernel_)(const Call&, const Product&);
};

constexpr uint64_t q4_0 = dtypes(ASSAY_Q4_0);
constexpr uint64_t q8_0 = dtypes(ASSAY_Q8_0);
constexpr uint64_t q4_k = dtypes(ASSAY_Q4_K);
constexpr uint64_t q6_k = dtypes(ASSAY_Q6_K);
constexpr uint64_t u4 = dtypes(ASSAY_U4);
constexpr uint64_t any_bits = dtypes(ASSAY_U2, ASSAY_U4, ASSAY_U8, ASSAY_S2, ASSAY_S4, ASSAY_S8);

// Each rule, and the contract that is true of it.
constexpr Quantizer by_32{};
constexpr const char* of_32 = "activations=int8/32";
constexpr Quantizer by_32_in_f16{.by_reciprocal = true, .storage = ScaleStorage::f16_after_codes};
constexpr const char* of_32_in_f16 = "activations=int8/32 activation_scale=f16";
constexpr Quantizer by_256{.span = 256, .by_reciprocal = true};
constexpr const char* of_256 = "activations=int8/256";
constexpr Quantizer by_row{.span = Quantizer::whole_row, .has_zero_point = true};
constexpr const char* of_row = "activations=uint8/row";

Quantizer with_ties_away(Quantizer rule) {
  rule.ties = Ties::away;
  return rule;
}

Quantizer with(Quantizer rule, QuantizerFault fault) {
  rule.fault = fault;
  return rule;
}

void add_correct_layers(const Family& layers) {
  constexpr uint64_t any = unpacked_blocks | scaled_by_row;
  layers.add("correct.dequantizes_first", any, "", {.dequantizes_first = true});
  layers.add("correct.offsets_apart", dtypes(ASSAY_Q4_1) | q4_k, "", {});
  layers.add("correct.ties_to_even", q4_0 | q8_0, of_32, {by_32});
  layers.add("correct.ties_away", q4_0 | q4_k, of_32, {with_ties_away(by_32)});
  layers.add("correct.f16_scale_after_codes", q4_0 | q8_0 | dtypes(ASSAY_Q4_1), of_32_in_f16,
             {by_32_in_f16});
  layers.add("correct.sums_in_f16", dtypes(ASSAY_Q4_1), of_32_in_f16,
             {.quantizer = by_32_in_f16, .keeps_sums_in_f16 = true});
  layers.add("correct.f16_scale_before_codes", q4_0, of_32_in_f16,
             {Quantizer{.storage = ScaleStorage::f16_before_codes}});
  layers.add("correct.reciprocal_over_256", q4_k | q6_k, of_256, {by_256});
  layers.add("correct.zero_point_of_a_row", q4_0 | scaled_by_row, of_row, {with_ties_away(by_row)});
  layers.add("correct.symmetric_row", scaled_by_row, "activations=int8/row",
             {Quantizer{.span = Quantizer::whole_row}});
  layers.add("correct.takes_no_short_cut", q4_0, of_32_in_f16, {});
}

void add_misread_weights(const Family& layers) {
  using enum Unpacking;
  const auto add = [&](const char* name, uint64_t weights, Unpacking unpacking) {
    if ((weights & (q4_k | q6_k)) != 0) {
      layers.add(name, weights, of_256, {.quantizer = by_256, .unpacking = unpacking});
    } else {
      layers.add(name, weights, of_32_in_f16, {.quantizer = by_32_in_f16, .unpacking = unpacking});
    }
  };
  add("odd_block.swapped_nibbles", q4_0, swaps_nibbles_in_an_odd_block);
  add("odd_block.neighbours_scale", q8_0, neighbours_scale_in_the_tail);
  add("format.absolute_scale", q4_0, absolute_scale);
  add("format.flushed_scale", q4_0, flushes_subnormal_scales);
  add("format.last_fifth_bit", dtypes(ASSAY_Q5_0), loses_last_fifth_bit);
  add("format.high_bits_of_scales", q4_k, loses_high_bits_of_scales);
  add("format.high_bits_of_minimums", q4_k, loses_high_bits_of_minimums);
  add("format.unsigned_scales", q6_k, unsigned_group_scales);
  add("format.table_entry", dtypes(ASSAY_IQ4_NL), mistyped_table_entry);
  add("format.negative_zero", dtypes(ASSAY_MXFP4), takes_negative_zero_for_a_level);
  layers.add("channels.first_scale_in_the_tail", scaled_by_row, of_row,
             {.quantizer = by_row, .unpacking = first_scale_in_the_last_rows});
  layers.add("channels.no_zero_point", scaled_by_row, "", {.unpacking = ignores_zero_points});
}

void add_faulty_sums(const Family& layers) {
  const auto add = [&](const char* name, uint64_t weights, Fault fault) {
    layers.add(name, weights, of_32_in_f16, {.quantizer = by_32_in_f16, .fault = fault});
  };
  add("at_4096.lost_block", q4_0, Fault::loses_a_block_at_4096);
  add("at_4096.truncated_activations", q4_0, Fault::truncates_at_4096);
  add("lost_term.of_q4_0", q4_0, Fault::loses_a_term_when_long);
  add("arithmetic.saturating_pairs", q8_0, Fault::saturates_pairs);
  add("arithmetic.block_sum_in_16_bits", q8_0, Fault::sums_a_block_in_16_bits);
  add("arithmetic.negated_minus_128", q8_0, Fault::negates_in_8_bits);
  add("arithmetic.total_in_f16", q4_0, Fault::totals_in_f16);
  layers.add("lost_term.of_q4_k", q4_k, of_256,
             {.quantizer = by_256, .fault = Fault::loses_a_term_when_long});
  layers.add("lost_term.of_channels", scaled_by_row, of_row,
             {.quantizer = by_row, .fault = Fault::loses_a_term_when_long});
}

void add_faulty_quantizers(const Family& layers) {
  using enum QuantizerFault;
  layers.add("activations.nan_for_zeros", q4_0, of_32, {with(by_32, divides_zero_by_zero)});
  layers.add("activations.maximum_without_abs", q4_0, of_32, {with(by_32, maximum_without_abs)});
  layers.add("activations.scaled_to_128", q4_0, of_32, {with(by_32, scales_to_128)});
  layers.add("activations.range_without_zero", q4_0, of_row, {with(by_row, range_without_zero)});
  layers.add("activations.range_without_tail", scaled_by_row, of_row,
             {with(by_row, skips_tail_in_range)});
  layers.add("activations.wider_span", q4_0, of_32, {Quantizer{.span = 64}});
  layers.add("activations.undeclared_f16_scale", q4_0, of_32, {by_32_in_f16});
  layers.add("activations.undeclared", q4_0, "", {by_32});
}

void add_nbits(const Family& nbits) {
  using enum Unpacking;
  nbits.add("correct.dequantizes_first", any_bits, "", {.dequantizes_first = true});
  nbits.add("correct.ties_away", u4, of_32, {with_ties_away(by_32)});
  nbits.add("correct.zero_point_of_a_row", u4 | dtypes(ASSAY_S4), of_row, {by_row});
  nbits.add("packing.padded_zero_points", u4, "", {.unpacking = pads_rows_of_zero_points});
  nbits.add("packing.padded_weights", u4, "", {.unpacking = pads_rows_of_weights});
  nbits.add("packing.middle_of_4_bits", any_bits, "", {.unpacking = middle_of_4_bits});
  nbits.add("packing.no_sign", any_bits, "", {.unpacking = never_extends_sign});
  nbits.add("packing.whole_zero_points", u4, "", {.unpacking = rounds_float_zero_points});
  nbits.add("partial_block.previous_zero", u4, "", {.unpacking = previous_zero_in_a_partial_block});
  nbits.add("partial_block.dropped", u4, "", {.fault = Fault::drops_a_partial_block});
  nbits.add("parameters.bias_needs_zero_points", u4, "", {.fault = Fault::bias_needs_zero_points});
  nbits.add("at_4096.lost_block", u4, of_32,
            {.quantizer = by_32, .fault = Fault::loses_a_block_at_4096});
  nbits.add("at_4096.truncated_activations", u4, of_32,
            {.quantizer = by_32, .fault = Fault::truncates_at_4096});
}

void add_experts(const Family& experts) {
  const auto add = [&](const char* name, Fault fault) {
    experts.add(name, unpacked_blocks, of_32_in_f16, {.quantizer = by_32_in_f16, .fault = fault});
  };
  add("correct.f16_scale_after_codes", Fault::none);
  add("routing.repeated_expert", Fault::next_expert_for_a_repeat);
  add("routing.first_slots_row", Fault::first_slots_row);
  add("routing.capacity", Fault::capacity_of_16_rows);
  add("routing.index_in_8_bits", Fault::index_in_8_bits);
  add("lost_term.of_an_expert", Fault::loses_a_term_when_long);
}

}  // namespace

void add_products(Kernels& kernels) {
  const Family layers(kernels, "fully_connected", fully_connected);
  add_correct_layers(layers);
  add_misread_weights(layers);
  add_faulty_sums(layers);
  add_faulty_quantizers(layers);
  add_nbits({kernels, "matmul_nbits", matmul_nbits});
  add_experts({kernels, "expert_matmul", expert_matmul});
}

}  // namespace score::language
