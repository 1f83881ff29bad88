"""Eager PyTorch as a peer: each op is the call that a user would write. See docs/peers.md."""

import importlib.util
import sys

if importlib.util.find_spec("torch") is None:
    raise ModuleNotFoundError(
        f"the backend pytorch needs the package torch, which {sys.executable} lacks: "
        "install it there, or give --python an interpreter that has it"
    )

# Importing a family registers its kernels.
import peer_attention  # noqa: F401
import peer_conversions  # noqa: F401
import peer_elementwise  # noqa: F401
import peer_images  # noqa: F401
import peer_indexing  # noqa: F401
import peer_movement  # noqa: F401
import peer_norms  # noqa: F401
import peer_products  # noqa: F401
import peer_reductions  # noqa: F401
import peer_sequences  # noqa: F401
import torch

# PyTorch's default is tf32 for convolutions. All its other settings are left as they come.
torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.allow_tf32 = False
