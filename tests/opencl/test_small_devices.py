"""Devices that allow only small work-groups, little local memory or small buffers."""

import pytest

KIB = 1024


def small(assay, **limits):
    """The options that run a worker on the device of plugins/small_device.c."""
    settings = [f"SMALL_{name.upper()}={value}" for name, value in limits.items()]
    return "--launcher", " ".join(
        ["env", f"'LD_PRELOAD={assay.plugin('small_device')}'", *settings]
    )


def cases(*lines):
    return [word for line in lines for word in ("--case", f"{line} fill=uniform")]


# A named case would get every tuning, and each tile costs a compile.
def kernels_that_pass(assay, device, *lines, options=("--tuning", "defaults"), env=None):
    selection = ("--backend", "opencl", "--require-supported", "--shrink", 0, *cases(*lines))
    results = assay.results("validate", *selection, *device, *options, env=env)
    assert {result["status"] for result in results} == {"pass"}
    assert len({result["case"] for result in results}) == len(lines)
    return {result["kernel"] for result in results}


def test_smoke_runs_every_op_in_groups_of_32_and_16_kib(assay):
    kernels = assay("list", "kernels", "--backend", "opencl").stdout.splitlines()[1:]
    ops = {row.split()[2] for row in kernels}
    selection = ("--suite", "smoke", "--op", ",".join(ops), "--backend", "opencl")
    selection += ("--tuning", "defaults")
    device = small(assay, gpu=1, group=32, local=16 * KIB)
    results = assay.results("validate", *selection, "--require-supported", *device)
    assert {result["op"] for result in results if result["status"] == "pass"} == ops


TILED = [
    "conv2d f32:1x11x12x4 f32:21x3x3x4 f32:21 pad=1",
    "attention f32:1x2x37x20 f32:1x1x41x20 f32:1x1x41x70 causal=true",
    "transpose f32:2x67x131 perm=0,2,1",
]


def test_each_kernel_keeps_to_a_limit_of_its_own(assay):
    device = small(assay, gpu=1, kernel_groups="100,16,48")
    kernels_that_pass(assay, device, *TILED, "top_k f32:2x9001 k=5")


def test_groups_of_one_suffice(assay):
    device = small(assay, gpu=1, width=1)
    # PoCL 6 compiles groups of one or two by another method, which crashes on attention's barriers.
    env = {"POCL_WORK_GROUP_METHOD": "loops"}
    kernels_that_pass(assay, device, *TILED, "avg_pool2d f32:1x9x9x12 window=9", env=env)


def test_local_memory_that_the_driver_takes_is_left_to_it(assay):
    device = small(assay, local=16 * KIB, local_overhead=9 * KIB)
    kernels_that_pass(assay, device, "softmax f32:2x4000", "top_k f32:2x9001 k=5")


def test_a_kernel_declines_where_no_plan_fits(assay):
    device = small(assay, local=KIB, local_overhead=KIB)
    done = assay("validate", "--backend", "opencl", *cases("softmax f32:2x40"), *device, status=2)
    assert "bytes of local memory, but the device has 1024" in done.stderr


def test_a_tuned_tile_shrinks_to_the_device(assay):
    device = small(assay, gpu=1, group=32, local=8 * KIB, buffer=64 * KIB)
    tuned = ("--kernel", "conv2d_tiled", "--tuning", "tile=5,splits=16")
    kernels_that_pass(assay, device, "conv2d f32:1x15x16x8 f32:13x3x3x8 pad=1", options=tuned)


def test_workspaces_beyond_the_largest_buffer_are_avoided_or_taken_in_turns(assay):
    kernels = kernels_that_pass(
        assay,
        small(assay, buffer=64 * KIB),
        # Panels of f32, and copies whose pixels are padded to 16 bytes.
        "matmul f32:3x3000 f32:3000x2",
        "fully_connected qasymm8@0.02,117:7x600 qsymm8@0.004:70x600 s32:70",
        "conv2d_transpose qasymm8@0.02,117:1x70x70x1 qsymm8@0.004:2x3x3x1 s32:2 stride=2",
        # Keys of 8 bytes.
        "top_k f16:5x300x7 k=290 axis=1",
        "generate_proposals qasymm8@0.00390625,3:60x8x8x3 qasymm8@0.015625,119:60x8x8x12"
        " qsymm16@0.125:3x4 qasymm16@0.125,0:60x2 stride=16 post_nms=9"
        " out=qasymm8@0.00390625,3 out=qasymm16@0.125,0",
    )
    assert "matmul_panels" in kernels


