"""What PyTorch approximates, for each device, kernel and dtype. docs/peers.md gives the reasons."""


def in_halves(words: str) -> dict[str, str]:
    return {"f16": words, "bf16": words}


OWN_ACCUMULATOR = {"f16": "accumulator=f16", "bf16": "accumulator=bf16"}
# Half an ulp of the dtype, in ulps of f32, for the mean and for the reciprocal of the deviation.
ROUNDED_MOMENTS = {
    "f16": "divide.ulp=4096 rsqrt.ulp=4096",
    "bf16": "divide.ulp=32768 rsqrt.ulp=32768",
}

# Each key is an op, or the name of its kernels without their dtype.
ON_BOTH = {
    "squared_difference": in_halves("ulp=2"),
    "gated_activation": in_halves("rounds=gate"),
    "reduce_sum_square": {"f32": "ulp=2", **in_halves("ulp=2")},
    "conv2d_transpose": in_halves("rounds=partials,sum"),
    "causal_conv1d": in_halves("rounds=sum"),
    "masked_softmax": in_halves("rounds=scores"),
    "add_layer_norm": in_halves("rounds=residual"),
    "add_rms_norm": in_halves("rounds=residual"),
    "l2_normalize": in_halves("ulp=1"),
    "rope": in_halves("rounds=products,weights"),
    "rope_table": in_halves("rounds=products"),
}
ON_THE_HOST = {
    "rsqrt": in_halves("ulp=1"),
    "erf": {"f32": "abs=6e-7", **in_halves("abs=6e-7")},
    "gelu": {"f32": "ulp=12"},
    "gated_activation": {"f32": "ulp=12"},
    "reduce_prod": OWN_ACCUMULATOR,
    "softmax": in_halves("rounds=exponentials"),
    "masked_softmax": in_halves("rounds=exponentials"),
    "log_softmax": {"f16": "abs=1e-3 ulp=2", "bf16": "abs=8e-3 ulp=2"},
    "instance_norm": ROUNDED_MOMENTS,
}
ON_CUDA = {
    "matmul": in_halves("rounds=partials"),
    "fully_connected": in_halves("rounds=partials"),
    "conv2d": in_halves("rounds=sum"),
    "conv2d_nchw": in_halves("rounds=partials"),
    "conv2d_3x3_nchw": in_halves("algorithm=winograd4"),
    "depthwise_conv2d": in_halves("rounds=sum"),
    "cumsum": OWN_ACCUMULATOR,
    "group_norm": ROUNDED_MOMENTS,
    "lrn": OWN_ACCUMULATOR,
}

# The allowances that no word gives.
TRAITS_ON_THE_HOST = {"resize": in_halves("narrow_accumulator")}
TRAITS_ON_CUDA = {"conv2d_transpose": {"f32": "nondeterministic", **in_halves("nondeterministic")}}


def look_up(tables: list[dict[str, dict[str, str]]], op: str, name: str, dtype: str) -> list[str]:
    entries = [table.get(key, {}) for table in tables for key in dict.fromkeys((op, name))]
    return [entry[dtype] for entry in entries if dtype in entry]


def words_of(op: str, name: str, dtype: str, on_cuda: bool) -> list[str]:
    return look_up([ON_BOTH, ON_CUDA if on_cuda else ON_THE_HOST], op, name, dtype)


def traits_of(op: str, name: str, dtype: str, on_cuda: bool) -> list[str]:
    return look_up([TRAITS_ON_CUDA if on_cuda else TRAITS_ON_THE_HOST], op, name, dtype)
