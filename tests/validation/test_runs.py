"""The variants of a case, and what a kernel must leave as it found it."""

import itertools
import platform
import subprocess

import pytest

ADD = "add f32:48 f32:48 fill=uniform"
LAYER = "fully_connected f32:4x64 f32:8x64 fill=uniform"
TUNABLES = [(16, 32, 64, 128), (1, 2, 4), (1, 2, 4), (1, 2, 4)]


def variants(assay, kernel, *arguments):
    selection = ["--plugin", assay.plugin("variants"), "--kernel", kernel]
    return ["validate", *selection, "--suggest", 0, *arguments]


def logged_runs(assay, *arguments):
    """The threads and then the tuning of each run."""
    log = assay.folder / "runs.log"
    log.unlink(missing_ok=True)
    assay(*variants(assay, "right", *arguments), env={"VARIANTS_LOG": str(log)})
    return [tuple(map(int, line.split())) for line in log.read_text().splitlines()]


def fails_again(result):
    done = subprocess.run(result["repro"], shell=True, capture_output=True, check=False)
    return done.returncode == 1


@pytest.mark.parametrize(
    ("kernel", "line", "circumstance"),
    [
        ("only_b", ADD, "with only input b misaligned: "),
        ("only_y", ADD, "with only output y misaligned: "),
        ("only_weights", LAYER, "with only input w misaligned: "),
        ("half_aligned", ADD, "with every tensor aligned to 16 bytes and not to 32: "),
        ("one_thread", ADD, "with 1 thread: "),
        ("many_threads", "add f32:70000 f32:70000 fill=uniform", "with 4 threads: "),
        ("crashes_in_release", ADD, "with 2 threads: abort (SIGABRT) in release"),
        ("choosy_and_wrong", ADD, "with tile=64: "),
    ],
)
def test_a_named_case_gets_every_variant(assay, kernel, line, circumstance):
    [failure] = assay.results(*variants(assay, kernel, "--case", line, "--shrink", 0), status=1)
    assert failure["message"].startswith(circumstance)
    assert "tuning" not in failure
    assert "check_threads" not in failure


def test_a_hang_names_its_variant(assay):
    options = ("--case", ADD, "--timeout", 1, "--shrink", 0)
    [failure] = assay.results(*variants(assay, "deadlocks", *options), status=1)
    assert failure["message"].startswith("with 8 threads: no answer")


@pytest.mark.parametrize(
    ("kernel", "smallest"),
    [("only_y", "f32:16 "), ("pair", "f32:scalar "), ("one_thread", "f32:scalar ")],
)
def test_a_suites_failure_shrinks_and_fails_again(assay, kernel, smallest):
    results = assay.results(*variants(assay, kernel, "--shrink", 0.5), status=1)
    failures = [result for result in results if result["status"] == "fail"]
    assert any(smallest in failure.get("shrunk", "") for failure in failures)
    assert all(map(fails_again, failures[:3] + failures[-3:]))
    (assay.folder / "results.json").rename(assay.folder / "first.json")
    rerun = variants(assay, kernel, "--rerun-failed", "first.json", "--shrink", 0)
    assert [each["status"] for each in assay.results(*rerun, status=1)] == ["fail"] * len(failures)


def test_a_large_case_of_a_suite_gets_other_threads(assay):
    assay(*variants(assay, "many_threads", "--shrink", 0), status=1)


@pytest.mark.parametrize(("kernel", "line"), [("choosy", ADD), ("split_sum", LAYER)])
def test_a_variant_may_be_declined_or_round_otherwise(assay, kernel, line):
    [result] = assay.results(*variants(assay, kernel, "--case", line))
    assert result["status"] == "pass"


@pytest.mark.parametrize("selection", [("--case", ADD), ()])
def test_every_thread_count_and_pair_of_values_is_run(assay, selection):
    runs = logged_runs(assay, *selection)
    assert {run[0] for run in runs} == {1, 2, 3, 4, 7, 8, 16}
    for one, other in itertools.combinations(range(len(TUNABLES)), 2):
        met = {(run[1 + one], run[1 + other]) for run in runs}
        assert met == set(itertools.product(TUNABLES[one], TUNABLES[other]))


