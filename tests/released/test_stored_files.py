"""Known-failure and tuning files as they were released. Both samples must keep taking effect."""

import json
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent


def test_the_known_failures_are_accepted(assay):
    def validate(*shapes, status):
        lines = [f"leaky_relu f32:{shape} alpha=0.25 fill=uniform" for shape in shapes]
        cases = [word for line in lines for word in ("--case", line)]
        options = ("--plugin", assay.plugin("abi_1"), "--known", SAMPLES / "format_1.known.txt")
        return assay.results("validate", *cases, *options, "--shrink", 0, status=status)

    results = validate("1x9", "2x9", "3x9", status=0)
    assert [result["known"] for result in results if result["status"] == "fail"] == [
        "by label, shape and parameter, in any letter case",
        "by field",
        "by bare value",
    ]
    assert not any("known" in result for result in validate("4x9", status=1))


@pytest.mark.parametrize(
    ("plugin", "kernel", "line", "tuning"),
    [
        ("timed", "tunable", "relu f32:300", {"factor": 1, "pace": 10}),
        ("abi_1", "right_pad", "pad f32:1000 before=-3 after=-5", {"chunk": 65536}),
    ],
    ids=["host", "opencl"],
)
def test_the_tuning_is_used(assay, plugin, kernel, line, tuning):
    selection = ("--plugin", assay.plugin(plugin), "--kernel", kernel)
    selection += ("--case", f"{line} fill=uniform")
    timing = ("--ceilings", "none", "--repetitions", 1)
    assay("bench", *selection, *timing, "--json", "untuned.json")
    run = json.loads((assay.folder / "untuned.json").read_text())
    (untuned,) = run["results"]
    assert untuned.get("tuning") != tuning

    # Each line's key starts with the name of the device that it was tuned on.
    device = untuned.get("device", run["context"]["cpu"])
    sample = (SAMPLES / "format_1.tuning.tsv").read_text()
    cache = assay.folder / "assay-cache"
    cache.mkdir(exist_ok=True)
    (cache / "tuning.tsv").write_text(sample.replace("DEVICE", device))
    for command in (["validate"], ["bench", *timing]):
        (tuned,) = assay.results(*command, *selection, env={"TIMED_MENDED": "1"})
        assert tuned["tuning"] == tuning
