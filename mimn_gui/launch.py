"""Shows the window as early as possible, and keeps the interpreter from stalling it afterwards."""

import gc
import signal
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pkgutil import iter_modules

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from mimn_engine.methods import all_methods, load_installed_methods
from mimn_engine.progress import report
from mimn_engine.user_folders import APP_ID
from mimn_gui.explore import views
from mimn_gui.kit import preferences, runner, theme
from mimn_gui.kit.plot import OnDemand
from mimn_gui.shell.crash import CrashReporter
from mimn_gui.shell.window import MainWindow
from mimn_gui.shell.workbench import SMALLEST, scale_on

_SOON_NEEDED = (
    *(f"mimn_gui.explore.views.{module.name}" for module in iter_modules(views.__path__)),
    "mimn_gui.explore.panels.diagrams",
    "mimn_gui.lessons.editor",
    "contourpy",
    "mdit_py_plugins.dollarmath",
    "mimn_engine.data.loading",
    "mimn_engine.data.readers.delimited",
    "mimn_gui.compare.tab",
    "mimn_gui.importing.dialog",
    "mimn_gui.tuning.dialog",
)
_COLLECT_MS = 500
_TITLE_BAR = 40


def run(path: str | None) -> int:
    app = QApplication(sys.argv[:1])
    window = open_window(app)
    sys.excepthook = CrashReporter(window).hook
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    if path:
        window.open_path(path)
    status = app.exec()
    runner.end_all_threads()
    return status


def open_window(app: QApplication) -> MainWindow:
    # The GUI thread takes the interpreter lock many times a frame, and waits this long for it each time.
    sys.setswitchinterval(0.0002)
    # Automatic collection could destroy a widget on a worker thread, so a timer does it on this one.
    gc.disable()
    app.setApplicationName("MIMN Explorer")
    app.setDesktopFileName(APP_ID)  # by which Wayland finds the icon
    system = "dark" if app.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"
    chosen = preferences.recall("theme")
    look = chosen if chosen in theme.THEMES else system, scale_on(app.primaryScreen(), presenting=False)
    theme.choose(*look)
    window = MainWindow()
    theme.apply(*look)
    window.explorer.panes.start_at_random()
    screen = window.screen().availableSize()
    window.resize(
        *(
            min(whole, max(least, round(0.8 * whole)))
            for least, whole in zip(SMALLEST, (screen.width(), screen.height()), strict=True)
        )
    )
    # On a screen with no room for a title bar, the bottom row would be cut off.
    window.showMaximized() if screen.height() < SMALLEST[1] + _TITLE_BAR else window.show()
    app.processEvents()
    window.recovery.start()
    collector = QTimer(window, interval=_COLLECT_MS)
    collector.timeout.connect(_collect)

    def preloaded(_: object) -> None:
        gc.freeze()  # a full collection of everything that the libraries hold would take 200 ms
        collector.start()
        if problems := load_installed_methods():
            window.explorer.report_failure(" ".join(problems))
        for number, box in enumerate(window.findChildren(OnDemand)):  # one at a time, before they are needed
            QTimer.singleShot(50 * number, box, lambda box=box: box.plot)

    runner.Runner(window).start(_preload, preloaded)
    return window


def _preload() -> None:
    with runner.importing:
        methods = all_methods()
    loads: list[Callable[[], object]] = [partial(getattr, method, "estimator") for method in methods.values()]
    loads += [partial(import_module, name) for name in _SOON_NEEDED]
    for load in loads:
        report()
        with runner.importing:
            load()


def _collect() -> None:
    young, middle, old = gc.get_count()
    if young > 500:
        gc.collect(2 if old > 5 else 1 if middle > 5 else 0)
