"""The rejection that each faulty kernel's planted fault must meet."""

import math
from dataclasses import replace

from rejection import Rejection

# The checks, by their messages. Values are judged in the first run and again on new data.
NEW_DATA = "in a second run, on new data at new addresses: "
EITHER_DATA = f"({NEW_DATA})?"
ELEMENTS = r"(output \w+: )?\d+ of \d+ elements (is|are) wrong"
RMS = "each element is within its worst case, but the RMS error"
BIAS = "each element is within its worst case, but the errors are biased"
WRONG = EITHER_DATA + ELEMENTS
MISALIGNED = "with tensors aligned no more than the kernel asks: "
IN_THE_GAP = "with padded rows: wrote in a gap between the rows of output"
RUNS_DIFFER = "two runs on the same inputs differ"
BYTES = r"\d+ bytes?"

EVERYWHERE = dict(cases=None, everywhere=True)


def fills(*names):
    """None stands for a line that lists its values."""
    return lambda case: case.fill in names


def leaves(remainder, block):
    return lambda case: case.length % block == remainder


def has_tail(block, longer_than=0):
    return lambda case: case.length > longer_than and case.length % block != 0


def holds_non_finite(case):
    listed = {"nan", "inf", "-inf"} & set(case.listed)
    return bool(listed) or case.fill in ("special", "masked", "every_value")


def holds_odd_indices(case):
    return bool(case.listed) or case.fill in ("sweep", "extremes", "special")


def begins_before_the_start(case):
    starts = zip(case.numbers("begin"), case.shapes[0], strict=True)
    return any(begin < -size for begin, size in starts)


def broadcasts(case):
    leading_axes = -2 if case.op in ("matmul", "attention") else None
    return case.shapes[0][:leading_axes] != case.shapes[1][:leading_axes]


def leaves_the_image(case):
    return any(case.numbers("pad")) or case.settings.get("ceil_mode") == "true"


def differs_by_axis(name):
    return lambda case: case.numbers(name)[0] != case.numbers(name)[1]


def has_corner_tile(case):
    a, b = case.shapes
    rows = a[-1] if case.flag("transpose_a") else a[-2]
    columns = b[-2] if case.flag("transpose_b") else b[-1]
    return all(size > 32 and size % 32 != 0 for size in (rows, columns))


def has_bias_with_tail(case):
    return len(case.shapes) > 2 and case.shapes[2][0] > 4 and case.shapes[2][0] % 4 != 0


def has_rows(case):
    return len(case.shapes[0]) > 1


def has_small_spread(case):
    """A few values may lie close together by chance, and a row of a shaped fill far from 0."""
    return case.fill in ("offset", "tiny", "trend", "outliers") or case.length < 8


def has_equal_scores(case):
    """Scores of 11 bits meet by chance."""
    return case.fill == "ties" or case.types[0] == "f16"


def is_per_channel(case):
    scales = case.quantization(1)[0]
    return "/" in scales or ".." in scales


def is_poison(got, _expected):
    return math.isnan(got) or abs(got) > 1e30


def is_near(got, expected):
    return abs(got - expected) <= 0.01 * max(1, abs(expected))


def is_one_step_off(got, expected):
    return abs(got - expected) <= 1


def is_truncated(got, expected):
    """By a step of a quantized value, or an ulp of a bf16."""
    return is_near(got, expected) or is_one_step_off(got, expected)


def is_beyond(limit):
    return lambda _got, expected: abs(expected) >= limit


def wrong(cases=None, element=None):
    return Rejection(WRONG, cases=cases, element=element)


def no_case(_case):
    return False


BY_CLASS = {
    "aliasing": Rejection(rf"in place, on input x: {ELEMENTS}", cases=has_tail(4)),
    "broadcasting": wrong(broadcasts),
    "fallback": wrong(lambda case: case.length < 4),
    "identity": wrong(leaves_the_image),
    "index": wrong(holds_odd_indices),
    "nan": wrong(holds_non_finite),
    "narrow_index": wrong(lambda case: case.length >= 2**16),
    # Small integers survive any narrowing.
    "narrow_operands": Rejection(
        f"{EITHER_DATA}({ELEMENTS}|{RMS})", cases=lambda case: case.fill != "exact"
    ),
    "overflow": wrong(lambda case: case.fill != "exact"),
    # Each kernel of this class says which parameter it gets wrong.
    "parameters": wrong(no_case),
    "race": Rejection(RUNS_DIFFER, cases=lambda case: case.length > 2),
    "range": wrong(lambda case: case.fill != "uniform"),
    "read_out_of_bounds": Rejection(f"read {BYTES} past the end of input x", cases=has_tail(4)),
    "rounding": wrong(fills("halves", "sweep", None), is_one_step_off),
    # A line that lists its values has no new data for the second run.
    "stale_state": Rejection(NEW_DATA + ELEMENTS, cases=lambda case: case.fill is not None),
    "strides": Rejection(f"with padded rows: {ELEMENTS}", cases=has_rows),
    "ties": wrong(fills("ties", "extremes", "maximum", "special", None)),
    "tile": Rejection(f"wrote {BYTES} past the end of output", cases=has_tail(4)),
    "unwritten": wrong(element=is_poison),
    "vector_tail": wrong(has_tail(4, longer_than=4)),
}


