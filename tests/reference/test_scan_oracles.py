"""The oracles of the scans and scatters, against other formulas and against faults.

A golden without `within=` is judged as a kernel's output is. The formulas here take tokens in
chunks, as matrix products in f32, where the oracles take them one by one.
"""

from pathlib import Path

import numpy as np
import pytest

F32 = np.float32
HERE = Path(__file__).parent


def expect_all(status, assay, op, inputs, candidates, params=""):
    """Each candidate is a pair of y and the last state."""

    def saved(name, array):
        np.save(assay.folder / f"{name}.npy", array.astype(F32))
        return f"{name}.npy"

    tensors = [f"f32:{'x'.join(map(str, x.shape))}={saved(i, x)}" for i, x in enumerate(inputs)]
    lines = [
        f"{op} {' '.join(tensors)} {params} expect={saved(f'y{i}', y)} expect={saved(f's{i}', s)}"
        for i, (y, s) in enumerate(candidates)
    ]
    (assay.folder / "scans.cases").write_text("\n".join(lines))
    exit_status = 0 if status == "pass" else 1
    results = assay.results("validate", "scans.cases", "--backend", "reference", status=exit_status)
    assert [result["status"] for result in results] == [status] * len(candidates)


def tree_sums(x):
    """Running sums down the rows, by doubling steps."""
    x = x.copy()
    for step in 2 ** np.arange(9):
        x[step:] = x[step:] + x[:-step]
    return x


def in_order(x):
    return np.cumsum(x, axis=0, dtype=F32)


def decays_between(sums):
    """[t, s, :] is the decay from token s to token t, or 0 if s is later."""
    earlier = np.tri(len(sums), dtype=bool)[:, :, None]
    return np.exp(np.where(earlier, sums[:, None] - sums[None, :], F32(-np.inf)))


def delta_head(q, k, v, g, beta, state, chunk, sums=in_order, invert=False, drops_state_at=None):
    """Solves for a chunk's writes at once. g is [T, 1] or [T, D]."""
    outputs = []
    for first in range(0, len(q), chunk):
        if first == drops_state_at:
            state = np.zeros_like(state)
        qs, ks, vs, gs, betas = (x[first : first + chunk] for x in (q, k, v, g, beta[:, None]))
        total = sums(gs)
        decayed_keys = decays_between(total) * ks[None]
        overlaps = betas * np.tril(np.einsum("td,tsd->ts", ks, decayed_keys), -1)
        solved = np.eye(len(ks), dtype=F32) if invert else betas * (vs - ks * np.exp(total) @ state)
        for row in range(len(ks)):
            solved[row] -= overlaps[row, :row] @ solved[:row]
        if invert:
            solved = solved @ (betas * vs) - solved @ (betas * ks * np.exp(total)) @ state
        scores = np.einsum("td,tsd->ts", qs, decayed_keys)
        outputs.append(qs * np.exp(total) @ state + scores @ solved)
        state = np.exp(total[-1])[:, None] * state + decayed_keys[-1].T @ solved
    return np.concatenate(outputs) / F32(np.sqrt(q.shape[1])), state


def delta_inputs(tokens, size, rate, per_key=False, lowest_key=-1):
    random = np.random.default_rng(tokens + size)
    k = random.uniform(lowest_key, 1, (tokens, size))
    inputs = [
        random.uniform(-1, 1, (tokens, size)),
        k / np.linalg.norm(k, axis=1, keepdims=True),
        random.uniform(-1, 1, (tokens, 8)),
        -rate * random.uniform(0, 2, (tokens, size if per_key else 1)),
        random.uniform(0.1, 1, tokens),
        random.uniform(-1, 1, (size, 8)),
    ]
    return [x.astype(F32) for x in inputs]


def expect_of_delta(status, assay, inputs, results):
    q, k, v, g, beta, state = inputs
    decay = g if g.shape[1] > 1 else g[:, 0]
    tensors = [x[None, :, None] for x in (q, k, v, decay, beta)] + [state[None, None]]
    candidates = [(y[None, :, None], last[None, None]) for y, last in results]
    expect_all(status, assay, "gated_delta", tensors, candidates)


