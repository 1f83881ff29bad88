#include "benchmark/accuracy/pair_grid.h"

#include <assay/fill.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <numeric>

#include "benchmark/accuracy/error_meter.h"
#include "benchmark/accuracy/right_box.h"
#include "framework/support/parallel.h"
#include "report/accuracy_text.h"
#include "validation/contract.h"

namespace assay {
namespace {

using Bands = std::vector<RankRange>;

// The ranks at which a band of floats starts. Both zeros share one.
std::vector<Rank> float_band_starts(const InputOrder& order) {
  const FloatFormat format = float_format(order.dtype());
  std::vector<Rank> starts{order.rank(-0.0), order.rank(0.0) + 1, order.rank(-HUGE_VAL),
                           order.rank(HUGE_VAL) + 1};
  const auto add_from = [&](double size) {
    starts.insert(starts.end(), {order.rank(size), order.rank(-size) + 1});
  };
  add_from(HUGE_VAL);
  const int least = std::ilogb(format.min_normal);
  const int most = std::ilogb(format.max);
  for (int exponent = least; exponent <= most; ++exponent) {
    const bool is_near_an_end = exponent < least + 3 || exponent > most - 3;
    const bool has_band = std::abs(exponent) <= 16 || exponent % 8 == 0 || is_near_an_end;
    if (has_band) add_from(std::ldexp(1.0, exponent));
  }
  return starts;
}

Bands bands_of(const InputOrder& order, RankRange range) {
  std::vector<Rank> starts;
  if (is_float(order.dtype())) {
    starts = float_band_starts(order);
  } else {
    for (Rank start = 0; start <= range.last; start += order.binade()) starts.push_back(start);
  }
  std::erase_if(starts, [&](Rank start) { return start <= range.first || start > range.last; });
  starts.insert(starts.end(), {range.first, range.last + 1});
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  Bands bands;
  for (size_t i = 0; i + 1 < starts.size(); ++i) bands.push_back({starts[i], starts[i + 1] - 1});
  return bands;
}

struct Pairs {
  std::vector<Rank> a;
  std::vector<Rank> b;

  void add(Rank of_a, Rank of_b) {
    a.push_back(of_a);
    b.push_back(of_b);
  }
};

// All of them if they are few, or else the corners and others at random.
void add_pairs(RankRange a, RankRange b, int64_t count, Random& random, Pairs& pairs) {
  if (a.size() <= count / b.size()) {
    for (int64_t i = 0; i < a.size() * b.size(); ++i) {
      pairs.add(a.first + i / b.size(), b.first + i % b.size());
    }
    return;
  }
  for (const Rank end : {a.first, a.last}) {
    pairs.add(end, b.first);
    pairs.add(end, b.last);
  }
  for (int64_t i = 4; i < count; ++i) {
    const Rank of_a = random.integer(a.first, a.last);
    pairs.add(of_a, random.integer(b.first, b.last));
  }
}

class PairGrid {
 public:
  explicit PairGrid(const Subject& subject)
      : subject_(subject),
        contract_(contract_of(subject.task.kernel_info())),
        meter_(subject.bulk, contract_),
        orders_{InputOrder(subject.bulk.signature.inputs[0]),
                InputOrder(subject.bulk.signature.inputs[1])},
        ranges_{declared_ranks(subject.bulk, 0, contract_),
                declared_ranks(subject.bulk, 1, contract_)},
        bands_{bands_of(orders_[0], ranges_[0]), bands_of(orders_[1], ranges_[1])},
        cells_(bands_[0].size() * bands_[1].size()) {}

  size_t rows() const { return bands_[0].size(); }

