"""The examples as they were released, unedited, against today's installed tree."""

import subprocess

import pytest

RELEASE = "37fa4bb4c1218f01b76af9735f054842da3bf48b"


def test_the_released_examples_build_and_pass(assay, capfd):
    def run(*command):
        subprocess.run(command, cwd=assay.folder, check=True)

    git = ("git", "-C", assay.source)
    if subprocess.run([*git, "cat-file", "-e", RELEASE], check=False).returncode != 0:
        pytest.skip(f"this checkout's history lacks the released commit, {RELEASE}")
    run(*git, "archive", "--output", assay.folder / "examples.tar", RELEASE, "examples")
    run("tar", "-xf", "examples.tar")

    prefix = assay.folder / "installed"
    run("cmake", "--install", assay.build, "--prefix", prefix)
    run("cmake", "-GNinja", "-Sexamples", "-Bout", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out")
    run("ctest", "--test-dir", "out", "--output-on-failure")
    assert "0 tests failed out of 5" in capfd.readouterr().out
