"""Selection, results and failures, on the C example plugin."""

import json
import signal
import subprocess
import time
import xml.etree.ElementTree as ElementTree

import numpy
import pytest

TAIL_FAULT = "if (count % 16 == 9) y[count - 1] = -1;"


def test_a_failure_is_shrunk_and_its_reproducer_fails_again(assay, relu_plugin):
    plugin = relu_plugin(TAIL_FAULT, name="it's mine")
    selection = ("--plugin", plugin, "--case", "relu f32:3x35 fill=positive")
    [result] = assay.results("validate", *selection, "--seed", 5, status=1)
    assert result["status"] == "fail"
    assert "1 of 105 elements is wrong; the worst is [2,34]: got -1" in result["message"]
    assert result["error_map"].splitlines() == ["." * 35, "." * 35, "." * 34 + "X"]
    assert result["shrunk"] in ("relu f32:9 fill=positive", "relu f32:3x3 fill=positive")
    assert "seed=5" in result["repro"]
    assert subprocess.run(result["repro"], shell=True, capture_output=True).returncode == 1


def test_many_failures_of_one_kernel_are_grouped(assay, relu_plugin):
    plugin = relu_plugin("if (count) y[0] = -1;")
    output = assay("validate", "--plugin", plugin, "--generate", 40, status=1).stdout
    assert 1 <= output.count("FAIL  mine/relu_f32") <= 3
    assert "mine/relu_f32 failed on" in output


def test_long_values_are_a_digest_and_the_reproducer_names_their_file(assay, relu_plugin):
    values = ",".join(["7.25"] * 100)
    (assay.folder / "my.cases").write_text(f"relu f32:1=1\nrelu f32:100={values}\n")
    plugin = relu_plugin("if (count && x[0] == 7.25f) y[0] = 0;")
    result = assay.results("validate", "my.cases", "--plugin", plugin, status=1)[1]
    assert result["case"].startswith("relu f32:100=digest-")
    assert result["source"] == "my.cases:2"
    again = subprocess.run(result["repro"], shell=True, cwd=assay.folder, capture_output=True)
    assert b"1 failed, 0 passed" in again.stdout

    (assay.folder / "results.json").rename(assay.folder / "first.json")
    rerun = assay.results("validate", "--rerun-failed", "first.json", "--plugin", plugin, status=1)
    assert [each["case"] for each in rerun] == [result["case"]]
    assay("validate", "--rerun-failed", "first.json", "--plugin", relu_plugin())


def test_dump_saves_the_tensors(assay, relu_plugin):
    selection = ("--plugin", relu_plugin(TAIL_FAULT), "--case", "relu f32:3x3 fill=uniform")
    assay("validate", *selection, "--dump", "dumps", status=1)
    [folder] = (assay.folder / "dumps").iterdir()
    x, expected, actual = (
        numpy.load(folder / f"{name}.npy") for name in ("input_x", "expected_y", "actual_y")
    )
    assert (expected == numpy.maximum(x, 0)).all()
    assert numpy.argwhere(actual != expected).tolist() == [[2, 2]]


def test_fuzzing_is_seeded_and_finds_a_fault_that_no_start_shows(assay, relu_plugin):
    arguments = ("fuzz", "--case", "relu f32:4", "--count", 300, "--shrink", 0)
    plugin = relu_plugin(TAIL_FAULT)

    def cases(*more):
        return [
            each["case"] for each in assay.results(*arguments, "--plugin", plugin, *more, status=1)
        ]

    assert cases("--jobs", 1) == cases("--jobs", 3) != cases("--seed", 2)
    assay(*arguments, "--plugin", relu_plugin())


def test_unsupported_is_never_a_pass(assay, relu_plugin):
    selection = ("validate", "--plugin", relu_plugin(), "--case", "relu f16:4 fill=uniform")
    assert "nothing ran" in assay(*selection, status=2).stderr
    both = (*selection, "--case", "relu f32:4 fill=uniform")
    assert [each["status"] for each in assay.results(*both)] == ["unsupported", "pass"]
    assay(*both, "--require-supported", status=1)


@pytest.mark.parametrize("order, kind", [("C", "<f4"), ("F", ">f8"), ("F", "<i2"), ("C", "<f2")])
def test_goldens_come_from_npy_files_beside_their_cases_file(assay, order, kind):
    folder = assay.folder / "specs"
    folder.mkdir()
    x = numpy.array([[1, -2, 3], [-4, 5, 6]], dtype=kind, order=order)
    numpy.save(folder / "my #x.npy", x)
    numpy.save(folder / "y.npy", numpy.maximum(x, 0))
    lines = 'relu f32:2x3="my #x.npy" expect=y.npy\r\n\r\nrelu f32:2x3=y.npy expect=1,0,3,0,5,6'
    (folder / "a.cases").write_bytes(lines.encode("utf-8-sig"))
    results = assay.results("validate", "specs", "--backend", "reference")
    assert [(each["source"], each["status"]) for each in results] == [
        ("specs/a.cases:1", "pass"),
        ("specs/a.cases:3", "pass"),
    ]


