"""A plugin built on the header of ABI 1 keeps working."""

import hashlib
from pathlib import Path

LEAKY_RELU = "leaky_relu f32:3x21 alpha=0.25"
LAYER = "fully_connected qasymm8_signed@0.02,-9:5x300 qsymm8@0.002..0.006:7x300 clamp=-4,6"
CROP = "pad f32:1000 before=-3 after=-5 mode=constant"
LEAKY_RELU_ALLOWANCES = {
    *("slack=2.5", "overread_bytes=12", "alignment=64", "finite_only", "nondeterministic")
}
ALLOWANCES = {
    "right_leaky_relu": LEAKY_RELU_ALLOWANCES,
    "right_fully_connected": {"narrow_accumulator", "symmetric_weights", "own_layout"},
    "right_pad": set(),
}


def selection(assay, kernels, *lines):
    cases = [word for line in lines for word in ("--case", line)]
    return ("--plugin", assay.plugin("abi_1"), "--kernel", kernels, *cases)


def test_the_header_is_as_it_was_released():
    header = (Path(__file__).parent / "abi_1/assay/plugin.h").read_bytes()
    released = "5e2980cb1ae0661b005c25a0a0962e093eaf5db91344ea81e357f643aff5df7c"
    assert hashlib.sha256(header).hexdigest() == released


def test_it_is_listed(assay):
    rows = assay("list", "kernels", "--plugin", assay.plugin("abi_1")).stdout.splitlines()[1:]
    listed = {kernel: {backend, *rest} for backend, kernel, *rest in map(str.split, rows)}
    leaky_relu = {"abi_1", "leaky_relu", "f32", "strided", "in_place", "tunable:block"}
    assert listed == {
        "right_leaky_relu": leaky_relu | LEAKY_RELU_ALLOWANCES,
        "faulty_leaky_relu": leaky_relu | LEAKY_RELU_ALLOWANCES,
        "right_fully_connected": {"abi_1", "fully_connected", "qasymm8_signed"}
        | ALLOWANCES["right_fully_connected"],
        "right_pad": {"abi_1", "pad", "f32", "tunable:chunk"},
    }


def test_it_is_validated(assay):
    special = f"{LEAKY_RELU} fill=special"
    lines = (LEAKY_RELU, special, LAYER, f"{LAYER} fill=extremes", CROP)
    results = assay.results("validate", *selection(assay, "right_*", *lines))
    assert {result["status"] for result in results} == {"pass"}
    allowed = {result["kernel"]: set(result.get("allowances", [])) for result in results}
    assert allowed == ALLOWANCES


def test_it_is_benchmarked(assay):
    options = ("--ceilings", "none", "--repetitions", 1)
    results = assay.results(
        "bench", *selection(assay, "right_*", LEAKY_RELU, LAYER, CROP), *options
    )
    timed = {result["kernel"]: result for result in results if result["median_ns"] > 0}
    assert timed.keys() == ALLOWANCES.keys()
    doubles = 5 * 300 + 7 * 300 + 5 * 7
    assert timed["right_fully_connected"]["workspace_bytes"] == 8 * doubles


def test_it_is_tuned(assay):
    assert "2 tried, 0 declined, 0 rejected" in assay("tune", *selection(assay, "*", CROP)).stdout


def test_its_reason_to_decline_is_shown(assay):
    lines = (CROP, "pad f32:9 before=-1 after=0 mode=reflect fill=uniform")
    results = assay.results("validate", *selection(assay, "*", *lines), "--threads", 5)
    (declined,) = [result for result in results if result["status"] == "unsupported"]
    assert "pad (1 in, 1 out, 5 threads): crops of a vector only" in declined["message"]


def test_its_faulty_twin_is_rejected(assay):
    lines = (f"{LEAKY_RELU} fill=uniform", "leaky_relu f32:3x16 fill=uniform")
    tail, no_tail = assay.results("validate", *selection(assay, "faulty_*", *lines), status=1)
    # The default block of 8 leaves 5 elements of each row.
    assert tail["message"].startswith("15 of 63 elements are wrong")
    assert no_tail["status"] == "pass"
