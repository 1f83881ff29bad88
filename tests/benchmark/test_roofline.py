"""The limits that assay bench holds its times against."""

import json

import pytest


def test_ceilings_are_measured_once(assay):
    selection = ["bench", "--case", "add f32:4096 f32:4096", "--plugin", assay.paced("a")]
    [result] = assay.results(*selection)
    [device] = json.loads((assay.folder / "results.json").read_text())["context"]["devices"]
    limit = max(
        result["bytes"] / device["bytes_per_second"], result["flops"] / device["flops_per_second"]
    )
    assert result["roofline_share"] == pytest.approx(limit * 1e9 / result["median_ns"], rel=1e-2)

    cache = assay.folder / "assay-cache" / "ceilings.tsv"
    cache.write_text(cache.read_text().split("\t")[0] + "\t1e3 1e15\r\n")
    assert "warm cache" in assay.results(*selection)[0]["note"]
