"""Exit 0 means that every task has a result, none failed, and each kernel was really compared."""

import json
import platform
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

ONE_CASE = ("--case", "relu f32:5 fill=uniform")


def junit_counts(assay, name="out.xml"):
    root = ElementTree.parse(assay.folder / name).getroot()
    return {key: int(root.get(key)) for key in ("tests", "failures", "errors", "skipped")}


@pytest.fixture
def home_without_opencl(assay):
    home = assay.folder / "home"
    shutil.copytree(assay.build / "lib/assay", home / "lib/assay", symlinks=True)
    for plugin in home.glob("lib/assay/*/backends/opencl.so"):
        plugin.unlink()
    return {"ASSAY_HOME": str(home)}, home / "lib/assay" / platform.machine() / "backends/opencl.so"


def test_a_driver_that_offers_no_device_leaves_the_run_incomplete(assay):
    assay.need_aarch64()
    files = ("--json", "out.json", "--junit", "out.xml", "--gtest_output=xml:gtest.xml")
    no_cache = {"POCL_CACHE_DIR": "/dev/null/x"}
    done = assay("validate", *ONE_CASE, *files, status=2, env=no_cache)
    assert "its cache in /dev/null/x" in done.stderr
    run = assay.read("out.json")
    assert {each["backend"] for each in run["results"]} == {"neon"}
    [missing] = run["context"]["missing"]
    assert (missing["backend"], missing["cases"]) == ("opencl", [{"case": ONE_CASE[1]}])
    assert junit_counts(assay)["errors"] == 1
    assert "<failure" in (assay.folder / "gtest.xml").read_text()
    assert assay.verdict("out.json", status=1) == "Incomplete"

    assay("validate", "--rerun-failed", "out.json", "--json", "rest.json")
    assert assay.verdict("out.json", "rest.json") == "Passed"


@pytest.mark.parametrize("command", [["validate"], ["bench"], ["fuzz", "--count", "3"]])
def test_only_a_backend_that_was_not_built_may_be_absent(assay, home_without_opencl, command):
    assay.need_aarch64()
    # Skips where neon's instructions cannot be counted.
    assay(*command, *ONE_CASE, "--backend", "neon")
    env, opencl = home_without_opencl
    assert "opencl did not run" in assay(*command, *ONE_CASE, env=env).stdout
    shutil.copy(assay.plugin("relus"), opencl)
    done = assay(*command, *ONE_CASE, status=2, env={**env, "RELUS_CRASH_AT": "load"})
    assert "SIGABRT" in done.stderr
    assert "passed" in done.stdout


@pytest.mark.parametrize("command", ["validate", "bench"])
def test_vacuous_results_are_counted_apart_and_cannot_carry_a_kernel(assay, relus, command):
    files = ("--json", "out.json", "--junit", "out.xml")
    done = assay(command, *relus("right,slack", 5, 6), *files, status=2)
    assert "2 passed, 2 vacuous" in done.stdout
    assert "relus/slack was never really compared" in done.stderr
    assert junit_counts(assay) == {"tests": 5, "failures": 0, "errors": 1, "skipped": 2}
    assert assay.verdict("out.json", status=1) == "Incomplete"
    assert "2 passed, 2 vacuous" in (assay.folder / "verdict.md").read_text()


@pytest.mark.parametrize("fill, status", [("positive", 2), ("special", 0)])
def test_after_vacuous_draws_fuzzing_looks_at_its_start(assay, relus, fill, status):
    """No slack lets zeros pass for a NaN, so a case under `special` is really compared."""
    start = ("--case", f"relu f32:99 fill={fill}", "--count", "1", "--json", "out.json")
    for seed in range(100):
        command = [assay.program, "fuzz", *relus("slack"), *start, "--seed", str(seed)]
        done = subprocess.run(command, cwd=assay.folder, capture_output=True, check=False)
        if assay.read("out.json")["results"][0].get("vacuous"):
            assert done.returncode == status
            return
    pytest.fail("no draw was vacuous")


def test_a_true_answer_of_zeros_is_a_pass(assay, relus):
    done = assay("validate", *relus("right"), "--case", "relu f32:9 fill=negative")
    assert "vacuous" not in done.stdout


