#pragma once

#include "opencl/common/lines.h"

namespace assay::opencl {

// Finds the k largest or smallest elements of each line, as the sorted keys of keys.cl.
class TopKeys {
 public:
  // `k` is from 1 to the length of a line.
  TopKeys(const Call& call, const Lines& lines, int64_t k, bool largest);

  // Lines that are taken together, numbered as in [outer, inner].
  struct Batch {
    int64_t first;
    int64_t count;
  };

  // One for all the lines, unless their keys would not fit a buffer.
  const std::vector<Batch>& batches() const { return batches_; }
  // Enqueues the work. The result is [batch.count, k], and lasts until the next call.
  const Buffer& operator()(const Call& call, const Tensor& x, Batch batch) const;

 private:
  // Sorted runs: how many each line has, and their length.
  struct Level {
    int64_t runs;
    int64_t length;
  };

  void plan_sorts(const Call& call, int64_t k);
  void plan_selections(const Call& call, int64_t k);
  void enqueue_sorts(const Call& call, const Tensor& x, Batch batch) const;
  void enqueue_selections(const Call& call, const Tensor& x, Batch batch) const;

  Split split_;
  Lines lines_;
  bool largest_;
  int64_t tile_;
  int64_t span_ = 0;  // of the segments that give the first runs
  std::vector<Level> levels_;
  std::vector<Batch> batches_;
  Kernel select_;  // for a few keys of long lines, in place of the next two
  Kernel sort_;
  Kernel merge_;
  std::array<Buffer, 2> keys_;  // levels take turns
};

}  // namespace assay::opencl
