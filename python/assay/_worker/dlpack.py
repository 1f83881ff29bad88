"""Tensors at given addresses, as DLPack hands them to a library."""

import ctypes
import struct
from typing import Any

from assay._worker.arrays import Layout

CPU, CUDA = 1, 2
INT, UINT, FLOAT = range(3)
# Libraries differ in which other dtypes they take, so those go as integers, to be viewed anew.
CODES = {"float32": FLOAT, "float16": FLOAT, "uint8": UINT}

# A DLManagedTensor: data, device type and number, rank, dtype code, bits and lanes, shape, strides,
# byte offset, context and deleter.
MANAGED_TENSOR = struct.Struct("PiiiBBHPPQPP")
CAPSULE_NAME = ctypes.create_string_buffer(b"dltensor")

libc = ctypes.PyDLL(None)
allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("malloc", libc))
# The tensor and its lists are one allocation, so this is all that its deleter has to be.
FREE = ctypes.cast(libc.free, ctypes.c_void_p).value
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCapsule_New", libc))


class Exported:
    """For one consumer, which must take it."""

    def __init__(self, layout: Layout, address: int, device: tuple[int, int]) -> None:
        rank = len(layout.shape)
        lists = struct.pack(f"{2 * rank}q", *layout.shape, *layout.strides)
        managed = allocate(MANAGED_TENSOR.size + len(lists))
        shape = managed + MANAGED_TENSOR.size
        strides = shape + len(lists) // 2
        dtype = (CODES.get(layout.storage, INT), 8 * layout.item_bytes, 1)
        head = MANAGED_TENSOR.pack(address, *device, rank, *dtype, shape, strides, 0, 0, FREE)
        ctypes.memmove(managed, head + lists, len(head) + len(lists))
        self.capsule = new_capsule(managed, CAPSULE_NAME, None)
        self._device = device

    def __dlpack__(self, **_: object) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device
