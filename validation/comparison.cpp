#include "validation/comparison.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/op/indexing.h"
#include "framework/support/parallel.h"
#include "framework/support/text.h"
#include "validation/error_map.h"
#include "validation/error_statistics.h"

namespace assay {
namespace {

using Counting = ErrorStatistics::Counting;

// What some or all of the elements of one output have shown.
struct alignas(64) Tally {
  struct Worst {
    double ratio = 0;
    int64_t index = 0;
    Bounded expected = {};
  };

  ErrorStatistics statistics;
  int64_t compared = 0;
  int64_t wrong = 0;
  int64_t first_wrong = INT64_MAX;
  Worst worst = {};

  bool is_worst(double ratio, int64_t index) const {
    return ratio > worst.ratio || (ratio == worst.ratio && index < worst.index);
  }

  // Consecutive elements, from the flat index `first` on.
  void add(int64_t first, std::span<const Bounded> expected, std::span<const double> ratios) {
    compared += std::ssize(expected);
    const double least_of_note = std::min(worst.ratio, 1.0);
    for (int64_t i = 0; i < std::ssize(expected); ++i) {
      if (ratios[i] <= least_of_note) continue;
      if (is_worst(ratios[i], first + i)) worst = {ratios[i], first + i, expected[i]};
      if (ratios[i] <= 1) continue;
      ++wrong;
      first_wrong = std::min(first_wrong, first + i);
    }
  }

  void merge(const Tally& other) {
    statistics.merge(other.statistics);
    compared += other.compared;
    wrong += other.wrong;
    first_wrong = std::min(first_wrong, other.first_wrong);
    if (is_worst(other.worst.ratio, other.worst.index)) worst = other.worst;
  }
};

// The answer that an element fits best, and its ratio. One that lies between them has no error.
struct Fit {
  double ratio;
  const Bounded* answer;
};

Fit best_fit(const Comparison& comparison, const ElementRule& rule, const Bounded& expected,
             std::span<const Bounded> alternatives, const OutputElement& got) {
  Fit best{rule.error_ratio(expected, got), &expected};
  for (const Bounded& other : alternatives) {
    if (comparison.accepts_between && lies_between(expected, other, got)) return {0, nullptr};
    const double ratio = rule.error_ratio(other, got);
    if (ratio < best.ratio) best = {ratio, &other};
  }
  return best;
}

// One pass over all the outputs.
class Pass {
 public:
  Pass(const Comparison& comparison, std::span<const Tensor> actual, Counting counting);

  const Tally& tally(size_t output) const { return tallies_[0][output]; }
  std::optional<Excess> tile_excess(size_t output) const {
    return tiles_[output] ? tiles_[output]->excess() : std::nullopt;
  }

 private:
  static constexpr int64_t piece_length = 256;

  void add_block(const Block& block, std::span<const Block* const> others, Tally& tally);

