"""The emulated cores, and the choice among QEMUs."""

import shutil
import subprocess

import pytest

CASE = ["--case", "relu f32:9"]
NEON = [*CASE, "--backend", "neon"]
ARM_COMPILER = "aarch64-linux-gnu-g++"


@pytest.fixture(autouse=True)
def aarch64(assay):
    assay.need_aarch64()


def example(assay, name, right, wrong):
    """Its source, and a copy with a fault."""
    [source] = (assay.source / "examples" / name).glob("*.cpp")
    assert right in source.read_text()
    faulty = assay.folder / "faulty.cpp"
    faulty.write_text(source.read_text().replace(right, wrong))
    return source, faulty


def failing_cores(assay, plugin, cores, *cases, status):
    options = ("--plugin", plugin, "--cpu", cores, "--shrink", 0, "--suggest", 0)
    results = assay.results("validate", *cases, *options, status=status)
    assert {each["cpu"] for each in results if each["status"] == "pass"} >= {cores.split(",")[0]}
    return {each["cpu"] for each in results if each["status"] in ("fail", "crash")}


def test_a_kernel_that_assumes_128_bits_fails_on_longer_vectors(assay):
    # The fault does four lanes of each vector.
    sources = example(
        assay,
        "sve_plugin",
        "svwhilelt_b32(i, count)",
        "svwhilelt_b32(i, i + 4 < count ? i + 4 : count)",
    )
    flags = ["-std=c++20", "-march=armv8-a+sve"]
    right, wrong = (
        assay.compile(f"{s.stem}.so", s, *flags, compiler=ARM_COMPILER) for s in sources
    )
    cores, smoke = "sve128,sve256,sve512", ["--suite", "smoke"]
    assert not failing_cores(assay, right, cores, *smoke, status=0)
    assert failing_cores(assay, wrong, cores, *smoke, status=1) == {"sve256", "sve512"}


def test_the_sme2_example_passes_at_both_lengths(assay):
    assay.need_core("sme512")
    runtime = assay.build / "extras" / "sme-runtime.a"
    if not (runtime.exists() and shutil.which("clang++-19")):
        pytest.skip("clang and its SME runtime are missing: run scripts/extras")
    # The fault skips columns unless a vector has four lanes.
    sources = example(
        assay, "sme2_plugin", "column += 2 * lanes", "column += 2 * lanes * lanes / 4"
    )
    flags = ["--target=aarch64-linux-gnu", "-march=armv8-a+sme2", "-std=c++20", runtime]
    right, wrong = (
        assay.compile(f"{s.stem}.so", s, *flags, compiler="clang++-19") for s in sources
    )
    assert not failing_cores(assay, right, "sme128,sme512", status=0)
    wide = ["--case", "matmul f32:5x7 f32:7x70"]
    assert failing_cores(assay, wrong, "sme128,sme512", *wide, status=1) == {"sme512"}


@pytest.mark.parametrize(
    ("core", "sve_bits", "sme_bits"),
    [
        ("neoverse-n1", None, None),
        ("sve128", 128, None),
        ("sve256", 256, None),
        ("sve512", 512, None),
        ("sme128", 128, 128),
        ("sme512", 128, 512),
    ],
)
def test_results_record_the_emulator_and_the_lengths(assay, core, sve_bits, sme_bits):
    assay.need_core(core)
    assay.results("validate", *NEON, "--cpu", core)
    [device] = assay.read("results.json")["context"]["devices"]
    assert (device["name"], device.get("sve_bits"), device.get("sme_bits")) == (
        core,
        sve_bits,
        sme_bits,
    )
    assert ("sve2" in device["features"]) == bool(sve_bits)
    assert ("sme2" in device["features"]) == bool(sme_bits)
    assert len(device["driver"].removeprefix("QEMU ").split(".")) == 3


@pytest.fixture
def old_qemu(assay):
    """The environment for a QEMU of 7.2 without plugins, over whichever is installed."""
    script = assay.folder / "old qemu"
    script.write_text("""#!/bin/sh
        case $1 in
          --version) echo 'qemu-aarch64 version 7.2.1 (test)' ;;
          -h) qemu-aarch64 -h | grep -v plugin ;;
          *) exec qemu-aarch64 "$@" ;;
        esac""")
    script.chmod(0o755)
    return {"ASSAY_QEMU": str(script)}


def test_asking_for_what_a_qemu_lacks_says_how_to_get_it(assay, old_qemu):
    for arguments, lacking in [
        (["validate", *CASE, "--cpu", "sme128"], "the core sme128 needs a newer emulator"),
        (["bench", *NEON], "needs a QEMU with plugins"),
        (["bench", *CASE, "--instrument", "instructions"], "needs a QEMU with plugins"),
    ]:
        error = assay(*arguments, status=2, env=old_qemu, may_skip=False).stderr
        assert lacking in error
        assert "scripts/extras" in error
    assay("bench", *NEON, "--instrument", "time", env=old_qemu, may_skip=False)


