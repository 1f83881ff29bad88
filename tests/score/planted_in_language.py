"""The rejection that each faulty kernel of language/ must meet."""

import math
from dataclasses import replace

from planted import has_small_spread, holds_odd_indices, no_case, without_op
from planted_past_contracts import INACCURATE
from rejection import Rejection


def wrong(cases=None):
    """Without `cases`, the fault may show on any."""
    return Rejection(INACCURATE, cases=cases, everywhere=cases is None)


def depth(case):
    return case.shapes[0][-1]


def given(index):
    return lambda case: len(case.shapes) > index and math.prod(case.shapes[index]) > 0


def says(name, value):
    return lambda case: case.settings[name] == value


def has_partial_block(case):
    return depth(case) > case.number("block") and depth(case) % case.number("block") != 0


def has_odd_block(case):
    blocks = depth(case) // 32
    return blocks > 2 and blocks % 2 == 1


def has_rows_in_a_tail(case):
    rows = case.shapes[1][0]
    return rows > 4 and rows % 4 != 0


def has_float_mask(case):
    return given(3)(case) and case.types[3] != "bool"


def has_own_offset(case):
    queries, keys = case.shapes[0][2], case.shapes[1][2]
    return case.number("offset") != max(keys - queries, 0)


def has_mask_for_each_head(case):
    return given(3)(case) and len(case.shapes[3]) > 2 and case.shapes[3][-3] > 1


def has_positions_for_each_batch(case):
    index = 1 if case.op == "rope" else 2
    return given(index)(case) and case.shapes[index][0] > 1


def shares_heads(case):
    if case.op == "ssm_scan":
        return 1 < case.shapes[3][2] < case.shapes[0][2]
    return case.settings["sharing"] == "tiled"


def has_state(case):
    return given(3 if case.op == "causal_conv1d" else 5)(case)


# A class whose kernels differ in the cases that they fail leaves those to BY_KERNEL.
BY_CLASS = {
    "activations": wrong(),
    "arithmetic": wrong(),
    "at_4096": wrong(lambda case: depth(case) == 4096),
    "carry": wrong(lambda case: case.shapes[0][1] > 64),
    "channels": wrong(no_case),
    "format": wrong(),
    "index": wrong(holds_odd_indices),
    "lost_term": wrong(lambda case: depth(case) >= 2048),
    "mask": wrong(given(3)),
    "odd_block": wrong(has_odd_block),
    "packing": wrong(no_case),
    "pairs": wrong(no_case),
    "parameters": wrong(no_case),
    "partial_block": wrong(has_partial_block),
    "positions": wrong(),
    "residual": wrong(),
    "routing": wrong(no_case),
    "sinks": wrong(given(4)),
    "state": wrong(has_state),
    "window": wrong(lambda case: case.number("window") > 0),
}

# The cases that a kernel may fail, where they are not those of its class, by its name, less its op.
BY_KERNEL = {
    "activations.nan_for_zeros": lambda case: case.fill == "sparse",
    "activations.wider_span": lambda case: depth(case) > 32,
    "arithmetic.one_pass": has_small_spread,
    "arithmetic.softplus_overflows": lambda case: case.fill == "outliers",
    "carry.of_one_block": lambda case: case.length > 512,
    "channels.first_scale_in_the_tail": has_rows_in_a_tail,
    "channels.no_zero_point": lambda case: case.quantization(1)[1] != "0",
    "format.first_scale_of_a_key": lambda case: "q8_0" in case.types,
    "format.flushed_scale": lambda case: case.fill in ("sweep", "trend"),
    "index.drops_negative": lambda case: case.fill != "uniform",
    "mask.after_the_maximum": None,
    "mask.float_as_bool": has_float_mask,
    "mask.of_the_first_head": has_mask_for_each_head,
    "packing.middle_of_4_bits": lambda case: case.types[1] in ("u2", "u8") and not given(3)(case),
    "packing.no_sign": lambda case: case.types[1].startswith("s"),
    "packing.padded_weights": lambda case: depth(case) % 2 == 1,
    "packing.padded_zero_points": lambda case: given(3)(case) and case.shapes[3][1] % 2 == 1,
    "packing.whole_zero_points": lambda case: given(3)(case) and case.types[3] != "u4",
    "pairs.adjacent_in_the_tail": lambda case: case.number("dims") % 8 != 0,
    "pairs.frequencies_of_the_whole_head": lambda case: case.number("dims") < depth(case),
    "parameters.bias_needs_zero_points": lambda case: given(4)(case) and not given(3)(case),
    "parameters.caps_after_the_mask": lambda case: has_float_mask(case) and case.number("softcap"),
    "parameters.gate_limited_below": lambda case: math.isfinite(case.number("limit")),
    "parameters.ignores_offset": has_own_offset,
    "parameters.inclusive_in_reverse": lambda case: case.flag("exclusive") and case.flag("reverse"),
    "parameters.interleaved_groups": lambda case: 1 < case.number("groups") < depth(case),
    "parameters.loses_repeats": lambda case: case.settings["reduction"] != "none",
    "parameters.never_wraps": says("mode", "circular"),
    "parameters.other_sharing": shares_heads,
    "parameters.scales_the_mask": lambda case: case.number("beta") != 1,
    "parameters.shift_before_limit": lambda case: case.number("shift") != 0,
    "parameters.tanh_for_erf": says("activation", "gelu"),
    "positions.in_16_bits": lambda case: case.fill != "uniform",
    "positions.of_the_first_batch": has_positions_for_each_batch,
    "routing.capacity": lambda case: math.prod(case.shapes[2]) > 16,
    "routing.first_slots_row": lambda case: len(case.shapes[0]) == 3,
    "routing.index_in_8_bits": lambda case: case.shapes[1][0] > 256,
    "routing.repeated_expert": lambda case: case.shapes[2][1] > case.shapes[1][0],
    "state.from_x_alone": lambda case: case.shapes[0][1] < case.shapes[1][1] - 1,
    "state.recalled_before_decay": lambda case: given(3)(case) and says("rule", "delta")(case),
}


def rejection_of(kernel):
    rejection = BY_CLASS[kernel.partition(".")[0]]
    cases = BY_KERNEL.get(without_op(kernel), rejection.cases)
    return replace(rejection, cases=cases, everywhere=cases is None)
