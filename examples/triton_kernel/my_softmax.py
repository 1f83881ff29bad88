"""A softmax in Triton, with one program for each row.

assay validate --plugin my_softmax.py
assay bench --plugin my_softmax.py --case 'softmax f32:4096x4096'
"""

import assay
import torch
import triton
import triton.language as tl


@triton.jit
def softmax_rows(
    x: tl.tensor, y: tl.tensor, length: tl.tensor, beta: tl.tensor, BLOCK: tl.constexpr
) -> None:
    start = tl.program_id(0).to(tl.int64) * length
    columns = tl.arange(0, BLOCK)
    inside = columns < length
    row = tl.load(x + start + columns, mask=inside)
    # Not other=-inf in the load, which a negative beta would turn into the maximum.
    logits = tl.where(inside, beta * row, -float("inf"))
    powers = tl.exp(logits - tl.max(logits, axis=0))
    tl.store(y + start + columns, powers / tl.sum(powers, axis=0), mask=inside)


@assay.kernel("softmax", dtypes=["f32"], target="cuda")
def my_softmax(x: torch.Tensor, axis: int, beta: float) -> torch.Tensor:
    length = x.shape[-1]
    if axis != x.ndim - 1 or length > 16384:
        raise assay.Unsupported("only a last axis that fits one block")
    y = torch.empty_like(x)
    if x.numel() > 0:
        # Triton compiles the kernel anew for each size of block.
        block = max(256, triton.next_power_of_2(length))
        warps = 4 if block <= 2048 else 16
        softmax_rows[(x.numel() // length,)](x, y, length, beta, BLOCK=block, num_warps=warps)
    return y
