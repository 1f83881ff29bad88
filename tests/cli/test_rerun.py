"""--rerun-failed, and what a later result may replace."""

import platform

import pytest

OVERREAD = """// op: relu
// dtypes: f32
// kernel: k
// args: x, y
// global: size(x)
kernel void k(global const volatile float* x, global float* y) {
  const int i = get_global_id(0);
  (void)x[i + 1];
  y[i] = x[i] < 0 ? 0 : x[i];
}
"""


def test_a_rerun_has_the_threads_of_the_failure(assay, relus):
    assay("validate", *relus("few_threads", 9), "--threads", 8, "--json", "1.json", status=1)
    rerun = ("validate", "--rerun-failed", "1.json", *relus("few_threads"), "--json", "2.json")
    assay(*rerun, status=1)
    assay(*rerun, "--threads", 2)
    assert assay.verdict("1.json", "2.json") == "Failed"


def test_the_threads_of_the_first_releases_file_are_read_from_its_command(assay, relus):
    (assay.folder / "old.json").write_text(
        """{"format": 1, "context": {"version": "0.1.0", "command": "assay validate --threads 8"},
        "results": [{"case": "relu f32:9 fill=positive", "backend": "relus",
        "kernel": "few_threads", "status": "fail"}]}"""
    )
    assay("validate", "--rerun-failed", "old.json", *relus("few_threads"), status=1)


def test_a_rerun_has_the_sanitizer_of_the_failure(assay):
    assay.need_oclgrind()
    (assay.folder / "overread.cl").write_text(OVERREAD)
    plugin = ("--plugin", "overread.cl", "--shrink", 0)
    first = ("validate", *plugin, "--case", "relu f32:9 fill=uniform", "--sanitize")
    [failure] = assay.results(*first, status=1)
    (assay.folder / "results.json").rename(assay.folder / "first.json")
    [again] = assay.results("validate", *plugin, "--rerun-failed", "first.json", status=1)
    assert again["sanitized"] and again["device"] == failure["device"]


def test_with_nothing_to_rerun_the_file_is_still_written(assay, relus):
    assay("validate", *relus("right", 5), "--json", "1.json")
    assay("validate", *relus("noisy", 5), "--json", "2.json", status=1)
    assay("validate", "--rerun-failed", "1.json", "--json", "2.json")
    assert assay.read("2.json")["results"] == []
    assert assay.verdict("1.json", "2.json") == "Passed"


def test_a_pass_under_another_seed_replaces_no_failure(assay, relus):
    selection = ("validate", *relus("seedy"), "--shrink", 0)
    lines = [f"--case=relu f32:1 fill=uniform seed={seed}" for seed in range(40)]
    seeds = {each["status"]: each["seed"] for each in assay.results(*selection, *lines, status=1)}
    case = ("--case", "relu f32:1 fill=uniform")
    assay(*selection, *case, "--seed", seeds["fail"], "--json", "1.json", status=1)
    assay(*selection, *case, "--seed", seeds["pass"], "--json", "2.json")
    assert assay.verdict("1.json", "2.json") == "Failed"


def test_a_rerun_does_not_make_up_for_what_it_cannot_name(assay, relus):
    assay("validate", *relus("right", 5, 6), "--shard", "1/2", "--json", "1.json")
    assay("report", "1.json", "-o", "merged.json", status=1)
    assert "shard 2/2" in assay("validate", "--rerun-failed", "merged.json", status=2).stderr
    assay("validate", *relus("slack", 5), "--json", "1.json", status=2)
    assay("validate", "--rerun-failed", "1.json", *relus("slack"), status=2)


def test_each_shard_may_have_a_rerun_of_its_own(assay, relu_plugin):
    cases = [f"--case=relu f32:{size} fill=uniform" for size in (5, 6)]
    for shard in "12":
        wrong = ("--plugin", relu_plugin("y[0] = -1;"), *cases, "--shard", f"{shard}/2")
        assay("validate", *wrong, "--json", f"{shard}.json", status=1)
        mended = ("--plugin", relu_plugin(), "--json", f"{shard}b.json")
        assay("validate", "--rerun-failed", f"{shard}.json", *mended)
    assert assay.verdict("1.json", "1b.json", "2.json", "2b.json") == "Passed"


class TestALostBoard:
    # It starts two workers, one to learn its architecture, and never a third.
    LAUNCHER = """#!/bin/sh
echo >> starts
[ "$(wc -l < starts)" -le 2 ] || [ -e revived ] || exit 255
exec "$@"
"""

    @pytest.fixture
    def board(self, assay, relus):
        launcher = assay.folder / "board.sh"
        launcher.write_text(self.LAUNCHER)
        launcher.chmod(0o755)
        (assay.folder / "known.txt").write_text("relus status=timeout # flaky link\n")
        worker = assay.build / "lib/assay" / platform.machine() / "assay-worker"
        board = ["--launcher", launcher, "--worker", worker]
        return [*relus("hangs_on_2"), *board, "--known", "known.txt"]

    @pytest.mark.parametrize("command", ["validate", "bench"])
    def test_the_run_is_incomplete_though_its_failure_is_known(self, assay, relus, board, command):
        one_job = ["--jobs", 1, "--shrink", 0] if command == "validate" else ["--ceilings", "none"]
        cases = relus("", 1, 2, 3, 4)[4:]
        files = ("--json", "1.json", "--timeout", 0.5)
        done = assay(command, *board, *cases, *one_job, *files, status=2)
        assert "has no result for 2 cases: cannot start another worker" in done.stderr
        assert assay.verdict("1.json", status=1) == "Incomplete"
        assert assay.verdict("1.json", "--partial") == "Incomplete"
        if command == "bench":
            return

        (assay.folder / "revived").touch()
        assay("validate", *board, *cases[4:6], "--json", "2.json")
        assert assay.verdict("1.json", "2.json", status=1) == "Incomplete"
        assay("validate", *board, "--rerun-failed", "1.json", "--json", "2.json")
        assert len(assay.read("2.json")["results"]) == 2
        assert assay.verdict("1.json", "2.json") == "Passed"
