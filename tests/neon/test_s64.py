"""The NEON binary ops on s64, which no suite lists."""

import pytest

ARITHMETIC = ["add", "sub", "mul", "squared_difference", "min", "max"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
# Pairs that are equal, or differ in only one half of their bits, or in their sign.
LEFT = [5, 2**32 + 5, 2**32 + 5, -1, 2**31, -(2**63), 2**63 - 1, -(2**40), 7, 2**33, 0]
RIGHT = [5, 5, 2**32 + 6, 2**32 - 1, 1, 2**63 - 1, 2**63 - 1, 2**40 + 3, -7, 2**33, 2**32]


def given(values):
    return f"s64:{len(values)}={','.join(map(str, values))}"


def test_every_op_is_right_on_tails_and_broadcasts(assay):
    if not (assay.build / "lib/assay/aarch64/backends/neon.so").exists():
        pytest.skip("the neon backend is not built")
    operands = [f"{given(LEFT)} {given(RIGHT)}", "s64:3x19 s64:3x1", "s64:scalar s64:14"]
    ops = ARITHMETIC + COMPARISONS
    cases = assay.folder / "s64.cases"
    cases.write_text("".join(f"{op} {pair}\n" for op in ops for pair in operands))
    results = assay.results("validate", cases, "--backend", "neon", "--require-supported")
    passed = {result["kernel"] for result in results if result["status"] == "pass"}
    assert passed == {f"{op}_s64" for op in ops}