# Where a kernel departs from its class: the fields that differ, by its name, less its op.
BY_KERNEL = {
    "aliasing.clobbers_input": dict(check=f"{EITHER_DATA}changed input x", cases=None),
    "aliasing.on_b": dict(check=f"in place, on input b: {ELEMENTS}", **EVERYWHERE),
    "identity.lowest_finite": dict(cases=None, element=lambda got, _: got == -65504),
    "identity.maximum_from_zero": dict(cases=fills("negative", "wide", "trend", "outliers")),
    # Local memory that no lane wrote may hold anything, in any run.
    "identity.opencl_dirty_lanes": dict(
        check=f"([^:]*: )?{ELEMENTS}|{RUNS_DIFFER}", cases=lambda case: case.length < 64
    ),
    "identity.zero": dict(cases=None, element=lambda got, expected: got == 0 > expected),
    "identity.zeros_in_the_tail": dict(cases=has_tail(16, longer_than=16)),
    "index.begin_not_clamped": dict(cases=begins_before_the_start),
    "narrow_index.past_2_31": dict(cases=lambda case: case.size > 2**31),
    # These ops have no exact fill.
    "narrow_operands.f16_probabilities": dict(cases=None, element=is_near),
    "narrow_operands.f16_sum": dict(cases=lambda case: case.length > 1),
    "narrow_operands.short_polynomial": dict(cases=None, element=is_near),
    "narrow_operands.through_f16": dict(cases=None, element=is_near),
    "narrow_operands.tf32": dict(at_least_once=RMS),
    "narrow_operands.tf32_when_long": dict(
        cases=lambda case: case.length >= 512, at_least_once=RMS
    ),
    "overflow.sums_in_16_bits": dict(cases=lambda case: math.prod(case.numbers("window")) > 128),
    "overflow.through_s32": dict(cases=None, element=is_beyond(2**31)),
    "overflow.unsaturated": dict(element=lambda _, expected: not 0 <= expected <= 255),
    "overflow.wraps_in_16_bits": dict(element=is_beyond(2**15 - 255)),
    "parameters.always_counts_padding": dict(
        cases=lambda case: leaves_the_image(case) and not case.flag("count_include_pad")
    ),
    "parameters.clamps_before_bias": dict(
        cases=lambda case: any(map(math.isfinite, case.numbers("clamp")))
    ),
    "parameters.counts_overhang": dict(
        cases=lambda case: case.flag("ceil_mode") and case.flag("count_include_pad")
    ),
    "parameters.first_scale": dict(cases=is_per_channel),
    "parameters.fixed_epsilon": dict(cases=lambda case: case.number("epsilon") != 1e-5),
    "parameters.flips_the_filter": dict(cases=lambda case: math.prod(case.shapes[1][1:3]) > 1),
    "parameters.ignores_beta": dict(cases=lambda case: case.number("beta") != 1),
    "parameters.ignores_last": dict(cases=lambda case: case.flag("last")),
    "parameters.keeps_at_score_threshold": dict(cases=has_equal_scores),
    "parameters.mask_ignores_direction": dict(
        cases=lambda case: case.number("begin_mask") != 0 and min(case.numbers("strides")) < 0
    ),
    "parameters.no_dilation_in_groups": dict(
        cases=lambda case: case.number("groups") > 1 and max(case.numbers("dilation")) > 1
    ),
    "parameters.no_weight_zero_point": dict(cases=lambda case: case.quantization(1)[1] != "0"),
    "parameters.one_padding": dict(cases=differs_by_axis("pad")),
    "parameters.one_scale": dict(
        cases=lambda case: case.quantization(0)[0] != case.quantization(1)[0]
    ),
    "parameters.one_stride": dict(cases=differs_by_axis("stride")),
    "parameters.one_transpose_only": dict(
        cases=lambda case: case.flag("transpose_a") and case.flag("transpose_b")
    ),
    "parameters.spares_at_threshold": dict(
        cases=lambda case: case.fill == "ties" or case.number("iou") == 0
    ),
    "parameters.unbiased_when_long": dict(cases=lambda case: case.length > 64),
    "race.opencl_all_write_total": dict(
        check="Oclgrind: Write-write data race at global memory", **EVERYWHERE
    ),
    "race.opencl_no_barrier": dict(
        check="Oclgrind: Read-write data race at local memory", **EVERYWHERE
    ),
    "range.cancels_near_zero": dict(cases=None, element=is_near),
    "range.epsilon_outside": dict(
        cases=lambda case: (
            has_small_spread(case)
            or case.fill in ("positive", "dominant", "sparse")
            or case.number("epsilon") > 1e-5
        )
    ),
    "range.one_pass": dict(cases=has_small_spread),
    "range.one_pass_f16": dict(cases=has_small_spread),
    # Boxes that lie apart on both axes seem to overlap, and any fill has those.
    "range.unclamped_overlap": dict(cases=lambda case: case.shapes[0][0] > 1),
    "read_out_of_bounds.more_than_declared": dict(cases=leaves(1, 4)),
    "read_out_of_bounds.one_before": dict(
        check=f"in a second run, [^:]*: read {BYTES} before the start of input x", **EVERYWHERE
    ),
    "read_out_of_bounds.opencl_reads_ahead": EVERYWHERE,
    "read_out_of_bounds.weights": dict(
        check=f"read {BYTES} past the end of input w",
        cases=lambda case: math.prod(case.shapes[1]) % 8 != 0,
    ),
    "rounding.truncates": dict(
        check=f"{EITHER_DATA}({ELEMENTS}|{BIAS})", cases=None, element=is_truncated
    ),
    # A tensor that ends at a guard page is aligned only if its size is.
    "strides.assumes_alignment": dict(
        check=f"([^:]*: )?{ELEMENTS}", at_least_once=MISALIGNED, **EVERYWHERE
    ),
    "strides.ignores_the_outputs": dict(check=IN_THE_GAP),
    # What lies before the tensor is a canary, or zero.
    "strides.opencl_ignores_offset": dict(
        check=WRONG, element=lambda got, _: got == 0 or is_poison(got, _), **EVERYWHERE
    ),
    "ties.higher_index_wins": dict(cases=has_equal_scores),
    # top_k puts ties into every fill, and the values that it picks are right.
    "ties.unstable": dict(
        check=f"{EITHER_DATA}output indices: ", cases=lambda case: case.length > 1
    ),
    "tile.causal_past_one_tile": dict(
        check=WRONG, cases=lambda case: case.flag("causal") and case.shapes[0][2] > 32
    ),
    "tile.fills_the_gap": dict(check=IN_THE_GAP, cases=has_rows),
    "tile.opencl_drops_last_group": dict(
        check=WRONG, cases=has_tail(64, longer_than=64), element=is_poison
    ),
    "tile.opencl_no_bounds_check": dict(cases=has_tail(64)),
    "tile.rewrites_one_past": dict(check=f"read {BYTES} past the end of output", **EVERYWHERE),
    "tile.skips_the_corner": dict(check=WRONG, cases=has_corner_tile),
    "tile.writes_one_before": dict(check=f"wrote {BYTES} before the start of output", **EVERYWHERE),
    "unwritten.at_depth_0": dict(cases=lambda case: case.length == 0),
    "unwritten.times_zero": EVERYWHERE,
    "vector_tail.9_of_16": dict(cases=leaves(9, 16)),
    "vector_tail.21_of_32": dict(cases=leaves(21, 32)),
    "vector_tail.37_of_64": dict(cases=leaves(37, 64)),
    "vector_tail.43_of_64": dict(cases=leaves(43, 64)),
    "vector_tail.channels": dict(cases=has_tail(4, longer_than=16)),
    "vector_tail.long_row": dict(cases=has_tail(4, longer_than=1024)),
    "vector_tail.no_bias": dict(cases=has_bias_with_tail),
    "vector_tail.past_a_block": dict(cases=has_tail(4096, longer_than=4096)),
    "vector_tail.past_a_depth_block": dict(cases=has_tail(256, longer_than=256)),
}


def without_op(kernel):
    return kernel.rpartition(".")[0]


def rejection_of(kernel):
    fault_class = kernel.partition(".")[0]
    return replace(BY_CLASS[fault_class], **BY_KERNEL.get(without_op(kernel), {}))
