"""The mappings that Debian's copy of ONNX's tests is too old to have a test for."""

import numpy as np
from onnx_builders import floats
from test_onnx_goldens import sources, write_test

IMAGE = floats(2, 6, 3)
SCALE, BIAS = np.float32([1, -2, 3, 0.5, 2, 4]), floats(6)
GROUPS = IMAGE.reshape(2, 2, 9)
STANDARD = (GROUPS - GROUPS.mean(-1, keepdims=True)) / np.sqrt(GROUPS.var(-1, keepdims=True) + 1e-5)

TOKENS = floats(2, 3, 8)
COS, SIN = np.cos(floats(5, 2)), np.sin(floats(5, 2))
POSITIONS = np.int64([[4, 0, 2], [1, 1, 3]])
# Two heads of two adjacent pairs.
PAIRS = TOKENS.view(np.complex64).reshape(2, 3, 2, 2)
TURNED = np.complex64(PAIRS * (COS + 1j * SIN)[POSITIONS][:, :, None]).view(np.float32)
HEADS_FIRST = (0, 2, 1, 3)

TESTS = {
    "group_norm_21": (
        "GroupNormalization",
        21,
        [IMAGE, SCALE, BIAS],
        np.float32(STANDARD.reshape(IMAGE.shape) * SCALE[:, None] + BIAS[:, None]),
        {"num_groups": 2},
    ),
    "group_norm_18": (
        "GroupNormalization",
        18,
        [IMAGE, SCALE[:2], BIAS[:2]],
        np.float32(STANDARD * SCALE[:2, None] + BIAS[:2, None]).reshape(IMAGE.shape),
        {"num_groups": 2},
    ),
    "rotary_heads": (
        "RotaryEmbedding",
        23,
        [TOKENS.reshape(2, 3, 2, 4).transpose(HEADS_FIRST), COS, SIN, POSITIONS],
        TURNED.transpose(HEADS_FIRST),
        {"interleaved": 1},
    ),
    "rotary_tokens": (
        "RotaryEmbedding",
        23,
        [TOKENS, COS[POSITIONS], SIN[POSITIONS]],
        TURNED.reshape(TOKENS.shape),
        {"interleaved": 1, "num_heads": 2},
    ),
    "swiglu": (
        "SwiGLU",
        28,
        [TOKENS, TOKENS[::-1]],
        np.float32(TOKENS / (1 + np.exp(-2 * TOKENS)) * TOKENS[::-1]),
        {"alpha": 2.0},
    ),
}


def test_they_match_the_oracles(assay):
    for name, (*arguments, attributes) in TESTS.items():
        write_test(assay.folder / "tests" / name, *arguments, **attributes)
    results = assay.results("validate", "tests", "--backend", "reference")
    assert sources(results, "pass") == set(TESTS)
