#include "framework/worker/processor.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace assay::worker {
namespace {

namespace fs = std::filesystem;

const CoreSet eight_cores = {0, 1, 2, 3, 4, 5, 6, 7};

class MadeUpSystem : public testing::Test {
 protected:
  ~MadeUpSystem() override { fs::remove_all(root_); }

  void append(const std::string& path, const std::string& line) {
    fs::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path, std::ios::app) << line << "\n";
  }
  // A file for each core from the first on.
  void set_cores(const std::string& file, const std::vector<std::string>& values) {
    for (size_t core = 0; core < values.size(); ++core) {
      append(fmt::format("sys/devices/system/cpu/cpu{}/{}", core, file), values[core]);
    }
  }
  void list_cores(int first, int last, const std::string& lines) {
    for (int core = first; core <= last; ++core) {
      append("proc/cpuinfo", fmt::format("processor\t: {}\n{}\n", core, lines));
    }
  }
  void list_arm_cores(int first, int last, const std::string& part) {
    list_cores(first, last, "CPU implementer\t: 0x41\nCPU part\t: " + part);
  }
  void set_pmu(const std::string& file, const std::string& value) {
    append("sys/bus/event_source/devices/" + file, value);
  }

  Processor read(const CoreSet& allowed) const { return read_processor(root_, "aarch64", allowed); }
  std::string name(const CoreSet& allowed) const {
    const Processor processor = read(allowed);
    return processor.with_cores(processor.classes.front().model);
  }

 private:
  const fs::path root_ = fs::path(testing::TempDir()) / fmt::format("assay-system-{}", getpid());
};

TEST_F(MadeUpSystem, ThatSaysNothingHasOneClass) {
  EXPECT_EQ(name({2, 3}), "aarch64");
  EXPECT_EQ(read({2, 3}).cores_for(1), (CoreSet{2, 3}));
}

TEST_F(MadeUpSystem, WithFavouredCoresHasOneClass) {
  list_cores(0, 2, "model\t\t: 97\nmodel name\t: A processor");
  set_cores("cpufreq/cpuinfo_max_freq", {"5000000", "5300000", "4900000"});
  append("sys/devices/system/cpu/present", "0-5");
  EXPECT_EQ(name({1}), "A processor");
  EXPECT_FALSE(read({1}).has_other_classes);
}

TEST_F(MadeUpSystem, OfThreeClassesIsDescribedByTheAllowedCores) {
  list_arm_cores(0, 3, "0xd05");
  list_arm_cores(4, 7, "0xd0b");
  set_cores("cpu_capacity", {"380", "380", "380", "380", "870", "870", "870", "1024"});
  set_cores("cache/index2/size", {"128K", "128K", "128K", "128K", "256K", "256K", "256K", "512K"});
  EXPECT_EQ(name({1, 2}), "aarch64 implementer 0x41 part 0xd05 (little cores)");
  EXPECT_EQ(name({5}), "aarch64 implementer 0x41 part 0xd0b (middle cores)");
  EXPECT_EQ(name({0, 1, 7}), "aarch64 implementer 0x41 part 0xd0b (1 big + 2 little cores)");
  EXPECT_EQ(read({7}).first_model, "aarch64 implementer 0x41 part 0xd05");
  EXPECT_EQ(read({0, 5}).cache_bytes(), 256U << 10);
  EXPECT_EQ(read(eight_cores).cores_for(1), CoreSet{7});
  EXPECT_EQ(read(eight_cores).cores_for(2), (CoreSet{4, 5, 6, 7}));
  EXPECT_EQ(read(eight_cores).cores_for(9), eight_cores);
}

TEST_F(MadeUpSystem, WithoutCapacitiesRanksByDesignAndThenByClock) {
  append("sys/devices/system/cpu/present", "0-2");
  set_cores("regs/identification/midr_el1",
            {"0x00000000410fd034", "0x00000000410fd034", "0x00000000410fd082"});
  set_cores("cpufreq/cpuinfo_max_freq", {"1400000", "2000000", "1800000"});
  EXPECT_EQ(name({2}), "aarch64 implementer 0x41 part 0xd08 (big cores)");
  EXPECT_EQ(read({0, 1}).cores_for(1), CoreSet{1});
}

TEST_F(MadeUpSystem, WhoseBigCoresAreOffStillHasLittleOnes) {
  list_arm_cores(0, 1, "0xd05");
  append("sys/devices/system/cpu/present", "0-3");
  set_cores("cpu_capacity", {"400", "400", "1024", "1024"});
  EXPECT_EQ(name({0, 1}), "aarch64 implementer 0x41 part 0xd05 (little cores)");
}

TEST_F(MadeUpSystem, ThatDescribesItsCoresOnceHasOneClass) {
  append("proc/cpuinfo",
         "Processor\t: AArch64 Processor rev 4 (aarch64)\nprocessor\t: 0\nprocessor\t: 1\n"
         "CPU implementer\t: 0x41\nCPU part\t: 0xd03");
  EXPECT_EQ(name({0}), "aarch64 implementer 0x41 part 0xd03");
  EXPECT_EQ(read({0}).first_model, name({0}));
}

TEST_F(MadeUpSystem, WithOnePmuUsesGenericEvents) {
  set_pmu("armv8_pmuv3/cpus", "0-7");
  set_pmu("armv8_pmuv3/type", "8");
  set_pmu("arm_dsu_0/cpumask", "0");
  const std::vector<Pmu> pmus = read(eight_cores).pmus;
  ASSERT_EQ(pmus.size(), 1U);
  EXPECT_EQ(pmus[0].instructions.type, PERF_TYPE_HARDWARE);
  EXPECT_EQ(pmus[0].instructions.config, PERF_COUNT_HW_INSTRUCTIONS);
}

TEST_F(MadeUpSystem, WithTwoPmusUsesEachOnesEvents) {
  set_pmu("a/cpus", "0,2-3");
  set_pmu("a/type", "8");
  set_pmu("a/events/cpu_cycles", "event=0x0011");
  set_pmu("b/cpus", "1,4-7");
  set_pmu("b/type", "9");
  const Processor processor = read(eight_cores);
  EXPECT_EQ(processor.classes.front().cores, (CoreSet{0, 2, 3}));
  ASSERT_EQ(processor.pmus.size(), 2U);
  EXPECT_EQ(processor.pmus[0].cycles.type, 8U);
  EXPECT_EQ(processor.pmus[0].cycles.config, 0x11U);
  EXPECT_EQ(processor.pmus[1].instructions.type, PERF_TYPE_HARDWARE);
  EXPECT_EQ(processor.pmus[1].instructions.config, (uint64_t{9} << 32) + 1);
  EXPECT_EQ(read({4}).pmus.size(), 1U);
}

}  // namespace
}  // namespace assay::worker
