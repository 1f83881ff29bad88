"""Options as people and CI scripts type them."""

import json
import re

import pytest

KIBIBYTE_CASE = ("list", "cases", "--case", "relu f32:128 fill=uniform")


@pytest.mark.parametrize(
    "size, status",
    [
        *[(size, 0) for size in ("1K", "1kib", "1 KB", "1024B", "0.001M", "1", "65536", "")],
        *[(size, 2) for size in ("1023B", "0.9K", "0.0000001", "G", "1X", "-1G", "1.2.3G")],
    ],
)
def test_max_memory_is_a_size(assay, size, status):
    assay(*KIBIBYTE_CASE, "--max-memory", size, status=status)


def test_a_leading_zero_is_not_octal(assay, relu_plugin):
    assay.results("validate", "--plugin", relu_plugin(), "--suite", "smoke", "--seed", "010")
    assert json.loads((assay.folder / "results.json").read_text())["context"]["seed"] == 10


def test_an_input_may_follow_a_list_or_a_repeated_option(assay):
    (assay.folder / "my.cases").write_text("exp f32:2\nabs f32:2\nneg f32:2\n")
    for arguments in [
        ("--op", "relu, exp,", "--op", "[a]bs", "my.cases", "--case", "relu f32:2"),
        ("--op", "relu,exp,abs", "--shard", "", "--case", "relu f32:2", "my.cases"),
        ("--op=relu,exp,abs", "--case", "relu f32:2", "--", "my.cases"),
    ]:
        lines = assay("list", "cases", "--first-fill", *arguments).stdout.splitlines()
        assert [line.split()[0] for line in lines] == ["exp", "abs", "relu"]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "name a command"),
        (["--verison"], "did you mean '--version'"),
        (["compare", "a.json", "b.json", "c.json"], "compare takes no argument 'c.json'"),
        (["compare", "a.json", "b.json", "--threshold", "-1"], "from 0 up"),
        (["validate", "--seed", "-1"], "out of range"),
        (["validate", "--seed", "1", "--seed", "2"], "--seed"),
        (["validate", "--op", ","], "empty"),
        (["bench", "--instrument", "tim"], "did you mean 'time'"),
    ],
)
def test_bad_usage_names_its_cause(assay, arguments, cause):
    assert cause in assay(*arguments, status=2).stderr


def test_help_shows_each_commands_own_defaults(assay):
    for command, threads in [("validate", 3), ("bench", 1)]:
        # CLI11's releases write a default in two ways.
        assert re.search(rf"--threads INT(=| \[){threads}\b", assay(command, "--help").stdout)
