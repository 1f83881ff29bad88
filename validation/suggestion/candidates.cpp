#include "validation/suggestion/candidates.h"

#include <fmt/core.h>

#include <algorithm>

#include "framework/contract/vocabulary.h"
#include "framework/support/text.h"

namespace assay {
namespace {

constexpr double most_absolute = 3e-3;

// About 0.5% of a float.
double most_ulps(DType dtype) {
  if (!is_float(dtype)) return 2;
  return std::max(4.0, 0x1p-8 / float_format(dtype).unit);
}

Dial dial_up_to(std::string key, std::vector<double> values, double top) {
  const size_t count = std::ranges::upper_bound(values, top) - values.begin();
  return {std::move(key), std::move(values), count - 1};
}

// 1, 2, 3, 4, 5, 6, 8, 10, 12, 16...
Dial ulp_dial(std::string key, DType dtype, double top = HUGE_VAL) {
  std::vector<double> values{1};
  for (int64_t power = 2; static_cast<double>(power) <= most_ulps(dtype); power *= 2) {
    values.push_back(static_cast<double>(power));
    if (power == most_ulps(dtype)) break;
    if (power >= 4) values.push_back(1.25 * power);
    values.push_back(1.5 * power);
  }
  return dial_up_to(std::move(key), std::move(values), top);
}

Dial absolute_dial(std::string key, double top = HUGE_VAL) {
  std::vector<double> values;
  for (int exponent = -45; exponent < 0; ++exponent) {
    for (const char* digits : {"1", "1.5", "2", "3", "5", "7"}) {
      const double value = parse_real(fmt::format("{}e{}", digits, exponent));
      if (value <= most_absolute) values.push_back(value);
    }
  }
  return dial_up_to(std::move(key), std::move(values), top);
}

Candidate choice(const std::string& key, std::string_view value) {
  return {.words = {.choices = {{key, {std::string(value)}}}}};
}

Candidate both(Candidate one, const Candidate& other) {
  one.words = with_words(one.words, other.words);
  one.dials.insert(one.dials.end(), other.dials.begin(), other.dials.end());
  one.needs_ordinary_failure = one.needs_ordinary_failure || other.needs_ordinary_failure;
  return one;
}

// The words of one op that change anything for one dtype, by their kind.
struct Offer {
  Offer(const Op& op, DType dtype) {
    const ContractWords& words = op.contract_words;
    if (!is_float(dtype)) return;
    for (const RoundingPoint point : words.rounding_points) {
      if (dtype == DType::f32) break;
      const bool repeats = point == RoundingPoint::partials || point == RoundingPoint::transforms;
      (repeats ? repeated_roundings : roundings).push_back(choice("rounds", name_of(point)));
    }
    if (words.operands != OperandCuts::none) {
      if (dtype == DType::f32) cuts.push_back(choice("operands", "tf32"));
      if (dtype != DType::f16) cuts.push_back(choice("operands", "f16"));
      if (dtype != DType::bf16) cuts.push_back(choice("operands", "bf16"));
    }
    if (words.winograd)
      algorithms = {choice("algorithm", "winograd2"), choice("algorithm", "winograd4")};
    // For an elementwise op, the error of the result says more than that of a part.
    for (const Function function : words.functions) {
      if (is_elementwise(op)) break;
      functions.push_back({.dials = {ulp_dial(function_key(function), DType::f32)}});
    }
    if (words.accumulator) add_accumulators(words, dtype);
  }

  void add_accumulators(const ContractWords& words, DType dtype) {
    if (dtype != DType::f32) {
      accumulators.push_back(choice("accumulator", name_of(dtype)));
    } else if (words.operands == OperandCuts::replayed) {
      for (const char* narrow : {"f16", "bf16"}) {
        accumulators.push_back(choice("accumulator", narrow));
        accumulators.push_back(both(choice("accumulator", narrow), choice("operands", narrow)));
      }
    }
    for (Candidate& each : accumulators) each.needs_ordinary_failure = true;
  }

