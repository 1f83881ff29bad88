"""Fixtures for the tests that run assay as a user does."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ASSAY_BUILD", SOURCE / "build"))


class Assay:
    """The built program, run in a test's own folder."""

    source = SOURCE
    build = BUILD
    program = BUILD / "bin" / "assay"

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, env=None, may_skip=True):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        # Any test that counts instructions needs this extra, which Debian 13's QEMU lacks.
        if may_skip and done.returncode == 2 and "needs a QEMU with plugins" in done.stderr:
            pytest.skip(done.stderr.strip())
        assert done.returncode == status, done.stdout[-4000:] + done.stderr[-4000:]
        return done

    def results(self, *arguments, status=0, env=None):
        path = self.folder / "results.json"
        self(*arguments, "--json", path, status=status, env=env)
        return json.loads(path.read_text())["results"]

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def verdict(self, *arguments, status=0):
        """The word that `assay report` gives these results files."""
        return self("report", *arguments, "-o", "verdict.md", status=status).stdout.split(":")[0]

    def plugin(self, name):
        return BUILD / "tests" / "plugins" / f"{name}.so"

    def compile(self, output, source, *flags, compiler="cc"):
        """A shared library in the test's folder, from a C file."""
        path = self.folder / output
        path.parent.mkdir(exist_ok=True)
        options = ["-O2", "-shared", "-fPIC", "-I", SOURCE / "framework" / "plugin"]
        subprocess.run([compiler, *options, "-o", path, source, *flags], check=True)
        return path

    def paced(self, folder, *flags, compiler="cc", run_path=True):
        """A plugin that links a build of its own of libpaced.so."""
        sources = SOURCE / "tests" / "benchmark" / "paced"
        library = self.compile(
            f"{folder}/libpaced.so", sources / "library.c", *flags, compiler=compiler
        )
        link = [f"-L{library.parent}", "-lpaced", *(["-Wl,-rpath,$ORIGIN"] if run_path else [])]
        return self.compile(
            f"{folder}/paced.so", sources / "plugin.c", *flags, *link, compiler=compiler
        )

    def need_oclgrind(self):
        if not shutil.which("oclgrind"):
            pytest.skip("needs Oclgrind: see docs/installing.md")

    def need_aarch64(self):
        if not (BUILD / "lib" / "assay" / "aarch64" / "assay-worker").exists():
            pytest.skip("the aarch64 worker is not built")

    def need_core(self, core):
        self.need_aarch64()
        if core not in {line.split()[0] for line in self("list", "devices").stdout.splitlines()}:
            pytest.skip(f"no QEMU here has {core}: run scripts/extras")


@pytest.fixture
def assay(tmp_path, monkeypatch):
    # A user's tunings and ceilings must not sway a test, nor a test's be left to the user.
    monkeypatch.setenv("ASSAY_CACHE", str(tmp_path / "assay-cache"))
    return Assay(tmp_path)


@pytest.fixture
def extras_python():
    """Gives the interpreter that has these optional packages, or skips the test."""

    def having(*modules):
        python = BUILD / "extras" / "python" / "bin" / "python"
        for module in modules:
            find = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{module}'))"
            if not python.exists() or subprocess.run([python, "-c", find], check=False).returncode:
                pytest.skip(f"needs the Python package {module}: run scripts/extras")
        return python

    return having


@pytest.fixture
def torch_python():
    """An interpreter that has PyTorch: the tests' own, or else that of scripts/extras."""
    if importlib.util.find_spec("torch"):
        return Path(sys.executable)
    python = BUILD / "extras" / "torch" / "bin" / "python"
    if not python.exists():
        pytest.skip("needs PyTorch: run scripts/extras")
    return python
