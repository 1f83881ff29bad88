"""Small GGUF files, written from the format's definition."""

import math
import struct

import numpy

# The number in a file, and a block's elements and bytes.
FORMATS = {
    "f32": (0, 1, 4),
    "f16": (1, 1, 2),
    "q4_0": (2, 32, 18),
    "q8_0": (8, 32, 34),
    "iq2_xxs": (16, 256, 66),
    "mxfp4": (39, 32, 17),
}
WIDTH, HIDDEN, WORDS = 64, 96, 40
HEADS, KEY_HEADS, HEAD = 4, 2, 16
EXPERTS, CHOSEN = 6, 2


def text(value):
    raw = value if isinstance(value, bytes) else value.encode()
    return struct.pack("<Q", len(raw)) + raw


def typed(value):
    """The number of a value's type, and its bytes."""
    if isinstance(value, list):
        items = [typed(item) for item in value]
        return 9, struct.pack("<IQ", items[0][0], len(items)) + b"".join(raw for _, raw in items)
    if isinstance(value, str | bytes):
        return 8, text(value)
    number, code = {bool: (7, "<?"), int: (4, "<I"), float: (6, "<f")}[type(value)]
    return number, struct.pack(code, value)


def byte_size(dtype, shape):
    _, elements, size = FORMATS[dtype]
    return math.prod(shape) // elements * size


def random_bytes(dtype, shape, random):
    if dtype in ("f32", "f16"):
        return random.uniform(-1, 1, shape).astype("<f4" if dtype == "f32" else "<f2").tobytes()
    blocks = random.integers(0, 256, byte_size(dtype, shape), dtype=numpy.uint8)
    blocks = blocks.reshape(-1, FORMATS[dtype][2])
    if dtype == "mxfp4":
        blocks[:, 0] = 122
    else:
        blocks[:, :2] = random.uniform(-0.01, 0.01, (len(blocks), 1)).astype("<f2").view("u1")
    return blocks.tobytes()


class Model:
    """Keys and tensors. Shapes are outermost first, as in a case line."""

    def __init__(self, architecture, blocks=2):
        self.architecture = architecture
        self.blocks = blocks
        self.keys = {"general.architecture": architecture}
        self.tensors = {}
        self.contents = {}

    def set(self, keys):
        self.keys |= {f"{self.architecture}.{key}": value for key, value in keys.items()}
        return self

    def add(self, name, dtype, *shape):
        is_whole_name = name.endswith((".bias", ".scale", "ssm_a", "ssm_d"))
        self.tensors[name if is_whole_name else name + ".weight"] = (dtype, shape)
        return self

    def each(self, name, dtype, *shape, blocks=None):
        for block in range(self.blocks) if blocks is None else blocks:
            self.add(f"blk.{block}.{name}", dtype, *shape)
        return self

    def drop(self, *parts):
        kept = [name for name in self.tensors if not any(part in name for part in parts)]
        self.tensors = {name: self.tensors[name] for name in kept}
        return self

    def header(self, version=3):
        raw = b"GGUF" + struct.pack("<IQQ", version, len(self.tensors), len(self.keys))
        for key, value in self.keys.items():
            number, content = typed(value)
            raw += text(key) + struct.pack("<I", number) + content
        offset = 0
        for name, (dtype, shape) in self.tensors.items():
            sizes = struct.pack(f"<I{len(shape)}Q", len(shape), *reversed(shape))
            raw += text(name) + sizes + struct.pack("<IQ", FORMATS[dtype][0], offset)
            offset += byte_size(dtype, shape)
            offset += self.padding(offset)
        return raw

    def padding(self, size):
        return -size % self.keys.get("general.alignment", 32)

    def save(self, path, weights=False, version=3):
        raw = self.header(version)
        random = numpy.random.default_rng(1)
        for name, (dtype, shape) in self.tensors.items() if weights else ():
            content = self.contents.setdefault(name, random_bytes(dtype, shape, random))
            raw += bytes(self.padding(len(raw))) + content
        path.write_bytes(raw)
        return path


