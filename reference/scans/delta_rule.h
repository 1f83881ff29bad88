// One head of the gated delta rule, with a running bound. docs/scans.md derives it.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <span>
#include <vector>

#include "reference/scans/recurrence.h"

namespace assay {

// Columns that decay, are read and are written together, as those of the state are.
class Columns {
 public:
  Columns(int64_t rows, int64_t columns) : columns_(columns), values_(rows * columns) {}

  std::span<double> values() { return values_; }
  std::span<const double> values() const { return values_; }
  void scale_rows(std::span<const double> factors);
  // Each column's dot product with `key`.
  std::vector<double> read(std::span<const double> key) const;
  // Adds to each column its multiple of `key`.
  void write(std::span<const double> key, std::span<const double> multiples);
  void set_row(int64_t row, std::span<const double> values);
  void set_column(int64_t column, std::span<const double> values);
  std::vector<double> norms() const;

 private:
  int64_t columns_;
  std::vector<double> values_;
};

class DeltaRule {
 public:
  // A chunked kernel takes at most so many tokens at a time.
  static constexpr int64_t longest_chunk = 64;

  struct Token {
    std::vector<double> key;
    std::vector<double> value;
    std::vector<double> log_decays;  // one, or one for each element of the key
    double beta = 1;
  };

  struct Sizes {
    int64_t tokens, key, value;
  };

  // `state` is [key, value], or empty for zeros. A rule that `corrects` writes what the state lacks
  // of a value, and not the value.
  DeltaRule(Sizes sizes, std::span<const double> state, bool corrects,
            const Arithmetic& arithmetic);

  void take(const Token& token);
  // Appends scale · query · state.
  void read(std::span<const double> query, double scale, std::vector<Estimate>& y) const;
  std::vector<Estimate> state() const;

 private:
  // What is known of one column of the state, in 2-norms.
  struct Track {
    double peak = 0;    // the largest norm that it has had, decayed since
    double recent = 0;  // the sum of a chunk's writes, decayed since
    double drift = 0;   // the error from the state's own roundings
    double misses = 0;  // the square of the error from reading it wrongly before a write
  };

  void decay(const Token& token);
  void note_misses(const Token& token, double key_norm);
  void note_write(double key_norm, std::span<const double> written);
  double column_error(const Track& track, double roundings) const;
  int64_t slot() const { return taken_ % window_; }

  Sizes sizes_;
  bool corrects_;
  Arithmetic arithmetic_;
  int64_t window_;  // the earlier tokens that may share a chunk with the next
  int64_t taken_ = 0;
  Columns state_;
  std::vector<Track> tracks_;
  WindowSum log_decays_{longest_chunk};
  double chunk_roundings_ = 0;  // of a sum over a chunk's tokens, with their decays, in u
  double undecayed_ = 0;        // at least any column's norm, had nothing decayed

  // Of each token in the window. The first two have a column for it, and the others a row.
  Columns decayed_keys_;
  Columns corrected_keys_;  // decayed, and changed by the later writes
  Columns write_sizes_;
  Columns target_sizes_;
  Columns solution_sizes_;
  std::vector<double> slowest_decays_;  // since the token
};

}  // namespace assay
