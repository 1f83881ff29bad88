"""What the oracles of the layer, image and proposal ops refuse, accept and reject."""

import pytest

IMAGE = "f32:1x4x5x6"
QKV = "f32:1x2x2x4 f32:1x1x3x4 f32:1x1x3x4"
HUGE = 2**63 - 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("matmul f32:2x3 f32:4x5", "inner sizes differ"),
        ("matmul f32:3 f32:3x2", "rank 2 or more"),
        ("matmul f32:2x3 q8_0:3x32", "b cannot be q8_0"),
        ("fully_connected f32:2x3 f32:3x4", "rows of 3"),
        ("fully_connected f32:2x3 f32:4x3 f32:3", "bias must have shape 4"),
        ("fully_connected qasymm8@1,0:2x3 qsymm8@1:4x3 f32:4", "bias must be s32"),
        ("fully_connected f32:2x3 f32:4x3 clamp=6,0", "low,high"),
        (f"conv2d {IMAGE} f32:2x3x3x5", "x has 6 channels"),
        (f"conv2d {IMAGE} f32:3x3x3x3 groups=2", "does not divide"),
        (f"conv2d {IMAGE} f32:2x3x3x6 dilation=2", "does not fit"),
        (f"conv2d {IMAGE} f32:2x3x3x6 stride=0", "stride must be at least 1"),
        (f"conv2d {IMAGE} f32:2x3x3x6 pad={HUGE}", "pad must be at most"),
        (f"conv2d {IMAGE} f32:2x0x3x6", "window is 0x3"),
        (f"depthwise_conv2d {IMAGE} f32:1x3x3x8", "multiple of x's 6 channels"),
        (f"conv2d_transpose {IMAGE} f32:2x1x1x6 pad=2", "pad removes 4"),
        (f"conv2d_transpose {IMAGE} f32:2x1x1x6 stride=16777216", "past the limit"),
        (f"max_pool2d {IMAGE} window=2 pad=2", "nothing but padding"),
        ("max_pool2d f32:1x1x1x1 window=1,2 dilation=1,3 pad=0,3,0,1", "nothing but padding"),
        (f"avg_pool2d {IMAGE} window={HUGE}", "each side must be"),
        ("softmax f32:3 beta=inf", "finite"),
        ("attention f32:1x3x2x4 f32:1x2x2x4 f32:1x2x2x4", "not a multiple"),
        ("attention f32:1x1x2x4 f32:1x1x0x4 f32:1x1x0x4", "at least 1"),
        ("attention f16:1x1x2x4 bf16:1x1x2x4 f16:1x1x2x4", "k "),
        (f"masked_attention {QKV} bool:3x2", "does not broadcast to 1x2x2x3"),
        (f"masked_attention {QKV} s32:3", "mask "),
        (f"masked_attention {QKV} f32:0 f32:1", "sinks must have shape 2"),
        (f"masked_attention {QKV} window=-1", "window"),
        (f"masked_attention {QKV} offset={HUGE}", "offset"),
        (f"masked_attention {QKV} softcap=-1", "softcap must be 0"),
        ("masked_softmax f32:3 f32:2x3", "does not broadcast to 3"),
        ("layer_norm f32:2x3 f32:3 axis=0", "gamma must have shape 2x3"),
        ("rms_norm f32:2x3 f32:3 epsilon=-1", "negative"),
        ("instance_norm f32:2x3 f32:3 f32:3", "rank 3 or more"),
        ("lrn f32:3 size=0", "at least 1"),
        (f"resize {IMAGE}", "sizes= or scales="),
        (f"resize {IMAGE} scales=1e300", "scales must lie"),
        (f"roi_align {IMAGE} f32:2x4 s32:3", "batch_indices must have shape 2"),
        ("roi_align qasymm8@1,0:1x2x2x1 qasymm16@1,0:1x4 s32:1", "scale 0.125"),
        ("compute_anchors f32:3x5 height=1 width=1", "shape 3x4"),
        ("bbox_transform f32:2x4 f32:2x6 s32:2 f32:1x2", "4 for each class"),
        ("box_nms_limit f32:2x2 f32:2x8 s32:2 method=gaussian sigma=0", "sigma"),
        ("generate_proposals f32:1x2x2x1 f32:1x2x2x4 f32:1x4 f32:1x2 post_nms=0", "at least 1"),
    ],
)
def test_invalid_cases_are_refused(assay, line, cause):
    assert cause in assay("list", "cases", "--case", line, status=2).stderr


