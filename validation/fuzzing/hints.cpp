#include "validation/fuzzing/hints.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// Further ones are mostly a bias, or more of the same.
constexpr size_t inputs_with_own_sizes = 3;

// Of some of the sorted factors, which are above 1.
bool is_product(int64_t number, std::span<const int64_t> factors) {
  if (number == 1) return true;
  for (size_t i = 0; i < factors.size(); ++i) {
    const bool was_tried = i > 0 && factors[i] == factors[i - 1];
    if (was_tried || number % factors[i] != 0) continue;
    if (is_product(number / factors[i], factors.subspan(i + 1))) return true;
  }
  return false;
}

int64_t bytes_of_element(const TensorType& type) {
  return static_cast<int64_t>(info_of(type.dtype).bytes_for(1));
}

bool is_same_knob(const Knob& one, const Knob& other) {
  return one.kind == other.kind && one.owner == other.owner && one.index == other.index;
}

}  // namespace

HintMaker::HintMaker(const Case& fitted) : signature_(fitted.signature), knobs_(all_knobs(fitted)) {
  std::erase_if(knobs_, [](const Knob& knob) {
    return knob.kind == Knob::Kind::size && knob.owner >= inputs_with_own_sizes;
  });
  for (const Knob& knob : knobs_) {
    if (knob.kind == Knob::Kind::size) sizes_.push_back(knob);
    const bool is_factor = knob.kind == Knob::Kind::size || knob.kind == Knob::Kind::integer_param;
    if (is_factor && std::abs(knob.value) < 1e9) factors_.push_back(std::llround(knob.value));
  }
  const TensorType& output = signature_.outputs.front();
  factors_.insert(factors_.end(), output.shape.begin(), output.shape.end());
  factors_.push_back(bytes_of_element(signature_.inputs.front()));
  factors_.push_back(bytes_of_element(output));
  std::erase_if(factors_, [](int64_t factor) { return factor <= 1; });
  std::ranges::sort(factors_);
}

std::vector<Hint> HintMaker::for_integer(double operand, double wanted) const {
  std::vector<Hint> hints;
  for (const Knob& knob : knobs_) {
    if (!knob.is_real() && knob.value == operand) hints.push_back({knob.at(wanted)});
  }
  constexpr double largest = 0x1p40;
  if (operand < 1 || wanted < 1 || operand > largest || wanted > largest) return hints;
  const auto whole_operand = static_cast<int64_t>(operand);
  const auto whole_wanted = static_cast<int64_t>(wanted);
  add_for_output_sizes(whole_operand, whole_wanted, hints);
  add_for_products(whole_operand, whole_wanted, hints);
  add_for_rows(whole_operand, whole_wanted, hints);
  return hints;
}

// Changes one factor, so that the product reaches or passes the wanted value.
void HintMaker::add_for_products(int64_t operand, int64_t wanted, std::vector<Hint>& hints) const {
  for (const Knob& knob : sizes_) {
    const auto size = static_cast<int64_t>(knob.value);
    if (size == 0 || size == operand || operand % size != 0) continue;
    std::vector<int64_t> others = factors_;
    if (size > 1) others.erase(std::ranges::find(others, size));
    const int64_t rest = operand / size;
    // A size of 1 is a factor of everything, and would add nothing to a plain match.
    const bool is_plain_match = size == 1 && std::ranges::binary_search(others, operand);
    if (is_plain_match || !is_product(rest, others)) continue;
    const double quotient = static_cast<double>(wanted) / static_cast<double>(rest);
    hints.push_back({knob.at(wanted > operand ? std::ceil(quotient) : std::floor(quotient))});
  }
}

