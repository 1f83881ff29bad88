// The tests that close the band which a worst-case bound leaves open on a long sum. They hold
// only for random zero-mean inputs.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "validation/element.h"

namespace assay {

struct Excess {
  double ratio;  // the statistic over its limit
  std::string message;
};

// The RMS and the bias of an output's errors.
class ErrorStatistics {
 public:
  // Equal elements, such as those on a clamp, repeat one rounding and are no further evidence. But
  // to tell them apart takes time, so it is for a second look at errors that seem excessive.
  enum class Counting : uint8_t { every_element, distinct_elements };

  ErrorStatistics(DType dtype, double slack, Counting counting);

  void add(const Bounded& expected, const OutputElement& got);
  void merge(const ErrorStatistics& other);
  std::optional<Excess> excess() const;

 private:
  struct Error {
    double size;
    bool of_negative_value;
  };
  struct Totals {
    double count = 0;
    double sum = 0;
    double outward_sum = 0;  // errors away from zero count as positive
    double squares = 0;

    void add(const Error& error);
  };

  void add_distinct(uint64_t hash, const Error& error);

  const DTypeInfo* info_;
  bool in_steps_;
  double slack_;
  Counting counting_;
  Totals totals_;
  std::map<uint64_t, Error> distinct_;  // those with the lowest hashes: a fair sample
};

// The errors of each tile of 64 elements. One error of a narrow accumulator may be as large as
// several terms, so a tile that has lost some shows only in its errors together.
class TileErrors {
 public:
  TileErrors(const TensorType& output, double slack);

  // Threads may call it at once.
  void add(const Bounded& expected, const OutputElement& got, int64_t index);
  std::optional<Excess> excess() const;

 private:
  Shape shape_;
  FloatFormat format_;
  double slack_;
  int64_t row_length_, tile_height_, tile_width_, tiles_across_;
  std::vector<std::atomic<uint16_t>> squares_;  // in fixed point
};

}  // namespace assay
