"""Loading a file of Python, and the checks that its functions get."""

import subprocess
import sys

import pytest

RELU = """
@assay.kernel("relu", dtypes=["f32"])
def my_relu(x):
    return np.maximum(x, 0)
"""


def test_the_example_passes(assay):
    example = assay.source / "examples/numpy_kernel/my_softmax.py"
    options = ["--plugin", example, "--python", sys.executable, "--generate", 100]
    results = assay.results(
        "validate", *options, "--require-supported", "--op", "softmax", "--dtype", "f32"
    )
    assert len(results) > 200
    assert {(each["backend"], each["kernel"]) for each in results} == {("my_softmax",) * 2}


def test_it_runs_in_the_users_environment(assay, plugin, verdicts):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "env"],
        cwd=assay.folder,
        check=True,
    )
    (assay.folder / "neighbour.py").write_text("ZERO = 0\n")
    options = plugin("import sys, neighbour\nassert sys.prefix.endswith('/env')\n" + RELU)
    assert verdicts([*options, "--python", "env/bin/python"], "relu f32:5") == [("pass", "")]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("1 / 0", 'mine.py", line 2, in <module>\n    1 / 0'),
        ("def broken(:", "SyntaxError"),
        ("import no_such_package", "--python names another"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("", "it has no kernel"),
        (RELU.replace('"relu"', '"rleu"'), "unknown op 'rleu'; did you mean 'relu'?"),
        (RELU.replace("f32", "f33"), "unknown dtype 'f33'"),
        (RELU.replace("(x):", "(x, dim):"), "nothing is known for its argument 'dim'"),
        (RELU.replace('"relu"', '"add"'), "it has no argument for input b"),
        (RELU.replace("])", "], contract='upl=3')"), "upl"),
        (RELU.replace("])", "], traits=['inplace'])"), "did you mean 'in_place'?"),
        (RELU.replace("])", "], arrays='cupy')"), "on host, arrays is one of"),
        (RELU + RELU, "two kernels named my_relu"),
    ],
)
def test_an_error_on_import_is_exit_2(assay, plugin, source, cause):
    done = assay("validate", *plugin(source), status=2)
    assert cause in done.stderr
    assert "_worker" not in done.stderr


def test_a_missing_interpreter_is_named(assay, plugin):
    done = assay("validate", *plugin(RELU), "--python", "python0", status=2)
    assert "cannot run python0" in done.stderr


def test_an_exception_fails_its_case_with_the_traceback(plugin, verdicts):
    options = plugin("""
        def helper(x):
            if len(x) == 6:
                raise ValueError("six")

        @assay.kernel("relu", dtypes=["f32"])
        def my_relu(x):
            helper(x)
            return np.maximum(x, 0)
    """)
    first, (status, message), last = verdicts(
        options, *[f"relu f32:{n}" for n in (5, 6, 7)], status=1
    )
    assert (first[0], status, last[0]) == ("pass", "fail", "pass")
    assert message.startswith("run failed: ValueError: six\nTraceback")
    assert "in my_relu" in message and 'raise ValueError("six")' in message


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("out[:-1] = -x[:-1]", "fail", "[39]: got -nan"),
        ("x *= -1; out[...] = x", "fail", "changed input x"),
        ("out[...] = -longer(x)[:-1] + 0 * longer(x)[1:]", "crash", "past the end of input x"),
        ("longer(out)[...] = 1", "crash", "past the end of output y"),
        ("out[...] = -seen.setdefault(x.shape, x.copy())", "fail", "on new data"),
        ("out[...] = -x * (x.ctypes.data % 8 == 0 or len(x) % 2)", "fail", "align"),
        ("import os; os._exit(3)", "crash", "exited with status 3"),
    ],
)
def test_it_gets_the_memory_checks(plugin, verdicts, body, status, cause):
    options = plugin(f"""
        seen = {{}}

        def longer(array):
            return np.lib.stride_tricks.as_strided(array, (len(array) + 1,))

        @assay.kernel("neg", dtypes=["f32"])
        def my_neg(x, out):
            {body}
    """)
    [verdict] = verdicts(options, "neg f32:40", status=1)
    assert verdict[0] == status
    assert cause in verdict[1]


