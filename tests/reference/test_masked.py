"""masked_attention and masked_softmax against NumPy."""

import itertools

import numpy as np

RANDOM = np.random.default_rng(7)
BATCH, HEADS, KEY_HEADS, QUERIES, KEYS, SIZE = 2, 4, 2, 3, 7, 32
NAMES = {"float32": "f32", "float16": "f16", "bool": "bool"}


def floats(*shape):
    return RANDOM.uniform(-2, 2, shape).astype(np.float32)


def softmax(logits, axis):
    weights = np.exp(logits)
    totals = weights.sum(axis, keepdims=True)
    return weights / np.where(totals == 0, 1, totals)


def biases(mask):
    return np.where(mask, 0, -np.inf) if mask.dtype == bool else mask.astype(np.float64)


def attend(q, k, v, mask=None, sinks=None, causal=False, offset=None, window=0, softcap=0):
    k, v = (np.repeat(each.astype(np.float64), HEADS // KEY_HEADS, axis=1) for each in (k, v))
    logits = q @ k.swapaxes(2, 3) / np.sqrt(SIZE)
    if softcap:
        logits = softcap * np.tanh(logits / softcap)
    if mask is not None:
        logits = logits + biases(mask)
    diagonal = KEYS - QUERIES if offset is None else offset
    if causal:
        logits = logits + biases(np.tri(QUERIES, KEYS, diagonal, bool))
    if window:
        logits = logits + biases(~np.tri(QUERIES, KEYS, diagonal - window, bool))
    if sinks is not None:
        column = np.broadcast_to(sinks.reshape(HEADS, 1, 1), (BATCH, HEADS, QUERIES, 1))
        logits = np.concatenate([logits, column], axis=3)
    return softmax(logits, 3)[..., :KEYS] @ v


class Lines:
    def __init__(self, assay):
        self.assay = assay
        self.lines = []
        self.numbers = itertools.count()

    def save(self, array):
        name = f"{next(self.numbers)}.npy"
        np.save(self.assay.folder / name, array)
        return name

    def tensor(self, array):
        if array is None:
            return "f32:0"
        return f"{NAMES[array.dtype.name]}:{'x'.join(map(str, array.shape))}={self.save(array)}"

    def add(self, op, inputs, params, expected):
        words = [each if isinstance(each, str) else self.tensor(each) for each in inputs]
        words += [f"{name}={str(value).lower()}" for name, value in params.items()]
        golden = self.save(expected.astype(np.float32))
        self.lines.append(f"{op} {' '.join(words)} expect={golden} within=1e-7,1e-6")

    def check(self):
        (self.assay.folder / "numpy.cases").write_text("\n".join(self.lines))
        results = self.assay.results("validate", "numpy.cases", "--backend", "reference")
        assert [result["status"] for result in results] == ["pass"] * len(self.lines)


def operands():
    return floats(BATCH, HEADS, QUERIES, SIZE), *floats(2, BATCH, KEY_HEADS, KEYS, SIZE)


def masks(*shapes):
    for shape in shapes:
        seen = RANDOM.random(shape) < 0.7
        yield seen
        yield np.where(seen, floats(*shape), np.float32(-np.inf))


def test_positions(assay):
    lines, inputs = Lines(assay), operands()
    for causal, offset, window in itertools.product([False, True], [None, -1, 2, 6], [0, 1, 3]):
        params = {"causal": causal, "window": window}
        if offset is not None:
            params["offset"] = offset
        lines.add("masked_attention", inputs, params, attend(*inputs, **params))
    lines.check()


def test_masks_caps_and_sinks(assay):
    lines, inputs, sinks = Lines(assay), operands(), floats(HEADS)
    shapes = [(KEYS,), (QUERIES, KEYS), (BATCH, 1, 1, KEYS), (HEADS, QUERIES, 1)]
    for mask in [None, *masks(*shapes, (BATCH, HEADS, QUERIES, KEYS))]:
        lines.add("masked_attention", [*inputs, mask], {}, attend(*inputs, mask))
        params = {"causal": True, "window": 4, "softcap": 1.5}
        whole = [*inputs, mask, sinks]
        lines.add("masked_attention", whole, params, attend(*whole, **params))
    lines.check()


def test_caches_of_other_dtypes(assay):
    lines = Lines(assay)
    q, k, _ = operands()
    scales = floats(BATCH, KEY_HEADS, KEYS, 1).astype(np.float16) / np.float16(128)
    codes = RANDOM.integers(-128, 128, k.shape, np.int8)
    rows = np.concatenate([scales.view(np.uint8), codes.view(np.uint8)], axis=3)
    blocks = f"q8_0:{'x'.join(map(str, k.shape))}={lines.save(rows)}"
    caches = [(blocks, scales.astype(np.float64) * codes), (k.astype(np.float16),) * 2]
    for (k_word, keys), (v_word, values) in itertools.product(caches, caches):
        for op, offset in [("attention", 0), ("masked_attention", None)]:
            expected = attend(q, keys, values, causal=True, offset=offset)
            lines.add(op, [q, k_word, v_word], {"causal": True}, expected)
    lines.check()


def test_masked_softmax(assay):
    lines, x = Lines(assay), floats(2, 3, 5)
    for mask, axis in itertools.product(masks((5,), (3, 1), (2, 1, 5), (2, 3, 5)), [0, 1, 2]):
        expected = softmax(0.5 * x.astype(np.float64) + biases(mask), axis)
        lines.add("masked_softmax", [x, mask], {"axis": axis, "beta": 0.5}, expected)
    lines.check()
