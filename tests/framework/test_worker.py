"""Kernels that misbehave cost one result each, and are described in the user's terms."""

import json
import os
import platform
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

CASE = ["--case", "add f32:3x7 f32:3x7 fill=uniform", "--shrink", "0", "--jobs", "1"]
VECTORS = ["--case", "add f32:7 f32:7 fill=uniform", "--shrink", "0", "--jobs", "1"]

HOST_VERDICTS = {
    "reads_past_end": ("crash", "read 4 bytes past the end of input b"),
    "declares_overread": ("pass", ""),
    "exceeds_overread": ("crash", "read 20 bytes past the end of input b (overread_bytes is 16)"),
    "reads_before_start": ("crash", "read 4 bytes before the start of input a"),
    "writes_past_end": ("crash", "wrote 4 bytes past the end of output y"),
    "writes_before_start": ("fail", "wrote 8 bytes before the start of output y"),
    "writes_in_gap": ("fail", "wrote in a gap between the rows of output y"),
    "changes_input": ("fail", "changed input a, first at element 1"),
    "needs_alignment": ("pass", ""),
    "reads_in_prepare": ("crash", "only constant inputs have data in prepare"),
    "aborts": ("crash", "abort (SIGABRT) in run\nit printed:\n  last words"),
    "exits": ("crash", "exited with status 0"),
    "is_killed": ("crash", "SIGKILL"),
    "overflows_stack": ("crash", "overflowed the stack"),
    "sends_garbage": ("crash", "garbage"),
    "hangs": ("timeout", "no answer in 1 s"),
    "hangs_printing": ("timeout", "still here"),
    "chatters": ("pass", ""),
    "reports_error": ("fail", "run failed: out of luck"),
    "correct": ("pass", ""),
}


def assert_verdicts(results, expected):
    assert {each["kernel"]: each["status"] for each in results} == {
        kernel: status for kernel, (status, _) in expected.items()
    }
    for result in results:
        assert expected[result["kernel"]][1] in result.get("message", "")


def test_host_faults(assay):
    plugin = assay.plugin("unruly")
    results = assay.results("validate", *CASE, "--plugin", plugin, "--timeout", 1, status=1)
    assert_verdicts(results, HOST_VERDICTS)


def test_faults_of_aarch64_code(assay):
    assay.need_aarch64()
    source = assay.source / "tests" / "plugins" / "unruly.c"
    plugin = assay.compile("arm.so", source, compiler="aarch64-linux-gnu-gcc")
    results = assay.results("validate", *CASE, "--plugin", plugin, "--timeout", 1, status=1)
    assert_verdicts(results, HOST_VERDICTS)
    assert results[0].get("emulated", False) == (platform.machine() != "aarch64")


@pytest.mark.parametrize("copied", [False, True])
def test_opencl_faults(assay, copied):
    selection = ["--plugin", assay.plugin("unruly_opencl"), "--device", "PoCL"]
    kernels = ["--kernel", "*_past_end,changes_input,correct"]
    env = {"ASSAY_OPENCL_COPY": "1"} if copied else {}
    results = assay.results("validate", *VECTORS, *selection, *kernels, status=1, env=env)
    unguarded = ("pass", "")
    assert_verdicts(
        results,
        {
            "reads_past_end": unguarded if copied else HOST_VERDICTS["reads_past_end"],
            "writes_past_end": ("fail", "wrote 4 bytes past the end of"),
            "changes_input": HOST_VERDICTS["changes_input"],
            "correct": ("pass", ""),
        },
    )


def test_oclgrind_findings_are_failures(assay):
    assay.need_oclgrind()
    selection = ["--plugin", assay.plugin("unruly_opencl"), "--kernel", "r*,correct"]
    results = assay.results("validate", *VECTORS, *selection, "--sanitize", status=1)
    assert_verdicts(
        results,
        {
            "reads_past_end": ("fail", "Invalid read of size 4"),
            "races": ("fail", "data race"),
            "reads_uninitialised": ("fail", "Uninitialized value"),
            "correct": ("pass", ""),
        },
    )
    assert "--sanitize" in results[0]["repro"]


def test_oclgrind_accepts_scratch_that_grows_from_case_to_case(assay):
    assay.need_oclgrind()
    cases = [f"--case=add f32:{size} f32:{size} fill=uniform" for size in (3, 50, 200)]
    selection = ["--plugin", assay.plugin("unruly_opencl"), "--kernel", "uses_scratch"]
    assay("validate", *cases, *selection, "--sanitize", "--jobs", 1, "--shrink", 0)


@pytest.mark.parametrize("shape", ["0x7", "3x0", "scalar", "1x1", "300x700", "2x1x3x1x2x1x2x3"])
def test_any_shape_reaches_the_kernel_and_comes_back(assay, shape):
    case = f"add f32:{shape} f32:{shape} fill=uniform"
    assay("validate", "--case", case, "--plugin", assay.plugin("unruly"), "--kernel", "correct")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_no_worker_outlives_assay(assay, how):
    pid_file = assay.folder / "pid"
    output = assay.folder / "out.json"
    selection = ["--plugin", assay.plugin("unruly"), "--kernel", "hangs", "--json", output]
    process = subprocess.Popen(
        [assay.program, "validate", *CASE, *selection],
        env={**os.environ, "UNRULY_PID_FILE": str(pid_file)},
    )
    wait_until(lambda: pid_file.exists() and pid_file.read_text().endswith("\n"))
    worker = int(pid_file.read_text())
    assert is_running(worker)
    process.send_signal(how)
    assert process.wait(30) == (-how if how == signal.SIGKILL else 130)
    wait_until(lambda: not is_running(worker))
    assert not output.exists() or json.loads(output.read_text())["results"] == []


def replay_command(assay, kernel, status):
    selection = ["--plugin", assay.plugin("unruly"), "--kernel", kernel]
    done = assay("validate", *CASE, *selection, status=status, env={"ASSAY_RECORD": "recorded"})
    return shlex.split(done.stderr.splitlines()[0].removeprefix("replay: "))


@pytest.mark.parametrize(("kernel", "fails"), [("correct", False), ("changes_input", True)])
def test_a_recorded_case_replays(assay, kernel, fails):
    command = replay_command(assay, kernel, int(fails))
    done = subprocess.run(command, cwd=assay.folder, capture_output=True, text=True, check=False)
    assert done.returncode == int(fails)
    assert ("changed input a" in done.stderr) == fails


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs the package gdb")
def test_gdb_stops_in_the_kernel(assay):
    command = ["gdb", "-batch", "-ex", "run", "-ex", "backtrace", "--args"]
    command += replay_command(assay, "reads_past_end", 1)
    done = subprocess.run(command, cwd=assay.folder, capture_output=True, text=True, check=False)
    assert "SIGSEGV" in done.stdout
    assert " in run " in next(line for line in done.stdout.splitlines() if line.startswith("#0"))


def test_printing_can_be_shown(assay):
    arguments = ["validate", *CASE, "--plugin", assay.plugin("unruly"), "--kernel", "chatters"]
    assert "1999" not in assay(*arguments).stderr
    assert "1999" in assay(*arguments, env={"ASSAY_SHOW_OUTPUT": "1"}).stderr
