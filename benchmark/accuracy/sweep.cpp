#include "benchmark/accuracy/sweep.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "framework/support/parallel.h"
#include "validation/contract.h"

namespace assay {
namespace {

Cells parts_of(RankRange whole) {
  constexpr int64_t most_parts = 512;
  const int64_t width = (whole.size() + most_parts - 1) / most_parts;
  Cells parts;
  for (Rank first = whole.first; first <= whole.last; first += width) {
    parts.push_back({{first, std::min(first + width - 1, whole.last)}});
  }
  return parts;
}

}  // namespace

Sweep::Sweep(Subject subject, std::span<Workers> workers)
    : subject_(std::move(subject)),
      workers_(workers),
      order_(subject_.bulk.signature.inputs[0]),
      range_(declared_ranks(subject_.bulk, 0, contract_of(subject_.task.kernel_info()))),
      meter_(subject_.bulk, contract_of(subject_.task.kernel_info())),
      sampler_(order_, subject_.task.settings->seed, subject_.thinning()),
      cells_(first_cells(order_, range_)) {}

void Sweep::run(const Case& fitted, std::span<const Rank> ranks, std::span<Cell> cells,
                size_t thread) {
  while (!ranks.empty()) {
    const std::span<const Rank> batch =
        ranks.first(std::min(std::ssize(ranks), batch_size(fitted)));
    meter_.add(evaluate(subject_.task, fitted, {batch}, worker(thread)), batch, cells);
    ranks = ranks.subspan(batch.size());
  }
}

void Sweep::measure_cells(std::span<Cell> cells, bool exhaustive, size_t thread) {
  std::vector<Rank> ranks;
  for (Cell& cell : cells) {
    const auto before = std::ssize(ranks);
    if (exhaustive) {
      ranks.resize(before + cell.ranks.size());
      std::iota(ranks.begin() + before, ranks.end(), cell.ranks.first);
    } else {
      sampler_.add_sample(cell.ranks, ranks);
    }
    cell.inputs = std::ssize(ranks) - before;
  }
  run(subject_.bulk, ranks, cells, thread);
  for (Cell& cell : cells) cell.of_bulk = cell.errors();
}

bool Sweep::tail_differs() {
  if (!subject_.tail) return false;
  const std::vector<Rank> ranks = sampler_.tail_probe(range_);
  const Tensor of_bulk = evaluate(subject_.task, subject_.bulk, {ranks}, worker(0)).outputs;
  const Tensor of_tail = evaluate(subject_.task, *subject_.tail, {ranks}, worker(0)).outputs;
  for (int64_t i = 0; i < of_bulk.size(); ++i) {
    const bool are_nan = std::isnan(of_bulk.stored(i)) && std::isnan(of_tail.stored(i));
    if (of_bulk.stored(i) != of_tail.stored(i) && !are_nan) return true;
  }
  return false;
}

// These inputs may have been counted already, so only their errors are kept.
void Sweep::measure_tails(std::span<Cell> cells) {
  if (!has_own_tail_) return;
  std::vector<Rank> ranks;
  for (const Cell& cell : cells) sampler_.add_tail_sample(cell.ranks, ranks);
  const Cells before(cells.begin(), cells.end());
  run(*subject_.tail, ranks, cells, 0);
  for (size_t i = 0; i < cells.size(); ++i) {
    for (const auto count :
         {&Cell::beyond_bound, &Cell::beyond_contract, &Cell::flushed, &Cell::overflowed}) {
      if (before[i].*count > 0) cells[i].*count = before[i].*count;
    }
  }
}

void Sweep::measure(bool exhaustive, const std::function<void(double)>& advance) {
  // The last run of a thread's turn is partly wasted, so a turn has several.
  const int64_t least_inputs = 4 * batch_size(subject_.bulk);
  std::vector<std::span<Cell>> turns;
  int64_t inputs = 0;
  size_t first = 0;
  for (size_t next = 1; next <= cells_.size(); ++next) {
    const RankRange ranks = cells_[next - 1].ranks;
    inputs += exhaustive ? ranks.size() : sampler_.sample_size(ranks);
    if (inputs < least_inputs && next < cells_.size()) continue;
    turns.push_back(std::span(cells_).subspan(first, next - first));
    first = next;
    inputs = 0;
  }
  std::atomic<size_t> done = 0;
  parallel_for(std::ssize(turns), workers_.size(), [&](int64_t number, size_t thread) {
    measure_cells(turns[number], exhaustive, thread);
    const auto share = static_cast<double>(++done) / static_cast<double>(turns.size());
    if (thread == 0) advance(share);
  });
  has_own_tail_ = tail_differs();
  measure_tails(cells_);
}

void Sweep::split(std::vector<size_t> places) {
  std::ranges::sort(places, std::greater());
  places.erase(std::unique(places.begin(), places.end()), places.end());
  for (const size_t place : places) {
    Cells parts = parts_of(cells_[place].ranks);
    measure_cells(parts, /*exhaustive=*/true, 0);
    measure_tails(parts);
    const auto after = cells_.erase(cells_.begin() + static_cast<ptrdiff_t>(place));
    cells_.insert(after, parts.begin(), parts.end());
  }
}

std::vector<SpecialValue> Sweep::measure_specials() {
  if (!is_float(order_.dtype())) return {};
  const FloatFormat format = float_format(order_.dtype());
  const double least = 2 * format.unit * format.min_normal;
  std::vector<Rank> ranks;
  for (const double x : {-HUGE_VAL, -format.max, -least, -0.0, 0.0, least, format.min_normal,
                         format.max, HUGE_VAL, double{NAN}}) {
    const Rank rank = order_.rank(x);
    if (range_.contains(rank) && (ranks.empty() || rank > ranks.back())) ranks.push_back(rank);
  }
  if (ranks.empty()) return {};
  return meter_.special_values(evaluate(subject_.task, subject_.bulk, {ranks}, worker(0)));
}

bool Sweep::is_exhaustive() const {
  return std::ranges::all_of(cells_,
                             [](const Cell& cell) { return cell.inputs == cell.ranks.size(); });
}

}  // namespace assay
