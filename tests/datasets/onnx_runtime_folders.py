"""Writes test folders of ONNX Runtime's ops, with the outputs that it computes: SCRIPT FOLDER."""

import json
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

RANDOM = np.random.default_rng(1)
ROOT = Path(sys.argv[1])
onnxruntime.set_default_logger_severity(3)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def scales(*shape):
    return RANDOM.uniform(0.01, 0.03, shape).astype(np.float32)


def codes(*shape, dtype=np.uint8, below=256):
    return RANDOM.integers(0, below, shape).astype(dtype)


def small_signed(*shape):
    """Without VNNI, ONNX Runtime's sums of two products saturate unless one side has 7 bits."""
    return RANDOM.integers(-64, 64, shape).astype(np.int8)


def write(name, nodes, feeds, weights, outputs):
    def declared(key, array):
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(key, element, array.shape)

    graph = helper.make_graph(
        nodes,
        name,
        [declared(key, array) for key, array in feeds.items()],
        [helper.make_empty_tensor_value_info(key) for key in outputs],
        [numpy_helper.from_array(array, key) for key, array in weights.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    data = ROOT / name / "test_data_set_0"
    data.mkdir(parents=True)
    # As ONNX Runtime saves a model, with every attribute that has a default.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = str(ROOT / name / "model.onnx")
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    saved = onnx.load(options.optimized_model_filepath)
    for output, array in zip(saved.graph.output, results, strict=True):
        output.CopyFrom(declared(output.name, array))
    onnx.save(saved, options.optimized_model_filepath)
    for kind, arrays in [("input", feeds.values()), ("output", results)]:
        for index, array in enumerate(arrays):
            tensor = numpy_helper.from_array(array)
            (data / f"{kind}_{index}.pb").write_bytes(tensor.SerializeToString())
    (ROOT / name / "data.json").write_text(json.dumps({"atol": 2e-5, "rtol": 1e-4}))


def case(name, op, inputs, outputs=("y",), domain="com.microsoft", **attributes):
    """The first input is fed, and the others are weights. None is left out."""
    names = ["" if array is None else f"in{index}" for index, array in enumerate(inputs)]
    given = {key: np.asarray(array) for key, array in zip(names, inputs, strict=True) if key}
    feeds = {"in0": given.pop("in0")}
    node = helper.make_node(op, names, list(outputs), domain=domain, **attributes)
    write(name, [node], feeds, given, [output for output in outputs if output])


def packed_weights():
    for bits, block, depth in [(2, 16, 48), (4, 32, 75), (4, 16, 16), (8, 64, 100)]:
        blocks = -(-depth // block)
        inputs = [floats(2, 3, depth), codes(5, blocks, block * bits // 8), scales(5, blocks)]
        zeros = codes(5, -(-blocks * bits // 8))
        sizes = {"K": depth, "N": 5, "bits": bits, "block_size": block}
        name = f"nbits_{bits}_{block}"
        case(name, "MatMulNBits", inputs, **sizes)
        case(f"{name}_zeros", "MatMulNBits", [*inputs, zeros], **sizes)
        case(f"{name}_bias", "MatMulNBits", [*inputs, None, None, floats(5)], **sizes)
    inputs = [floats(64), codes(3, 2, 16), scales(6), 8 + floats(6), None, floats(3)]
    case("nbits_float_zeros", "MatMulNBits", inputs, K=64, N=3, bits=4, block_size=32)

    for name, dtype, shape, zeros, layout in [
        ("blocks", ml_dtypes.int4, (2, 5), False, {"axis": 0, "block_size": 32}),
        ("unsigned", ml_dtypes.uint4, (2, 5), False, {"axis": 0, "block_size": 32}),
        ("columns", ml_dtypes.uint4, (5,), True, {"axis": 1}),
    ]:
        weights = {"q": codes(63, 5, dtype=dtype, below=16), "s": scales(*shape)}
        if zeros:
            weights["z"] = codes(*shape, dtype=dtype, below=16)
        nodes = [
            helper.make_node("DequantizeLinear", list(weights), ["w"], **layout),
            helper.make_node("MatMul", ["x", "w"], ["y"]),
        ]
        write(f"dequantized_{name}", nodes, {"x": floats(2, 3, 63)}, weights, ["y"])

    indices = np.int64([[3, 0], [5, 3]])
    for name, table, zeros, more in [
        ("bytes", codes(6, 24), None, {"bits": 4}),
        ("zeros", codes(6, 24), codes(6, 2), {"bits": 4}),
        ("int4", codes(6, 48, dtype=ml_dtypes.int4, below=16), None, {}),
    ]:
        weights = {"q": table, "s": scales(6, 3)} | ({} if zeros is None else {"z": zeros})
        names = ["q", "i", *list(weights)[1:]]
        gather = helper.make_node(
            "GatherBlockQuantized", names, ["y"], domain="com.microsoft", block_size=16, **more
        )
        write(f"gather_{name}", [gather], {"i": indices}, weights, ["y"])


def eight_bits():
    zero, scale = np.uint8(120), np.float32(0.02)
    w, w_scales = small_signed(12, 5), scales(5)
    case("dynamic", "DynamicQuantizeMatMul", [floats(2, 3, 12), w, w_scales, None, floats(5)])
    case("dynamic_u8", "DynamicQuantizeMatMul", [floats(3, 12), codes(12, 5), scale, zero])
    inputs = [codes(2, 3, 12), w, scale, w_scales, zero, None, floats(5)]
    case("to_float", "MatMulIntegerToFloat", inputs)
    x = [codes(1, 3, 4, 5), scale, zero]
    y = [np.float32(0.0537), np.uint8(99)]
    other = [codes(4, 5), np.float32(0.0313), np.uint8(7)]
    case("add", "QLinearAdd", [*x, *other, *y])
    case("mul", "QLinearMul", [*x, *other, *y])
    case("sigmoid", "QLinearSigmoid", [*x, np.float32(1 / 256), np.uint8(0)])
    case("leaky", "QLinearLeakyRelu", [*x, *y], alpha=0.3)
    case("softmax", "QLinearSoftmax", [*x, np.float32(1 / 256), np.uint8(0)], axis=-1, opset=13)
    case("concat", "QLinearConcat", [*y, *x, x[0], *other[1:]], axis=1)
    for last in (0, 1):
        case(f"global_{last}", "QLinearGlobalAveragePool", [*x, *y], channels_last=last)
        case(
            f"pool_{last}", "QLinearAveragePool", [*x, *y], kernel_shape=[2, 2], channels_last=last
        )
    case("max_pool", "NhwcMaxPool", x[:1], kernel_shape=[2, 2])
    filters = [small_signed(2, 5, 2, 2), scales(2), np.int8([0, 0])]
    case("conv", "QLinearConv", [*x, *filters, *y], channels_last=1)
    gemm = [codes(3, 12), scale, zero, w, w_scales, np.zeros(5, np.int8), codes(5, dtype=np.int32)]
    case("gemm", "QGemm", [*gemm, *y])
    case("gemm_to_float", "QGemm", gemm)


def fusions():
    x, row = 3 * floats(2, 3, 8), floats(8)
    case("gelu", "Gelu", [x])
    case("bias_gelu", "BiasGelu", [x, row])
    case("fast_gelu", "FastGelu", [x, row])
    case("quick_gelu", "QuickGelu", [x])
    case("simplified", "SimplifiedLayerNormalization", [x, row], domain="")
    with_sum = ("y", "", "", "sum")
    case("skip", "SkipLayerNormalization", [x, floats(3, 8), row], epsilon=0.1)
    inputs = [x, floats(2, 3, 8), row, floats(8)]
    case("skip_bias", "SkipLayerNormalization", [*inputs, floats(8)], with_sum)
    case("skip_simplified", "SkipSimplifiedLayerNormalization", inputs, with_sum)
    ids = [codes(2, 3, dtype=np.int32, below=below) for below in (9, 2, 5)]
    tables = [floats(9, 8), floats(5, 8), floats(2, 8), row, floats(8)]
    mask = np.int32([[1, 1, 0], [1, 1, 1]])
    case("embed", "EmbedLayerNormalization", [*ids[:2], *tables, mask], ("y", "lengths", "sum"))
    tables[2] = None
    inputs = [ids[0], None, *tables, None, ids[2]]
    case("embed_positions", "EmbedLayerNormalization", inputs, ("y", ""))
    case("matmul", "FusedMatMul", [x, floats(2, 5, 8)], transB=1, alpha=0.3)
    case("matmul_weight", "FusedMatMul", [x, floats(3, 4)], transA=1)
    case("matmul_batch", "FusedMatMul", [floats(4, 2, 3, 8), floats(2, 3, 8, 5)], transBatchA=1)
    inputs = [floats(3, 8), floats(5, 8), floats(5)]
    case("fused_gemm", "FusedGemm", inputs, transB=1, activation="Relu")
    leaky = {"activation": "LeakyRelu", "activation_alpha": 0.2}
    case("fused_gemm_scaled", "FusedGemm", inputs, transB=1, alpha=2.0, beta=0.5, **leaky)
    inputs = [floats(1, 3, 5, 6), floats(4, 3, 2, 3), floats(4)]
    case("conv_relu", "FusedConv", inputs, activation="Relu")
    case("conv_clip", "FusedConv", inputs, activation="Clip", activation_params=[-0.5, 1.0])
    case("conv_hard", "FusedConv", inputs, activation="HardSigmoid", activation_params=[0.3, 0.4])
    case("conv_sum", "FusedConv", [*inputs, floats(1, 4, 4, 4)], activation="Tanh")


def einsums():
    for name, equation, shapes in [
        ("scores", "bqhd, bkhd -> bhqk", [(2, 3, 4, 5), (2, 6, 4, 5)]),
        ("mixed", "bhqk,bkhd->bqhd", [(2, 4, 3, 6), (1, 6, 4, 5)]),
        ("ellipsis", "...ij,jk->k...i", [(2, 3, 4, 5), (5, 6)]),
        ("outer", "i,j->ij", [(3,), (4,)]),
    ]:
        inputs = [floats(*shape) for shape in shapes]
        case(f"einsum_{name}", "Einsum", inputs, domain="", equation=equation)


def attention():
    inputs = [floats(2, 3, 8), floats(8, 24), floats(24)]
    flags = np.int32([[1, 1, 0], [0, 1, 1]])
    for name, mask in [
        ("plain", None),
        ("ends", np.int32([2, 3])),
        ("starts", np.int32([2, 3, 0, 1])),
        ("flags", flags),
        ("rows", codes(2, 3, 3, dtype=np.int32, below=2) | np.eye(3, dtype=np.int32)),
    ]:
        case(f"attention_{name}", "Attention", [*inputs, mask], num_heads=2)
    biased = [*inputs, flags, None, floats(1, 2, 3, 3)]
    case("attention_bias", "Attention", biased, num_heads=2, scale=0.7, qkv_hidden_sizes=[6, 6, 12])
    cached = [*inputs, None, floats(2, 2, 2, 5, 4)]
    case("attention_past", "Attention", cached, ("y", "kv"), num_heads=2, unidirectional=1)
    inputs = [codes(2, 3, 8), small_signed(8, 24), floats(24), np.float32(0.01), scales(24)]
    case("attention_8_bits", "QAttention", [*inputs, np.int32([2, 3]), np.uint8(120)], num_heads=2)

    inputs = [floats(2, 3, 8), floats(2, 5, 8), floats(2, 5, 12), floats(28)]
    case(
        "heads", "MultiHeadAttention", [*inputs, np.int32([4, 5]), floats(2, 1, 3, 5)], num_heads=2
    )
    split = [inputs[0], floats(2, 2, 5, 4), floats(2, 2, 5, 4)]
    case("heads_split", "MultiHeadAttention", split, num_heads=2)
    inputs = [*floats(3, 2, 3, 8), None, None, None, *floats(2, 2, 2, 5, 4)]
    with_cache = ("y", "keys", "values")
    case("heads_past", "MultiHeadAttention", inputs, with_cache, num_heads=2, unidirectional=1)

    tables = list(floats(2, 12, 8))
    positions = codes(2, 3, dtype=np.int64, below=12)
    case("rotary", "RotaryEmbedding", [floats(2, 3, 32), positions, *tables])
    case("rotary_from", "RotaryEmbedding", [floats(2, 2, 3, 16), [4], *tables], interleaved=1)
    part = {"rotary_embedding_dim": 16, "num_heads": 2}
    case("rotary_part", "RotaryEmbedding", [floats(2, 3, 48), positions, *tables], **part)

    def grouped(name, tokens, room, total, more=(), packed=False, **attributes):
        new = [floats(1, tokens, 64), *floats(2, 1, tokens, 32)]
        if packed:
            new = [np.concatenate(new, -1), None, None]
        past = floats(2, 1, 2, room, 16)
        past[..., total - tokens :, :] = 0
        inputs = [*new, *past, np.int32([total - 1]), np.int32(total), *more]
        heads = {"num_heads": 4, "kv_num_heads": 2}
        case(f"grouped_{name}", "GroupQueryAttention", inputs, with_cache, **heads, **attributes)

    grouped("prompt", 5, 0, 5, scale=0.5)
    grouped("token", 1, 6, 7, tables, packed=True, do_rotary=1)
    grouped("room", 2, 10, 7, tables, do_rotary=1, rotary_interleaved=1)
    grouped("window", 4, 3, 7, local_window_size=3, softcap=0.5)
    grouped("sinks", 2, 5, 7, [None, None, None, floats(1, 4, 2, 7), floats(4)])
    grouped("smooth", 3, 0, 3, smooth_softmax=1)


def experts():
    routed = [floats(2, 3, 8), floats(6, 4)]
    second = [floats(4, 8, 6), floats(4, 8)]
    for activation in ("relu", "gelu", "silu"):
        inputs = [*routed, floats(4, 6, 8), floats(4, 6), *second]
        normalize = {"normalize_routing_weights": int(activation == "silu")}
        case(f"experts_{activation}", "MoE", inputs, k=2, activation_type=activation, **normalize)
    gated = {
        "swiglu_fusion": 1,
        "swiglu_limit": 1.0,
        "activation_alpha": 1.7,
        "activation_beta": 1.0,
    }
    inputs = [*routed, floats(4, 12, 8), None, *second]
    case("experts_swiglu", "MoE", inputs, k=2, activation_type="swiglu", **gated)


packed_weights()
eight_bits()
fusions()
einsums()
attention()
experts()
