#include "reference/scans/recurrence.h"

#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <utility>

#include "framework/op/block.h"
#include "framework/tensor/stretch.h"

namespace assay {
namespace {

bool is_left_out(const Shape& shape) { return shape == Shape{0}; }

// Scans each head when it is first asked for. Threads may share it.
class Heads {
 public:
  Heads(const Call& call, ScanHead scan)
      : call_(call),
        scan_(scan),
        tokens_(call.outputs[0].shape[1]),
        heads_(call.outputs[1].shape[1]),
        y_width_(element_count(std::span(call.outputs[0].shape).subspan(2)) / heads_),
        state_width_(element_count(std::span(call.outputs[1].shape).subspan(2))),
        scanned_(call.outputs[1].shape[0] * heads_) {}

  Bounded element(size_t output, int64_t index) {
    if (output == 1) return part_of(index / state_width_, output, index % state_width_);
    const int64_t run = index / y_width_;
    const int64_t batch = run / heads_ / tokens_;
    const int64_t token = run / heads_ % tokens_;
    return part_of(batch * heads_ + run % heads_, output, token * y_width_ + index % y_width_);
  }

  // One of y for each head, unless y is empty, and then one of the state.
  int64_t block_count() const { return std::ssize(scanned_) * (tokens_ > 0 ? 2 : 1); }

  void compute(int64_t number, Block& block) {
    const int64_t head = number % std::ssize(scanned_);
    if (number < block_count() - std::ssize(scanned_)) {
      place(block, {.first = (head / heads_ * tokens_ * heads_ + head % heads_) * y_width_,
                    .rows = tokens_,
                    .length = y_width_,
                    .stride = heads_ * y_width_});
    } else {
      place(block, {.output = 1, .first = head * state_width_, .length = state_width_});
    }
    set_elements(block, [&](int64_t row, int64_t column) {
      return part_of(head, block.output, row * block.length + column);
    });
  }

 private:
  struct Scanned {
    std::once_flag once;
    HeadResult result;
    bool is_in_range = true;
  };

  // A bound is some u times the largest value on the way. A kernel that takes tokens in chunks
  // spreads an overflow or a NaN to earlier ones too, so nothing of such a head is compared.
  void scan(int64_t head, Scanned& scanned) const {
    scanned.result = scan_(call_, head / heads_, head % heads_);
    const double limit = 0x1p-24 * float_format(DType::f32).max;
    const auto is_in_range = [&](const Estimate& estimate) { return estimate.bound < limit; };
    scanned.is_in_range = std::ranges::all_of(scanned.result.y, is_in_range) &&
                          std::ranges::all_of(scanned.result.state, is_in_range);
  }

  Bounded part_of(int64_t head, size_t output, int64_t offset) {
    Scanned& scanned = scanned_[head];
    std::call_once(scanned.once, [&] { scan(head, scanned); });
    const Estimate& estimate = (output == 0 ? scanned.result.y : scanned.result.state)[offset];
    return {.value = estimate.value, .bound = estimate.bound, .ignored = !scanned.is_in_range};
  }

  Call call_;
  ScanHead scan_;
  int64_t tokens_;
  int64_t heads_;
  int64_t y_width_;
  int64_t state_width_;
  std::vector<Scanned> scanned_;
};

}  // namespace

const TensorType* given_input(const Signature& signature, size_t input) {
  if (input >= signature.inputs.size() || is_left_out(signature.inputs[input].shape))
    return nullptr;
  return &signature.inputs[input];
}

const Tensor* given_input(const Call& call, size_t input) {
  if (input >= call.inputs.size() || is_left_out(call.inputs[input].shape())) return nullptr;
  return &call.inputs[input];
}

void require_own_or_f32(const TensorType& type, std::string_view name, DType own) {
  require_dtype(type, name, {own, DType::f32});
}

TensorType resolve_state(const Signature& signature, size_t input, const Shape& shape) {
  const DType own = signature.inputs[0].dtype;
  const TensorType* state = given_input(signature, input);
  if (state == nullptr) return {own, shape};
  require_own_or_f32(*state, "state", own);
  require_shape(*state, "state", shape);
  return *state;
}

std::vector<double> reals_at(const Tensor& tensor, int64_t first, int64_t count) {
  std::vector<double> values(count);
  if (count > 0) read_reals(tensor, first, values);
  return values;
}

void for_each_decay_rate(const Shape& shape, Random& random,
                         const std::function<void(int64_t index, double rate)>& use) {
  constexpr int64_t tokens_of_a_rate = 100;
  const int64_t width = element_count(std::span(shape).subspan(3));
  std::vector<double> rates(shape[2]);
  for (int64_t token = 0, index = 0; token < shape[0] * shape[1]; ++token) {
    for (double& rate : rates) {
      if (token % shape[1] == 0 || random.one_in(tokens_of_a_rate)) {
        rate = std::ldexp(1, -static_cast<int>(random.integer(0, 9)));
      }
      for (int64_t i = 0; i < width; ++i) use(index++, rate * random.real(0.25, 1.75));
    }
  }
}

double WindowSum::push(double value) {
  sum_ += value - std::exchange(values_[next_], value);
  next_ = (next_ + 1) % values_.size();
  sum_ = std::max(sum_, value);  // whatever was cancelled
  return sum_;
}

double state_rounding(double size, int64_t elements, const Arithmetic& arithmetic) {
  if (!arithmetic.shortcuts.rounds(RoundingPoint::state)) return 0;
  const FloatFormat format = float_format(arithmetic.shortcuts.rounded_dtype);
  if (size > format.max) return HUGE_VAL;
  return format.unit * size + format.min_normal * std::sqrt(static_cast<double>(elements));
}

Oracle oracle_by_heads(const Call& call, ScanHead scan) {
  return [heads = std::make_shared<Heads>(call, scan)](size_t output, int64_t index) {
    return heads->element(output, index);
  };
}

BlockOracle blocks_by_heads(const Call& call, ScanHead scan) {
  const auto heads = std::make_shared<Heads>(call, scan);
  return {heads->block_count(),
          [heads](int64_t number, Block& block) { heads->compute(number, block); }};
}

}  // namespace assay
