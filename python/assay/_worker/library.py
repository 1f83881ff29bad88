"""python-worker.so, as framework/worker/python/bridge.h declares it."""

import ctypes
import faulthandler
import os
import signal
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)

# AssayStatus
OK, UNSUPPORTED, ERROR = range(3)

# In the order of AssayTrait's bits.
TRAITS = (
    "strided",
    "in_place",
    "finite_only",
    "narrow_accumulator",
    "nondeterministic",
    "symmetric_weights",
    "without_weight",
)

CALLBACKS = {
    "import_plugin": CFUNCTYPE(c_int, c_char_p, c_void_p, c_size_t, c_char_p),
    "prepare": CFUNCTYPE(c_int, c_uint32, c_char_p, POINTER(c_uint64), c_void_p),
    "bind": CFUNCTYPE(c_int, POINTER(c_uint64)),
    **dict.fromkeys(
        ("ask", "load", "run", "run_checked", "collect", "call_nothing", "release"),
        CFUNCTYPE(c_int),
    ),
    **dict.fromkeys(("start_tracing", "finish_tracing"), CFUNCTYPE(c_int)),
}


class Callbacks(ctypes.Structure):
    _fields_ = tuple(CALLBACKS.items())


class KernelRecord(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("op", c_char_p),
        ("target", c_char_p),
        ("contract", c_char_p),
        ("dtypes", c_uint64),
        ("traits", c_uint32),
        ("overread_bytes", c_uint32),
        ("alignment", c_uint32),
        ("slack", c_double),
        ("own_layout", c_bool),
        ("declines_other_outputs", c_bool),
        ("ignores_threads", c_bool),
    )


def encoded(text: str) -> bytes:
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


class Library:
    def __init__(self, path: str) -> None:
        # Global, for extensions that call the fuzzer's hooks.
        self._library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)

    def serve(self, callbacks: Callbacks, arguments: list[bytes]) -> int:
        words = (c_char_p * len(arguments))(*arguments)
        return int(self._library.assay_python_serve(ctypes.byref(callbacks), len(words), words))

    def report_crash_sites(self) -> None:
        # Not by faulthandler.enable, which would hide the faulting address from the worker.
        unused_signal = signal.SIGRTMAX - 5
        reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        faulthandler.register(unused_signal, writer, all_threads=False)
        self._library.assay_python_report_crash_sites(unused_signal, reader)

    def say(self, message: str) -> None:
        self._library.assay_python_say(encoded(message))

    def add_kernel(self, record: KernelRecord) -> None:
        self._library.assay_python_add_kernel(ctypes.byref(record))

    def add_tunable(self, name: str, values: tuple[int, ...]) -> None:
        array = (c_int64 * len(values))(*values)
        self._library.assay_python_add_tunable(encoded(name), len(array), array)

    def add_unread_param(self, name: str) -> None:
        self._library.assay_python_add_unread_param(encoded(name))

    def add_blocks(self, sites: list[int]) -> None:
        self._library.assay_python_add_blocks(len(sites), (c_uint64 * len(sites))(*sites))

    def add_comparison(self, site: int, left: float, right: float, *flags: bool) -> None:
        operands = c_double(left), c_double(right)
        self._library.assay_python_add_comparison(c_uint64(site), *operands, *map(c_bool, flags))

    def add_tested_value(self, site: int, value: int) -> None:
        self._library.assay_python_add_tested_value(c_uint64(site), c_int64(value))