def llama(architecture="llama", blocks=2):
    model = Model(architecture, blocks)
    model.set({"block_count": blocks, "embedding_length": WIDTH, "context_length": 1024})
    model.set({"attention.head_count": HEADS, "attention.head_count_kv": KEY_HEADS})
    model.set({"feed_forward_length": HIDDEN, "attention.layer_norm_rms_epsilon": 1e-6})
    model.add("token_embd", "q8_0", WORDS, WIDTH).add("output_norm", "f32", WIDTH)
    model.each("attn_norm", "f32", WIDTH).each("ffn_norm", "f32", WIDTH)
    model.each("attn_q", "q4_0", WIDTH, WIDTH).each("attn_output", "q4_0", WIDTH, WIDTH)
    model.each("attn_k", "q4_0", KEY_HEADS * HEAD, WIDTH)
    model.each("attn_v", "q8_0", KEY_HEADS * HEAD, WIDTH)
    model.each("ffn_gate", "q4_0", HIDDEN, WIDTH).each("ffn_up", "q4_0", HIDDEN, WIDTH)
    return model.each("ffn_down", "q8_0", WIDTH, HIDDEN)


def with_head(model):
    return model.add("output", "q4_0", WORDS, WIDTH)


def with_experts(model, dtype="q4_0"):
    model.drop("ffn_gate.", "ffn_up.", "ffn_down.")
    model.set({"expert_count": EXPERTS, "expert_used_count": CHOSEN})
    model.set({"expert_feed_forward_length": 32}).each("ffn_gate_inp", "f32", EXPERTS, WIDTH)
    model.each("ffn_gate_exps", dtype, EXPERTS, 32, WIDTH)
    model.each("ffn_up_exps", dtype, EXPERTS, 32, WIDTH)
    return model.each("ffn_down_exps", dtype, EXPERTS, WIDTH, 32)


def with_shared_expert(model, hidden=HIDDEN):
    model.each("ffn_gate_shexp", "q4_0", hidden, WIDTH).each("ffn_up_shexp", "q4_0", hidden, WIDTH)
    return model.each("ffn_down_shexp", "q4_0", WIDTH, hidden)


def with_biases(model, *stems):
    for name, (_, shape) in list(model.tensors.items()):
        if name.endswith(".weight") and name.split(".")[-2] in stems:
            model.add(name.replace(".weight", ".bias"), "f32", *(shape[:-1] or shape))
    return model


def with_head_norms(model):
    return model.each("attn_q_norm", "f32", HEAD).each("attn_k_norm", "f32", HEAD)


def with_later_norms(model):
    return model.each("post_attention_norm", "f32", WIDTH).each("post_ffw_norm", "f32", WIDTH)


def with_fused_attention(model):
    model.drop("attn_q.", "attn_k.", "attn_v.")
    return model.each("attn_qkv", "q4_0", WIDTH + 2 * KEY_HEADS * HEAD, WIDTH)


def with_layer_norms(model):
    """And no gate, and a bias everywhere."""
    model.drop("ffn_gate.").set({"attention.layer_norm_epsilon": 1e-5})
    return with_biases(model, *{name.split(".")[-2] for name in model.tensors} - {"token_embd"})


def gpt2():
    model = with_layer_norms(with_fused_attention(llama("gpt2")))
    return model.add("position_embd", "f32", 1024, WIDTH)


def bert():
    model = llama("bert").drop("_norm").set({"attention.causal": False, "pooling_type": 1})
    model.each("attn_output_norm", "f32", WIDTH).each("layer_output_norm", "f32", WIDTH)
    with_layer_norms(model.add("token_embd_norm", "f32", WIDTH))
    model.keys["tokenizer.ggml.token_type_count"] = 2
    return model.add("position_embd", "f16", 1024, WIDTH).add("token_types", "f32", 2, WIDTH)


