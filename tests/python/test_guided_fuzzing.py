"""assay fuzz, guided by the code of a plugin in Python."""

import re
import sys

import pytest

NEEDLES = """
import assay, functools, numpy, operator
from threading import Thread
import sizes

TILE = 96

def relu(x, is_wrong):
    return numpy.maximum(x, 0) + numpy.float32(is_wrong)

def needle(function):
    return assay.kernel("relu", dtypes="f32")(function)

@needle
def one_width(x):
    if x.ndim and x.shape[-1] == 1237:
        return relu(x, True)
    return relu(x, False)

@needle
def whole_tiles(x):
    if x.ndim != 2:
        raise assay.Unsupported
    rows, n = x.shape
    return relu(x, n > 0 and n % TILE == 0 and rows > 40)

@needle
def one_shape(x):
    return relu(x, x.shape in [(83, 29), (29, 83)])

@needle
def in_another_file(x):
    return relu(x, sizes.is_unlucky(x.size))

@needle
def on_a_thread(x):
    found = []
    thread = Thread(target=lambda: found.append(7919 == x.size))
    thread.start()
    thread.join()
    return relu(x, found[0])

@needle
def compiled(x):
    return relu(x, x.ndim > 0 and is_special(x.shape[-1]))

@assay.kernel("leaky_relu", dtypes="f32")
def one_alpha(x, alpha):
    is_wrong = alpha == 0.171875
    return numpy.where(x < 0, x * numpy.float32(alpha), x) + numpy.float32(is_wrong)

def jit(function):
    "Stands for a compiler: the function's own lines never run."
    compiled = functools.partial(operator.eq, function.__code__.co_consts[-1])
    compiled.py_func = function
    return compiled

@jit
def is_special(n):
    return n == 2741
"""
MENDED = NEEDLES.replace("numpy.float32(is_wrong)", "numpy.float32(0)")
SIZES = "def is_unlucky(n):\n    return n % 509 == 13 and n > 13\n"


def fuzzing(assay, kernel, count, plugin=NEEDLES):
    (assay.folder / "needles.py").write_text(plugin)
    (assay.folder / "sizes.py").write_text(SIZES)
    start = "leaky_relu f32:3x5" if kernel == "one_alpha" else "relu f32:3x5"
    selection = ("--plugin", "needles.py", "--python", sys.executable, "--kernel", kernel)
    limits = ("--count", count, "--time", 1200, "--shrink", 0, "--suggest", 0)
    return ("fuzz", *selection, "--case", start, *limits)


def test_a_comparison_leads_to_a_fault(assay):
    done = assay(*fuzzing(assay, "one_width", 80), "--jobs", 1, status=1)
    assert re.search(r"FAIL .*[:x]1237 ", done.stdout)


# Without their faults, each of which takes seconds to explain.
@pytest.mark.parametrize(
    "kernel, needle",
    [
        ("whole_tiles", r":(4[1-9]|[5-9]\d|\d{3,})x(96|192) "),
        ("one_shape", r":(83x29|29x83) "),
        ("in_another_file", r"[:x]522[ x]"),
        ("on_a_thread", r"[:x]7919[ x]"),
        ("compiled", r"[:x]2741 "),
        ("one_alpha", r"alpha=0.171875 "),
    ],
)
def test_each_kind_of_test_leads_to_its_case(assay, kernel, needle):
    results = assay.results(*fuzzing(assay, kernel, 100, MENDED), "--jobs", 1)
    assert any(re.search(needle, each["case"]) for each in results)


def test_the_cases_do_not_depend_on_the_workers(assay):
    def cases(jobs, hash_seed):
        arguments = (*fuzzing(assay, "whole_tiles,one_shape", 100, MENDED), "--jobs", jobs)
        results = assay.results(*arguments, env={"PYTHONHASHSEED": hash_seed})
        return [(each["case"], each["seed"]) for each in results]

    assert cases(1, "1") == cases(3, "random")


def test_only_the_users_files_are_traced_and_none_of_their_code_runs_twice(assay):
    plugin = """
import assay, numpy

class Counter:
    reads = 0

    @property
    def size(self):
        self.reads += 1
        return 3

@assay.kernel("relu", dtypes="f32")
def counted(x):
    counter, items = Counter(), [1, 2]
    if counter.size == 3 and items.pop() == 2:
        assert (counter.reads, items) == (1, [1])
    return numpy.clip(x, numpy.float32(0), None)
"""
    done = assay(*fuzzing(assay, "counted", 20, plugin), "--jobs", 1)
    blocks = re.search(r"guided by blocks and comparisons; (\d+) blocks reached", done.stdout)
    # numpy.clip would add its own lines.
    assert blocks and int(blocks[1]) == 6
