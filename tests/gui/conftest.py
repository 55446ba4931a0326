import gc

import pytest
from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QFileDialog

from mimn_gui.kit import prompts, runner, theme
from mimn_gui.lessons.lesson import Lesson
from mimn_gui.lessons.staging import scene_of
from mimn_gui.shell.window import MainWindow
from tests.gui.driving import Driver


@pytest.fixture(autouse=True)
def app_environment(qapp):
    """The app's look; and no thread may outlive a test."""
    theme.apply("light")
    gc.disable()  # as in the app: widgets must never be collected on a worker thread
    yield
    uncancelled = [thread for thread in runner._alive if thread.isRunning() and not thread.cancelled]
    runner.end_all_threads()
    gc.collect()
    gc.freeze()
    gc.enable()
    assert not uncancelled


@pytest.fixture
def answers(monkeypatch):
    """What the user will say to the next file dialogs and questions. `asked` records the questions."""

    class Answers(list):
        asked = ()

        def next(self, parent, question, *_, **__):
            self.asked += (question,)
            return str(self.pop(0))

    given = Answers()
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *args: (given.next(*args), ""))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *args: (given.next(*args), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", given.next)
    monkeypatch.setattr(prompts, "ask", given.next)
    return given


@pytest.fixture
def launch(app_environment, qtbot, answers, monkeypatch):
    """Opens a new main window each time it is called. Every fit counts as quick, however busy the machine."""
    monkeypatch.setattr("mimn_gui.explore.state.phases.QUICK_SECONDS", float("inf"))
    windows = []

    def launch():
        windows.append(MainWindow())
        windows[-1].show()
        driver = Driver(windows[-1])
        driver.settle()
        return driver

    yield launch
    for window in windows:
        window.shutdown()
        window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not runner.running_threads()


@pytest.fixture
def default_of(monkeypatch):
    """Changes the declared defaults of some parameters, as a later version might."""

    def change(parameters, **defaults):
        for name, value in defaults.items():
            monkeypatch.setitem(vars(parameters[name]), "default", value)

    return change


@pytest.fixture
def app(launch):
    return launch()


@pytest.fixture
def reopen_and_stage(app, launch, answers, tmp_path):
    """Gives two new windows: one opens the app's workspace, the other plays its state as a scene."""

    def both():
        answers.append(tmp_path / "kept.mimn-workspace")
        app.menu("Save Workspace")
        reopened, staged = launch(), launch()
        reopened.open(tmp_path / "kept.mimn-workspace")
        staged.window.lessons.start(Lesson("Kept", (scene_of(app.explorer).checked(),)))
        staged.settle()
        return reopened, staged

    return both
