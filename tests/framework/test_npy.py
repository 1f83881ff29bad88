""".npy files for 16-bit floats, as people save them."""

import numpy as np
import pytest

NUMBERS = np.float32([1, -2.5, 96])
BF16_BITS = (NUMBERS.view(np.uint32) >> 16).astype(np.uint16)
F16_BITS = NUMBERS.astype(np.float16).view(np.uint16)


def read(assay, dtype, array, status=0, descr=None):
    """Has the oracle copy the file's values, and compares them with NUMBERS."""
    path = assay.folder / "x.npy"
    np.save(path, array)
    if descr:
        path.write_bytes(path.read_bytes().replace(array.dtype.str.encode(), descr.encode()))
    case = f"neg {dtype}:3=x.npy expect=-1,2.5,-96"
    return assay("validate", "--case", case, "--backend", "reference", status=status).stderr


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
@pytest.mark.parametrize("descr", ["<V2", "|V2"], ids=["ml_dtypes", "view"])
def test_bfloat16_is_read(assay, dtype, descr):
    assert read(assay, dtype, BF16_BITS, descr=descr) == ""


@pytest.mark.parametrize(
    "dtype, array",
    [
        ("bf16", BF16_BITS),
        ("bf16", BF16_BITS.view(np.int16)),
        ("bf16", BF16_BITS.astype(">u2")),
        ("bf16", BF16_BITS.astype(np.int64)),
        ("f16", F16_BITS),
        ("f16", F16_BITS.view(np.int16).astype(np.int32)),
        ("f16", F16_BITS.view("V2")),
    ],
)
def test_what_may_be_bits_is_refused(assay, dtype, array):
    message = read(assay, dtype, array, status=2)
    assert "x.npy: it is ambiguous" in message
    assert "np.float32" in message


@pytest.mark.parametrize("dtype, kind", [("bf16", np.int64), ("f16", np.int8), ("f32", np.uint16)])
def test_integers_that_can_only_be_numbers_are_read(assay, dtype, kind):
    np.save(assay.folder / "x.npy", np.array([1, 2, 96], kind))
    case = f"neg {dtype}:3=x.npy expect=-1,-2,-96"
    [result] = assay.results("validate", "--case", case, "--backend", "reference")
    assert result["status"] == "pass"


def test_an_8_bit_float_is_refused_by_name(assay):
    assert "ml_dtypes" in read(assay, "bf16", np.uint8([1, 2, 3]), status=2, descr="<V1")
