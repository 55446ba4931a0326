"""The window comes first: jobs wait while it is hard at work."""

from types import SimpleNamespace

import pytest
from PySide6.QtCore import QEvent, QObject

from mimn_gui.kit import frame_priority
from mimn_gui.kit.widgets import Progress


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when the test says so, or in a sleep."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(frame_priority, "time", clock)
    return clock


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
