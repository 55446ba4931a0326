"""How a method declares its settings and what it learns."""

import inspect
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, dataclass_transform

from mimn_engine.parameters import documented

T = TypeVar("T", bound=type)

_POSITIVE_CLASS = """\
positive_class : one of two labels, or None; default None
    The label whose bags hold positive instances. None takes the one that `load` would."""
_ATTRIBUTES = "\n\nAttributes\n----------\n"
_OF_CLASSIFIERS = """\
classes_
    The sorted classes; for label sets, the numbers of the matrix's columns.
"""
_OF_ALL = """\
n_features_in_, n_marks_
    The numbers of features, and of marked instances, that it learned from.
loss_curve_, n_iter_, stop_reason_
    For a fit in steps: the loss at each, their number, and why it ended."""


def learned(*, init: Literal[False] = False) -> Any:
    """Declare what a fit sets, as in `centre_: np.ndarray = learned()`. Files are checked against it."""
    return field(init=init)


@dataclass_transform(eq_default=False, field_specifiers=(learned,))
def estimator(cls: T) -> T:
    """Turn a class's settings into a constructor, and list them and its attributes in its docstring."""
    # Without a docstring, dataclass would write one.
    cls.__doc__, _, own = inspect.cleandoc(cls.__doc__ or "A model of bags.").partition(_ATTRIBUTES)
    documented(dataclass(repr=False, eq=False)(cls))
    is_classifier = hasattr(cls, "positive_class")
    attributes = f"{own}\n".lstrip() + _OF_CLASSIFIERS * is_classifier + _OF_ALL
    cls.__doc__ += f"\n{_POSITIVE_CLASS}" * is_classifier + _ATTRIBUTES + attributes
    return cls