def test_turns_follow_the_seed_and_not_the_shard(assay):
    def runs(*arguments):
        return sorted(logged_runs(assay, *arguments))

    whole = runs()
    assert whole == sorted(runs("--shard", "1/2") + runs("--shard", "2/2"))
    assert whole != runs("--seed", 2)


@pytest.mark.parametrize(("limit", "counts"), [(1, {1}), (3, {1, 2, 3}), (5, {1, 2, 4, 5})])
def test_given_threads_are_a_limit(assay, limit, counts):
    assert {run[0] for run in logged_runs(assay, "--case", ADD, "--threads", limit)} == counts


def test_a_reproducer_keeps_a_limit_that_is_the_default(assay):
    options = ("--case", ADD, "--threads", 3)
    [failure] = assay.results(*variants(assay, "one_thread", *options), status=1)
    assert "--threads 3" in failure["repro"]


def test_a_given_tuning_and_the_defaults_are_the_only_ones(assay):
    runs = logged_runs(assay, "--case", ADD, "--tuning", "tile=64")
    assert {run[1:] for run in runs} == {(16, 1, 1, 1), (64, 1, 1, 1)}


class TestCallerState:
    CASE = ("--case", "relu f32:9 fill=uniform", "--shrink", 0)
    THROWS = """#include <execinfo.h>
        #include <stdexcept>
        #include <string>
        #include <assay/plugin.h>
        static AssayStatus prepare(const AssayKernel*, const AssayCall*, void**) { return {}; }
        static AssayStatus run(void*, const AssayCall*) {
          void* frames[64];
          const int count = backtrace(frames, 64);
          throw std::runtime_error(backtrace_symbols(frames, count)[count - 2]);
        }
        const AssayPlugin* assay_plugin() {
          static const AssayKernel kernel{
              .name = "k", .op = "relu", .prepare = prepare, .run = run};
          static const AssayKernel* const kernels[] = {&kernel};
          static const AssayPlugin plugin{ASSAY_ABI_VERSION, "throws", 1, kernels};
          return &plugin;
        }"""

    @pytest.fixture(params=sorted({platform.machine(), "aarch64"}))
    def architecture(self, assay, request):
        if request.param == "aarch64":
            assay.need_aarch64()
        return request.param

    @pytest.mark.parametrize("env", [{}, {"TRESPASSERS_FLUSH": "1"}])
    def test_each_trespass_is_named(self, assay, architecture, env):
        source = assay.source / "tests/plugins/trespassers.c"
        plugin = assay.compile("trespassers.so", source, compiler=f"{architecture}-linux-gnu-gcc")
        results = assay.results("validate", "--plugin", plugin, *self.CASE, status=1, env=env)
        messages = {each["kernel"]: each["message"] for each in results if each["status"] == "fail"}
        passed = {each["kernel"] for each in results if each["status"] == "pass"}
        assert passed == {"right_restores", "right_raises_flags", "right_scratch"}

        changed = "left the caller's floating-point state changed:"
        for step in ("prepare", "load", "run", "store", "release"):
            assert f"{step} {changed} flush-to-zero (" in messages.pop(step)
        assert f"run {changed} the rounding mode (" in messages.pop("rounding")
        if architecture == "x86_64":
            assert "the precision (x87 control word) from 3 to 0" in messages.pop("x87")
            assert "did not restore the direction flag," in messages.pop("direction")
        assert len(messages) == {"x86_64": 7, "aarch64": 20}[architecture]
        for register, message in messages.items():
            assert message.startswith(f"run did not restore {register}, which ")

    def test_exceptions_and_backtraces_pass_the_trampoline(self, assay, architecture):
        source = assay.folder / "throws.cpp"
        source.write_text(self.THROWS)
        plugin = assay.compile("throws.so", source, compiler=f"{architecture}-linux-gnu-g++")
        [crash] = assay.results("validate", "--plugin", plugin, *self.CASE, status=1)
        assert crash["message"].startswith("uncaught exception in run: ")
        assert "__libc_start_main" in crash["message"]

    def test_a_trespasser_is_not_timed(self, assay):
        selection = ("--plugin", assay.plugin("trespassers"), "--kernel", "rounding")
        [result] = assay.results("bench", *selection, *self.CASE[:2], "--ceilings=none", status=1)
        assert "the rounding mode" in result["message"]
