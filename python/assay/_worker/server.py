"""Answers the worker's calls."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from assay._kernel import Unsupported, declared
from assay._worker import library as bridge
from assay._worker.case import Case
from assay._worker.catalogue import Catalogue
from assay._worker.declarations import require_sound
from assay._worker.errors import Fault, describe
from assay._worker.function import Function
from assay._worker.plugin_file import import_file, on_this_machine
from assay._worker.session import Session


class Server:
    """Has a method for each of the library's callbacks."""

    _catalogue: Catalogue
    _session: Session

    def __init__(self, library: bridge.Library) -> None:
        self._library = library
        self._functions: list[Function] = []
        # The variants of a case come one after another.
        self._session_for = functools.lru_cache(maxsize=2)(self._new_session)

    def import_plugin(self, name: bytes, source: int | None, size: int, catalogue: bytes) -> None:
        # A worker may be handed from one plugin to the next.
        self._functions.clear()
        self._session_for.cache_clear()
        self._catalogue = Catalogue(catalogue)
        path = Path(os.fsdecode(name))
        if source is not None:
            path = on_this_machine(path, ctypes.string_at(source, size))
        try:
            import_file(path)
        except ModuleNotFoundError as missing:
            advice = f"The interpreter is {sys.executable}; --python names another."
            raise Fault(describe(missing) + advice) from None
        if not declared:
            raise Fault("it has no kernel; put @assay.kernel(OP) before a function")
        require_sound(declared)
        for kernel in list(declared):
            try:
                self._functions.append(Function(kernel, self._catalogue))
            except Fault as fault:
                raise Fault(f"kernel {kernel.name}: {fault}") from None
            self._functions[-1].add_to(self._library)

    def _new_session(self, kernel: int, call: bytes, stream: int | None) -> Session:
        function = self._functions[kernel]
        return Session(function, Case(function, call, self._catalogue), stream or 0)

    def prepare(self, kernel: int, call: bytes, addresses: Any, stream: int | None) -> None:
        self._session = self._session_for(kernel, call, stream)
        self._session.prepare(addresses[: len(self._session.case.layouts)])

    def bind(self, addresses: Any) -> None:
        self._session.bind(addresses[: len(self._session.case.layouts)])

    def ask(self) -> None:
        self._session.ask()

    def load(self) -> None:
        self._session.load()

    def run(self) -> None:
        self._session.run()

    def run_checked(self) -> None:
        self._session.run_checked()

    def collect(self) -> None:
        self._session.collect()

    def call_nothing(self) -> None:
        self._session.call_nothing()

    def release(self) -> None:
        self._session.release()

    def start_tracing(self) -> None:
        from assay._worker.tracing.tracer import Tracer  # only the fuzzer pays for the import

        self._tracer = Tracer()

    def finish_tracing(self) -> None:
        self._tracer.finish(self._library)


def with_status(step: Callable[..., None], library: bridge.Library) -> Callable[..., int]:
    def guarded(*arguments: Any) -> int:
        try:
            step(*arguments)
            return bridge.OK
        except BaseException as error:
            # ctypes would take an exception that escapes from here for a success.
            try:
                is_declined = isinstance(error, Unsupported)
                library.say(str(error) if is_declined else describe(error))
                return bridge.UNSUPPORTED if is_declined else bridge.ERROR
            except BaseException:
                library.say(f"{type(error).__name__}, which cannot be printed")
                return bridge.ERROR

    return guarded


def serve(library_path: str, arguments: list[str]) -> int:
    library = bridge.Library(library_path)
    library.report_crash_sites()
    server = Server(library)
    callbacks = {
        name: prototype(with_status(getattr(server, name), library))
        for name, prototype in bridge.CALLBACKS.items()
    }
    return library.serve(bridge.Callbacks(**callbacks), list(map(os.fsencode, arguments)))
