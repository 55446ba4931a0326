"""The latest run: its job, its part in the playback, and the earlier run to fall back on."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import nullcontext

from PySide6.QtCore import QObject, Signal

from mimn_engine.errors import MimnError
from mimn_engine.methods import find_method
from mimn_engine.progress import taking_turns
from mimn_gui.explore.state.phases import Liveness
from mimn_gui.explore.state.playback import Playback
from mimn_gui.explore.state.run import Fitted, Run
from mimn_gui.kit.runner import DELIVERY_MS, Runner, importing

_REFIT_MS = 200
_refitting = threading.Lock()  # quick fits at once spend their time handing over the interpreter lock


class Training(QObject):
    ended = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject, playback: Playback, liveness: Liveness) -> None:
        super().__init__(parent)
        self.runner, self.playback = Runner(self), playback
        self.run: Run | None = None
        self._liveness = liveness
        self.n_other_models = 0  # whose fits share the processor with this one
        self._earlier: Run | None = None

    @property
    def kept(self) -> Run | None:
        """The newest run that has a model: until a fit takes its first step, that is the one before it."""
        return self.run if self.run is not None and self.run.steps else self._earlier

    def start(self, run: Run, job: Callable[[], Iterator[Fitted]], mode: str) -> None:
        """Run the job and collect its steps in `run`. `mode` is the playback's."""
        self.stop()
        self._earlier, self.run = self.kept, run
        refit = self._liveness.is_quick and mode == "end"

        def timed() -> Generator[Fitted, None, float]:
            with importing:  # which must not make a quick fit look slow
                _ = find_method(run.choice.method).estimator
            with taking_turns(_refitting) if refit else nullcontext():
                began = time.perf_counter()
                yield from job()
                return time.perf_counter() - began

        def arrived(steps: list[Fitted]) -> None:
            run.extend(steps)
            self.playback.grow(self, len(run.steps), True)

        def ended(seconds: float) -> None:
            self._earlier, run.finished = None, True
            seconds = max(seconds, run.steps[-1].seconds)  # with the steps that it took over from another run
            # A model that was opened is never trained again unasked, and quick refits take turns.
            self._liveness.end_fit(
                math.inf if run.trained else seconds, 1 if refit else 1 + self.n_other_models
            )
            self.playback.grow(self, len(run.steps), False)
            self.ended.emit()

        def failed(error: MimnError) -> None:
            self.hold(self._earlier)
            self.failed.emit(str(error))

        self.playback.restart(self, mode)
        # Only the end of a refit matters, and each delivery would redraw the controls in its way.
        seldom = refit or (self.n_other_models and mode == "end")
        self.runner.start(timed, ended, failed, arrived, _REFIT_MS if seldom else DELIVERY_MS)

    def stop(self) -> None:
        """Cancel the fit, and keep the steps taken so far."""
        if self.runner.busy and (run := self.run) is not None:
            self.runner.cancel()
            run.finished = run.interrupted = True
            if run.steps:
                self._earlier = None
                self.playback.grow(self, len(run.steps), False)
            else:
                self.hold(self._earlier)
        if not self.playback.growing:  # or another model still needs it
            self.playback.pause()

    def hold(self, run: Run | None) -> None:
        """Make a finished run, or none, the latest."""
        self.runner.cancel()
        self.run, self._earlier = run, None
        self.playback.grow(self, len(run.steps) if run else 0, False)
        if run is not None:
            self.playback.show_end()
