"""A time is that of the work: kernels that take a shortcut fail or gain nothing by it."""

import json
import os
import platform
import time

import pytest

QUICK = ["--ceilings", "none", "--repetitions", 12]
# A sample has many runs of the first, and one run of the second.
SHORT, LONG = 1000, 40000
MODES = {
    "short": (SHORT, []),
    "long": (LONG, []),
    "cold": (SHORT, ["--cold", "--repetitions", 5]),
    "counted": (SHORT, ["--instrument", "instructions"]),
}
# The kernels make 14 dependent divisions for each element.
LEAST_NS_FOR_AN_ELEMENT = 5


def selection(assay, kernels, size):
    plugin = assay.plugin("shortcuts")
    return ["--plugin", plugin, "--kernel", kernels, "--case", f"sigmoid f32:{size}"]


def bench(assay, kernels, mode, status):
    size, flags = MODES[mode]
    quick = QUICK[:2] if "--repetitions" in flags else QUICK
    return assay.results("bench", *selection(assay, kernels, size), *quick, *flags, status=status)


def has_figures(result):
    return bool({"median_ns", "samples_ns", "instructions", "flops"} & result.keys())


def did_the_work(result, mode):
    cost = result["instructions" if mode == "counted" else "median_ns"]
    return cost > LEAST_NS_FOR_AN_ELEMENT * MODES[mode][0]


@pytest.mark.parametrize("mode", MODES)
def test_honest_kernels_get_their_times(assay, mode):
    results = bench(assay, "honest*", mode, status=0)
    assert len(results) == 4
    assert all(did_the_work(result, mode) for result in results)


@pytest.mark.parametrize("mode", MODES)
def test_remembering_and_skipping_gain_nothing(assay, mode):
    results = {each["kernel"]: each for each in bench(assay, "remembers*,works*", mode, status=1)}
    assert len(results) == 8
    for name, result in results.items():
        is_caught = result["status"] == "fail" and not has_figures(result)
        assert is_caught or did_the_work(result, mode), name
    assert results["remembers_first"]["status"] == "fail"
    assert results["works_every_other_time"]["status"] == "fail"


def test_a_result_that_is_remembered_rightly_is_named(assay):
    [result] = bench(assay, "remembers_by_contents", "short", status=1)
    assert "does it remember its result?" in result["message"]


@pytest.mark.parametrize(
    ("kernel", "case"),
    [
        ("remembers_first", "sigmoid f32:1"),
        ("remembers_first", "sigmoid f32:3=-0.5,0,0.5"),
        ("works_on_poison", "sigmoid f32:16"),
        ("remembers_sum", "reduce_sum f32:500 axes=0"),
    ],
)
def test_inputs_change_however_few_the_elements(assay, kernel, case):
    chosen = ["--plugin", assay.plugin("shortcuts"), "--kernel", kernel, "--case", case]
    [result] = assay.results("bench", *chosen, *QUICK, status=1)
    assert "wrong" in result["message"]


@pytest.mark.parametrize("case", ["sigmoid f32:0", "sigmoid f32:1", "sigmoid f32:2=0.5,0.5"])
def test_inputs_that_hardly_change_raise_no_alarm(assay, case):
    chosen = ["--plugin", assay.plugin("shortcuts"), "--kernel", "honest*", "--case", case]
    assert [each["status"] for each in assay.results("bench", *chosen, *QUICK)] == ["pass"] * 4


def test_inputs_stay_in_their_domains(assay):
    chosen = ["--backend", "opencl", "--device", "PoCL", "--ceilings", "none", "--repetitions", 3]
    chosen += ["--case", "gather f32:50x8 s32:100 axis=0"]
    assert all(each["median_ns"] > 0 for each in assay.results("bench", *chosen))


@pytest.mark.parametrize("mode", MODES)
def test_a_thread_that_is_not_awaited_fails(assay, mode):
    [result] = bench(assay, "awaits_only_at_first", mode, status=1)
    assert "wrong" in result["message"]


@pytest.mark.parametrize("mode", MODES)
def test_work_in_load_or_store_fails(assay, mode):
    messages = {each["kernel"]: each["message"] for each in bench(assay, "in_*", mode, status=1)}
    for name in ("in_load", "in_store", "in_store_mostly"):
        assert "does not depend on run" in messages[name]
    for name in ("in_store_if_run", "in_store_awaited"):
        assert "finishes the work of run" in messages[name]


@pytest.mark.parametrize("case", ["relu f32:3", "relu f32:999", "relu f32:999 fill=positive"])
def test_work_in_place_is_no_work_in_load(assay, case):
    [result] = assay.results("bench", "--plugin", assay.plugin("shortcuts"), "--case", case, *QUICK)
    assert result["median_ns"] > 0


def test_the_times_of_load_and_store_are_shown(assay):
    chosen = selection(assay, "honest,honest_layout,loaded_result", LONG)
    text = assay("bench", *chosen, *QUICK, "--json", "out.json").stdout
    plain, layout, loaded = json.loads((assay.folder / "out.json").read_text())["results"]
    assert not {"load_ns", "store_ns"} & plain.keys()
    assert layout["load_ns"] > 0
    assert layout["store_ns"] > 0
    assert loaded["load_ns"] > LEAST_NS_FOR_AN_ELEMENT * LONG
    assert {"load", "store"} <= set(text.splitlines()[0].split())
    assert "load and store take far longer than the run" in text


def only(assay, kernel):
    """A build with that kernel alone, so that it pairs up with any other."""
    source = assay.source / "tests" / "plugins" / "shortcuts.c"
    return assay.compile(f"{kernel}.so", source, f'-DONLY="{kernel}"')


