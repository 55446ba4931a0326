"""The window comes first: long frames are split, and jobs wait while it is hard at work."""

from types import SimpleNamespace

import pytest
from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QWidget

from mimn_gui.kit import frame_priority
from mimn_gui.kit.follow import Follower, PatientFollower
from mimn_gui.kit.widgets import Progress
from tests.gui.driving import wait


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when the test says so, or in a sleep."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(frame_priority, "time", clock)
    monkeypatch.setattr("mimn_gui.kit.follow.frame_priority", frame_priority._FramePriority())
    return clock


class Board(QWidget):
    changed = Signal()

    def __init__(self):
        super().__init__()
        self.log = []

    def paintEvent(self, event):
        self.log.append("paint")


@pytest.mark.parametrize(
    ("kind", "seconds", "expected"),
    [
        (PatientFollower, 0.001, ["a", "b", "paint"]),
        (PatientFollower, 0.05, ["a", "paint", "b", "paint"]),
        (Follower, 0.05, ["a", "b", "paint"]),
    ],
)
def test_pictures_share_a_frame_unless_it_is_long_and_controls_always_do(
    qtbot, clock, kind, seconds, expected
):
    qtbot.addWidget(board := Board())

    def draw(name):
        clock.sleep(seconds)
        board.log.append(name)
        board.update()

    followers = [kind(board, lambda name=name: draw(name), board.changed) for name in "ab"]
    with qtbot.waitExposed(board):
        board.show()
    wait(20)
    board.log.clear()
    board.changed.emit()
    qtbot.waitUntil(lambda: not any(each.due for each in followers) and board.log[-1] == "paint")
    assert board.log == expected


@pytest.mark.parametrize(("silence", "until"), [(0.01, 0.01), (0.05, 0.2), (3, 3)])
def test_a_job_waits_out_a_silent_window_but_not_for_ever(clock, silence, until):
    priority = frame_priority._FramePriority()
    priority.beat()
    priority._beats.wait = clock.sleep
    clock.sleep(silence)
    priority.wait_while_stalling()
    assert clock.now == pytest.approx(until, abs=0.005)


def test_progress_is_painted_later_with_all_else(qtbot):
    class Watch(QObject):
        paints = 0

        def eventFilter(self, watched, event):
            self.paints += event.type() == QEvent.Type.Paint
            return False

    qtbot.addWidget(bar := Progress())
    with qtbot.waitExposed(bar):
        bar.show()
    bar.installEventFilter(watch := Watch())
    bar.show_share(0.5)
    assert (watch.paints, bar.value() / bar.maximum()) == (0, 0.5)
    qtbot.waitUntil(lambda: watch.paints > 0)
