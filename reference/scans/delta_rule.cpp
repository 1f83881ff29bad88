#include "reference/scans/delta_rule.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace assay {
namespace {

// A chunked kernel takes a decay as exp(G[t] - G[s]), where G sums its chunk's logarithms. This is
// the error of both sums in a tree of 64, and of a change of base, in u times the sum.
constexpr double tree_error = 2 * (6 + 1);

double norm_of(std::span<const double> vector) {
  return std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
}

std::vector<double> sizes_of(std::vector<double> values) {
  for (double& value : values) value = std::abs(value);
  return values;
}

// Of a decay's exponentials, of which a chunk may have two, and their products, in u.
double decay_roundings(const Arithmetic& arithmetic) {
  return 2 * (exp_error(0) + excess_error(Function::exp, arithmetic) + multiply_error);
}

}  // namespace

void Columns::scale_rows(std::span<const double> factors) {
  double* row = values_.data();
  for (const double factor : factors) {
    for (int64_t column = 0; column < columns_; ++column) row[column] *= factor;
    row += columns_;
  }
}

std::vector<double> Columns::read(std::span<const double> key) const {
  std::vector<double> sums(columns_);
  const double* row = values_.data();
  for (const double weight : key) {
    for (int64_t column = 0; column < columns_; ++column) sums[column] += weight * row[column];
    row += columns_;
  }
  return sums;
}

void Columns::write(std::span<const double> key, std::span<const double> multiples) {
  double* row = values_.data();
  for (const double weight : key) {
    for (int64_t column = 0; column < columns_; ++column) row[column] += weight * multiples[column];
    row += columns_;
  }
}

void Columns::set_row(int64_t row, std::span<const double> values) {
  std::ranges::copy(values, values_.begin() + row * columns_);
}

void Columns::set_column(int64_t column, std::span<const double> values) {
  for (int64_t row = 0; row < std::ssize(values); ++row) {
    values_[row * columns_ + column] = values[row];
  }
}

