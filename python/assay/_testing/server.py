"""The one `assay serve` that lists and checks cases for this process. See cli/serve.cpp."""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterable, Mapping
from typing import Any

from assay._program import program_path

__tracebackhide__ = True  # from pytest

SECONDS_TO_END = 30


class InputError(ValueError):
    """What is exit status 2 for the program: a bad line, no case, a function that cannot load."""

    __module__ = "assay"


def is_worker() -> bool:
    """A worker imports the module of the function that it checks, which may be one of tests."""
    return "assay._worker.server" in sys.modules


def option_words(options: Mapping[str, object]) -> list[str]:
    """For a command line. None and False are left out, and a list repeats its option."""
    words = []
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if value is True:
            words.append(option)
        elif isinstance(value, Iterable) and not isinstance(value, str):
            words += [word for item in value for word in (option, str(item))]
        elif value is not None and value is not False:
            words += [option, str(value)]
    return words


def _surroundings() -> tuple[dict[str, str], list[str]]:
    variables = dict(os.environ)
    variables.pop("PYTEST_CURRENT_TEST", None)
    return variables, list(sys.path)


class Server:
    """Starts at the first request, and again once its workers would no longer see what we do."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._surroundings = _surroundings()
        self._file_times: dict[str, int] = {}

    def ask(self, request: Mapping[str, object], files: Iterable[str] = ()) -> Any:
        """`files` are those that a worker loads for the request."""
        with self._turn:
            if self._note_changes(files):
                self.stop()
            try:
                reply = json.loads(self._exchange(json.dumps(request).encode() + b"\n"))
            except BaseException:
                # After Ctrl-C or a test's timeout, its reply would be taken for the next one.
                self.stop(at_once=True)
                raise
        if "error" in reply:
            raise InputError(reply["error"])
        return reply

    def _note_changes(self, files: Iterable[str]) -> bool:
        before, self._surroundings = self._surroundings, _surroundings()
        has_changed = before != self._surroundings
        for file in files:
            with contextlib.suppress(OSError):  # which the worker reports
                time = os.stat(file).st_mtime_ns
                has_changed = has_changed or self._file_times.get(file, time) != time
                self._file_times[file] = time
        return has_changed

    def _exchange(self, request: bytes) -> bytes:
        if self._process is None:
            self._process = subprocess.Popen(
                [program_path(), "serve"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is ours to act on
            )
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(request)
            process.stdin.flush()
        reply = process.stdout.readline()
        if not reply.endswith(b"\n"):
            raise RuntimeError(f"assay ended with status {process.wait()}, and gave no answer")
        return reply

    def stop(self, at_once: bool = False) -> None:
        """Returns once it has ended, which its workers do first."""
        process, self._process = self._process, None
        if process is None:
            return
        if at_once:
            process.terminate()
        try:
            process.communicate(timeout=SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()

    def leave_to_parent(self) -> None:
        """In a forked child, whose copies of the pipes would keep the server from ending."""
        self._turn = threading.Lock()
        process, self._process = self._process, None
        if process is not None:
            assert process.stdin is not None and process.stdout is not None
            process.returncode = 0  # it is not ours to wait for
            # Not through their buffers, whose locks another thread may have held.
            for pipe in (process.stdin, process.stdout):
                pipe.raw.close()  # type: ignore[attr-defined]


server = Server()
atexit.register(server.stop)
os.register_at_fork(after_in_child=server.leave_to_parent)
