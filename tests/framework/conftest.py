"""Launchers that give a worker a system of the test's own making."""

import shlex
import subprocess

import pytest


@pytest.fixture
def with_mounts(tmp_path):
    """Gives the words that run a command after some lines of shell, with mounts of its own."""
    trial = ["sh", "-c", 'mount --bind "$0" "$0"', tmp_path]
    for unshare in (["unshare", "--mount"], ["unshare", "--mount", "--map-root-user"]):
        refusal = subprocess.run([*unshare, *trial], capture_output=True, text=True, check=False)
        if refusal.returncode == 0:
            break
    else:
        pytest.skip(f"cannot make mounts: {refusal.stderr.strip()}")

    def words(*commands):
        lines = [shlex.join(map(str, command)) for command in commands]
        return [*unshare, "sh", "-ec", "\n".join([*lines, 'exec "$@"']), "sh"]

    return words
