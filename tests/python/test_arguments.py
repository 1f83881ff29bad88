"""What a function is given, what it may return, and which cases it is spared."""

import re

import pytest


def statuses(verdicts):
    return [status for status, _ in verdicts]


def test_parameters_have_python_types(plugin, verdicts):
    options = plugin("""
        @assay.kernel("reduce_max", dtypes=["f32"], tunables={"block": [8, 16]})
        def largest(values, keep_dims, spare=7, *, axes, block, threads, call):
            assert (axes, spare, type(keep_dims)) == ((0, 2), 7, bool)
            assert block in (8, 16) and threads >= 1
            assert call.inputs[0][:2] == ("f32", (2, 3, 4))
            return values.max(axes, keepdims=keep_dims)

        @assay.kernel("clamp", dtypes=["f32"])
        def clip(x, **params):
            assert params == {"min": -np.inf, "max": 1} and type(params["max"]) is float
            return np.minimum(x, 1)
    """)
    lines = [f"reduce_max f32:2x3x4 axes=0,-1 keep_dims={keep}" for keep in ("true", "false")]
    assert verdicts(options, *lines, "clamp f32:5 min=-inf max=1") == [("pass", "")] * 3


def test_a_case_that_the_function_cannot_tell_apart_is_declined(plugin, verdicts):
    options = plugin("""
        @assay.kernel("fully_connected", dtypes=["f16"])
        def dense(x, w, block=128):
            return (x.astype("f4") @ w.astype("f4").T).astype("f2")
    """)
    plain = "fully_connected f16:2x32 f16:3x32"
    causes = {
        f"{plain} clamp=0,6": "the case sets clamp",
        f"{plain} f16:3": "the case has an input bias",
        f"{plain} out=f32": "output y is f32",
        "fully_connected f16:2x32 q4_0:3x32": "input w is q4_0",
    }
    first, *others = verdicts(options, plain, *causes)
    assert first == ("pass", "")
    for (status, message), cause in zip(others, causes.values(), strict=True):
        assert status == "unsupported" and cause in message


def test_a_default_that_depends_on_the_shapes_is_still_a_default(plugin, verdicts):
    options = plugin("""
        @assay.kernel("transpose", dtypes=["f32"])
        def reverse(x):
            return x.T
    """)
    lines = ["transpose f32:2x3x4", "transpose f32:5x6 perm=1,0", "transpose f32:2x3x4 perm=0,2,1"]
    assert statuses(verdicts(options, *lines)) == ["pass", "pass", "unsupported"]


def test_no_op_takes_a_default_for_a_setting(assay, plugin):
    """Each kernel names all of its op's parameters but one, which the op's example leaves out."""
    source, examples = ["def reached(): raise assay.Unsupported('reached')"], []
    for entry in assay("list", "ops", "--backend", "reference").stdout.strip().split("\n\n"):
        op = entry.partition("(")[0]
        example = re.search(r"^  example: (.*)", entry, re.MULTILINE)[1]
        params = re.findall(r"^  (\w+)= ", entry, re.MULTILINE)
        for unread in (name for name in params if f" {name}=" not in example):
            arguments = ", ".join(["*inputs", *(name for name in params if name != unread)])
            source.append(
                f"assay.kernel('{op}', name='{op}.{unread}')(lambda {arguments}: reached())"
            )
            examples.append(example)
    options = plugin("\n".join(source))
    (assay.folder / "all.cases").write_text("\n".join({f"{it} fill=uniform" for it in examples}))
    results = assay.results("validate", "all.cases", *options, status=2)
    assert len(examples) > 100 and len(results) > 50
    assert [each["message"] for each in results if "the case sets" in each["message"]] == []


def test_optional_and_repeated_inputs(plugin, verdicts):
    options = plugin("""
        @assay.kernel("rms_norm", dtypes=["f32"])
        def norm(x, gamma=None, epsilon=0):
            y = x / np.sqrt((x * x).mean(-1, keepdims=True) + np.float32(epsilon))
            return y if gamma is None else y * gamma

        @assay.kernel("concat", dtypes=["f32"])
        def spread(*parts, axis):
            return np.concatenate(parts, axis)

        @assay.kernel("concat", dtypes=["f32"])
        def gathered(parts, axis):
            return np.concatenate(parts, axis)
    """)
    lines = ["rms_norm f32:2x5", "rms_norm f32:2x5 f32:5", "concat f32:2 f32:3 f32:4"]
    assert statuses(verdicts(options, *lines)) == ["pass"] * 4


def test_block_weights_come_as_bytes_and_can_be_prepared(plugin, verdicts):
    options = plugin("""
        def decode(x, w):
            blocks = w.reshape(len(w), -1, 34)
            scales = blocks[..., :2].copy().view("f2").astype("f4")
            return (scales * blocks[..., 2:].view("i1")).reshape(len(w), x.shape[1])

        @assay.kernel("fully_connected", dtypes=["f32", "q8_0"], prepare=decode)
        def quantized(x, w, prepared):
            return x @ prepared.T
    """)
    lines = [f"fully_connected f32:2x64 {dtype}:3x64" for dtype in ("q8_0", "q4_0", "f32")]
    assert statuses(verdicts(options, *lines)) == ["pass", "unsupported", "unsupported"]


