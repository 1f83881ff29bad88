"""Writes published models, and the shapes that ONNX Runtime computes in them: SCRIPT FOLDER.

NAME.onnx is the model without its large weights. In NAME.probed.onnx a LeakyRelu, whose alpha is
its number, reads each tensor, so that assay's layers show every shape. NAME.json has the sizes for
--dim, and the true shapes. The exit status is 77 if a model cannot be downloaded.
"""

import json
import logging
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model

ROOT = Path(sys.argv[1])
LEVELS = onnxruntime.GraphOptimizationLevel
logging.disable(logging.CRITICAL)
onnxruntime.set_default_logger_severity(3)


def downloaded(repository, file):
    try:
        return onnx.load(hf_hub_download(repository, file))
    except OSError as error:
        print(f"cannot download {repository}: {error}")
        sys.exit(77)


def session_of(model, level, saved_as=""):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = str(saved_as)
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def optimized(model):
    path = ROOT / "optimized"
    session_of(model, LEVELS.ORT_ENABLE_EXTENDED, path)
    result = onnx.load(path)
    path.unlink()
    return result


def write(name, original, feeds, sizes_of):
    model = onnx.ModelProto()
    model.CopyFrom(original)
    graph = model.graph
    makers = {tensor: node for node in graph.node for tensor in node.output if tensor}
    outputs = [output.name for output in graph.output]
    graph.output.extend(
        helper.make_empty_tensor_value_info(tensor) for tensor in makers if tensor not in outputs
    )
    arrays = session_of(model, LEVELS.ORT_DISABLE_ALL).run(list(makers), feeds)
    values = dict(zip(makers, arrays, strict=True))
    del graph.output[len(outputs) :]
    for tensor in graph.initializer:
        if np.prod(tensor.dims) > 2**16:
            tensor.ClearField("raw_data")
    onnx.save(model, ROOT / f"{name}.onnx")

    for number, tensor in enumerate(makers):
        real = f"real {number}"
        graph.node.append(helper.make_node("Cast", [tensor], [real], to=TensorProto.FLOAT))
        graph.node.append(helper.make_node("LeakyRelu", [real], [], alpha=float(number)))
        graph.node[-1].name = "probe"
    onnx.save(model, ROOT / f"{name}.probed.onnx")
    shapes = ["x".join(map(str, array.shape)) or "scalar" for array in arrays]
    (ROOT / f"{name}.json").write_text(json.dumps({"sizes": sizes_of(values), "shapes": shapes}))


def minilm():
    ids = np.ones((2, 16), np.int64)
    feeds = {"input_ids": ids, "attention_mask": ids, "token_type_ids": ids}
    plain = downloaded("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    int8 = downloaded("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    models = {"int8": int8, "int8_optimized": optimized(int8), "optimized": optimized(plain)}
    copy = onnx.load_from_string(plain.SerializeToString())
    models["fused"] = optimize_model(copy, "bert", 12, 384, opt_level=0).model
    quantizer = MatMulNBitsQuantizer(plain, block_size=32, is_symmetric=True)
    quantizer.process()
    models["4_bits"] = quantizer.model.model
    for name, model in models.items():
        write(f"minilm_{name}", model, feeds, lambda _: {"batch_size": 2, "sequence_length": 16})


def piper():
    def sizes_of(values):
        sizes = {"batch_size": 1, "phonemes": 20, "ReduceMax": int(values["/ReduceMax_output_0"])}
        for tensor, array in values.items():
            if mask := re.fullmatch(r"/(.*/And)_output_0", tensor):
                sizes[f"{mask[1]}.nonzeros"] = int(array.sum())
        return sizes

    # So much noise that some durations fall outside the flows' interval.
    scales = np.float32([0.667, 0.01, 4])
    feeds = {"input": np.arange(20)[None], "input_lengths": np.int64([20]), "scales": scales}
    onnxruntime.set_seed(1)
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    write("piper", downloaded("rhasspy/piper-voices", voice), feeds, sizes_of)


ROOT.mkdir()
minilm()
piper()
