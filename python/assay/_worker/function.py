"""A declared kernel, matched with its op."""

import functools
import importlib
import sys

from assay._kernel import Kernel
from assay._worker.arrays import Arrays
from assay._worker.catalogue import Catalogue
from assay._worker.dtype_rules import DTypeRules
from assay._worker.errors import Fault, require_known
from assay._worker.library import TRAITS, KernelRecord, Library, encoded
from assay._worker.signature import Signature


@functools.cache
def arrays_for(library: str, on_cuda: bool) -> Arrays:
    try:
        module = importlib.import_module(library)
    except ModuleNotFoundError as missing:
        raise Fault(f"it needs the package {missing.name}, which {sys.executable} lacks") from None
    adapters = importlib.import_module(f"assay._worker.{library}_arrays")
    arrays: Arrays = getattr(adapters, f"{library.capitalize()}Arrays")(module, on_cuda)
    return arrays


class Function:
    """Raises Fault if the declaration is wrong."""

    def __init__(self, kernel: Kernel, catalogue: Catalogue) -> None:
        self.kernel = kernel
        self.op = catalogue.op(kernel.op)
        for trait in kernel.traits:
            require_known("trait", trait, TRAITS)
        self.signature = Signature(kernel.function, self.op, kernel.tunables)
        self.signature.require_every_input()
        self.prepare_signature = None
        if kernel.prepare is not None:
            self.prepare_signature = Signature(kernel.prepare, self.op, kernel.tunables)
        elif "prepared" in self.signature.names:
            raise Fault("it has an argument 'prepared', but no prepare=")
        self.arrays = arrays_for(kernel.arrays, on_cuda=kernel.target == "cuda")
        self.dtypes = DTypeRules(kernel, self.op, catalogue, self.arrays)

    def _traits(self) -> set[str]:
        traits = set(self.kernel.traits)
        for index, schema in enumerate(self.op.inputs):
            if schema.is_usual_weight and not self.signature.needs_input(index):
                traits.add("without_weight")
        return traits

    def add_to(self, library: Library) -> None:
        kernel = self.kernel
        names = set(self.signature.names)
        if self.prepare_signature is not None:
            names |= self.prepare_signature.names
        library.add_kernel(
            KernelRecord(
                name=encoded(kernel.name),
                op=encoded(self.op.name),
                target=encoded(kernel.target),
                contract=encoded(kernel.contract),
                dtypes=self.dtypes.mask,
                traits=sum(1 << TRAITS.index(trait) for trait in self._traits()),
                overread_bytes=kernel.overread_bytes,
                alignment=kernel.alignment,
                slack=kernel.slack,
                own_layout=kernel.load is not None,
                declines_other_outputs=not self.dtypes.names_an_output,
                ignores_threads="threads" not in names,
            )
        )
        for name, values in kernel.tunables.items():
            library.add_tunable(name, values)
        for param in self.op.params:
            if param.name not in names and "call" not in names:
                library.add_unread_param(param.name)
