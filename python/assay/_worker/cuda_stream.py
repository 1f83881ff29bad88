"""Makes the worker's device and stream the current ones of the libraries that have such."""

import ctypes
import functools
import sys
import warnings
from collections.abc import Callable
from types import ModuleType


@functools.cache
def device_number() -> int:
    """The worker has made its context the current one before any case."""
    number = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuCtxGetDevice(ctypes.byref(number))
    return number.value


def setter_for_torch(torch: ModuleType, stream: int) -> Callable[[], object]:
    if not torch.cuda.is_available():
        return lambda: None
    torch.cuda.set_device(device_number())
    return functools.partial(torch.cuda.set_stream, torch.cuda.ExternalStream(stream))


def setter_for_cupy(cupy: ModuleType, stream: int) -> Callable[[], object]:
    cupy.cuda.Device(device_number()).use()
    with warnings.catch_warnings():
        # Its successor is missing before CuPy 14.
        warnings.simplefilter("ignore", DeprecationWarning)
        use: Callable[[], object] = cupy.cuda.ExternalStream(stream).use
    return use


SETTERS = {"torch": setter_for_torch, "cupy": setter_for_cupy}


@functools.cache
def setter(library: str, stream: int) -> Callable[[], object]:
    return SETTERS[library](sys.modules[library], stream)


def make_current(stream: int) -> None:
    """A kernel on one library's arrays may launch through the other."""
    for library in SETTERS:
        if library in sys.modules:
            setter(library, stream)()
