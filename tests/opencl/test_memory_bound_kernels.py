"""Paths of the memory-bound kernels that only some shapes, or only the GPU form, reach."""

import pytest

LINES = [
    # Bands of columns, rows held in local memory, and rows too long for it.
    "gather f32:2x5x1536 s32:7 axis=1",
    "gather f32:150x301 s32:515 axis=1",
    "softmax f32:2x1024",
    "softmax f32:1x140004",
    "layer_norm f32:5x2052 f32:2052 f32:2052",
    "add_layer_norm f32:5x2052 f32:5x2052 f32:2052 f32:2052",
    "add_rms_norm f32:1x140003 f32:1x140003",
    "cumsum f32:2x11003 reverse=true",
    # Programs of their own for a broadcast and for a state in registers.
    "mul f32:5x1x72 f32:7x1",
    "ssm_scan f32:2x5x346x1 f32:2x5x346 f32:346x12 f32:2x5x2x12 f32:2x5x2x12",
    # Heads that share their angles, and groups whose parts take a whole team.
    "rope f32:1x37x601x22 s32:1x601 dims=18 pairing=adjacent",
    "group_norm f32:2x1031x42 f32:42 f32:42 groups=2",
    # Lines cut into parts, and axes that take several passes.
    "reduce_sum f32:300001",
    "reduce_max f32:9001x130 axes=0",
    "reduce_min f32:3x8209 axes=0",
    "reduce_mean f32:3x5x7x2x9 axes=0,2,4",
    "reduce_sum f32:0x3x0 axes=0,2",
    # Rows that start between vectors, and tiles at both edges.
    "concat f32:5x37 f32:5x42 axis=1",
    "pad f32:5x70 before=1,3 after=2,-1 mode=reflect",
    "transpose f32:2x67x131 perm=0,2,1",
    # Two levels of selection, and an odd number of sorted runs that are shorter than k.
    "top_k f32:2x9001 k=5",
    "top_k f32:5003 k=3000 largest=false",
]


@pytest.mark.parametrize("form", ["cpu", "gpu"])
def test_both_forms_are_right(assay, form):
    cases = [word for line in LINES for word in ("--case", f"{line} fill=uniform")]
    env = {"ASSAY_OPENCL_FORM": form}
    defaults = ("--tuning", "defaults")  # each other value would cost a compile
    results = assay.results("validate", "--backend", "opencl", *cases, *defaults, env=env)
    assert {result["status"] for result in results} == {"pass"}
    assert len({result["case"] for result in results}) == len(LINES)
    held = [result["op"] for result in results if result["kernel"].endswith("_held")]
    assert len(held) == {"cpu": 0, "gpu": 7}[form]


def test_outputs_that_a_cpu_writes_past_its_caches(assay):
    lines = [
        "relu f32:6300007",
        "pad f32:2510x2510 before=1,3 after=2,4",
        "transpose f32:2510x2511 perm=1,0",
    ]
    cases = [word for line in lines for word in ("--case", f"{line} fill=uniform")]
    env = {"ASSAY_OPENCL_FORM": "cpu"}
    results = assay.results("validate", "--backend", "opencl", *cases, env=env)
    assert [result["status"] for result in results] == ["pass"] * len(lines)


@pytest.mark.parametrize("op", ["sin", "cos"])
def test_a_huge_angle_leaves_its_neighbours_right(assay, op):
    line = f"{op} f32:4=1e-12,3e30,0.002,8388607"
    results = assay.results("validate", "--backend", "opencl", "--case", line)
    assert {result["status"] for result in results} == {"pass"}
