"""Nothing finished is lost, and nothing stale can be taken for this run's."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import time
import xml.etree.ElementTree as ElementTree

import pytest

FILES = ("--json", "out.json", "--junit", "out.xml")


def wait_for_results(assay, process, count):
    while process.poll() is None:
        with contextlib.suppress(OSError, ValueError):
            if len(assay.read("out.json")["results"]) >= count:
                return
        time.sleep(0.02)


def names_in(assay, name):
    cases = ElementTree.parse(assay.folder / name).iter("testcase")
    return [(case.get("classname"), case.get("name")) for case in cases]


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGHUP, signal.SIGTERM])
def test_a_signal_loses_nothing_that_had_finished(assay, relus, sent):
    # The case of 3 finishes in the other job, behind the one that hangs.
    command = [assay.program, "validate", *relus("hangs_on_2", 1, 2, 3), "--jobs", "2", *FILES]
    hear_hangups = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)}
    with subprocess.Popen(command, cwd=assay.folder, **hear_hangups) as process:
        wait_for_results(assay, process, 2)
        while len(names_in(assay, "out.xml")) < 3:
            time.sleep(0.02)
        process.send_signal(sent)
    assert process.returncode == (-sent if sent == signal.SIGKILL else 130)
    finished = {"relu f32:1 fill=positive", "relu f32:3 fill=positive"}
    assert {each["case"] for each in assay.read("out.json")["results"]} == finished
    assert finished < {name for _, name in names_in(assay, "out.xml")}
    assert "no result for relu f32:2" in assay("report", "out.json", "-o", "a.md", status=1).stderr

    assay.results("validate", *relus("right", 2))
    assert assay.verdict("out.json", "results.json", status=1) == "Incomplete"
    rerun = ("validate", "--rerun-failed", "out.json", *relus("hangs_on_2"))
    [rest] = assay.results(*rerun, env={"RELUS_MENDED": "1"})
    assert rest["case"] == "relu f32:2 fill=positive"
    assert assay.verdict("out.json", "results.json") == "Passed"


def test_a_missing_case_is_found_again_though_its_scale_was_not_yet_fitted(assay, relus):
    cases = ("--case", "relu f32:2 fill=positive", "--case", "add qasymm8@0.1,3:4 qasymm8@0.2,5:4")
    backends = (*relus("hangs_on_2,add*"), "--backend", "opencl", "--jobs", 1, "--shrink", 0)
    stop_at_once = ("--timeout", 0.3, "--gtest_fail_fast", "--json", "1.json")
    assay("validate", *cases, *backends, *stop_at_once, status=1)
    (assay.folder / "known.txt").write_text("hangs_on_2 # accepted\n")
    assert assay.verdict("1.json", "--known", "known.txt", status=1) == "Incomplete"
    assay("validate", "--rerun-failed", "1.json", "--backend", "opencl", "--json", "2.json")
    assert assay.verdict("1.json", "2.json", "--known", "known.txt") == "Passed"


@pytest.mark.parametrize("command", ["validate", "bench"])
def test_a_closed_console_costs_no_result(assay, relus, command):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [assay.program, command, *relus("right,noisy", 5, 6), *FILES]
    done = subprocess.run(arguments, cwd=assay.folder, stdout=writer, stderr=writer, check=False)
    os.close(writer)
    assert done.returncode == 1
    assert len(assay.read("out.json")["results"]) == len(names_in(assay, "out.xml")) == 4


@pytest.mark.parametrize("command", ["validate", "bench"])
def test_running_out_of_memory_costs_only_that_case(assay, relus, command):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

    arguments = [assay.program, command, *relus("right", 5, 10**9, 6), *FILES]
    done = subprocess.run(arguments, cwd=assay.folder, preexec_fn=limit, capture_output=True)
    assert done.returncode == 2
    assert b"relu f32:1000000000 fill=positive: assay ran out of memory" in done.stderr
    assert [each["status"] for each in assay.read("out.json")["results"]] == ["pass", "pass"]


def test_a_file_that_cannot_be_written_in_the_end_costs_no_other(assay, relus):
    done = assay("validate", *relus("right", 5), "--json", "/dev/full", *FILES[2:], status=2)
    assert "cannot write /dev/full" in done.stderr
    assert len(names_in(assay, "out.xml")) == 1


@pytest.mark.parametrize(
    "mistake",
    [
        ["--op", "rleu"],
        ["--no-such-flag"],
        ["--jobs", "0"],
        ["--plugin", "absent.so"],
        ["--known", "absent.txt"],
        ["--gtest_output=xml:/dev/null/out.xml"],
        ["--gtest_filter=none"],
    ],
)
def test_exit_2_leaves_nothing_green_and_keeps_the_baseline(assay, relus, mistake):
    run = ("validate", *relus("right", 5), *FILES)
    assay(*run)
    baseline = (assay.folder / "out.json").read_text()
    for _ in range(2):
        assert "kept as" in assay(*run, *mistake, status=2).stderr
        assert assay.verdict("out.json", status=1) == "Incomplete"
        assert ElementTree.parse(assay.folder / "out.xml").getroot().get("errors") == "1"
        assert (assay.folder / "out.json.assay-old").read_text() == baseline
    assay(*run)
    assert not list(assay.folder.glob("*.assay-old"))


@pytest.mark.parametrize(
    "outputs",
    [
        ["--json", "old.json", "--junit", "./old.json"],
        ["--json", "new", "--junit", "new"],
        ["--json", "link.json", "--gtest_output=json:old.json"],
        ["--json", "mine.cases"],
        ["--junit", "notes.txt"],
        ["--json", "old.json", "--rerun-failed", "old.json"],
    ],
)
def test_an_output_overwrites_nothing_else(assay, relus, outputs):
    assay("validate", *relus("right", 5), "--json", "old.json")
    (assay.folder / "link.json").symlink_to("old.json")
    (assay.folder / "mine.cases").write_text("relu f32:3\n")
    (assay.folder / "notes.txt").write_text("right # accepted\n")

    def contents():
        return {path: path.read_bytes() for path in assay.folder.iterdir() if path.is_file()}

    before = contents()
    assay("validate", *relus("right"), *outputs, status=2)
    assert contents() == before


class TestGoogleTestFlags:
    def test_output_is_well_formed_whatever_a_kernel_says(self, assay, relus):
        assay("validate", *relus("noisy", 5), "--gtest_output=xml:deep/out.xml", status=1)
        [failure] = ElementTree.parse(assay.folder / "deep/out.xml").iter("failure")
        assert '<a & "b"> ]]>' in failure.get("message")
        assay("validate", *relus("noisy", 5), "--gtest_output=json", status=1)
        assert json.loads((assay.folder / "test_detail.json").read_text())["failures"] == 1

    def test_output_skips_a_vacuous_test_and_fails_the_run(self, assay, relus):
        assay("validate", *relus("slack", 5), "--gtest_output=xml:out.xml", status=2)
        tree = ElementTree.parse(assay.folder / "out.xml")
        assert len(list(tree.iter("skipped"))) == len(list(tree.iter("failure"))) == 1

    def test_repeat_gives_distinct_names(self, assay, relus):
        assay("validate", *relus("right", 5, 6), "--gtest_repeat=3", *FILES)
        assert len(set(names_in(assay, "out.xml"))) == 6
        assay("validate", *relus("right", 5), "--gtest_repeat=0", status=2)

    def test_shuffle_changes_only_the_order(self, assay, relus):
        run = ("validate", *relus("right", *range(1, 20)))
        shuffled = assay.results(*run, "--gtest_shuffle", "--gtest_random_seed=3")
        assert shuffled != assay.results(*run)
        assert sorted(map(json.dumps, shuffled)) == sorted(map(json.dumps, assay.results(*run)))

    @pytest.mark.parametrize("flag", ["--gtest_fail_fast", "--gtest_throw_on_failure"])
    def test_stopping_early_leaves_the_rest_missing(self, assay, relus, flag):
        assert len(assay.results("validate", *relus("noisy", 5, 6, 7), flag, status=1)) == 1
        assert len(assay.read("results.json")["context"]["missing"][0]["cases"]) == 2

    def test_listing_leaves_the_files_alone(self, assay, relus):
        assay("validate", *relus("right", 5), *FILES)
        before = assay.read("out.json")
        assay("validate", *relus("right", 5, 6), *FILES, "--gtest_list_tests")
        assert assay.read("out.json") == before
