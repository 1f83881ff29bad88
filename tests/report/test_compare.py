"""assay compare, the regression gate."""

import random

import pytest


@pytest.fixture
def compare(assay, runs):
    def run(old, new, *options, status=0):
        paths = runs.write("old.json", old), runs.write("new.json", new)
        done = assay("compare", *paths, *options, status=status)
        return done.stdout + done.stderr

    return run


@pytest.mark.parametrize(
    ("median", "noise", "options", "status", "summary"),
    [
        (1000, 0.01, [], 0, "OK: 1 same"),
        (1030, 0.01, [], 0, "OK: 1 same"),
        (1030, 0.01, ["--threshold", "2"], 1, "REGRESSED: 1 slower"),
        (1100, 0.01, [], 1, "REGRESSED: 1 slower"),
        (1100, 0.01, ["--threshold", "15%"], 0, "OK: 1 same"),
        (800, 0.01, [], 0, "OK: 1 faster"),
        (1100, 0.6, [], 0, "OK: 1 inconclusive"),
    ],
)
def test_verdicts(compare, runs, median, noise, options, status, summary):
    old, new = runs.timed(4, 1000, noise), runs.timed(4, median, noise)
    assert summary in compare([old], [new], *options, status=status)


def test_a_slowdown_comes_with_its_size_and_interval(compare, runs):
    output = compare([runs.timed(4, 1000)], [runs.timed(4, 1250)], status=1)
    assert "+25.0% (+24.5% to +25.5%)   1 µs -> 1.25 µs" in output


def test_one_slowdown_is_found_among_many_noisy_timings(compare, runs):
    generator = random.Random(1)

    def run(slow):
        return [
            runs.result(
                size,
                samples_ns=[
                    generator.lognormvariate(7.5 if size == slow else 7, 0.1) for _ in range(15)
                ],
            )
            for size in range(300)
        ]

    output = compare(run(None), run(77), status=1)
    assert "REGRESSED: 1 slower," in output
    assert "slower         neon/relu_f32   relu f32:77 " in output


def test_too_few_samples_are_pointed_out(compare, runs):
    old, new = runs.timed(4, 1000, samples=3), runs.timed(4, 2000, samples=3)
    assert "no measurement could be judged" in compare([old], [new], status=2)
    assert "too few samples" in compare([old], [old], status=2)
    output = compare([old, runs.timed(5, 10)], [new, runs.timed(5, 10)])
    assert "1 of the timings have too few samples" in output
    assert "OK: 1 inconclusive, 1 same" in output


@pytest.mark.parametrize(
    ("count", "status", "summary"),
    [(10000, 0, "1 same"), (10100, 1, "1 slower"), (9900, 0, "1 faster")],
)
def test_instruction_counts_are_exact(compare, runs, count, status, summary):
    old = runs.timed(4, 1000, emulated=True, instructions=10000)
    new = runs.timed(4, 9000, emulated=True, instructions=count)
    assert summary in compare([old], [new], status=status)


def test_emulated_times_are_refused(compare, runs):
    old, new = runs.timed(4, 1000, emulated=True), runs.timed(4, 9000, emulated=True)
    assert "emulated" in compare([old], [new], status=2)
    native = runs.timed(5, 1000)
    output = compare([old, native], [new, native])
    assert "refusing to compare 1 emulated" in output
    assert "OK: 1 same" in output


@pytest.mark.parametrize(
    ("old", "new", "status", "summary"),
    [
        ({}, {"status": "fail"}, 1, "1 new failure"),
        ({}, {"status": "timeout"}, 1, "1 new failure"),
        (None, {"status": "crash"}, 1, "1 new failure"),
        ({"status": "unsupported"}, {"status": "fail"}, 1, "1 new failure"),
        ({"status": "fail"}, {"status": "fail"}, 0, "no changes"),
        ({}, {"status": "fail", "known": "accepted"}, 0, "no changes"),
        ({"status": "fail"}, {}, 0, "1 fixed"),
        ({}, None, 1, "1 lost coverage"),
        ({}, {"status": "unsupported"}, 1, "1 lost coverage"),
        ({}, {"vacuous": True}, 1, "1 lost coverage"),
        ({"median_ns": 5}, {}, 1, "1 lost coverage"),
        (None, {}, 0, "no changes"),
        ({"error_ratio": 0.1}, {"error_ratio": 0.8}, 0, "1 error growth"),
        ({"error_ratio": 0.001}, {"error_ratio": 0.004}, 0, "no changes"),
        ({"seed": 1}, {"case": "relu f32:4 fill=uniform seed=2"}, 0, "no changes"),
    ],
)
def test_correctness(compare, runs, old, new, status, summary):
    def run(fields):
        return [runs.result(1)] + ([] if fields is None else [runs.result(4, **fields)])

    assert summary in compare(run(old), run(new), status=status)


def test_a_failure_under_one_seed_is_not_hidden_by_another(compare, runs):
    new = [runs.result(seed=1), runs.result(seed=2, status="fail"), runs.result(seed=3)]
    assert "1 new failure" in compare([runs.result()], new, status=1)


