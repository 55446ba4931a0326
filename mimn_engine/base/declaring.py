"""How a method declares its settings and what it learns."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, dataclass_transform

from mimn_engine.parameters import documented

T = TypeVar("T", bound=type)

_POSITIVE_CLASS = """\
positive_class : one of two labels, or None; default None
    The label whose bags hold positive instances. None takes the one that `load` would."""


def learned(*, init: Literal[False] = False) -> Any:
    """Declare what a fit sets, as in `centre_: np.ndarray = learned()`. Files are checked against it."""
    return field(init=init)


@dataclass_transform(eq_default=False, field_specifiers=(learned,))
def estimator(cls: T) -> T:
    """Turn a class's settings into a constructor that only stores them, and list them in its docstring."""
    cls.__doc__ = cls.__doc__ or "A model of bags."  # or dataclass would write one
    documented(dataclass(repr=False, eq=False)(cls))
    if hasattr(cls, "positive_class"):
        cls.__doc__ += f"\n{_POSITIVE_CLASS}"
    return cls