@pytest.mark.parametrize(
    "line, status",
    [
        ("exp f32:1=1 expect=2.72", 1),
        ("exp f32:1=1 expect=2.72 within=0.01,0", 0),
        ("exp f32:1=1 expect=2.72 within=0,0.001", 0),
        ("abs qasymm8@1,0:1=5 out=qasymm8@1,0 expect=6", 1),
        ("abs qasymm8@1,0:1=5 out=qasymm8@1,0 expect=6 within=1,0", 0),
        ("abs qasymm8@1,0:1=5 out=qasymm8@1,0 expect=7 within=1,0", 1),
        ("top_k f32:4=1,9,3,7 k=2 expect=9,7 expect=1,3", 0),
        ("top_k f32:4=1,9,3,7 k=2 expect=9,7 expect=1,2", 1),
    ],
)
def test_the_oracle_is_checked_against_goldens(assay, line, status):
    assay("validate", "--backend", "reference", "--case", line, status=status)


def test_dtype_matches_the_case_or_its_weights(assay):
    line = "fully_connected qasymm8_signed@0.05,-3:8x4 qsymm8@0.01/0.02:2x4 s32:2 fill=uniform"
    for dtype, status in [("qasymm8_signed", 0), ("f32,QSYMM8", 0), ("s32", 2)]:
        assay("list", "cases", "--case", line, "--dtype", dtype, status=status)


def test_shards_are_even_and_make_up_the_whole(assay):
    for selection in [("--suite", "smoke"), ("--suite", "smoke", "--op", "reduce_*")]:
        whole = assay("list", "cases", *selection).stdout.splitlines()
        parts = [
            assay("list", "cases", *selection, "--shard", f"{i}/3").stdout.splitlines()
            for i in (1, 2, 3)
        ]
        assert sorted(sum(parts, [])) == sorted(whole)
        assert max(map(len, parts)) < 1.4 * min(map(len, parts))


def test_googletest_flags_keep_their_meaning(assay, relu_plugin):
    selection = ("validate", "--plugin", relu_plugin(), "--dtype", "f32", "--generate", 40)
    names = assay(*selection, "--gtest_list_tests").stdout.splitlines()[1:]
    assert len(names) == len(assay.results(*selection))
    one = f"--gtest_filter=relu.{names[0].split()[0]}"
    assert len(assay.results(*selection, one, "--gtest_output=xml:out.xml")) == 1
    assert ElementTree.parse(assay.folder / "out.xml").getroot().get("tests") == "1"
    assay(*selection, "--gtest_filter=none", status=2)
    shards = [{"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": index} for index in "01"]
    assert sum(len(assay.results(*selection, env=shard)) for shard in shards) == len(names)


def test_ctrl_c_keeps_the_finished_results(assay, relu_plugin):
    hang = 'if (count == 2) { int creat(const char*, int); creat("hung", 0600); for (;;) {} }'
    cases = [word for size in (1, 2, 3) for word in ("--case", f"relu f32:{size} fill=uniform")]
    command = [assay.program, "validate", "--plugin", relu_plugin(hang), *cases, "--jobs", "1"]
    with subprocess.Popen([*command, "--json", "out.json"], cwd=assay.folder) as process:
        while not (assay.folder / "hung").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    saved = json.loads((assay.folder / "out.json").read_text())
    assert saved["context"]["interrupted"]
    assert [each["case"] for each in saved["results"]] == ["relu f32:1 fill=uniform"]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["valdate"], "did you mean 'validate'"),
        (["validate", "--jsn", "x"], "did you mean '--json'"),
        (["validate", "--op", "sofmax"], "did you mean 'softmax'"),
        (["validate", "--dtype", "f23"], "unknown dtype"),
        (["validate", "--suite", "smok"], "did you mean 'smoke'"),
        (["validate", "--suite", "smoke", "--backend", "neno"], "did you mean 'neon'"),
        (["validate", "--shard", "0/2"], "I/N"),
        (["validate", "--jobs", "0"], "more than 0"),
        (["validate", "--timeout", "soon"], "not a number"),
        (["validate", "--filter", "("], "not a regular expression"),
        (["validate", "--op", "relu", "--filter", "nothing"], "no case matches"),
        (["validate", "--op", ""], "empty"),
        (["validate", "absent.cases"], "absent.cases"),
        (["validate", "bad.cases"], "bad.cases:2: add:"),
        (["validate", "wide.cases"], "UTF-16"),
        (["validate", "--case", "relu f32:2=bad.npy"], "bad.npy: not a .npy file"),
        (["validate", "--case", "relu f32:9999999999"], "--max-memory"),
        (["validate", "--case", "relu f32:2", "--plugin", "bad.cases"], "bad.cases"),
        (["validate", "--json", "absent/out.json"], "cannot write absent/out.json"),
        (["fuzz", "--gtest_repeat=2"], "a flag of assay validate"),
        (["list", "op"], "did you mean 'ops'"),
    ],
)
def test_bad_input_is_exit_2_with_its_cause(assay, arguments, cause):
    (assay.folder / "bad.cases").write_text("relu f32:2\nadd f32:2 f32:3\n")
    (assay.folder / "wide.cases").write_text("relu f32:2\n", encoding="utf-16")
    (assay.folder / "bad.npy").write_text("no array")
    assert cause in assay(*arguments, status=2).stderr


def test_the_released_sample_still_opens(assay):
    sample = assay.source / "tests/cli/format_1.cases"
    assert len(assay("list", "cases", sample, "--first-fill").stdout.splitlines()) == 9
    assay("validate", sample, "--backend", "reference")


def test_the_op_reference_is_current(assay):
    assert assay("list", "ops", "--markdown").stdout == (assay.source / "docs/ops.md").read_text()