@pytest.mark.parametrize(
    "sizes",
    [
        {"tokens": 300, "size": 128, "rate": 0},
        {"tokens": 300, "size": 4, "rate": 0.002},
        {"tokens": 200, "size": 32, "rate": 8},
        {"tokens": 200, "size": 16, "rate": 0.3, "per_key": True},
        {"tokens": 200, "size": 16, "rate": 0.01, "lowest_key": 0.9},
    ],
    ids=str,
)
def test_chunked_delta_rules_pass(assay, sizes):
    inputs = delta_inputs(**sizes)
    results = [
        delta_head(*inputs, chunk=1),
        delta_head(*inputs, chunk=17),
        delta_head(*inputs, chunk=64, invert=True),
        delta_head(*inputs, chunk=64, sums=tree_sums, invert=True),
    ]
    expect_of_delta("pass", assay, inputs, results)


@pytest.mark.parametrize("rate", [0, 0.02, 1])
@pytest.mark.parametrize("size", [4, 128])
def test_a_delta_rule_that_loses_a_token_or_its_state_fails(assay, size, rate):
    inputs = delta_inputs(512, size, rate)
    results = [delta_head(*inputs, chunk=64, drops_state_at=first) for first in (0, 448)]
    for token in (0, 300, 511):
        beta = inputs[4].copy()
        beta[token] = 0
        results.append(delta_head(*inputs[:4], beta, inputs[5], chunk=64))
    expect_of_delta("fail", assay, inputs, results)


