"""ONNX backend tests as goldens."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node
from onnx_builders import floats, info, integers, model_of, sources, sparse, with_sparse

DATA = Path("/usr/share/libonnx-testdata/data")
FOLDERS = [DATA / "node", DATA / "pytorch-converted"]


def read_array(path):
    return numpy_helper.to_array(onnx.load_tensor(str(path)))


def wrapped_products():
    """ONNX 1.17's tests of QLinearMatMul whose output wraps around, each with the saturated one."""
    mended = {}
    for test in (DATA / "node").glob("test_qlinearmatmul*"):
        files = test / "test_data_set_0"
        inputs = (read_array(files / f"input_{i}.pb").astype(np.float64) for i in range(8))
        a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = inputs
        exact = np.rint((a - a_zero) @ (b - b_zero) * a_scale * b_scale / y_scale + y_zero)
        given = read_array(files / "output_0.pb")
        in_range = exact.clip(np.iinfo(given.dtype).min, np.iinfo(given.dtype).max)
        saturated = np.where(in_range == exact, given, in_range)
        if (saturated != given).any():
            mended[test.name] = saturated.astype(given.dtype)
    return mended


@pytest.fixture(scope="module")
def onnx_tests(tmp_path_factory):
    """A folder with ONNX's own tests, in which those that break its specification are mended."""
    folder = tmp_path_factory.mktemp("onnx")
    mended = wrapped_products()
    for test in (test for parent in FOLDERS for test in parent.iterdir()):
        if test.name in mended:
            output = shutil.copytree(test, folder / test.name) / "test_data_set_0/output_0.pb"
            output.write_bytes(numpy_helper.from_array(mended[test.name], "y").SerializeToString())
        else:
            (folder / test.name).symlink_to(test)
    return folder


def test_the_oracles_match_onnxs_tests(assay, onnx_tests):
    results = assay.results("validate", onnx_tests, "--backend", "reference")
    assert len(sources(results, "pass")) >= 430
    assert {result["status"] for result in results} == {"pass", "unsupported"}
    every_test = {test.name for folder in FOLDERS for test in folder.iterdir()}
    assert sources(results, "pass") | sources(results, "unsupported") == every_test
    reasons = {Path(result["source"]).name: result.get("message") for result in results}
    fractional = "test_resize_downsample_scales_linear_align_corners"
    if onnx.load(str(onnx_tests / fractional / "model.onnx")).opset_import[0].version < 19:
        assert fractional in sources(results, "pass")
    else:
        assert "releases disagree" in reasons[fractional]
    assert {"test_gemm_all_attributes", "test_hardsigmoid"} <= sources(results, "pass")
    assert "DOUBLE" in reasons["test_max_float64"]
    assert "training" in reasons["test_batchnorm_example_training_mode"]
    assert "output 1" in reasons["test_maxpool_with_argmax_2d_precomputed_pads"]


def test_the_oracles_match_the_tests_of_onnx_1_22(assay, extras_python):
    describe = "import onnx; print(onnx.__version__); print(onnx.__path__[0])"
    printed = subprocess.check_output([extras_python("onnx"), "-c", describe], text=True)
    version, package = printed.splitlines()
    assert version == "1.22.0"
    folder = Path(package) / "backend/test/data/node"
    results = assay.results("validate", folder, "--backend", "reference")
    assert {result["status"] for result in results} == {"pass", "unsupported"}
    assert len(sources(results, "pass")) >= 650


@pytest.mark.parametrize("backend", ["neon", "opencl"])
def test_the_kernels_pass_onnxs_tests(assay, onnx_tests, backend):
    results = assay.results("validate", onnx_tests, "--backend", backend)
    assert len(sources([r for r in results if r["backend"] == backend], "pass")) >= 375


def write_test(folder, op, opset, inputs, output, **attributes):
    """A backend test of one node. An input of None is left out."""
    names = ["" if array is None else f"in{i}" for i, array in enumerate(inputs)]
    given = [
        numpy_helper.from_array(a, name) for a, name in zip(inputs, names, strict=True) if name
    ]
    files = {f"input_{i}.pb": tensor for i, tensor in enumerate(given)}
    files["output_0.pb"] = numpy_helper.from_array(output, "y")
    (folder / "test_data_set_0").mkdir(parents=True)
    for name, tensor in files.items():
        (folder / "test_data_set_0" / name).write_bytes(tensor.SerializeToString())
    infos = [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in files.values()]
    nodes = [node(op, names, ["y"], **attributes)]
    onnx.save(model_of(nodes, infos[:-1], infos[-1:], opset=opset), folder / "model.onnx")


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