std::vector<double> Columns::norms() const {
  std::vector<double> norms(columns_);
  for (const double* row = values_.data(); row != values_.data() + values_.size();
       row += columns_) {
    for (int64_t column = 0; column < columns_; ++column)
      norms[column] += row[column] * row[column];
  }
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

DeltaRule::DeltaRule(Sizes sizes, std::span<const double> state, bool corrects,
                     const Arithmetic& arithmetic)
    : sizes_(sizes),
      corrects_(corrects),
      arithmetic_(arithmetic),
      window_(std::clamp<int64_t>(sizes.tokens, 1, longest_chunk)),
      state_(sizes.key, sizes.value),
      decayed_keys_(sizes.key, window_),
      corrected_keys_(sizes.key, window_),
      write_sizes_(window_, sizes.value),
      target_sizes_(window_, sizes.value),
      solution_sizes_(window_, sizes.value),
      slowest_decays_(window_) {
  std::ranges::copy(state, state_.values().begin());
  for (const double norm : state_.norms()) {
    tracks_.push_back({.peak = norm});
    undecayed_ = std::max(undecayed_, norm);
  }
}

void DeltaRule::take(const Token& token) {
  decay(token);
  const double key_norm = norm_of(token.key);
  std::vector<double> written = token.value;
  if (corrects_) {
    note_misses(token, key_norm);
    std::ranges::transform(written, state_.read(token.key), written.begin(), std::minus());
  }
  for (double& value : written) value *= token.beta;
  state_.write(token.key, written);
  note_write(key_norm, written);
  ++taken_;
}

void DeltaRule::decay(const Token& token) {
  std::vector<double> factors = token.log_decays;
  for (double& factor : factors) factor = std::exp(factor);
  const double slowest = std::ranges::max(factors);
  factors.resize(sizes_.key, slowest);
  for (Columns* columns : {&state_, &decayed_keys_, &corrected_keys_}) columns->scale_rows(factors);
  for (double& since : slowest_decays_) since *= slowest;

  const double steepest = std::ranges::max(sizes_of(token.log_decays));
  const double chunk_sum = log_decays_.push(steepest);
  // The difference of two sums is rounded, and so is its change of base, for each exponential.
  constexpr double of_argument = 6;
  chunk_roundings_ = static_cast<double>(std::min(taken_ + 1, longest_chunk)) +
                     decay_roundings(arithmetic_) + of_argument * chunk_sum;
  // An error in G is one in this token's decay, the same for every term.
  const double of_held = decay_roundings(arithmetic_) + tree_error * chunk_sum;
  const double of_recent = add_error + of_argument * steepest;
  for (Track& track : tracks_) {
    const double roundings = of_held * track.peak + of_recent * track.recent;
    track.drift = slowest * (track.drift + arithmetic_.format.unit * roundings);
    track.misses *= slowest * slowest;
    track.peak *= slowest;
    track.recent *= slowest;
  }
}

// A chunk finds its writes w from (I + A)·w = β·(v − k·S), with the state S at its start: by
// substitution, or as a product with the inverse. Whatever it rounds acts as a miss in reading the
// state. The entries of A and of its inverse do not depend on where the chunk starts.
void DeltaRule::note_misses(const Token& token, double key_norm) {
  const double beta = std::abs(token.beta);
  std::vector<double> overlaps = corrected_keys_.read(token.key);
  const std::vector<double> of_inverse = target_sizes_.read(sizes_of(overlaps));
  const std::vector<double> of_earlier =
      solution_sizes_.read(sizes_of(decayed_keys_.read(token.key)));
  for (double& overlap : overlaps) overlap *= -token.beta;
  corrected_keys_.write(token.key, overlaps);
  corrected_keys_.set_column(slot(), token.key);
  decayed_keys_.set_column(slot(), token.key);

  const auto depth = static_cast<double>(sizes_.key);
  constexpr double difference_and_beta = add_error + 2 * multiply_error;
  const double of_solving = depth + 2 * chunk_roundings_ + difference_and_beta;
  // With βk·k in [0, 2) the write magnifies no error, and a miss m adds at most β·m²/(2 − βk·k) to
  // the square of one.
  const double strength = token.beta * key_norm * key_norm;
  const bool contracts = token.beta >= 0 && strength <= 1.9;
  const double growth = std::max(1.0, std::abs(1 - strength));
  std::vector<double> targets(sizes_.value);
  std::vector<double> solutions(sizes_.value);
  for (int64_t column = 0; column < sizes_.value; ++column) {
    Track& track = tracks_[column];
    const double target = std::abs(token.value[column]) + key_norm * track.peak;
    const double solution = target + of_inverse[column];
    targets[column] = beta * target;
    solutions[column] = beta * solution;
    const double miss = arithmetic_.format.unit * (of_solving * (solution + of_earlier[column]) +
                                                   depth * key_norm * track.recent) +
                        2 * depth * arithmetic_.format.min_normal;
    if (contracts) {
      track.misses += beta * miss * miss / (2 - strength);
    } else {
      track.misses *= growth * growth;
      track.drift = growth * track.drift + beta * key_norm * miss;
    }
  }
  target_sizes_.set_row(slot(), targets);
  solution_sizes_.set_row(slot(), solutions);
}

void DeltaRule::note_write(double key_norm, std::span<const double> written) {
  std::vector<double> sizes;
  for (const double value : written) sizes.push_back(key_norm * std::abs(value));
  write_sizes_.set_row(slot(), sizes);
  slowest_decays_[slot()] = 1;
  const std::vector<double> recent = write_sizes_.read(slowest_decays_);
  const std::vector<double> norms = state_.norms();
  const double of_write = decay_roundings(arithmetic_) + 2 * multiply_error + add_error;
  const double flushed = 3 * arithmetic_.format.min_normal * std::sqrt(sizes_.key);
  for (int64_t column = 0; column < sizes_.value; ++column) {
    Track& track = tracks_[column];
    track.peak = std::max(norms[column], track.peak);
    track.recent = recent[column];
    track.drift += arithmetic_.format.unit * (of_write * sizes[column] + norms[column]) + flushed;
    track.drift += state_rounding(norms[column] + column_error(track, 0), sizes_.key, arithmetic_);
  }
  if (!sizes.empty()) undecayed_ += std::ranges::max(sizes);
}

// With that of a last sum, in which the start of the chunk and its writes are separate terms.
double DeltaRule::column_error(const Track& track, double roundings) const {
  const double of_sum = arithmetic_.format.unit * roundings * (track.peak + track.recent);
  const double of_flushed_decays = arithmetic_.format.min_normal * undecayed_;
  return track.drift + std::sqrt(track.misses) + of_sum + of_flushed_decays;
}

void DeltaRule::read(std::span<const double> query, double scale, std::vector<Estimate>& y) const {
  constexpr double of_scale = 2 * ulp::sqrt + divide_error + multiply_error;
  const auto depth = static_cast<double>(sizes_.key);
  const double gain = std::abs(scale) * norm_of(query);
  const double flushed = 2 * depth * arithmetic_.format.min_normal * (1 + std::abs(scale));
  const std::vector<double> sums = state_.read(query);
  for (int64_t column = 0; column < sizes_.value; ++column) {
    const double error = column_error(tracks_[column], depth + chunk_roundings_ + multiply_error);
    const double value = scale * sums[column];
    y.push_back({value, gain * error + rounded(value, of_scale, arithmetic_).bound + flushed});
  }
}

std::vector<Estimate> DeltaRule::state() const {
  std::vector<Estimate> state;
  for (const double value : state_.values()) {
    state.push_back({value, column_error(tracks_[state.size() % sizes_.value], 0)});
  }
  return state;
}

}  // namespace assay