def test_a_kernel_that_declines_everything_is_named(assay, relus):
    smoke = ("validate", *relus("right,idle"), "--suite", "smoke", "--dtype", "f32")
    assert "Declined every case: relus/idle" in assay(*smoke, "--json", "out.json").stdout
    [idle] = [each for each in assay.read("out.json")["results"] if each["kernel"] == "idle"]
    assert idle["status"] == "unsupported"

    assay(*smoke, "--require-supported", "--json", "out.json", status=1)
    assay("validate", "--rerun-failed", "out.json", *relus("right,idle"), status=1)
    assay("validate", *relus("right,idle", 5), "--require-supported")


def test_a_plugin_hears_nothing_of_dtypes_that_it_never_claimed(assay, relus):
    plugin = relus("right")[:2]
    listed = assay("validate", *plugin, "--suite", "smoke", "--gtest_list_tests").stdout
    assert "f32" in listed and "f16" not in listed
    results = assay.results("validate", *relus("right"), "--suite", "smoke", "--op", "relu")
    assert {each["dtype"] for each in results} == {"f32"}
    asked = assay.results("validate", *relus("right"), "--suite", "smoke", "--dtype", "f32,f16")
    assert {each["status"] for each in asked if each["dtype"] == "f16"} == {"unsupported"}


@pytest.mark.parametrize("command", ["validate", "bench"])
def test_goldens_are_checked_whatever_the_kernels(assay, relus, command):
    wrong, right = (f"relu f32:2=1,-1 expect={values}" for values in ("7,7", "1,0"))
    assert "expect=" in assay(command, *relus("right"), "--case", wrong, status=1).stdout
    assay(command, *relus("right"), "--case", right)
    assay(command, *relus("idle"), "--case", right, status=2)


@pytest.mark.parametrize("command", [["validate"], ["bench"], ["fuzz", "--count", "3"]])
def test_a_crash_at_exit_fails(assay, relus, command):
    env = {"RELUS_CRASH_AT": "exit"}
    crash = assay.results(*command, *relus("right", 5), status=1, env=env)[-1]
    assert crash["status"] == "crash"
    assert "as it exited, by SIGABRT" in crash["message"]


def test_a_crash_at_exit_stands_until_the_workers_cases_have_run_again(assay, relus):
    env = {"RELUS_CRASH_AT": "exit"}
    assay("validate", *relus("right", 5, 6), "--json", "1.json", status=1, env=env)
    assay("validate", "--rerun-failed", "1.json", *relus("right"), status=1, env=env)
    assay("validate", *relus("right", 5), "--json", "2.json")
    assert assay.verdict("1.json", "2.json") == "Failed"
    assay("validate", "--rerun-failed", "1.json", *relus("right"), "--json", "2.json")
    assert assay.verdict("1.json", "2.json") == "Passed"


@pytest.mark.parametrize(
    "option", [["--sanitize"], ["--cpu", "cortex-a53"], ["--device", "cpu"], ["--tuning", "x=1"]]
)
def test_an_option_that_applies_to_nothing_is_refused(assay, option):
    selection = ("--plugin", assay.plugin("relus"), "--kernel", "right", *ONE_CASE)
    if option[0] == "--cpu" and platform.machine() == "aarch64":
        selection = ("--backend", "opencl", *ONE_CASE)
    done = assay("validate", *selection, *option, status=2)
    assert f"{option[0]} applies to nothing" in done.stderr


@pytest.mark.parametrize("command", ["validate", "bench"])
def test_a_kernel_that_keeps_hanging_is_given_up(assay, relus, command):
    selection = (*relus("hangs,right", *range(1, 11)), "--timeout", 0.3)
    quickly = ["--jobs", 1, "--shrink", 0] if command == "validate" else ["--repetitions", 1]
    done = assay(command, *selection, *quickly, "--json", "out.json", status=1)
    assert "relus/hangs has no result for 7 cases: it was given up" in done.stdout
    statuses = [each["status"] for each in assay.read("out.json")["results"]]
    assert (statuses.count("timeout"), statuses.count("pass")) == (3, 10)


