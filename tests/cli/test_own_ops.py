"""--ops: a user's ops in the stock program."""

import subprocess

import pytest


@pytest.fixture
def ops(assay):
    return ("--ops", assay.plugin("softsign_ops"))


def kernel(assay, fault=""):
    source = (assay.source / "examples/own_op/softsign_kernel.c").read_text()
    end = "  return ASSAY_OK;\n}\n\nconst"
    assert end in source
    (assay.folder / "kernel.c").write_text(source.replace(end, fault + end))
    return ("--plugin", assay.compile("kernel.so", assay.folder / "kernel.c"))


def test_an_op_is_validated_fuzzed_benchmarked_and_documented(assay, ops):
    plugin = kernel(assay)
    assert "unknown op 'softsign'" in assay("validate", *plugin, status=2).stderr
    results = assay.results("validate", *ops, *ops, *plugin)
    assert {each["status"] for each in results} == {"pass"}
    assert len(results) > 50
    assert len(assay.results("fuzz", *ops, *plugin, "--count", 40)) == 40
    timed = assay.results("bench", *ops, *plugin, "--ceilings", "none", "--repetitions", 3)
    assert timed[0]["case"].startswith("softsign f32:512x1024")
    assert "7u" in assay("list", "ops", *ops, "--op", "softsign", "--markdown").stdout
    [golden] = assay.results("validate", *ops, "--op", "softsign", "--backend", "reference")
    assert golden["kernel"] == "oracle"


def test_a_reproducer_loads_the_ops_again(assay, ops):
    plugin = kernel(assay, "if (count > 4) y[4] = 2;")
    [result] = assay.results(
        "validate", *ops, *plugin, "--case", "softsign f32:40 fill=uniform", status=1
    )
    assert result["shrunk"] == "softsign f32:5 fill=uniform"
    assert subprocess.run(result["repro"], shell=True, capture_output=True).returncode == 1


def test_other_files_are_refused_with_the_cause(assay):
    stale = (
        "const unsigned assay_ops_interface[3] = {0}; void assay_ops(void) { __builtin_trap(); }"
    )
    (assay.folder / "stale.c").write_text(stale)
    for path, cause in [
        ("absent.so", "cannot load absent.so"),
        ("stale.c", "cannot load stale.c"),
        (assay.plugin("timed"), "takes --plugin"),
        (assay.compile("stale.so", assay.folder / "stale.c").name, "another release"),
    ]:
        assert cause in assay("list", "suites", "--ops", path, status=2).stderr
