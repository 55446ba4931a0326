"""An error that escapes from a method that Qt has called can crash PySide, so it is reported here instead."""

import sys
from collections.abc import Callable
from enum import Flag
from functools import wraps
from inspect import CO_VARARGS, isfunction
from typing import Any, TypeVar

_TOOLKITS = ("PySide6", "pyqtgraph")

T = TypeVar("T", bound=type)


def guarded(cls: T) -> T:
    """Guard every method of the class that overrides one of Qt's or pyqtgraph's.

    A method that fails reports to `sys.excepthook`, and returns the empty value of its annotated type.
    """
    for name, method in unguarded_overrides(cls).items():
        setattr(cls, name, _reporting(method))
    return cls


def unguarded_overrides(cls: type) -> dict[str, Callable[..., Any]]:
    """By name, with those that the class takes from its mixins."""
    toolkit = [base for base in cls.__mro__ if base.__module__.startswith(_TOOLKITS)]
    methods: dict[str, Any] = {}
    for base in cls.__mro__[: cls.__mro__.index(toolkit[0])] if toolkit else ():
        methods = dict(vars(base)) | methods
    return {
        name: method
        for name, method in methods.items()
        if isfunction(method)
        and not (name.startswith("__") or hasattr(method, "is_guarded"))
        and any(hasattr(base, name) for base in toolkit)
    }


def _reporting(method: Callable[..., Any]) -> Callable[..., Any]:
    kind = method.__annotations__.get("return")
    empty = None if kind in (None, Any) else kind(0) if issubclass(kind, Flag) else kind()
    # Qt gives a slot only the arguments that it takes, and cannot see how many through a wrapper.
    taken = None if method.__code__.co_flags & CO_VARARGS else method.__code__.co_argcount

    @wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return method(*args[:taken], **kwargs)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            return empty

    call.is_guarded = True  # type: ignore[attr-defined]
    return call
