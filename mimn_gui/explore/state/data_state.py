"""The bags that all models share: which are wanted, which are loaded, and the job between the two."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError
from mimn_engine.saving.trained_model import TrainedModel
from mimn_gui.explore.state.data import Data, DataChoice, loading_job
from mimn_gui.explore.state.mark_book import MarkBook
from mimn_gui.explore.state.marks import NO_MARKS, Marks
from mimn_gui.explore.state.next_job import Load, next_load
from mimn_gui.explore.state.round import Round
from mimn_gui.kit.runner import Runner

Then = Callable[[], object]
Refused = Callable[[MimnError], object]


class DataState(QObject):
    choice_changed = Signal()  # `choice`, which runs ahead of `current`
    changed = Signal()  # `current`
    opened = Signal()  # after `changed`: it is other data, and not the same adjusted
    adjusting = Signal()  # an adjustment has begun to load
    adjusted = Signal()  # `current` has caught up with an adjustment
    marks_changed = Signal()  # on the same bags
    training_marks_changed = Signal()  # likewise, and before it
    failed = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.choice = DataChoice()
        self.current: Data = loading_job(self.choice)()
        self.n_opened = 0  # how often other data has been opened
        self.book = MarkBook()
        self.marks: Marks = NO_MARKS  # on `current`
        self.training_marks = NO_MARKS  # those on its training bags: the only ones that any fit may see
        self.loader, self.round = Runner(self), Round(self)
        self.round.ended.connect(self._catch_up)
        self._trained_on: list[Callable[[], Data | None]] = []
        self._loading = self.choice
        self._behind = False

    def keep_available(self, trained_on: Callable[[], Data | None]) -> None:
        """Choosing these bags again brings them back as they were, and their model with them."""
        self._trained_on.append(trained_on)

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
            self.n_opened += 1
            self.opened.emit()
            if then is not None:
                then()

        self._behind = False
        self._load(choice, loading_job(choice, opened, checksum, model), arrived, refused)
        self.round.end()

    def adjust(self, choice: DataChoice) -> None:
        """A change to the same data, which quick models follow."""
        self.choice, self._behind = choice, True
        self.choice_changed.emit()
        self._catch_up()

    def stop(self) -> None:
        self.loader.cancel()
        self.choice, self._behind = self.current.choice, False
        self.choice_changed.emit()

    def restore_original(self, then: Then = lambda: None) -> None:
        """If the data was rearranged for a model from elsewhere, go back to it as it was read."""
        if (data := self.current).rearranged:
            self._load(data.choice, loading_job(data.choice, data.original, data.checksum), then)

    def follow_book(self) -> None:
        """Take up the book's marks after a change, and announce what differs."""
        marks, training_marks = self.marks, self.training_marks
        self._look_up_marks()
        if self.training_marks != training_marks:
            self.training_marks_changed.emit()
        if self.marks != marks:
            self.marks_changed.emit()

    def _look_up_marks(self) -> None:
        data = self.current
        self.marks = marks = self.book.marks_of(data)
        self.training_marks = marks.where(data.trained_on[data.owner[marks.rows]]) if marks else NO_MARKS

    def _catch_up(self) -> None:
        if not self._behind or self.round.active:
            return
        self._behind = False
        choice, current = self.choice, self.current
        earlier = [data for trained_on in self._trained_on if (data := trained_on())]
        loading = self._loading if self.loader.busy else None
        load = next_load(choice, current.choice, loading, [data.choice for data in earlier])
        if load is Load.UNDER_WAY:
            return
        self.loader.cancel()
        if load in (Load.SPLIT, Load.READ):
            job = (
                loading_job(choice, current.original, current.checksum)
                if load is Load.SPLIT
                else loading_job(choice)
            )
            self._load(choice, job, self.adjusted.emit)
            self.adjusting.emit()
            return
        if load is Load.RESTORE:
            self._use(next(data for data in earlier if data.choice == choice))
        self.adjusted.emit()

    def _load(
        self, choice: DataChoice, job: Callable[[], Data], then: Then, refused: Refused | None = None
    ) -> None:
        def loaded(data: Data) -> None:
            self._use(data)
            then()

        def failed(error: MimnError) -> None:
            self.stop()
            self.round.end()
            refused(error) if refused else self.failed.emit(str(error))

        self.choice = self._loading = choice
        self.loader.start(job, loaded, failed)
        self.choice_changed.emit()

    def _use(self, data: Data) -> None:
        self.current = data
        self._look_up_marks()
        self.changed.emit()
