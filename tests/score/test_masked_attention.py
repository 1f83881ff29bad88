"""The listed cases of masked_attention tell right kernels from wrong ones."""

from pathlib import Path

import pytest

INT8_QUERIES = "flash: activations=int8/32 activation_scale=f16"


def failures(assay, macro, *options, status):
    source = Path(__file__).parent / "flash_attention.c"
    plugin = assay.compile("flash.so", source, f"-D{macro}", "-lm")
    quick = ["--op", "masked_attention", "--generate", 0, "--suggest", 0, "--shrink", 0]
    results = assay.results("validate", "--plugin", plugin, *quick, *options, status=status)
    return [result["case"] for result in results if result["status"] == "fail"]


def test_a_plain_online_kernel_passes(assay):
    assert failures(assay, "FAULT=NONE", status=0) == []


@pytest.mark.parametrize(
    ("fault", "in_a_failing_case"),
    [
        ("LONG_WINDOW_STARTS_EARLY", "window=1024 softcap=0 fill=uniform"),
        ("LONG_WINDOW_STARTS_LATE", "window=1024 softcap=0 fill=uniform"),
        ("LONG_CACHE_ENDS_LATE", "window=1024 softcap=0 fill=uniform"),
        ("HIDDEN_TILE_MAKES_NAN", "fill=masked"),
        ("CAP_AFTER_MASK", "softcap=0.5"),
        ("FINITE_STAND_IN", "bool:"),
        ("SINK_IS_SCALED", "f32:4 "),
        ("SINK_OF_KEY_HEAD", "f32:4 "),
    ],
)
def test_a_fault_shows(assay, fault, in_a_failing_case):
    assert any(in_a_failing_case in case for case in failures(assay, f"FAULT={fault}", status=1))


@pytest.mark.parametrize(
    ("short_cut", "contract"),
    [("IN_F16", "flash: operands=f16 accumulator=f16"), ("ROUNDS_QUERY_TO_INT8", INT8_QUERIES)],
)
def test_a_short_cut_needs_its_contract(assay, short_cut, contract):
    macro = f"SHORT_CUT={short_cut}"
    assert failures(assay, macro, "--dtype", "q8_0", status=1)
    assert failures(assay, macro, "--dtype", "q8_0", "--contract", contract, status=0) == []


def test_truncated_queries_fail_under_the_contract_for_rounded_ones(assay):
    options = ["--dtype", "q8_0", "--contract", INT8_QUERIES]
    assert failures(assay, "SHORT_CUT=TRUNCATES_QUERY_TO_INT8", *options, status=1)
