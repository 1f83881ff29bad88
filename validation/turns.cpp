#include "validation/turns.h"

#include <algorithm>
#include <array>

#include "datasets/confinement.h"
#include "datasets/patterns.h"
#include "framework/support/parts.h"
#include "framework/tensor/stretch.h"

namespace assay {
namespace {

bool gets_turns(const Case& fitted, const Contract& contract) {
  const DType dtype = case_dtype(fitted);
  const bool sums_floats = fitted.op->sums && float_dtypes.contains(dtype) &&
                           is_float(fitted.signature.outputs[0].dtype);
  if (!sums_floats || has_given_values(fitted) || fitted.signature.outputs[0].size() == 0) {
    return false;
  }
  const bool narrows = contract.narrow_accumulator && dtype != DType::f32;
  // Quantized activations are replayed, and widen no bound. Nor does a limit on indices.
  const bool widens = std::ranges::any_of(contract.choices, [](const auto& word) {
    return !word.first.starts_with("activation") && word.first != "indices";
  });
  return narrows || !contract.limits.empty() || widens;
}

bool quantizes_activations(const Contract& contract) {
  return contract.choices.contains("activations");
}

// Those of a scale, which leave no sum exact.
constexpr double activation_roundings = 16;

// Half of the largest term would lie on a tie, where either code is right.
void make_terms_equal(Tensor& x, double size) {
  for (int64_t i = 0; i < x.size(); ++i) {
    if (x.real(i) != 0) x.set_real(i, size);
  }
}

void move_into(Tensor& tensor, const ValueRange& domain) {
  const ValueRange storable = storable_domain(domain, tensor.type());
  std::array<double, 256> buffer;
  for (int64_t first = 0; first < tensor.size(); first += std::ssize(buffer)) {
    const auto values =
        std::span(buffer).first(std::min(std::ssize(buffer), tensor.size() - first));
    read_reals(tensor, first, values);
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (!storable.contains(values[i]))
        tensor.set_real(first + i, stand_in_for(values[i], storable));
    }
  }
}

// An estimate, so that every machine gives a case the same turns.
double seconds_of_a_turn(const Case& fitted, const Sums& sums, Pace pace) {
  const Cost cost = case_cost(fitted);
  const bool has_exponentials = fitted.op->family == "softmax";
  double per_operation = 8e-9;
  if (cost.suits_matrix_units) per_operation = has_exponentials ? 2e-9 : 0.2e-9;
  if (pace != Pace::native) per_operation += 10e-9;
  // The bound of a norm's or a softmax's element takes roots or exponentials.
  const bool is_normalized = sums.gain == 0 && !cost.suits_matrix_units;
  const auto outputs = static_cast<double>(fitted.signature.outputs[0].size());
  const double of_bounds = is_normalized ? 120e-9 * outputs : 0;
  return 2e-4 + 5e-9 * cost.bytes + per_operation * cost.flops + of_bounds;
}

}  // namespace

Turns::Turns(const Case& fitted, const Contract& contract, uint64_t seed, Pace pace)
    : case_(fitted), contract_(contract) {
  const Fill fill = fitted.fill.value_or(fitted.op->fills.front());
  seed_ = Random(fitted.seed.value_or(seed)).bits() + static_cast<uint64_t>(fill);
  if (!gets_turns(fitted, contract)) return;
  sums_ = fitted.op->sums(fitted.signature);
  if (sums_.terms == 0 || sums_.rows == 0) return;
  if (quantizes_activations(contract)) sums_.roundings += activation_roundings;

  terms_ = choose_turn_terms(fitted, contract, sums_);
  stretches_ = parts_of(sums_.terms, terms_.at_once);

  // Turns do not depend on the fill, so only the cases of two fills spend much time on them.
  const std::vector<Fill>& fills = fitted.op->fills;
  const Fill of_long_rows =
      std::ranges::count(fills, Fill::exact) > 0 ? Fill::exact : Fill::positive;
  is_thorough_ = pace != Pace::sanitized && (fill == fills.front() || fill == of_long_rows);
  const auto within = [&](double seconds) {
    return static_cast<int64_t>(seconds / seconds_of_a_turn(fitted, sums_, pace));
  };
  const int64_t for_every_position = parts_of(stretches_, sums_.rows);
  // A part of the positions is not worth as long as all of them, and generated cases are many.
  double seconds = for_every_position <= within(30) ? 30 : 2;
  if (!is_thorough_) seconds = 0.1;
  if (fitted.generated) seconds = 0.003;
  const int64_t needed = std::min(for_every_position, within(seconds));
  // A sum may cancel by chance, and if there are few others then zeros would pass that turn.
  const int64_t against_chance = fitted.signature.outputs[0].size() < 4 ? 4 : 1;
  const int64_t wanted = std::max(stretches_, against_chance);
  const int64_t for_every_row =
      std::min(wanted, within(is_thorough_ ? std::min(seconds, 0.02) : 0));
  const bool gets_one = pace == Pace::sanitized || !terms_.can_show;
  count_ = gets_one ? 1 : std::max({needed, for_every_row, int64_t{1}});

  Random random(seed_);
  for (const TensorType& type : fitted.signature.inputs) {
    fill_tensor(signs_.emplace_back(type), Fill::signs, {}, random);
  }
  move_into_domains(signs_);
}

double Turns::coverage() const {
  if (!terms_.can_show) return 0;
  return std::min(1.0, static_cast<double>(count_ * sums_.rows) / static_cast<double>(stretches_));
}

// Rows take different stretches. If they are too few for all, they spread from the last to the
// first, since terms are most often lost at an end.
int64_t Turns::first_position(int64_t number, int64_t row) const {
  const int64_t slots = count_ * sums_.rows;
  int64_t slot = row % stretches_ * count_ + number;
  if (slots < stretches_) slot = slot * (stretches_ - 1) / std::max<int64_t>(slots - 1, 1);
  return (stretches_ - 1 - slot % stretches_) * terms_.at_once;
}

std::vector<Tensor> Turns::inputs(int64_t number) const {
  std::vector<int64_t> first_positions(std::min(sums_.rows, stretches_));
  for (int64_t row = 0; row < std::ssize(first_positions); ++row) {
    first_positions[row] = first_position(number, row);
  }
  const auto has = [&](int64_t row, int64_t position) {
    const int64_t rows = std::ssize(first_positions);
    const int64_t first = first_positions[row < rows ? row : row % rows];
    return first <= position && position < first + terms_.at_once;
  };

  std::vector<Tensor> inputs = signs_;
  const uint64_t seed = Random(seed_ + number).bits();
  sums_.fill(inputs, {.number = number, .size = terms_.size, .has = has, .seed = seed});
  if (quantizes_activations(contract_)) make_terms_equal(inputs[0], terms_.size);
  move_into_domains(inputs);
  return inputs;
}

void Turns::move_into_domains(std::span<Tensor> inputs) const {
  for (size_t input = 0; input < inputs.size(); ++input) {
    const ValueRange* domain = contract_.domain_of(*case_.op, input);
    if (domain != nullptr) move_into(inputs[input], *domain);
  }
}

}  // namespace assay
