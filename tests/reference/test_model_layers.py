"""The oracles of rope, the gated activations and the newer norms, against NumPy.

A golden is right if a correct kernel could have given it, so goldens stand in for kernels here.
"""

import math

import numpy as np
import pytest

F32 = np.float32
DTYPES = {"float32": "f32", "int32": "s32", "int64": "s64", "bool": "bool"}


def uniform(*shape, size=1.0):
    return np.random.default_rng(shape).uniform(-size, size, shape).astype(F32)


class Goldens:
    def __init__(self, assay):
        self.assay = assay
        self.lines = []
        self.files = 0

    def file(self, array):
        self.files += 1
        np.save(self.assay.folder / f"{self.files}.npy", array)
        return f"{self.files}.npy"

    def add(self, op, inputs, outputs, params=""):
        words = [
            f"{DTYPES[a.dtype.name]}:{'x'.join(map(str, a.shape))}={self.file(a)}" for a in inputs
        ]
        words += [f"expect={self.file(a if a.dtype == bool else F32(a))}" for a in outputs]
        self.lines.append(f"{op} {' '.join(words)} {params}")

    def expect(self, status):
        (self.assay.folder / "goldens.cases").write_text("\n".join(self.lines))
        arguments = ["validate", "goldens.cases", "--backend", "reference"]
        results = self.assay.results(*arguments, status=int(status == "fail"))
        assert len(results) == len(self.lines)
        assert [result["case"] for result in results if result["status"] != status] == []


@pytest.fixture
def goldens(assay):
    return Goldens(assay)


HEADS = uniform(2, 2, 4, 128)
POSITIONS = np.int32([[0, 1, 7, 100], [4095, 2049, 131071, -33]])
PAIRS = np.arange(64)


def turned(x, rotations, pairing="halves"):
    """Multiplies each pair, as a complex number, by its entry of rotations[B, T, n]."""
    n = rotations.shape[-1]
    first = np.arange(n) * (2 if pairing == "adjacent" else 1)
    second = first + (1 if pairing == "adjacent" else n)
    products = (x[..., first] + 1j * x[..., second]).astype(rotations.dtype) * rotations[:, None]
    y = x.astype(np.float64)
    y[..., first], y[..., second] = products.real, products.imag
    return y


def rotations(angles):
    return np.cos(angles) + 1j * np.sin(angles)


def true_angles(positions=POSITIONS, base=1e4, pairs=64):
    return positions[..., None] * base ** -(np.arange(pairs) / pairs)


@pytest.mark.parametrize("pairing", ["halves", "adjacent"])
def test_rope_is_a_complex_product(goldens, pairing):
    def add(inputs, by, params="", op="rope"):
        goldens.add(
            op, [HEADS, *inputs], [turned(HEADS, by, pairing)], f"pairing={pairing} {params}"
        )

    add([POSITIONS], rotations(true_angles()))
    add([np.int64(POSITIONS[1:])], rotations(true_angles(POSITIONS[1:])))
    add([POSITIONS], rotations(true_angles(base=5e5, pairs=11)), "base=5e5 dims=22")
    factors = 2 + uniform(64)
    stretched = 1.3 * rotations(true_angles() * 0.25 / factors)
    add([POSITIONS, factors], stretched, "position_scale=0.25 gain=1.3")

    table = uniform(9, 40) + 1j * np.float64(uniform(40, 9).T)
    rows = POSITIONS % 9
    add([F32(table.real), F32(table.imag), rows], table[rows], op="rope_table")
    for given in (table[rows], table[rows[:1]]):
        add([F32(given.real), F32(given.imag)], given, op="rope_table")
    goldens.expect("pass")


@pytest.mark.parametrize("base", [1e4, 1e6])
def test_rope_allows_the_usual_ways_to_an_angle_in_f32(goldens, base):
    positions, exponents = F32(POSITIONS[..., None]), F32(PAIRS) / F32(64)
    ratio = F32(base) ** F32(-2 / 128)
    steps = np.concatenate([positions, np.full((2, 4, 63), ratio)], axis=-1)
    for angles in (
        positions * (1 / F32(base) ** exponents),
        positions * np.exp(-np.log(F32(base)) * exponents),
        positions * np.exp2(-np.log2(F32(base)) * exponents),
        positions * ratio ** F32(PAIRS),
        np.cumprod(steps, axis=-1, dtype=F32),
        np.fmod(positions / F32(base) ** exponents, F32(2 * math.pi)),
    ):
        assert angles.dtype == F32
        goldens.add("rope", [HEADS, POSITIONS], [turned(HEADS, rotations(angles))], f"base={base}")
    goldens.expect("pass")