def test_known_timeouts_cost_a_kernel_none_of_its_cases(assay, relus):
    (assay.folder / "known.txt").write_text("hangs status=timeout # too slow\n")
    selection = (*relus("hangs", *range(1, 6)), "--timeout", 0.3, "--shrink", 0)
    assert len(assay.results("validate", *selection, "--known", "known.txt")) == 5


def test_defaults_are_checked_beside_a_stored_tuning(assay, relus):
    selection = relus("bad_default", 41)
    assay("validate", *selection, status=1)
    assay("tune", *selection, "--time", 1)
    assert assay.results("bench", *selection)[0]["tuning"] == {"block": 1}
    [failure] = assay.results("validate", *selection, status=1)
    assert "tuning" not in failure


@pytest.mark.parametrize("command", ["validate", "bench"])
def test_a_reproducer_carries_its_tuning(assay, relus, command):
    env = {"ASSAY_CACHE": str(assay.folder / "cache")}
    assay("tune", *relus("bad_tuning", 41), "--time", 1, env=env)
    stored = assay.folder / "cache/tuning.tsv"
    stored.write_text(stored.read_text().replace("block=1", "block=4"))
    failure = assay.results(command, *relus("bad_tuning", 41), status=1, env=env)[-1]
    stored.unlink()
    assert subprocess.run(failure["repro"], shell=True, capture_output=True).returncode == 1
    if command == "validate":
        assert failure["shrunk"] == "relu f32:scalar fill=positive"
        assay("validate", "--rerun-failed", "results.json", *relus("bad_tuning"), status=1)


class TestShards:
    @staticmethod
    def statuses(assay, *selection):
        command = [assay.program, "validate", "--generate", "40", *selection]
        run = {"cwd": assay.folder, "capture_output": True, "check": False}
        whole = subprocess.run(command, **run).returncode
        shards = [
            subprocess.run([*command, "--shard", f"{i}/4", "--json", f"{i}.json"], **run).returncode
            for i in range(1, 5)
        ]
        return whole, shards

    def test_one_without_evidence_ends_as_the_whole_run(self, assay, relus):
        assert self.statuses(assay, *relus("choosy", 16, 17)) == (0, [0] * 4)
        assert assay.verdict(*(f"{i}.json" for i in range(1, 5))) == "Passed"
        assert self.statuses(assay, *relus("choosy", 15, 16)) == (2, [2] * 4)
        assert self.statuses(assay, *relus("slack", 15, 16)) == (2, [2] * 4)
        assert self.statuses(assay, *relus("right"), "--op", "exp") == (2, [2] * 4)
        assert self.statuses(assay, *relus("right"), "--filter", "nothing") == (2, [2] * 4)

    def test_a_kernel_is_idle_only_if_it_is_so_in_all(self, assay, relus):
        suite = ("--dtype", "f32", "--require-supported")
        assert self.statuses(assay, *relus("right,choosy"), *suite) == (0, [0] * 4)
        assert self.statuses(assay, *relus("right,idle"), *suite) == (1, [1] * 4)
        assert assay.verdict(*(f"{i}.json" for i in range(1, 5))) == "Failed"

    def test_so_does_one_of_a_gate(self, assay, relus):
        gate = ("bench", *relus("right", 5), "--against", assay.plugin("relus"))
        assert "in other shards" in assay(*gate, "--shard", "2/2").stdout

    def test_googletests_divide_those_of_the_option(self, assay, relus):
        selection = ("validate", *relus("right"), "--dtype", "f32", "--generate", 40)
        names = []
        for outer in "12":
            for inner in "01":
                env = {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": inner}
                names.append(f"{outer}{inner}.json")
                assay(*selection, "--shard", f"{outer}/2", "--json", names[-1], env=env)
        assert assay.verdict(*names[::2], status=1) == "Incomplete"
        assay("report", *names, "-o", "all.json")
        lines = [
            sorted(map(json.dumps, results))
            for results in (assay.read("all.json")["results"], assay.results(*selection))
        ]
        assert lines[0] == lines[1]