  // Threads may measure different rows at once.
  void measure_row(size_t row, WorkerClient& worker) {
    const std::span<Cell> cells = std::span(cells_).subspan(row * columns(), columns());
    Random random(Random(subject_.task.settings->seed).bits() + row);
    Pairs pairs;
    for (size_t column = 0; column < columns(); ++column) {
      const Rank first = std::ssize(pairs.a);
      add_pairs(bands_[0][row], bands_[1][column], pairs_in_cell(), random, pairs);
      cells[column].ranks = {first, std::ssize(pairs.a) - 1};
      cells[column].inputs = cells[column].ranks.size();
    }
    std::vector<Rank> numbers(pairs.a.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    const auto batch = static_cast<size_t>(batch_size(subject_.bulk));
    for (size_t done = 0; done < numbers.size(); done += batch) {
      const auto part = [&](std::span<const Rank> all) {
        return all.subspan(done, std::min(batch, all.size() - done));
      };
      meter_.add(evaluate(subject_.task, subject_.bulk, {part(pairs.a), part(pairs.b)}, worker),
                 part(numbers), cells);
    }
  }

  Profile profile(WorkerClient& worker) const {
    Profile profile{subject_, meter_.scale()};
    const RightBox found = find_right_box(cells_, columns(), usual_box(), profile.scale);
    if (found.box) {
      for (size_t input = 0; input < 2; ++input) {
        const CellRange bands = (*found.box)[input];
        const RankRange right{bands_[input][bands.first].first, bands_[input][bands.last].last};
        profile.inputs.push_back({ranges_[input], right});
      }
      profile.right_cells = cells_in_box(cells_, columns(), *found.box);
    }
    if (const std::optional<WorstErrors> worst = worst_errors(found.faulty_cells)) {
      const char* const kind = found.box ? "it is wrong amid pairs on which it is right: "
                                         : "it is wrong on the op's usual values: ";
      profile.accuracy.faults = {kind + outcome_text(worst->ulp)};
    }
    profile.accuracy.specials = special_values(worker);
    summarize(cells_, profile);
    const auto pairs =
        static_cast<double>(ranges_[0].size()) * static_cast<double>(ranges_[1].size());
    profile.accuracy.exhaustive = static_cast<double>(profile.accuracy.inputs) == pairs;
    return profile;
  }

 private:
  size_t columns() const { return bands_[1].size(); }
  int64_t pairs_in_cell() const {
    return is_float(orders_[0].dtype()) ? 384 / subject_.thinning() : 4096;
  }

  size_t band_of(size_t input, double value) const {
    const Rank rank = orders_[input].rank(value);
    const auto is_before = [&](const RankRange& band) { return band.last < rank; };
    const auto place =
        std::ranges::partition_point(bands_[input], is_before) - bands_[input].begin();
    return std::min<size_t>(place, bands_[input].size() - 1);
  }

  // Every op takes positive values near 1. All quantized values are usual.
  Box usual_box() const {
    if (!is_float(orders_[0].dtype())) return {{{0, rows() - 1}, {0, columns() - 1}}};
    return {{{band_of(0, 0.25), band_of(0, 1)}, {band_of(1, 0.25), band_of(1, 1)}}};
  }

  std::vector<SpecialValue> special_values(WorkerClient& worker) const {
    if (!is_float(orders_[0].dtype())) return {};
    constexpr double inf = HUGE_VAL;
    constexpr std::array<std::pair<double, double>, 10> values{{{0, 0},
                                                                {0, 2},
                                                                {2, 0},
                                                                {-2, 0.5},
                                                                {inf, 2},
                                                                {2, inf},
                                                                {inf, inf},
                                                                {inf, -inf},
                                                                {NAN, 2},
                                                                {2, NAN}}};
    Pairs pairs;
    for (const auto& [a, b] : values) {
      const Rank of_a = orders_[0].rank(a);
      const Rank of_b = orders_[1].rank(b);
      if (ranges_[0].contains(of_a) && ranges_[1].contains(of_b)) pairs.add(of_a, of_b);
    }
    if (pairs.a.empty()) return {};
    return meter_.special_values(
        evaluate(subject_.task, subject_.bulk, {pairs.a, pairs.b}, worker));
  }

  const Subject& subject_;
  Contract contract_;
  ErrorMeter meter_;
  // For each input.
  std::array<InputOrder, 2> orders_;
  std::array<RankRange, 2> ranges_;
  std::array<Bands, 2> bands_;
  Cells cells_;  // a row for each band of the first input
};

}  // namespace

Profile measure_pairs(const Subject& subject, std::span<Workers> workers,
                      const std::function<void(double)>& advance) {
  PairGrid grid(subject);
  const Backend& backend = *subject.task.backend;
  std::atomic<size_t> done = 0;
  parallel_for(static_cast<int64_t>(grid.rows()), workers.size(), [&](int64_t row, size_t thread) {
    grid.measure_row(row, workers[thread].of(backend));
    const auto share = static_cast<double>(++done) / static_cast<double>(grid.rows());
    if (thread == 0) advance(share);
  });
  return grid.profile(workers[0].of(backend));
}

}  // namespace assay
