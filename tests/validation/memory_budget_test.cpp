#include "validation/memory_budget.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace assay {
namespace {

// The most jobs of this size that held a share at one time.
int most_at_once(double budget_bytes, double job_bytes) {
  MemoryBudget budget(budget_bytes);
  std::mutex mutex;
  int holding = 0;
  int most = 0;
  const auto count = [&](int change) {
    const std::lock_guard lock(mutex);
    holding += change;
    most = std::max(most, holding);
  };
  std::vector<std::jthread> jobs(16);
  for (std::jthread& job : jobs) {
    job = std::jthread([&] {
      const MemoryBudget::Share share(budget, job_bytes);
      count(1);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      count(-1);
    });
  }
  jobs.clear();
  return most;
}

TEST(MemoryBudget, JobsWaitForMemory) { EXPECT_LE(most_at_once(100, 30), 3); }

TEST(MemoryBudget, AJobLargerThanTheBudgetRunsAlone) { EXPECT_EQ(most_at_once(100.5, 1000), 1); }

TEST(MemoryBudget, JobsThatFitDoNotWait) {
  MemoryBudget budget(100);
  const MemoryBudget::Share first(budget, 60);
  std::atomic<bool> ran = false;
  std::jthread([&] {
    const MemoryBudget::Share second(budget, 40);
    ran = true;
  }).join();
  EXPECT_TRUE(ran);
}

}  // namespace
}  // namespace assay
