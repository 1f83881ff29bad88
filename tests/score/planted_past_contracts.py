"""The rejection that each faulty kernel of contracts/ must meet."""

import math
from dataclasses import replace

from planted import BIAS, ELEMENTS, NEW_DATA, RMS, WRONG, without_op
from rejection import Rejection

TURN = r"on sparse inputs that show a lost term, turn \d+ of \d+: "
TILE = r"each element is within its worst case, but the errors in the \d+x\d+ tile"
INACCURATE = f"({NEW_DATA}|{TURN})?({ELEMENTS}|{RMS}|{BIAS}|{TILE})"


def terms(case):
    """How many the op's longest sum has."""
    if case.op == "conv2d":
        return math.prod(case.shapes[1][1:])
    if case.op == "attention":
        return case.shapes[1][2]
    if case.op == "rms_norm":
        return math.prod(case.shapes[1])
    return case.length


def is_close(got, expected):
    return abs(got - expected) <= 0.05 * max(1, abs(expected))


def wrong_for(inputs):
    return dict(check=f"{WRONG}.* for {inputs}")


BY_CLASS = {
    "edge_tile": Rejection(INACCURATE, cases=lambda case: case.numbers("pad")[3] > 0),
    # Each kernel of this class says at which value it is wrong.
    "in_domain": Rejection("$^"),
    "lost_channel": Rejection(INACCURATE, cases=lambda case: case.length >= 200),
    "lost_term": Rejection(INACCURATE, cases=lambda case: terms(case) >= 2000),
    "too_coarse": Rejection(INACCURATE, element=is_close, everywhere=True),
    # A narrow sum may overflow, or cancel, so its errors have any size.
    "too_narrow": Rejection(INACCURATE, everywhere=True),
    "wider_tile": Rejection(INACCURATE, at_least_once="got -?nan"),
}

# Where a kernel departs from its class: the fields that differ, by its name, less its op.
BY_KERNEL = {
    "in_domain.at_one_value": wrong_for(r"x = 7\.3125$"),
    "in_domain.at_the_bottom": wrong_for("x = -80$"),
    "in_domain.at_the_divisors_end": wrong_for(r"a = \S+, b = -1e\+37$"),
    "in_domain.at_the_top": wrong_for("x = 88$"),
    "in_domain.at_zero": wrong_for("x = -?0$"),
    "in_domain.in_a_band": wrong_for(r"x = 41\.[123]"),
    "in_domain.in_the_other_input": wrong_for(r"a = \S+e\+3[78],"),
    "too_coarse.in_the_other_dtype": dict(
        cases=lambda case: case.types[0] == "f32", everywhere=False
    ),
    "too_coarse.in_the_other_function": dict(
        cases=lambda case: case.settings["approximate"] == "none", everywhere=False
    ),
    # Winograd's transforms magnify an error, and spread that of a large pixel over its tile.
    "too_coarse.bf16_for_tf32_transforms": dict(element=None),
    "too_coarse.bf16_transforms": dict(element=None),
    "too_coarse.winograd2_in_tf32": dict(element=None),
    "too_coarse.winograd4_in_tf32": dict(element=None, at_least_once=RMS),
    # Up to 16 terms, an accumulator is a running total that the word allows.
    "too_narrow.accumulator_for_partials": dict(
        cases=lambda case: case.length > 16, everywhere=False
    ),
}


def rejection_of(kernel):
    fault_class = kernel.partition(".")[0]
    return replace(BY_CLASS[fault_class], **BY_KERNEL.get(without_op(kernel), {}))
