#include "validation/answers.h"

#include <algorithm>

#include "framework/op/block.h"
#include "framework/support/parallel.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// Past these a case is sampled. Either takes an oracle about three minutes of one core.
constexpr double most_flops_in_blocks = 0x1p42;
constexpr double most_flops_one_by_one = 0x1p36;
// Under these, the block form and further threads cost more than they save.
constexpr double least_work_in_blocks = 0x1p17;
constexpr double least_work_in_threads = 0x1p24;

int64_t output_elements(const Call& call) {
  int64_t count = 0;
  for (const TensorType& output : call.outputs) count += output.size();
  return count;
}

// In operations. Making and comparing an element takes as long as several.
double work_of(const Call& call, double flops) {
  return flops + 16 * static_cast<double>(output_elements(call));
}

// Short enough for the cache, and for threads to share a few long sums.
int64_t stretch_length(const Shape& shape, double element_flops) {
  constexpr double stretch_flops = 0x1p22;
  constexpr int64_t usual_length = 4096;
  constexpr int64_t longest_whole_row = 1 << 17;
  // An oracle may analyse a row once for all its elements, so two threads should not share one.
  const int64_t row = shape.empty() ? 1 : std::max<int64_t>(shape.back(), 1);
  const int64_t wanted =
      row > longest_whole_row ? usual_length : row * std::max<int64_t>(usual_length / row, 1);
  const double affordable = stretch_flops / std::max(element_flops, 1.0);
  return static_cast<int64_t>(std::clamp(affordable, 1.0, static_cast<double>(wanted)));
}

std::vector<Stretch> whole_outputs(const Call& call, double flops) {
  const auto elements = static_cast<double>(std::max<int64_t>(output_elements(call), 1));
  std::vector<Stretch> stretches;
  for (size_t output = 0; output < call.outputs.size(); ++output) {
    const int64_t size = call.outputs[output].size();
    const int64_t length = stretch_length(call.outputs[output].shape, flops / elements);
    for (int64_t first = 0; first < size; first += length) {
      stretches.push_back({output, first, std::min(length, size - first)});
    }
  }
  return stretches;
}

// The plain oracle's answers, where the blocks of `layout` lie.
BlockOracle in_blocks_of(const BlockOracle& layout, const Op& op, const Call& call) {
  const auto compute = [layout, &op, call](int64_t number, Block& block) {
    layout.compute(number, block);
    const Oracle oracle = op.oracle(call);
    for (int64_t i = 0; i < std::ssize(block.elements); ++i) {
      block.elements[i] = oracle(block.output, flat_index(block, i));
    }
  };
  return {layout.count, compute};
}

}  // namespace

Answers::Answers(const Case& test_case, const Call& call,
                 const std::function<std::vector<Stretch>()>& sample)
    : case_(test_case), call_(call), flops_(case_cost(test_case).flops) {
  const int64_t elements = output_elements(call);
  const bool suits_blocks = elements > 0 && work_of(call, flops_) >= least_work_in_blocks &&
                            flops_ <= most_flops_in_blocks;
  if (case_.op->block_oracle && suits_blocks) blocks_ = case_.op->block_oracle(call_);
  if (blocks_.count == 0) {
    sampled_ = flops_ > most_flops_one_by_one;
    stretches_ = sampled_ ? sample() : whole_outputs(call, flops_);
  }
  if (sampled_ || elements <= most_kept_elements) kept_.resize(block_count());
}

Call Answers::call_on(std::span<const Tensor> inputs, std::optional<ActivationRule> rule) const {
  Call call{inputs, call_.params, call_.outputs, call_.arithmetic, call_.actual};
  call.arithmetic.shortcuts.activations = rule;
  return call;
}

Answers Answers::on_inputs(std::span<const Tensor> inputs,
                           std::optional<ActivationRule> rule) const {
  const Call call = call_on(inputs, rule);
  Answers other(case_, call, [this] { return stretches_; });
  // A block form may leave values that are not finite to the plain oracle.
  if (blocks_.count > 0 && other.blocks_.count == 0) {
    other.blocks_ = in_blocks_of(blocks_, *case_.op, call);
    other.sampled_ = false;
  }
  if (other.block_count() != block_count()) {
    refuse("the block_oracle of {} divides its output by the values of its inputs", case_.op->name);
  }
  other.kept_.clear();
  return other;
}

int64_t Answers::block_count() const {
  return blocks_.count > 0 ? blocks_.count : std::ssize(stretches_);
}

size_t Answers::threads() const {
  return work_of(call_, flops_) < least_work_in_threads ? 1 : most_threads();
}

const Block& Answers::Reader::block(int64_t number, size_t thread) {
  ThreadState& state = threads_[thread];
  const bool keeps = !answers_.kept_.empty();
  Block& block = keeps ? answers_.kept_[number] : state.block;
  if (keeps && !block.elements.empty()) return block;
  if (answers_.blocks_.count > 0) {
    answers_.blocks_.compute(number, block);
    return block;
  }
  if (!state.oracle) state.oracle = answers_.oracle();
  const Stretch& stretch = answers_.stretches_[number];
  place(block, {.output = stretch.output, .first = stretch.first, .length = stretch.length});
  set_elements(block, [&](int64_t, int64_t column) {
    return state.oracle(stretch.output, stretch.first + column);
  });
  return block;
}

}  // namespace assay
