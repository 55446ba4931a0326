"""The Explore tab's state: the user's choices, and the jobs that bring data, run and frame up to them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError
from mimn_engine.trained_model import TrainedModel
from mimn_gui.state.data import Data, DataChoice, opener
from mimn_gui.state.frame import Frame, FrameRequest, Line, Window, make_frame
from mimn_gui.state.playback import Playback
from mimn_gui.state.run import Fitted, ModelChoice, Run, Step, recorded_steps, training_steps
from mimn_gui.state.shown import Look, Shown
from mimn_gui.workers.runner import Runner

LIVE_SECONDS = 1.0  # after a fit this quick, changing a setting retrains at once
_HOLD_MS = 300  # how long the last picture may stay up while its successor is made


class Session(QObject):
    shown_changed = Signal()
    choice_changed = Signal()  # `data_choice` or `model_choice`, which run ahead of what is shown
    data_changed = Signal()
    failed = Signal(str)  # something that the user can mend

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.data_choice, self.model_choice, self.look = DataChoice(), ModelChoice.of(), Look()
        self.data: Data = opener(self.data_choice)()
        self.run: Run | None = None
        self.frame: Frame | None = None
        self.line: Line | None = None
        self.shown = Shown(self.data, self.model_choice, self.look)
        self.loader, self.trainer, self.framer = Runner(self), Runner(self), Runner(self)
        self.playback = Playback(self)
        self.playback.moved.connect(self._step_changed)
        self.framer.failed.connect(lambda message: self._training_failed(MimnError(message), None))
        self._window: Window | None = None
        self._loading = self.data_choice
        self._quick = False
        # While a slider moves, each round of loading, fitting and framing ends before the next begins.
        self._round = QTimer(self, singleShot=True, interval=_HOLD_MS)
        self._round.timeout.connect(self._end_round)
        self._behind = False

    @property
    def current_run(self) -> Run | None:
        """The run, if it is for the data on show and the settings as they stand."""
        run = self.run
        return run if run and run.data is self.data and run.choice == self.model_choice else None

    @property
    def busy(self) -> bool:
        return self.loader.busy or self.trainer.busy

    @property
    def settled(self) -> bool:
        return not (self.busy or self.framer.busy or self.playback.playing or self._round.isActive())

    @property
    def following(self) -> bool:
        """Whether a quick refit is under way, too short to be worth a progress bar."""
        return self._round.isActive()

    def report_failure(self, message: str) -> None:
        self.failed.emit(message)

    def open(
        self,
        choice: DataChoice,
        then: Callable[[], object] | None = None,
        refused: Callable[[MimnError], object] | None = None,
        opened: Dataset | None = None,
        checksum: str = "",
        model: TrainedModel | None = None,
    ) -> None:
        """Move to other data, and call `then` once it is there. On failure nothing changes."""

        def arrived() -> None:
            self.look = replace(self.look, view="pictures", selected=0, partner=None, tool="select")
            if then is not None:
                then()
            self._publish()

        self._leave_round()
        self._load(choice, opener(choice, opened, checksum, model), arrived, refused)

    def adjust_data(self, choice: DataChoice) -> None:
        """A change to the same data, which a quick model follows."""
        self.data_choice = choice
        self.choice_changed.emit()
        self._catch_up()

    def set_setting(self, name: str, value: Any) -> None:
        self.model_choice = replace(self.model_choice, settings=self.model_choice.settings | {name: value})
        self.choice_changed.emit()
        self._catch_up()

    def choose_model(self, choice: ModelChoice) -> None:
        self._leave_round()
        self._stop_training()
        self.model_choice, self._quick = choice, False
        self.choice_changed.emit()
        self._catch_up()

    def look_at(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        if self.look.tool != "line":
            self.line = None
        self._publish()

    def set_look(self, look: Look) -> None:
        """A saved look, which has no say in whether the true labels are hidden."""
        self.look_at(**vars(look) | {"truth_hidden": self.look.truth_hidden})

    def set_window(self, window: Window | None) -> None:
        self._window = window
        self._request_frame()

    def set_line(self, line: Line | None) -> None:
        self.playback.pause()
        self.line = line
        self._request_frame()

    def train(self, mode: str = "play") -> None:
        """`mode` is the playback's: "play", "start" or "end"."""
        if self.loader.busy:
            return
        if self.look.colour == "bag" and self.shown.frame is None:
            self.look = replace(self.look, colour="inferred")
        data, choice = self.data, self.model_choice
        self._start(Run(data, choice), lambda: training_steps(data, choice), mode)

    def play_or_pause(self) -> None:
        run = self.current_run
        if run is None or (
            run.finished and (len(run.steps) == 1 or run.interrupted) and self.playback.at_end
        ):
            self.train()
        else:
            self.playback.pause() if self.playback.playing else self.playback.play()

    def step(self, by: int) -> None:
        if self.current_run is not None:
            self.playback.seek(self.playback.index + by)
        elif by > 0:
            self.train("start")

    def select_next(self, by: int) -> None:
        bags = self.shown.part.bags
        place = int(bags.searchsorted(self.shown.selected, "right" if by > 0 else "left")) + min(by, 0)
        self.look_at(selected=int(bags[place % len(bags)]))

    def adopt(
        self, model: TrainedModel, steps: list[Step] | None = None, choice: ModelChoice | None = None
    ) -> None:
        """Show a model that is trained already: on these bags if it has `steps`, or else elsewhere."""
        data, run = self.data, Run.of(model, self.data, applied=steps is None)
        run.saved = self.run is None or self.run.saved or self.run.trained is not model
        self.choose_model(choice or run.choice)
        self._start(run, lambda: recorded_steps(data, model.estimator, steps or []), "end", trains=False)

    def set_aside(self, model: TrainedModel) -> None:
        """Hold a model of other data, to be saved or applied."""
        self.run = Run.of(model, replace(self.data), applied=True)
        self.run.extend([Fitted(model.estimator, self.data.dataset.bags, Step(None, 0.0))])
        self.run.finished = True
        self._publish()

    def stop(self) -> None:
        self._leave_round()
        self.loader.cancel()
        self._restore_choice()
        self._stop_training()
        self._publish()

    def reset(self) -> None:
        self.stop()
        self.framer.cancel()
        self.run, self.frame, self.line, self._quick = None, None, None, False
        self.playback.restart("none")
        self._publish()

    def _catch_up(self) -> None:
        if self._round.isActive():
            self._behind = True
            return
        live = self._quick and self.run is not None
        follow = (lambda: self.train("end")) if live else self._publish
        if self.current_run is None:
            self._stop_training()
        choice, loaded = self.data_choice, self.data
        if self.loader.busy and choice == self._loading:
            self._publish()
            return
        self.loader.cancel()
        if live and (choice != loaded.choice or self.current_run is None):
            self._round.start()
        if choice != loaded.choice:
            same = choice.source is not None and choice.seeded_source == loaded.choice.seeded_source
            self._load(
                choice, opener(choice, loaded.dataset, loaded.checksum) if same else opener(choice), follow
            )
        elif self.current_run is None:
            follow()
        else:
            self._publish()

    def _end_round(self, run: Run | None = None) -> None:
        """Show the round's `run`, or else things as they stand, and take up changes made meanwhile."""
        behind = self._behind
        self._leave_round()
        self._show(run or self.current_run)
        self._catch_up() if behind else self._request_frame()

    def _leave_round(self) -> None:
        self._round.stop()
        self._behind = False

    def _load(
        self,
        choice: DataChoice,
        job: Callable[[], Data],
        then: Callable[[], object],
        refused: Callable[[MimnError], object] | None = None,
    ) -> None:
        def loaded(data: Data) -> None:
            self._stop_training()
            self.data, self.line = data, None
            self.data_changed.emit()
            then()

        def failed(error: MimnError) -> None:
            self._restore_choice()
            self._end_round()
            refused(error) if refused else self.failed.emit(str(error))

        self.data_choice = self._loading = choice
        self.loader.start(job, loaded, failed)
        self.choice_changed.emit()

    def _restore_choice(self) -> None:
        self.data_choice = self.data.choice
        self.choice_changed.emit()

    def _start(self, run: Run, job: Callable[[], Iterator[Fitted]], mode: str, trains: bool = True) -> None:
        earlier, began = self.run if self.run and self.run.finished else None, time.perf_counter()

        def arrived(steps: list[Fitted]) -> None:
            run.extend(steps)
            self.playback.grow(len(run.steps), True)

        def ended(_: None) -> None:
            run.finished = True
            self._quick = trains and time.perf_counter() - began < LIVE_SECONDS
            self.playback.grow(len(run.steps), False)
            self._publish()

        self.run, self.line = run, None
        self.playback.restart(mode)
        self.trainer.start(job, ended, lambda error: self._training_failed(error, earlier), arrived)
        self._publish()

    def _training_failed(self, error: MimnError, earlier: Run | None) -> None:
        self.trainer.cancel()
        self.run = earlier
        self.playback.restart("end" if earlier else "none")
        self.playback.grow(len(earlier.steps) if earlier else 0, False)
        self._end_round()
        self.failed.emit(str(error))

    def _stop_training(self) -> None:
        if self.trainer.busy and self.run is not None:
            self.run.finished = self.run.interrupted = True
            self.playback.grow(len(self.run.steps), False)
            self.run = self.run if self.run.steps else None
            self.trainer.cancel()
        self.playback.pause()

    def _step_changed(self) -> None:
        self.line = None
        self._request_frame()

    def _pictured_run(self) -> Run | None:
        """A round's run is pictured even if the slider has moved on, since the next round follows at once."""
        return (
            self.run
            if self._round.isActive() and self.run and self.run.data is self.data
            else self.current_run
        )

    def _request_frame(self) -> None:
        run = self._pictured_run()
        if run is None or not run.steps or self.framer.busy or (self._round.isActive() and self.busy):
            return
        selected = min(self.look.selected, len(self.data.dataset.bags) - 1)
        window = None if self.data.plane.note else self._window
        request = FrameRequest(
            run, self.playback.index, self.line, selected, window, self.look.colour == "given"
        )
        previous = self.frame
        if previous is None or request != previous.request:
            self.framer.start(lambda: make_frame(request, previous), self._framed)

    def _framed(self, frame: Frame) -> None:
        run = frame.request.run
        if run is self.run:
            self.frame = frame
        if run is self.run and self._round.isActive() and not self.busy:
            self._end_round(run)
        else:
            self._publish()

    def _publish(self) -> None:
        self._request_frame()
        if not self._round.isActive():
            self._show(self.current_run)

    def _show(self, run: Run | None) -> None:
        frame = self.frame if self.frame and self.frame.request.run is run else None
        stale = run is None and self.run is not None
        self.shown = Shown(self.data, self.model_choice, self.look, run, frame, stale)
        self.shown_changed.emit()