X = floats(2, 3, 4)
IMAGE = floats(1, 1, 2, 2)
HEADS = X.reshape(2, 3, 2, 2).transpose(0, 2, 1, 3)
ATTENDED = softmax(HEADS @ HEADS.transpose(0, 1, 3, 2) / np.float32(2**0.5), -1) @ HEADS
SCALES = np.float32([0.5, 1, 2])
INFINITE = np.float32([-np.inf, 1, np.inf])
FLT_MAX = np.finfo(np.float32).max
OPSETS = {
    "softmax_11": ("Softmax", 11, [X], softmax(X, (1, 2)), {}),
    "softmax_13": ("Softmax", 13, [X], softmax(X, -1), {}),
    "mean_13": ("ReduceMean", 13, [X], X.mean(1), {"axes": [1], "keepdims": 0}),
    "mean_18": ("ReduceMean", 18, [X, integers(-2)], X.mean(1, keepdims=True), {}),
    "no_axes": ("ReduceSumSquare", 18, [X], X * X, {"noop_with_empty_axes": 1}),
    "add_6": ("Add", 6, [X, SCALES], X + SCALES[:, None], {"broadcast": 1, "axis": 1}),
    "clip_6": ("Clip", 6, [X], X.clip(0, 1), {"min": 0.0, "max": 1.0}),
    "clip_13": ("Clip", 13, [X, None, np.float32(1)], X.clip(None, 1), {}),
    "clip_6_limits": ("Clip", 6, [INFINITE], INFINITE.clip(-FLT_MAX, FLT_MAX), {}),
    "clip_13_limits": ("Clip", 13, [INFINITE, np.float32(0)], INFINITE.clip(0, FLT_MAX), {}),
    "clip_13_f16": ("Clip", 13, [np.float16(INFINITE)], np.float16([-65504, 1, 65504]), {}),
    "clip_13_s64": ("Clip", 13, [integers(-(2**63), 2**63 - 1)], integers(-(2**63), 2**63 - 1), {}),
    "slice_1": ("Slice", 9, [X], X[:, 1:], {"starts": [1], "ends": [99], "axes": [1]}),
    "pad_19": (
        "Pad",
        19,
        [X, integers(1, 2), None, integers(-1)],
        np.pad(X, [(0, 0), (0, 0), (1, 2)], "wrap"),
        {"mode": "wrap"},
    ),
    "resize_18": (
        "Resize",
        18,
        [IMAGE, None, None, integers(9, 4)],
        IMAGE.repeat(2, 2).repeat(2, 3),
        {"axes": [3, 2], "keep_aspect_ratio_policy": "not_larger"},
    ),
    "quantize_21": (
        "QuantizeLinear",
        21,
        [X, SCALES],
        np.rint(X / SCALES[:, None]).astype(np.int8),
        {"output_dtype": TensorProto.INT8},
    ),
    "swish_24": ("Swish", 24, [X], X / (1 + np.exp(-X)), {}),
    "swish_alpha": ("Swish", 24, [X], X / (1 + np.exp(-2 * X)), {"alpha": 2.0}),
    "rms_23": (
        "RMSNormalization",
        23,
        [X, floats(4)],
        X / np.sqrt((X * X).mean(-1, keepdims=True) + np.float32(1e-5)) * floats(4),
        {},
    ),
    "attention_23": (
        "Attention",
        23,
        [X, X, X],
        ATTENDED.transpose(0, 2, 1, 3).reshape(X.shape),
        {"q_num_heads": 2, "kv_num_heads": 2},
    ),
}


def test_each_opset_has_its_own_meaning(assay):
    for name, (*arguments, attributes) in OPSETS.items():
        write_test(assay.folder / "tests" / name, *arguments, **attributes)
    results = assay.results("validate", "tests", "--backend", "reference")
    assert sources(results, "pass") == set(OPSETS)


@pytest.mark.parametrize(
    ("op", "opset", "attributes", "reason"),
    [
        ("Relu", 14, {"slope": 2}, "the attribute slope"),
        ("Relu", 99, {}, "opset 99"),
        ("Relu", 14, {"domain": "custom"}, "no op corresponds"),
        ("Cast", 19, {"to": 17, "saturate": 0}, "saturate=0"),
        ("Gelu", 20, {"approximate": "none out=f16"}, "not a word"),
        ("ReduceMax", 18, {"axes": [0]}, "the attribute axes"),
    ],
)
def test_nothing_is_guessed(assay, op, opset, attributes, reason):
    write_test(assay.folder / "tests" / "odd", op, opset, [X], X, **attributes)
    write_test(assay.folder / "tests" / "plain", "Neg", 13, [X], -X)
    results = assay.results("validate", "tests", "--backend", "reference")
    assert [reason in r["message"] for r in results if r["status"] == "unsupported"] == [True]


def test_a_wrong_golden_fails_unless_the_test_allows_it(assay):
    write_test(assay.folder / "test", "Neg", 13, [X], X * np.float32(-1.01))
    assay("validate", "test", "--backend", "reference", status=1)
    (assay.folder / "test" / "data.json").write_text(json.dumps({"rtol": 0.02}))
    assay("validate", "test", "--backend", "reference")


@pytest.mark.parametrize(
    "name", ["model.onnx", "test_data_set_0/input_1.pb", "test_data_set_0/output_0.pb"]
)
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"", None])
def test_a_damaged_file_is_named(assay, name, damage):
    path = shutil.copytree(DATA / "node" / "test_add", assay.folder / "test") / name
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    assert name in assay("validate", "test", "--backend", "reference", status=2).stderr


@pytest.mark.parametrize(
    "indices, status, words",
    [
        ([2, 3], 0, "1 passed"),
        ([[0, 2], [1, 0]], 0, "1 passed"),
        ([2, 6], 2, "the index 6 is outside its shape, 2x3"),
        ([[0, 3], [1, 0]], 2, "the index 3 is outside"),
        ([2], 2, "do not fit its 2 values"),
    ],
)
def test_sparse_indices_are_flat_or_coordinates(assay, indices, status, words):
    x = floats(2, 3)
    write_test(assay.folder / "test", "Neg", 13, [x], x + np.float32([[0, 0, 7], [9, 0, 0]]))
    addend = sparse("w", np.float32([7, 9]), indices, [2, 3])
    model = with_sparse(
        addend, "constant", [node("Add", ["in0", "w"], ["y"])], [info("in0", [2, 3])]
    )
    onnx.save(model, assay.folder / "test" / "model.onnx")
    done = assay("validate", "test", "--backend", "reference", status=status)
    assert words in done.stdout + done.stderr
