"""The wheel, built by pip and installed in a fresh environment outside the checkout."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
EXTRAS = Path(os.environ.get("ASSAY_BUILD", SOURCE / "build")) / "extras"
SYSTEM_LIBRARY = re.compile(r"lib(c|m|stdc\+\+|gcc_s|OpenCL)\.so")
FAULTY = """
import assay

@assay.kernel("relu", dtypes=["f32"])
def unchanged(x):
    return x.copy()
"""


class Installation:
    def __init__(self, folder):
        self.folder = folder
        self.programs = folder / "venv" / "bin"
        [self.wheel] = folder.glob("dist/*.whl")
        [self.tree] = folder.glob("venv/lib/python*/site-packages/assay/_tree")

    def __call__(self, program, *arguments, status=0, **settings):
        """Runs one of its programs, without activating it."""
        inherited = {name: text for name, text in os.environ.items() if "ASSAY" not in name}
        done = subprocess.run(
            [self.programs / program, *arguments],
            cwd=self.folder,
            env=inherited | {"ASSAY_CACHE": str(self.folder / "cache")} | settings,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout + done.stderr

    def results(self, name):
        return json.loads((self.folder / name).read_text())["results"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if not (EXTRAS / "wheels").is_dir():
        pytest.skip("needs the packages that pip builds and installs with: run scripts/extras")
    folder = tmp_path_factory.mktemp("pip")
    settings = {
        "PYTHON": str(EXTRAS / "python/bin/python"),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": (EXTRAS / "wheels").resolve().as_uri(),
        "ASSAY_CACHE": str(folder / "cache"),
    }
    command = [SOURCE / "scripts/try-pip", "wheel", folder]
    subprocess.run(command, env=os.environ | settings, check=True)
    return Installation(folder)


def test_it_passed_the_smoke_suite_and_the_example(installed):
    for name, backends in (("smoke", {"neon", "opencl"}), ("example", {"my_softmax"})):
        results = installed.results(f"{name}.json")
        assert {each["backend"] for each in results if each["status"] == "pass"} == backends


def test_it_is_small_typed_and_for_any_python(installed):
    version = installed("python", "-m", "assay", "--version").split()[1]
    assert installed.wheel.name == f"assay-{version}-py3-none-linux_{platform.machine()}.whl"
    assert installed.wheel.stat().st_size < 15 * 2**20
    assert "assay/py.typed" in zipfile.ZipFile(installed.wheel).namelist()


def test_it_takes_only_the_c_and_cxx_libraries_from_the_system(installed):
    plugins = (installed.tree / "lib/assay" / platform.machine()).rglob("*.so")
    files = [installed.tree / "bin/assay", *plugins]
    linked = subprocess.run(["ldd", *files], capture_output=True, text=True, check=True).stdout
    found = re.findall(r"(\S+) => (\S+)", linked)
    carried = {name for name, path in found if path.startswith(str(installed.tree))}
    assert any(name.startswith("libprotobuf") for name in carried)
    outside = {name for name, path in found if not path.startswith(str(installed.tree))}
    assert {name for name in outside if not SYSTEM_LIBRARY.match(name)} <= {
        "libdl.so.2",
        "libpthread.so.0",
    }


def test_a_c_plugin_compiles_against_it(installed):
    include = installed("python", "-c", "import assay; print(assay.get_include())").strip()
    source = SOURCE / "examples/c_plugin/my_relu.c"
    plugin = installed.folder / "my_relu.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-I", include, source, "-o", plugin], check=True)
    installed("assay", "validate", "--plugin", plugin, "--case", "relu f32:9")


@pytest.mark.parametrize("command", [("assay",), ("python", "-m", "assay")])
def test_a_reproducer_runs_in_the_same_environment(installed, command):
    (installed.folder / "faulty.py").write_text(FAULTY)
    selection = ("--plugin", "faulty.py", "--case", "relu f32:9 fill=uniform")
    selection += ("--shrink", "0", "--suggest", "0")
    installed(*command, "validate", *selection, "--json", "r.json", status=1, PATH="/nonexistent")
    [failure] = installed.results("r.json")
    installed("/bin/sh", "-c", failure["repro"], status=1, PATH="/nonexistent")


def test_a_closed_pipe_ends_it_as_it_does_the_program(installed):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([installed.programs / "assay", "list", "ops"], stdout=writer)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE


def test_a_run_names_the_packages_that_it_lacks(installed, tmp_path):
    bare = dict.fromkeys(("PATH", "XDG_DATA_HOME", "OCL_ICD_VENDORS"), str(tmp_path))
    said = installed("assay", "validate", "--suite", "smoke", status=2, **bare)
    assert "pocl-opencl-icd" in said
    assert "qemu-user" in said or platform.machine() == "aarch64"


def check_packages(prefix, **settings):
    script = SOURCE / "scripts/cmake/check-packages.cmake"
    command = ["/usr/bin/env", *(f"{name}={value}" for name, value in settings.items())]
    command += [shutil.which("cmake"), f"-DASSAY_SYSTEM_PREFIXES={prefix}", "-P", script]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, re.findall(r"sudo apt-get install (.*)", done.stderr)


def test_a_build_names_every_missing_package_at_once(tmp_path):
    (tmp_path / "include/fmt").mkdir(parents=True)
    (tmp_path / "include/fmt/core.h").touch()
    status, commands = check_packages(tmp_path, PATH=tmp_path, CMAKE_PREFIX_PATH="")
    optional, required = (set(command.split()) for command in commands)
    assert status != 0
    assert required >= {"patchelf", "libonnx-dev", "libre2-dev", "libjs-chart.js"}
    assert "libfmt-dev" not in required
    assert optional >= {"opencl-headers", "g++-aarch64-linux-gnu"}
    assert not optional & required


def test_packages_under_another_prefix_count(tmp_path):
    assert check_packages(tmp_path, CMAKE_PREFIX_PATH="/usr")[0] == 0
