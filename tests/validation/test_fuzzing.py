"""Guided fuzzing, the cases that it keeps, and counts for gcov."""

import re
import shutil
import signal
import subprocess
import time

import pytest

TRACED = "-fsanitize-coverage=trace-pc,trace-cmp"
CROSS = "aarch64-linux-gnu-gcc"
POOL = "max_pool2d f32:1x6x6x4 window=1"
PRODUCT = "fully_connected f32:2x8 f32:4x8 f32:4"
DEQUANTIZE = "dequantize qasymm8@0.5,3:4x5"
LEAKY = "leaky_relu f32:3x5"


def build(assay, name, *flags, compiler="cc"):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    if compiler == CROSS:
        assay.need_aarch64()
    source = assay.source / "tests" / "plugins" / f"{name}.c"
    return assay.compile(f"{name}.so", source, "-pthread", *flags, compiler=compiler)


def fuzzing(plugin, kernel, start, count):
    selection = ("--plugin", plugin, "--kernel", kernel, "--case", start)
    return ("fuzz", *selection, "--count", count, "--time", 1200, "--shrink", 0)


def failing_lines(assay, *arguments):
    results = assay.results(*arguments, status=1)
    return [each["case"] for each in results if each["status"] == "fail"]


def lines_of(path):
    return path.read_text().splitlines()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "kernel, start, count, needle",
    [
        ("wide_rows", POOL, 150, r"x\d{3,}x48 "),
        ("three_equalities", POOL, 250, r"x83x\d+x29 .* stride=\d+,11 "),
        ("one_depth", PRODUCT, 550, r"f32:\d{3,}x1237 "),
        ("bytes_on_a_thread", LEAKY, 150, r"[:x]7919[ x]"),
        ("one_zero_point", DEQUANTIZE, 200, r",77:"),
    ],
)
def test_comparisons_lead_to_a_fault(assay, compiler, kernel, start, count, needle):
    plugin = build(assay, "needles", TRACED, compiler=compiler)
    failures = failing_lines(assay, *fuzzing(plugin, kernel, start, count))
    assert all(re.search(needle, line) for line in failures), failures


def test_gccs_comparisons_of_floats_lead_to_a_fault(assay):
    plugin = build(assay, "needles", TRACED, compiler="gcc")
    failures = failing_lines(assay, *fuzzing(plugin, "one_alpha", LEAKY, 100))
    assert all("alpha=0.171875 " in line for line in failures)


def test_branches_of_prepare_lead_into_a_narrow_domain(assay):
    arguments = fuzzing(build(assay, "needles", TRACED), "narrow", PRODUCT, 400)
    results = assay.results(*arguments, status=1)
    assert sum(each["status"] != "unsupported" for each in results) > len(results) / 8
    assert all("f32:93x176" in each["case"] for each in results if each["status"] == "fail")


def test_an_emulated_plugin_guides_with_no_rebuild(assay):
    plugin = build(assay, "needles", compiler=CROSS)
    assay("bench", "--plugin", plugin, "--kernel", "one_alpha", "--case", LEAKY)  # or skips
    done = assay(*fuzzing(plugin, "wide_rows", POOL, 120), status=1)
    assert re.search(r"x\d{3,}x48 ", done.stdout)
    blocks = re.search(r"guided by blocks; (\d+) blocks reached", done.stdout)
    # The worker and the C library would add thousands.
    assert blocks and 10 < int(blocks[1]) < 100


def test_a_qemu_without_plugins_is_named(assay):
    plugin = build(assay, "needles", compiler=CROSS)
    qemu = assay.folder / "qemu-aarch64"
    qemu.write_text(
        '#!/bin/sh\ncase " $* " in *" -h "* | *" -plugin "*) exit 1;; esac\n'
        f'exec {shutil.which("qemu-aarch64")} "$@"\n'
    )
    qemu.chmod(0o755)
    done = assay(*fuzzing(plugin, "wide_rows", POOL, 3), env={"ASSAY_QEMU": str(qemu)})
    assert re.search(r"not guided: QEMU [\d.]+ takes no plugins", done.stdout)


@pytest.mark.parametrize(
    "flag, guidance",
    [
        ("-O2", "not guided: build the plugin with -fsanitize-coverage"),
        ("-fsanitize-coverage=trace-pc-guard,pc-table,indirect-calls", "guided by blocks; "),
        ("-fsanitize-coverage=inline-8bit-counters,trace-gep", "guided by blocks; "),
        ("-fsanitize-coverage=trace-pc,trace-div,trace-cmp", "guided by blocks and comparisons; "),
        ("-fsanitize=fuzzer-no-link", "guided by blocks and comparisons; "),
    ],
)
def test_each_of_clangs_forms_loads_and_the_summary_says_how_it_guided(assay, flag, guidance):
    plugin = build(assay, "needles", flag, compiler="clang")
    selection = ("--plugin", plugin, "--kernel", "one_alpha", "--case", LEAKY)
    assay("validate", *selection)
    assay("bench", *selection, "--repetitions", 1)
    assert f"Fuzzing of needles was {guidance}" in assay("fuzz", *selection, "--count", 3).stdout


def test_the_cases_depend_on_neither_jobs_nor_shrinking(assay):
    plugin = build(assay, "needles", TRACED)
    arguments = ("fuzz", "--plugin", plugin, "--kernel", "wide_rows,bytes*", "--count", 120)

    def cases(*more):
        results = assay.results(*arguments, "--case", POOL, "--case", LEAKY, *more, status=1)
        return [(each["case"], each["seed"]) for each in results]

    assert cases("--jobs", 1, "--shrink", 0) == cases("--jobs", 5, "--shrink", 0.2)


