"""assay tune, on a kernel whose quickest tunings crash, are wrong, or read out of bounds."""

WINNER = {"pace": 10, "factor": 1}


def selection(assay, size):
    return [
        "--case",
        f"relu f32:{size} fill=uniform",
        "--plugin",
        assay.plugin("timed"),
        "--kernel",
        "tunable",
    ]


def test_the_best_valid_tuning_wins_and_is_used(assay, monkeypatch):
    text = assay("tune", *selection(assay, 300)).stdout
    assert "factor=1 pace=10:" in text
    assert "14 tried, 2 declined" in text

    # A check tries the tunings that lost too.
    [crash] = assay.results("validate", *selection(assay, 400), status=1)
    assert crash["message"].startswith("with pace=1: ")
    monkeypatch.setenv("TIMED_MENDED", "1")
    for command in (["validate"], ["bench", "--ceilings", "none"]):
        assert assay.results(*command, *selection(assay, 400))[0]["tuning"] == WINNER
        assert "tuning" not in assay.results(*command, *selection(assay, 600))[0]

    cache = assay.folder / "assay-cache" / "tuning.tsv"
    kept = cache.read_text()
    cache.write_bytes(b"\xef\xbb\xbf" + kept.replace("\n", "\r\n\r\n").encode() + b"\x00junk")
    assert assay.results("validate", *selection(assay, 400))[0]["tuning"] == WINNER
    # A value that the kernel no longer offers, and one that it declines, give way to the defaults.
    for stale in ("pace=11", "pace=5"):
        cache.write_text(kept.replace("pace=10", stale))
        for command in (["validate"], ["bench", "--ceilings", "none"]):
            assert "tuning" not in assay.results(*command, *selection(assay, 400))[0]


def test_nothing_to_tune(assay):
    done = assay("tune", "--op", "add", "--plugin", assay.plugin("unruly"), status=2)
    assert "tunables" in done.stderr


def test_a_cache_that_cannot_be_written_is_refused_at_once(assay):
    (assay.folder / "file").touch()
    done = assay("tune", *selection(assay, 300), status=2, env={"ASSAY_CACHE": "file/below"})
    assert "tuning.tsv" in done.stderr
    assert done.stdout == ""
