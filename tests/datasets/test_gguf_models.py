"""A GGUF model gives the layers that it runs."""

import re
import subprocess
from collections import Counter

import gguf_builders as build
import numpy
import pytest

STEP = ("--dim", "tokens=3", "--dim", "context=20")


def layers_in(text):
    """Each line without its labels, and its count."""
    layers = Counter()
    for line in text.splitlines():
        if not line.startswith("#"):
            bare, count = re.fullmatch(r"(.*) name=\S+(?: count=(\d+))?", line).groups("1")
            layers[bare] += int(count)
    return layers


def imported(assay, model, *options):
    return assay("import", model.save(assay.folder / "model.gguf"), *options).stdout


def count_of(layers, pattern):
    return sum(count for line, count in layers.items() if re.match(pattern, line))


def test_a_llama_gives_these_layers_and_no_others(assay):
    expected = {
        "gather q8_0:40x64 s32:3 ": 1,
        "rms_norm f32:3x64 f32:64 .*epsilon=1e-06": 4,
        "fully_connected f32:3x64 q4_0:64x64 ": 4,
        "fully_connected f32:3x64 q4_0:32x64 ": 2,
        "fully_connected f32:3x64 q8_0:32x64 ": 2,
        "rope f32:1x4x3x16 s32:1x3 pairing=adjacent base=10000 dims=16": 2,
        "rope f32:1x2x3x16 s32:1x3 pairing=adjacent": 2,
        "cache_update f16:1x2x20x16 f32:1x2x3x16 s32:1=17 ": 4,
        "masked_attention f32:1x4x3x16 f16:1x2x20x16 f16:1x2x20x16 causal=true .*offset=17": 2,
        "add f32:3x64 f32:3x64": 4,
        "fully_connected f32:3x64 q4_0:96x64 ": 4,
        "gated_activation f32:3x96 f32:3x96 activation=silu": 2,
        "fully_connected f32:3x96 q8_0:64x96 ": 2,
        "rms_norm f32:1x64 ": 1,
        "fully_connected f32:1x64 q8_0:40x64 ": 1,
    }
    layers = layers_in(imported(assay, build.llama(), *STEP))
    assert {pattern: count_of(layers, pattern) for pattern in expected} == expected
    assert len(layers) == len(expected)


PARTICULARS = {
    "bert": {
        "attention f32:1x4x3x16 f32:1x2x3x16 .*causal=false": 2,
        "layer_norm f32:3x64 f32:64 f32:64": 5,
        "cast f16:3x64": 1,
        "reduce_mean": 1,
        "cache_update|rope|fully_connected f32:1x": 0,
    },
    "deepseek2": {
        "expert_matmul f32:3x4x32 q8_0:4x64x32 s32:3x4": 2,
        "masked_attention f32:1x4x3x72 f16:1x1x20x72 f16:1x1x20x64 .*scale=0.158113": 2,
        "sigmoid f32:3x6": 2,
        "top_k": 6,
        "mul f32:3x2 f32:scalar=2.5": 2,
    },
    "gemma2": {
        "masked_attention .*window=4096 softcap=50": 1,
        "masked_attention .*window=0 softcap=50": 1,
        "mul f32:3x64 f32:scalar=8": 1,
        "gated_activation .*gelu_tanh": 2,
        "rms_norm": 9,
        "tanh f32:1x40": 1,
    },
    "gemma3": {
        "masked_attention .*window=4": 5,
        "rope .*halves base=10000 ": 10,
        "rope .*halves base=1000000 ": 2,
        "rms_norm f32:3x4x16 f32:16": 6,
    },
    "gemma4": {"cache_update": 4, "masked_attention .*scale=1 ": 4, "rope .* f32:8 ": 3},
    "gpt2": {
        "fully_connected f32:3x64 q4_0:128x64 f32:128": 2,
        "gelu f32:3x96 approximate=tanh": 2,
        "gather f32:1024x64": 1,
        "rope": 0,
    },
    "gpt_oss": {
        "masked_attention .* f32:0 f32:4 .*window=4": 1,
        "expert_matmul f32:3x64 mxfp4:6x32x64 s32:3x2": 4,
        "gather f32:6x32 s32:3x2": 4,
        "softmax f32:3x2": 2,
        "gated_activation .*alpha=1.702 limit=7 shift=1": 2,
        r"rope .* f32:8 .*gain=1\.3465": 4,
    },
    "granite": {
        "mul f32:3x64 f32:scalar=0.25": 4,
        "mul f32:1x40 f32:scalar=0.125": 1,
        "masked_attention .*scale=0.125": 2,
    },
    "lfm2": {"causal_conv1d f32:1x3x64 f32:64x3 ": 1, "masked_attention": 1, "rms_norm f32:1x": 1},
    "mamba": {
        "ssm_scan f32:1x3x128x1 f32:1x3x128 f32:128x8 f32:1x3x1x8 ": 2,
        "causal_conv1d f32:1x3x128 f32:128x4 f32:128 f32:1x3x128 activation=silu": 2,
        "fully_connected f32:3x4 f32:128x4 f32:128": 2,
    },
    "mamba2": {"ssm_scan f32:1x3x4x32 f32:1x3x4 f32:4 f32:1x3x2x8 ": 2, "rms_norm f32:3x2x64 a": 2},
    "mixtral": {
        "softmax f32:3x6": 2,
        "top_k f32:3x6 k=2": 2,
        "div f32:3x2 f32:3x1": 2,
        "expert_matmul f32:3x2x32 q4_0:6x64x32 s32:3x2": 2,
        "reduce_sum f32:3x2x64 axes=1": 2,
    },
    "olmo": {"layer_norm f32:.x64 axis": 5},
    "olmo2": {"rms_norm f32:3x64 ": 6, "rms_norm f32:3x32 ": 2},
    "phi2": {"rope .*dims=8": 4, "layer_norm": 3, "fully_connected f32:1x64 q4_0:40x64 f32:40": 1},
    "phi3": {"fully_connected f32:3x64 q4_0:192x64": 2, "gated_act": 2, "rope .* f32:8 ": 4},
    "qwen2": {"fully_connected f32:3x64 q8_0:32x64 f32:32": 2, "rope .*pairing=halves": 4},
    "qwen2moe": {"div": 0, "fully_connected f32:3x64 f32:1x64": 2, "gated_activation f32:3x96": 2},
    "qwen35": {
        "gated_delta f32:1x3x2x16 f32:1x3x2x16 f32:1x3x4x16 .*sharing=tiled": 1,
        "fully_connected f32:3x64 q4_0:128x64": 2,
        "gated_activation f32:3x64 .*sigmoid": 1,
    },
    "qwen3moe": {"expert_matmul": 6, "rms_norm f32:3x2x16 f32:16": 2},
    "smollm3": {"rope": 6, "masked_attention": 4},
}


