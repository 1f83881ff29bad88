"""The peer PyTorch on a GPU."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmark"))
from pytorch_page import KNOWN, faults_that_do_not_show  # noqa: E402


@pytest.fixture
def peer(gpu, triton_python):
    return ["--backend", "pytorch", "--python", triton_python, "--device", "cuda"]


def test_the_default_suite_fails_only_as_is_known(assay, peer):
    assay("validate", *peer, "--known", KNOWN, "--shrink", 0, "--suggest", 0)


def test_each_minimal_case_fails_as_the_page_says(assay, peer):
    assert not faults_that_do_not_show(assay, [*peer, "--jobs", 2], {"CUDA"})