def test_wide_heads_with_no_room_for_their_sums_are_tiled(assay):
    line = "attention f32:1x8x1x300 f32:1x8x2x300 f32:1x8x2x300"
    assert set(kernels_that_pass(assay, small(assay, buffer=64 * KIB), line)) == {"attention_tiled"}


@pytest.mark.parametrize("copy", [{}, {"ASSAY_OPENCL_COPY": "1"}], ids=["shared", "copied"])
def test_a_tensor_may_fill_the_largest_buffer_but_no_more(assay, copy):
    lines = [f"abs f32:{size}" for size in (25001, 25000, 24000, 5)]
    selection = ("--backend", "opencl", *cases(*lines), *small(assay, buffer=100_000))
    timing = ("--repetitions", 3, "--ceilings", "none", "--cold")
    for command in (["validate", "--jobs", 1], ["bench", *timing]):
        results = assay.results(*command, *selection, env=copy)
        by_size = {result["case"].split()[1]: result for result in results}
        too_large = by_size.pop("f32:25001")
        assert too_large["status"] == "unsupported"
        assert "input x, of 100004 bytes; its largest buffer has 100000" in too_large["message"]
        assert [result["status"] for result in by_size.values()] == ["pass"] * 3


def test_inputs_stay_new_when_their_pool_is_beyond_the_largest_buffer(assay):
    # A sum has few outputs, so its pool holds several draws of the input.
    selection = ("--backend", "opencl", *cases("reduce_sum f32:9001"), "--ceilings", "none")
    device = small(assay, buffer=50_000)
    env = {"ASSAY_OPENCL_COPY": "1"}
    [result] = assay.results("bench", *selection, "--repetitions", 40, *device, env=env)
    assert result["status"] == "pass"


NEGATE = """// op: neg
// dtypes: f32
// kernel: negate
// args: x, y, int size(x), local 4
// global: round_up(size(x), 64), {height}
// local: {width}, {height}
kernel void negate(global const float* x, global float* y, int count, local float* held) {{
  const int i = get_global_id(0);
  if (i < count && get_global_id(1) == 0) y[i] = -x[i];
}}
"""


def bare_file(assay, width=1, height=1):
    text = NEGATE.format(width=width, height=height)
    (assay.folder / "negate.cl").write_text(text)
    return "--plugin", "negate.cl", "--shrink", 0


@pytest.mark.parametrize(
    ("launch", "limits", "words"),
    [
        (
            {"width": 8, "height": 8},
            {"kernel_groups": 48},
            "of 64, but the device allows this kernel 48",
        ),
        ({"height": 8}, {"width": 4}, "8 in dimension 1, but the device allows 4"),
        # Not by an argument, which PoCL 6 leaves out of a kernel's local memory.
        ({}, {"local": 8192, "local_overhead": 9000}, "of local memory, but the device has 8192"),
    ],
)
def test_a_bare_file_is_told_which_limit_it_exceeds(assay, launch, limits, words):
    selection = (*bare_file(assay, **launch), *cases("neg f32:9"), *small(assay, **limits))
    [result] = assay.results("validate", *selection, status=1)
    assert words in result["message"]


def test_the_examples_fit_small_groups(assay):
    examples = assay.source / "examples"
    source = examples / "opencl_plugin" / "my_neg.cpp"
    library = assay.compile("my_neg.so", source, "-std=c++20", "-O0", compiler="c++")
    plugins = ("--plugin", library, "--plugin", examples / "bare_kernel" / "my_softmax.cl")
    lines = cases("neg f32:100", "softmax f32:3x100")
    results = assay.results("validate", *plugins, *lines, *small(assay, kernel_groups=24))
    assert {result["op"] for result in results if result["status"] == "pass"} == {"neg", "softmax"}


def test_ceilings_are_measured_within_the_limits(assay):
    device = small(assay, gpu=1, width=16, buffer=1024 * KIB)
    selection = ("--plugin", "negate.cl", *cases("neg f32:9"), "--repetitions", 1, *device)
    bare_file(assay)
    assay.results("bench", *selection, "--ceilings", "measure")
    [measured] = assay.read("results.json")["context"]["devices"]
    assert measured["bytes_per_second"] > 0 and measured["flops_per_second"] > 0


@pytest.mark.parametrize(
    ("extensions", "features"),
    [("cl_khr_fp16", {"fp16"}), ("cl_intel_subgroups", {"subgroups"}), ("cl_khr_fp16_not", set())],
)
def test_devices_are_listed_with_their_features(assay, extensions, features):
    rows = assay("list", "devices", *small(assay, extensions=extensions)).stdout.splitlines()
    [row] = [row for row in rows if "PoCL" in row]
    assert set(row.split()) & {"fp16", "subgroups"} == features
