"""assay accuracy, on the kernels of plugins/approximations.c."""

import csv
import math
import re
import shlex
import signal
import subprocess
import time

import numpy
import pytest


@pytest.fixture
def select(assay):
    return lambda kernels: ["--plugin", assay.plugin("approximations"), "--kernel", kernels]


def contract_in(output):
    [line] = re.findall(r"^contract: (.*)$", output, re.MULTILINE)
    return line


def words_of(line):
    return dict(word.split("=") for word in line.split())


def test_it_measures_ulps_at_the_true_value(assay, select):
    [result] = assay.results("accuracy", *select("tanh_pade"), "--dtype", "bf16")
    accuracy = result["accuracy"]
    assert accuracy["inputs"] == 65536 and accuracy["exhaustive"]
    worst = accuracy["worst"]["ulp"]
    assert worst["expected"] == pytest.approx(math.tanh(worst["x"]))
    ulp = 2.0 ** (math.floor(math.log2(abs(worst["expected"]))) - 7)
    assert worst["error"] == pytest.approx(abs(worst["got"] - worst["expected"]) / ulp)

    x = numpy.linspace(0, 3, 1000)
    of_formula = abs(x * (27 + x * x) / (27 + 9 * x * x) - numpy.tanh(x)).max()
    assert accuracy["worst"]["abs"]["error"] == pytest.approx(of_formula, abs=2**-8)
    assert result["median_ns"] > 0 and accuracy["timed_elements"] == 65536


def test_a_right_kernel_needs_no_contract_and_its_flushing_is_set_apart(assay, select):
    output = assay("accuracy", *select("exp_flushing"), "--json", "a.json").stdout
    assert contract_in(output) == "none needed"
    assert "the derived bound holds" in output
    assert "-inf -> 0" in output and "nan -> nan" in output
    accuracy = assay.read("a.json")["results"][0]["accuracy"]
    assert accuracy["worst"]["ulp"]["error"] <= 1 and accuracy["flushed"] > 1000


@pytest.mark.parametrize(
    ("kernel", "keys"),
    [
        ("exp_fast", "domain ulp"),
        ("exp_coarse", "domain ulp.bf16 ulp.f32"),
        ("exp_fast_tail", "domain ulp"),
        ("sigmoid_by_tanh", "abs"),
        ("relu_dropping_nan", "domain"),
        ("rsqrt_magic", "domain ulp"),
        ("log_fast", "domain abs"),
        ("tanh_q8", "ulp"),
        ("div_coarse", "ulp"),
        ("pow_by_exp", "domain domain.b ulp"),
    ],
)
def test_validate_passes_under_the_least_words(assay, select, kernel, keys):
    output = assay("accuracy", *select(kernel)).stdout
    assert " ".join(words_of(contract_in(output))) == keys
    [option] = re.findall(r"^--contract .*$", output, re.MULTILINE)
    check = ["validate", *select(kernel), "--generate", 0, "--shrink", 0, "--suggest", 0]
    assay(*check, status=1)
    assay(*check, *shlex.split(option), "--seed", 7)


def test_a_limit_is_the_last_right_float(assay, select):
    domain = words_of(contract_in(assay("accuracy", *select("floor_by_cast")).stdout))["domain"]
    assert [numpy.float32(limit) for limit in domain.split(",")] == [-(2**31), 2**31 - 128]


def test_it_stays_within_a_declared_domain_and_says_whether_the_contract_holds(assay, select):
    # The first would crash outside.
    output = assay("accuracy", *select("exp_declared")).stdout
    assert "'domain=-80,80 ulp=2000' holds" in output
    assert contract_in(output) == "domain=-80,80"
    output = assay("accuracy", *select("exp_boastful")).stdout
    assert "'domain=-80,80 ulp=20' does not hold" in output
    assert 20 < float(words_of(contract_in(output))["ulp"]) < 2000


