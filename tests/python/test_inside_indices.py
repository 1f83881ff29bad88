"""The contract word indices=inside, on kernels that take their indices on trust."""

import pytest

TRUSTING = """
def trusted(indices, lengths):
    assert ((0 <= indices) & (indices < lengths)).all(), "outside"
    return indices

@assay.kernel("gather", dtypes=["f32"])
def take(x, indices, axis):
    return np.asarray(x.take(trusted(indices, x.shape[axis]), axis))

@assay.kernel("gather_nd", dtypes=["f32"])
def take_rows(data, indices):
    rows = trusted(indices, data.shape[: indices.shape[-1]])
    return np.asarray(data[tuple(np.moveaxis(rows, -1, 0))])

@assay.kernel("scatter_elements", dtypes=["f32"])
def put(data, indices, updates, axis):
    assert np.diff(np.sort(indices, axis), axis=axis).all(), "repeated"
    y = data.copy()
    np.put_along_axis(y, trusted(indices, data.shape[axis]), updates, axis)
    return y
"""
INSIDE = ["--contract", "*: indices=inside"]
STRAYING = [
    "gather f32:5x3 s32:40 fill=extremes",
    "gather_nd f32:2x9x3 s64:40x2 fill=sweep",
    "scatter_elements f32:9x16 s32:9x16 f32:9x16 fill=sweep",
]


def test_fills_stray_outside_unless_the_kernel_declares_it(plugin, verdicts):
    options = plugin(TRUSTING)
    assert [status for status, _ in verdicts(options, *STRAYING, status=1)] == ["fail"] * 3
    assert [status for status, _ in verdicts(options + INSIDE, *STRAYING)] == ["pass"] * 3


def test_the_last_position_is_still_reached(plugin, verdicts):
    options = plugin(TRUSTING.replace("x.shape[axis]), axis)", "x.shape[axis]) % 4, axis)"))
    [(status, message)] = verdicts(options + INSIDE, STRAYING[0], status=1)
    assert status == "fail" and "wrong" in message


@pytest.mark.parametrize(
    "line, reason",
    [
        ("gather f32:3 s32:2=0,3", "the index 3 is outside [0, 3)"),
        ("gather f32:3 s32:1=-1", "the index -1 is outside [0, 3)"),
        ("gather_nd f32:9x2 s32:1x2=5,2", "the index 2 is outside [0, 2)"),
        ("gather f32:0x2 s32:1", "an empty axis"),
    ],
)
def test_a_case_whose_indices_cannot_be_inside_is_unsupported(plugin, verdicts, line, reason):
    listed = "gather f32:3 s32:2=0,2"
    found = dict(verdicts(plugin(TRUSTING) + INSIDE, listed, line))
    assert found.keys() == {"pass", "unsupported"}
    assert reason in found["unsupported"]
