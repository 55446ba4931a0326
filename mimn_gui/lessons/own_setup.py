"""The user's own models and look, which a lesson sets aside and which other data brings back."""

from dataclasses import dataclass

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import NO_DETAILS, Look
from mimn_gui.explore.state.run import ModelChoice

_OF_THE_USER = ("colour", "details", "clock", "metric")  # the rest of a look goes with its data


@dataclass(frozen=True)
class _Setup:
    models: tuple[ModelChoice, ...]
    chosen: int
    look: Look


class OwnSetup:
    """A scene's settings are for its own bags, and most of them are out of sight."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self._own: _Setup | None = None
        self._left: _Setup | None = None  # as the lesson left it
        self._is_adopted = False  # the user has since changed the lesson's models, or trained them at length
        explorer.data.loader.busy_changed.connect(self._note_changes)

    def set_aside(self) -> None:
        """Remember the user's own set-up, before a scene is shown."""
        self._note_changes(True)
        if self._own is None or self._is_adopted:
            self._own = self._now()
        self._left, self._is_adopted = None, False

    def note_leaving(self) -> None:
        """The last scene stays on show, to be explored, with the user's panels beside it."""
        explorer = self._explorer
        if self._own is None or self._left is not None:
            return
        if explorer.look.current.details == NO_DETAILS and not explorer.panes.several:
            explorer.look.change(details=self._own.look.details)
        self._left = self._now()

    def give_back(self) -> None:
        """Restore the user's own set-up once other data has opened, except what they have changed since."""
        explorer, own, now = self._explorer, self._own, self._explorer.look.current
        if own is None:
            return
        if not self._is_adopted:
            explorer.sweep.choose(None)
            explorer.panes.arrange(own.models, own.chosen)
        left = self._left.look if self._left else now
        untouched = (name for name in _OF_THE_USER if getattr(now, name) == getattr(left, name))
        explorer.look.change(**{name: getattr(own.look, name) for name in untouched})
        self.forget()

    def forget(self) -> None:
        self._own, self._left, self._is_adopted = None, None, False

    def _now(self) -> _Setup:
        explorer = self._explorer
        models = tuple(model.own_choice for model in explorer.models)
        return _Setup(models, explorer.models.index(explorer.model), explorer.look.current)

    def _note_changes(self, is_loading: bool) -> None:
        """Before other data arrives, since that may itself swap a classifier for a regressor."""
        if is_loading and self._left is not None:
            has_unsaved = any(model.run and model.run.unsaved for model in self._explorer.models)
            self._is_adopted = has_unsaved or self._now().models != self._left.models
