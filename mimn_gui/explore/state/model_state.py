"""One model on the shared bags: its settings, and the jobs that bring its run and its frame up to them."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from mimn_engine.numerics.matrix_cache import CACHE
from mimn_engine.saving.trained_model import TrainedModel
from mimn_gui.explore.state.data import Data
from mimn_gui.explore.state.data_state import DataState
from mimn_gui.explore.state.frame import Frame, FrameRequest, Line, Window, make_frame
from mimn_gui.explore.state.look_state import LookState
from mimn_gui.explore.state.next_job import next_frame
from mimn_gui.explore.state.phases import Liveness, Phase
from mimn_gui.explore.state.playback import Playback
from mimn_gui.explore.state.refits import Refits, cross_validated, resampled
from mimn_gui.explore.state.run import Fitted, ModelChoice, Run, Step, recorded_steps, training_steps
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.state.training import Training
from mimn_gui.kit.pacer import Pacer
from mimn_gui.kit.runner import Runner

# The more instances, the more of each frame the main view needs, and the longer the side panels wait.
_PACE_MS = {500_000: 250, 50_000: 125, 5000: 60}


class ModelState(QObject):
    """Publishes `shown`. `liveness` has its phase in following changes, and `training` its latest run."""

    shown_changed = Signal()
    choice_changed = Signal()  # `choice`, which runs ahead of what is shown
    failed = Signal(str)

    def __init__(self, data: DataState, look: LookState, playback: Playback) -> None:
        super().__init__(data)
        self.data, self.look, self.choice = data, look, ModelChoice.of()
        self.shown = Shown(data.current, self.choice, look.current)
        self.liveness = Liveness()
        self.framer, self.training = Runner(self), Training(self, playback, self.liveness)
        self.trainer, self.playback = self.training.runner, playback
        self.opening_settings: dict[str, Any] = {}  # which hold for the opening data alone
        self.pacer = Pacer(self)
        self.details_changed = self.pacer.passed  # `shown_changed`, but slower while much data is played
        self.validation = Refits(self, "unseen", cross_validated)
        self.resampling = Refits(self, "stability", resampled)
        self._unsuited: ModelChoice | None = None  # set aside until its kind of target is back
        self._frame: Frame | None = None
        self._requested: FrameRequest | None = None
        self._line: Line | None = None
        self._window: Window | None = None
        self._window_timer = QTimer(self, singleShot=True, interval=0)
        self._window_timer.timeout.connect(self._request_frame)
        self.playback.moved.connect(self._step_changed)
        self.training.ended.connect(self._publish)
        self.validation.ended.connect(self._show_last_step)
        self.validation.runner.failed.connect(lambda: self.cross_validate(False))
        self.resampling.ended.connect(self._publish)
        self.resampling.runner.failed.connect(self._stop_resampling)
        for job in (self.training, self.framer, self.validation.runner, self.resampling.runner):
            job.failed.connect(self._job_failed)
        look.changed.connect(self._look_changed)
        data.changed.connect(self._data_changed)
        data.training_marks_changed.connect(self._follow_marks)
        data.marks_changed.connect(self._publish)
        data.opened.connect(self._stop_following)
        data.adjusting.connect(self._await_data)
        data.adjusted.connect(self._follow_data)
        data.round.closing.connect(self._show_round)
        data.round.ended.connect(self._catch_up)
        data.keep_available(self._trained_on)

    @property
    def run(self) -> Run | None:
        return self.training.run

    @property
    def current_run(self) -> Run | None:
        """The run, if it is for the data on show, and the settings and marks as they stand."""
        run, data = self.run, self.data
        return run if run and run.is_for(data.current, self.choice, data.training_marks) else None

    @property
    def own_choice(self) -> ModelChoice:
        """Its choice, with the defaults in place of the `opening_settings`."""
        defaults = self.choice.abilities.defaults
        return replace(
            self.choice,
            settings=self.choice.settings | {name: defaults[name] for name in self.opening_settings},
        )

    @property
    def busy(self) -> bool:
        runners = (self.data.loader, self.trainer, self.validation.runner, self.resampling.runner)
        return any(runner.busy for runner in runners)

    @property
    def is_refitting(self) -> bool:
        """Whether a quick refit is under way, too short to be worth a progress bar."""
        return self.liveness.is_in_round

    @property
    def settled(self) -> bool:
        framing = self.framer.busy or self._window_timer.isActive() or self.pacer.pending
        return not (self.busy or framing or self.playback.playing or self.is_refitting)

    @property
    def index(self) -> int:
        """The number of its step that is on show."""
        return min(self.playback.index, max(0, len(self.run.steps) - 1)) if self.run else 0

    def set_setting(self, name: str, value: Any) -> None:
        self.choice = self.choice.with_setting(name, value)
        self.opening_settings.pop(name, None)
        self.choice_changed.emit()
        self._follow_change()

    def choose(self, choice: ModelChoice) -> None:
        """Replace the method and all its settings. The new model waits to be trained."""
        self.training.stop()
        self.choice = choice
        self.opening_settings = {
            name: value for name, value in self.opening_settings.items() if choice.settings.get(name) == value
        }
        self._suit_the_target()
        self.choice_changed.emit()
        self._stop_following()

    def set_window(self, window: Window | None) -> None:
        """A view reports its range while it draws, so the shading is only asked for afterwards."""
        self._window = window
        self._window_timer.start()

    def set_line(self, line: Line | None) -> None:
        self.playback.pause()
        self._line = line
        self._request_frame()

    def train(self, mode: str = "play") -> None:
        """Start a fit. The playback will "play" it, or rest at its "start" or its "end"."""
        data, choice, marks = self.data.current, self.choice, self.choice.usable(self.data.training_marks)
        if self.data.loader.busy:
            return
        if data.rearranged:
            self.data.restore_original(lambda: self.train(mode))
            return
        if self.look.current.colour == "bag" and self.shown.frame is None:
            self.look.change(colour="inferred")
        if mode != "end":  # only a quick refit is cross-validated again unasked
            self.cross_validate(False)
        kept = self.training.kept
        has_other_marks = kept and kept.marks != marks and kept.is_for(data, choice, kept.marks)
        untaught = kept.untaught_fit() if kept and has_other_marks else None
        shares_round = self.is_refitting and self.training.n_other_models > 0
        matrices = self.data.round.matrices if shares_round else None

        def steps() -> Iterator[Fitted]:
            from mimn_engine.numerics.threads import blas_for  # not needed for the first paint

            CACHE.set(matrices)  # for the job's thread alone
            # Idle threads of BLAS would spin on the core that the other panes need.
            with blas_for(data.dataset.bags.instances.size) if shares_round else nullcontext():
                yield from training_steps(data, choice, marks, shares_round, untaught)

        self._start(Run(data, choice, marks=marks, untaught=untaught), steps, mode)

    def cross_validate(self, wanted: bool) -> None:
        """Paint every bag from the fold that did not see it, until the playback is moved."""
        if wanted != self.look.current.cross_validated:
            if wanted:
                self._show_last_step()
            self.look.change(cross_validated=wanted)

    def share(self, run: Run, is_quick: bool) -> None:
        """Show another model's finished run, at the step on show."""
        self.training.run, self.liveness.is_quick = run, is_quick
        self.playback.grow(self.training, len(run.steps), False)
        self._publish()

    def adopt(
        self, model: TrainedModel, steps: list[Step] | None = None, choice: ModelChoice | None = None
    ) -> None:
        """Show a model that is trained already: on these bags if it has `steps`, or else elsewhere."""
        data, kept = self.data.current, self.training.kept
        run = Run.of(model, data, steps is None, self.data.training_marks)
        if kept is not None and kept.trained is model:
            run.known_unsaved = kept.unsaved
        if choice == run.choice:
            run.choice = choice  # which knows how it was tuned
        self.choose(choice or run.choice)
        self._start(run, lambda: recorded_steps(data, model.estimator, steps or []), "end")

    def set_aside(self, model: TrainedModel) -> None:
        """Hold a model of other data, to be saved or applied."""
        run = Run.of(model, replace(self.data.current), applied=True)
        run.extend([Fitted(model.estimator, run.data.dataset.bags, Step(None, 0.0))])
        run.finished = True
        self.training.hold(run)
        self._publish()

    def stop(self) -> None:
        self.liveness.has_new_change = False
        if self.busy:
            self.cross_validate(False)
            self._stop_resampling()
        self.training.stop()
        self._leave_round()

    def forget_run(self) -> None:
        self.training.hold(None)
        self.framer.cancel()
        self._frame = self._requested = None
        self._stop_following()

    def _stop_resampling(self) -> None:
        if self.look.current.colour == "sure":
            self.look.change(colour="inferred")

    def _trained_on(self) -> Data | None:
        return self.run.data if self.run and not self.run.applied else None

    def _data_changed(self) -> None:
        self.training.stop()
        self._line = None
        if self._suit_the_target():
            self.choice_changed.emit()
        self._publish()

    def _suit_the_target(self) -> bool:
        """Swap a classifier for a regressor, or back, where the data calls for it. Says whether it did."""
        target = self.data.current.dataset.target
        if self.choice.suits(target):
            return False
        earlier, self._unsuited, self.opening_settings = self._unsuited, self.own_choice, {}
        self.choice = earlier if earlier and earlier.suits(target) else self.choice.counterpart(target)
        return True

    def _look_changed(self) -> None:
        if self.look.current.tool != "line":
            self._line = None
        self._publish()

    def _step_changed(self) -> None:
        self._line = None
        asked = self._requested
        if asked and asked.unseen and asked.run is self.run and self.index < len(asked.run.steps) - 1:
            self.cross_validate(False)
        self._request_frame()

    def _show_last_step(self) -> None:
        self.playback.show_end()
        self._publish()

    def _job_failed(self, message: str) -> None:
        self._leave_round()
        self.failed.emit(message)

    def _follow_change(self) -> None:
        self.liveness.has_new_change = True
        self._catch_up()

    def _follow_data(self) -> None:
        """Beside other models, even a slow one is trained again on changed data."""
        is_slow = self.training.n_other_models and not self.liveness.is_quick
        if is_slow and self.run is not None and not self.run.applied and self.current_run is None:
            self.train("end")  # outside the round, which must not wait for it
        else:
            self._follow_change()

    def _follow_marks(self) -> None:
        run, kept = self.run, self.training.kept
        lacks_only_marks = (
            run and run.is_for(self.data.current, self.choice, run.marks) and not self.current_run
        )
        seconds = kept.seconds_per_mark if kept else 0
        if lacks_only_marks and self.liveness.wants_refit_for_marks_only(seconds):
            self._join_round()
            self.train("end")
        else:
            self._follow_change()

    def _await_data(self) -> None:
        if self.liveness.is_quick and self.run is not None:
            self._join_round()

    def _stop_following(self) -> None:
        self.liveness.is_quick = False
        self._leave_round()

    def _join_round(self) -> None:
        self.liveness.join_round()
        self.data.round.join(self)

    def _leave_round(self) -> None:
        self.liveness.leave_round()
        self.data.round.leave(self)
        self._publish()

    def _show_round(self) -> None:
        run = self.run if self.liveness.phase is Phase.PICTURED else self.current_run
        self.liveness.leave_round()
        self._show(run)

    def _catch_up(self) -> None:
        if self.liveness.has_had_its_turn:
            return
        if self.current_run is None:
            self.training.stop()
        is_stale = self.run is not None and self.current_run is None
        if self.liveness.wants_refit(is_stale, is_loading=self.data.loader.busy):
            self._join_round()
            self.train("end")
        else:
            self._publish()

    def _start(self, run: Run, job: Callable[[], Iterator[Fitted]], mode: str) -> None:
        self._line = None
        self.liveness.begin_fit()
        self.training.start(run, job, mode)
        self._publish()

    def _request_frame(self) -> None:
        if self.framer.busy or (self.is_refitting and self.busy):
            return
        # A round's run is pictured even if the slider has moved on, since the next round follows at once.
        run, previous = self.run if self.is_refitting else self.current_run, self._frame
        data, look, index = self.data.current, self.look.current, self.index
        if request := next_frame(data, run, look, index, self._line, self._window, self._requested):
            self._requested = request
            self.framer.start(lambda: make_frame(request, previous), self._framed)

    def _framed(self, frame: Frame) -> None:
        self._frame = frame
        if frame.request.run is self.run and self.is_refitting and not self.busy:
            self.liveness.finish_picture()
            self.data.round.finish(self)
        else:
            self._publish()

    def _publish(self) -> None:
        look, run = self.look.current, None if self.is_refitting else self.current_run
        self.validation.follow(run if look.cross_validated else None)
        is_sure_wanted = look.colour == "sure" and not look.cross_validated
        self.resampling.follow(run if is_sure_wanted and self.choice.abilities.labels_instances else None)
        self._request_frame()
        if not self.is_refitting:
            self._show(self.current_run)

    def _show(self, run: Run | None) -> None:
        frame = self._frame if self._frame and self._frame.request.run is run else None
        stale = run is None and self.run is not None
        before, data = self.shown, self.data.current
        self.shown = Shown(data, self.choice, self.look.current, run, frame, stale, self.data.marks)
        self.shown_changed.emit()
        stepped = (
            frame and before.frame and before.run is run and frame.request.index != before.frame.request.index
        )
        paces = (pace for least, pace in _PACE_MS.items() if stepped and len(data.owner) > least)
        self.pacer.announce(next(paces, 0))
