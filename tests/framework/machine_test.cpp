#include "framework/backend/machine.h"

#include <assay/error.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "framework/backend/cores.h"
#include "framework/backend/launcher.h"
#include "framework/backend/worker_command.h"

namespace assay {
namespace {

using Words = std::vector<std::string>;

TEST(Launcher, IsSplitAsAShellWould) {
  EXPECT_EQ(shell_words(R"( ssh  -o 'A B'"c\"d" e\ f '' "\$x\n" '$y;*' \&\&)"),
            (Words{"ssh", "-o", "A Bc\"d", "e f", "", "$x\\n", "$y;*", "&&"}));
  EXPECT_EQ(shell_words("adb -s [::1]:5555 shell\n"), (Words{"adb", "-s", "[::1]:5555", "shell"}));
}

TEST(Launcher, ExpandsATildeOnlyAtTheStartOfAWord) {
  setenv("HOME", "/home/some one", 1);
  EXPECT_EQ(shell_words("ssh -i ~/key -o ControlPath=~/.ssh/%C board"),
            (Words{"ssh", "-i", "/home/some one/key", "-o", "ControlPath=~/.ssh/%C", "board"}));
}

TEST(Launcher, LeavesTheRestToTheShellOnTheBoard) {
  EXPECT_EQ(shell_words("ssh board cd /t* && env A=$HOME/x `id`"),
            (Words{"ssh", "board", "cd", "/t*", "&&", "env", "A=$HOME/x", "`id`"}));
  EXPECT_THROW(shell_words("ssh 'board"), InputError);
}

TEST(Machine, ASanitizerRunsBehindTheLauncher) {
  const Machine board{.architecture = "aarch64",
                      .launcher = {"ssh", "board"},
                      .sanitizer = sanitizer_for_target("opencl")};
  const Words words = worker_command(board).words;
  EXPECT_EQ(Words(words.begin(), words.begin() + 3), (Words{"ssh", "board", "oclgrind"}));
  EXPECT_EQ(words.back(), "assay-worker");
}

TEST(Cores, NightlyHasThreeGenerationsAndEachVectorLength) {
  EXPECT_EQ(nightly_cores(), (Words{"cortex-a53", "neoverse-n1", "max", "sve128", "sve256",
                                    "sve512", "sme128", "sme512"}));
}

TEST(Cores, TheFullestHasSmeOnlyWhereThatIsEmulatedRight) {
  const auto described_for = [](QemuVersion version) {
    return arm_core(fullest_core).description_for({.version = version});
  };
  EXPECT_EQ(described_for({6, 2, 0}), "max,pauth-impdef=on");
  EXPECT_EQ(described_for({7, 2, 22}), "max,pauth-impdef=on,sme=off");
  EXPECT_EQ(described_for({10, 0, 13}), "max,pauth-impdef=on");
}

}  // namespace
}  // namespace assay
