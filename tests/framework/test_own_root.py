"""A plugin that needs a newer C library than the worker's, and names a root that has one."""

import shutil
import subprocess
from pathlib import Path

import pytest

COMPILERS = {"native": "cc", "arm": "aarch64-linux-gnu-gcc"}
LOADERS = ["ld-linux-aarch64.so.1", "ld-linux-x86-64.so.2"]
CASE = ["--case", "add f32:100 f32:100"]
# A version that every libc.so.6 has and no worker needs, and what the copy has in its place.
PRESENT, FUTURE = b"GLIBC_2.22\0", b"GLIBC_2.99\0"


def elf_hash(name):
    value = 0
    for byte in name.rstrip(b"\0"):
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value.to_bytes(4, "little")


def future_root(assay, compiler):
    """A copy of the compiler's C library, in which one version has a later name."""
    folder = assay.folder / "new root"
    folder.mkdir()
    for name in ["libc.so.6", *LOADERS]:
        asked = subprocess.run(
            [compiler, f"-print-file-name={name}"], capture_output=True, text=True
        )
        if (path := Path(asked.stdout.strip())).is_absolute():
            shutil.copy(path, folder / name)
    library = folder / "libc.so.6"
    renamed = library.read_bytes().replace(PRESENT, FUTURE)
    library.write_bytes(renamed.replace(elf_hash(PRESENT), elf_hash(FUTURE)))
    return folder


def plugin_for(assay, root, compiler, *flags):
    source = assay.folder / "needs.c"
    source.write_text('#include <stdio.h>\nFILE* of(void* p) { return fmemopen(p, 1, "r"); }')
    return assay.paced("p", source, root / "libc.so.6", *flags, compiler=compiler)


@pytest.fixture(params=COMPILERS)
def compiler(assay, request):
    if request.param == "arm":
        assay.need_aarch64()
    return COMPILERS[request.param]


def test_the_library_path_names_the_root(assay, compiler):
    root = future_root(assay, compiler)
    plugin = ["--plugin", plugin_for(assay, root, compiler)]
    error = assay("validate", *CASE, *plugin, status=2).stderr
    assert "GLIBC_2.99" in error
    assert "--library-path" in error
    assay("validate", *CASE, *plugin, "--library-path", root)


def test_the_run_path_names_it_and_the_kernel_is_counted(assay, compiler):
    root = future_root(assay, compiler)
    plugin = ["--plugin", plugin_for(assay, root, compiler, "-Wl,-rpath,$ORIGIN/../new root")]
    assay("validate", *CASE, *plugin)
    [result] = assay.results("bench", *CASE, *plugin, "--instrument", "instructions")
    assert result["instructions"] > 100


def test_a_root_too_old_for_the_worker_is_passed_over(assay, compiler):
    root = future_root(assay, compiler)
    (assay.folder / "empty.c").write_text("int old;")
    assay.compile(root / "libc.so.6", assay.folder / "empty.c", "-nostdlib", compiler=compiler)
    plugin = assay.paced("p", compiler=compiler)
    subprocess.run(["patchelf", "--add-rpath", root, plugin], check=True)
    assay("validate", *CASE, "--plugin", plugin)
