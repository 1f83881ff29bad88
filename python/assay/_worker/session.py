"""A function on one case. It may be prepared and released several times."""

from collections.abc import Sequence
from typing import Any

from assay._kernel import Unsupported
from assay._worker import cuda_stream
from assay._worker.arrays import ALLOCATOR_ALIGNMENT
from assay._worker.case import Case
from assay._worker.errors import Fault
from assay._worker.function import Function
from assay._worker.results import Results
from assay._worker.signature import Arguments, Signature
from assay._worker.stand_in import NeedsData, StandIn


def do_nothing(*_: object, **__: object) -> None:
    pass


class Session:
    def __init__(self, function: Function, case: Case, stream: int) -> None:
        self.case = case
        self._function = function
        self._arrays = function.arrays
        self._named = {**case.named, "stream": stream}
        self._addresses = [0] * len(case.layouts)
        self._views: list[Any] = [None] * len(case.layouts)
        self._arguments: Arguments = [], {}
        self._body = function.kernel.function
        self._results = Results(function, case)
        self._returned: Any = None
        self._copies_in_run = False
        self._lends = False
        self._stream = stream

    def prepare(self, addresses: list[int]) -> None:
        """Only constants have addresses."""
        if self._stream:
            cuda_stream.make_current(self._stream)
        prepare, signature = self._function.kernel.prepare, self._function.prepare_signature
        if prepare is None or signature is None:
            return
        self._make_views(addresses)
        slots = range(len(self._views))
        tensors = [self._views[it] if self._addresses[it] else self._stand_in(it) for it in slots]
        positional, keywords = self._arguments_for(signature, tensors)
        try:
            self._named["prepared"] = prepare(*positional, **keywords)
        except NeedsData as need:
            raise Fault(
                f"only constant inputs have data in prepare, which asked for {need}"
            ) from None

    def _stand_in(self, slot: int) -> StandIn | None:
        if not self.case.present[slot]:
            return None
        return StandIn(self._arrays.facts(self.case.layouts[slot]))

    def _make_views(self, addresses: list[int]) -> None:
        for slot, address in enumerate(addresses):
            if address and self.case.present[slot]:
                self._views[slot] = self.case.viewers[slot](address)
        self._addresses = addresses

    def _arguments_for(self, signature: Signature, tensors: Sequence[Any]) -> Arguments:
        count = self.case.input_count
        outputs = tensors[count:]
        self._named["out"] = outputs[0] if len(outputs) == 1 else tuple(outputs)
        return signature.arguments(tensors[:count], self._named)

    def _loaded(self, tensors: Sequence[Any]) -> Sequence[Any]:
        load, count = self._function.kernel.load, self.case.input_count
        if load is None:
            return tensors
        loaded = load(*tensors[:count])
        inputs = list(loaded) if isinstance(loaded, tuple | list) else [loaded]
        # It may return None for an optional input that the case lacks.
        if len(inputs) < count or any(each is not None for each in inputs[count:]):
            raise Fault(f"load returned {len(inputs)} inputs, and the case has {count}")
        return [*inputs[:count], *tensors[count:]]

    def ask(self) -> None:
        try:
            tensors = self._loaded([self._stand_in(slot) for slot in range(len(self._views))])
            positional, keywords = self._arguments_for(self._function.signature, tensors)
            self._body(*positional, **keywords)
        except Unsupported as declined:
            # One that follows another exception may be for what a stand-in cannot do.
            if declined.__context__ is None:
                raise
        except (NeedsData, Exception):
            pass  # a real run will tell

    def bind(self, addresses: list[int]) -> None:
        self._make_views(addresses)
        self._arguments = self._arguments_for(self._function.signature, self._views)

    def load(self) -> None:
        self._returned = None
        self._arguments = self._arguments_for(self._function.signature, self._loaded(self._views))

    def run(self) -> None:
        self._returned = None  # so that its memory can serve again
        positional, keywords = self._arguments
        self._returned = self._body(*positional, **keywords)
        if self._copies_in_run:
            self.collect()
            self._returned = self._results.COLLECTED

    def call_nothing(self) -> None:
        positional, keywords = self._arguments
        do_nothing(*positional, **keywords)

    def run_checked(self) -> None:
        self._returned = None
        positional, keywords = self._arguments
        if not self._lends:
            self._returned = self._body(*positional, **keywords)
            # Not in the first run, whose allocations a function may keep for later ones.
            self._lends = self._arrays.can_lend and not self._results.are_written
            return
        with self._arrays.lending(self._lendable_outputs()):
            self._returned = self._body(*positional, **keywords)

    def _lendable_outputs(self) -> list[Any]:
        """Those that are like new arrays."""
        lendable = []
        for slot in range(self.case.input_count, len(self._views)):
            address, layout = self._addresses[slot], self.case.layouts[slot]
            is_in_place = self._addresses.count(address) > 1
            is_aligned = address % ALLOCATOR_ALIGNMENT == 0
            if is_aligned and not is_in_place and layout.is_dense and layout.size > 0:
                lendable.append(self._views[slot])
        return lendable

    def collect(self) -> None:
        copy_is_work = self._results.collect(self._returned, self._views, self._addresses)
        if copy_is_work and self._function.kernel.load is None:
            self._copies_in_run = True

    def release(self) -> None:
        self._returned = None
        self._arguments = [], {}
        self._named.pop("prepared", None)
