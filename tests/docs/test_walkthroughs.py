"""The pages that walk through a kernel show what their commands really print."""

import json
import os
import re
import subprocess
import sys


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, flags=re.MULTILINE | re.DOTALL)


def without_duration(text):
    return re.sub(r" in [\d.]+ s$", "", text, flags=re.MULTILINE)


def assert_real_output(assay, page):
    for folder in ("framework", "examples"):
        (assay.folder / folder).symlink_to(assay.source / folder)
    env = {**os.environ, "PATH": f"{assay.program.parent}:{os.environ['PATH']}"}

    transcript = "".join(blocks(page, "console"))
    for step in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, shown = step.split("\n", 1)
        done = subprocess.run(
            command, shell=True, cwd=assay.folder, env=env, capture_output=True, text=True
        )
        assert without_duration(done.stdout) == without_duration(shown), done.stderr


def test_an_approximate_kernel_goes_from_red_to_green(assay):
    assert_real_output(assay, (assay.source / "docs/contracts.md").read_text())


def test_the_readmes_kernel_in_python(assay):
    (script,) = [it for it in blocks((assay.source / "README.md").read_text(), "sh") if "pip" in it]
    installation, *steps = script.splitlines()
    assert installation.startswith("pip install") and len(steps) < 10
    env = {**os.environ, "PATH": f"{assay.program.parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        "\n".join(steps),
        shell=True,
        cwd=assay.folder,
        env={**env, "ASSAY_PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "mine/my_softmax" in done.stdout


def test_the_life_of_a_case(assay):
    page = (assay.source / "docs/life-of-a-case.md").read_text()
    (kernel,) = blocks(page, "c")
    (assay.folder / "row_sum.c").write_text(kernel)
    assert_real_output(assay, page)
    results = json.loads((assay.folder / "results.json").read_text())["results"]
    assert results == [json.loads(block) for block in blocks(page, "json")]