def test_rope_rejects_wrong_angles_and_pairs(goldens):
    frequencies = 1e4 ** -(PAIRS / 64)
    only_the_latest = POSITIONS.max() == POSITIONS
    for angles in (
        -true_angles(),
        true_angles(POSITIONS + only_the_latest),
        true_angles(np.abs(POSITIONS)),
        true_angles(POSITIONS[:1]),
        true_angles(np.where(POSITIONS == 2049, 2048, POSITIONS)),  # as f16 holds it
        true_angles(base=10001),
        true_angles(pairs=63),
        POSITIONS[..., None] * np.float64(np.float16(frequencies)),
        POSITIONS[..., None] * np.append(frequencies[:-1], 0),
    ):
        goldens.add("rope", [HEADS, POSITIONS], [turned(HEADS, rotations(angles))])
    goldens.add("rope", [HEADS, POSITIONS], [turned(HEADS, rotations(true_angles()), "adjacent")])
    # The frequencies of a partial rotation follow dims, and not the head's size.
    of_whole_head = turned(HEADS, rotations(true_angles()[..., :16]))
    goldens.add("rope", [HEADS, POSITIONS], [of_whole_head], "dims=32")
    goldens.expect("fail")


GATE, UP = uniform(3, 50, size=10), uniform(50, 3, size=10).T.copy()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


ACTIVATIONS = {
    "silu": lambda x: x * sigmoid(x),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": sigmoid,
}
CLAMPED = "alpha=1.702 limit=7 shift=1"


def clamped_swiglu(gate, up):
    return gate * sigmoid(1.702 * gate) * (up + 1)


def test_gated_activations_follow_their_formulas(goldens):
    for name, activation in ACTIVATIONS.items():
        y = activation(np.float64(GATE)) * UP
        goldens.add("gated_activation", [GATE, UP], [y], f"activation={name}")
    y = clamped_swiglu(GATE.clip(None, 7), UP.clip(-7, 7))
    goldens.add("gated_activation", [GATE, UP], [y], CLAMPED)
    goldens.expect("pass")


def test_gated_activations_are_told_apart(goldens):
    for y, params in (
        (ACTIVATIONS["gelu_tanh"](GATE) * UP, "activation=gelu"),
        (ACTIVATIONS["silu"](UP) * GATE, ""),
        (clamped_swiglu(GATE.clip(-7, 7), UP.clip(-7, 7)), CLAMPED),
        (clamped_swiglu(GATE.clip(None, 7), UP.clip(-8, 6)), CLAMPED),
    ):
        goldens.add("gated_activation", [GATE, UP], [y], params)
    goldens.expect("fail")


X, RESIDUAL = uniform(2, 5, 12) + F32(0.5), uniform(12, 5, 2).T.copy()
GAMMA, BETA = uniform(12), uniform(1, 12)[0]


def layer_norm(x, axes=-1):
    x = np.float64(x)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def rms_norm(x, axes=-1):
    return x / np.sqrt(np.mean(np.float64(x) ** 2, axes, keepdims=True) + 1e-5)


def test_norms_follow_their_formulas(goldens):
    total = np.float64(X) + RESIDUAL
    for name, norm in (("layer_norm", layer_norm), ("rms_norm", rms_norm)):
        goldens.add(name, [X], [norm(X)])
        goldens.add(name, [X], [norm(X, (1, 2))], "axis=1")
        goldens.add(f"add_{name}", [X, RESIDUAL], [norm(total, (1, 2)), total], "axis=1")
        goldens.add(f"add_{name}", [X, RESIDUAL, GAMMA], [norm(total) * GAMMA, total])
    y = layer_norm(total) * GAMMA + BETA
    goldens.add("add_layer_norm", [X, RESIDUAL, GAMMA, BETA], [y, total])
    for groups in (1, 3, 12):
        y = layer_norm(X.reshape(2, 5, groups, -1), (1, 3)).reshape(X.shape) * GAMMA + BETA
        goldens.add("group_norm", [X, GAMMA, BETA], [y], f"groups={groups}")
    goldens.expect("pass")


def test_norms_over_the_wrong_elements_fail(goldens):
    total = X + RESIDUAL
    goldens.add("add_rms_norm", [X, RESIDUAL], [rms_norm(X), total])
    goldens.add("add_rms_norm", [X, RESIDUAL], [rms_norm(total), X])
    goldens.add("add_rms_norm", [X, RESIDUAL], [rms_norm(np.float16(total)), total])
    for shape, axes in (((2, 5, 4, 3), (1, 2)), ((2, 5, 3, 4), 3), ((2, 5, 3, 4), (0, 1, 3))):
        y = layer_norm(X.reshape(shape), axes).reshape(X.shape) * GAMMA + BETA
        goldens.add("group_norm", [X, GAMMA, BETA], [y], "groups=3")
    goldens.expect("fail")