@pytest.mark.parametrize("sharing", ["grouped", "tiled"])
@pytest.mark.parametrize("query_heads", [2, 8])
def test_heads_share_keys_and_queries(assay, sharing, query_heads):
    random = np.random.default_rng(1)
    q, k, v = (random.uniform(-0.5, 0.5, (1, 5, n, 3)).astype(F32) for n in (query_heads, 2, 4))
    gates = np.zeros((5, 1), F32), np.ones(5, F32), np.zeros((3, 3), F32)
    shared = [0, 0, 1, 1] if sharing == "grouped" else [0, 1, 0, 1]
    readers = (
        [(i, i // 2) for i in range(8)] if query_heads == 8 else [(shared[i], i) for i in range(4)]
    )
    heads = [
        delta_head(q[0, :, query], k[0, :, shared[head]], v[0, :, head], *gates, chunk=5)
        for query, head in readers
    ]
    y = np.stack([y for y, _ in heads], axis=1)
    state = np.stack([state for _, state in heads[:: len(heads) // 4]])
    candidates = [(y[None], state[None])]
    expect_all("pass", assay, "gated_delta", [q, k, v], candidates, f"sharing={sharing}")


def ssm_head(x, dt, a, b, c, state, chunk, sums=in_order, drops_state_at=None):
    """As attention within a chunk. a is [1] or [N]."""
    steps = np.where(dt > 20, dt, np.log(1 + np.exp(np.minimum(dt, 20))))[:, None]
    outputs = []
    for first in range(0, len(x), chunk):
        if first == drops_state_at:
            state = np.zeros_like(state)
        xs, gs, bs, cs = (each[first : first + chunk] for each in (x * steps, steps * a, b, c))
        total = sums(gs)
        decayed = decays_between(total) * bs[None]
        outputs.append(cs * np.exp(total) @ state.T + np.einsum("tn,tsn->ts", cs, decayed) @ xs)
        state = state * np.exp(total[-1]) + xs.T @ decayed[-1]
    return np.concatenate(outputs), state


def ssm_inputs(states, dt, rates):
    random = np.random.default_rng(states)
    tokens = 600
    ranges = [
        (-1, 1, (tokens, 3)),
        (*dt, tokens),
        (-2, -0.5, rates),
        (-1, 1, (tokens, states)),
        (-1, 1, (tokens, states)),
        (-1, 1, (3, states)),
    ]
    return [random.uniform(*each).astype(F32) for each in ranges]


def expect_of_ssm(status, assay, inputs, results):
    x, dt, a, b, c, state = inputs
    rates = a if len(a) == 1 else a[None]
    tensors = [x[None, :, None], dt[None, :, None], rates, b[None, :, None], c[None, :, None]]
    candidates = [(y[None, :, None], last[None, None]) for y, last in results]
    expect_all(status, assay, "ssm_scan", [*tensors, state[None, None]], candidates)


SCANS = [(64, (-7, -6), 1), (64, (-1, 2), 1), (16, (-4, -2), 16)]


@pytest.mark.parametrize("sizes", [*SCANS, (1, (-8, 30), 1)], ids=str)
def test_chunked_selective_scans_pass(assay, sizes):
    inputs = ssm_inputs(*sizes)
    results = [
        ssm_head(*inputs, chunk=1),
        ssm_head(*inputs, chunk=256),
        ssm_head(*inputs, chunk=256, sums=tree_sums),
    ]
    expect_of_ssm("pass", assay, inputs, results)


@pytest.mark.parametrize("sizes", SCANS, ids=str)
def test_a_selective_scan_that_loses_a_token_or_its_state_fails(assay, sizes):
    inputs = ssm_inputs(*sizes)
    results = [ssm_head(*inputs, chunk=64, drops_state_at=first) for first in (0, 576)]
    for token in (0, 300, 599):
        x = inputs[0].copy()
        x[token] = 0
        results.append(ssm_head(x, *inputs[1:], chunk=64))
    expect_of_ssm("fail", assay, inputs, results)


def test_rounds_state_admits_a_narrow_state_and_hides_no_fault(assay):
    tokens, keys, gates = "f16:1x500x4x4", "f16:1x500x1x32", "f16:1x500x4"
    delta = f"gated_delta {keys} {keys} {tokens} {gates} {gates} f16:1x4x32x4 fill=uniform"
    ssm = f"ssm_scan {tokens} {gates} f16:4 {keys} {keys} f16:1x4x4x32 fill=uniform"
    command = [
        *("validate", "--plugin", assay.plugin("narrow_states"), "--shrink", 0, "--suggest", 0),
        *("--case", delta, "--case", ssm),
    ]

    def passing(*more):
        results = assay.results(*command, *more, status=1)
        assert len(results) == 6
        return {result["kernel"] for result in results if result["status"] == "pass"}

    assert passing() == set()
    assert passing("--contract", "*: rounds=state") == {"right_delta", "right_ssm"}


@pytest.mark.parametrize(("kept", "status"), [("5,8", 0), ("7,6", 0), ("1,6", 1), ("12,14", 1)])
def test_any_of_the_updates_that_meet_may_win(assay, kept, status):
    line = f"scatter_nd f32:1x2=1,2 s32:2x1=0,0 f32:2x2=5,6,7,8 expect={kept}"
    assay("validate", "--backend", "reference", "--case", line, status=status)


@pytest.mark.parametrize("backend", ["neon", "opencl"])
def test_our_kernels_keep_the_rules_for_stray_indices(assay, backend):
    assay("validate", HERE / "indexing.cases", "--backend", backend, "--require-supported")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cumsum u8:3", "x must be one of"),
        ("gather_elements f32:2x3 s32:2x4", "where data has only 3"),
        ("gather_nd f32:2x3 s32:2x3", "1 to 2 coordinates"),
        ("gather_nd f32:2x3 s32:3x1 batch_dims=1", "must be equal"),
        ("scatter_nd f32:2x3 s32:2x1 f32:2x2", "updates must have shape 2x3"),
        ("scatter_elements bool:3 s32:2 bool:2 reduction=add", "data of a reduction"),
        ("scatter_rows f32:2x3 f32:3x3 s32:3", "room for 2"),
        ("scatter_rows f32:4x3 f32:3x3 s32:1", "an axis of 3"),
        ("cache_update f32:4x3 f32:2x3", "the batch"),
        ("causal_conv1d f32:1x5x3 f32:3x4 f32:0 f32:1x4x3", "state must have shape 1x3x3"),
        ("gated_delta f32:1x5x2x4 f32:1x5x2x4 f32:1x5x3x4", "not a multiple"),
        ("ssm_scan f32:1x5x2x4 f32:1x5x2 f32:2x3 f32:1x5x1x4 f32:1x5x1x4", "a must have shape 2x4"),
    ],
)
def test_invalid_cases_are_refused(assay, line, cause):
    assert cause in assay("list", "cases", "--case", line, status=2).stderr