  std::vector<Candidate> roundings, repeated_roundings, cuts, algorithms, functions, accumulators;
};

void append(std::vector<Candidate>& candidates, const std::vector<Candidate>& more) {
  candidates.insert(candidates.end(), more.begin(), more.end());
}

void append_pairs(std::vector<Candidate>& candidates, const std::vector<Candidate>& firsts,
                  const std::vector<Candidate>& seconds) {
  for (const Candidate& first : firsts) {
    for (const Candidate& second : seconds) candidates.push_back(both(first, second));
  }
}

// The rules of the common libraries, and then the two that ggml has for different weights.
void append_activation_rules(std::vector<Candidate>& candidates, const Case& failing) {
  if (!failing.op->contract_words.activations || !is_float(case_dtype(failing))) return;
  const Candidate in_f16 = choice("activation_scale", "f16");
  for (const char* rule : {"int8/32", "int8/256", "int8/row", "uint8/row", "int8/128", "int8/64",
                           "int8/16", "uint8/32"}) {
    candidates.push_back(choice("activations", rule));
    candidates.push_back(both(choice("activations", rule), in_f16));
  }
  const Candidate by_format =
      both(choice("activations", "int8/32"), choice("activations", "int8/256"));
  candidates.push_back(by_format);
  candidates.push_back(both(by_format, in_f16));
}

// Many libraries do not count a negative index from the end.
void append_index_domains(std::vector<Candidate>& candidates, const Case& failing) {
  const Op& op = *failing.op;
  for (size_t input = 1; input < op.inputs.size(); ++input) {
    if (op.inputs[input].name != "indices") continue;
    candidates.push_back({.words = {.domains = {{domain_key(op, input), {.low = 0}}}}});
  }
}

// Relative and absolute errors alternate, so that neither is taken where the other is much less.
void append_result_errors(std::vector<Candidate>& candidates, const std::string& ulp,
                          const std::string& absolute, DType dtype) {
  constexpr std::pair<double, double> tops[] = {{64, 1e-6}, {4096, 1e-4}, {HUGE_VAL, HUGE_VAL}};
  for (const auto& [ulps, size] : tops) {
    candidates.push_back({.dials = {ulp_dial(ulp, dtype, ulps)}});
    candidates.push_back({.dials = {absolute_dial(absolute, size)}});
  }
  candidates.push_back({.dials = {ulp_dial(ulp, dtype), absolute_dial(absolute)}});
}

}  // namespace

std::vector<Candidate> candidates_for(const Case& failing, bool names_dtype) {
  const Op& op = *failing.op;
  const DType dtype = case_dtype(failing);
  const Offer offer(op, dtype);
  const std::string ulp = names_dtype ? key_for_dtype("ulp", dtype) : "ulp";
  const std::string absolute = names_dtype ? key_for_dtype("abs", dtype) : "abs";
  const bool has_result_errors =
      op.contract_words.result_errors && (float_dtypes.contains(dtype) || is_quantized(dtype));

  std::vector<Candidate> candidates{Candidate{}};
  append_index_domains(candidates, failing);
  append_activation_rules(candidates, failing);
  append(candidates, offer.roundings);
  if (offer.roundings.size() > 1)
    candidates.push_back(both(offer.roundings[0], offer.roundings[1]));
  if (has_result_errors && !is_elementwise(op)) {
    candidates.push_back({.dials = {ulp_dial(ulp, dtype, 1)}});
  }
  // The functions go first, since a cut that is not replayed allows much more.
  for (const auto* alone :
       {&offer.repeated_roundings, &offer.functions, &offer.cuts, &offer.algorithms}) {
    append(candidates, *alone);
  }
  append_pairs(candidates, offer.roundings, offer.repeated_roundings);
  append_pairs(candidates, offer.algorithms,
               {offer.repeated_roundings.rbegin(), offer.repeated_roundings.rend()});
  append_pairs(candidates, offer.roundings, offer.algorithms);
  append_pairs(candidates, offer.cuts, offer.algorithms);
  append(candidates, offer.accumulators);
  append_pairs(candidates, offer.roundings, offer.functions);
  append_pairs(candidates, offer.cuts, offer.functions);
  if (has_result_errors) append_result_errors(candidates, ulp, absolute, dtype);
  return candidates;
}

// The transforms magnify so coarse a rounding to the size of a term.
bool hides_faults(const Contract& contract, DType dtype) {
  if (!contract.choices.contains("algorithm")) return false;
  const bool rounds_often =
      contract.chooses("rounds", "partials") || contract.chooses("rounds", "transforms");
  const bool has_8_bits =
      contract.chooses("operands", "bf16") || (dtype == DType::bf16 && rounds_often);
  return has_8_bits || contract.choices.contains("accumulator");
}

std::string largest_errors_text(DType dtype) {
  return fmt::format("ulp={} or abs={}", most_ulps(dtype), most_absolute);
}

bool is_elementwise(const Op& op) { return op.family == "unary" || op.family == "binary"; }

}  // namespace assay
