"""scripts/unpack.sh, on a small package source in the test's folder."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, check=True, **options).stdout


class Mirror:
    """The release `one`, where tool needs base, and its backports, with a newer tool."""

    def __init__(self, folder):
        self.folder = folder
        self.keyring = folder / "keyring.gpg"
        self.gpg = ["gpg", "--homedir", folder / "keys", "--batch", "--passphrase", ""]
        (folder / "keys").mkdir(mode=0o700)
        run(*self.gpg, "--quick-generate-key", "mirror", "ed25519", "sign", "never")
        self.keyring.write_bytes(run(*self.gpg, "--export"))
        self.publish("one", [self.package("base", 1), self.package("tool", 1, "Depends: base\n")])
        self.publish("one-backports", [self.package("tool", 2)], "NotAutomatic: yes\n")

    def package(self, name, version, more=""):
        tree = self.folder / f"{name}_{version}"
        (tree / "DEBIAN").mkdir(parents=True)
        (tree / "DEBIAN").chmod(0o755)
        control = f"Package: {name}\nVersion: {version}\nArchitecture: arm64\n{more}"
        (tree / "DEBIAN" / "control").write_text(f"{control}Maintainer: none\nDescription: none\n")
        (tree / "usr" / "lib").mkdir(parents=True)
        (tree / "usr" / "lib" / name).write_text(str(version))
        (tree / "usr" / f"{name}.link").symlink_to(f"/usr/lib/{name}")
        run("dpkg-deb", "--root-owner-group", "--build", tree)
        deb = Path(f"{tree}.deb").read_bytes()
        digest = hashlib.sha256(deb).hexdigest()
        return f"{control}Filename: {tree.name}.deb\nSize: {len(deb)}\nSHA256: {digest}\n"

    def publish(self, suite, packages, more=""):
        folder = self.folder / "dists" / suite
        name, index = "main/binary-arm64/Packages", "\n".join(packages).encode()
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_bytes(index)
        (folder / "Release").write_text(
            f"Suite: {suite}\nDate: Sat, 01 Jan 2000 00:00:00 UTC\nArchitectures: arm64\n{more}"
            f"Components: main\nSHA256:\n {hashlib.sha256(index).hexdigest()} {len(index)} {name}\n"
        )
        run(*self.gpg, "--clearsign", "--output", folder / "InRelease", folder / "Release")

    def unpack(self, folder, *packages, trusted=True):
        trust = 'debian_keyring="$KEYRING"' if trusted else ":"
        script = (
            f'source scripts/packages.sh; source scripts/unpack.sh; {trust}; unpack_packages "$@"'
        )
        return subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script, "bash", "one", "arm64", folder, *packages],
            cwd=SOURCE,
            env={**os.environ, "DEBIAN_MIRROR": f"copy:{self.folder}", "KEYRING": self.keyring},
            capture_output=True,
            text=True,
            check=False,
        )


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    if not (shutil.which("gpg-agent") and shutil.which("apt-get")):
        pytest.skip("signing a package source needs gpg and gpg-agent, and reading it apt")
    folder = tmp_path_factory.mktemp("mirror")
    made = Mirror(folder)
    run("gpgconf", "--homedir", folder / "keys", "--kill", "gpg-agent")
    return made


def libraries(root):
    return {path.name: path.read_text() for path in (root / "lib").iterdir()}


@pytest.mark.parametrize(
    ("packages", "expected"),
    [
        (["tool"], {"tool": "1", "base": "1"}),
        (["--no-dependencies", "tool"], {"tool": "1"}),
        (["--without=other,base", "tool"], {"tool": "1"}),
        (["tool/backports", "base"], {"tool": "2", "base": "1"}),
    ],
)
def test_the_folder_holds_what_was_asked_for(mirror, tmp_path, packages, expected):
    root = tmp_path / "a root"
    done = mirror.unpack(root, *packages)
    assert done.returncode == 0, done.stderr
    assert libraries(root) == expected
    assert (root / "usr" / "tool.link").resolve() == root / "usr" / "lib" / "tool"


def test_only_another_request_replaces_the_folder(mirror, tmp_path):
    mirror.unpack(tmp_path, "tool")
    (tmp_path / "lib" / "tool").write_text("left alone")
    assert mirror.unpack(tmp_path, "tool").returncode == 0
    assert libraries(tmp_path)["tool"] == "left alone"
    assert mirror.unpack(tmp_path, "base").returncode == 0
    assert libraries(tmp_path) == {"base": "1"}


def test_a_source_that_debian_did_not_sign_is_refused_and_nothing_is_lost(mirror, tmp_path):
    mirror.unpack(tmp_path, "base")
    done = mirror.unpack(tmp_path, "tool", trusted=False)
    assert done.returncode != 0
    assert "signed" in done.stderr or "signature" in done.stderr
    assert libraries(tmp_path) == {"base": "1"}


def test_a_folder_of_other_files_is_refused(mirror, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert mirror.unpack(tmp_path, "tool").returncode == 2
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]
