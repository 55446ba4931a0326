"""The marks of every set of bags that has had some, with their undo and redo. No Qt."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from mimn_engine.data.dataset import Dataset
from mimn_gui.explore.state.data import Data, DataChoice
from mimn_gui.explore.state.marks import NO_MARKS, Marks

_MOST_UNDOS = 200


@dataclass(eq=False)
class Page:
    """The marks of one set of bags."""

    marks: Marks
    done: list[Marks] = field(default_factory=list)
    undone: list[Marks] = field(default_factory=list)
    unsaved: bool = False

    def write(self, marks: Marks) -> None:
        self.done, self.undone = [*self.done, self.marks][-_MOST_UNDOS:], []
        self.marks, self.unsaved = marks, True

    def step(self, source: list[Marks], target: list[Marks]) -> None:
        if source:
            target.append(self.marks)
            self.marks, self.unsaved = source.pop(), True


class MarkBook:
    """Marks are filed under their bags, so they never land on other instances, and return with their own."""

    def __init__(self) -> None:
        self._pages: dict[str | Dataset, Page] = {}  # by checksum, or by the drawing itself

    @property
    def unsaved(self) -> bool:
        return any(page.unsaved and page.marks for page in self._pages.values())

    def page(self, data: Data) -> Page:
        """Until the user changes them, the marks are those that came with the data."""
        if (page := self.find(data)) is None:
            self._pages[_key(data)] = page = Page(Marks.of(data.original.marks))
        return page

    def find(self, data: Data) -> Page | None:
        return self._pages.get(_key(data)) if self._pages else None  # a checksum takes time

    def marks_of(self, data: Data) -> Marks:
        """A model from elsewhere may have changed the classes, and then none apply."""
        if data.rearranged:
            return NO_MARKS
        return self._filed(data)

    def _filed(self, data: Data) -> Marks:
        if (page := self.find(data)) is None:
            return Marks.of(data.original.marks)
        is_damaged = page.marks and page.marks.rows[-1] >= data.original.bags.n_instances  # in a workspace
        return NO_MARKS if is_damaged else page.marks

    def for_saving(self, data: Data) -> Marks:
        marks = self._filed(data)
        return replace(marks, checksum=data.content_checksum) if marks else NO_MARKS

    def left_behind(self, data: Data) -> list[Marks]:
        """The marks of other bags than these, except those of drawings."""
        shown = self.find(data)
        return [
            replace(page.marks, checksum=key)
            for key, page in self._pages.items()
            if isinstance(key, str) and page.marks and page is not shown
        ]

    def written_into(self, choice: DataChoice) -> DataChoice:
        """A drawing that carries its marks."""
        page = choice.drawing and self._pages.get(choice.drawing)
        return replace(choice, drawing=page.marks.on(choice.drawing)) if choice.drawing and page else choice

    def start_with(self, kept: Iterable[Marks]) -> None:
        self._pages = {marks.checksum: Page(marks) for marks in kept if marks}

    def note_saved(self) -> None:
        for page in self._pages.values():
            page.unsaved = False


def _key(data: Data) -> str | Dataset:
    return data.choice.drawing or data.content_checksum
