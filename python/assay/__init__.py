"""Has assay check and time kernels that are called from Python. See docs/python.md."""

from assay._call import Call, TensorType
from assay._kernel import Unsupported, device, kernel
from assay._program import get_include

__all__ = ["Call", "TensorType", "Unsupported", "device", "get_include", "kernel"]
