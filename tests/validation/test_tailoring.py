"""Generated cases, and those that are made for the kernel at hand."""

import re

import pytest


def narrow(assay, kernels, count=200):
    return "--plugin", assay.plugin("narrow"), "--kernel", kernels, "--generate", count


def passed(results):
    return [result for result in results if result["status"] == "pass"]


def sizes(result):
    """Rows, depth and columns."""
    rows, depth, columns = re.search(r"f32:(\d+)x(\d+) f32:(\d+)x", result["case"]).groups()
    return int(rows), int(depth), int(columns)


def lines(results):
    return sorted(result["case"] for result in results)


def test_no_list_has_a_case_for_a_tiled_product(assay):
    done = assay("validate", *narrow(assay, "blocks", count=0), status=2)
    assert "nothing ran" in done.stderr


@pytest.mark.parametrize("kernel", ["tiled", "blocks"])
def test_a_narrow_kernel_gets_cases_of_many_sizes(assay, kernel):
    results = assay.results("validate", *narrow(assay, kernel, count=400))
    drawn = [sizes(result) for result in passed(results)]
    assert len(drawn) >= 100
    for values in zip(*drawn, strict=True):
        assert len(set(values)) >= 6


def test_a_fault_in_a_corner_of_its_domain_is_found(assay):
    results = assay.results("validate", *narrow(assay, "loses_terms"), status=1)
    assert any("f32:5x80 f32:1x80" in each.get("shrunk", "") for each in results)


def test_each_kind_of_case_that_a_kernel_accepts_is_drawn(assay):
    results = passed(assay.results("validate", *narrow(assay, "either", count=1000)))
    deep = [result for result in results if sizes(result)[1] != 3]
    assert min(len(deep), len(results) - len(deep)) >= 30


@pytest.mark.parametrize("asked", [(), ("--dtype", "u8")])
def test_a_dtype_that_no_list_has_is_run(assay, asked):
    results = passed(assay.results("validate", *narrow(assay, "abs_u8", count=30), *asked))
    assert len(results) >= 20
    assert {result["dtype"] for result in results} == {"u8"}


def test_the_summary_counts_each_kernels_cases(assay):
    done = assay("validate", *narrow(assay, "blocks,abs_u8"), "--json", "run.json")
    for kernel in ("blocks", "abs_u8"):
        ran = [each for each in assay.read("run.json")["results"] if each.get("kernel") == kernel]
        assert re.search(rf"^{kernel} +narrow +{len(ran)} +{len(ran)}$", done.stdout, re.M)


def test_a_declined_draw_is_no_part_of_the_run(assay):
    options = (*narrow(assay, "tiled"), "--suite", "generated", "--dtype", "f32")
    results = assay.results("validate", *options, "--require-supported")
    assert {result["status"] for result in results} == {"pass"}
    assert all(result["generated"] for result in results)


def test_a_kernels_cases_depend_on_the_seed_alone(assay):
    def cases(kernels, *options):
        results = passed(assay.results("validate", *narrow(assay, kernels), *options))
        return lines(result for result in results if result["kernel"] == "tiled")

    whole = cases("tiled")
    assert cases("tiled,blocks,abs_u8", "--jobs", 1) == whole
    assert sorted(cases("tiled", "--shard", "1/2") + cases("tiled", "--shard", "2/2")) == whole
    assert len(set(cases("tiled", "--seed", 2)) & set(whole)) < len(whole) / 5
    listed = assay("list", "cases", *narrow(assay, "tiled"), "--op", "fully_connected").stdout
    assert set(whole) <= set(listed.splitlines())


def test_another_seed_loses_no_coverage_but_a_lost_kernel_does(assay):
    assay("validate", *narrow(assay, "tiled,blocks"), "--json", "old.json")
    assay("validate", *narrow(assay, "tiled,blocks"), "--seed", 2, "--json", "new.json")
    assay("compare", "old.json", "new.json")
    assay("validate", *narrow(assay, "tiled"), "--json", "less.json")
    assert "blocks" in assay("compare", "old.json", "less.json", status=1).stdout


@pytest.mark.parametrize("kernel", ["blocks", "abs_u8"])
def test_bench_times_a_kernel_that_no_list_serves(assay, kernel):
    options = ("--plugin", assay.plugin("narrow"), "--kernel", kernel, "--ceilings", "none")
    results = passed(assay.results("bench", *options))
    assert len(results) >= 2
    assert all(result["median_ns"] > 0 and result["bytes"] > 1e5 for result in results)


def test_fuzz_starts_inside_a_narrow_domain(assay):
    options = ("--plugin", assay.plugin("narrow"), "--kernel", "blocks", "--count", 300)
    assert len(passed(assay.results("fuzz", *options))) >= 30


def test_cases_past_the_memory_limit_are_not_drawn(assay):
    listed = assay("list", "cases", "--suite", "generated", "--op", "relu", "--max-memory", "1K")
    assert 0 < len(listed.stdout.splitlines()) < 60
