"""scripts/try-on, in a small checkout of its own, with no package source but the test's."""

import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def has_namespaces():
    probe = ["unshare", "--mount", "--pid", "--fork", "true"]
    return os.geteuid() == 0 and subprocess.run(probe, capture_output=True).returncode == 0


needs_root = pytest.mark.skipif(not has_namespaces(), reason="needs root, for namespaces")


class Checkout:
    def __init__(self, folder):
        self.tree = folder / "a tree"
        self.temporary = folder / "temporary files"
        self.temporary.mkdir()
        (self.tree / "scripts").mkdir(parents=True)
        for name in ("try-on", "try-on-inside.sh", "packages.sh"):
            shutil.copy(SCRIPTS / name, self.tree / "scripts")
        (self.tree / "scripts/packages.txt").write_text("")
        (self.tree / ".gitignore").write_text("/build\nignored\n")
        (self.tree / "deleted").touch()
        self.write_commands("true", "true")
        git = ["git", "-C", self.tree, "-c", "user.name=a", "-c", "user.email=a@example.com"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "First", "--no-gpg-sign"]):
            subprocess.run([*git, *command], check=True)
        (self.tree / "deleted").unlink()
        self.mirror = "file:///nonexistent"

    def write_commands(self, run, test):
        for name, text in (("run", run), ("test", test)):
            (self.tree / "scripts" / name).write_text(f"#!/bin/sh\n{text}\n")
            (self.tree / "scripts" / name).chmod(0o755)

    def start(self, *arguments):
        settings = {"DEBIAN_MIRROR": self.mirror, "TMPDIR": self.temporary, "LEAKED": "yes"}
        return subprocess.Popen(
            [self.tree / "scripts/try-on", *arguments],
            env={**os.environ, "no_proxy": "127.0.0.1", **settings},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def try_on(self, *arguments, status=0):
        process = self.start(*arguments)
        output, _ = process.communicate()
        assert process.returncode == status, output
        return output


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.fixture
def kept(tmp_path):
    """In place of an earlier run's folder: a root with a few of this machine's programs."""
    folder = tmp_path / "kept root"
    root = folder / "root"
    for name in ("bin", "dev", "etc", "proc", "sys", "var/cache/apt/archives"):
        (root / name).mkdir(parents=True)
    for name in ("sh", "env", "ls", "sleep"):
        program = shutil.copy(shutil.which(name), root / "bin")
        for library in re.findall(r"/\S+", subprocess.check_output(["ldd", program], text=True)):
            copy = root / library[1:]
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, copy)
    (folder / ".assay-try-on-trixie").touch()
    (folder / "complete").touch()
    return folder


@pytest.mark.parametrize("arguments", [[], ["--keep"], ["--fast", "trixie"]])
def test_bad_usage_is_refused(checkout, arguments):
    assert "usage:" in checkout.try_on(*arguments, status=2)


@pytest.mark.parametrize("release", ["", "13", "trixy", "../scripts/trixie", "debian-common"])
def test_a_bad_release_is_refused(checkout, release):
    assert f"'{release}' is no release" in checkout.try_on(release, status=2)


@pytest.mark.parametrize("option", ["--keep", "--cache"])
def test_a_folder_that_would_be_copied_into_itself_is_refused(checkout, option):
    assert "would be copied" in checkout.try_on(option, checkout.tree / "mine", "trixie", status=2)


@needs_root
def test_a_folder_of_other_files_is_left_alone(checkout, kept):
    before = sorted(kept.rglob("*"))
    assert "neither empty nor" in checkout.try_on("--keep", kept, "bookworm", status=2)
    assert sorted(kept.rglob("*")) == before


@needs_root
@pytest.mark.parametrize("run, test, status", [(0, 0, 0), (0, 8, 8), (1, 0, 1)])
def test_the_status_is_that_of_the_two_commands(checkout, kept, run, test, status):
    checkout.write_commands(f"exit {run}", f"echo tested; exit {test}")
    output = checkout.try_on("--keep", kept, "trixie", status=status)
    assert ("tested" in output) == (run == 0)


@needs_root
def test_the_root_gets_the_working_tree_and_nothing_else(checkout, kept):
    for name in ("new file", "ignored"):
        (checkout.tree / name).touch()
    for name in ("build", "stale"):
        (kept / "root/assay" / name).mkdir(parents=True)
    listing = checkout.try_on("--keep", kept, "trixie", "ls", "-A").splitlines()[:-1]
    assert listing == [".git", ".gitignore", "build", "new file", "scripts"]
    assert "LEAKED" not in checkout.try_on("--keep", kept, "trixie", "env")


@needs_root
def test_a_cache_is_shared_only_on_request(checkout, kept, tmp_path):
    write = "echo >/root/.cache/ccache/$0; echo >/var/cache/apt/archives/$0"
    cache = tmp_path / "a cache"
    checkout.try_on("--keep", kept, "--cache", cache, "trixie", "sh", "-c", write, "shared")
    checkout.try_on("--keep", kept, "trixie", "sh", "-c", write, "private")
    files = {str(path.relative_to(cache)) for path in cache.rglob("*") if path.is_file()}
    assert files == {"ccache/shared", "debs/trixie/shared"}


@needs_root
def test_a_run_has_its_root_and_mounts_to_itself_and_leaves_no_process(checkout, kept):
    checkout.write_commands("sleep 1000 & ls /proc/1/status; wait", "true")
    process = checkout.start("--keep", kept, "trixie")
    try:
        assert process.stdout.readline() == "/proc/1/status\n"
        for name in ("proc", "sys", "dev"):
            assert list((kept / "root" / name).iterdir()) == []
        assert "in use" in checkout.try_on("--keep", kept, "trixie", "ls", status=2)
    finally:
        process.terminate()
    # The output ends when the last process that holds it does.
    process.communicate(timeout=120)
    assert process.returncode == 128 + signal.SIGTERM


@needs_root
def test_a_failed_root_is_removed(checkout):
    assert "could not make a root of trixie" in checkout.try_on("trixie", status=2)
    assert list(checkout.temporary.iterdir()) == []


@needs_root
def test_an_interrupted_root_is_removed(checkout):
    with socket.create_server(("127.0.0.1", 0)) as silent_mirror:
        silent_mirror.settimeout(120)
        checkout.mirror = f"http://127.0.0.1:{silent_mirror.getsockname()[1]}/debian"
        process = checkout.start("trixie")
        with silent_mirror.accept()[0]:
            assert len(list(checkout.temporary.iterdir())) == 1
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=120)
    assert process.returncode == 128 + signal.SIGTERM
    assert list(checkout.temporary.iterdir()) == []
