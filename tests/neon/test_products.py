"""The NEON matrix products, convolutions, pooling and attention, on the edges of their paths."""

from pathlib import Path

import numpy as np
import pytest

PATHS = Path(__file__).with_name("paths.cases")


@pytest.fixture(autouse=True)
def neon_is_built(assay):
    if not (assay.build / "lib/assay/aarch64/backends/neon.so").exists():
        pytest.skip("the neon backend is not built")


@pytest.mark.parametrize("threads", [1, 3])
def test_every_path_is_right(assay, threads):
    results = assay.results(
        "validate", PATHS, "--backend", "neon", "--threads", threads, "--require-supported"
    )
    passed = {result["kernel"] for result in results if result["status"] == "pass"}
    assert {"conv2d_winograd_f32", "conv2d_depthwise_float", "fully_connected_q8"} <= passed
    assert {"matmul_nbits_decoded", "matmul_nbits_int8_i8mm", "cast_packed"} <= passed


def test_unscaled_s32_results_are_exact(assay):
    # These sums are past 2^24, where the bound would also allow a detour through f32.
    case = "fully_connected qasymm8@1,0:5x3001 qasymm8@1,1:19x3001 s32:19 out=s32 fill=uniform"
    results = assay.results("validate", "--case", case, "--backend", "neon")
    assert {result["error_ratio"] for result in results if result["status"] == "pass"} == {0}


@pytest.mark.parametrize("odd_value", [0, 1e-9, 1e9, 3e38, np.inf, np.nan])
def test_winograd_keeps_its_contract_on_uneven_pixels(assay, odd_value):
    x = np.random.default_rng(1).uniform(-1, 1, (1, 9, 10, 16)).astype(np.float32)
    x[0, :3, :3] = odd_value
    np.save(assay.folder / "x.npy", x)
    case = "conv2d f32:1x9x10x16=x.npy f32:8x3x3x16 fill=uniform"
    results = assay.results(
        "validate", "--case", case, "--backend", "neon", "--kernel", "conv2d_winograd_f32"
    )
    assert [result["status"] for result in results] == ["pass"]
    assert results[0]["allowances"] == ["algorithm=winograd4"]