def test_a_silent_end_is_blamed_on_the_alignment_that_caused_it(plugin, verdicts):
    options = plugin("""
        import os

        @assay.kernel("neg", dtypes=["f32"])
        def my_neg(x, out):
            if out.ctypes.data % 32 == 16 and x.ctypes.data % 64 == 0:
                os._exit(3)
            np.negative(x, out=out)
    """)
    [(_, message)] = verdicts(options, "neg f32:64", status=1)
    assert message.startswith("with only output y aligned to 16 bytes and not to 32")


def test_promises_are_tested(assay, plugin):
    options = plugin("""
        @assay.kernel("neg", dtypes=["f32"], traits=["in_place", "strided"])
        def keeps_both(x):
            return -x

        @assay.kernel("neg", dtypes=["f32"], traits=["in_place"])
        def clears_first(x, out):
            out[...] = 0
            out -= x

        @assay.kernel("neg", dtypes=["f32"], traits=["strided"])
        def needs_dense(x):
            if not x.flags.c_contiguous:
                raise assay.Unsupported
            return -x
    """)
    results = assay.results(
        "validate", *options, "--case", "neg f32:3x5 fill=uniform", "--shrink", 0, status=1
    )
    messages = {each["kernel"]: each.get("message", "") for each in results}
    assert messages["keeps_both"] == ""
    assert "in place" in messages["clears_first"]
    assert "promises ASSAY_STRIDED" in messages["needs_dense"]


def test_a_failure_is_shrunk_and_its_reproducer_runs(assay, plugin):
    options = plugin(RELU.replace("np.maximum(x, 0)", "np.maximum(x, 0) * (x.size < 9)"))
    case = ["--case", "relu f32:41 fill=positive", "--python", sys.executable]
    [result] = assay.results("validate", *options, *case, status=1)
    assert result["shrunk"].startswith("relu f32:9 ")
    environment = {"PATH": str(assay.program.parent)}
    again = subprocess.run(
        result["repro"], shell=True, cwd=assay.folder, env=environment, check=False
    )
    assert again.returncode == 1


def test_a_contract_is_held_to(plugin, verdicts):
    source = """
        @assay.kernel("exp", dtypes=["f32"], contract="{}")
        def rough(x):
            return np.exp(x) * np.float32(1 + 1e-5)
    """
    assert verdicts(plugin(source.format("ulp=200")), "exp f32:99")[0][0] == "pass"
    assert verdicts(plugin(source.format("ulp=50")), "exp f32:99", status=1)[0][0] == "fail"


def test_cases_are_made_to_fit_a_function_that_declines(assay, plugin):
    options = plugin("""
        @assay.kernel("matmul", dtypes=["f32"])
        def tiled(a, b):
            if a.ndim != 2 or b.ndim != 2 or a.shape[1] % 24 or not a.size:
                raise assay.Unsupported("needs whole tiles")
            return a @ b
    """)
    results = assay.results("validate", *options, "--generate", 30)
    generated = [each["status"] for each in results if each.get("generated")]
    assert generated.count("pass") >= 20


def test_it_runs_behind_a_launcher(assay, plugin, verdicts):
    options = [*plugin(RELU), "--launcher", "env"]
    assert verdicts(options, "relu f32:5") == [("pass", "")]


def test_a_benchmark_has_the_share_of_the_call(assay, plugin):
    arguments = ["bench", *plugin(RELU), "--case", "relu f32:64", "--repetitions", 5]
    done = assay(*arguments, "--json", "times.json")
    [result] = assay.read("times.json")["results"]
    assert result["python_ns"] > 0
    header, row = done.stdout.splitlines()[:2]
    assert "python" in header and "%)" in row


def test_a_benchmark_rejects_a_remembered_result(assay, plugin):
    options = plugin("""
        seen = {}

        @assay.kernel("neg", dtypes=["f32"])
        def remembers(x):
            return seen.setdefault(x.shape, -x)
    """)
    [result] = assay.results("bench", *options, "--case", "neg f32:64", status=1)
    assert "median_ns" not in result
