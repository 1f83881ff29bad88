// The probes that no command reaches on an x86-64 machine without a GPU. They only have to run.
#include "benchmark/ceiling_probes.h"

#include <gtest/gtest.h>

#include "framework/backend/backend_start.h"
#include "framework/backend/cores.h"
#include "framework/backend/emulator.h"
#include "framework/backend/installation.h"
#include "framework/support/files.h"

namespace assay {
namespace {

constexpr double one_round = 0;

class ArmProbes : public testing::Test {
 protected:
  void SetUp() override {
    if (!file_exists(plugin_)) GTEST_SKIP() << "the aarch64 worker is not built";
  }
  Backend on_core(std::string_view core) const {
    const Machine machine{.architecture = std::string(arm_architecture)};
    return start_backend(plugin_, on_emulated_core(machine, core), {});
  }

 private:
  std::string plugin_ = installed_path(arm_architecture, "host-ceilings.so");
};

TEST_F(ArmProbes, UseNoExtensionThatACoreLacks) {
  CeilingProbes probes(on_core("cortex-a53"), /*threads=*/2);
  for (const char* kind : {"f32", "int8"}) {
    EXPECT_GT(probes.flops_per_second(kind, one_round).value, 0) << kind;
  }
  for (const char* kind : {"f16", "bf16", "int8 matrix"}) {
    EXPECT_EQ(probes.flops_per_second(kind, one_round).value, 0) << kind;
  }
  EXPECT_GT(probes.bytes_per_second({"reads", "copies", "writes"}, 1 << 16, one_round).value, 0);
}

TEST_F(ArmProbes, CoverEveryExtensionButSme) {
  CeilingProbes probes(on_core(fullest_core), /*threads=*/1);
  for (const char* kind : {"f32", "f16", "bf16", "int8"}) {
    EXPECT_GT(probes.flops_per_second(kind, one_round).value, 0) << kind;
  }
}

TEST_F(ArmProbes, SayThatSmeHasNone) {
  try {
    CeilingProbes probes(on_core("sme128"), /*threads=*/1);
    EXPECT_THROW(probes.flops_per_second("int8 matrix", one_round), WorkerFault);
  } catch (const NotInstalled& error) {
    GTEST_SKIP() << error.what();
  }
}

TEST(OpenclProbes, MeasureWhatIsPortableAndKnowNoOtherMakersMatrixUnits) {
  CeilingProbes probes(
      start_installed_plugin("opencl-ceilings.so", host_architecture(), {.device = "cpu"}),
      /*threads=*/1);
  EXPECT_TRUE(probes.reported_caches().empty());
  EXPECT_GT(probes.flops_per_second("f32", one_round).value, 0);
  EXPECT_GT(probes.bytes_per_second({"reads", "copies", "writes"}, 1 << 20, one_round).value, 0);
  EXPECT_LT(probes.find_cache_bytes(1 << 20), 1 << 20);
  EXPECT_THROW(probes.flops_per_second("f16 matrix", one_round), WorkerFault);
}

}  // namespace
}  // namespace assay