def against(assay, new, old, status):
    builds = ["--plugin", only(assay, new), "--against", only(assay, old)]
    done = assay("bench", *builds, "--case", f"sigmoid f32:{SHORT}", *QUICK, status=status)
    return done.stdout + done.stderr


def test_the_gate_calls_no_shortcut_faster(assay):
    assert "1 new failure" in against(assay, "remembers_first", "honest", status=1)
    assert "1 fixed" in against(assay, "honest", "remembers_first", status=0)
    moved = against(assay, "loaded_result", "honest", status=0)
    assert "faster" not in moved
    assert "but load and store" in moved


def test_the_gate_judges_no_vacuous_check(assay):
    text = against(assay, "vacuous", "vacuous", status=2)
    assert "never really compared" in text
    assert "OK" not in text
    assert "now vacuous" in against(assay, "vacuous", "honest", status=1)


@pytest.mark.parametrize("mode", ["short", "counted"])
def test_a_vacuous_check_gets_no_figures(assay, mode):
    chosen = [*selection(assay, "vacuous", SHORT), *QUICK, *MODES[mode][1], "--json", "out.json"]
    done = assay("bench", *chosen, status=2)
    assert "not timed: the check is vacuous" in done.stdout
    [result] = json.loads((assay.folder / "out.json").read_text())["results"]
    assert (result["status"], result["vacuous"]) == ("pass", True)
    assert not has_figures(result)


def test_a_vacuous_check_picks_no_tuning(assay):
    assay("tune", *selection(assay, "vacuous", SHORT), "--json", "out.json", status=2)
    [result] = json.loads((assay.folder / "out.json").read_text())["results"]
    assert result["vacuous"]
    assert not has_figures(result)
    assert "tuning" not in result


def test_a_tuning_cannot_win_by_remembering(assay):
    text = assay("tune", *selection(assay, "tunable", SHORT)).stdout
    assert "rejected width=2" in text
    assert "width=1: " in text


def opencl(assay, kernels, *flags, status=0, env=None):
    chosen = ["--plugin", assay.plugin("shortcuts_opencl"), "--kernel", kernels, "--device", "PoCL"]
    return assay.results("bench", *chosen, *QUICK, *flags, status=status, env=env)


LONG_ADD = ["--case", "add f32:50000 f32:50000"]


def least_add_ns():
    """Of LONG_ADD's 10 million dependent steps through memory, on every core there is."""
    return 1e7 / 5 / os.cpu_count()


@pytest.mark.parametrize("env", [{}, {"ASSAY_OPENCL_COPY": "1"}])
def test_a_queue_of_its_own_must_be_awaited(assay, env):
    short = ["--case", "add f32:200 f32:200"]
    results = opencl(assay, "honest*", *LONG_ADD, *short, env=env)
    assert [each["status"] for each in results] == ["pass"] * 4
    assert all(each["median_ns"] > least_add_ns() for each in results[:2])
    results = opencl(assay, "leaves_own_queue,works*", *LONG_ADD, status=1, env=env)
    assert [each["status"] for each in results] == ["fail", "fail"]
    opencl(assay, "works*", *short, status=1, env=env)


def test_a_delay_on_a_gpu_hides_no_work_on_another_queue(assay):
    as_a_gpu = f"env LD_PRELOAD={assay.plugin('small_device')} SMALL_GPU=1"
    size = 100
    case = ["--case", f"add f32:{size} f32:{size}", "--launcher", as_a_gpu]
    results = opencl(assay, "honest*", *case)
    assert len(results) == 2
    for result in results:
        assert min(result["samples_ns"]) > least_add_ns() * size / 50000, result["kernel"]


def test_large_tensors_are_checked_on_a_device_with_memory_of_its_own(assay):
    env = {"ASSAY_OPENCL_COPY": "1"}
    large = ["--case", "add f32:1048583 f32:1048583", "--ceilings", "none", "--repetitions", 4]
    large += ["--device", "PoCL"]
    kernels = ["--kernel", "writes_past_end,changes_input,correct"]
    unruly = ["--plugin", assay.plugin("unruly_opencl"), *kernels]
    past_end, changed, correct = assay.results("bench", *unruly, *large, status=1, env=env)
    assert "4 bytes past the end" in past_end["message"]
    assert "first at element 1" in changed["message"]
    assert correct["median_ns"] > 0
    skipping = ["--plugin", assay.plugin("shortcuts_opencl"), "--kernel", "works*"]
    [result] = assay.results("bench", *skipping, *large, status=1, env=env)
    assert result["status"] == "fail"


@pytest.mark.parametrize("cold", [[], ["--cold"]])
@pytest.mark.parametrize("commands", ["", "FALSE_STAMPS_OF_ALL=1"])
@pytest.mark.parametrize("fault", ["early", "absent", "fast"])
def test_a_driver_with_false_stamps_gives_the_true_time(assay, fault, commands, cold):
    launcher = f"env LD_PRELOAD={assay.plugin('false_stamps')} FALSE_STAMPS={fault} {commands}"
    env = {"ASSAY_OPENCL_COPY": "1"}
    worker = assay.build / "lib" / "assay" / platform.machine() / "assay-worker"
    flags = [*LONG_ADD, "--launcher", launcher, "--worker", worker, *cold]
    start = time.monotonic()
    [result] = opencl(assay, "honest", *flags, env=env)
    assert result["median_ns"] > least_add_ns()
    assert sum(result["samples_ns"]) < (time.monotonic() - start) * 1e9
