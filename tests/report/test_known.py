"""What an entry of a known-failure file matches, and when it is reported."""

import json

import pytest


@pytest.fixture
def apply(assay, runs):
    """Gives the ops of the failures that were accepted, and the warnings."""

    def run(text, results):
        (assay.folder / "known.txt").write_text(text)
        path = runs.write("run.json", results)
        done = assay("report", path, "--known", "known.txt", "-o", "out.json")
        marked = json.loads((assay.folder / "out.json").read_text())["results"]
        return sorted(result["op"] for result in marked if "known" in result), done.stderr

    return run


@pytest.mark.parametrize(
    ("pattern", "ops"),
    [
        ("neon max", ["max"]),
        ("*max", ["max"]),
        ("*max*", ["max"]),
        ("t*", ["tanh"]),
        ("c*", ["cos"]),
        ("d*", []),
        ("s*", []),
        ("*1550*", ["cos", "max", "tanh"]),
        ("cpu=MAX", ["cos", "max", "tanh"]),
        ("device=*max*", ["cos", "max", "tanh"]),
        ("device=host", []),
        ("timeout", ["cos", "max", "tanh"]),
        ("status=t* op=c*", ["cos"]),
        ("kernel=3,3", ["tanh"]),
    ],
)
def test_a_word_matches_no_field_by_accident(apply, runs, pattern, ops):
    setting = {"status": "timeout", "cpu": "max", "device": "Data Center GPU Max 1550"}
    results = [runs.result(4, op, **setting) for op in ("max", "cos", "tanh")]
    results[-1]["case"] += " kernel=3,3"
    assert apply(f"{pattern} # reason", results)[0] == ops


def test_only_the_word_host_matches_the_lack_of_a_device(apply, runs):
    results = [runs.result(status="fail")]
    assert apply("device=host # reason", results)[0] == ["relu"]
    assert apply("relu device=host # a\nrelu device=* # b", results)[1].count("known.txt") == 1


def test_an_entry_that_matches_nothing_is_reported(apply, runs):
    results = [runs.result(status="fail", cpu="cortex-a53")]
    accepted, warnings = apply("relu cortex-a53 # a\nrleu # b\n", results)
    assert accepted == []
    assert warnings.splitlines() == [
        "warning: known.txt:1: known failure 'relu cortex-a53' matches nothing in this run; "
        "did you mean cpu=cortex-a53?",
        "warning: known.txt:2: known failure 'rleu' matches nothing in this run",
    ]


def test_the_entries_of_other_runs_do_not_fill_the_screen(apply, runs):
    _, warnings = apply("".join(f"other{i} # a\n" for i in range(40)), [runs.result()])
    assert len(warnings.splitlines()) == 11
    assert "40 known failures in all" in warnings


def test_a_vacuous_pass_does_not_retire_an_entry(apply, runs):
    results = [runs.result(vacuous=True), runs.result(5)]
    assert "known.txt" not in apply("f32:4 # a", results)[1]
    assert "now passes" in apply("f32:5 # a", results)[1]