def test_comparisons_and_logical_ops_are_numpys(goldens):
    values = F32([np.nan, -np.inf, -1, -0.0, 0, 1, np.inf])
    for op in ("not_equal", "less_equal", "greater_equal"):
        goldens.add(op, [values[:, None], values], [getattr(np, op)(values[:, None], values)])
    truths = np.array([False, True])
    for op in ("logical_and", "logical_or", "logical_xor"):
        goldens.add(op, [truths[:, None], truths], [getattr(np, op)(truths[:, None], truths)])
    goldens.add("logical_not", [truths], [~truths])
    goldens.expect("pass")


@pytest.mark.parametrize(
    ("line", "too_few", "needed"),
    [
        ("rope bf16:1x1x33x64 s32:1x33", "weights", "weights,products"),
        ("rope bf16:1x1x33x64 s32:1x33", "products", "weights,products"),
        ("gated_activation bf16:999 bf16:999", None, "gate"),
        ("add_rms_norm bf16:9x256 bf16:9x256 bf16:256", None, "residual"),
    ],
)
def test_a_kernel_that_rounds_each_step_must_say_so(assay, line, too_few, needed):
    run = ["validate", "--plugin", assay.plugin("rounding_layers"), "--case", line, "--suggest", 0]
    kernel = {"gated_activation": "swiglu"}.get(line.split()[0], line.split()[0])
    assay(*run, *(["--contract", f"{kernel}: rounds={too_few}"] if too_few else []), status=1)
    assay(*run, "--contract", f"{kernel}: rounds={needed}")


@pytest.mark.parametrize("backend", ["neon", "opencl"])
def test_the_backends_take_norms_without_a_weight(assay, backend):
    shapes = ("f32:3x19", "f16:5x64", "bf16:2x3x347 axis=1", "f32:3x0")
    lines = [f"{op} {x} fill=uniform" for op in ("layer_norm", "rms_norm") for x in shapes]
    (assay.folder / "plain.cases").write_text("\n".join(lines))
    results = assay.results("validate", "plain.cases", "--backend", backend)
    assert [result["status"] for result in results] == ["pass"] * len(lines)


def test_a_kernel_that_expects_a_weight_is_never_run_without(assay):
    line = "add_rms_norm bf16:2x8 bf16:2x8"
    done = assay("validate", "--plugin", assay.plugin("rounding_layers"), "--case", line, status=2)
    assert "ASSAY_WITHOUT_WEIGHT" in done.stderr


def test_a_bare_file_that_names_no_weight_gets_cases_without(assay):
    (assay.folder / "plain.cl").write_text("""// op: rms_norm
// dtypes: f32
// kernel: plain
// args: x, y, int size(x, axis, rank(x)), float epsilon
// global: size(x, 0, axis)
kernel void plain(global const float* x, global float* y, int length, float epsilon) {
  const size_t first = get_global_id(0) * length;
  float squares = 0;
  for (int i = 0; i < length; ++i) squares += x[first + i] * x[first + i];
  for (int i = 0; i < length; ++i) y[first + i] = x[first + i] / sqrt(squares / length + epsilon);
}
""")
    results = assay.results("validate", "--plugin", "plain.cl", "--generate", 20)
    assert sum(result["status"] == "pass" for result in results) >= 20


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rope f32:2x5x8 s32:2x5", "x must have rank 4"),
        ("rope f32:2x3x5x8 s32:2x3", "positions must have shape 2x5"),
        ("rope f32:2x3x5x7 s32:2x5", "must be even"),
        ("rope f32:2x3x5x8 s32:2x5 dims=10", "dims must be at most 8"),
        ("rope f32:2x3x5x8 s32:2x5 f32:8", "factors must have shape 4"),
        ("rope f32:2x3x5x8 s32:2x5 base=0", "base must be at least 1"),
        ("rope_table f32:2x3x5x8 f32:9x5 f32:9x5 s32:2x5", "cos has 5 pairs"),
        ("rope_table f32:2x3x5x8 f32:9x4 f32:9x4", "without positions, cos must have rank 3"),
        ("rope_table f32:2x3x5x8 f32:0x4 f32:0x4 s32:2x5", "no row"),
        ("gated_activation f32:2x3 f32:3", "up must have shape 2x3"),
        ("gated_activation f32:3 f32:3 activation=gelu alpha=2", "alpha is for"),
        ("gated_activation f32:3 f32:3 limit=0", "limit must be above 0"),
        ("add_rms_norm f32:2x3 f32:3", "residual must have shape 2x3"),
        ("group_norm f32:2x6 f32:6 f32:6 groups=4", "does not divide"),
        ("logical_and u8:3 u8:3", "a must be bool"),
    ],
)
def test_invalid_cases_are_refused(assay, line, cause):
    assert cause in assay("list", "cases", "--case", line, status=2).stderr
