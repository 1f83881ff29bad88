#include "framework/backend/machine.h"

#include <assay/error.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "framework/backend/launcher.h"
#include "framework/backend/worker_command.h"

namespace assay {
namespace {

using Words = std::vector<std::string>;

std::string refusal_of(const char* launcher) {
  try {
    shell_words(launcher);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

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

TEST(Launcher, IsRefusedWhereItWouldNeedAShell) {
  for (const char* launcher : {"ssh board env A=$HOME", "ssh \"$HOME\"", "ssh `id`", "ssh $(id)"}) {
    EXPECT_TRUE(refusal_of(launcher).starts_with("--launcher expands no $")) << launcher;
  }
  for (const char* launcher : {"ssh board cd bin;", "a | b", "a\nb"}) {
    EXPECT_TRUE(refusal_of(launcher).starts_with("--launcher is not run by a shell")) << launcher;
  }
}

TEST(Machine, ASanitizerRunsBehindTheLauncher) {
  const Machine board{.architecture = "aarch64",
                      .launcher = {"ssh", "board"},
                      .sanitizer = sanitizer_for_target("opencl")};
  const Words words = worker_command(board).words;
  EXPECT_EQ(Words(words.begin(), words.begin() + 3), (Words{"ssh", "board", "oclgrind"}));
  EXPECT_EQ(words.back(), "assay-worker");
}

TEST(Machine, NightlyHasThreeGenerationsOfCores) {
  EXPECT_EQ(nightly_cores(), (Words{"cortex-a53", "neoverse-n1", "max"}));
}

}  // namespace
}  // namespace assay
