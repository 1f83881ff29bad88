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


def check(assay, line, array, status=0):
    np.save(assay.folder / "x.npy", array)
    return assay("validate", "--case", line, "--backend", "reference", status=status).stderr


@pytest.mark.parametrize(
    "dtype, array",
    [
        ("s4", np.int8([1, -2, 6])),
        ("s4", np.uint8([0xE1, 0x06])),
        ("s4", np.uint8([0x1, 0xE, 0x6]).view("V1")),
        ("f8e4m3", np.float32([1, -2, 6])),
        ("f8e4m3", np.uint8([0x38, 0xC0, 0x4C]).view("V1")),
        ("f8e5m2", np.uint8([0x3C, 0xC0, 0x46]).view("V1")),
    ],
)
def test_small_types_are_read_as_numbers_or_as_bits(assay, dtype, array):
    assert check(assay, f"cast {dtype}:3=x.npy out=f32 expect=1,-2,6", array) == ""


def test_bytes_for_an_8_bit_float_are_ambiguous(assay):
    line = "cast f8e4m3:3=x.npy out=f32"
    assert "ambiguous" in check(assay, line, np.uint8([1, 2, 6]), status=2)


# d = 0.5, and then the codes 0 to 15, twice.
Q4_0_ROWS = np.uint8([[0x00, 0x38, *range(0, 256, 17)]] * 2)
Q4_0_VALUES = ",".join(str((code - 8) / 2) for code in [*range(16)] * 4)


@pytest.mark.parametrize("shape", [(2, 18), (2, 1, 18), (36,)])
def test_blocks_are_read_as_raw_rows(assay, shape):
    line = f"dequantize q4_0:2x32=x.npy expect={Q4_0_VALUES}"
    assert check(assay, line, Q4_0_ROWS.reshape(shape)) == ""
    assert check(assay, line, np.asfortranarray(Q4_0_ROWS.reshape(shape))) == ""


@pytest.mark.parametrize(
    "array, cause",
    [
        (np.zeros((2, 32), np.float32), "its raw rows, 2x18, as uint8"),
        (np.zeros((2, 32), np.uint8), "needs its 36 raw bytes"),
        (Q4_0_ROWS.T, "has the shape 18x2"),
    ],
)
def test_other_arrays_are_no_blocks(assay, array, cause):
    assert cause in check(assay, "dequantize q4_0:2x32=x.npy", array, status=2)
