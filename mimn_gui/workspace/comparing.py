"""The Compare tab's part of a workspace."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mimn_gui.workspace.file import KEPT_GENERATED_BYTES, KeptComparison, Workspace

if TYPE_CHECKING:
    from mimn_engine.evaluation.comparison import Comparison
    from mimn_gui.compare.tab import CompareTab


class Comparing:
    """The tab and its modules are slow to import, so they are left alone until there is a comparison."""

    def __init__(self, made_tab: Callable[[], "CompareTab | None"], tab: Callable[[], "CompareTab"]) -> None:
        self._made_tab, self._tab = made_tab, tab

    @property
    def unsaved(self) -> bool:
        return (tab := self._made_tab()) is not None and tab.has_unsaved_results()

    @property
    def running(self) -> bool:
        return (tab := self._made_tab()) is not None and tab.state.running

    @property
    def state(self) -> dict[str, int]:
        return tab.state.fold_counts() if (tab := self._made_tab()) and tab.own_comparison else {}

    def saved_as_it_is(self) -> Callable[[], object]:
        """To call once it is written, by when more folds may have finished."""
        return partial(tab.state.mark_saved, self.state) if (tab := self._made_tab()) else lambda: None

    def packing_job(self) -> Callable[[], KeptComparison | None]:
        if (tab := self._made_tab()) is None or tab.own_comparison is None:
            return lambda: None
        return partial(_packed, tab.own_comparison.copy(), asdict(tab.state.view))

    def restore(self, workspace: Workspace, path: Path, then: Callable[[], object]) -> None:
        """`then` is not called if the comparison cannot be opened."""
        if (kept := workspace.comparison) is None:
            then()
            return
        from mimn_engine.evaluation.rerun import RecordedRun

        def opened() -> None:
            self._tab().state.set_view(measure=kept.measure, baseline=kept.baseline, spread=kept.spread)
            then()

        self._tab().open_results(RecordedRun(kept.record, path, workspace.folder, kept.embedded), opened)


def _packed(comparison: "Comparison", view: dict[str, Any]) -> KeptComparison:
    from mimn_engine.evaluation.absent import AbsentData
    from mimn_engine.evaluation.records import as_json, record_of

    embedded = {
        column.name: column.dataset
        for column in comparison.columns
        if not isinstance(column.dataset, AbsentData)
        if column.source is None
        or (column.source.is_generated and column.dataset.bags.instances.nbytes <= KEPT_GENERATED_BYTES)
    }
    return KeptComparison(as_json(record_of(comparison)), embedded, **view)
