import gc

import pytest
from PySide6.QtCore import QSettings

from mimn_gui import theme
from mimn_gui.workers import runner


@pytest.fixture(autouse=True)
def app_environment(qapp, tmp_path):
    """The app's look and its own settings folder; and no thread may outlive a test."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    theme.apply("light")
    gc.disable()  # as in the app: widgets must never be collected on a worker thread
    yield
    uncancelled = [thread for thread in runner._alive if thread.isRunning() and not thread.cancelled]
    runner.end_all_threads()
    gc.collect()
    gc.freeze()
    gc.enable()
    assert not uncancelled
