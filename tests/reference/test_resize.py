"""resize against the code that makes ONNX's own tests, at scales that give no whole size."""

import itertools

import numpy as np

try:
    from onnx.reference.ops.op_resize import _interpolate_nd as interpolate_nd
    from onnx.reference.ops.op_resize import _linear_coeffs as linear_coeffs
except ImportError:  # ONNX 1.12
    from onnx.backend.test.case.node.resize import interpolate_nd, linear_coeffs

MODES = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
SCALES = [(0.3, 0.6), (1.7, 0.45), (0.55, 2.3)]


def test_every_coordinate_mode_gives_onnxs_answer(assay):
    image = np.arange(35.0).reshape(5, 7) ** 2 % 17
    lines = []
    for mode, scales in itertools.product(MODES, SCALES):
        resized = interpolate_nd(
            image,
            linear_coeffs,
            scale_factors=np.array(scales),
            coordinate_transformation_mode=mode,
        )
        values, expected = (",".join(map(str, array.ravel())) for array in (image, resized))
        lines.append(
            f"resize f32:1x5x7x1={values} scales={scales[0]},{scales[1]} mode=linear "
            f"coordinate_transformation_mode={mode} expect={expected}"
        )
    (assay.folder / "resize.cases").write_text("\n".join(lines))
    results = assay.results("validate", "resize.cases")
    assert {result["status"] for result in results} == {"pass"}
    assert sum(result["backend"] == "reference" for result in results) == len(lines)
