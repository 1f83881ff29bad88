"""The score tells a planted fault from any other."""

import pytest
from planted import rejection_of

TAIL = "vector_tail.9_of_16.exp"
WRONG = "1 of 9 elements is wrong; the worst is [8]: got 0.5, expected 1.6487 ± 1e-06"
STRAY_READ = "read 4 bytes past the end of input x: segmentation fault (SIGSEGV) in run"
DEEP = "matmul f32:2x600 f32:600x2 transpose_a=false transpose_b=false fill=uniform"


def exp(size):
    return f"exp f32:{size} fill=uniform"


def failed(line, message=WRONG, status="fail"):
    return {"case": line, "status": status, "message": message}


def passed(line, vacuous=False):
    return {"case": line, "status": "pass", "vacuous": vacuous}


def test_the_planted_fault_is_accepted():
    assert rejection_of(TAIL).objection([failed(exp(9)), passed(exp(8))]) is None


@pytest.mark.parametrize(
    ("kernel", "results", "reason"),
    [
        (TAIL, [passed(exp(9))], "not rejected"),
        (TAIL, [failed(exp(9), STRAY_READ, "crash")], "rejected by another check"),
        (TAIL, [failed(exp(9), f"with padded rows: {WRONG}")], "rejected by another check"),
        (TAIL, [failed(exp(9)), failed(exp(10))], "fails on another kind of case"),
        (TAIL, [failed(exp(9)), passed(exp(25))], "passes no case"),
        (TAIL, [failed(exp(9)), passed(exp(0)), passed(exp(8), vacuous=True)], "passes no case"),
        ("narrow_operands.short_polynomial.exp", [failed(exp(9))], "wrong in another way"),
        ("narrow_operands.tf32_when_long.matmul", [failed(DEEP)], "no failure says"),
    ],
)
def test_another_fault_is_refused(kernel, results, reason):
    assert rejection_of(kernel).objection(results).startswith(reason)
