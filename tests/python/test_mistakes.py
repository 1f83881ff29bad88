"""Plugins in Python as users write them: in odd files and places, and with slips."""

import pytest

LINE = "relu f32:33"
BODY = "def k(x): return np.maximum(x, 0)\n"
PASSED = [("pass", "")]


def error_of(assay, options):
    return assay("validate", *options, "--case", LINE, status=2).stderr


@pytest.mark.parametrize(
    "keywords, cause",
    [
        ("dtypes=np.float32", "dtypes takes names, as strings"),
        ("name=3", "name is a string"),
        ("load=3", "load is a function"),
        ("operands=['f16']", "operands is a dict such as"),
        ("tunables=[1, 2]", "tunables is a dict such as"),
        ("tunables={'block': 4}", "tunable block takes a list of 64-bit integers"),
        ("tunables={'block': [1.5]}", "tunable block takes a list of 64-bit integers"),
        ("tunables={'block': [1 << 70]}", "tunable block takes a list of 64-bit integers"),
    ],
)
def test_a_wrong_argument_of_the_decorator_is_named(assay, plugin, keywords, cause):
    assert cause in error_of(assay, plugin(f"@assay.kernel('relu', {keywords})\n{BODY}"))


def test_two_kernels_of_one_name_are_told_the_remedy(assay, plugin):
    options = plugin(f"@assay.kernel('abs')\n@assay.kernel('relu')\n{BODY}")
    assert "its own name=" in error_of(assay, options)


def test_a_wrapper_above_the_decorator_does_not_go_unchecked(assay, plugin, verdicts):
    wrapper = "import functools\ndef wrap(f): return functools.wraps(f)(lambda x: f(x))\n"
    declare = "@assay.kernel('relu', name='{}')\n"
    options = plugin(wrapper + "@wrap\n" + declare.format("inner") + BODY)
    assert "put @assay.kernel above" in error_of(assay, options)
    both = declare.format("outer") + "@wrap\n" + declare.format("inner")
    assert verdicts(plugin(wrapper + both + BODY), LINE) == 2 * PASSED


@pytest.mark.parametrize(
    "statement", ["from ..limits import FLOOR", "from ours.limits import FLOOR"]
)
def test_a_module_of_a_package(assay, plugin, verdicts, statement):
    (assay.folder / "ours" / "kernels").mkdir(parents=True)
    (assay.folder / "ours" / "__init__.py").write_text("from .kernels.relus import k\n")
    (assay.folder / "ours" / "limits.py").write_text("FLOOR = 0\n")
    (assay.folder / "ours" / "kernels" / "__init__.py").touch()
    source = f"{statement}\n@assay.kernel('relu')\ndef k(x): return np.maximum(x, FLOOR)"
    assert verdicts(plugin(source, "ours/kernels/relus.py"), LINE) == PASSED


@pytest.mark.parametrize("name", ["my kernel's.py", "numpy.py", "random.py", "1.st.py"])
def test_any_name_and_a_windows_editor(assay, plugin, verdicts, name):
    options = plugin(f"import random\nrandom.seed(1)\n@assay.kernel('relu')\n{BODY}", name)
    file = assay.folder / name
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert verdicts(options, LINE) == PASSED


def test_a_crash_names_the_users_line(plugin, verdicts):
    source = """
    import ctypes

    @assay.kernel("relu")
    def k(x):
        y = np.maximum(x, 0)
        ctypes.string_at(x.ctypes.data, x.nbytes + 64)
        return y
    """
    ((status, message),) = verdicts(plugin(source), LINE, status=1)
    assert status == "crash"
    assert "past the end of input x" in message
    assert message.endswith('mine.py", line 8 in k')


def test_a_default_of_its_own_is_left_to_the_function(plugin, verdicts):
    source = """
    import functools

    def shown(x, *, dtype=None): ...

    @assay.kernel("relu")
    @functools.wraps(shown)
    def k(x):
        return np.maximum(x, 0)
    """
    assert verdicts(plugin(source), LINE) == PASSED
