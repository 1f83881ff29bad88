"""Workers behind a launcher: a real sshd on loopback, and scripts that stand for a bad link."""

import os
import platform
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

CASE = ["--case", "add f32:70000 f32:70000 fill=uniform", "--jobs", "1", "--shrink", "0"]
SSHD = shutil.which("sshd", path="/usr/sbin:/usr/bin")


def worker(assay, architecture=None):
    folder = assay.build / "lib" / "assay" / (architecture or platform.machine())
    return ["--worker", folder / "assay-worker"]


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    """The command that logs in to a server of the test's own."""
    if not SSHD:
        pytest.skip("needs the package openssh-server")
    folder = tmp_path_factory.mktemp("sshd")
    for key in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True
        )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nUsePAM no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\nStrictModes no\n"
    )
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    options = ["BatchMode=yes", "IdentitiesOnly=yes", f"UserKnownHostsFile={folder}/known"]
    login = ["ssh", "-F", "none", "-p", str(port), "-i", str(folder / "user")]
    login += [*(f"-o{option}" for option in options), "127.0.0.1"]
    with subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "config"]) as server:
        try:
            deadline = time.monotonic() + 30
            while subprocess.run([*login, "true"], check=False).returncode != 0:
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
            yield shlex.join(login)
        finally:
            server.terminate()


def script(assay, text):
    path = assay.folder / "my launcher"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return shlex.quote(str(path))


def test_plugin_and_library_travel_over_ssh(assay, ssh):
    assay.paced("a", run_path=False)
    # Relative paths mean nothing in the folder where ssh starts the worker.
    selection = ["--plugin", "a/paced.so", "--launcher", ssh, *worker(assay)]
    assert "libpaced.so" in assay("validate", *CASE, *selection, status=2).stderr
    assay("validate", *CASE, *selection, "--library-path", "a")
    [result] = assay.results("bench", *CASE[:2], *selection, "--library-path", "a")
    assert result["median_ns"] > 0
    assert result["roofline_share"] > 0


def test_faults_over_ssh(assay, ssh):
    selection = ["--plugin", assay.plugin("unruly"), "--launcher", ssh, *worker(assay)]
    kernels = ["--kernel", "aborts,hangs,correct", "--timeout", 2]
    results = assay.results("validate", *CASE, *selection, *kernels, status=1)
    assert [each["status"] for each in results] == ["crash", "timeout", "pass"]
    assert "last words" in results[0]["message"]
    assert "--launcher" in results[0]["repro"]


def test_a_dropped_connection_keeps_finished_results(assay, ssh):
    # The link carries only so many bytes, and cannot be made again after the run's first two.
    launcher = script(
        assay,
        'echo >> tries; [ "$(wc -l < tries)" -gt 2 ] && { echo no route >&2; exit 255; }\n'
        f'stdbuf -o0 head -c 900000 | {ssh} "$@"',
    )
    lines = "".join(f"add f32:{size} f32:{size} fill=uniform\n" for size in range(2000, 2100))
    (assay.folder / "many.cases").write_text(lines)
    selection = ["--plugin", assay.paced("a"), "--launcher", launcher, *worker(assay)]
    results = assay.results("validate", "many.cases", "--jobs", 1, *selection, status=1)
    statuses = [each["status"] for each in results]
    assert 3 < statuses.count("pass") < 100
    assert "connection to the worker ended" in results[statuses.index("crash")]["message"]
    assert len((assay.folder / "tries").read_text()) <= 5


def test_a_login_banner_is_passed_over(assay):
    launcher = script(assay, 'echo Welcome aboard; exec "$@"')
    assay("validate", *CASE, "--plugin", assay.paced("a"), "--launcher", launcher, *worker(assay))


def test_the_worker_says_what_it_is(assay):
    assay.need_aarch64()
    root = "/usr/aarch64-linux-gnu"
    launcher = ["--launcher", f"qemu-aarch64 -L {root} -E LD_LIBRARY_PATH={root}/lib"]
    launcher += worker(assay, "aarch64")
    plugin = assay.paced("arm", compiler="aarch64-linux-gnu-gcc")
    assert assay.results("validate", *CASE, "--plugin", plugin, *launcher)[0]["emulated"]
    if platform.machine() != "aarch64":
        error = assay("validate", *CASE, "--plugin", assay.paced("a"), *launcher, status=2).stderr
        assert "but the worker runs on aarch64" in error


@pytest.mark.parametrize(
    ("launcher", "message"),
    [
        ("absent-program", "cannot start absent-program"),
        ("sh -c 'echo no route >&2; exit 255'", "no route"),
        ("yes", "no greeting"),
        ("sh -c 'unclosed", "quote"),
    ],
)
def test_a_launcher_that_gives_no_worker(assay, launcher, message):
    plugin = ["--plugin", assay.plugin("unruly")]
    assert message in assay("validate", *CASE, *plugin, "--launcher", launcher, status=2).stderr
