"""The recipe of docs/boards.md for a board's own toolchain."""

import platform
import shutil
import subprocess

import pytest

TOOLCHAIN = """
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_SYSROOT ${CMAKE_CURRENT_LIST_DIR}/sysroot)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
"""


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


@pytest.mark.skipif(platform.machine() == "aarch64", reason="needs a cross compiler")
def test_a_toolchain_without_opencl_headers_for_a_board_without_a_cxx_library(assay):
    assay.need_aarch64()
    (assay.folder / "sysroot").mkdir()
    toolchain = assay.folder / "board.cmake"
    toolchain.write_text(TOOLCHAIN)
    tree = assay.folder / "build-board"
    options = ["--toolchain", toolchain, "-DASSAY_WORKER_SIDE_ONLY=ON", "-DCMAKE_BUILD_TYPE=None"]
    run("cmake", "-GNinja", "-S", assay.source, "-B", tree, *options)
    # The backends take minutes to compile.
    planned = run("ninja", "-C", tree, "-t", "targets", "all")
    for backend in ("neon", "opencl"):
        assert f"lib/assay/aarch64/backends/{backend}.so" in planned
    run("cmake", "--build", tree, "-j2", "--target", "assay_worker", "assay_ceilings")

    root = assay.folder / "board"
    (root / "lib").mkdir(parents=True)
    for name in ("ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6", "libgcc_s.so.1"):
        shutil.copy(f"/usr/aarch64-linux-gnu/lib/{name}", root / "lib")
    built = tree / "lib/assay/aarch64"
    assert "libstdc++" not in run("readelf", "--dynamic", built / "assay-worker")
    source = assay.source / "examples/c_plugin/my_relu.c"
    assay.compile(built / "backends/mine.so", source, compiler="aarch64-linux-gnu-gcc")
    board = ["--launcher", "qemu-aarch64 -L board -E LD_LIBRARY_PATH=board/lib"]
    board += ["--worker", built / "assay-worker"]
    selection = ["--case", "relu f32:9", "--backend", "mine"]
    assay("validate", *selection, *board, env={"ASSAY_HOME": str(tree)})
