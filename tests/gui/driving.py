"""Uses the real window as a person would."""

import faulthandler
import sys
import time
from types import SimpleNamespace

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QPointF, QSize, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from mimn_gui.explore.state.look import DETAILS
from mimn_gui.kit import theme
from mimn_gui.kit.follow import due_in
from mimn_gui.kit.runner import Runner

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier


def wait(milliseconds):
    """Unlike QTest.qWait, this lets worker threads have the interpreter lock."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def cells(table):
    model = table.model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]


def is_orange(points):
    """Per marker of a scatter, whether it has the colour of a positive label."""
    return np.array([brush.color().name() == theme.current().positive for brush in points["brush"]], bool)


class Driver:
    def __init__(self, window):
        self.window, self.explorer = window, window.explorer
        self.data, self.look, self.panes = self.explorer.data, self.explorer.look, self.explorer.panes
        self.explore, self.stage, self.transport = (
            window.explore,
            window.explore.stage,
            window.explore.transport,
        )
        self.data_panel, self.model_panel = self.explore.setup.data, self.explore.setup.model

    @property
    def model(self):
        return self.explorer.model

    @property
    def shown(self):
        return self.model.shown

    @property
    def dataset(self):
        return self.data.current.dataset

    def pretend_screen(self, width, height, ratio=1):
        """The tests' own screen is too small for any layout."""
        self.window.screen = lambda: SimpleNamespace(
            size=lambda: QSize(width, height), devicePixelRatio=lambda: ratio
        )

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"the window never got there: {self.under_way()}"
            wait(2)

    def under_way(self):
        """For a failure's message. The threads' stacks go to standard error."""
        faulthandler.dump_traceback(sys.__stderr__)
        return {
            "jobs": [type(each.parent()).__name__ for each in self.window.findChildren(Runner) if each.busy],
            "to draw": [type(each.parent()).__name__ for each in due_in(self.window)],
            "models": [(each.choice, each.liveness.phase, each.settled) for each in self.explorer.models],
            "playing": (self.model.playback.playing, self.model.playback.growing),
        }

    def settle(self):
        calm, deadline = 0, time.monotonic() + 90
        while calm < 3:  # drawing can start another job, such as the shading for a new range
            assert time.monotonic() < deadline, f"the window never came to rest: {self.under_way()}"
            calm = calm + 1 if self.window.settled else 0
            self.until(lambda: self.window.settled)
            wait(1)

    def click(self, button):
        assert button.isVisible() and button.isEnabled()
        QTest.mouseClick(button, LEFT)
        self.settle()

    def choose(self, chooser, value):
        assert chooser.isVisible() and chooser.findData(value) >= 0
        chooser.setCurrentIndex(chooser.findData(value))
        self.settle()

    def field(self, panel, name):
        if name not in panel.form.fields or not panel.form.fields[name].isVisible():
            self.click(panel.form.more)
        return panel.form.fields[name]

    def set(self, panel, **settings):
        for name, value in settings.items():
            field = self.field(panel, name)
            if hasattr(field, "box"):
                field.box.selectAll()
                QTest.keyClicks(field.box, str(value))
                QTest.keyClick(field.box, Qt.Key.Key_Return)
                self.settle()
            else:
                self.choose(field, value)

    def generate(self, name, **settings):
        self.choose(self.data_panel.source, name)
        self.set(self.data_panel, **settings)

    def train(self, method=None, **settings):
        if method:
            self.choose(self.model_panel.method, method)
        self.set(self.model_panel, **settings)
        self.choose(self.transport.speed, "inf")
        if self.model.current_run is None:
            self.click(self.transport.play)
        assert self.shown.frame is not None, self.window.banner.text()

    def details(self, name):
        details, place = self.explore.details, list(DETAILS).index(name)
        if details.tabs.isTabVisible(place):
            details.tabs.setCurrentIndex(place)
        else:
            next(each for each in details.more.menu().actions() if each.text() == DETAILS[name]).trigger()
        self.settle()
        return self.explore.details.pages[name]

    def menu(self, name):
        action = self.window.menus.actions[name]
        assert action.isEnabled(), name
        action.trigger()
        self.settle()

    def export(self, name):
        """A command that has a dialog, with its choices as they are."""
        self.menu(name)
        [dialog] = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        dialog.export.click()
        self.until(lambda: self.window.settled, 600)

    def add_scene(self, caption):
        self.menu("Add Scene to My Lesson")
        self.window.editor.caption.setPlainText(caption)
        self.settle()

    def open(self, path):
        self.window.open_path(str(path))
        self.settle()

    def mouse(self, kind, point, buttons=NONE, modifiers=PLAIN, canvas=None):
        """An event at a point given in the data's units."""
        canvas = canvas or self.stage.canvas()
        place = QPointF(canvas.mapFromScene(canvas.view_box.mapViewToScene(QPointF(*map(float, point)))))
        button = NONE if kind == QEvent.Type.MouseMove else LEFT
        event = QMouseEvent(kind, place, canvas.viewport().mapToGlobal(place), button, buttons, modifiers)
        QApplication.sendEvent(canvas.viewport(), event)

    def hover(self, point):
        self.mouse(QEvent.Type.MouseMove, point)

    def drag(self, start, end=None, modifiers=PLAIN, settle=True):
        """With no end, a click."""
        self.mouse(QEvent.Type.MouseButtonPress, start, LEFT, modifiers)
        for point in [] if end is None else np.linspace(start, end, 12)[1:]:
            self.mouse(QEvent.Type.MouseMove, point, LEFT, modifiers)
        self.mouse(QEvent.Type.MouseButtonRelease, start if end is None else end, NONE, modifiers)
        if settle:
            self.settle()

    def lasso(self, corners, modifiers=PLAIN, settle=True):
        self.mouse(QEvent.Type.MouseButtonPress, corners[0], LEFT, modifiers)
        for corner in corners[1:]:
            self.mouse(QEvent.Type.MouseMove, corner, LEFT, modifiers)
        self.mouse(QEvent.Type.MouseButtonRelease, corners[-1], NONE, modifiers)
        if settle:
            self.settle()
