#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace assay {

// Makes jobs wait, in their order, until the memory that they need is free.
class MemoryBudget {
 public:
  explicit MemoryBudget(double bytes) : whole_(bytes), free_(bytes) {}

  class Share {
   public:
    // A share of more than the whole budget waits until it is alone.
    Share(MemoryBudget& budget, double bytes);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

   private:
    MemoryBudget& budget_;
    double bytes_;
  };

 private:
  const double whole_;
  double free_;
  uint64_t next_ticket_ = 0;
  uint64_t serving_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

// What the machine, the control group and the process's own limit leave free, in bytes.
double available_memory();

}  // namespace assay