@pytest.mark.parametrize(
    ("kernel", "fault"),
    [
        ("faulty_at_ten", "x = 10: got 33"),
        ("faulty_coarse_at_ten", "x = 10: got 33"),
        ("faulty_slightly", "x = -20.5: got"),
        ("faulty_stretch", "from x = 4 to 7.9999995"),
        ("faulty_relu", "wrong on the op's usual values"),
    ],
)
def test_no_contract_covers_a_likely_fault(assay, select, kernel, fault):
    output = assay("accuracy", *select(kernel)).stdout
    assert re.search(f"likely fault .*{fault}", output)
    assert "contract:" not in output and "--contract" not in output
    if "ten" in kernel:
        assert re.search(f"worst ulp .*{fault}", output)


def test_a_case_line_gives_parameters_and_a_shape(assay, select):
    results = assay.results(
        "accuracy", *select("gelu_quick"), "--case", "gelu f32:8 approximate=tanh"
    )
    assert [each["accuracy"]["function"] for each in results] == ["gelu f32 approximate=tanh"]
    [found] = assay.results("accuracy", *select("exp_rows_of_8"))
    [given] = assay.results("accuracy", *select("exp_rows_of_5"), "--case", "exp bf16:40x5")
    assert found["accuracy"]["inputs"] == given["accuracy"]["inputs"] == 65536


@pytest.mark.parametrize(
    ("kernel", "more", "cause"),
    [
        ("not_elementwise", [], "not softmax"),
        ("exp_libm", ["--dtype", "f16"], "nothing to measure"),
        ("exp_libm", ["--case", "exp f16:4"], "nothing to measure"),
        ("exp_rows_of_5", [], "declines every dtype and shape"),
    ],
)
def test_nothing_to_measure_is_bad_input(assay, select, kernel, more, cause):
    assert cause in assay("accuracy", *select(kernel), *more, status=2).stderr


def test_a_crash_a_hang_and_an_unwritten_output_fail(assay, select):
    results = assay.results("accuracy", *select("broken_*"), "--timeout", 1, status=1)
    crash, hang, *unwritten = results
    assert crash["status"] == "crash" and "on x = 1000:" in crash["message"]
    assert hang["status"] == "timeout"
    assert [each["dtype"] for each in unwritten] == ["f32", "bf16", "qasymm8"]
    assert all("was not written" in each["message"] for each in unwritten)

    assert "on x = 1000:" in assay(*shlex.split(crash["repro"])[1:], status=1).stdout
    rerun = assay("validate", "--rerun-failed", "results.json", status=2)
    assert "failed in a sweep" in rerun.stderr


def test_ctrl_c_ends_an_exhaustive_sweep(assay, select):
    command = [assay.program, "accuracy", *select("exp_libm"), "--exhaustive", "--json", "a.json"]
    with subprocess.Popen(command, cwd=assay.folder, stdout=subprocess.DEVNULL) as process:
        while not (assay.folder / "a.json").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == 130
    assert assay.read("a.json")["context"]["interrupted"]


def test_reports_keep_measurements_apart_from_passes(assay, select):
    assay("accuracy", *select("faulty_at_ten,exp_coarse"), "--dtype", "bf16", "--json", "a.json")
    assert assay.verdict("a.json") == "Measured"
    summary = (assay.folder / "verdict.md").read_text()
    assert "has a likely fault" in summary and "| `approximations/exp_coarse` |" in summary
    assay("compare", "a.json", "a.json")

    # The very line of the measurements.
    case = ["--case", "exp bf16:65536 fill=uniform"]
    assay("validate", *select("exp_coarse"), *case, "--json", "v.json", status=1)
    assay("report", "v.json", "a.json", "-o", "all.json", "-o", "all.csv")
    assert assay.verdict("all.json") == "Failed"
    merged = [each["accuracy"] for each in assay.read("all.json")["results"] if "accuracy" in each]
    assert merged == [each["accuracy"] for each in assay.read("a.json")["results"]]
    with (assay.folder / "all.csv").open() as file:
        assert sum("ulp" in row["accuracy"] for row in csv.DictReader(file)) == 2
