"""The CUDA target's own logic, on a stand-in for the driver. It says nothing of real devices."""

import os

import pytest

QUICKLY = ("--shrink", 0, "--suggest", 0)

FAKE_SANITIZER = """#!/bin/sh
export FAKE_SANITIZER_TOOL=$2
[ "$2" != "$FAKE_TOOL_WITHOUT_ROOM" ] || export FAKE_NO_ROOM=1
while [ "$1" != env ]; do shift; done
exec "$@"
"""


@pytest.fixture
def plugin(assay, monkeypatch):
    folder = assay.build / "tests" / "fake_cuda"
    if not folder.exists():
        pytest.skip("the stand-in for the driver is not built")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    return ["--plugin", folder / "kernels.so"]


def on(kernel, *sizes):
    cases = [word for size in sizes for word in ("--case", f"neg f32:{size} fill=uniform")]
    return ["--kernel", kernel, *cases]


def test_the_device_is_listed(assay, plugin):
    row = next(line for line in assay("list", "devices").stdout.splitlines() if "Fake GPU" in line)
    assert row.split()[2:] == ["gpu", "sm_11", "CUDA", "12.4"]


def test_without_a_device_the_run_is_refused(assay, plugin):
    done = assay("validate", *plugin, status=2, env={"FAKE_NO_DEVICE": "1"})
    assert "there is no CUDA device; the driver says: no device is detected" in done.stderr


@pytest.mark.parametrize("kernel", ["plain", "forked_and_joined", "waits_for_device"])
@pytest.mark.parametrize("env", [{}, {"FAKE_NO_MAPPING": "1"}])
def test_a_right_kernel_passes(assay, plugin, kernel, env):
    results = assay.results("validate", *plugin, *on(kernel, 0, 1, 37, 300_001), env=env)
    assert [(each["status"], each["device"]) for each in results] == [("pass", "Fake GPU")] * 4


@pytest.mark.parametrize("kernel", ["never_awaited", "does_not_wait"])
def test_work_on_another_stream_fails(assay, plugin, kernel):
    # A busy machine can outlast the gate once, and that run then shows nothing.
    results = assay.results("validate", *plugin, *on(kernel, 5, 6, 7), *QUICKLY, status=1)
    messages = [each["message"] for each in results if each["status"] != "pass"]
    assert all(message.startswith("on a busy stream") for message in messages)


def test_work_on_another_stream_gets_no_time(assay, plugin):
    arguments = ["bench", *plugin, *on("never_awaited", 64), "--repetitions", 1, "--cold"]
    [result] = assay.results(*arguments, status=1)
    assert "median_ns" not in result


def test_a_lost_context_costs_one_result(assay, plugin):
    selection = [*on("reads_past_odd_ends", 8, 9, 10), "--jobs", 1]
    results = assay.results("validate", *plugin, *selection, *QUICKLY, status=1)
    assert [each["status"] for each in results] == ["pass", "crash", "pass"]
    assert "unmapped device memory" in results[1]["message"]


@pytest.mark.parametrize("env", [{}, {"FAKE_NO_MAPPING": "1"}])
def test_canaries_tell_of_a_stray_write(assay, plugin, env):
    selection = [*plugin, *on("writes_past_end", 9), *QUICKLY]
    [result] = assay.results("validate", *selection, status=1, env=env)
    assert result["message"] == "wrote 4 bytes past the end of output y"


@pytest.mark.parametrize("cache", [[], ["--cold"]])
def test_a_time_is_the_devices(assay, plugin, cache):
    [result] = assay.results("bench", *plugin, *on("slow", 64), "--repetitions", 3, *cache)
    assert result["median_ns"] >= 3e6
    assert "python_ns" not in result


def test_a_kernel_that_waits_for_the_device_is_timed(assay, plugin):
    [result] = assay.results("bench", *plugin, *on("waits_for_device", 64), "--repetitions", 3)
    assert result["median_ns"] >= 2e6


@pytest.fixture
def sanitizer(assay, monkeypatch):
    program = assay.folder / "compute-sanitizer"
    program.write_text(FAKE_SANITIZER)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{assay.folder}:{os.environ['PATH']}")


def test_a_case_that_one_tool_has_no_room_for_is_no_pass(assay, plugin, sanitizer):
    selection = [*plugin, *on("races", 8), "--sanitize"]
    env = {"FAKE_TOOL_WITHOUT_ROOM": "racecheck"}
    [result] = assay.results("validate", *selection, status=2, env=env)
    assert result["status"] == "unsupported" and "no room" in result["message"]


def test_each_tool_of_the_sanitizer_gets_the_case(assay, plugin, sanitizer):
    selection = [*plugin, *on("races,plain", 8, 9), "--sanitize", *QUICKLY]
    results = assay.results("validate", *selection, status=1)
    finding = "compute-sanitizer: Error: Race reported in negate\n    and there"
    for result in results:
        assert result["sanitized"]
        assert result.get("message", "").startswith(finding) == (result["kernel"] == "races")


def test_a_missing_sanitizer_is_named(assay, plugin):
    done = assay("validate", *plugin, "--sanitize", status=2, env={"PATH": "/nowhere"})
    assert "--sanitize needs compute-sanitizer" in done.stderr