  const Comparison& comparison_;
  const Tolerance& tolerance_;
  std::span<const Tensor> actual_;
  std::vector<std::vector<Tally>> tallies_;       // of each thread, for each output
  std::vector<std::optional<TileErrors>> tiles_;  // for each output
};

Pass::Pass(const Comparison& comparison, std::span<const Tensor> actual, Counting counting)
    : comparison_(comparison),
      tolerance_(comparison.tolerance),
      actual_(actual),
      tallies_(comparison.answers.threads()),
      tiles_(actual.size()) {
  for (size_t output = 0; output < actual.size(); ++output) {
    const TensorType& type = actual[output].type();
    for (std::vector<Tally>& of_thread : tallies_) {
      of_thread.push_back({ErrorStatistics(type.dtype, tolerance_.slack, counting)});
    }
    if (tolerance_.statistical && tolerance_.narrow_accumulator && is_float(type.dtype)) {
      tiles_[output].emplace(type, tolerance_.slack);
    }
  }

  Answers::Reader answers(comparison.answers);
  std::vector<Answers::Reader> alternatives;
  for (Answers* other : comparison.alternatives) alternatives.emplace_back(*other);
  parallel_for(comparison.answers.block_count(), tallies_.size(),
               [&](int64_t number, size_t thread) {
                 const Block& block = answers.block(number, thread);
                 std::vector<const Block*> others;
                 for (Answers::Reader& other : alternatives)
                   others.push_back(&other.block(number, thread));
                 add_block(block, others, tallies_[thread][block.output]);
               });
  for (size_t thread = 1; thread < tallies_.size(); ++thread) {
    for (size_t output = 0; output < actual.size(); ++output) {
      tallies_[0][output].merge(tallies_[thread][output]);
    }
  }
}

void Pass::add_block(const Block& block, std::span<const Block* const> others, Tally& tally) {
  const Tensor& actual = actual_[block.output];
  const ElementRule rule(actual.dtype(), tolerance_);
  std::optional<TileErrors>& tiles = tiles_[block.output];
  std::vector<OutputElement> got(std::min(piece_length, block.length));
  std::vector<double> ratios(got.size());
  std::vector<Bounded> alternatives(others.size());

  const auto add_piece = [&](int64_t first, int64_t offset, int64_t count) {
    const auto add_error = [&](const Bounded* answer, int64_t i) {
      if (!tolerance_.statistical || answer == nullptr || answer->rms == 0) return;
      const auto add = [&](const Bounded& sized) {
        tally.statistics.add(sized, got[i]);
        if (tiles) tiles->add(sized, got[i], first + i);
      };
      if (tolerance_.declares_errors()) return add(rule.for_statistics(*answer, got[i]));
      add(*answer);
    };
    const std::span<const Bounded> expected = std::span(block.elements).subspan(offset, count);
    read_elements(actual, first, std::span(got).first(count));
    if (others.empty()) {
      rule.error_ratios(expected, got, ratios);
      for (int64_t i = 0; i < count; ++i) add_error(&expected[i], i);
    } else {
      for (int64_t i = 0; i < count; ++i) {
        for (size_t j = 0; j < others.size(); ++j)
          alternatives[j] = others[j]->elements[offset + i];
        const Fit fit = best_fit(comparison_, rule, expected[i], alternatives, got[i]);
        ratios[i] = fit.ratio;
        add_error(fit.answer, i);
      }
    }
    tally.add(first, expected, ratios);
  };
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t done = 0; done < block.length; done += piece_length) {
      add_piece(block.first + row * block.stride + done, row * block.length + done,
                std::min(piece_length, block.length - done));
    }
  }
}

// " for a = 1, b = -2", in stored units, for an op that works element by element.
std::string inputs_text(const Comparison& comparison, const Shape& shape, int64_t index) {
  const Op& op = *comparison.test_case.op;
  if (op.family != "unary" && op.family != "binary" && op.family != "convert") return "";
  std::vector<std::string> parts;
  for (size_t i = 0; i < comparison.inputs.size(); ++i) {
    const Tensor& input = comparison.inputs[i];
    if (is_block(input.dtype()) || !broadcasts_to(input.shape(), shape)) return "";
    const OutputElement element = element_at(input, broadcast_view(input.shape(), shape)(index));
    const std::string value = is_float(input.dtype())
                                  ? fmt::to_string(static_cast<float>(element.stored))
                                  : fmt::to_string(element.integer);
    parts.push_back(input_name(op, i) + " = " + value);
  }
  return fmt::format(" for {}", fmt::join(parts, ", "));
}

// A pass keeps no list of its wrong elements, so the few that a map shows are judged again.
std::string map_of(const Comparison& comparison, size_t output, const Tensor& actual,
                   int64_t first_wrong) {
  const ElementRule rule(actual.dtype(), comparison.tolerance);
  const Oracle oracle = comparison.answers.oracle();
  std::vector<Oracle> others;
  for (const Answers* other : comparison.alternatives) others.push_back(other->oracle());
  return error_map(actual.shape(), first_wrong, [&](int64_t index) {
    if (index <= first_wrong) return index == first_wrong;
    const Bounded expected = oracle(output, index);
    const OutputElement got = element_at(actual, index);
    std::vector<Bounded> alternatives;
    for (const Oracle& other : others) alternatives.push_back(other(output, index));
    return best_fit(comparison, rule, expected, alternatives, got).ratio > 1;
  });
}

