"""Models as they are published. This needs the extras, and downloads 180 MB."""

import json
import re
import subprocess
from pathlib import Path

import pytest


def test_published_models_map_with_the_shapes_that_they_run_with(assay, extras_python):
    python = extras_python("onnx", "onnxruntime", "huggingface_hub", "onnx_ir", "sympy")
    script = Path(__file__).with_name("onnx_published_models.py")
    folder = assay.folder / "models"
    done = subprocess.run([python, script, folder], capture_output=True, text=True, check=False)
    if done.returncode == 77:
        pytest.skip(done.stdout.strip().splitlines()[0])
    assert done.returncode == 0, done.stderr

    runs = sorted(folder.glob("*.json"))
    assert len(runs) == 6
    for path in runs:
        run = json.loads(path.read_text())
        sizes = [f"--dim={name}={size}" for name, size in run["sizes"].items()]
        text = assay("import", path.with_suffix(".onnx"), *sizes).stdout
        share = re.search(r"which do ([\d.]+)% of the work", text)
        assert share and float(share[1]) >= 99, text[:2000]

        text = assay("import", path.with_suffix(".probed.onnx"), *sizes).stdout
        assert "is not known" not in text
        probes = re.findall(r"^leaky_relu f32:(\S+) alpha=(\d+) name=probe", text, re.MULTILINE)
        assert len(probes) > 40
        assert probes == [(run["shapes"][int(number)], number) for _, number in probes]
