"""A user's kernel on block weights, from its selection to its contract."""

import numpy as np
import pytest

DEEP = "fully_connected f32:1x4096 q4_0:16x4096"


def run(assay, kernel, *arguments, status=0, command="validate"):
    plugin = ("--plugin", assay.plugin("q4_0_products"), "--kernel", kernel)
    return assay(command, *plugin, *arguments, "--json", "run.json", status=status)


def checked_lines(assay):
    return [each["case"] for each in assay.read("run.json")["results"] if each["status"] == "pass"]


@pytest.mark.parametrize("selection", [(), ("--dtype", "Q4_0")])
def test_a_kernel_that_names_a_format_gets_listed_and_generated_cases_of_it(assay, selection):
    run(assay, "exact", "--generate", 0, *selection)
    listed = len(checked_lines(assay))
    run(assay, "exact", "--generate", 40, *selection)
    assert listed > 20
    assert len(checked_lines(assay)) >= listed + 40
    assert all(" q4_0:" in line for line in checked_lines(assay))


@pytest.mark.parametrize(
    "kernel, words, status",
    [
        ("span_32", "activations=int8/32", 0),
        ("span_32", "activations=int8/32,int8/256 activation_scale=f16", 0),
        ("exact", "activations=uint8/row", 0),
        ("span_32", "activations=int8/256", 1),
        ("span_256", "activations=int8/32", 1),
        ("span_32", "activations=uint8/32", 1),
        ("truncates", "activations=int8/32 activation_scale=f16", 1),
    ],
)
def test_a_kernel_is_held_to_its_rule(assay, kernel, words, status):
    run(assay, kernel, "--case", DEEP, "--contract", f"*: {words}", "--suggest", 0, status=status)


def test_the_rule_is_suggested(assay):
    output = run(assay, "span_256", "--case", DEEP, status=1).stdout
    assert "Suggested contract for q4/span_256: activations=int8/256\n" in output
    assert "No contract covers" in run(assay, "truncates", "--case", DEEP, status=1).stdout


def test_a_failure_on_given_blocks_is_shrunk_and_dumped(assay):
    raw = np.random.default_rng(1).integers(0, 60, (5, 54), np.uint8)
    np.save(assay.folder / "w.npy", raw)
    case = "fully_connected f32:3x96 q4_0:5x96=w.npy fill=uniform"
    output = run(assay, "skips_block", "--case", case, "--dump", "dump", status=1).stdout
    assert "smallest failing case:  fully_connected f32:1x96 q4_0:1x96" in output
    assert any(np.array_equal(np.load(path), raw) for path in assay.folder.glob("dump/**/*.npy"))


def test_quantized_activations_are_timed(assay):
    words = ("--contract", "*: activations=int8/32")
    run(assay, "span_32", "--case", "fully_connected f32:1x256 q4_0:4x256", *words, command="bench")
    [result] = assay.read("run.json")["results"]
    assert result["median_ns"] > 0


@pytest.mark.parametrize(
    "line, cause",
    [
        ("fully_connected f32:1x48 q4_0:2x48", "q4_0 has blocks of 32"),
        ("dequantize q4_k:scalar", "q4_k has blocks of 256"),
        ("dequantize q4_0@0.5:32", "takes no scale"),
        ("add q4_0:32 q4_0:32", "a cannot be q4_0"),
        ("transpose u4:3x5", "x cannot be u4"),
        ("cast f32:32 out=q8_0", "cast cannot give q8_0"),
        ("gather q4_0:3x32 s32:2 axis=1", "holds its blocks"),
        ("dequantize q4_0:32=1,2,3", "needs its 18 raw bytes"),
        ("matmul_nbits f32:1x64 u4:2x64 f32:2x1", "scales must have shape 2x2"),
        ("matmul_nbits f32:1x48 u4:2x48 f32:2x2 block=24", "16 or a multiple of 32"),
    ],
)
def test_a_wrong_line_names_its_cause(assay, line, cause):
    assert cause in assay("list", "cases", "--case", line, status=2).stderr


def test_other_weights_are_required_only_where_they_are_asked_for(assay):
    smoke = ("--suite", "smoke", "--filter", "q5_0", "--require-supported")
    also_q4_0 = ("--suite", "smoke", "--filter", "q[45]_0", "--require-supported")
    run(assay, "exact", *also_q4_0)
    run(assay, "exact", *also_q4_0, "--dtype", "f32")
    run(assay, "exact", *smoke, "--dtype", "q5_0", status=1)
    line = "fully_connected f32:1x32 q5_0:2x32"
    run(assay, "exact", "--case", line, "--require-supported", status=1)


@pytest.mark.parametrize("command", ["validate", "bench"])
def test_a_kernel_that_ignores_the_dtype_of_its_weights_gets_no_others(assay, command):
    line = "fully_connected f32:1x256 q2_k:4x256 fill=uniform"
    run(assay, "careless", "--case", line, command=command, status=2)
    [result] = assay.read("run.json")["results"]
    assert result["status"] == "unsupported"
    assert "accepts any dtype for w" in result["message"]
