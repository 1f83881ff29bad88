"""Bare .cl files on block formats, packed integers and 8-bit floats, and with optional inputs."""

import pytest

BLOCKS = "q4_0 q4_1 q5_0 q5_1 q8_0 q2_k q3_k q4_k q5_k q6_k iq4_nl mxfp4 nvfp4"
NARROW = "f8e4m3 f8e5m2 u4 s4 u2 s2"


def statuses(assay, source, *lines, options=(), status=0):
    (assay.folder / "mine.cl").write_text(source)
    cases = [word for line in lines for word in ("--case", f"{line} fill=uniform")]
    selection = ("--plugin", "mine.cl", "--shrink", 0, "--suggest", 0, *cases, *options)
    return [result["status"] for result in assay.results("validate", *selection, status=status)]


@pytest.fixture
def gemv(assay):
    return (assay.source / "examples/bare_kernel/my_q4_0_gemv.cl").read_text()


LONG = "fully_connected f32:1x4096 q4_0:8x4096"


@pytest.mark.parametrize("dtypes", ["f32", "q4_0", "f32 q4_0"])
def test_the_example_takes_its_own_cases_and_no_others(assay, gemv, dtypes):
    source = gemv.replace("dtypes: f32", f"dtypes: {dtypes}").replace("x, w:q4_0,", "x w:q4_0")
    taken = [LONG, "fully_connected f32:3x64 q4_0:5x64 f32:5 clamp=0,1"]
    others = [
        "fully_connected f16:1x32 q4_0:2x32",
        "fully_connected f32:1x32 iq4_nl:2x32",
        "fully_connected f32:1x32 f32:2x32",
    ]
    assert statuses(assay, source, *taken, *others) == 2 * ["pass"] + 3 * ["unsupported"]


@pytest.mark.parametrize(
    "old, new",
    [("// contract: activations=int8/32\n", ""), ("largest == 0", "largest == 0 || block == 77")],
    ids=["no contract", "a lost block"],
)
def test_the_example_is_held_to_its_contract(assay, gemv, old, new):
    assert old in gemv
    assert statuses(assay, gemv.replace(old, new), LONG, status=1) == ["fail"]


FLOAT_LAYER = """// op: fully_connected
// dtypes: f32
// kernel: layer
// inputs: x:f32, w
// outputs: y:f32
// args: x, w, y, int dim(x, 1)
// global: size(y)
// require: dim(x, 0) == 1
kernel void layer(global const float* x, global const T* w, global float* y, int depth) {
  float sum = 0;
  for (int k = 0; k < depth; ++k) sum += x[k] * w[get_global_id(0) * depth + k];
  y[get_global_id(0)] = sum;
}
"""


def test_t_is_never_a_narrow_dtype_that_the_file_does_not_name(assay):
    lines = [f"fully_connected f32:1x32 {w}:3x32" for w in ("f32", "q8_0", "f8e4m3")]
    assert statuses(assay, FLOAT_LAYER, *lines) == ["pass", "unsupported", "unsupported"]


def test_every_narrow_dtype_can_be_named(assay):
    for name in f"{BLOCKS} {NARROW}".split():
        source = FLOAT_LAYER.replace("dtypes: f32", f"dtypes: {name}")
        (assay.folder / "mine.cl").write_text(source)
        assert name in assay("list", "kernels", "--plugin", "mine.cl").stdout.split()


UNPACK = """// op: cast
// dtypes: u4 u2
// kernel: unpack
// outputs: y:s32
// args: x, y, int 8 * block_bytes(x) / block_elements(x)
// global: size(x)
kernel void unpack(global const T* x, global int* y, int width) {
  const size_t bit = get_global_id(0) * width;
  y[get_global_id(0)] = x[bit / 8] >> bit % 8 & ((1 << width) - 1);
}
"""


def test_sizes_count_elements_and_a_buffer_ends_with_its_last_byte(assay):
    assay.need_oclgrind()
    lines = ["cast u4:3x5 out=s32", "cast u2:13 out=s32"]
    assert statuses(assay, UNPACK, *lines, options=["--sanitize"]) == ["pass", "pass"]
    too_far = UNPACK.replace("x[bit / 8]", "(x[bit / 8] | x[bit / 8 + 1] << 8)")
    assert "pass" not in statuses(assay, too_far, *lines, options=["--sanitize"], status=1)


def test_a_block_format_for_the_output_is_refused(assay):
    (assay.folder / "mine.cl").write_text(UNPACK.replace("u4 u2", "q4_0").replace("y:s32", "y"))
    done = assay("list", "kernels", "--plugin", "mine.cl", status=2)
    assert "the output 'y' cannot have a block format" in done.stderr


NORM = """// op: rms_norm
// dtypes: f32
// kernel: norm
// inputs: x, gamma?
// require: rank(x) == 1
// args: x, gamma, y, int size(x), int size(gamma), float epsilon
// global: size(x)
kernel void norm(global const T* x, global const T* gamma, global T* y, int n, int gammas,
                 float epsilon) {
  const int i = get_global_id(0);
  float squares = 0;
  for (int j = 0; j < n; ++j) squares += x[j] * x[j];
  y[i] = x[i] / sqrt(squares / n + epsilon) * (gammas > 0 ? gamma[i] : 1);
}
"""
X_ALONE = NORM.replace("x, gamma?", "x").replace("x, gamma,", "x, x,").replace("size(gamma)", "0")


@pytest.mark.parametrize(
    "source, expected",
    [
        (NORM, ["pass", "pass"]),
        (NORM.replace("gamma?", "gamma"), ["pass", "unsupported"]),
        (X_ALONE, ["unsupported", "pass"]),
    ],
    ids=["optional", "required", "x alone"],
)
def test_a_norm_gets_the_cases_that_its_inputs_fit(assay, source, expected):
    assert statuses(assay, source, "rms_norm f32:9 f32:9", "rms_norm f32:9") == expected


NBITS = """// op: matmul_nbits
// dtypes: f32
// kernel: nbits
// inputs: x, w:u8, scales, zero_points?, bias
// require: size(x) == 32 && block == 32 && size(zero_points) == 0
// args: x, w, scales, bias, y
// global: size(y)
kernel void nbits(global const T* x, global const uchar* w, global const T* scales,
                  global const T* bias, global T* y) {
  const int n = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < 32; ++k) sum += x[k] * (w[32 * n + k] - 128);
  y[n] = sum * scales[n] + bias[n];
}
"""


@pytest.mark.parametrize("mark, expected", [("?", "pass"), ("", "unsupported")])
def test_an_input_left_out_before_another_needs_the_mark(assay, mark, expected):
    (assay.folder / "mine.cl").write_text(NBITS.replace("?", mark))
    line = "matmul_nbits f32:1x32 u8:3x32 f32:3x1 f32:0 f32:3 fill=uniform"
    done = assay("validate", "--plugin", "mine.cl", "--case", line, status=0 if mark else 2)
    assert expected in done.stdout + done.stderr