// Where the operand is the elements or the bytes of an input's last axes, one of them alone can
// make any wanted value.
void HintMaker::add_for_rows(int64_t operand, int64_t wanted, std::vector<Hint>& hints) const {
  for (size_t input = 0; input < std::min(signature_.inputs.size(), inputs_with_own_sizes);
       ++input) {
    const TensorType& type = signature_.inputs[input];
    Hint row;
    int64_t elements = 1;
    for (size_t axis = type.shape.size(); axis-- > 0;) {
      elements *= type.shape[axis];
      row.insert(row.begin(), {Knob::Kind::size, input, axis, 1});
      const bool is_in_bytes = operand == elements * bytes_of_element(type);
      if (row.size() < 2 || (operand != elements && !is_in_bytes)) continue;
      const int64_t length = wanted / (operand / elements);
      row.back().value = static_cast<double>(length);
      hints.push_back(row);
      break;
    }
  }
}

// An output's size mostly follows that of the first input on the same axis, by some stride.
void HintMaker::add_for_output_sizes(int64_t operand, int64_t wanted,
                                     std::vector<Hint>& hints) const {
  const Shape& input = signature_.inputs.front().shape;
  const Shape& output = signature_.outputs.front().shape;
  if (input.size() != output.size()) return;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (output[axis] != operand || input[axis] == operand) continue;
    const int64_t widest_stride = std::clamp<int64_t>((input[axis] + operand - 1) / operand, 1, 4);
    for (int64_t stride = 1; stride <= widest_stride; ++stride) {
      const int64_t size = input[axis] + stride * (wanted - operand);
      hints.push_back({{Knob::Kind::size, 0, axis, static_cast<double>(size)}});
    }
  }
}

std::vector<Hint> HintMaker::for_real(double operand, double wanted) const {
  std::vector<Hint> hints;
  // The kernel may have rounded a parameter to a float.
  constexpr double float_rounding = 0x1p-23;
  for (const Knob& knob : knobs_) {
    if (std::abs(knob.value - operand) > float_rounding * std::abs(operand)) continue;
    const double whole = wanted > operand ? std::ceil(wanted) : std::floor(wanted);
    hints.push_back({knob.at(knob.is_real() ? wanted : whole)});
  }
  return hints;
}

std::vector<Hint> HintMaker::for_unknown(double operand, double wanted) const {
  std::vector<Hint> hints;
  for (const Knob& size : sizes_) {
    hints.push_back({size.at(size.value + wanted - operand)});
    if (operand > 0) hints.push_back({size.at(std::ceil(size.value * wanted / operand))});
  }
  return hints;
}

std::vector<Hint> HintMaker::for_remainder(double operand) const {
  // Between them, multiples of nearly every tile's size.
  constexpr double round_sizes[] = {3 * 64, 3 * 5 * 7 * 16};
  std::vector<Hint> hints;
  for (const Knob& size : sizes_) {
    if (operand < 1 || size.value < operand) continue;
    if (size.value > 2 * operand) {
      hints.push_back({size.at(size.value - operand)});
    } else if (size.value == operand) {
      for (const double round_size : round_sizes) hints.push_back({size.at(round_size)});
    }
  }
  return hints;
}

std::vector<Knob> HintMaker::knobs_at(int64_t value) const {
  constexpr int64_t largest_usual_param = 16;
  std::vector<Knob> knobs;
  for (const Knob& knob : knobs_) {
    const bool is_unusual = knob.kind == Knob::Kind::integer_param && value > largest_usual_param;
    if (!knob.is_real() && !is_unusual) knobs.push_back(knob.at(static_cast<double>(value)));
  }
  return knobs;
}

std::vector<Hint> HintMaker::for_values(std::span<const int64_t> values) const {
  // Random edits give small values often enough.
  constexpr int64_t largest_small = 4;
  std::vector<Hint> hints;
  for (size_t i = 0; i < values.size(); ++i) {
    for (const Knob& knob : knobs_at(values[i])) {
      if (values[i] > largest_small) hints.push_back({knob});
      if (i == 0 || std::max(values[i - 1], values[i]) <= largest_small) continue;
      for (const Knob& other : knobs_at(values[i - 1])) {
        if (!is_same_knob(knob, other)) hints.push_back({other, knob});
      }
    }
  }
  return hints;
}

}  // namespace assay
