"""A failure's reproducer fails again in a shell, whatever its worker had run before."""

import os
import re
import subprocess
from xml.etree import ElementTree

import pytest

MENDED = {"STALE_MENDED": "1"}
UNTRIED = "the reproducer was not tried"


def relu(size):
    return f"relu f32:{size} fill=uniform"


def selection(assay, kernel):
    return ("--plugin", assay.plugin("stale"), "--kernel", kernel)


def failures(assay, kernel, lines, *options):
    (assay.folder / "my.cases").write_text("\n".join(lines))
    arguments = ("my.cases", *selection(assay, kernel), "--jobs", 1, *options)
    results = assay.results("validate", *arguments, status=1)
    return [each for each in results if each["status"] not in ("pass", "unsupported")]


def status_of(assay, command, env=None):
    env = {**os.environ, **(env or {})}
    done = subprocess.run(
        command, shell=True, cwd=assay.folder, env=env, capture_output=True, check=False
    )
    return done.returncode


def assert_reproduces(assay, failure):
    assert UNTRIED not in failure.get("note", "")
    assert status_of(assay, failure["repro"]) == 1
    assert status_of(assay, failure["repro"], MENDED) == 0


def assert_rerun_replays(assay, *options):
    arguments = ("validate", "--rerun-failed", "results.json", "--plugin", assay.plugin("stale"))
    assay(*arguments, *options, "--json", "again.json", status=1)
    again = {each["case"]: each["status"] for each in assay.read("again.json")["results"]}
    assert "pass" not in again.values()
    assay(*arguments, *options, env=MENDED)


def steps(failure):
    return [line.replace(" seed=1", "") for line in failure.get("history", [])]


@pytest.mark.parametrize(
    ("kernel", "sizes", "history"),
    [
        ("first_call_sizes", [30, 5, 20, 7, 50], [30]),
        ("first_call_crashes", [30, 5, 20, 7, 50], [30]),
        ("short_key", [90, 1, 2, 19, 35], [19]),
        ("needs_two", [*range(1, 100), *range(128, 2000), 100], [41, 77]),
        ("needs_every_size", [*range(1, 30), 100], range(1, 13)),
    ],
)
def test_the_shortest_history_is_found(assay, kernel, sizes, history):
    [failure] = failures(assay, kernel, map(relu, sizes), "--shrink", 0)
    assert steps(failure) == [relu(size) for size in history]
    assert "note" not in failure
    assert_reproduces(assay, failure)
    assert status_of(assay, failure["repro"].split(" --after ")[0]) == 0
    assert_rerun_replays(assay, "--shrink", 0)


def test_the_history_and_the_case_are_shrunk(assay):
    [failure] = failures(assay, "first_call_sizes", [relu("3x10"), relu(7), relu("5x50")])
    assert steps(failure) == [relu("scalar")]
    assert failure["shrunk"] == relu(2)
    assert_reproduces(assay, failure)
    assert_rerun_replays(assay)


def test_many_calls_are_one_line_with_a_count(assay):
    first = failures(assay, "leaks", map(relu, range(1, 203)), "--shrink", 0)[0]
    [line] = first["history"]
    assert " count=" in line
    assert_reproduces(assay, first)


def test_a_case_that_another_ops_kernel_declined_is_history(assay):
    lines = ["abs f32:3 fill=uniform", "abs f32:40 fill=uniform", relu(5)]
    [failure] = failures(assay, "shares_a_table,it*", lines)
    assert steps(failure) == ["it's: a spoiler: abs f32:10 fill=uniform"]
    assert_reproduces(assay, failure)
    assert_rerun_replays(assay)


def test_an_earlier_case_keeps_its_tuning(assay):
    [failure] = failures(assay, "tuned", map(relu, [7, 9]), "--tuning", "block=2", "--shrink", 0)
    assert steps(failure) == [f"tuned block=2: {relu(7)}"]
    assert_reproduces(assay, failure)


def test_shrinking_is_not_misled_by_its_own_tries(assay):
    [failure] = failures(assay, "misleads_shrinking", [relu(50)])
    assert (failure["shrunk"], steps(failure)) == (relu(20), [])
    assert_reproduces(assay, failure)


def test_a_history_too_long_for_a_command_goes_to_a_file(assay):
    values = ",".join(["1.25"] * 30_000)
    [failure] = failures(assay, "short_key", [f"relu f32:30000={values}", relu(16)], "--shrink", 0)
    assert " --after-file " in failure["repro"]
    assert_reproduces(assay, failure)
    assert_rerun_replays(assay, "--shrink", 0)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_of_earlier_cases_is_read_however_it_was_saved(assay, ending):
    lines = ["\ufeff" + relu(41), "", " # why", "\t" + relu(77)]
    (assay.folder / "earlier.txt").write_bytes(ending.join(lines).encode())
    arguments = ("validate", "--case", relu(100), *selection(assay, "needs_two"), "--shrink", 0)
    assay(*arguments, "--after-file", "earlier.txt", status=1)


