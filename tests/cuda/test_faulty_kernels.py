"""On a GPU, the default suite rejects each faulty kernel for its own slip, and passes its twin."""

import re
import shutil

import pytest

# Python takes seconds to start again after a lost context, so nothing is shrunk.
QUICKLY = ("--shrink", 0, "--suggest", 0)
DEFAULT_SUITE = ("--generate", 100, *QUICKLY)

WRONG_VALUES = r"elements? (is|are) wrong"
TOO_COARSE = f"{WRONG_VALUES}|RMS error|errors are biased"
STRAY_ACCESS = r"illegal.(address|memory)|past the end|before the start|outside"
MISALIGNED = r"misaligned.address"
OTHER_STREAM = r"stream"

FAULTS = [
    # The plugin, the kernel, what its failure says, and its twin.
    ("triton_kernels", "faulty_store_without_mask", STRAY_ACCESS, "relu"),
    ("triton_kernels", "faulty_load_without_mask", f"{STRAY_ACCESS}|{WRONG_VALUES}", "softmax"),
    ("native_kernels", "faulty_missing_barrier", f"{WRONG_VALUES}|differ", "row_sums"),
    ("native_kernels", "faulty_unused_read_past_end", STRAY_ACCESS, "transpose"),
    ("triton_kernels", "faulty_other_is_zero", WRONG_VALUES, "softmax"),
    ("triton_kernels", "faulty_softmax_without_maximum", WRONG_VALUES, "softmax"),
    ("native_kernels", "faulty_float4_assumes_alignment", MISALIGNED, "relu_float4_where_aligned"),
    ("native_kernels", "faulty_fmaxf_drops_nan", WRONG_VALUES, "relu"),
    ("triton_kernels", "faulty_silent_tf32", TOO_COARSE, "matmul_ieee"),
    ("triton_kernels", "faulty_f16_accumulator", TOO_COARSE, "matmul_f16"),
    ("native_kernels", "faulty_default_stream", OTHER_STREAM, "relu"),
    ("native_kernels", "faulty_stream_never_awaited", OTHER_STREAM, "relu_forked_and_joined"),
    ("native_kernels", "faulty_stream_does_not_wait", OTHER_STREAM, "relu_forked_and_joined"),
    ("triton_kernels", "faulty_torch_stream_never_awaited", OTHER_STREAM, "relu_forked_and_joined"),
    ("cupy_kernels", "faulty_grid_drops_tail", WRONG_VALUES, "relu"),
]
UNDER_A_CONTRACT = {"triton_kernels": {"matmul_declared_tf32"}}


def failures_in(results):
    return [each for each in results if each["status"] not in ("pass", "unsupported")]


@pytest.mark.parametrize("plugin", ["triton_kernels", "native_kernels", "cupy_kernels"])
def test_the_twins_pass(assay, request, plugin):
    twins = {twin for its_plugin, _, _, twin in FAULTS if its_plugin == plugin}
    twins |= UNDER_A_CONTRACT.get(plugin, set())
    selection = [*request.getfixturevalue(plugin), "--kernel", ",".join(sorted(twins))]
    results = assay.results("validate", *selection, *DEFAULT_SUITE, "--jobs", 3)
    passes = [each["kernel"] for each in results if each["status"] == "pass"]
    assert [twin for twin in twins if passes.count(twin) < 50] == []


@pytest.mark.parametrize(
    ("plugin", "kernel", "reason"), [pytest.param(*row[:3], id=row[1]) for row in FAULTS]
)
def test_a_faulty_kernel_is_rejected(assay, request, plugin, kernel, reason):
    selection = [*request.getfixturevalue(plugin), "--kernel", kernel]
    to_the_first_failure = ["--jobs", 1, "--gtest_fail_fast"]
    results = assay.results("validate", *selection, *DEFAULT_SUITE, *to_the_first_failure, status=1)
    first = failures_in(results)[0]
    print(first["case"], first["message"], sep="\n")
    assert re.search(reason, first["message"], re.IGNORECASE)


@pytest.mark.parametrize(
    ("plugin", "kernel", "op", "shapes"),
    [
        ("triton_kernels", "faulty_load_without_mask", "softmax", ["1x1024", "5x19", "2x1024"]),
        ("native_kernels", "faulty_unused_read_past_end", "transpose", ["32x32", "33x33", "64x32"]),
    ],
)
def test_a_lost_context_costs_one_result(assay, request, plugin, kernel, op, shapes):
    lines = [f"{op} f32:{shape} fill=uniform" for shape in shapes]
    (assay.folder / "three.cases").write_text("\n".join(lines) + "\n")
    selection = ["three.cases", *request.getfixturevalue(plugin), "--kernel", kernel]
    results = assay.results("validate", *selection, *QUICKLY, "--jobs", 1, status=1)
    assert [each["status"] == "pass" for each in results] == [True, False, True]
    assert re.search(r"illegal.(address|memory)", results[1]["message"], re.IGNORECASE)


@pytest.mark.parametrize(
    ("line", "faulty", "twin", "finding"),
    [
        ("reduce_sum f32:2x256 axes=1", "faulty_missing_barrier", "row_sums", "race|hazard"),
        ("transpose f32:31x32", "faulty_unused_read_past_end", "transpose", "Invalid __global__"),
    ],
)
def test_the_sanitizer_names_the_fault(assay, native_kernels, line, faulty, twin, finding):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    selection = ["--case", f"{line} fill=uniform", *native_kernels, "--kernel", f"{faulty},{twin}"]
    results = assay.results("validate", *selection, "--sanitize", *QUICKLY, "--jobs", 1, status=1)
    by_kernel = {each["kernel"]: each for each in results}
    print(by_kernel[faulty].get("message"))
    assert by_kernel[twin]["status"] == "pass", by_kernel[twin]["message"]
    assert by_kernel[twin]["sanitized"]
    assert re.search(rf"\b({finding})", by_kernel[faulty]["message"], re.IGNORECASE)
