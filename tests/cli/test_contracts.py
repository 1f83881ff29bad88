"""Contracts as users give them, and what runs, results and comparisons make of them."""

import re
import shlex

import pytest

LISTED = ("--generate", 0, "--shrink", 0)
EXP = ("--case", "exp f32:100 fill=uniform")
BARE = """// op: exp
// dtypes: f32
// kernel: rough
// {}
// args: x, y
// global: size(y)
kernel void rough(global const float* x, global float* y) {{
  y[get_global_id(0)] = exp(x[get_global_id(0)]) * (1 + 0x1p-17f);
}}
"""


@pytest.fixture
def select(assay):
    return lambda kernels: ("--plugin", assay.plugin("approximate"), "--kernel", kernels)


def test_the_option_adds_to_the_kernels_own_contract(assay, select):
    assay("validate", *select("rough_declared"), *EXP, status=1)
    options = ("--contract", "rough*: ulp=130", "--contract", "approximate/rough_d*: domain=-9,9")
    (result,) = assay.results("validate", *select("rough_declared"), *EXP, *options)
    assert result["contract"] == "domain=-9,9 ulp=130"
    assert result["allowances"] == ["domain=-9,9", "ulp=130"]
    (result,) = assay.results(
        "validate", *select("rough_declared"), *EXP, "--contract", "*: ulp=1", status=1
    )
    assert result["contract"] == "ulp=16"


@pytest.mark.parametrize(
    "words", ["Domain = -9 , 9\tULP=130", "domain.x=-9,9, ulp=1.3e2", " ulp=130 domain=-9,+9 "]
)
def test_a_contract_as_it_is_typed(assay, select, words):
    (result,) = assay.results("validate", *select("rough"), *EXP, "--contract", f"rough:{words}")
    assert result["contract"] == "domain=-9,9 ulp=130"


@pytest.mark.parametrize(
    "option, cause",
    [
        ("rough: upl=4", "unknown word 'upl'; did you mean 'ulp'?"),
        ("rough: log.ulp=4", "'log.ulp' means nothing for this op; did you mean 'exp.ulp'?"),
        ("rough: rounds=sum", "exp takes: domain=LO,HI ulp=N abs=E exp.ulp=N"),
        ("rough: domain.y=0,1", "did you mean 'domain.x'?"),
        ("rough: domain=1,0", "the lower one first"),
        ("rough: domain=nan,0", "must be numbers"),
        ("rough: domain=1", "two limits"),
        ("rough: ulp=-1", "from 0 up"),
        ("rough: abs=inf", "finite"),
        ("rough: ulp", "one number"),
        ("rough: ulp=4 ulp=8", "two different values"),
        ("ruogh: ulp=4", "unknown kernel 'ruogh'; did you mean 'rough'?"),
        ("ulp=4", "expected 'KERNEL_GLOB: WORDS'"),
        ("rough:", "expected 'KERNEL_GLOB: WORDS'"),
    ],
)
def test_a_wrong_contract_is_refused(assay, select, option, cause):
    assert cause in assay("validate", *select("rough"), *EXP, "--contract", option, status=2).stderr


def test_words_need_suit_only_the_kernels_that_run(assay, select):
    option = ("--contract", "*: exp.ulp=130")
    assay("validate", *select("rough,relu"), *EXP, *option)
    done = assay("validate", *select("rough,relu"), *EXP, "--case", "relu f32:3", *option, status=2)
    assert "--contract for relu: 'exp.ulp' means nothing" in done.stderr


def test_a_bare_file_has_a_contract(assay):
    def run(line, status):
        (assay.folder / "rough.cl").write_text(BARE.format(line), newline="\r\n")
        return assay("validate", "--plugin", "rough.cl", *EXP, "--suggest", 0, status=status)

    assert "Allowed ulp=140: rough/rough" in run("Contract: ulp=140", 0).stdout
    run("Contract: the caller aligns x", 1)
    assert "did you mean 'contract'?" in run("contracts: ulp=140", 2).stderr
    assert "the contract of rough: unknown word 'fast'" in run("contract: fast", 2).stderr


def test_a_kernel_never_meets_a_value_outside_its_domain(assay, select):
    assay("validate", *select("fussy"), "--generate", 100)
    assay("fuzz", *select("fussy"), "--count", 100)
    assay(
        "bench", *select("fussy"), "--case", "relu f32:9", "--repetitions", 3, "--ceilings", "none"
    )
    cases = ("--case", "relu f32:2=-2.5,300", "--case", "relu f32:2=1,301")
    inside, outside = assay.results("validate", *select("fussy"), *cases)
    assert (inside["status"], outside["status"]) == ("pass", "unsupported")
    assert "holds 301, which is outside the kernel's domain" in outside["message"]


