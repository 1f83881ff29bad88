"""The benchmark suites hold the layers that the models are known to have."""

import math
import re

import pytest


def weights(assay, suite, dtype):
    """The size of each convolution's and dense layer's weights, as often as it occurs."""
    ops = "conv2d,depthwise_conv2d,fully_connected"
    listing = assay(
        "list", "cases", "--suite", suite, "--op", ops, "--dtype", dtype, "--first-fill"
    )
    sizes = []
    for line in listing.stdout.splitlines():
        shape = line.split()[2].rpartition(":")[2]
        count = re.search(r" count=(\d+)", line)
        sizes += [math.prod(map(int, shape.split("x")))] * (int(count[1]) if count else 1)
    return sizes


# The models' parameter counts, less their biases, norms and embeddings.
@pytest.mark.parametrize(
    ("suite", "dtype", "layers", "parameters"),
    [
        ("resnet50", "f32", 54, 25_557_032 - 53_120 - 1_000),
        ("resnet50_batch32", "f32", 54, 25_557_032 - 53_120 - 1_000),
        ("mobilenet_v2", "f32", 53, 3_504_872 - 34_112 - 1_000),
        ("mobilenet_v2_batch32", "qasymm8_signed", 53, 3_504_872 - 34_112 - 1_000),
        ("bert_base", "f32", 73, 12 * 12 * 768**2 + 768**2),
        ("llama_block", "f16", 2 * 7, 2 * 218_103_808),
        ("llama3_1b", "f32", 2 * (16 * 7 + 1), 2 * (1_235_814_400 - 33 * 2048)),
    ],
)
def test_weights_add_up(assay, suite, dtype, layers, parameters):
    sizes = weights(assay, suite, dtype)
    assert (len(sizes), sum(sizes)) == (layers, parameters)


def test_the_proposal_stage_has_every_proposal_op(assay):
    listing = assay("list", "cases", "--suite", "faster_rcnn", "--first-fill").stdout
    ops = {line.split()[0] for line in listing.splitlines()}
    assert {"compute_anchors", "generate_proposals", "bbox_transform", "box_nms_limit"} <= ops


def test_the_model_with_experts_has_its_parameters_in_each_phase(assay):
    selection = ("--suite", "qwen3_30b_a3b", "--op", "fully_connected,expert_matmul")
    parameters = {"prefill": 0, "decode": 0}
    for line in assay("list", "cases", *selection, "--first-fill").stdout.splitlines():
        phase, count = re.search(r" name=(\w+)\S*(?: count=(\d+))?", line).groups("1")
        shape = line.split()[2].rpartition(":")[2]
        parameters[phase] += int(count) * math.prod(map(int, shape.split("x")))
    embedding, norms = 151_936 * 2048, 97 * 2048 + 96 * 128
    assert set(parameters.values()) == {30_532_122_624 - embedding - norms}