def test_an_intermittent_failure_is_counted_and_repeated(assay):
    [failure] = failures(assay, "one_in_four", map(relu, [0, 9]))
    counts = re.fullmatch(r"intermittent: failed in (\d+) of (\d+) tries.*", failure["note"])
    assert counts
    assert 0 < int(counts[1]) < int(counts[2])
    assert "history" not in failure
    for _ in range(3):
        assert status_of(assay, failure["repro"]) == 1
    (assay.folder / "processes").write_text(".")
    assert_rerun_replays(assay)


def test_a_failure_that_never_returns_stays_a_failure(assay):
    [failure] = failures(assay, "only_once", map(relu, [1, 2, 3, 9]))
    assert failure["note"].startswith("intermittent: failed in 0 of ")
    assert " --attempts " in failure["repro"]


def test_a_plain_failure_has_a_plain_reproducer(assay):
    for failure in failures(assay, "always", map(relu, [3, 4, 5]), "--shrink", 0):
        assert failure.keys().isdisjoint({"history", "note"})
        assert failure["repro"].endswith("--kernel always")


def test_one_slow_hang_is_tried_and_the_next_says_that_it_was_not(assay):
    lines = [word for size in (1, 5, 1, 6) for word in ("--case", relu(size))]
    options = ("--jobs", 1, "--timeout", 2.1, "--json", "results.json")
    done = assay(
        "validate", *lines, *selection(assay, "first_call_hangs"), *options, "--shrink", 0, status=1
    )
    tried, untried = (each for each in assay.read("results.json")["results"] if "repro" in each)
    assert ("note" in tried, untried["note"]) == (False, UNTRIED)
    assert (tried["status"], steps(tried)) == ("timeout", [relu(1)])
    assert untried["history"] == tried["history"]
    assert tried["repro"] in done.stdout
    assert untried["repro"] not in done.stdout


def test_every_report_tells_of_the_history(assay):
    lines = ("--case", relu(3), "--case", relu(5), "--jobs", 1, "--shrink", 0)
    files = ("--json", "results.json", "--junit", "junit.xml")
    done = assay("validate", *lines, *selection(assay, "first_call_sizes"), *files, status=1)
    texts = [done.stdout, ElementTree.parse(assay.folder / "junit.xml").findtext(".//failure")]
    for name in ("report.md", "report.html"):
        assay("report", "results.json", "-o", name)
        texts.append((assay.folder / name).read_text())
    for text in texts:
        assert "needs earlier cases in the same worker" in text


def test_fuzzing_gives_histories_too(assay):
    arguments = ("--case", relu(4), "--count", 30, "--jobs", 1, "--shrink", 0)
    results = assay.results("fuzz", *arguments, *selection(assay, "first_call_sizes"), status=1)
    failure = next(each for each in results if each["status"] == "fail")
    assert len(failure["history"]) == 1
    assert_reproduces(assay, failure)


def test_each_check_gets_its_own_worker_after_the_history(assay):
    lines = [word for size in (2, 9, 3, 8) for word in ("--case", relu(size))]
    arguments = (*lines, *selection(assay, "first_call_sizes"), "--after", "relu f32:5")
    results = assay.results("validate", *arguments, "--jobs", 3, "--shrink", 0, status=1)
    assert [each["status"] for each in results] == ["pass", "fail", "pass", "fail"]


def test_a_crash_in_the_history_is_no_pass(assay):
    history = ("--after", relu(2), "--after", relu(9))
    arguments = ("--case", relu(1), *selection(assay, "first_call_crashes"), *history)
    [result] = assay.results("validate", *arguments, status=1)
    assert result["message"].startswith(f"in the earlier case '{relu(9)}'")
    assert_reproduces(assay, result)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--after", "nobody: relu f32:4"), "stale has no kernel 'nobody'"),
        (("--after", "abs f32:4"), "always is a kernel for relu; name one for abs"),
        (("--after", "tuned block=9: relu f32:4"), "tuned does not offer block=9"),
        (("--after", "# nothing"), "holds no case"),
        (("--after", "relu f32:4 count=99999999999"), "the earlier case"),
        (("--after-file", "absent.txt"), "absent.txt"),
        (("--attempts", 0), "more than 0"),
        (("--attempts", 2, "--rerun-failed", "results.json"), "excludes"),
    ],
)
def test_bad_input_is_refused(assay, options, cause):
    arguments = ("--case", relu(4), *selection(assay, "always"), *options)
    assert cause in assay("validate", *arguments, status=2).stderr


def test_heap_memory_is_dirty_in_a_check_and_not_in_a_timing(assay):
    arguments = ("--case", relu(4), *selection(assay, "trusts_malloc"))
    assay("validate", *arguments, "--shrink", 0, status=1)
    assay("bench", *arguments, "--repetitions", 1, "--ceilings", "none")