def test_a_domain_hides_no_fault_within_it(assay, select):
    option = ("--contract", "*: domain=-87,88")
    assay("validate", *select("saturating"), *LISTED, *option)
    results = assay.results("validate", *select("hole"), *LISTED, *option, status=1)
    assert all("for x = 10" in each["message"] for each in results if each["status"] == "fail")


def test_a_contract_that_checks_nothing_is_no_pass(assay, select):
    done = assay("validate", *select("rough"), *EXP, "--contract", "*: abs=10", status=2)
    assert "vacuous" in done.stderr


def test_reproducers_and_reruns_keep_the_contract(assay, select):
    option = ("--contract", "rough: ulp=2 domain=4,5")
    (failure,) = assay.results("validate", *select("rough"), *EXP, *option, status=1)
    (assay.folder / "results.json").rename(assay.folder / "first.json")
    rerun = ("validate", *select("rough"), "--rerun-failed", "first.json")
    for command in (shlex.split(failure["repro"])[1:], rerun):
        (again,) = assay.results(*command, status=1)
        assert again["contract"] == "domain=4,5 ulp=2"
    assay(*rerun, "--contract", "rough: ulp=130")


@pytest.mark.parametrize(
    "kernel, least",
    [
        ("saturating", "domain=-inf,88"),
        ("rough", "ulp=160"),
        ("rough_declared", "ulp=160"),
        ("by_tanh", "abs=[23]e-08"),
        ("positives", "domain=0,inf"),
    ],
)
def test_a_failure_suggests_the_least_contract(assay, select, kernel, least):
    done = assay("validate", *select(kernel), *LISTED, "--json", "red.json", status=1)
    failures = [each for each in assay.read("red.json")["results"] if each["status"] == "fail"]
    (line,) = {each["suggested_contract"] for each in failures}
    assert re.fullmatch(least, line)
    assert f"--contract '{kernel}: {line}'" in done.stdout
    assay("validate", *select(kernel), "--generate", 100, "--contract", f"{kernel}: {line}")


@pytest.mark.parametrize("kernel", ["hole", "stray"])
def test_a_real_fault_gets_no_contract(assay, select, kernel):
    done = assay("validate", *select(kernel), *LISTED, status=1)
    assert f"No contract covers the failures of approximate/{kernel}" in done.stdout
    assert "looks like a real fault" in done.stdout


def test_known_failures_and_suggest_0_get_no_suggestion(assay, select):
    (assay.folder / "known.txt").write_text("approximate/rough # it is rough\n")
    for options, status in ((("--known", "known.txt"), 0), (("--suggest", 0), 1)):
        assert (
            "ontract"
            not in assay("validate", *select("rough"), *EXP, *options, status=status).stdout
        )


@pytest.mark.parametrize(
    "old, new, shown",
    [
        ("ulp=4", "ulp=8", "ulp=4 -> ulp=8"),
        ("ulp=4", "ulp=4 abs=1e-9", "abs=1e-09"),
        ("domain=-9,9", "domain=-9,8", "domain=-9,9 -> domain=-9,8"),
        ("ulp.f32=4", "ulp=4", "ulp=4"),
        ("ulp=8", "ulp=4", None),
        ("ulp=4", "ulp.f32=4", None),
        ("domain=-9,8 abs=1e-9", "domain=-9,9", None),
    ],
)
def test_compare_fails_a_loosened_contract(assay, select, old, new, shown):
    for name, words in (("old.json", old), ("new.json", new)):
        case = ("--case", "relu f32:9 fill=uniform")
        assay("validate", *select("relu"), *case, "--contract", f"relu: {words}", "--json", name)
    done = assay("compare", "old.json", "new.json", status=1 if shown else 0)
    assert ("1 loosened contract" in done.stdout) == bool(shown)
    assert (shown or "") in done.stdout
    assert "new allowance" not in done.stdout


def test_a_build_with_a_looser_contract_fails_against_the_old(assay):
    source = (assay.source / "examples/approximate/fast_exp.c").read_text()
    for name, words in (("old", "ulp=400"), ("new", "ulp=500")):
        (assay.folder / "exp.c").write_text(
            source.replace('contract = ""', f'contract = "{words}"')
        )
        assay.compile(f"{name}.so", assay.folder / "exp.c", "-lm")
    timing = (*EXP, "--repetitions", 3, "--ceilings", "none")
    done = assay("bench", "--plugin", "new.so", "--against", "old.so", *timing, status=1)
    assert "ulp=400 -> ulp=500" in done.stdout
