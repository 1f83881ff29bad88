"""--plugin with a .cl file."""

import platform

import pytest

ADD = """/*
 * Adds, with a tile of 8 by 4 work-items.
 * OP: add
 * dtypes: f32, s32
 * kernel: add
 * inputs: a, b
 * let: width = dim(y, -1)
 * require: size(a) == size(y) && size(b) == size(y)
 * args: a, b, y, long width, long size(y)
 * global: round_up(width, 8), round_up(size(y, 0, -1), 4)
 * local: 8, 4
 */
kernel void add(global const T* a, global const T* b, global T* y, long width, long count) {
  const long i = get_global_id(1) * width + get_global_id(0);
  if (get_global_id(0) < width && i < count) y[i] = a[i] + b[i];
}
"""
CASES = ("--case", "add f32:5x9 f32:5x9 fill=uniform", "--case", "add s32:7 s32:7 fill=wide")


def write(assay, text, encoding="utf-8"):
    (assay.folder / "my add.cl").write_bytes(text.encode(encoding))
    return "--plugin", "my add.cl"


def test_a_file_as_windows_saves_it_is_validated_and_timed(assay):
    plugin = write(assay, ADD.replace("\n", "\r\n"), "utf-8-sig")
    results = assay.results("validate", *plugin, *CASES, "--case", "add f32:3 f32:1 fill=uniform")
    assert [each["status"] for each in results] == ["pass", "pass", "unsupported"]
    assert {each["backend"] for each in results} == {"my add"}
    timed = assay.results("bench", *plugin, *CASES, "--repetitions", 3, "--ceilings", "none")
    assert [each["median_ns"] > 0 for each in timed] == [True, True]


@pytest.mark.parametrize(
    "old, new, status, cause",
    [
        (" && i < count", "", 1, "past the end"),
        ("a[i] + b[i]", "a[i] + c[i]", 2, "undeclared identifier 'c'"),
        ("kernel: add", "kernel: sum", 2, "no kernel named 'sum' for f32; it has add"),
        (", long size(y)", "", 2, "takes 5 arguments, but args: gives 4"),
        ("long width,", "long wide,", 1, "my add.cl:9: unknown name wide"),
        ("f32, s32", "f32, int", 2, "my add.cl:4: unknown dtype 'int'"),
        ("dim(y, -1)", "dim(y, -1", 2, "my add.cl:7:"),
        ("OP: add", "OP: addd", 2, "did you mean 'add'"),
        (" * kernel: add\n", "", 2, "kernel: my_softmax"),
    ],
)
def test_a_mistake_is_named(assay, old, new, status, cause):
    plugin = write(assay, ADD.replace(old, new, 1))
    done = assay("validate", *plugin, *CASES[:2], "--shrink", 0, status=status)
    assert cause in done.stdout + done.stderr


def with_line(line):
    return ADD.replace("local: 8, 4", line)


@pytest.mark.parametrize("command", [["validate", "--suite", "smoke"], ["bench", *CASES]])
def test_a_file_that_does_not_compile_gives_its_log_once(assay, command):
    done = assay(*command, *write(assay, ADD.replace("b[i]", "c[i]")), status=2)
    output = done.stdout + done.stderr
    assert output.count("undeclared identifier 'c'") == 1
    assert "my add.cl:15:" in output
    assert "FAIL" not in output
    assert "extension" not in output


def test_a_dtype_that_does_not_compile_is_neither_lost_nor_in_the_way(assay):
    plugin = write(assay, ADD.replace("a[i] + b[i]", "a[i] + b[i] + (a[i] & 0)"))
    done = assay("validate", *plugin, *CASES, status=2)
    assert "does not compile for f32, though it does for --dtype s32" in done.stderr
    [result] = assay.results("validate", *plugin, *CASES, "--dtype", "s32")
    assert result["status"] == "pass"


def test_a_file_is_compiled_with_the_t_of_its_cases(assay):
    """The case's dtype is that of y here, and T is that of x."""
    source = """// op: quantize
// dtypes: qasymm8
// kernel: quantize
// outputs: y:qasymm8
// args: x, y, float scale(y), int zero_point(y)
// global: size(x)
kernel void quantize(global const T* x, global uchar* y, float scale, int zero) {
  global const float* reals = x + get_global_id(0);
  y[get_global_id(0)] = convert_uchar_sat(rint(*reals / scale) + zero);
}
"""
    case = "quantize f32:9 out=qasymm8@0.25,100 fill=uniform"
    [result] = assay.results("validate", *write(assay, source), "--case", case)
    assert result["status"] == "pass"


# Oclgrind has neither extension, whatever the machine's other devices have.
@pytest.mark.parametrize(
    "term, extension",
    [("(half)b[i] * (half)1", "cl_khr_fp16"), ("sub_group_reduce_add(b[i])", "cl_khr_subgroups")],
)
def test_a_missing_extension_is_named(assay, term, extension):
    assay.need_oclgrind()
    plugin = write(assay, ADD.replace("b[i]", term))
    done = assay("validate", *plugin, *CASES[:2], "--sanitize", status=2)
    assert f"it uses the extension {extension}" in done.stderr
    assert f"a device with {extension.removeprefix('cl_khr_')} in" in done.stderr