@pytest.mark.parametrize("name", PARTICULARS)
def test_each_architecture_maps_whole_with_its_own_layers(assay, name):
    text = imported(assay, build.MODELS[name](), *STEP)
    assert "100% of the work" in text
    layers = layers_in(text)
    assert {each: count_of(layers, each) for each in PARTICULARS[name]} == PARTICULARS[name]


@pytest.mark.parametrize(
    ("sizes", "steps"),
    [
        ([], {("512", "512"), ("1", "512")}),
        (["context=100"], {("100", "100"), ("1", "100")}),
        (["context=2000"], {("512", "2000"), ("1", "2000")}),
        (["tokens=1"], {("1", "512")}),
        (["tokens=7"], {("7", "7")}),
    ],
)
def test_sizes_that_are_left_out_have_their_defaults(assay, sizes, steps):
    text = imported(assay, build.llama(), *[f"--dim={size}" for size in sizes])
    assert set(re.findall(r"attention f32:1x4x(\d+)x16 f16:1x2x(\d+)x", text)) == steps
    # A lone token sees the whole cache, where the plain op's causal mask would show it one key.
    assert not re.search(r"^attention f32:1x4x1x16 .*causal=true", text, re.MULTILINE)


def test_the_shapes_stand_in_for_keys_that_are_left_out(assay):
    whole = layers_in(imported(assay, build.llama(), *STEP))
    spare = build.llama()
    for key in ("block_count", "embedding_length", "context_length", "attention.head_count_kv"):
        del spare.keys["llama." + key]
    assert layers_in(imported(assay, spare, *STEP)) == whole


def test_each_block_may_have_its_own_heads(assay):
    model = build.llama().set({"attention.head_count_kv": [2, 4]})
    model.add("blk.1.attn_k", "q4_0", 64, 64).add("blk.1.attn_v", "q4_0", 64, 64)
    layers = layers_in(imported(assay, model, *STEP))
    assert [count_of(layers, f"cache_update f16:1x{heads}x") for heads in (2, 4)] == [2, 2]


def test_activations_can_be_retyped_but_weights_keep_their_formats(assay):
    text = imported(assay, build.MODELS["qwen2"](), *STEP, "--as", "f16")
    assert "100% of the work" in text
    assert "fully_connected f16:3x64 q8_0:32x64 f16:32 " in text
    assert "f32:" not in text


