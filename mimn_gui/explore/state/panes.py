"""The models side by side on the shared bags: which there are, which is chosen, and their playback."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from mimn_gui.explore.state.data_state import DataState
from mimn_gui.explore.state.look import NO_DETAILS, Look
from mimn_gui.explore.state.look_state import LookState
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.playback import Playback
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.explore.state.shown import Shown

LETTERS = "ABCD"
MOST_PANES = len(LETTERS)


class Panes(QObject):
    """A removed model is silenced and kept for the next pane, since its views are slow to build."""

    made = Signal(object)  # a `ModelState`, before its first use
    changed = Signal()  # `models` or `chosen`
    # These pass on the signals of every model, and follow `changed` too.
    shown_changed = Signal()
    details_changed = Signal()  # the same, but slower while much data is played
    choice_changed = Signal()
    busy_changed = Signal()
    progress = Signal(object, str)
    training_began = Signal(object)  # by this model
    failed = Signal(str)

    def __init__(self, data: DataState, look: LookState) -> None:
        super().__init__(data)
        self.data, self.look, self.playback = data, look, Playback(self)
        self.chosen = self._make()  # the one that the settings, the details and the menus act on
        self.models = [self.chosen]
        self._spare: list[ModelState] = []
        for signal in (self.shown_changed, self.details_changed, self.choice_changed, self.busy_changed):
            self.changed.connect(signal)
        data.loader.busy_changed.connect(self.busy_changed)
        data.loader.progress.connect(self.progress)
        data.opened.connect(self._follow_other_data)

    @property
    def shown(self) -> Shown:
        return self.chosen.shown

    @property
    def several(self) -> bool:
        return len(self.models) > 1

    @property
    def choices(self) -> tuple[ModelChoice, ...]:
        return tuple(model.choice for model in self.models)

    @property
    def untrained(self) -> list[ModelState]:
        """The models that Train would train."""
        missing = [model for model in self.models if model.current_run is None]
        if missing or not self.playback.at_end:
            return missing
        stopped = [model for model in self.models if model.run and model.run.interrupted]
        return stopped or self.models * (self.playback.length == 1)

    def letter(self, model: ModelState) -> str:
        return LETTERS[self.models.index(model)]

    def title(self, model: ModelState) -> str:
        return f"{self.letter(model)}: {model.choice.title(self.choices, briefly=True)}"

    def start_at_random(self) -> None:
        """For the opening data, on which the usual start is right already and would show no learning."""
        self.chosen.opening_settings = {"init": "random"}
        self.chosen.choose(ModelChoice.of(**self.chosen.opening_settings))

    def add(self) -> None:
        """A copy of the chosen model, for the user to alter."""
        if len(self.models) < MOST_PANES:
            original, copy = self.chosen, self._take()
            copy.opening_settings = dict(original.opening_settings)
            copy.choose(original.choice)
            if (run := original.current_run) is not None:
                copy.share(run, original.liveness.is_quick) if run.finished else copy.train("end")
            if not self.several:
                self.look.change(details=NO_DETAILS)
            self._set([*self.models, copy], copy)

    def remove(self, model: ModelState) -> None:
        if self.several and model in self.models:
            place, rest = self.models.index(model), [each for each in self.models if each is not model]
            self._set(rest, self.chosen if self.chosen in rest else rest[max(0, place - 1)])
            if not self.several and self.look.current.details == NO_DETAILS:
                self.look.change(details=Look.details)

    def choose(self, model: ModelState) -> None:
        if model is not self.chosen and model in self.models:
            self._set(self.models, model)

    def choose_next(self) -> None:
        self.choose(self.models[(self.models.index(self.chosen) + 1) % len(self.models)])

    def arrange(self, choices: Sequence[ModelChoice], chosen: int = 0) -> None:
        """A pane for each of these, waiting to be trained."""
        models = self.models[: len(choices)] + [self._take() for _ in choices[len(self.models) :]]
        self._set(models, models[chosen])
        for model, choice in zip(models, choices, strict=True):
            model.opening_settings = {}
            model.choose(choice)

    def train(self, mode: str = "play", models: Sequence[ModelState] | None = None) -> None:
        models = list(self.models if models is None else models)
        if self.data.current.rearranged and not self.data.loader.busy:
            self.data.restore_original(lambda: self.train(mode))
            return
        for model in models:
            if model in self.models:
                model.train(mode)

    def play_or_pause(self) -> None:
        if untrained := self.untrained:
            self.train("play", untrained)
        else:
            self.playback.pause() if self.playback.playing else self.playback.play()

    def step(self, by: int) -> None:
        if any(model.current_run for model in self.models):
            self.playback.seek(self.playback.index + by)
        elif by > 0:
            self.train("start")

    def _make(self) -> ModelState:
        model = ModelState(self.data, self.look, self.playback)
        model.shown_changed.connect(self.shown_changed)
        model.details_changed.connect(self.details_changed)
        model.choice_changed.connect(self.choice_changed)
        model.failed.connect(
            lambda text: self.failed.emit(f"Model {self.letter(model)}: {text}" if self.several else text)
        )
        for runner in (model.trainer, model.validation.runner):
            runner.busy_changed.connect(self.busy_changed)
            runner.progress.connect(self.progress)
        model.trainer.busy_changed.connect(lambda busy: self.training_began.emit(model) if busy else None)
        self.made.emit(model)
        return model

    def _take(self) -> ModelState:
        model = self._spare.pop() if self._spare else self._make()
        model.blockSignals(False)
        return model

    def _set(self, models: list[ModelState], chosen: ModelState) -> None:
        gone = [model for model in self.models if model not in models]
        self.models, self.chosen = models, chosen
        for model in models:
            model.training.n_other_models = len(models) - 1
        for model in gone:
            model.blockSignals(True)
            model.forget_run()
        self._spare += gone[::-1]
        self.changed.emit()

    def _follow_other_data(self) -> None:
        """Lent settings go back. Models side by side are trained on it, unless one is not saved."""
        for model in self.models:
            if model.opening_settings:
                model.choose(model.own_choice)
        data = self.data.current
        if self.several and data.dataset.labels is not None and not data.rearranged:
            ready = (each for each in self.models if each.run and not (each.run.applied or each.run.unsaved))
            self.train("end", [each for each in ready if each.current_run is None])
