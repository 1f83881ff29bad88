"""assay.suite and assay.check, under pytest and in scripts, as a user runs them."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent
from xml.etree import ElementTree

import pytest

HEAD = """
import ctypes, functools, os, time
import assay, numpy, pytest

def relu(x):
    return numpy.maximum(x, 0)

def drops_a_tail(x):
    y = relu(x).reshape(-1)
    y[y.size // 8 * 8 :] = 0
    return y.reshape(x.shape)
"""
NO_CLOUDPICKLE = "import sys; sys.modules['cloudpickle'] = None\n"


class User:
    """Has a folder, and the built package on the path."""

    def __init__(self, assay):
        self.folder = assay.folder
        self.scratch = assay.folder / "scratch"
        self.scratch.mkdir()
        package = assay.build / "lib" / "assay" / "python"
        self.env = {**os.environ, "PYTHONPATH": str(package), "TMPDIR": str(self.scratch)}
        del self.env["PYTEST_CURRENT_TEST"]

    def write(self, name, text, head=HEAD):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(head + dedent(text))
        return path

    def run(self, *command, status=0):
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout + done.stderr

    def script(self, text, status=0, head=HEAD):
        path = self.write("script.py", text, head.replace(", pytest", ""))
        return self.run(sys.executable, path, status=status)

    def pytest(self, *arguments, status=0):
        """For each test, its outcome and the message."""
        report = self.folder / "report.xml"
        self.run(sys.executable, "-m", "pytest", f"--junitxml={report}", *arguments, status=status)
        outcomes = {}
        for test in ElementTree.parse(report).iter("testcase"):
            said = [(each.tag, each.get("message")) for each in test]
            outcomes[test.get("name")] = said[0] if said else ("passed", "")
        return outcomes

    def reproduce(self, message, status=1):
        """In another folder, and without the package on the path."""
        command = next(line for line in message.splitlines() if " validate --case " in line)
        return self.run("env", "-u", "PYTHONPATH", "-C", "/", "sh", "-c", command, status=status)

    def processes(self):
        """Those that are running, and that came of its commands."""
        mark = f"TMPDIR={self.scratch}\0".encode()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (process / "environ").read_bytes():
                    found.append(process.name)
            except OSError:
                continue
        return found


@pytest.fixture
def user(assay):
    return User(assay)


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_manuals_example_passes_and_leaves_nothing_behind(assay, user):
    example = (assay.source / "docs" / "pytest.md").read_text().split("```")[1]
    user.write("test_manual.py", example.removeprefix("python"), head="")
    outcomes = user.pytest("-k", "one_line or 3x or 1x1")
    assert outcomes["test_one_line"] == ("passed", "")
    passed = [name for name, (outcome, _) in outcomes.items() if outcome == "passed"]
    assert len(passed) > 20
    assert all(re.match(r"test_one_line|test_softmax\[softmax f32:", name) for name in outcomes)
    assert user.processes() == []
    assert list(user.scratch.glob("assay-*")) == []


def test_ids_are_distinct_and_the_same_under_xdist(user):
    pytest.importorskip("xdist", reason="needs the package python3-pytest-xdist")
    tests = """
    CASES = assay.suite("smoke", op="relu", dtype="f32") + assay.cases(
        [f"concat {'f32:2 ' * 30}f32:{last} axis=0 fill=uniform" for last in (1, 2)]
        + [f"relu f32:3 fill=uniform seed={seed}" for seed in (1, 2)]
    )
    assert len({case.__name__ for case in CASES}) == len(CASES)

    def concat(*inputs):
        return numpy.concatenate(inputs)

    @pytest.mark.parametrize("case", CASES)
    def test_it(case):
        assay.check(globals()[case.op], case)
    """
    user.write("test_ids.py", tests)
    alone = user.pytest()
    assert alone["test_it[relu f32:3 fill=uniform seed=2]"] == ("passed", "")
    assert max(map(len, alone)) < 200
    assert user.pytest("-n", "2") == alone
    assert list(user.scratch.glob("assay-*")) == []


def test_each_outcome(user):
    tests = """
    LINE = "relu f32:41 fill=positive"
    QUICK = {"shrink": 0, "suggest": 0}

    def declines(x):
        raise assay.Unsupported("not today")

    @assay.kernel("relu", dtypes=["f16"], contract="ulp=3")
    def decorated(x):
        return relu(x)

    def crashes(x):
        ctypes.string_at(8)

    def test_wrong(): assay.check(drops_a_tail, LINE)
    def test_crash(): assay.check(crashes, LINE, **QUICK)
    def test_declined(): assay.check(declines, LINE)
    def test_required(): assay.check(declines, LINE, require_supported=True)
    def test_other_op(): assay.check(decorated, "neg f16:3")
    def test_other_dtype(): assay.check(decorated, LINE)
    def test_vacuous(): assay.check(relu, "relu f32:9 fill=positive", contract="abs=1e30")
    def test_bad_line(): assay.check(relu, "relu f33:3")
    def test_bad_signature(): assay.check(relu, "add f32:3 f32:3")
    def test_bad_keyword(): assay.check(relu, LINE, contarct="ulp=1")
    def test_bad_contract(): assay.check(relu, LINE, contract="upl=1")
    def test_no_case(): assay.suite("smoke", op="relu", filter="nothing")
    def test_no_line(): assay.cases([])

    def test_generated_of_another_dtype():
        assay.check(decorated, assay.suite("generated", op="relu", dtype="f32")[0])

    def test_result():
        result = assay.check(decorated, "relu f16:5")
        assert (result.kernel, result.contract, result.error_ratio) == ("decorated", "ulp=3", 0)
        assert result.cases == tuple(case.line for case in assay.cases("relu f16:5"))
        assert assay.check(decorated, LINE, dtypes=["f32"], contract="").contract == ""
    """
    user.write("test_outcomes.py", tests)
    outcomes = user.pytest(status=1)
    expected = {
        "wrong": (
            "failure",
            "AssertionError: FAIL .* 1 of 41 .*smallest failing case:  relu f32:s",
        ),
        "crash": ("failure", "AssertionError: CRASH "),
        "declined": ("skipped", "unsupported: declines declines: not today"),
        "required": ("failure", "AssertionError: FAIL .*not today"),
        "other_op": ("skipped", "decorated is a kernel for relu, and not for neg"),
        "other_dtype": ("skipped", "no kernel for relu in f32"),
        "vacuous": ("skipped", "vacuous"),
        "bad_line": ("failure", "InputError: .*f33"),
        "bad_signature": ("failure", "InputError: .*no argument for input b"),
        "bad_keyword": ("failure", "TypeError: .*contarct"),
        "bad_contract": ("failure", "InputError: .*upl"),
        "no_case": ("failure", "InputError: .*no case matches"),
        "no_line": ("failure", "InputError: .*no case"),
        "generated_of_another_dtype": ("skipped", "no kernel for relu in f32"),
        "result": ("passed", ""),
    }
    for name, (outcome, pattern) in expected.items():
        got, message = outcomes["test_" + name]
        assert got == outcome and re.search(pattern, message, re.DOTALL), (name, message)


@pytest.mark.parametrize("mode", ["prepend", "append", "importlib"])
def test_a_reproducer_follows_the_tests_own_file_in_each_import_mode(user, mode):
    tests = """
    def picky(x):
        if x.size % 8:
            raise assay.Unsupported("a tail")
        return relu(x)

    def test_right(): assay.check(relu, "relu f32:9")
    def test_wrong(): assay.check(picky, "relu f32:9 fill=positive", require_supported=True)
    """
    file = user.write("some folder/inner/test_modes.py", tests)
    if mode != "prepend":
        user.write("some folder/inner/__init__.py", "", head="")
    outcomes = user.pytest(f"--import-mode={mode}", "some folder", status=1)
    assert outcomes["test_right"] == ("passed", "")
    message = outcomes["test_wrong"][1]
    assert "a tail" in user.reproduce(message)
    file.write_text(file.read_text().replace("x.size % 8", "False"))
    user.reproduce(message, status=0)


def test_functions_of_every_kind_share_one_worker(user):
    pytest.importorskip("cloudpickle", reason="needs the package python3-cloudpickle")
    tests = """
    LIBRARY = ctypes.CDLL("libm.so.6")  # which has no pickle
    LINE = "leaky_relu f32:9 alpha=0.5 fill=uniform"

    def leaky(x, alpha, gain=1):
        with open("workers.txt", "a") as workers:
            print(os.getpid(), file=workers)
        if gain != 1:
            raise assay.Unsupported("only a gain of 1")
        return numpy.where(x < 0, x * numpy.float32(alpha), x)

    class Leaky:
        def __call__(self, x, alpha):
            return leaky(x, alpha)

    @pytest.mark.parametrize("spare", [1, 2, 1])
    def test_closure(spare):
        def closure(x, alpha):
            assert spare > 0
            return leaky(x, alpha)
        assay.check(closure, LINE)

    def test_lambda(): assay.check(lambda x, alpha: leaky(x, alpha, LIBRARY.abs(-1)), LINE)
    def test_object(): assay.check(Leaky(), LINE)
    def test_partial(): assay.check(functools.partial(leaky, gain=1), LINE)

    def test_a_value_that_is_held_counts():
        gain = 1
        scaled = lambda x, alpha: leaky(x, alpha, gain)
        assay.check(scaled, LINE)
        assert len(set(open("workers.txt"))) == 1
        gain = 2
        with pytest.raises(assay.NotChecked, match="only a gain of 1"):
            assay.check(scaled, LINE)
    """
    user.write("test_kinds.py", tests)
    assert {outcome for outcome, _ in user.pytest().values()} == {"passed"}


def test_a_script_is_copied_as_it_stands(user):
    pytest.importorskip("cloudpickle", reason="needs the package python3-cloudpickle")
    script = """
    def floored(x):
        return numpy.maximum(x, FLOOR)

    for FLOOR in (0, 1):
        print(assay.check(floored, "relu f32:9 fill=uniform", shrink=0, suggest=0))
    """
    printed = user.script(script, status=1)
    assert printed.count("Result(kernel='floored'") == 1
    assert "FAIL " in user.reproduce(printed)
    user.write("script.py", script.replace("x, FLOOR", "x, 0"))
    assert "has changed since" in user.reproduce(printed, status=2)


def test_a_copy_uses_the_workers_own_package(assay, user):
    """In a wheel, the one that tests import is another."""
    pytest.importorskip("cloudpickle", reason="needs the package python3-cloudpickle")
    shutil.copytree(Path(user.env["PYTHONPATH"], "assay"), user.folder / "site" / "assay")
    user.env |= {"PYTHONPATH": str(user.folder / "site"), "ASSAY_HOME": str(assay.build)}
    script = """
    from assay import Unsupported

    (case,) = assay.cases("relu f32:3 fill=uniform")

    def declines(x):
        raise Unsupported(case.dtype)

    assay.check(declines, case)
    """
    assert "NotChecked: unsupported: declines declines: f32" in user.script(script, status=1)


def test_without_cloudpickle_a_script_is_imported(user):
    guarded = """
    if __name__ == "__main__":
        print(assay.check(relu, "relu f32:3").kernel)
        assay.check(lambda x: relu(x), "relu f32:3")
    """
    printed = user.script(guarded, status=1, head=NO_CLOUDPICKLE + HEAD)
    assert printed.startswith("relu\n")
    assert "needs the package cloudpickle" in printed
    unguarded = 'assay.check(relu, "relu f32:3")'
    assert 'or under `if __name__ == "' in user.script(unguarded, 1, NO_CLOUDPICKLE + HEAD)


def test_outside_pytest_what_is_not_checked_raises(user):
    script = 'assay.check(numpy.negative, "neg f16:3", dtypes="f32")'
    assert "NotChecked: unsupported: no kernel for neg in f16" in user.script(script, status=1)


def test_a_worker_follows_the_environment_and_the_functions_file(user):
    kernel = "import assay, os\ndef relu(x):\n    raise assay.Unsupported({})\n"
    user.write("mine.py", kernel.format("os.getenv('REASON', 'first')"), head="")
    script = f"""
    import importlib, mine

    def print_reason():
        try:
            assay.check(mine.relu, "relu f32:9")
        except assay.NotChecked as declined:
            print(str(declined).split()[-1])

    print_reason()
    os.environ["REASON"] = "second"
    print_reason()
    open("mine.py", "w").write({kernel.format(repr("third"))!r})
    importlib.reload(mine)
    print_reason()
    """
    assert user.script(script).split() == ["first", "second", "third"]


def test_a_changed_constant_reaches_the_worker_and_is_put_back(user):
    kernel = """
    BLOCK = 64
    _is_ready = False

    def relu(x):
        global _is_ready, _prefix
        if not _is_ready:
            _is_ready, _prefix = True, "block"
        raise assay.Unsupported(f"{_prefix} {BLOCK}")
    """
    tests = """
    import mine

    def through_a_wrapper(x):
        return mine.relu(x)

    @pytest.mark.parametrize("block", [7, 64, 8])
    def test_it(monkeypatch, block):
        pytest.raises(assay.Unsupported, mine.relu, None)
        monkeypatch.setattr(mine, "BLOCK", block)
        with pytest.raises(assay.NotChecked, match=f"block {block}$"):
            assay.check(through_a_wrapper, "relu f32:3")
    """
    user.write("mine.py", kernel)
    user.write("test_constants.py", tests)
    assert list(user.pytest().values()) == 3 * [("passed", "")]


def test_a_plugins_path_on_the_cases_of_a_file(assay, user):
    plugin = assay.compile("my_relu.so", assay.source / "examples" / "c_plugin" / "my_relu.c")
    user.write("my.cases", "relu f32:2x3=-1,2,-3,4,-5,6 expect=0,2,0,4,0,6\nneg f32:3\n", head="")
    script = f"""
    (case,) = assay.cases_in("my.cases", op="relu")
    os.chdir("/")
    print(case.shapes, assay.check({str(plugin)!r}, case, contract="ulp=1").contract)
    """
    assert user.script(script) == "((2, 3),) ulp=1\n"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_during_a_hang_ends_everything(user, ending):
    tests = """
    def hangs(x):
        x.sum()
        open("hanging", "w").close()
        time.sleep(1000)

    def test_it(): assay.check(hangs, "relu f32:3", timeout=1000)
    """
    user.write("test_hang.py", tests)
    command = [sys.executable, "-m", "pytest"]
    with subprocess.Popen(
        command, cwd=user.folder, env=user.env, stdout=subprocess.DEVNULL, start_new_session=True
    ) as process:
        wait_until((user.folder / "hanging").exists)
        os.killpg(process.pid, ending)
    if ending == signal.SIGINT:
        assert process.returncode == pytest.ExitCode.INTERRUPTED
        assert user.processes() == []
    wait_until(lambda: not user.processes())


def test_a_forked_child_has_a_server_of_its_own(user):
    script = """
    assay.check(numpy.negative, "neg f32:3")
    if (child := os.fork()) == 0:
        assay.check(numpy.negative, "neg f32:4")
        raise SystemExit(0)
    print(os.waitpid(child, 0)[1], assay.check(numpy.negative, "neg f32:5").kernel)
    """
    assert user.script(script) == "0 negative\n"


def test_importing_the_package_is_light(user):
    script = """
    import sys
    import assay
    print(sorted({"numpy", "pytest", "subprocess", "pickle", "assay._testing"} & set(sys.modules)))
    """
    assert user.script(script, head="") == "[]\n"
