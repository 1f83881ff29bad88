"""cast, quantize and dequantize."""

from collections.abc import Sequence

import assay
import torch
from peer_kernels import DEVICE, FLOATS, TORCH_DTYPES, kernel, require
from torch import Tensor

REALS = (*FLOATS, "f8e4m3", "f8e5m2")
INTEGERS = ("u8", "s8", "u16", "s16", "u32", "s32", "s64")
# PyTorch does not saturate: a real outside an integer's range has no defined result, and one
# outside f8e4m3's becomes NaN. The limits of the wider integers are the last f32 values inside.
DOMAINS = {
    "u8": "domain=0,255",
    "s8": "domain=-128,127",
    "u16": "domain=0,65535",
    "s16": "domain=-32768,32767",
    "u32": "domain=0,4294967040",
    "s32": "domain=-2147483648,2147483520",
    "s64": "domain=-9.223372e18,9.2233715e18",
    "f8e4m3": "domain=-448,448",
}
QUANTIZED = {"qasymm8": torch.quint8, "qasymm8_signed": torch.qint8, "qsymm8": torch.qint8}
STORED = {torch.quint8: torch.uint8, torch.qint8: torch.int8}


def register_cast(name: str, sources: Sequence[str], targets: Sequence[str], words: str) -> None:
    @kernel("cast", sources, words, name=name, operands={"y": list(targets)})
    def cast(x: Tensor, call: assay.Call) -> Tensor:
        return x.to(TORCH_DTYPES[call.outputs[0].dtype], copy=True)


UNLIMITED = [dtype for dtype in TORCH_DTYPES if dtype not in DOMAINS]
register_cast("cast", REALS, UNLIMITED, "")
register_cast("cast", INTEGERS, [*UNLIMITED, *INTEGERS], "")
for target, domain in DOMAINS.items():
    sources = REALS if target in INTEGERS else (*REALS, *INTEGERS)
    register_cast(f"cast_to_{target}", sources, [target], domain)


def channel_scales(call: assay.Call) -> tuple[Tensor, Tensor, int] | None:
    quantized = call.outputs[0] if call.outputs[0].scales else call.inputs[0]
    if len(quantized.scales) <= 1:
        return None
    scales = torch.tensor(quantized.scales, dtype=torch.float64, device=DEVICE)
    return scales, torch.tensor(quantized.zero_points, device=DEVICE), quantized.scale_axis


def on_storage_of(source: Tensor, empty: Tensor) -> Tensor:
    """Views quantized values as stored integers, or the reverse. PyTorch's own calls copy."""
    storage = source.untyped_storage()
    return empty.set_(storage, source.storage_offset(), source.shape, source.stride())


# PyTorch does not say what code a NaN gets.
@kernel("quantize", list(QUANTIZED), "domain=-inf,inf", prepare=channel_scales)
def quantize(
    x: Tensor, axis: int, call: assay.Call, prepared: tuple[Tensor, Tensor, int] | None
) -> Tensor:
    require(x.dtype == torch.float32, "quantization of 16-bit floats")
    y = call.outputs[0]
    dtype = QUANTIZED[y.dtype]
    if prepared:
        codes = torch.quantize_per_channel(x, *prepared, dtype)
    else:
        codes = torch.quantize_per_tensor(x, y.scales[0], y.zero_points[0], dtype)
    return on_storage_of(codes, x.new_empty(0, dtype=STORED[dtype]))


@kernel("dequantize", list(QUANTIZED), prepare=channel_scales)
def dequantize(
    x: Tensor, axis: int, call: assay.Call, prepared: tuple[Tensor, Tensor, int] | None
) -> Tensor:
    require(call.outputs[0].dtype == "f32", "dequantization to 16-bit floats")
    stored = call.inputs[0]
    dtype = QUANTIZED[stored.dtype]
    if prepared:
        scales, zero_points, scale_axis = prepared
        empty = torch._empty_per_channel_affine_quantized(
            [0], scales=scales, zero_points=zero_points, axis=scale_axis, dtype=dtype, device=DEVICE
        )
    else:
        empty = torch._empty_affine_quantized(
            [0],
            scale=stored.scales[0],
            zero_point=stored.zero_points[0],
            dtype=dtype,
            device=DEVICE,
        )
    return on_storage_of(x, empty).dequantize()
