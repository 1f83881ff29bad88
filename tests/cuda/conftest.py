"""Fixtures that give what a CUDA test needs, or skip it and say what is missing."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ASSAY_BUILD", SOURCE / "build"))


@pytest.fixture(scope="session")
def gpu():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        pytest.skip("needs an NVIDIA GPU: there is no libcuda.so.1")
    count = ctypes.c_int()
    if driver.cuInit(0) != 0 or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        pytest.skip("needs an NVIDIA GPU: the driver finds none")
    major, attribute_of_major = ctypes.c_int(), 75
    driver.cuDeviceGetAttribute(ctypes.byref(major), attribute_of_major, 0)
    return SimpleNamespace(capability_major=major.value)


@pytest.fixture(scope="session")
def cuda_compiler():
    compiler = shutil.which("nvcc") or shutil.which(BUILD / "extras" / "cuda" / "bin" / "nvcc")
    if not compiler:
        pytest.skip("needs nvcc: run scripts/extras")
    return Path(compiler).resolve()


@pytest.fixture(scope="session")
def nvcc(cuda_compiler):
    """Gives a function that builds a plugin from a .cu file."""

    def build(source, output, *flags):
        options = ["-std=c++20", "-shared", "-Xcompiler", "-fPIC", f"-I{SOURCE}/framework/plugin"]
        subprocess.run([cuda_compiler, *options, *flags, source, "-o", output], check=True)
        return output

    return build


def python_with(*modules):
    find = f"import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, {modules})))"
    for python in filter(None, [os.environ.get("ASSAY_PYTHON"), sys.executable, "python3"]):
        if subprocess.run([python, "-c", find], check=False).returncode == 0:
            return shutil.which(python)
    pytest.skip(f"needs a Python with {' and '.join(modules)}: name one in ASSAY_PYTHON")


@pytest.fixture(scope="session")
def triton_python(gpu):
    return python_with("torch", "triton")


# Each of these gives the options that load one file of this folder.


@pytest.fixture(scope="session")
def triton_kernels(triton_python):
    return ["--plugin", SOURCE / "tests/cuda/triton_kernels.py", "--python", triton_python]


@pytest.fixture(scope="session")
def cupy_kernels(gpu):
    return ["--plugin", SOURCE / "tests/cuda/cupy_kernels.py", "--python", python_with("cupy")]


@pytest.fixture(scope="session")
def native_kernels(gpu, nvcc, tmp_path_factory):
    plugin = tmp_path_factory.mktemp("cuda") / "native_kernels.so"
    nvcc(SOURCE / "tests/cuda/native_kernels.cu", plugin, "-arch=native", "-lineinfo")
    return ["--plugin", plugin]