def test_what_does_not_map_is_listed_and_can_fail_a_run(assay):
    model = build.llama().each("ffn_down", "iq2_xxs", 64, 256).each("odd\x1b[2J\n", "f32", 8)
    model.each("ffn_gate", "q4_0", 256, 64).each("ffn_up", "q4_0", 256, 64)
    text = imported(assay, model, *STEP)
    lacking = re.search(r" 2 .*fully_connected: .*iq2_xxs \(([\d.]+)% of the work", text)
    assert 20 < float(lacking[1]) < 30
    assert re.search(r" 2 .*blk\.\*\.odd\\x1b\[2J\\x0a\.weight: no layer accounts", text)
    assert "\x1b" not in text
    run = ("validate", "model.gguf", *STEP, "--backend", "reference", "--require-supported")
    failed = [result["message"] for result in assay.results(*run, status=1)]
    assert any("iq2_xxs" in message for message in failed)


def test_bench_totals_the_prompt_and_the_token_apart(assay):
    build.llama().save(assay.folder / "model.gguf")
    plugin = assay.plugin("timid_norm")
    options = ("--dim", "context=8", "--plugin", plugin, "--repetitions", "2")
    output = assay("bench", "model.gguf", *options).stdout
    totals = re.findall(r"Totals of .*model.gguf \((\w+)\).*\n.*\n *rms_norm +(\d+)", output)
    assert sorted(totals) == [("decode", "5"), ("prefill", "5")]


def test_weights_show_a_fault_in_the_one_block_that_has_it(assay):
    model = build.llama()
    model.contents["blk.1.ffn_norm.weight"] = numpy.full(64, 1e6, "<f4").tobytes()
    model.save(assay.folder / "my model.gguf", weights=True)
    plugin = assay.plugin("timid_norm")
    run = ("validate", "my model.gguf", *STEP, "--plugin", plugin, "--op", "rms_norm")
    assay(*run)
    results = assay.results(*run, "--weights", "--shrink", "0", "--suggest", "0", status=1)
    failures = [result for result in results if result["status"] == "fail"]
    assert {failure["name"] for failure in failures} == {"blk.1.ffn_norm"}
    again = subprocess.run(failures[0]["repro"], shell=True, cwd=assay.folder, check=False)
    assert again.returncode == 1
    assay("validate", "--rerun-failed", "results.json", "--plugin", plugin, status=1)


@pytest.mark.parametrize("alignment", [32, 256])
def test_import_saves_each_weight_beside_the_cases(assay, alignment):
    model = build.llama().add("output_norm", "f16", 64)
    model.keys["general.alignment"] = alignment
    model.save(assay.folder / "model.gguf", weights=True)
    (assay.folder / "out").mkdir()
    assay("import", "model.gguf", "--weights", "-o", "out/tiny.cases")
    (assay.folder / "model.gguf").unlink()
    saved = {numpy.load(path).tobytes() for path in (assay.folder / "out").glob("*.npy")}
    narrow = model.contents.pop("output_norm.weight")
    assert saved == set(model.contents.values())
    listed = assay("list", "cases", "out/tiny.cases", "--first-fill").stdout
    spelt = re.search(r"f32:64=(\S+) .*output_norm", listed)[1]
    assert numpy.array(spelt.split(","), "<f4").astype("<f2").tobytes() == narrow


WRITER = """
import gguf, numpy
writer = gguf.GGUFWriter("witness.gguf", "llama", split_max_tensors=5)
writer.add_head_count(2)
writer.add_rope_freq_base(500.0)
writer.add_token_list(["a", "b", "c"])
random = numpy.random.default_rng(0)
for stem in ["token_embd", *("blk.0.attn_" + part for part in ["q", "k", "v", "output"]),
             *("blk.0.ffn_" + part for part in ["gate", "up", "down"])]:
    blocks = gguf.quantize(random.normal(size=(64, 64)), gguf.GGMLQuantizationType.Q5_1)
    writer.add_tensor(stem + ".weight", blocks, raw_dtype=gguf.GGMLQuantizationType.Q5_1)
numpy.save("down.npy", blocks)
for stem in ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]:
    writer.add_tensor(stem + ".weight", numpy.ones(64, numpy.float32))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
"""


def test_a_split_model_from_the_gguf_package_is_read(assay, extras_python):
    subprocess.run([extras_python("gguf"), "-c", WRITER], cwd=assay.folder, check=True)
    assay("import", "witness-00001-of-00003.gguf", *STEP, "--weights", "-o", "witness.cases")
    text = (assay.folder / "witness.cases").read_text()
    assert "100% of the work" in text
    assert count_of(layers_in(text), "fully_connected f32:.x64 q5_1:64x64=") == 8
    assert count_of(layers_in(text), "rope f32:1x2x3x32 .*base=500 ") == 2
    saved = numpy.load(assay.folder / "witness.blk.0.ffn_down.w.npy")
    assert numpy.array_equal(saved, numpy.load(assay.folder / "down.npy"))
