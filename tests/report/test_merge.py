"""Shards and dated runs, merged by assay report."""

import json

import pytest


def merged(assay, *arguments, status=0):
    done = assay("report", *arguments, "-o", "merged.json", status=status)
    return json.loads((assay.folder / "merged.json").read_text()), done.stderr


def shard(runs, index, name=None, backend="neon", **context):
    results = [runs.result(index, backend=backend)]
    return runs.write(
        name or f"{backend}{index}.json", results, shard=index, shard_count=3, **context
    )


def test_a_missing_shard_is_named_in_every_format(assay, runs):
    paths = shard(runs, 1), shard(runs, 3)
    run, warnings = merged(assay, *paths, status=1)
    assert warnings == "warning: shard 2/3 is missing\n"
    assert len(run["results"]) == 2
    for name in ("out.md", "out.xml", "out.html"):
        assert "Incomplete" in assay("report", "merged.json", "--partial", "-o", name).stdout
        assert "shard 2/3 is missing" in (assay.folder / name).read_text()

    run, warnings = merged(assay, "merged.json", shard(runs, 2))
    assert (len(run["results"]), warnings) == (3, "")


def test_a_repeated_shard_is_named_and_counted_once(assay, runs):
    paths = [shard(runs, index) for index in (1, 2, 3)] + [shard(runs, 2, "again.json")]
    run, warnings = merged(assay, *paths, status=1)
    assert f"shard 2/3 is repeated, in {paths[1]} and {paths[3]}" in warnings
    assert len(run["results"]) == 3


def test_two_sharded_runs_lie_side_by_side(assay, runs):
    paths = [shard(runs, index, backend=name) for name in ("neon", "opencl") for index in (1, 2, 3)]
    run, warnings = merged(assay, *paths)
    assert (len(run["results"]), warnings) == (6, "")
    assert "shard 3/3 is missing" in merged(assay, *paths[:-1], status=1)[1]


def test_the_same_shards_on_another_day_are_history(assay, runs):
    days = ("2026-01-01", "2026-01-02")
    paths = [shard(runs, i, f"{day}-{i}.json", date=day) for day in days for i in (1, 2, 3)]
    assert len(merged(assay, *paths)[0]["results"]) == 3
    assert "shard 3/3 is missing" in merged(assay, *paths[:-1], status=1)[1]


def test_the_latest_result_wins_and_keeps_its_seed(assay, runs):
    old = [runs.result(1, status="fail", seed=2), runs.result(2)]
    paths = (
        runs.write("new.json", [runs.result(1)], date="2026-01-02", seed=2),
        runs.write("old.json", old, date="2026-01-01", seed=1),
    )
    run, warnings = merged(assay, *paths)
    assert run["results"] == [runs.result(1), runs.result(2, seed=1)]
    assert "of which 1 failed" in warnings


@pytest.mark.parametrize(
    "condition",
    [{"seed": 2}, {"check_threads": 8}, {"sanitized": True}, {"tuning": {"tile": 4}}],
)
def test_a_pass_replaces_a_failure_only_under_its_conditions(assay, runs, condition):
    failed = runs.write("a.json", [runs.result(status="fail", **condition)], date="1")

    def statuses_after(**fields):
        later = runs.write("b.json", [runs.result(**fields)], date="2")
        return sorted(each["status"] for each in merged(assay, failed, later)[0]["results"])

    assert statuses_after() == ["fail", "pass"]
    assert statuses_after(vacuous=True, **condition) == ["fail", "pass"]
    assert statuses_after(**condition) == ["pass"]


def test_a_benchmark_does_not_hide_a_failed_validation(assay, runs):
    failed = runs.write("a.json", [runs.result(status="fail")], command="assay validate", date="1")
    timed = runs.write("b.json", [runs.timed(4, 1000)], command="assay bench", date="2")
    results = merged(assay, failed, timed)[0]["results"]
    assert sorted(result["status"] for result in results) == ["fail", "pass"]
