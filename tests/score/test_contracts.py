"""The score of contracts. ASSAY_SCORE_SEEDS sets how many seeds the correct kernels must pass."""

import os
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path

import pytest
from case_line import Case
from planted import without_op
from planted_past_contracts import BY_CLASS, BY_KERNEL, rejection_of
from rejection import FAILURES
from suggested import OTHER_WORDS, acceptable_words, without_numbers

SEEDS = range(1, 1 + int(os.environ.get("ASSAY_SCORE_SEEDS", "2")))
PLUGIN = "score_contracts"
FURTHER_CASES = Path(__file__).parent / "contracts" / "further.cases"
WINOGRAD = ("*winograd*", "*_transforms.conv2d")
WORDS = {
    *("domain", "domain.b", "ulp", "abs", "ulp.f16", "abs.f16"),
    *("exp.ulp", "rsqrt.ulp", "tanh.ulp", "erf.ulp", "log.ulp", "divide.ulp"),
    *("rounds=sum", "rounds=partials", "rounds=transforms", "rounds=normalized"),
    *("rounds=weighted", "rounds=exponentials", "rounds=scores", "rounds=gate"),
    *("operands=tf32", "operands=bf16", "operands=f16", "accumulator=f16", "accumulator=bf16"),
    *("algorithm=winograd2", "algorithm=winograd4"),
}

# To save time, this filter leaves out sums of 10,000 terms or more, whose turns take long, and the
# hundreds of small uniform products that look for wrong tails.
PRODUCT = "(matmul|fully_connected|conv2d)"
SHORT = r"( \w+:(scalar|\d{1,4}(x\d{1,4})*)(=\S+)?)*"
SETTINGS = r"( \w+=\S*)*$"
TELLING_CASES = "|".join(
    [
        "^(exp|log|sin|div|erf|tanh|sigmoid|silu|gelu|hard_swish|sqrt|rsqrt) ",
        rf"^(reduce_\w+|softmax|\w+_norm|attention){SHORT}{SETTINGS}",
        rf"^{PRODUCT}{SHORT}( \w+=\S*)* fill=[^u]\w*$",
        rf"^{PRODUCT} \w+:(\d{{1,2}}x)*\d{{3,4}}(x\d{{1,4}})*{SHORT}{SETTINGS}",
    ]
)


def contracts(assay, plugin=PLUGIN):
    """What each kernel declares."""
    lines = assay("list", "kernels", "--plugin", assay.plugin(plugin)).stdout.splitlines()[1:]
    rows = [line.split() for line in lines]
    return {row[1]: " ".join(word for word in row if "=" in word) for row in rows}


def kernels(assay, *globs, plugin=PLUGIN):
    return {name for name in contracts(assay, plugin) if any(fnmatch(name, glob) for glob in globs)}


def faulty_kernels(assay):
    return kernels(assay, "*") - kernels(assay, "correct.*", "undeclared.*")


def validated(assay, names, *arguments, status, plugin=PLUGIN):
    """The results of each kernel. None of them has threads, whose variants would only cost time."""
    selection = ("--plugin", assay.plugin(plugin), "--kernel", ",".join(sorted(names)))
    brief = ("--shrink", 0, "--threads", 1)
    by_kernel = defaultdict(list)
    for result in assay.results("validate", *selection, *brief, *arguments, status=status):
        if "kernel" in result:
            by_kernel[result["kernel"]].append(result)
    assert by_kernel.keys() == names
    return by_kernel


def on_listed_cases(assay, names, *arguments, status):
    """Winograd's kernels decline most cases, so they are offered all."""
    listed = ("--suite", "precommit", "--generate", 0, *arguments)
    winograd = names & kernels(assay, *WINOGRAD)
    by_kernel = {}
    if winograd:
        by_kernel |= validated(assay, winograd, *listed, status=status)
    if others := names - winograd:
        telling = (FURTHER_CASES, "--filter", TELLING_CASES)
        by_kernel |= validated(assay, others, *listed, *telling, status=status)
    return by_kernel


def failures(results):
    return [result for result in results if result["status"] in FAILURES]


def has_evidence(results):
    return any(result["status"] == "pass" and not result.get("vacuous") for result in results)


def assert_rejected_as_planted(by_kernel):
    reasons = {name: rejection_of(name).objection(own) for name, own in by_kernel.items()}
    mismatches = [f"{name}: {reason}" for name, reason in reasons.items() if reason]
    assert not mismatches, "\n".join(mismatches)


