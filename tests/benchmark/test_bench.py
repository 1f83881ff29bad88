"""What assay bench measures, and what it refuses to."""

import json
import os

import pytest

RELU = ["--case", "relu f32:256", "--ceilings", "none"]
ARM = {"compiler": "aarch64-linux-gnu-gcc"}


def bench(assay, kernel, *arguments, status=0):
    selection = ["--plugin", assay.plugin("timed"), "--kernel", kernel]
    return assay.results("bench", *RELU, *selection, *arguments, status=status)


def test_prepare_and_the_first_run_are_not_timed(assay):
    [result] = bench(assay, "slow_start", "--repetitions", 7)
    assert len(result["samples_ns"]) == 7
    assert 100e3 <= min(result["samples_ns"]) < 3e6
    assert result["prepare_ns"] >= 30e6
    assert result["median_ns"] == pytest.approx(sorted(result["samples_ns"])[3], rel=1e-3)
    assert (result["bytes"], result["workspace_bytes"], result["threads"]) == (2048, 4096, 1)


def test_load_is_not_timed(assay):
    [result] = bench(assay, "own_layout", "--repetitions", 5)
    assert min(result["samples_ns"]) < 3e6
    assert "own_layout" in result["allowances"]


def test_the_timed_output_is_the_one_checked(assay):
    results = bench(assay, "works_once,tires,crashes_late,own_layout", status=1)
    assert [each["status"] for each in results] == ["fail", "fail", "crash", "pass"]
    for result in results[:3]:
        assert not {"median_ns", "samples_ns"} & result.keys()
        assert " bench " in result["repro"]
    assert len(results[3]["samples_ns"]) >= 10


def test_memory_faults_and_hangs_get_no_timing(assay):
    selection = [
        "--plugin",
        assay.plugin("unruly"),
        "--kernel",
        "writes_past_end,changes_input,hangs",
    ]
    results = assay.results(
        "bench", "--case", "add f32:9 f32:9", *selection, "--timeout", 1, status=1
    )
    assert [each["status"] for each in results] == ["fail", "fail", "timeout"]
    assert not any("median_ns" in each for each in results)


def test_cold_runs_rotate_their_buffers(assay):
    bench(assay, "wants_new_addresses", status=1)
    assert bench(assay, "wants_new_addresses", "--cold", "--repetitions", 3)[0]["cold"]


def test_threads_reach_the_kernel(assay):
    bench(assay, "wants_two_threads", status=1)
    assert bench(assay, "wants_two_threads", "--threads", 2)[0]["threads"] == 2


@pytest.mark.parametrize("env", [{}, {"ASSAY_OPENCL_COPY": "1"}])
@pytest.mark.parametrize("cold", [[], ["--cold"]])
def test_opencl_markers_bracket_the_kernel(assay, env, cold):
    selection = [
        "--plugin",
        assay.plugin("unruly_opencl"),
        "--kernel",
        "is_slow",
        "--device",
        "PoCL",
    ]
    case = ["--case", "add f32:500 f32:500", "--ceilings", "none", "--repetitions", 5]
    [result] = assay.results("bench", *case, *selection, *cold, env=env)
    # 10 million dependent steps through memory, on every core there is.
    assert min(result["samples_ns"]) > 1e7 / 5 / os.cpu_count()
    assert result["device_bytes"] == 6000
    if not cold:
        assert result["median_ns"] <= 2 * result["wall_ns"]


def test_totals_count_each_layer(assay):
    lines = ["add f32:1000 f32:1000 name=a count=3", "add f32:10 f32:10 name=b"]
    (assay.folder / "model.cases").write_text("\n".join([*lines, "relu f32:4 name=c count=2"]))
    selection = ["--plugin", assay.paced("a"), "--instrument", "instructions", "--json", "out.json"]
    text = assay("bench", "model.cases", *selection).stdout
    first, second, _ = json.loads((assay.folder / "out.json").read_text())["results"]
    total = next(line for line in text.splitlines() if line.startswith("total"))
    assert total.split()[1:3] == ["4", f"{3 * first['instructions'] + second['instructions']:,}"]
    assert "leaves out 2 layers" in text


def test_instruction_counts_are_exact(assay):
    assay.need_aarch64()
    # Assembly of a known length: 2 + 2 * 1000 + 2 instructions.
    (assay.folder / "known.c").write_text(r"""
        #include <assay/plugin.h>
        AssayStatus run(void*, const AssayCall*) __attribute__((visibility("hidden")));
        __asm__(".text\nrun: hint 34\nmov x1, 1000\n1: subs x1, x1, 1\nb.ne 1b\nmov w0, 0\nret");
        static AssayStatus prepare(const AssayKernel* k, const AssayCall* c, void** s) { return 0; }
        static const AssayKernel k = {.name = "k", .op = "relu", .prepare = prepare, .run = run};
        static const AssayKernel* kernels[] = {&k};
        static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "known", 1, kernels};
        const AssayPlugin* assay_plugin(void) { return &plugin; }
    """)
    plugin = assay.compile("known.so", assay.folder / "known.c", **ARM)
    [result] = assay.results("bench", "--case", "relu f32:0", "--plugin", plugin, "--cpu", "max")
    assert result["instructions"] == 2004
    assert result["emulated"]
    assert "median_ns" not in result


def test_emulated_cases_are_sized_and_marked(assay):
    assay.need_aarch64()
    selection = ["bench", "--plugin", assay.paced("arm", **ARM), "--cpu", "cortex-a53"]
    selection += ["--case", "add f32:100 f32:100", "--case", "add f32:100000000 f32:100000000"]
    assert "left out" in assay(*selection).stdout
    text = assay(*selection, "--instrument", "time").stdout
    assert "says nothing of speed" in text
    assert "GB/s" not in text


def test_opencl_has_no_instruction_count(assay):
    selection = ["--plugin", assay.plugin("unruly_opencl"), "--instrument", "instructions"]
    assert "cannot be counted" in assay("bench", "--op", "add", *selection, status=2).stderr


@pytest.mark.parametrize(("dtype", "keys"), [("f16", 8192), ("f16", 32768), ("bf16", 131072)])
def test_one_query_on_a_long_context_has_a_check_that_can_fail(assay, dtype, keys):
    cache = f"{dtype}:1x1x{keys}x32"
    case = ["--case", f"attention {dtype}:1x4x1x32 {cache} {cache}", "--ceilings", "none"]
    results = assay.results("bench", *case, "--backend", "opencl", "--repetitions", 1)
    assert all(result["median_ns"] > 0 for result in results)
