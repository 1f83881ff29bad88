"""Google Benchmark's flags and files, for rows that are timed, counted, declined and failed."""

import csv
import json

import pytest

RELU = ["--case", "relu f32:256", "--ceilings", "none"]
COUNTED = ["--instrument", "instructions"]


def mixed(assay):
    """Rows in this order: declined, failed, timed, and then two that are counted or declined."""
    assay.need_aarch64()
    arm = assay.paced("arm", "-DLONGEST=100", compiler="aarch64-linux-gnu-gcc")
    chosen = ["--plugin", assay.plugin("timed"), "--plugin", arm, "--cpu", "max"]
    chosen += ["--kernel", "works_once,own_layout,add", "--ceilings", "none", "--repetitions", 3]
    for case in ("relu f32:2x2", "relu f32:64", "add f32:100 f32:100", "add f32:101 f32:101"):
        chosen += ["--case", case]
    return ["bench", *chosen]


def check_json(text):
    written = json.loads(text)
    rows = written["benchmarks"]
    assert {row["name"].split("/")[1] for row in rows} == {"own_layout", "add"}
    assert all(row["real_time"] > 0 and row["cpu_time"] > 0 for row in rows)
    errors = [text.split(":")[0] for name, text in written["context"].items() if "/" in name]
    assert sorted(errors) == ["fail", "unsupported", "unsupported", "unsupported"]


def check_csv(text):
    rows = list(csv.DictReader(text[text.index("name,") :].splitlines(keepends=True)))
    errors = {row["name"] for row in rows if row["error_occurred"]}
    assert len(errors) == 4
    assert all(float(row["real_time"]) > 0 for row in rows if row["name"] not in errors)
    assert any(row["instructions"] for row in rows)
    assert any(row["flops_per_second"] for row in rows)


def check_console(text):
    assert "ERROR OCCURRED: 'fail" in text
    assert "instructions, one for each ns" in text
    assert " 0.000 ns" not in text


CHECKS = {"json": check_json, "csv": check_csv, "console": check_console}


@pytest.mark.parametrize("repeated", [[], ["--benchmark_repetitions=3"]])
@pytest.mark.parametrize("form", CHECKS)
def test_displays_take_every_kind_of_row(assay, form, repeated):
    CHECKS[form](assay(*mixed(assay), f"--benchmark_format={form}", *repeated, status=1).stdout)


@pytest.mark.parametrize("form", CHECKS)
def test_files_take_every_kind_of_row(assay, form):
    flags = [] if form == "json" else [f"--benchmark_out_format={form}"]
    assay(*mixed(assay), "--benchmark_out=out", *flags, status=1)
    CHECKS[form]((assay.folder / "out").read_text())


@pytest.mark.parametrize(
    "flag",
    [
        "--benchmark_repetitions=3",
        "--benchmark_enable_random_interleaving=true",
        "--benchmark_min_time=0.01",
    ],
)
def test_a_flag_alone_leaves_the_results_whole(assay, flag):
    results = assay.results(*mixed(assay), flag, status=1)
    ran = {each["kernel"]: each["status"] for each in results if each["status"] != "unsupported"}
    assert ran == {"works_once": "fail", "own_layout": "pass", "add": "pass"}


def test_a_repetition_may_fail_after_others_have_passed(assay):
    chosen = ["--plugin", assay.plugin("timed"), "--kernel", "fails_second_prepare"]
    flags = ["--repetitions", 3, "--benchmark_repetitions=4"]
    [result] = assay.results("bench", *RELU, *chosen, *flags, status=1)
    assert "median_ns" not in result


def test_a_doubled_count_is_a_doubled_time(assay):
    def row(name, *flags):
        chosen = ["--plugin", assay.paced(name, *flags), "--case", "add f32:5000 f32:5000"]
        assay("bench", *chosen, *COUNTED, "--benchmark_out=out.json")
        [only] = json.loads((assay.folder / "out.json").read_text())["benchmarks"]
        return only

    old, new = row("old"), row("new", "-DEXTRA_PERCENT=100")
    assert new["name"] == old["name"]
    assert old["real_time"] == pytest.approx(old["instructions"])
    # These are the two that compare.py reads.
    for time in ("real_time", "cpu_time"):
        assert new[time] / old[time] == pytest.approx(2, rel=0.01)


def test_google_benchmarks_flags(assay):
    selection = ["bench", *RELU, "--plugin", assay.plugin("timed"), "--repetitions", 3]
    names = assay(*selection, "--benchmark_list_tests").stdout.splitlines()
    assert len(names) == 9
    assert names[0].startswith("timed/slow_start/relu f32:256")

    selection.append("--benchmark_filter=/slow_start/")
    [result] = assay.results(*selection, "--benchmark_repetitions=2", "--benchmark_out=out.json")
    assert len(result["samples_ns"]) == 6
    runs = json.loads((assay.folder / "out.json").read_text())["benchmarks"]
    assert [each.get("aggregate_name") for each in runs][:3] == [None, None, "mean"]
    [run] = json.loads(assay(*selection, "--benchmark_format=json").stdout)["benchmarks"]
    assert run["real_time"] >= 100e3
    for bad in ["--benchmark_format=xml", "--benchmark_colour=no", "--benchmark_filter=none"]:
        assay(*selection, bad, status=2)


def test_repetitions_of_different_lengths_have_their_statistics(assay):
    selection = ["--case", "add f32:4096 f32:4096", "--plugin", assay.paced("a")]
    flags = ["--ceilings", "none", "--benchmark_repetitions=3", "--benchmark_format=json"]
    runs = json.loads(assay("bench", *selection, *flags).stdout)["benchmarks"]
    assert [each["iterations"] for each in runs[:3]] == [1, 1, 1]
    # Google Benchmark rounds a time once, to its unit. A median is also multiplied and divided
    # by the number of repetitions, so four roundings lie between the two.
    median = sorted(each["real_time"] for each in runs[:3])[1]
    assert runs[4]["real_time"] == pytest.approx(median, rel=4 * 2**-53, abs=0)