def test_each_word_has_a_correct_kernel_and_a_faulty_one(assay):
    declared = contracts(assay)
    for names in (kernels(assay, "correct.*"), faulty_kernels(assay)):
        assert {word for name in names for word in without_numbers(declared[name])} >= WORDS


def test_the_tables_name_only_kernels_that_exist(assay):
    faulty = faulty_kernels(assay)
    assert BY_CLASS.keys() == {name.partition(".")[0] for name in faulty}
    assert BY_KERNEL.keys() <= set(map(without_op, faulty))
    assert {f"undeclared.{name}" for name in OTHER_WORDS} <= kernels(assay, "undeclared.*")


@pytest.mark.parametrize("seed", SEEDS)
def test_winograd_passes(assay, seed):
    names = kernels(assay, "correct.winograd*")
    by_kernel = validated(assay, names, "--seed", seed, "--generate", 5, "--suggest", 0, status=0)
    assert {"correct.winograd2.conv2d", "correct.winograd4.conv2d"} <= names
    assert all(map(has_evidence, by_kernel.values()))


# One seed fewer, for the time that they take.
@pytest.mark.parametrize("seed", SEEDS[:-1] or SEEDS)
def test_the_correct_kernels_pass(assay, seed):
    names = kernels(assay, "correct.*") - kernels(assay, "correct.winograd*")
    by_kernel = on_listed_cases(assay, names, "--seed", seed, "--suggest", 0, status=0)
    assert all(map(has_evidence, by_kernel.values()))


def test_each_fails_without_its_contract_and_is_offered_one(assay):
    declared = contracts(assay)
    by_kernel = on_listed_cases(assay, kernels(assay, "undeclared.*"), "--suggest", 300, status=1)
    assert {twin for twin, results in by_kernel.items() if not failures(results)} == set()

    unexpected = {}
    for twin, results in by_kernel.items():
        name = twin.removeprefix("undeclared.")
        suggested = failures(results)[0].get("suggested_contract", "")
        if without_numbers(suggested) not in acceptable_words(name, declared[f"correct.{name}"]):
            unexpected[twin] = failures(results)[0]["suggestion"]
    assert not unexpected


def test_the_faulty_kernels_fail_for_their_faults(assay):
    by_kernel = on_listed_cases(assay, faulty_kernels(assay), "--suggest", 0, status=1)
    assert_rejected_as_planted(by_kernel)


def test_no_contract_is_offered_for_a_gross_fault(assay):
    gross = kernels(
        assay,
        *("lost_term.split_k.*", "lost_term.tf32.matmul", "lost_term.two_passes.*"),
        *("edge_tile.*", "in_domain.at_zero.*", "in_domain.in_a_band.*"),
    )
    for name, results in on_listed_cases(assay, gross, "--suggest", 300, status=1).items():
        failure = failures(results)[0]
        assert "This looks like a real fault" in failure["suggestion"], name
        assert not failure.get("suggested_contract"), name


def suits_winograd(case):
    is_dense = case.op == "conv2d_transpose" or case.numbers("stride") == [1, 1]
    return is_dense and case.shapes[1][1:3] == [3, 3] and case.types[0] in ("f32", "f16", "bf16")


def test_winograd_hides_no_fault_of_a_convolution(assay):
    ops = ("*.conv2d", "*.depthwise_conv2d", "*.conv2d_transpose")
    faulty = kernels(assay, *ops, plugin="score") - kernels(assay, "correct.*", plugin="score")
    # The word changes nothing for other filters.
    listed = ("--generate", 0, "--suggest", 0, "--filter", r"^\S+ \S+ \S+:\d+x3x3x")

    def caught(*contract):
        """The kernels that fail, and those that fail where the word widens the bound."""
        by_kernel = validated(assay, faulty, *listed, *contract, status=1, plugin="score")
        failed = [failure for results in by_kernel.values() for failure in failures(results)]
        widened = [failure for failure in failed if suits_winograd(Case(failure["case"]))]
        return {failure["kernel"] for failure in failed}, {failure["kernel"] for failure in widened}

    _, on_dense_filters = caught()
    assert len(on_dense_filters) >= 12
    for algorithm in ("winograd2", "winograd4"):
        anywhere, where_widened = caught("--contract", f"*conv2d*: algorithm={algorithm}")
        assert anywhere == faulty, algorithm
        assert on_dense_filters <= where_widened, algorithm