def test_the_cap_rises_to_megabytes_while_most_cases_stay_cheap(assay):
    arguments = fuzzing(assay.plugin("needles"), "megabytes", LEAKY, 1600)
    sizes = []
    for result in assay.results(*arguments, status=1):
        sizes.append(4)
        for size in re.findall(r"\d+", result["case"].split()[1].removeprefix("f32")):
            sizes[-1] *= int(size)
    assert max(sizes[:200]) <= 2e5
    assert max(sizes) > 2 << 20
    assert sum(size > 2e5 for size in sizes) < len(sizes) / 10


def test_kept_cases_fail_again_and_earlier_lines_stay(assay):
    plugin = build(assay, "needles", TRACED)
    selection = ("--plugin", plugin, "--kernel", "one_zero_point")
    kept = assay.folder / "kept.cases"
    earlier = ["# mine", DEQUANTIZE]
    kept.write_text("\n".join(earlier))
    arguments = ("fuzz", kept, *selection, "--count", 200, "--keep", kept)
    assay(*arguments, status=1)
    lines = lines_of(kept)
    assert lines[:2] == earlier
    assert any(line.endswith("# reached new code") for line in lines)
    failed = [line for line in lines if line.endswith("# failed on needles/one_zero_point")]
    assert any(",77:1001 " in line for line in failed)
    assert len(failing_lines(assay, "validate", kept, *selection, "--shrink", 0)) == len(failed)

    assay(*arguments, "--shrink", 0, status=1)
    assert lines_of(kept)[: len(lines)] == lines
    assert len(set(lines_of(kept))) == len(lines_of(kept))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_kept_cases_survive_a_signal(assay, ending):
    selection = ["--plugin", build(assay, "needles", TRACED), "--kernel", "bytes*"]
    kept = assay.folder / "kept.cases"
    command = [assay.program, "fuzz", *selection, "--case", LEAKY, "--keep", kept, "--shrink", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (kept.exists() and "# failed" in kept.read_text()):
            time.sleep(0.02)
        process.send_signal(ending)
    assert process.returncode in (130, -signal.SIGKILL)
    failed = [line for line in lines_of(kept) if "# failed" in line]
    assert len(failing_lines(assay, "validate", kept, *selection, "--shrink", 0)) == len(failed)


@pytest.mark.parametrize(
    "arguments, error",
    [
        (["--keep", "kept.txt"], "must end in .cases"),
        (["--keep", "other.cases"], "adds only to a list of cases"),
        (["--keep", "none/kept.cases"], "cannot write"),
        (["--keep", "other.cases", "--known", "other.cases"], "name the same file"),
        (["--keep", "/dev/full"], "No space left"),
    ],
)
def test_a_file_that_cannot_keep_cases_is_an_error(assay, arguments, error):
    other = assay.folder / "other.cases"
    other.write_text("{}")
    command = fuzzing(build(assay, "needles", TRACED), "wide_rows", POOL, 1)
    assert error in assay(*command, *arguments, status=2).stderr
    assert other.read_text() == "{}"


def line_counts(assay, compiler):
    """Of the lines of counted_lines.c that end in a comment, by that comment."""
    tools = {"gcc": ["gcov"], CROSS: ["aarch64-linux-gnu-gcov"], "clang": ["llvm-cov", "gcov"]}
    if not shutil.which(tools[compiler][0]):
        pytest.skip(f"needs {tools[compiler][0]}")
    (data,) = assay.folder.glob("*.gcda")
    command = [*tools[compiler], "--stdout", data]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = re.findall(r"^ *(\d+|#####)\*?:.*;  // (.*)$", listing, re.MULTILINE)
    return {comment: int(count.replace("#", "0")) for count, comment in lines}


@pytest.mark.parametrize("compiler, jobs", [("gcc", 3), ("clang", 1), (CROSS, 2)])
def test_counts_for_gcov_outlive_their_workers(assay, monkeypatch, compiler, jobs):
    monkeypatch.chdir(assay.folder)  # where Clang puts its files
    plugin = build(assay, "counted_lines", "-O0", "--coverage", "-s", compiler=compiler)
    arguments = ("validate", "--plugin", plugin, "--jobs", jobs, "--shrink", 0, "--timeout", 0.5)
    sound = ("--case", "relu f32:2 fill=uniform")
    assay(*arguments, *sound)
    once = line_counts(assay, compiler)["before a fault"]
    assert once > 0

    sizes = [100003, 100004, 100005, 100006, 100007]
    lines = []
    for size in sizes:
        lines += [f"relu f32:2 fill=uniform seed={size}", f"relu f32:{size} fill=uniform"]
    (assay.folder / "ends.cases").write_text("\n".join(lines))
    assay(*arguments, "ends.cases", status=1)
    counts = line_counts(assay, compiler)
    assert counts["before a fault"] >= once * (1 + len(sizes))
    assert counts["aborts"] > 0
    assert counts["unreached"] == 0


def test_fuzzing_gives_counts_for_gcov(assay):
    plugin = build(assay, "counted_lines", "-O0", "--coverage", compiler="gcc")
    assay(*fuzzing(plugin, "relu", "relu f32:9", 20))
    counts = line_counts(assay, "gcc")
    assert counts["prepared"] >= 20
    assert counts["unreached"] == 0
