"""GGUF files as they are found: whole, cut off, split and damaged."""

import os
import struct

import gguf_builders as build
import pytest


def lines(assay, *inputs):
    return assay("list", "cases", *inputs, "--dim", "tokens=2", "--first-fill").stdout


def test_every_form_of_one_model_gives_the_same_cases(assay):
    expected = lines(assay, build.llama().save(assay.folder / "whole.gguf", weights=True))
    assert "fully_connected" in expected
    (assay.folder / "folder").mkdir()
    build.llama().save(assay.folder / "folder" / "HEADER.GGUF")
    wordy = build.llama()
    wordy.keys |= {"words": ["a"] * 5000, "scores": [0.5] * 5000, "nested": [[1], [2, 3]]}
    wordy.keys |= {"template": "x" * 5000, "general.name": b"\xff\0"}
    for path in (
        "folder",
        build.llama().save(assay.folder / "old.gguf", version=2),
        build.llama().save(assay.folder / "sha256-0123"),
        wordy.save(assay.folder / "wordy.gguf"),
    ):
        assert lines(assay, path) == expected


def split(folder):
    tensors = list(build.llama().tensors.items())
    for number, part in enumerate([build.llama(), build.Model("llama")]):
        part.tensors = dict(tensors[number::2])
        part.keys |= {"split.no": number, "split.count": 2, "split.tensors.count": len(tensors)}
        yield part.save(folder / f"m-0000{number + 1}-of-00002.gguf")


def test_a_split_model_is_followed_from_its_first_part(assay):
    expected = lines(assay, build.llama().save(assay.folder / "whole.gguf"))
    (assay.folder / "parts").mkdir()
    first, second = split(assay.folder / "parts")
    assert lines(assay, first) == lines(assay, "parts") == expected
    assert "name the first part" in assay("import", second, status=2).stderr
    second.unlink()
    assert second.name in assay("import", first, status=2).stderr


def test_weights_need_the_whole_file(assay):
    path = build.llama().save(assay.folder / "model.gguf", weights=True)
    path.write_bytes(path.read_bytes()[:-1])
    assay("import", path)
    assert "too short for --weights" in assay("validate", path, "--weights", status=2).stderr


HEADER = build.llama().header()
HUGE = struct.pack("<Q", 2**62)


def replaced(place, raw):
    return HEADER[:place] + raw + HEADER[place + len(raw) :]


def after(name, distance, raw):
    return replaced(HEADER.index(name) + len(name) + distance, raw)


def with_keys(keys):
    model = build.llama()
    model.keys |= keys
    return model.header()


DAMAGED = {
    "empty": b"",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
    "not a GGUF file": b"<!DOCTYPE html>",
    "big-endian": replaced(4, struct.pack(">I", 3)),
    "version 1": replaced(4, struct.pack("<I", 1)),
    f"{2**62} tensors": replaced(8, HUGE),
    f"{2**62} keys": replaced(16, HUGE),
    f"a length of {2**62}": replaced(24, HUGE),
    "unknown type 13": after(b"general.architecture", 0, b"\x0d"),
    f"{2**62} bytes of text": after(b"general.architecture", 4, HUGE),
    f"{2**62} items": after(b"general.architecture", 0, struct.pack("<II", 9, 8) + HUGE),
    "nested": after(b"general.architecture", 0, b"\x09\0\0\0" + struct.pack("<IQ", 9, 1) * 12),
    "9 dimensions": after(b"token_embd.weight", 0, b"\x09"),
    "absurdly large": after(b"token_embd.weight", 12, HUGE),
    "not whole blocks": after(b"token_embd.weight", 4, b"\x21"),
    "unknown type 99": after(b"token_embd.weight", 20, b"\x63"),
    "multiple of the alignment": after(b"token_embd.weight", 24, b"\x01"),
    "overlap": after(b"token_embd.weight", 24, b"\x20"),
    "twice": HEADER.replace(b"blk.1.attn_q", b"blk.0.attn_q"),
    "cut off": HEADER[:-1],
    "power of two": with_keys({"general.alignment": 24}),
    r"unknown architecture 'rwkv\x07'": with_keys({"general.architecture": "rwkv\a"}),
    "names no architecture": with_keys({"general.architecture": 3}),
    "lacks blk.2": with_keys({"llama.block_count": 2**30}),
    "head_count must not be 0": with_keys({"llama.attention.head_count": 0}),
    "should be a number": with_keys({"llama.attention.head_count": "4"}),
    "no number for block 1": with_keys({"llama.attention.head_count": [4]}),
    "does not divide into 3": with_keys({"llama.attention.head_count_kv": 3}),
    "blk.0.attn_k.weight is 32x64": with_keys({"llama.attention.head_count_kv": 4}),
    "lacks the tensor blk.1.ffn_gate": build.llama().drop("1.ffn_gate").header(),
    "no tensors": build.llama().drop("").header(),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_file_is_refused_with_the_cause(assay, cause):
    (assay.folder / "bad.gguf").write_bytes(DAMAGED[cause])
    message = assay("import", "bad.gguf", status=2).stderr
    assert "bad.gguf" in message
    assert cause in message


def test_a_pipe_is_refused_without_waiting_for_it(assay):
    os.mkfifo(assay.folder / "pipe.gguf")
    assert "plain file" in assay("import", "pipe.gguf", status=2).stderr


def test_an_absurd_count_is_refused_in_a_file_that_is_large_enough_for_it(assay):
    with (assay.folder / "sparse.gguf").open("wb") as file:
        file.write(after(b"general.architecture", 0, struct.pack("<IIQ", 9, 8, 2**30)))
        file.truncate(2**34)
    assert "past 256 MiB" in assay("import", "sparse.gguf", status=2).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--dim", "tokens=0"], "from 1 to"),
        (["--dim", "tokens=9", "--dim", "context=8"], "less than tokens"),
        (["--dim", "token=9"], "did you mean 'tokens'"),
        (["--as", "qasymm8"], "floats"),
    ],
)
def test_a_wrong_option_is_refused(assay, options, cause):
    path = build.llama().save(assay.folder / "model.gguf")
    assert cause in assay("import", path, *options, status=2).stderr


def test_weights_without_a_gguf_model_are_refused(assay):
    assert "--weights" in assay("validate", "--suite", "smoke", "--weights", status=2).stderr


def test_a_line_may_take_its_values_from_a_place_in_a_file(assay):
    (assay.folder / "raw.bin").write_bytes(struct.pack("<3f", 7, -1, 2))
    run = ("validate", "--backend", "reference", "--case")
    assay(*run, "neg f32:2=raw.bin@4 expect=1,-2")
    assay(*run, "neg f32:2=raw.bin@0 expect=1,-2", status=1)
    assert "too few" in assay(*run, "neg f32:2=raw.bin@5", status=2).stderr
