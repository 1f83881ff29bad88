// How threads share the rows of a norm or a softmax: a row each, or if the rows are few and long, a
// part of each row in turn.
#pragma once

#include <algorithm>
#include <array>

#include "neon/runtime/parallel.h"
#include "neon/vector/rows.h"

namespace assay::neon {

class RowParts {
 public:
  RowParts(int threads, int64_t rows, int64_t length);
  static RowParts whole(int threads, int64_t length) { return {threads, /*rows=*/0, length}; }

  int64_t length() const { return length_; }
  bool splits() const { return parts_ > 1; }
  // For the loop over the rows.
  int row_threads() const { return splits() ? 1 : threads_; }

  // Calls body(first, count) for each part of one row.
  template <typename Body>
  void for_each(const Body& body) const {
    if (!splits()) return body(0, length_);
    parallel_for(threads_, parts_, 1, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * step_; first < std::min(end * step_, length_); first += step_) {
        body(first, std::min(step_, length_ - first));
      }
    });
  }

  // Merges what body(first, count) gives for the parts, in their order.
  template <typename Body, typename Merge>
  auto fold(const Body& body, Merge merge) const {
    if (!splits()) return body(0, length_);
    std::array<decltype(body(0, 0)), most_parts> results;
    for_each([&](int64_t first, int64_t count) { results[first / step_] = body(first, count); });
    auto total = results[0];
    for (int64_t part = 1; part < parts_; ++part) total = merge(total, results[part]);
    return total;
  }

  // Encoding's read and write, of a whole row.
  const float* read(const Encoding& from, const std::byte* source, float* buffer) const;
  void write(const Encoding& to, const float* source, std::byte* target) const;

 private:
  static constexpr int64_t most_parts = 64;

  int threads_;
  int64_t length_;
  int64_t parts_ = 1;
  int64_t step_;
};

}  // namespace assay::neon
