"""Skips show in CTest's table, and in the list that ends scripts/test."""

import re
import subprocess
import sys

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(skips NONE)
enable_testing()
include(${MODULE})
foreach(name all some module failing)
  assay_pytest(${name} ${CMAKE_SOURCE_DIR}/test_${name}.py)
endforeach()
add_test(NAME native COMMAND printf "a_test.cpp:19: Skipped\\\\nneeds a board\\\\n")
"""
SKIPPED = """
import pytest
@pytest.mark.parametrize("size", [1, 2])
def test_skipped(size): pytest.skip("needs a tool: see the manual")
"""
FILES = {
    "CMakeLists.txt": PROJECT,
    "test_all.py": SKIPPED,
    "test_some.py": SKIPPED + "def test_passing(): pass",
    "test_module.py": "import pytest; pytest.skip('needs a module', allow_module_level=True)",
    "test_failing.py": "def test_failing(): print('\\n2 skipped in 0.01s'); assert False",
}


def test_skips_are_shown_and_hide_no_failure(assay):
    def run(*command):
        return subprocess.run(command, cwd=assay.folder, capture_output=True, text=True).stdout

    for name, text in FILES.items():
        (assay.folder / name).write_text(text)
    run("cmake", "-GNinja", "-Bout", f"-DMODULE={assay.source}/scripts/cmake/pytest.cmake")
    outcomes = re.findall(r"Test +#\d+: (\w+)[ .*]+(\w+)", run("ctest", "--test-dir", "out"))
    assert dict(outcomes) == {
        "all": "Skipped",
        "some": "Passed",
        "module": "Skipped",
        "failing": "Failed",
        "native": "Passed",
    }

    log = "out/Testing/Temporary/LastTest.log"
    assert run(sys.executable, assay.source / "scripts/list_skips.py", log).splitlines()[2:] == [
        "  needs a board",
        "    1 in native",
        "  needs a module",
        "    1 in module",
        "  needs a tool: see the manual",
        "    2 in all, 2 in some",
    ]
