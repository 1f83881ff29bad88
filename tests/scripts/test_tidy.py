"""scripts/tidy.py checks files together, which must neither hide a finding nor make one."""

import importlib
import shutil

import pytest


@pytest.fixture
def check(assay, monkeypatch):
    """Gives the sizes of the batches that these sources form, and the findings by file."""
    monkeypatch.syspath_prepend(assay.source / "scripts")
    tidy = importlib.import_module("tidy")
    if not shutil.which(tidy.TIDY):
        pytest.skip(f"needs {tidy.TIDY}: run scripts/lint")

    def run(**sources):
        units = []
        for name, text in sources.items():
            path = assay.folder / f"{name}.cpp"
            path.write_text(text + "\n")
            units.append(tidy.Unit(assay.folder, ["c++", "-std=c++20", "-c", str(path)]))
        batches = tidy.batches_of(units)
        found = {path.stem: text for each in batches for path, text in tidy.findings(each).items()}
        return sorted(map(len, batches)), found

    return run


def test_a_finding_in_a_batch_is_given_to_its_file(check):
    sizes, found = check(a="int a = 1;", b="int* b = 0;", c="int c = 1;")
    assert sizes == [3]
    assert list(found) == ["b"]
    assert "modernize-use-nullptr" in found["b"]


def test_files_that_declare_one_name_are_kept_apart(check):
    assert check(a="static int same = 1;", b="static int same = 2;") == ([1, 1], {})


def test_a_clash_that_was_not_foreseen_is_no_finding(check):
    assert check(a=" static int same = 1;", b=" static int same = 2;") == ([2], {})


def test_a_check_that_sees_only_the_main_file_still_runs(check):
    _, found = check(a="int a = 1;", b="namespace n { void f(); }\nusing n::f;")
    assert "misc-unused-using-decls" in found["b"]
