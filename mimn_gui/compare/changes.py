"""Changes to the set-up. They may read files or import methods, so they run on a thread, on a `Draft`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mimn_engine.data.questions import NeedsChoice, in_the_windows_words
from mimn_engine.data.source import Data, Opened, Source, open_data
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Cell
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry, starting_methods
from mimn_engine.evaluation.folds import FoldResult
from mimn_engine.evaluation.presets import find_preset
from mimn_engine.evaluation.rerun import RecordedRun, read_setup
from mimn_engine.evaluation.separate_test import with_test_set
from mimn_gui.compare.setup import Setup

Folds = dict[str, list[FoldResult | None]]  # by the key of their cell


@dataclass(frozen=True, eq=False)
class Draft:
    """All that a change may read, and all that it has to say."""

    setup: Setup
    own: Setup | None  # the user's set-up, while a preset is shown
    files: tuple[Opened, ...]  # every file opened so far, for presets to choose from
    notices: tuple[str, ...] = ()
    undecided: Data | None = None  # a source that only the import dialog can open
    running: bool | None = None  # whether to run it; None carries on as before
    results: Folds = field(default_factory=dict)  # from a file, and so saved already
    then: Callable[[], object] | None = None  # called on the GUI thread once the change is made
    comparison: Comparison | None = None
    obstacle: str = ""  # why the set-up gives no comparison


Change = Callable[[Draft], Draft]


def carry_out(change: Change, draft: Draft) -> Draft:
    draft = change(draft)
    try:
        draft = _with_suitable_entries(draft)
        comparison = draft.setup.comparison()
    except MimnError as error:
        return replace(draft, obstacle=str(error))
    for cell in comparison.cells if comparison else ():
        _ = cell.key  # hashed here rather than on the GUI thread
    return replace(draft, comparison=comparison)


def _with_suitable_entries(draft: Draft) -> Draft:
    setup = draft.setup.with_suitable_entries()
    if left := [entry.title for entry in draft.setup.entries if entry not in setup.entries]:
        notice = f"Set aside, as the labels are {setup.target.kind}: {', '.join(left)}."
        draft = replace(draft, notices=(*draft.notices, notice))
    return replace(draft, setup=setup)


def start_with(opened: Opened, entry: Entry, draft: Draft) -> Draft:
    rivals = (Entry(name) for name in starting_methods(opened[1].target) if name != entry.method)
    setup = replace(draft.setup, data=(), entries=(entry, *rivals), set_aside=())
    return replace(draft, setup=setup if opened[1].labels is None else setup.with_data(opened))


def add_data(data: Data, draft: Draft) -> Draft:
    try:
        source, dataset = opened = open_data(data)
    except NeedsChoice:
        return replace(draft, undecided=data)
    if dataset.notices:
        draft = replace(
            draft, notices=(f"{dataset.name}: {in_the_windows_words(' '.join(dataset.notices))}",)
        )
    if source and not source.is_generated:
        draft = replace(draft, files=(*(each for each in draft.files if each[0] != source), opened))
    return replace(draft, setup=draft.setup.with_data(opened))


def add_test_set(item: tuple[str, Opened], test: Source, draft: Draft) -> Draft:
    name, training = item
    _, dataset = opened = with_test_set(training, test)
    draft = set_protocol("kind", "auto", replace_item("data", item, [(name, opened)], draft))
    return replace(draft, notices=dataset.notices[len(training[1].notices) :])


def replace_item(part: str, old: object, new: Sequence[object], draft: Draft) -> Draft:
    items = [kept for item in getattr(draft.setup, part) for kept in (new if item is old else [item])]
    changed: dict[str, Any] = {part: (*items, *(new if old is None else ()))}
    return replace(draft, setup=replace(draft.setup, **changed))


def set_protocol(name: str, value: Any, draft: Draft) -> Draft:
    protocol = draft.setup.protocol
    # One random split has no spread, and the thesis makes five.
    first = (name, value, protocol.repeats) == ("kind", "holdout", 1)
    changed: dict[str, Any] = {name: value} | ({"repeats": 5} if first else {})
    return replace(draft, setup=replace(draft.setup, protocol=replace(protocol, **changed)))


def choose_preset(name: str | None, draft: Draft) -> Draft:
    if name is None:
        return draft if draft.setup.preset is None else replace(draft, setup=draft.own or Setup())
    files = [*draft.files, *(opened for _, opened in draft.setup.data)]
    setup = Setup.of_preset(find_preset(name), files)
    for benchmark in setup.downloads:
        if benchmark.is_downloaded:
            setup = setup.with_data(open_data(Source(benchmark.name)))
    return replace(draft, setup=setup)


def open_setup(path: str | Path, then_run: bool, draft: Draft) -> Draft:
    comparison, notices = read_setup(path)
    return replace(draft, setup=Setup.of(comparison), notices=tuple(notices), running=then_run)


def open_results(read: Callable[[], RecordedRun], then: Callable[[], object] | None, draft: Draft) -> Draft:
    comparison, notices = read().with_results()
    results = folds_of(comparison.cells)
    return replace(
        draft, setup=Setup.of(comparison), results=results, notices=tuple(notices), running=False, then=then
    )


def folds_of(cells: list[Cell]) -> Folds:
    return {cell.key: list(cell.folds) for cell in cells}
