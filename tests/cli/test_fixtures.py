"""The examples of users' own GoogleTest and Google Benchmark binaries, on kernels of this test."""

import json
import re
import subprocess

TAIL_FAULT = "if (count % 16 >= 7 || count == 1024) y[count - 1] = -1;"


def run(assay, name, *arguments, status):
    done = subprocess.run(
        [assay.build / "tests" / name, *arguments], cwd=assay.folder, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout[-4000:] + done.stderr[-4000:]
    return done


def test_a_suite_gives_the_cases_that_the_program_runs(assay, relu_plugin):
    relu_plugin()
    output = run(assay, "gtest_fixture", "--gtest_filter=Precommit/*", status=0).stdout
    listed = assay("list", "cases", "--op", "relu", "--dtype", "f32").stdout.splitlines()
    assert f"[  PASSED  ] {len(listed)} tests" in output


def test_each_failed_test_prints_its_smallest_case_and_reproducer(assay, relu_plugin):
    relu_plugin(TAIL_FAULT)
    output = run(assay, "gtest_fixture", "--gtest_filter=Mine/*", status=1).stdout
    failures = int(re.search(r"(\d+) FAILED TESTS", output)[1])
    assert output.count("smallest failing case:  relu f32:") == failures
    assert "smallest failing case:  relu f32:7 " in output
    reproducer = re.search(r".* validate --case .*", output)
    again = subprocess.run(reproducer[0], shell=True, cwd=assay.folder, capture_output=True)
    assert again.returncode == 1


def test_a_missing_kernel_is_no_pass(assay):
    assert "relu.so" in run(assay, "gtest_fixture", status=1).stdout
    assert "relu.so" in run(assay, "benchmark_fixture", status=2).stderr


def test_a_benchmark_has_a_time_only_if_its_kernel_is_right(assay, relu_plugin):
    relu_plugin(TAIL_FAULT)
    done = run(assay, "benchmark_fixture", "--benchmark_format=json", status=1)
    written = json.loads(done.stdout)
    runs = {each["name"].split()[1]: each for each in written["benchmarks"]}
    assert runs.keys() == {"f32:512x1024", "f32:65536"}
    [error] = [text for name, text in written["context"].items() if "f32:1024 " in name]
    assert "smallest failing case:  relu f32:7 " in error
    assert runs["f32:65536"]["real_time"] > 0
    assert runs["f32:65536"]["bytes_per_second"] > 0


def test_google_benchmarks_flags_apply(assay, relu_plugin):
    relu_plugin()
    one = "--benchmark_filter=f32:1024 "
    assert (
        "_median"
        in run(assay, "benchmark_fixture", one, "--benchmark_repetitions=3", status=0).stdout
    )
    run(assay, "benchmark_fixture", "--benchmark_list_tests", status=0)
    run(assay, "benchmark_fixture", "--benchmark_filter=none", status=2)
