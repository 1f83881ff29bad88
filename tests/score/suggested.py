"""The words that each undeclared twin of contracts/ must be offered."""

# Any other twin must be offered the words that its correct kernel declares, whatever their numbers.
# Here the search comes to another contract first, which also covers all the failures.
OTHER_WORDS = {
    # For an elementwise op, it offers the error of the result, and not that of a function.
    "by_divide.div": ["ulp"],
    "by_erf.gelu": ["abs"],
    "by_exp.sigmoid": ["ulp"],
    "by_exp.silu": ["ulp"],
    "by_exp.tanh": ["abs"],
    "by_log.log": ["ulp"],
    "by_rsqrt.sqrt": ["ulp"],
    "by_tanh.gelu": ["abs"],
    "by_tanh.sigmoid": ["abs"],
    "quartic.sigmoid": ["ulp"],
    # A kernel of one dtype needs no word for that dtype.
    "table.sigmoid": ["abs"],
    # These have as many bits, and only values near f16's limits tell them apart.
    "f16_operands.attention": ["operands=tf32"],
    "f16_operands.matmul": ["operands=tf32"],
    # A narrow sum in eight lanes errs no more than a running total may.
    "bf16_lanes.reduce_sum": ["rounds=partials"],
    "f16_lanes.reduce_mean": ["rounds=partials"],
}


def without_numbers(contract):
    words = []
    for word in contract.split():
        key = word.partition("=")[0]
        words.append(word if key in ("rounds", "operands", "accumulator", "algorithm") else key)
    return sorted(words)


def acceptable_words(name, declared):
    """The declared words are always a right answer."""
    own = without_numbers(declared)
    return [own, sorted(OTHER_WORDS.get(name, own))]
