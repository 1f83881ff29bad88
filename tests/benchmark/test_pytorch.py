"""The peer PyTorch on the host. tests/cuda/test_pytorch_peer.py has it on a GPU."""

import re
import runpy
import venv
from fnmatch import fnmatch
from pathlib import Path

import pytest
from pytorch_page import ENTRIES, KNOWN, SECTION, faults_that_do_not_show, listed_faults

WITHOUT_A_COUNTERPART = {
    *("expert_matmul", "matmul_nbits", "dynamic_quantize", "gated_delta", "ssm_scan", "roi_align"),
    *("compute_anchors", "bbox_transform", "generate_proposals", "box_nms_limit"),
}


@pytest.fixture
def peer(torch_python):
    return ["--backend", "pytorch", "--python", torch_python, "--device", "cpu", "--threads", 1]


def test_generated_cases_of_every_op_fail_only_as_is_known(assay, peer):
    suites = ["--suite", "smoke,generated", "--generate", 2, "--jobs", 1, "--shrink", 0]
    results = assay.results("validate", *peer, *suites, "--known", KNOWN)
    ops = set(re.findall(r"^## (\w+)$", assay("list", "ops", "--markdown").stdout, re.MULTILINE))
    passed = {result["op"] for result in results if result["status"] == "pass"}
    assert ops - passed == WITHOUT_A_COUNTERPART


def test_each_minimal_case_fails_as_the_page_says(assay, peer):
    flags = set(Path("/proc/cpuinfo").read_text().split())
    cores = {"AVX-512": "avx512f", "AMX": "amx_bf16"}
    places = {"the host", *(name for name, flag in cores.items() if flag in flags)}
    assert not faults_that_do_not_show(assay, [*peer, "--jobs", 1], places)


def test_a_convolution_is_timed_in_both_layouts(assay, peer):
    case = "conv2d f32:1x8x8x4 f32:4x3x3x4 f32:4 pad=1 clamp=0,6"
    results = assay.results("bench", *peer, "--case", case, "--repetitions", 1)
    allowances = {each["kernel"]: each.get("allowances", []) for each in results}
    assert allowances == {"conv2d_f32": [], "conv2d_3x3_nchw_f32": ["own_layout"]}
    assert all(each["status"] == "pass" and each["median_ns"] > 0 for each in results)


def test_a_missing_pytorch_is_named(assay):
    venv.create(assay.folder / "bare", symlinks=True)
    python = assay.folder / "bare" / "bin" / "python"
    done = assay("validate", "--backend", "pytorch", "--python", python, status=2)
    assert "needs the package torch" in done.stderr


def test_each_known_failure_has_a_minimal_case():
    ops = {fault.case.split()[0] for fault in listed_faults()} | {"gated_activation"}  # by gelu
    stems = {re.match(r"pytorch/(.*?)(_by_sort)?_[^_ ]+ ", entry)[1] for entry in ENTRIES}
    assert stems
    assert not {stem for stem in stems if not any(fnmatch(op, stem) for op in ops)}


def test_the_page_has_each_contract():
    tables = runpy.run_path(str(KNOWN.parent / "pytorch" / "peer_contracts.py"))
    by_op = [tables[name] for name in ("ON_BOTH", "ON_THE_HOST", "ON_CUDA")]
    contracts = {words for table in by_op for entry in table.values() for words in entry.values()}
    assert contracts
    assert not {words for words in contracts if f"`{words}`" not in SECTION}