def test_a_dtype_that_the_device_cannot_compile_must_be_left_out_by_name(assay):
    assay.need_oclgrind()
    plugin = write(assay, ADD.replace("f32, s32", "f32, f16"))
    halves = ("--case", "add f16:4 f16:4 fill=uniform")
    selection = ("validate", *plugin, *CASES[:2], *halves, "--sanitize")
    cause = assay(*selection, status=2).stderr
    assert "the extension cl_khr_fp16" in cause and "it does for --dtype f32" in cause
    assay(*selection, "--dtype", "f32")


def test_a_mistake_in_f16_code_is_not_blamed_on_the_device(assay):
    code = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    code += "#if DTYPE == 1\n#error unfinished\n#endif\n"
    source = ADD.replace("f32, s32", "f32, f16").replace("kernel void", code + "kernel void")
    plugin = write(assay, source.replace("y[i] = a[i] + b[i]", "return"))
    assert "unfinished" in assay("validate", *plugin, "--suite", "smoke", status=2).stderr


def write_tree(assay, **changes):
    files = {
        "add.cl": ADD.replace("a[i] + b[i]", "SUM(a[i], b[i])").replace(
            "kernel void",
            """#include "my parts/sum.h"  /* a comment
  that goes on */
/*
#include "broken.h"
*/
#if 0
#include "absent.h"
#include "broken.h"
#endif
  #  include <same.h>
kernel void""",
        ),
        "my parts/sum.h": '\ufeff#ifndef SUM\r\n#include "plus.h"\r\n#define SUM plus\r\n#endif',
        "my parts/plus.h": '#pragma once\n#include "same.h"\n#include "sum.h"\n'
        "T plus(T a, T b) { return same(a) + b; }\n",
        "same.h": "#pragma once\n/* x itself */\nT same(T x) { return x; }\n",
        "broken.h": "/* no code */ at all\n",
    }
    for name, text in files.items():
        path = assay.folder / "my kernels" / name
        path.parent.mkdir(exist_ok=True)
        for old, new in changes.items():
            text = text.replace(old, new)
        path.write_bytes(text.encode())
    return "--plugin", "my kernels/add.cl"


def test_includes_are_found_beside_the_file(assay):
    plugin = write_tree(assay)
    worker = assay.build / "lib" / "assay" / platform.machine() / "assay-worker"
    for launcher in ([], ["--launcher", "env -C /", "--worker", worker]):
        [result] = assay.results("validate", *plugin, *CASES[:2], *launcher)
        assert result["status"] == "pass"


@pytest.mark.parametrize(
    "changes, place",
    [({"same(a)": "sane"}, "my parts/plus.h:4:"), ({"i < count": "j < count"}, "add.cl:25:")],
)
def test_a_log_has_the_lines_of_the_files_as_written(assay, changes, place):
    done = assay("validate", *write_tree(assay, **changes), *CASES[:2], status=2)
    assert f"my kernels/{place}" in done.stderr


@pytest.mark.parametrize(
    "line, key",
    [
        ("trait: in_place", "traits"),
        ("tarits: inplace", "traits"),
        ("Dtype: f32", "dtypes"),
        ("requires: size(y) > 3", "require"),
        ("option: -DTILE=4", "options"),
        ("build_options: -DTILE=4", "options"),
        ("output: sum:f32", "outputs"),
        ("local_size: 8, 4", "local"),
        ("lcoal: width, width", "local"),
        ("slak: 2", "slack"),
        ("arguments: a, int size(a)", "args"),
        ("lets: n = 3", "let"),
    ],
)
def test_a_mistyped_key_is_refused(assay, line, key):
    done = assay("list", "kernels", *write(assay, with_line(line)), status=2)
    assert f"cl:11: unknown key '{line.split(':')[0]}'; did you mean '{key}'?" in done.stderr


def test_a_mistyped_key_is_named_before_the_line_is_missed(assay):
    done = assay("list", "kernels", *write(assay, ADD.replace("kernel:", "kernal:")), status=2)
    assert "did you mean 'kernel'?" in done.stderr


def test_prose_with_a_colon_stays_prose(assay):
    prose = [
        "Note: slow",
        "TODO: vectors",
        "SPDX-License-Identifier: MIT",
        "See https://example.com/add",
        "Input: two matrices of one shape",
        "Requires: cl_khr_fp64",
        "Requires: OpenCL 1.2 or later",
        "Optimized: yes",
        "Local memory: 4096",
        "Goal: speed",
        "Locale: any",
        "Total: 64",
        "Stack: 4 KiB at most",
        "Kernels: add",
        "Arguments:",
    ]
    assert (
        "my add" in assay("list", "kernels", *write(assay, with_line("\n * ".join(prose)))).stdout
    )


def test_utf_16_is_refused_by_name(assay):
    assert "UTF-8" in assay("validate", *write(assay, ADD, "utf-16"), status=2).stderr
