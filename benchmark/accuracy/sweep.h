// The errors of a unary op's subject, over all the inputs that its kernel declares.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "benchmark/accuracy/error_meter.h"
#include "benchmark/accuracy/sampling.h"
#include "benchmark/accuracy/subject.h"
#include "framework/results/accuracy.h"
#include "validation/workers.h"

namespace assay {

// Whatever runs the kernel throws WorkerFault, also after Ctrl-C.
class Sweep {
 public:
  // It has as many threads as there are `workers`.
  Sweep(Subject subject, std::span<Workers> workers);
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  // `advance` is told the share that is done, on the caller's thread.
  void measure(bool exhaustive, const std::function<void(double)>& advance);
  // Runs every input of the cells at these places, and puts finer cells in their stead.
  void split(std::vector<size_t> places);
  std::vector<SpecialValue> measure_specials();

  const Subject& subject() const { return subject_; }
  const InputOrder& order() const { return order_; }
  ErrorScale scale() const { return meter_.scale(); }
  Cells& cells() { return cells_; }
  const Cells& cells() const { return cells_; }
  // Whether every declared input was run.
  bool is_exhaustive() const;

 private:
  WorkerClient& worker(size_t thread) { return workers_[thread].of(*subject_.task.backend); }
  void run(const Case& fitted, std::span<const Rank> ranks, std::span<Cell> cells, size_t thread);
  void measure_cells(std::span<Cell> cells, bool exhaustive, size_t thread);
  bool tail_differs();
  void measure_tails(std::span<Cell> cells);

  Subject subject_;
  std::span<Workers> workers_;
  InputOrder order_;
  RankRange range_;
  ErrorMeter meter_;
  Sampler sampler_;
  bool has_own_tail_ = false;
  Cells cells_;
};

}  // namespace assay