Verdict wrong_elements(const Comparison& comparison, size_t output, const Tensor& actual,
                       const Tally& tally) {
  const bool sampled = tally.compared < actual.size();
  const Tally::Worst& worst = tally.worst;
  const std::string mismatch =
      ElementRule(actual.dtype(), comparison.tolerance)
          .describe_mismatch(worst.expected, element_at(actual, worst.index));
  return {.status = Status::fail,
          .message = fmt::format("{} of {}{} elements {} wrong; the worst is {}: {}{}", tally.wrong,
                                 tally.compared, sampled ? " sampled" : "",
                                 tally.wrong == 1 ? "is" : "are",
                                 position_text(actual.shape(), worst.index), mismatch,
                                 inputs_text(comparison, actual.shape(), worst.index)),
          .error_ratio = worst.ratio,
          .wrong_elements = tally.wrong,
          .error_map = sampled ? "" : map_of(comparison, output, actual, tally.first_wrong)};
}

std::optional<Excess> overall_excess(const Comparison& comparison, std::span<const Tensor> actual,
                                     size_t output, const Tally& tally) {
  if (!tally.statistics.excess()) return std::nullopt;
  return Pass(comparison, actual, Counting::distinct_elements).tally(output).statistics.excess();
}

// Whether the wrong elements are wrong only by the limit that random inputs set on an error.
bool is_within_worst_case(Comparison comparison, std::span<const Tensor> actual, size_t output,
                          const Tally::Worst& worst) {
  comparison.tolerance.statistical = false;
  const ElementRule rule(actual[output].dtype(), comparison.tolerance);
  if (rule.error_ratio(worst.expected, element_at(actual[output], worst.index)) > 1) return false;
  return Pass(comparison, actual, Counting::every_element).tally(output).wrong == 0;
}

Verdict judge_output(const Comparison& comparison, std::span<const Tensor> actual, size_t output,
                     const Pass& pass) {
  const Tally& tally = pass.tally(output);
  if (tally.wrong > 0) {
    Verdict verdict = wrong_elements(comparison, output, actual[output], tally);
    // Where precision is lost everywhere, that says more than any one element.
    if (tally.statistics.excess() &&
        is_within_worst_case(comparison, actual, output, tally.worst)) {
      if (const std::optional<Excess> excess = overall_excess(comparison, actual, output, tally)) {
        verdict.message = excess->message + " For random inputs, " + verdict.message;
      }
    }
    return verdict;
  }
  std::optional<Excess> excess = overall_excess(comparison, actual, output, tally);
  if (!excess) excess = pass.tile_excess(output);
  if (!excess) return {.error_ratio = tally.worst.ratio};
  return {.status = Status::fail, .message = excess->message, .error_ratio = excess->ratio};
}

}  // namespace

Verdict compare(const Comparison& comparison, std::span<const Tensor> actual) {
  const Op& op = *comparison.test_case.op;
  const Pass pass(comparison, actual, Counting::every_element);
  Verdict overall{.error_ratio = 0};
  for (size_t output = 0; output < actual.size() && overall.status == Status::pass; ++output) {
    const int64_t compared = pass.tally(output).compared;
    if (!comparison.answers.sampled() && compared != actual[output].size()) {
      refuse("the block_oracle of {} gives {} elements of {}, which has {}", op.name, compared,
             op.outputs[output].name, actual[output].size());
    }
    Verdict verdict = judge_output(comparison, actual, output, pass);
    if (verdict.status == Status::pass) {
      overall.error_ratio = std::max(overall.error_ratio, verdict.error_ratio);
      continue;
    }
    overall = std::move(verdict);
    overall.worst_element = pass.tally(output).worst.index;
    if (actual.size() > 1) {
      overall.message = "output " + op.outputs[output].name + ": " + overall.message;
    }
  }
  if (pass.tally(0).compared < actual[0].size()) overall.sampled = pass.tally(0).compared;
  return overall;
}

}  // namespace assay
