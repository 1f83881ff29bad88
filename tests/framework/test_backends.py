"""Finding plugins and devices, and refusing those that cannot run."""

import platform
import shutil

import pytest

CASE = ["--case", "add f32:7 f32:7 fill=uniform"]

PLUGIN = """
#include <assay/plugin.h>
static AssayStatus prepare(const AssayKernel* k, const AssayCall* c, void** s) { return ASSAY_OK; }
static AssayStatus run(void* s, const AssayCall* c) { return ASSAY_OK; }
static AssayKernel kernel = {.name = "k", .op = "add", .prepare = prepare, .run = run};
static const AssayKernel* kernels[] = {&kernel, &kernel};
static AssayPlugin plugin = {ASSAY_ABI_VERSION, "mine", 1, kernels};
const AssayPlugin* assay_plugin(void) { CHANGE; return &plugin; }
"""


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("plugin.abi_version = 99", "ABI version 99, which is newer"),
        ("plugin.abi_version = 0", "abi_version is 0"),
        ('kernel.op = "sofmax"', "did you mean 'softmax'"),
        ("kernel.run = 0", "kernel k has no run function"),
        ("kernel.alignment = 24", "not a power of two"),
        ("kernel.slack = -1", "slack"),
        ("kernel.tunable_count = 1", "tunable_count"),
        ("plugin.kernel_count = 2", "two kernels named k"),
        ("kernels[0] = 0", "kernel 0 is null"),
        ("return 0", "returned null"),
        ("*(volatile int*)0 = 1", "SIGSEGV"),
        ("void absent(void); absent()", "undefined symbol: absent"),
    ],
)
def test_a_broken_plugin_is_bad_input(assay, change, message):
    source = assay.folder / "mine.c"
    source.write_text(PLUGIN.replace("CHANGE", change))
    assay.compile("mine.so", source)
    error = assay("validate", *CASE, "--plugin", "mine.so", status=2).stderr
    assert "mine.so" in error
    assert message in error


def test_files_that_are_no_plugins(assay):
    library = assay.paced("a").with_name("libpaced.so")
    (assay.folder / "text.so").write_text("hello")
    (assay.folder / "short.so").write_bytes(assay.plugin("unruly").read_bytes()[:3000])
    for path, message in [
        ("absent.so", "No such file"),
        ("text.so", "not a shared library"),
        ("a", "not a shared library"),
        ("short.so", "truncated"),
        (library, "does not export assay_plugin"),
    ]:
        assert message in assay("validate", *CASE, "--plugin", path, status=2).stderr


def test_unknown_names(assay):
    for arguments, message in [
        (["--backend", "noen"], "did you mean 'neon'"),
        (["--plugin", assay.plugin("unruly_opencl"), "--device", "abacus"], "no OpenCL device"),
        (["--library-path", "absent"], "no folder absent"),
    ]:
        assert message in assay("validate", *CASE, *arguments, status=2).stderr


def test_each_core_is_a_backend(assay):
    assay.need_aarch64()
    plugin = ["--plugin", assay.paced("arm", compiler="aarch64-linux-gnu-gcc")]
    results = assay.results("validate", *CASE, *plugin, "--cpu", "Cortex-A53,max")
    assert [(each["cpu"], each["emulated"]) for each in results] == [
        ("cortex-a53", True),
        ("max", True),
    ]
    error = assay("validate", *CASE, *plugin, "--cpu", "neoverse-m1", status=2).stderr
    assert "did you mean 'neoverse-n1'" in error


def test_a_missing_driver_names_its_package(assay):
    plugin = ["--plugin", assay.plugin("unruly_opencl")]
    no_drivers = {"OCL_ICD_VENDORS": str(assay.folder)}
    assert "pocl-opencl-icd" in assay("validate", *CASE, *plugin, status=2, env=no_drivers).stderr


@pytest.mark.parametrize("selection", [[], ["--backend", "opencl"]])
def test_a_missing_oclgrind_says_how_to_get_it(assay, selection):
    no_programs = {"PATH": "/nonexistent"}
    error = assay("validate", *CASE, *selection, "--sanitize", status=2, env=no_programs).stderr
    assert "package oclgrind" in error
    assert "on Debian 13, build it from" in error


def test_library_path(assay):
    plugin = ["--plugin", assay.paced("a", run_path=False)]
    assert "--library-path" in assay("validate", *CASE, *plugin, status=2).stderr
    assay("validate", *CASE, *plugin, "--library-path", "a")


def test_two_builds_keep_their_own_library(assay):
    plugins = ["--plugin", assay.paced("right"), "--plugin", assay.paced("wrong", "-DERROR=1")]
    results = assay.results("validate", *CASE, *plugins, "--shrink", 0, status=1)
    assert {each["backend"]: each["status"] for each in results} == {
        "paced": "pass",
        "paced-2": "fail",
    }


def test_assay_home_names_the_tree(assay):
    arguments = ["validate", *CASE, "--plugin", assay.paced("a")]
    elsewhere = {"ASSAY_HOME": str(assay.folder)}
    assert "there is no worker at" in assay(*arguments, status=2, env=elsewhere).stderr
    worker = f"lib/assay/{platform.machine()}/assay-worker"
    (assay.folder / worker).parent.mkdir(parents=True)
    shutil.copy(assay.build / worker, assay.folder / worker)
    assay(*arguments, env=elsewhere)