def test_different_devices_are_compared_with_a_warning(compare, runs):
    output = compare([runs.timed(4, 1000, device="A")], [runs.timed(4, 1000, device="B")])
    assert "different devices: A, then B" in output
    assert "OK: 1 same" in output


def test_comparing_nothing_does_not_pass(compare, runs):
    assert "no results" in compare([], [runs.result()], status=2)
    assert "in common" in compare([runs.result(status="fail")], [runs.result(5)], status=2)


@pytest.mark.parametrize("threshold", ["-1", "nan", "five"])
def test_a_bad_threshold_is_refused(compare, runs, threshold):
    assert threshold in compare(
        [runs.result()], [runs.result()], f"--threshold={threshold}", status=2
    )


def test_times_cannot_be_judged_against_counts(compare, runs):
    counted = runs.result(4, instructions=1000, emulated=True)
    assert "with instruction counts" in compare([runs.timed(4, 1000)], [counted], status=2)


def test_vacuous_results_judge_nothing(compare, runs):
    vacuous = runs.result(vacuous=True)
    assert "only vacuous" in compare([vacuous], [vacuous, runs.result(5)], status=2)
    assert "fixed" not in compare([runs.result(status="fail")], [vacuous], status=2)


def test_an_incomplete_run_can_regress_but_not_pass(assay, runs):
    old = runs.write("old.json", [runs.result()])
    new = runs.write("new.json", [runs.result()], interrupted=True)
    assert "the new run is incomplete" in assay("compare", old, new, status=2).stderr
    assay("compare", new, old)
    new = runs.write("new.json", [runs.result(status="fail")], interrupted=True)
    assay("compare", old, new, status=1)


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        ({}, {"wrong_elements": 50}, "1 -> 50 wrong elements"),
        ({}, {"wrong_elements": 8}, "1 -> 8 wrong elements"),
        ({}, {"wrong_elements": 50, "seed": 9}, "1 -> 50 wrong elements"),
        ({}, {"wrong_elements": 50, "sampled": 100}, "1 -> 50 wrong elements"),
        ({}, {"status": "crash"}, "fail -> crash"),
        ({}, {"status": "timeout", "seed": 9}, "fail -> timeout"),
        ({}, {"error_ratio": 1e6}, "3 -> 1e+06 times the bound"),
        ({}, {"wrong_elements": 2, "error_ratio": 30}, None),
        ({}, {"wrong_elements": 8, "error_ratio": 1e6, "seed": 9}, None),
        ({}, {"wrong_elements": 8, "check_threads": 8}, None),
        ({"sampled": 100}, {"wrong_elements": 5000, "error_ratio": 1e6}, None),
        ({"wrong_elements": 50}, {}, None),
        ({"status": "crash"}, {"wrong_elements": 50}, None),
    ],
)
@pytest.mark.parametrize("known", ["", "accepted"])
def test_a_failure_that_got_worse(compare, runs, old, new, how, known):
    failure = runs.result(status="fail", wrong_elements=1, error_ratio=3, known=known)
    output = compare([failure | old], [failure | new], status=1 if how else 0)
    assert (how or "OK: no changes") in output


def test_a_gained_allowance_is_shown_once(compare, runs):
    def run(*allowances):
        return [runs.result(size, allowances=allowances) for size in (1, 2, 3)]

    output = compare(run("slack=2", "own_layout"), run("slack=10", "finite_only", "own_layout"))
    assert "slack=2 -> slack=10, finite_only\n" in output
    assert "OK: 1 new allowance " in output
    assert "no changes" in compare(run("slack=10", "finite_only"), run("slack=2"))


def test_an_algorithm_in_place_of_slack_is_no_loosening(compare, runs):
    def run(word):
        return [runs.result(allowances=[word], contract=word)]

    with_slack = [runs.result(allowances=["slack=16"])]
    assert "no changes" in compare(with_slack, run("algorithm=winograd4"))
    assert "1 loosened contract" in compare(with_slack, run("ulp=9"), status=1)
    assert "1 loosened contract" in compare([runs.result()], run("algorithm=winograd4"), status=1)


def test_a_check_that_the_first_release_did_not_see_as_vacuous_is_no_loss(assay, runs):
    old = runs.write("old.json", [runs.result(1), runs.result(2)], version="0.1.0")
    for allowances, status in [([], 0), (["slack=9"], 1)]:
        now = [runs.result(1), runs.result(2, vacuous=True, allowances=allowances)]
        assay("compare", old, runs.write("new.json", now), status=status)


def test_another_machines_tuning_is_no_change(compare, runs):
    assert "no changes" in compare([runs.result(tuning={"tile": 4})], [runs.result()], status=0)


def test_a_count_is_read_from_the_message_of_the_first_releases_file(compare, runs):
    old = runs.result(status="fail", known="tail", message="in place: 1 of 64 elements is wrong; x")
    new = runs.result(status="fail", known="tail", wrong_elements=50)
    assert "1 -> 50 wrong elements" in compare([old], [new], status=1)
