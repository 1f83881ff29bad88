"""Tensors without data, on which a function can decline a case at no cost."""

from typing import Any, NoReturn


class NeedsData(BaseException):
    """Not an Exception, which a kernel might catch."""


class StandIn:
    """Answers as the real array would, or not at all."""

    def __init__(self, facts: dict[str, Any]) -> None:
        vars(self).update(facts)

    # For isinstance. "No" might make a function decline, and after "yes" PyTorch reads the object
    # as one of its own.
    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        raise NeedsData("its class")

    def __getattr__(self, name: str) -> NoReturn:
        raise NeedsData(name)

    def __len__(self) -> int:
        return int(vars(self)["shape"][0])

    def _refuse(self, *_: object) -> NoReturn:
        raise NeedsData("an element")

    # Without these an object would give an answer of its own.
    __eq__ = __ne__ = __bool__ = __getitem__ = __setitem__ = __iter__ = _refuse
    __hash__ = object.__hash__
