"""The folder of `assay pack-worker`, in roots that hold nothing else."""

import platform
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

CASE = ["--case", "add f32:7000 f32:7000 fill=uniform"]
HOST = platform.machine()
FOLDER = "data/my: worker"
CHROOT = shutil.which("chroot", path="/usr/sbin:/usr/bin")


def can_run(*command):
    return subprocess.run([*command, "true"], capture_output=True, check=False).returncode == 0


def pack(assay, architecture=HOST, *options):
    """A root, with a worker's folder that was made elsewhere."""
    assay("pack-worker", "made", "--architecture", architecture, *options)
    root = assay.folder / "root"
    (root / FOLDER).parent.mkdir(parents=True)
    (assay.folder / "made").rename(root / FOLDER)
    return root


def launched(*words, worker=f"/{FOLDER}/assay-worker"):
    return ["--launcher", shlex.join(map(str, words)), "--worker", worker]


@pytest.fixture(scope="module")
def chroot():
    for words in ([CHROOT], ["unshare", "--map-root-user", CHROOT]):
        if can_run(*words, "/"):
            return words
    return pytest.skip("cannot change the root: not root, and no user namespaces")


def add_emulator(root):
    """QEMU and its own libraries, which stand for the board's processor. Gives its command."""
    folder = root / "emulator"
    folder.mkdir()
    program = shutil.copy(shutil.which("qemu-aarch64"), folder)
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=False).stdout
    for library in re.findall(r"(/\S+) \(0x", listing):
        shutil.copy(library, folder)
    loader = [f"/emulator/{path.name}" for path in folder.glob("ld-linux*")]
    dynamic = [*loader, "--library-path", "/emulator"] if loader else []
    return [*dynamic, "/emulator/qemu-aarch64", "-cpu", "cortex-a53"]


def test_arm_kernels_run_in_an_empty_root(assay, chroot):
    assay.need_aarch64()
    root = pack(assay, "aarch64")
    emulator = [] if HOST == "aarch64" else add_emulator(root)
    board = launched(*chroot, root, *emulator)
    files = sorted(root.rglob("*"))

    selection = ["--backend", "neon", "--suite", "smoke", "--op", "add,matmul", "--threads", 2]
    results = assay.results("validate", *selection, *board, "--require-supported")
    assert {result.get("emulated", False) for result in results} == {bool(emulator)}
    c_plugin = assay.paced("c", compiler="aarch64-linux-gnu-gcc")
    source = assay.source / "examples/neon_plugin/my_add.cpp"
    cxx_plugin = assay.compile("cxx.so", source, "-std=c++20", compiler="aarch64-linux-gnu-g++")
    for plugin in (c_plugin, cxx_plugin):
        [result] = assay.results("bench", *CASE, "--plugin", plugin, *board, "--repetitions", 2)
        assert result["median_ns"] > 0
    assert sorted(root.rglob("*")) == files


def test_ceilings_and_faults_in_an_empty_root_on_an_old_kernel(assay, chroot):
    old_kernel = assay.folder / "old_kernel"
    subprocess.run(["cc", "-o", old_kernel, Path(__file__).with_name("old_kernel.c")], check=True)
    if not can_run(old_kernel):
        pytest.skip("cannot filter system calls")
    board = launched(old_kernel, *chroot, pack(assay), worker=f"{FOLDER}/assay-worker")
    [result] = assay.results("bench", *CASE, "--plugin", assay.paced("a"), *board, "--threads", 2)
    assert result["roofline_share"] > 0

    faulty = ["--plugin", assay.plugin("unruly"), "--kernel", "overflows_stack,chatters"]
    results = assay.results("validate", *CASE, *faulty, *board, "--shrink", 0, status=1)
    assert [each["status"] for each in results] == ["crash", "pass"]
    assert "overflowed the stack" in results[0]["message"]


def test_a_plugin_goes_where_code_may_run(assay, with_mounts):
    root = pack(assay)
    for name in ("tmp", "proc", "spare"):
        (root / name).mkdir()
    locked = [
        ("mount", "--bind", "-o", "ro,nosuid,nodev", root / FOLDER, root / FOLDER),
        ("mount", "-t", "tmpfs", "-o", "noexec", "none", root / "tmp"),
    ]

    def validate(*mounts, settings=(), status=0):
        board = launched(*with_mounts(*locked, *mounts), "env", "-i", *settings, CHROOT, root)
        return assay("validate", *CASE, "--plugin", assay.paced("a"), *board, status=status)

    refusal = validate(status=2).stderr
    assert "TMPDIR" in refusal
    assert "/tmp: Operation not permitted" in refusal
    validate(settings=["TMPDIR=/spare"])
    validate(("mount", "--rbind", "/proc", root / "proc"))


def test_libraries_come_from_another_root(assay):
    own = pack(assay) / FOLDER / "lib"
    other = assay.folder / "other root"
    shutil.copytree(own, other / "opt", ignore=shutil.ignore_patterns("libgcc_s*", "libgomp*"))
    (other / "usr/lib").mkdir(parents=True)
    for library in (other / "opt").iterdir():
        (other / "usr/lib" / library.name).symlink_to(f"/opt/{library.name}")
    # This root's C library has a function that the machine's lacks.
    (assay.folder / "newer.c").write_text("int newer(void) { return 1; }")
    newer = assay.compile(
        "other root/opt/libdl.so.2", assay.folder / "newer.c", "-Wl,-soname,libdl.so.2"
    )
    (assay.folder / "user.c").write_text("int newer(void); int use(void) { return newer(); }")
    source = assay.source / "examples/c_plugin/my_relu.c"
    plugin = assay.compile("relu.so", source, assay.folder / "user.c", newer)

    selection = ["--case", "relu f32:9", "--plugin", plugin]
    selection += launched("env", worker=own.parent / "assay-worker")
    assert "undefined symbol: newer" in assay("validate", *selection, status=2).stderr
    assay("pack-worker", own.parent, "--architecture", HOST, "--root", other)
    assay("validate", *selection)
    assert not list(own.glob("libgomp*"))

    renewal = ["pack-worker", own.parent, "--architecture", HOST, "--root", other]
    for emptied, need in ((["stdc++"], "GLIBCXX_3"), (["c", "m"], "glibc 2")):
        for name in emptied:
            assay.compile(f"other root/opt/lib{name}.so.6", assay.folder / "newer.c")
        assert f"which needs {need}" in assay(*renewal, status=2).stderr
    assay("validate", *selection)


def test_bad_input_loses_nothing(assay):
    notes = assay.folder / "mine/notes"
    notes.parent.mkdir()
    notes.write_text("kept")

    def refusal(*arguments):
        return assay("pack-worker", "--architecture", HOST, *arguments, status=2).stderr

    assert "neither empty nor" in refusal("mine")
    assert "neither empty nor" in refusal(notes)
    assert "mine holds no ld-linux" in refusal("new", "--root", "mine")
    assert sorted(assay.folder.rglob("*")) == [notes.parent, notes]
    assert notes.read_text() == "kept"


def test_half_a_folder_says_so(assay):
    folder = pack(assay) / FOLDER
    [loader] = folder.glob("lib/ld-linux*")
    loader.write_bytes(loader.read_bytes()[:5000])
    board = launched("env", worker=folder / "assay-worker")
    assert "Copy the whole" in assay("list", "devices", *board, status=2).stderr
