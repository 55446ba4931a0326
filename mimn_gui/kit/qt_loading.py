"""PySide builds a class when it is first named. Left alone, pyqtgraph would name them all on import."""

import builtins
import sys
import time
from collections.abc import Callable

from PySide6 import QtCore, QtGui, QtWidgets

_MODULES = (QtCore, QtGui, QtWidgets)
_TURN_SECONDS = 0.01


def import_pyqtgraph() -> None:
    """With Qt's own modules in place of the copies that it would make of them."""
    # PySide reads the source of every module imported after it, for `__feature__`, which we do not use.
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
    before = [vars(module).get("__dir__") for module in _MODULES]
    for module in _MODULES:
        sys.modules.setdefault(module.__name__.replace("PySide6", "pyqtgraph.Qt"), module)
        vars(module)["__dir__"] = list
    import pyqtgraph  # noqa: F401

    for module, listing in zip(_MODULES, before, strict=True):
        vars(module).update(__dir__=listing) if listing else vars(module).pop("__dir__")


def build_the_rest(parent: QtCore.QObject, then: Callable[[], object]) -> None:
    """A few classes a turn. Afterwards no two threads can meet in building one."""
    names = ((module, name) for module in _MODULES for name in dir(module))

    def build_some() -> None:
        began = time.perf_counter()
        for module, name in names:
            getattr(module, name)
            if time.perf_counter() - began > _TURN_SECONDS:
                return QtCore.QTimer.singleShot(0, parent, build_some)
        then()

    QtCore.QTimer.singleShot(0, parent, build_some)
