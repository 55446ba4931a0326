"""The Explore tab's state: the user's choices, and the jobs that bring data, run and frame up to them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError
from mimn_engine.trained_model import TrainedModel
from mimn_gui.explore.state.data import Data, DataChoice, opener
from mimn_gui.explore.state.frame import Frame, FrameRequest, Line, Window, make_frame
from mimn_gui.explore.state.run import Fitted, ModelChoice, Run, Step, recorded_steps, training_steps
from mimn_gui.explore.state.shown import Look, Shown
from mimn_gui.explore.state.training import Training
from mimn_gui.kit.runner import Runner

_HOLD_MS = 300  # how long the last picture may stay up while its successor is made

Then = Callable[[], object]
Refused = Callable[[MimnError], object]


class Session(QObject):
    shown_changed = Signal()
    choice_changed = Signal()  # `data_choice` or `model_choice`, which run ahead of what is shown
    data_changed = Signal()
    opened = Signal()  # the new data is other data, and not the same adjusted
    failed = Signal(str)  # something that the user can mend

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.data_choice, self.model_choice, self.look = DataChoice(), ModelChoice.of(), Look()
        self.data: Data = opener(self.data_choice)()
        self.shown = Shown(self.data, self.model_choice, self.look)
        self.loader, self.framer, self.training = Runner(self), Runner(self), Training(self)
        self.trainer, self.playback = self.training.runner, self.training.playback
        self.playback.moved.connect(self._step_changed)
        self.training.ended.connect(self._publish)
        for failed in (self.training.failed, self.framer.failed):
            failed.connect(self._job_failed)
        self._loading = self.data_choice
        self._frame: Frame | None = None
        self._requested: FrameRequest | None = None
        self._line: Line | None = None
        self._window: Window | None = None
        # While a slider moves, each round of loading, fitting and framing ends before the next begins.
        self._round = QTimer(self, singleShot=True, interval=_HOLD_MS)
        self._round.timeout.connect(self._end_round)
        self._behind = False

    @property
    def run(self) -> Run | None:
        return self.training.run

    @property
    def current_run(self) -> Run | None:
        """The run, if it is for the data on show and the settings as they stand."""
        run = self.run
        return run if run and run.data is self.data and run.choice == self.model_choice else None

    @property
    def busy(self) -> bool:
        return self.loader.busy or self.trainer.busy

    @property
    def following(self) -> bool:
        """Whether a quick refit is under way, too short to be worth a progress bar."""
        return self._round.isActive()

    @property
    def settled(self) -> bool:
        return not (self.busy or self.framer.busy or self.playback.playing or self.following)

    @property
    def nothing_to_play(self) -> bool:
        run = self.current_run
        return run is None or (self.playback.at_end and (len(run.steps) == 1 or run.interrupted))

    def report_failure(self, message: str) -> None:
        self.failed.emit(message)

    def open(
        self,
        choice: DataChoice,
        then: Then | None = None,
        refused: Refused | None = None,
        opened: Dataset | None = None,
        checksum: str = "",
        model: TrainedModel | None = None,
    ) -> None:
        """Move to other data, and call `then` once it is there. On failure nothing changes."""

        def arrived() -> None:
            self.look = replace(self.look, view="pictures", selected=0, partner=None, tool="select")
            self.training.quick = False
            self.opened.emit()
            if then is not None:
                then()
            self._publish()

        self._leave_round()
        self._load(choice, opener(choice, opened, checksum, model), arrived, refused)

    def adjust_data(self, choice: DataChoice) -> None:
        """A change to the same data, which a quick model follows."""
        self.data_choice = choice
        self._catch_up()

    def set_setting(self, name: str, value: Any) -> None:
        self.model_choice = replace(self.model_choice, settings=self.model_choice.settings | {name: value})
        self._catch_up()

    def choose_model(self, choice: ModelChoice) -> None:
        self._leave_round()
        self.training.stop()
        self.model_choice, self.training.quick = choice, False
        self._catch_up()

    def look_at(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        if self.look.tool != "line":
            self._line = None
        self._publish()

    def set_look(self, look: Look) -> None:
        """A saved look, which has no say in whether the true labels are hidden."""
        self.look_at(**vars(look) | {"truth_hidden": self.look.truth_hidden})

    def select_next(self, by: int) -> None:
        bags = self.shown.part.bags
        place = int(bags.searchsorted(self.shown.selected, "right" if by > 0 else "left")) + min(by, 0)
        self.look_at(selected=int(bags[place % len(bags)]))

    def set_window(self, window: Window | None) -> None:
        self._window = window
        self._request_frame()

    def set_line(self, line: Line | None) -> None:
        self.playback.pause()
        self._line = line
        self._request_frame()

    def train(self, mode: str = "play") -> None:
        """`mode` is the playback's: "play", "start" or "end"."""
        if self.loader.busy or self._unalign(lambda: self.train(mode)):
            return
        if self.look.colour == "bag" and self.shown.frame is None:
            self.look = replace(self.look, colour="inferred")
        data, choice = self.data, self.model_choice
        self._start(Run(data, choice), lambda: training_steps(data, choice), mode)

    def play_or_pause(self) -> None:
        if self.nothing_to_play:
            self.train()
        else:
            self.playback.pause() if self.playback.playing else self.playback.play()

    def step(self, by: int) -> None:
        if self.current_run is not None:
            self.playback.seek(self.playback.index + by)
        elif by > 0:
            self.train("start")

    def adopt(
        self, model: TrainedModel, steps: list[Step] | None = None, choice: ModelChoice | None = None
    ) -> None:
        """Show a model that is trained already: on these bags if it has `steps`, or else elsewhere."""
        data, run, kept = self.data, Run.of(model, self.data, applied=steps is None), self.training.kept
        if kept is not None and kept.trained is model:
            run.precious = kept.unsaved
        self.choose_model(choice or run.choice)
        self._start(run, lambda: recorded_steps(data, model.estimator, steps or []), "end")

    def set_aside(self, model: TrainedModel) -> None:
        """Hold a model of other data, to be saved or applied."""
        run = Run.of(model, replace(self.data), applied=True)
        run.extend([Fitted(model.estimator, self.data.dataset.bags, Step(None, 0.0))])
        run.finished = True
        self.training.hold(run)
        self._publish()

    def stop(self) -> None:
        self._leave_round()
        self.loader.cancel()
        self._restore_choice()
        self.training.stop()
        self._publish()

    def reset(self) -> None:
        self.training.hold(None)
        self.training.quick = False
        self.framer.cancel()
        self._frame = self._requested = None
        self.stop()
        self._unalign(self._publish)

    def _unalign(self, then: Then) -> bool:
        """If the data was rearranged for a model from elsewhere, go back to it as it was read."""
        data = self.data
        if data.original is not data.dataset:
            self._load(data.choice, opener(data.choice, data.original, data.checksum), then)
        return data.original is not data.dataset

    def _catch_up(self) -> None:
        self.choice_changed.emit()
        if self.following:
            self._behind = True
            return
        if self.current_run is None:
            self.training.stop()
        choice, loaded, run = self.data_choice, self.data, self.run
        if self.loader.busy and choice == self._loading:
            self._publish()
            return
        self.loader.cancel()
        if run is not None and run.data.choice == choice != loaded.choice and not run.applied:
            self._use(loaded := run.data)  # a setting has been put back
        live = self.training.quick and run is not None
        follow = (lambda: self.train("end")) if live else self._publish
        if choice == loaded.choice and self.current_run is not None:
            self._publish()
            return
        if live:
            self._round.start()
        if choice == loaded.choice:
            follow()
        elif choice.source is not None and choice.seeded_source == loaded.choice.seeded_source:
            self._load(choice, opener(choice, loaded.original, loaded.checksum), follow)
        else:
            self._load(choice, opener(choice), follow)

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
        self, choice: DataChoice, job: Callable[[], Data], then: Then, refused: Refused | None = None
    ) -> None:
        def loaded(data: Data) -> None:
            self._use(data)
            then()

        def failed(error: MimnError) -> None:
            self._restore_choice()
            self._end_round()
            refused(error) if refused else self.failed.emit(str(error))

        self.data_choice = self._loading = choice
        self.loader.start(job, loaded, failed)
        self.choice_changed.emit()

    def _use(self, data: Data) -> None:
        self.training.stop()
        self.data, self._line = data, None
        self.data_changed.emit()

    def _restore_choice(self) -> None:
        self.data_choice = self.data.choice
        self.choice_changed.emit()

    def _start(self, run: Run, job: Callable[[], Iterator[Fitted]], mode: str) -> None:
        self._line = None
        self.training.start(run, job, mode)
        self._publish()

    def _job_failed(self, message: str) -> None:
        self._end_round()
        self.failed.emit(message)

    def _step_changed(self) -> None:
        self._line = None
        self._request_frame()

    def _request_frame(self) -> None:
        # A round's run is pictured even if the slider has moved on, since the next round follows at once.
        run = self.run if self.following else self.current_run
        if run is None or run.data is not self.data or not run.steps:
            return
        if self.framer.busy or (self.following and self.busy):
            return
        selected = min(self.look.selected, len(self.data.dataset.bags) - 1)
        window = None if self.data.plane.note else self._window
        given, previous = self.look.colour == "given", self._frame
        request = FrameRequest(run, self.playback.index, self._line, selected, window, given)
        if request != self._requested:
            self._requested = request
            self.framer.start(lambda: make_frame(request, previous), self._framed)

    def _framed(self, frame: Frame) -> None:
        self._frame = frame
        if frame.request.run is self.run and self.following and not self.busy:
            self._end_round(self.run)
        else:
            self._publish()

    def _publish(self) -> None:
        self._request_frame()
        if not self.following:
            self._show(self.current_run)

    def _show(self, run: Run | None) -> None:
        frame = self._frame if self._frame and self._frame.request.run is run else None
        stale = run is None and self.run is not None
        self.shown = Shown(self.data, self.model_choice, self.look, run, frame, stale)
        self.shown_changed.emit()
