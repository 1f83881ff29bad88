"""Has assay check and time kernels that are called from Python. See docs/python.md."""

from typing import TYPE_CHECKING

from assay._call import Call, TensorType
from assay._kernel import Unsupported, device, kernel
from assay._program import get_include

__all__ = ["Call", "TensorType", "Unsupported", "device", "get_include", "kernel"]
__all__ += ["Case", "InputError", "NotChecked", "Result", "cases", "cases_in", "check", "suite"]

if TYPE_CHECKING:
    from assay._testing import Case, InputError, NotChecked, Result, cases, cases_in, check, suite
else:

    def __getattr__(name):
        """What only tests need is imported on first use, since each worker imports this file."""
        if name not in __all__:
            raise AttributeError(f"module 'assay' has no attribute {name!r}")
        from assay import _testing

        return getattr(_testing, name)

    def __dir__():
        return sorted({*globals(), *__all__})
