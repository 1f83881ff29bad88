"""What assay says of an instruction that a core lacks, and whether its advice holds."""

import re

import pytest

BY_EXTENSION = {
    "dotprod": ["sdot v0.4s, v1.16b, v2.16b", "udot v0.2s, v1.8b, v2.4b[3]"],
    "fp16": [
        "fmla v0.8h, v1.8h, v2.8h",
        "fmla v0.8h, v1.8h, v2.h[7]",
        "fmul h0, h1, v2.h[1]",
        "fadd h0, h1, h2",
        "fmadd h0, h1, h2, h3",
        "fabs v0.4h, v1.4h",
        "frecpe h0, h1",
        "fmaxv h0, v1.8h",
        "faddp h0, v1.2h",
        "fmov v0.8h, 1.0",
        "scvtf h0, w9",
    ],
    "fp16fml": [
        "fmlal v0.4s, v1.4h, v2.4h",
        "fmlsl2 v0.4s, v1.4h, v2.4h",
        "fmlal v0.4s, v1.4h, v2.h[2]",
        "fmlal2 v0.4s, v1.4h, v2.h[5]",
    ],
    "i8mm": [
        "smmla v0.4s, v1.16b, v2.16b",
        "ummla v0.4s, v1.16b, v2.16b",
        "usmmla v0.4s, v1.16b, v2.16b",
        "usdot v0.4s, v1.16b, v2.16b",
        "sudot v0.4s, v1.16b, v2.4b[1]",
        "smmla z0.s, z1.b, z2.b",
    ],
    "bf16": [
        "bfdot v0.4s, v1.8h, v2.8h",
        "bfdot v0.4s, v1.8h, v2.2h[1]",
        "bfmlalt v0.4s, v1.8h, v2.8h",
        "bfmmla v0.4s, v1.8h, v2.8h",
        "bfcvtn2 v0.8h, v1.4s",
        "bfcvt h0, s1",
        "bfmmla z0.s, z1.h, z2.h",
    ],
    "rdma": ["sqrdmlah v0.4s, v1.4s, v2.4s", "sqrdmlsh v0.8h, v1.8h, v2.h[1]"],
    "fcma": ["fcmla v0.4s, v1.4s, v2.4s, 90", "fcmla v0.4s, v1.4s, v2.s[1], 180"],
    "sha3": ["eor3 v0.16b, v1.16b, v2.16b, v3.16b"],
    "lse": ["ldadd w10, w11, [x9]", "casal x10, x11, [x9]"],
    "rcpc": ["ldapr x10, [x9]"],
    "sve": ["ptrue p0.s", "cntw x10", "ldr z0, [x9]", "fmul z0.s, z1.s, z2.s"],
    "sve2": ["sqxtnb z0.b, z1.h"],
    "sme": ["smstart; smstop", "rdsvl x10, 1", "mrs x10, tpidr2_el0", "mrs x10, svcr"],
}
# As numbers, since Debian 12's assembler has no SME2.
PTRUE_COUNTER = ".inst 0x25a07810"
FMLA_GROUP = ".inst 0xc1a21800"
MARCH = "armv9.1-a+fp16fml+sha3+sme"


def plugin_of(assay, instructions):
    """A kernel for each, named by its index. x9 points to memory."""
    lines = [
        "#include <assay/plugin.h>",
        "static _Alignas(64) char memory[1024];",
        "static AssayStatus prepare(const AssayKernel* k, const AssayCall* c, void** s) {",
        "  return ASSAY_OK; }",
    ]
    for index, text in enumerate(instructions):
        lines.append(f"""
            static AssayStatus run{index}(void* state, const AssayCall* call) {{
              __asm__ volatile(".arch {MARCH}; mov x9, %0; {text}" :: "r"(memory)
                               : "x9", "x10", "x11", "memory",
                                 "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15");
              return ASSAY_OK;
            }}
            static const AssayKernel k{index} = {{
                .name = "{index}", .op = "relu", .prepare = prepare, .run = run{index}}};""")
    kernels = ", ".join(f"&k{index}" for index in range(len(instructions)))
    lines.append(f"""
        static const AssayKernel* kernels[] = {{{kernels}}};
        static const AssayPlugin plugin = {{ASSAY_ABI_VERSION, "a", {len(instructions)}, kernels}};
        const AssayPlugin* assay_plugin(void) {{ return &plugin; }}""")
    (assay.folder / "a.c").write_text("\n".join(lines))
    return assay.compile("a.so", assay.folder / "a.c", compiler="aarch64-linux-gnu-gcc")


def messages(assay, instructions, core, status=1):
    assay.need_core(core)
    chosen = ["--plugin", plugin_of(assay, instructions), "--cpu", core]
    chosen += ["--shrink", 0, "--suggest", 0]
    results = assay.results("validate", "--case", "relu f32:0 fill=uniform", *chosen, status=status)
    found = {int(each["kernel"]): each.get("message", "") for each in results}
    return [found[index] for index in range(len(instructions))]


@pytest.mark.parametrize("extension", BY_EXTENSION)
def test_the_extension_is_named_with_a_core_that_runs_it(assay, extension):
    instructions = BY_EXTENSION[extension]
    cores = set()
    for message in messages(assay, instructions, "cortex-a53"):
        assert "illegal instruction (SIGILL) in run" in message
        assert f"likely needs {extension}," in message
        cores.add(re.search(r"--cpu (\S+)", message)[1])
    [core] = cores
    assert not any(messages(assay, instructions, core, status=0))


def test_a_core_with_sve_is_told_that_it_lacks_sve2(assay):
    [message] = messages(assay, ["mul z0.s, z1.s, z2.s"], "a64fx")
    assert "likely needs sve2," in message


def test_sme2_is_told_from_sme(assay):
    for message in messages(assay, [PTRUE_COUNTER, FMLA_GROUP], "neoverse-n1"):
        assert "likely needs sme2, which this core lacks and --cpu sme512 has" in message
    streaming = [f"smstart; {each}; smstop" for each in (PTRUE_COUNTER, FMLA_GROUP)]
    assert not any(messages(assay, streaming, "sme512", status=0))


@pytest.mark.parametrize("core", ["sme128", "sme512"])
def test_the_wrong_mode_is_told_from_a_missing_extension(assay, core):
    outer_product = "fmopa za0.s, p0/m, p0/m, z0.s, z1.s"
    reasons = {
        "smstart; add v0.4s, v1.4s, v2.4s": "not allowed in streaming mode",
        "smstart sm; add v0.4s, v1.4s, v2.4s": "not allowed in streaming mode",
        outer_product: "needs streaming mode",
        f"smstart sm; {outer_product}": "needs ZA",
        "udf 7": "deliberate trap",
    }
    for message, reason in zip(messages(assay, reasons, core), reasons.values(), strict=True):
        assert reason in message
        assert "--cpu" not in message


def test_a_load_of_za_is_told_from_a_store(assay):
    accesses = [f"mov x9, 0; smstart za; {verb} za[w12, 0], [x9]" for verb in ("ldr", "str")]
    load, store = messages(assay, accesses, "sme512")
    assert load.startswith("read through a null pointer")
    assert store.startswith("wrote through a null pointer")
