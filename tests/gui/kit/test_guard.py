import pkgutil
import sys
from importlib import import_module

import pyqtgraph as pg
import pytest
from PySide6.QtCore import QAbstractTableModel, QRectF, QSize, Qt
from PySide6.QtWidgets import QTableView, QWidget

import mimn_gui
from mimn_gui.kit.guard import guarded, unguarded_overrides


@pytest.fixture
def reported(monkeypatch):
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: errors.append(kind))
    return errors


def family_of(cls):
    return {cls}.union(*map(family_of, type.__subclasses__(cls)))


def test_no_class_of_the_window_has_an_unguarded_override():
    for module in pkgutil.walk_packages(mimn_gui.__path__, "mimn_gui."):
        import_module(module.name)
    ours = [cls for cls in family_of(QWidget.__mro__[-2]) if cls.__module__.startswith("mimn_gui")]
    assert {"MainWindow", "Curve", "ResultsModel", "_FieldPainter"} <= {cls.__name__ for cls in ours}
    assert {cls: list(unguarded_overrides(cls)) for cls in ours if unguarded_overrides(cls)} == {}


def test_overrides_are_found_in_mixins_and_in_subclasses_of_guarded_classes():
    class Mixin:
        def boundingRect(self) -> QRectF: ...

    class Item(Mixin, pg.PlotCurveItem):
        def own_method(self): ...

    assert list(unguarded_overrides(Item)) == ["boundingRect"]

    class Later(guarded(Item)):
        def viewTransformChanged(self): ...

    assert list(unguarded_overrides(Later)) == ["viewTransformChanged"]


def test_a_failing_override_is_reported_and_qt_gets_a_value_that_it_can_use(qtbot, reported):
    @guarded
    class Model(QAbstractTableModel):
        def rowCount(self, parent=None) -> int:
            return 1

        def columnCount(self, parent=None) -> int:
            return 1

        def flags(self, index) -> Qt.ItemFlag:
            raise KeyError

        def data(self, index, role=0):
            raise IndexError

    @guarded
    class View(QTableView):
        def sizeHint(self) -> QSize:
            raise ZeroDivisionError

    qtbot.addWidget(view := View())
    view.setModel(Model(view))
    view.show()
    assert not view.grab().isNull()
    assert set(reported) == {KeyError, IndexError, ZeroDivisionError}
    assert view.model().index(0, 0).flags() == Qt.ItemFlag.NoItemFlags
