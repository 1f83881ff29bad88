"""Mistakes that show only once a whole plugin has been imported."""

from collections.abc import Sequence

from assay._kernel import Kernel, layers_of
from assay._worker.errors import Fault


def _require_outermost(kernel: Kernel, kernels: Sequence[Kernel]) -> None:
    """Under @torch.compile, say, assay would check a function that nobody calls."""
    inner = list(layers_of(kernel.function))[-1]
    named = getattr(inner, "__globals__", {}).get(getattr(inner, "__name__", None))
    is_declared = any(layer is named for each in kernels for layer in layers_of(each.function))
    if not is_declared and any(layer is kernel.function for layer in layers_of(named)):
        raise Fault(
            f"kernel {kernel.name} is wrapped after @assay.kernel has taken it, so the wrapper "
            "would go unchecked; put @assay.kernel above the other decorators"
        )


def require_sound(kernels: Sequence[Kernel]) -> None:
    names = set()
    for kernel in kernels:
        if kernel.name in names:
            raise Fault(f"it has two kernels named {kernel.name}; give each its own name=")
        names.add(kernel.name)
        _require_outermost(kernel, kernels)