def phi3():
    model = with_fused_attention(llama("phi3")).drop("ffn_gate.")
    model.set({"rope.scaling.original_context_length": 16})
    model.add("rope_factors_long", "f32", HEAD // 2).add("rope_factors_short", "f32", HEAD // 2)
    return model.each("ffn_up", "q4_0", 2 * HIDDEN, WIDTH)


def olmo2():
    model = with_later_norms(with_head(llama("olmo2")).drop("attn_norm", "ffn_norm"))
    return model.each("attn_q_norm", "f32", WIDTH).each("attn_k_norm", "f32", KEY_HEADS * HEAD)


def gpt_oss():
    model = with_experts(with_head(llama("gpt-oss")), "mxfp4").drop("ffn_norm")
    model.each("post_attention_norm", "f32", WIDTH).each("attn_sinks", "f32", HEADS)
    model.set({"attention.sliding_window": 4})
    model.set({"rope.scaling.type": "yarn", "rope.scaling.factor": 32.0})
    experts = ("ffn_gate_inp", "ffn_gate_exps", "ffn_up_exps", "ffn_down_exps")
    return with_biases(model, "attn_q", "attn_k", "attn_v", "attn_output", *experts)


def gemma4():
    model = with_head_norms(with_later_norms(llama("gemma4", 4)))
    model.set({"attention.sliding_window": 4, "attention.shared_kv_layers": 2})
    model.set({"attention.sliding_window_pattern": [True, False, True, False]})
    model.set({"attention.key_length_swa": HEAD, "attention.value_length_swa": HEAD})
    model.set({"embedding_length_per_layer_input": 32}).add("rope_freqs", "f32", HEAD // 2)
    model.add("per_layer_token_embd", "q8_0", WORDS, 4 * 32).add("per_layer_proj_norm", "f32", 32)
    model.add("per_layer_model_proj", "f16", 4 * 32, WIDTH).each("post_norm", "f32", WIDTH)
    model.each("layer_output_scale", "f32", 1)
    return model.each("inp_gate", "q4_0", 32, WIDTH).each("proj", "q4_0", WIDTH, 32)


def deepseek2():
    model = with_shared_expert(with_experts(llama("deepseek2")), 32).drop("attn_q.", "_k.", "_v.")
    model.set({"attention.q_lora_rank": 32, "attention.kv_lora_rank": 64})
    model.set({"attention.key_length_mla": 40, "attention.value_length_mla": HEAD})
    model.set({"attention.key_length": 72, "attention.value_length": 64})
    model.set({"attention.head_count_kv": 1, "rope.dimension_count": 8, "expert_shared_count": 1})
    model.set({"expert_gating_func": 2, "expert_weights_norm": True, "expert_weights_scale": 2.5})
    model.set({"expert_group_count": 3, "expert_group_used_count": 2})
    model.each("attn_q_a", "q4_0", 32, WIDTH).each("attn_q_a_norm", "f32", 32)
    model.each("attn_q_b", "q4_0", HEADS * 40, 32).each("attn_kv_a_mqa", "q4_0", 72, WIDTH)
    model.each("attn_kv_a_norm", "f32", 64).each("exp_probs_b.bias", "f32", EXPERTS)
    return model.each("attn_k_b", "q8_0", HEADS, 64, 32).each("attn_v_b", "q4_0", HEADS, HEAD, 64)


def recurrent(architecture, convolved, rank):
    model = llama(architecture).drop("attn_q", "attn_k", "attn_v", "attn_output", "ffn_")
    model.set({"attention.head_count": 0, "attention.head_count_kv": 0, "ssm.conv_kernel": 4})
    model.set({"ssm.inner_size": 128, "ssm.state_size": 8, "ssm.time_step_rank": rank})
    model.each("ssm_conv1d", "f32", convolved, 4).each("ssm_conv1d.bias", "f32", convolved)
    return model.each("ssm_out", "q4_0", WIDTH, 128)


def mamba():
    model = recurrent("mamba", 128, 4).each("ssm_in", "q4_0", 256, WIDTH)
    model.each("ssm_x", "f32", 4 + 2 * 8, 128).each("ssm_a", "f32", 128, 8)
    model.each("ssm_dt", "f32", 128, 4).each("ssm_dt.bias", "f32", 128)
    return model.each("ssm_d", "f32", 128)


def mamba2():
    convolved = 128 + 2 * 2 * 8
    model = recurrent("mamba2", convolved, 4).set({"ssm.group_count": 2})
    model.each("ssm_in", "q4_0", 128 + convolved + 4, WIDTH).each("ssm_dt.bias", "f32", 4)
    model.each("ssm_a", "f32", 4, 1).each("ssm_d", "f32", 4, 1)
    return model.each("ssm_norm", "f32", 2, 64)


def qwen35():
    """A block with the gated delta rule, then one with attention."""
    model = with_head_norms(llama("qwen35")).each("attn_q", "q4_0", 2 * WIDTH, WIDTH)
    model.drop("ffn_norm", "0.attn_q", "0.attn_k", "0.attn_v", "0.attn_output")
    model.each("post_attention_norm", "f32", WIDTH).set({"full_attention_interval": 2})
    model.set({"ssm.conv_kernel": 4, "ssm.inner_size": 64, "ssm.state_size": 16})
    model.set({"ssm.time_step_rank": 4, "ssm.group_count": 2, "rope.dimension_count": 8})
    model.add("blk.0.attn_qkv", "q4_0", 128, WIDTH).add("blk.0.attn_gate", "q4_0", 64, WIDTH)
    model.add("blk.0.ssm_conv1d", "f32", 128, 4).add("blk.0.ssm_norm", "f32", 16)
    model.add("blk.0.ssm_beta", "q4_0", 4, WIDTH).add("blk.0.ssm_alpha", "q4_0", 4, WIDTH)
    model.add("blk.0.ssm_dt.bias", "f32", 4).add("blk.0.ssm_a", "f32", 4)
    return model.add("blk.0.ssm_out", "q4_0", WIDTH, 64)


def lfm2():
    model = with_head_norms(llama("lfm2")).set({"attention.head_count_kv": [0, KEY_HEADS]})
    model.drop("output_norm", "0.attn_q", "0.attn_k", "0.attn_v", "0.attn_output")
    model.add("token_embd_norm", "f32", WIDTH).add("blk.0.shortconv.conv", "f32", WIDTH, 3)
    model.add("blk.0.shortconv.in_proj", "q4_0", 3 * WIDTH, WIDTH).set({"shortconv.l_cache": 3})
    return model.add("blk.0.shortconv.out_proj", "q4_0", WIDTH, WIDTH)


def qwen2moe():
    model = with_shared_expert(with_experts(with_head(llama("qwen2moe"))))
    return model.each("ffn_gate_inp_shexp", "f32", WIDTH)


def gemma3():
    model = with_head_norms(with_later_norms(llama("gemma3", 6)))
    return model.set({"attention.sliding_window": 4, "rope.freq_base": 1e6})


def granite():
    scales = {"embedding_scale": 12.0, "residual_scale": 0.25, "logit_scale": 8.0}
    return llama("granite").set(scales).set({"attention.scale": 0.125})


def phi2():
    model = with_layer_norms(with_head(llama("phi2")).drop("ffn_norm"))
    return model.set({"rope.dimension_count": 8})


MODELS = {
    "llama": llama,
    "mixtral": lambda: with_experts(llama()).set({"feed_forward_length": 32}),
    "qwen2": lambda: with_biases(llama("qwen2"), "attn_q", "attn_k", "attn_v"),
    "qwen3moe": lambda: with_head_norms(with_experts(llama("qwen3moe"))),
    "gemma2": lambda: with_later_norms(llama("gemma2")),
    "smollm3": lambda: llama("smollm3", 4),
    "olmo": lambda: llama("olmo").drop("_norm").set({"attention.layer_norm_epsilon": 1e-5}),
} | {
    build.__name__: build
    for build in (
        *(bert, deepseek2, gemma3, gemma4, gpt2, gpt_oss, granite, lfm2),
        *(mamba, mamba2, olmo2, phi2, phi3, qwen2moe, qwen35),
    )
}
