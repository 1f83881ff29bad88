"""The examples for CUDA compile anywhere, and pass the default suite on a GPU."""

import ctypes


def assert_well_checked(results):
    passed = [each for each in results if each["status"] == "pass" and not each.get("vacuous")]
    assert len(passed) > 100
    assert {"fill=special", "fill=masked"} <= {w for each in passed for w in each["case"].split()}


def test_the_triton_example_passes(assay, triton_python):
    plugin = assay.source / "examples/triton_kernel/my_softmax.py"
    options = ["--plugin", plugin, "--python", triton_python, "--jobs", 6]
    assert_well_checked(assay.results("validate", *options))


def test_the_numpy_example_passes_in_the_same_interpreter(assay, triton_python):
    plugin = assay.source / "examples/numpy_kernel/my_softmax.py"
    options = ["--plugin", plugin, "--python", triton_python, "--jobs", 4]
    assert_well_checked(assay.results("validate", *options))


def test_the_cuda_example_compiles_and_loads(assay, nvcc):
    plugin = nvcc(assay.source / "examples/cuda_plugin/my_softmax.cu", assay.folder / "mine.so")
    entry = ctypes.CDLL(plugin).assay_plugin
    entry.restype = ctypes.POINTER(ctypes.c_uint32)
    abi_version = entry().contents.value
    assert abi_version == 2


def test_the_cuda_example_passes(assay, gpu, nvcc):
    plugin = nvcc(assay.source / "examples/cuda_plugin/my_softmax.cu", assay.folder / "mine.so")
    assert_well_checked(assay.results("validate", "--plugin", plugin, "--jobs", 4))