def nms(first, second, params, keeps_both):
    """Two boxes of one class, of which the first has the higher score."""
    count = 2 if keeps_both else 1
    outputs = [["0.75", "0.5"], [first, second], ["1", "1"], ["0", "0"]]
    goldens = " ".join("expect=" + ",".join(output[:count]) for output in outputs)
    return (
        f"box_nms_limit f32:2x2=0,0.75,0,0.5 f32:2x8=0,0,0,0,{first},0,0,0,0,{second} s32:2=0,0 "
        f"{params} {goldens} expect={count}"
    )


def proposal(width, min_size, kept):
    goldens = f"expect=1 expect=0,0,{width},9 expect=0 expect=1"
    return (
        f"generate_proposals f32:1x1x1x1=1 f32:1x1x1x4=0,0,0,0 f32:1x4=0,0,{width},9 f32:1x2=20,20 "
        f"min_size={min_size} {goldens if kept else 'expect= expect= expect= expect=0'}"
    )


# A golden is right if a correct kernel could have given it, so goldens stand in for kernels here.
RIGHT = [
    # An IoU of 7/10 is a rounding away from the threshold, on either side.
    nms("0,0,10,1", "0,0,7,1", "iou=0.7", keeps_both=True),
    nms("0,0,10,1", "0,0,7,1", "iou=0.7", keeps_both=False),
    nms("0,0,4,4", "0,0,4,2", "iou=0.5", keeps_both=False),
    proposal(4.1, 4.1, kept=True),
    proposal(4.1, 4.1, kept=False),
    proposal(4, 4, kept=False),
    # A step of 2/3 puts the middle output at 0.5, a rounding away from either pixel.
    "resize f32:1x1x2x1=1,2 sizes=1,3 expect=1,1,2",
    "resize f32:1x1x2x1=1,2 sizes=1,3 expect=1,2,2",
    # Padding may or may not be multiplied by an infinite weight.
    "conv2d f32:1x1x1x1=2 f32:1x1x2x1=inf,3 pad=0,1,0,0 expect=6",
    "conv2d f32:1x1x1x1=2 f32:1x1x2x1=inf,3 pad=0,1,0,0 expect=nan",
    # 1 + 2^-24 + 2^-24 depends on the order.
    "matmul f32:1x3=1,5.9604645e-8,5.9604645e-8 f32:3x1=1,1,1 expect=1",
    "matmul f32:1x3=1,5.9604645e-8,5.9604645e-8 f32:3x1=1,1,1 expect=1.0000001",
    "layer_norm f32:2=999.1,1000.9 f32:2=1,1 epsilon=0 expect=-1,1",
]
WRONG = [
    nms("0,0,10,1", "0,0,7,1", "iou=0.699", keeps_both=True),
    nms("0,0,10,1", "0,0,7,1", "iou=0.701", keeps_both=False),
    # Exact ties are enforced.
    nms("0,0,4,4", "0,0,4,2", "iou=0.5", keeps_both=True),
    nms("0,0,3,3", "0,0,3,1", "iou=0.5 plus_one=true", keeps_both=False),
    proposal(4, 4, kept=True),
    "resize f32:1x1x2x1=1,2 sizes=1,1 expect=2",
    "resize f32:1x1x2x1=1,2 sizes=1,3 expect=1,1.5,2",
    "matmul f32:1x2=4096,1 f32:2x1=2048,1 expect=8388608",
    # E[x^2] - E[x]^2 has steps of 1/16 here, and the variance is 0.81.
    "layer_norm f32:2=999.1,1000.9 f32:2=1,1 epsilon=0 expect=-0.99,0.99",
    "softmax f32:2=100,100 expect=nan,nan",
    "log_softmax f32:2=0,-200 expect=0,-inf",
    "softmax f32:2=0,0 expect=0.50001,0.49999",
]


@pytest.mark.parametrize(("lines", "status"), [(RIGHT, "pass"), (WRONG, "fail")])
def test_verdicts_depend_on_faults_and_not_on_rounding(assay, lines, status):
    (assay.folder / "goldens.cases").write_text("\n".join(lines))
    arguments = ["validate", "goldens.cases", "--backend", "reference"]
    results = assay.results(*arguments, status=int(status == "fail"))
    assert len(results) == len(lines)
    assert [result["case"] for result in results if result["status"] != status] == []


@pytest.mark.parametrize("error, status", [(0, 0), (1, 1)])
def test_an_integer_product_is_exact_past_what_f32_holds(assay, error, status):
    depth = 1025
    codes = ",".join(["255"] * depth)
    operands = f"qasymm8@1,0:1x{depth}={codes} qasymm8@1,0:{depth}x1={codes}"
    line = f"matmul {operands} out=s32 expect={255 * 255 * depth + error}"
    assay("validate", "--case", line, "--backend", "reference", status=status)
