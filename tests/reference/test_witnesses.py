"""The block formats and matmul_nbits have no public goldens, so other programs witness them."""

import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("package, count", [("gguf", 26), ("onnxruntime", 70)])
def test_the_oracle_agrees(assay, extras_python, package, count):
    writer = Path(__file__).with_name("write_witnessed_cases.py")
    subprocess.run([extras_python(package), writer, package], cwd=assay.folder, check=True)
    results = assay.results("validate", "witnessed.cases", "--backend", "reference")
    assert [result["status"] for result in results] == ["pass"] * count
