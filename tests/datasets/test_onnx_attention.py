"""ONNX's Attention, in the forms that the installed node tests may be too old for."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_builders import integers, model_of

RANDOM = np.random.default_rng(3)
INPUTS = ["q", "k", "v", "mask", "past_key", "past_value", "lengths"]
QUERIES, KEYS = 3, 6


def floats(*shape):
    return RANDOM.uniform(0, 1, shape).astype(np.float32)


def attend(given, is_causal=0, left_window_size=-1, right_window_size=-1, softcap=0):
    k, v, starts = given["k"], given["v"], np.zeros(2, int)
    if "past_key" in given:
        k = np.concatenate([given["past_key"], k], axis=2)
        v = np.concatenate([given["past_value"], v], axis=2)
        starts += given["past_key"].shape[2]
    lengths = given.get("lengths", np.full(2, k.shape[2]))
    if "lengths" in given:
        starts = lengths - QUERIES
    y = np.zeros(given["q"].shape, np.float32)
    mask = given.get("mask", np.zeros(k.shape[2]))
    mask = np.where(mask, 0, -np.inf) if mask.dtype == bool else mask
    mask = np.broadcast_to(mask, (*y.shape[:3], mask.shape[-1]))
    for batch, head, query in np.ndindex(*y.shape[:3]):
        own = starts[batch] + query
        first = 0 if left_window_size < 0 else max(own - left_window_size, 0)
        end = min(lengths[batch], mask.shape[-1])
        if is_causal or right_window_size >= 0:
            end = max(min(end, own + 1 + (0 if is_causal else right_window_size)), 0)
        scores = k[batch, 0, first:end] @ given["q"][batch, head, query] / 2
        if softcap:
            scores = softcap * np.tanh(scores / softcap)
        weights = np.exp(scores + mask[batch, head, query, first:end])
        y[batch, head, query] = weights @ v[batch, 0, first:end] / (weights.sum() or 1)
    return {"y": y, "present_key": k, "present_value": v}


def write_test(folder, given, outputs, attributes):
    names = [name if name in given else "" for name in INPUTS]
    node = helper.make_node("Attention", names, list(outputs), **attributes)
    files = folder / "test_data_set_0"
    files.mkdir(parents=True)
    declared = {"input": [], "output": []}
    for kind, arrays in [("input", given), ("output", outputs)]:
        for index, (name, array) in enumerate(arrays.items()):
            tensor = numpy_helper.from_array(array, name)
            onnx.save_tensor(tensor, str(files / f"{kind}_{index}.pb"))
            declared[kind].append(helper.make_tensor_value_info(name, tensor.data_type, None))
    onnx.save(model_of([node], *declared.values(), opset=25), str(folder / "model.onnx"))


def operands():
    return {"q": floats(2, 2, QUERIES, 4), "k": floats(2, 1, KEYS, 4), "v": floats(2, 1, KEYS, 4)}


PAST = {"past_key": floats(2, 1, 4, 4), "past_value": floats(2, 1, 4, 4)}
FORMS = {
    "causal": ({}, {"is_causal": 1}),
    "capped": ({"mask": floats(2, QUERIES, KEYS)}, {"softcap": 0.5}),
    "short_mask": ({"mask": floats(2, 1, QUERIES, 4) > 0.3}, {}),
    "past": ({"mask": floats(QUERIES, KEYS + 4), **PAST}, {"is_causal": 1}),
    "left": (PAST, {"left_window_size": 2}),
    "both_sides": ({}, {"left_window_size": 1, "right_window_size": 2}),
    "causal_window": (PAST, {"is_causal": 1, "left_window_size": 0, "right_window_size": 2}),
    "lengths": ({"mask": floats(QUERIES, 5), "lengths": integers(3, 5)}, {}),
    "equal_lengths": ({"lengths": integers(5, 5)}, {"is_causal": 1}),
    "ragged": ({"lengths": integers(2, 6)}, {"is_causal": 1, "left_window_size": 2}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_matches_the_oracle(assay, form):
    more, attributes = FORMS[form]
    given = operands() | more
    write_test(assay.folder / "test", given, attend(given, **attributes), attributes)
    results = assay.results("validate", "test", "--backend", "reference")
    assert {result["status"] for result in results} == {"pass"}
    ops = sorted(result["op"] for result in results)
    attention = "attention" if form == "causal" else "masked_attention"
    assert ops == (["concat", "concat", attention] if "past_key" in given else [attention])


def test_a_mask_for_other_batches_is_not_mapped(assay):
    given = {name: array[:1] for name, array in operands().items()}
    given |= {"mask": floats(3, 1, 1, KEYS), "lengths": integers(4)}
    write_test(assay.folder / "test", given, {"y": given["q"]}, {})
    done = assay("validate", "test", "--backend", "reference", status=2)
    assert "other batches" in done.stdout + done.stderr
