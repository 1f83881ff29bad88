"""resize against the code that makes ONNX's own tests, at scales that give no whole size."""

import itertools

import numpy as np
import pytest
from onnx.backend.test.case.node import resize as onnx_resize

MODES = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
SCALES = [(0.3, 0.6), (1.7, 0.45), (0.55, 2.3)]


def test_every_coordinate_mode_gives_onnxs_answer(assay):
    if not hasattr(onnx_resize, "interpolate_1d_with_x"):
        pytest.skip("this needs the ONNX of Debian 12, whose answer assay gives")
    image = np.arange(35.0).reshape(5, 7) ** 2 % 17
    lines = []
    for mode, scales in itertools.product(MODES, SCALES):
        resized = onnx_resize.interpolate_nd(
            image,
            onnx_resize.linear_coeffs,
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
