"""What scripts/packages.sh asks apt to install, with mocks of apt and dpkg."""

import os
import subprocess

import pytest

# As on a new machine, apt knows no package before an update.
MOCKS = {
    "sudo": '"$@"',
    "dpkg-query": "sed 's/^/installed /' installed",
    "apt-cache": '[ -f updated ] && grep -qx "$2" available && echo "  Candidate: 1.0"',
    "apt-get": 'touch updated; echo "$*" >>calls',
}


@pytest.fixture
def apt_calls(assay):
    def install(installed, available):
        (assay.folder / "scripts").mkdir()
        (assay.folder / "scripts/packages.txt").write_text("build needed extra?\nother unwanted\n")
        for name, text in MOCKS.items():
            (assay.folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (assay.folder / name).chmod(0o755)
        for name, lines in (("installed", installed), ("available", available), ("calls", [])):
            (assay.folder / name).write_text("\n".join(lines))
        script = 'source "$0"; install_groups build'
        subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script, assay.source / "scripts/packages.sh"],
            cwd=assay.folder,
            env={**os.environ, "PATH": f"{assay.folder}:{os.environ['PATH']}"},
            check=True,
        )
        return (assay.folder / "calls").read_text().splitlines()

    return install


def test_an_optional_package_is_installed_where_the_release_has_it(apt_calls):
    assert apt_calls([], ["needed", "extra"])[-1].endswith("recommends extra needed")


def test_an_optional_package_is_left_out_elsewhere(apt_calls):
    assert apt_calls([], ["needed"])[-1].endswith("recommends needed")


def test_its_absence_does_not_call_for_root_on_every_run(apt_calls):
    assert apt_calls(["needed"], ["needed"]) == []