def test_operands_names_other_dtypes(plugin, verdicts):
    options = plugin("""
        @assay.kernel("matmul", dtypes=["f16"], operands={"y": ["f32"]})
        def widening(a, b):
            return a.astype("f4") @ b.astype("f4")
    """)
    lines = ["matmul f16:2x3 f16:3x4 out=f32", "matmul f16:2x3 f16:3x4"]
    assert statuses(verdicts(options, *lines)) == ["pass", "unsupported"]


def test_a_layout_of_its_own(assay, plugin, verdicts):
    options = plugin("""
        @assay.kernel("neg", dtypes=["f32"], load=lambda x: x.T.copy())
        def by_columns(x):
            return (-x).T
    """)
    assert statuses(verdicts(options, "neg f32:3x50")) == ["pass"]
    [result] = assay.results("bench", *options, "--case", "neg f32:3x50", "--repetitions", 3)
    assert result["load_ns"] > 0 and "own_layout" in result["allowances"]


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ("None", "returned nothing, and has no argument named out"),
        ("(-x).astype('f8')", "returned float64, but output y is float32"),
        ("-x.ravel()", "returned the shape (6,), but output y has (2, 3)"),
        ("-x[:1]", "returned the shape (1, 3)"),
        ("-x, x", "returned 2 values"),
        ("3.0", "returned a float for output y"),
    ],
)
def test_a_wrong_kind_of_result_fails(plugin, verdicts, returned, cause):
    options = plugin(f"assay.kernel('neg', dtypes='f32', name='mine')(lambda x: ({returned}))")
    [(status, message)] = verdicts(options, "neg f32:2x3", status=1)
    assert status == "fail" and cause in message


def test_scalars_and_several_outputs(plugin, verdicts):
    options = plugin("""
        @assay.kernel("reduce_max", dtypes=["f32"])
        def largest(x, keep_dims):
            return x.max() * 1

        @assay.kernel("add_rms_norm", dtypes=["f32"])
        def fused(x, residual, epsilon, out):
            y, total = out
            total[...] = x + residual
            y[...] = total / np.sqrt((total**2).mean(-1, keepdims=True) + np.float32(epsilon))
    """)
    lines = ["reduce_max f32:2x3 keep_dims=false", "add_rms_norm f32:2x5 f32:2x5"]
    assert statuses(verdicts(options, *lines)) == ["pass"] * 2


def test_pytorch_gets_views_of_the_guarded_memory(assay, plugin, torch_python):
    options = plugin("""
        import ctypes, torch

        @assay.kernel("neg", dtypes=["f32", "bf16"], arrays="torch", traits=["strided"])
        def returns(x):
            return -x

        @assay.kernel("neg", dtypes=["bf16"], arrays="torch")
        def writes(x, out):
            torch.neg(x, out=out)

        buffers = {}

        @assay.kernel("neg", dtypes=["f32"], arrays="torch")
        def keeps_its_buffer(x):
            if x.shape not in buffers:
                buffers[x.shape] = torch.empty_like(x)
            return torch.neg(x, out=buffers[x.shape])

        @assay.kernel("neg", dtypes=["f32"], arrays="torch")
        def overruns_its_own_result(x):
            y = torch.empty_like(x)
            torch.neg(x, out=y)
            if y.untyped_storage().resizable():
                return y
            ctypes.memset(y.data_ptr() + y.nbytes, 0, 4)
            return y
    """)
    lines = [
        f"neg {tensor} fill=uniform" for tensor in ("f32:3x5", "bf16:3x5", "bf16:0", "bf16:scalar")
    ]
    (assay.folder / "mine.cases").write_text("\n".join(lines))
    quickly = ["--python", torch_python, "--jobs", 1, "--shrink", 0, "--suggest", 0]
    results = assay.results("validate", "mine.cases", *options, *quickly, status=1)
    [failure] = [each for each in results if each["status"] != "pass"]
    assert len(results) == 9
    assert "wrote 4 bytes past the end of output y" in failure["message"]


def test_stand_ins_do_pytorch_no_harm(assay, plugin, torch_python):
    options = plugin("""
        import torch
        with open("imports", "a") as file:
            file.write("x")

        @assay.kernel("neg", dtypes=["f32"], arrays="torch")
        def mine(x):
            if x.numel() % 2:
                raise assay.Unsupported
            return torch.neg(x, out=torch.empty_like(x))
    """)
    quickly = ["--python", torch_python, "--jobs", 1, "--generate", 20]
    results = assay.results("validate", *options, *quickly)
    assert [each["status"] for each in results if each.get("generated")].count("pass") >= 15
    assert (assay.folder / "imports").read_text() == "xx", "a worker was lost"


def test_a_file_sees_the_device_as_it_loads(plugin, verdicts):
    options = plugin("""
        assert assay.device() == "cpu"
        assay.kernel("neg", dtypes=["f32"])(lambda x: -x)
    """)
    assert verdicts([*options, "--device", "cpu"], "neg f32:3") == [("pass", "")]


def test_a_last_input_that_is_written_as_empty_is_left_out(plugin, verdicts):
    options = plugin("""
        @assay.kernel("causal_conv1d", dtypes=["f32"])
        def mine(x, w, bias=None):
            assert bias is None
            return x * w[:, 0], x[:, :0]
    """)
    assert verdicts(options, "causal_conv1d f32:1x4x3 f32:3x1 f32:0") == [("pass", "")]
