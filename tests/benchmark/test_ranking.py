"""The ranking of a backend's worst cases, beside peers or the roofline."""

import json
import re

import pytest


def timed(backend, size, microseconds, **fields):
    return {
        "case": f"relu f32:{size}",
        "op": "relu",
        "backend": backend,
        "kernel": f"k{microseconds}",
        "status": "pass",
        "median_ns": 1000 * microseconds,
        **fields,
    }


def ranking(assay, results, *arguments, status=0):
    (assay.folder / "run.json").write_text(json.dumps({"format": 1, "results": results}))
    return assay("rank", "mine", "run.json", *arguments, status=status)


def speeds(output):
    """The ranked cases' sizes and speeds, in order."""
    rows = re.findall(r"^ *([\d.]+) .* relu f32:(\d+)$", output.stdout, re.MULTILINE)
    return [(int(size), float(speed)) for speed, size in rows]


def summary(output):
    return re.search(r"^all +(.*)$", output.stdout, re.MULTILINE)[1].split()


RACE = [
    *(timed("mine", 1, time) for time in (40, 20)),
    timed("one", 1, 80),
    timed("other", 1, 160),
    timed("mine", 2, 100),
    timed("one", 2, 50),
    timed("other", 2, 25),
    timed("mine", 3, 30),
    timed("one", 3, 30),
]


def test_each_side_is_its_best_kernel_and_the_worst_case_comes_first(assay):
    output = ranking(assay, RACE)
    assert "mine beside the best of one, other" in output.stdout
    assert speeds(output) == [(2, 0.25), (3, 1), (1, 4)]
    assert summary(output) == ["3", "1.00", "0.25"]


def test_the_mean_is_of_all_cases_however_few_are_shown(assay):
    output = ranking(assay, RACE, "--versus", "one", "--worst", 1)
    assert speeds(output) == [(2, 0.5)]
    assert summary(output) == ["3", "1.26", "0.50"]


def test_no_case_is_left_out_in_silence(assay):
    lacking = {"median_ns": 0}
    results = [
        *RACE,
        timed("mine", 4, 1, status="fail", **lacking),
        timed("mine", 5, 1, status="unsupported", **lacking),
        timed("mine", 6, 1, vacuous=True, **lacking),
        timed("mine", 7, 1),
        timed("one", 7, 1, status="fail", **lacking),
    ]
    output = ranking(assay, results)
    assert summary(output)[0] == "3"
    causes = {4: "it failed", 5: "no kernel ran it", 6: "vacuous", 7: "no peer has a figure for it"}
    for size, cause in causes.items():
        assert f"{cause}: relu f32:{size}\n" in output.stdout


@pytest.mark.parametrize(
    "unlike",
    [{"cold": True}, {"threads": 4}, {"emulated": True}, {"median_ns": 0, "instructions": 5}],
)
def test_figures_of_another_kind_are_never_compared(assay, unlike):
    results = [timed("mine", 1, 20), timed("one", 1, 10, **unlike)]
    refused = ranking(assay, results, "--versus", "one", status=2)
    assert "no case of mine could be ranked" in refused.stderr


def test_each_emulated_core_is_ranked_by_its_own_counts(assay):
    counts = {("mine", "a"): 100, ("one", "a"): 50, ("mine", "b"): 10, ("one", "b"): 30}
    results = [
        timed(backend, 1, 0, cpu=core, emulated=True, instructions=count)
        for (backend, core), count in counts.items()
    ]
    assert speeds(ranking(assay, results)) == [(1, 0.5), (1, 3)]


@pytest.mark.parametrize("peers", [[], [timed("one", 1, 10)]])
def test_the_roofline_ranks_cases_that_are_long_beside_a_launch(assay, peers):
    on_a_device = {"device_bytes": 8, "limit": "memory"}
    results = [
        timed("mine", 1, 50, roofline_share=0.8, **on_a_device),
        timed("mine", 2, 50, roofline_share=0.2, **on_a_device),
        timed("mine", 3, 4, roofline_share=0.01, **on_a_device),
    ]
    output = ranking(assay, results + peers, *(["--versus", "roofline"] if peers else []))
    assert speeds(output) == [(2, 0.2), (1, 0.8)]
    assert "it takes under 20 µs: relu f32:3" in output.stdout


@pytest.mark.parametrize(
    ("versus", "cause"), [("onee", "one"), ("mine", "itself"), ("one,roofline", "alone")]
)
def test_a_wrong_choice_of_peers_is_refused(assay, versus, cause):
    assert cause in ranking(assay, RACE, "--versus", versus, status=2).stderr


def test_bench_ranks_a_plugin_on_the_cases_that_it_draws(assay):
    plugin = assay.compile("mine.so", assay.source / "examples" / "c_plugin" / "my_relu.c")
    selection = ["--plugin", plugin, "--backend", "opencl", "--draw", 3, "--max-memory", "1M"]
    run = assay("bench", *selection, "--ceilings", "none", "--repetitions", 3, "--json", "run.json")
    ranked = assay("rank", "mine", "run.json")
    assert "The speed of mine beside opencl" in ranked.stdout
    assert summary(ranked)[0] == summary(run)[0] == "3"
    assert summary(ranked)[1:] == pytest.approx(summary(run)[1:])


def test_bench_refuses_an_unknown_backend_before_it_times_anything(assay):
    refused = assay("bench", "--backend", "opencl", "--rank", "opencll", status=2)
    assert "opencl" in refused.stderr
    assert "median" not in refused.stdout