def test_a_default_goes_on_without_it_and_says_so(assay, old_qemu):
    text = assay("bench", *CASE, "--ceilings", "none", env=old_qemu, may_skip=False).stdout
    assert "neon did not run: counting instructions needs" in text

    nightly = ["--suite", "nightly", "--op", "neg", "--shard", "1/50", "--backend", "neon"]
    text = assay("validate", *nightly, "--json", "out.json", env=old_qemu).stdout
    devices = assay.read("out.json")["context"]["devices"]
    assert {each["name"] for each in devices} >= {"cortex-a53", "max", "sve128", "sve512"}
    assert {each["driver"] for each in devices} == {"QEMU 7.2.1"}
    assert not any("sme" in each.get("features", []) for each in devices)
    assert "nothing ran on sme512: " in text


def test_the_newest_qemu_is_found_among_the_extras(assay):
    folder = assay.folder / "data" / "assay" / "extras" / "conda" / "bin"
    folder.mkdir(parents=True)
    script = folder / "qemu-execve-aarch64"
    script.write_text("""#!/bin/sh
        [ "$1" = --version ] && echo 'qemu-execve-aarch64 version 99.0.1' && exit
        exec qemu-aarch64 "$@" """)
    script.chmod(0o755)
    assay.results("validate", *NEON, env={"XDG_DATA_HOME": str(assay.folder / "data")})
    assert assay.read("results.json")["context"]["devices"][0]["driver"] == "QEMU 99.0.1"


@pytest.mark.parametrize("program", ["absent", "true"])
def test_a_wrong_qemu_is_refused(assay, program):
    assert "ASSAY_QEMU" in assay("validate", *NEON, status=2, env={"ASSAY_QEMU": program}).stderr


def debians_qemu():
    return {"ASSAY_QEMU": shutil.which("qemu-aarch64")}


def test_each_qemu_with_plugins_counts_the_same(assay):
    if (
        "-plugin"
        not in subprocess.run(["qemu-aarch64", "-h"], capture_output=True, text=True).stdout
    ):
        pytest.skip("qemu-aarch64 has no plugins")
    counts = set()
    for env in ({}, debians_qemu()):
        assay("bench", *NEON, "--cpu", "neoverse-n1", "--json", "out.json", env=env, may_skip=False)
        counts.add(tuple(each["instructions"] for each in assay.read("out.json")["results"]))
    assert len(counts) == 1


OUTER_PRODUCT = r"""
    #include <assay/plugin.h>
    #include <sys/auxv.h>
    // Checks each element of an int8 outer product, if the core says that it has SME.
    static AssayStatus run(void* state, const AssayCall* call) {
      if (!(getauxval(AT_HWCAP2) >> 23 & 1)) return ASSAY_OK;
      static int8_t bytes[256];
      static int32_t tile[64][64];
      for (int i = 0; i < 256; ++i) bytes[i] = 37 * i + 11;
      long lanes;
      __asm__ volatile(".arch armv9-a+sme; smstart; cntw %0; ptrue p0.b; ldr z0, [%1]; zero {za};"
                       "smopa za0.s, p0/m, p0/m, z0.b, z0.b; mov w12, 0; mov x9, %2;"
                       "1: st1w {za0h.s[w12, 0]}, p0, [x9]; add x9, x9, 256; add w12, w12, 1;"
                       "cmp x12, %0; b.ne 1b; smstop"
                       : "=&r"(lanes) : "r"(bytes), "r"(tile)
                       : "x9", "x12", "cc", "memory",
                         "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15");
      for (int row = 0; row < lanes; ++row) {
        for (int column = 0; column < lanes; ++column) {
          volatile int32_t sum = 0;
          for (int k = 0; k < 4; ++k) sum += bytes[4 * row + k] * bytes[4 * column + k];
          if (sum != tile[row][column]) return ASSAY_ERROR;
        }
      }
      return ASSAY_OK;
    }
    static AssayStatus prepare(const AssayKernel* k, const AssayCall* c, void** s) { return 0; }
    static const AssayKernel k = {.name = "k", .op = "relu", .prepare = prepare, .run = run};
    static const AssayKernel* kernels[] = {&k};
    static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "outer", 1, kernels};
    const AssayPlugin* assay_plugin(void) { return &plugin; }
"""


def test_the_default_core_offers_no_sme_that_is_wrong(assay):
    (assay.folder / "outer.c").write_text(OUTER_PRODUCT)
    plugin = assay.compile("outer.so", assay.folder / "outer.c", compiler="aarch64-linux-gnu-gcc")
    for env in ({}, debians_qemu()):
        assay("validate", "--case", "relu f32:0", "--plugin", plugin, env=env)
