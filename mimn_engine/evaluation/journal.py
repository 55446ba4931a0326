"""Finished folds on disk, so that a killed run resumes: one file of JSON lines for each cell."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mimn_engine.evaluation.cells import Cell
from mimn_engine.evaluation.folds import FoldResult
from mimn_engine.user_folders import cache_folder

_KEPT_SECONDS = 30 * 24 * 3600


def default_folder() -> Path:
    """Where the window and the command line keep the folds of unfinished runs."""
    return cache_folder() / "unfinished"


class Journal:
    """A folder that cannot be written does not stop the run; `problem` says what went wrong."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.problem: str | None = None

    def _path(self, cell: Cell) -> Path:
        return self.folder / f"{cell.key[:32]}.jsonl"

    def restore(self, cell: Cell) -> int:
        """Fill in the cell's missing folds, and return how many. A damaged line is only run again."""
        if cell.column.error or cell.complete or not cell.entry.resumable:
            return 0
        before = cell.n_done
        with suppress(OSError), self._path(cell).open("rb") as file:
            for line in file:
                with suppress(ValueError, LookupError, TypeError):
                    split, settings, values, decision, labels = json.loads(line)
                    if cell.folds[split] is None:
                        cell.folds[split] = FoldResult(dict(settings), dict(values)).with_predictions(
                            cell.column.dataset, cell.column.splits[split], decision, labels
                        )
        return cell.n_done - before

    def add(self, cell: Cell, split: int, result: FoldResult) -> None:
        """Failures are left out: what ran out of memory may well succeed the next time."""
        if result.error or not cell.entry.resumable:
            return
        line = json.dumps(
            [split, result.settings, result.values, result.decision.tolist(), result.labels.tolist()]
        )
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path(cell).open("a", encoding="utf-8") as file:
                file.write("\n" + line)  # the break comes first, to end a line that a kill cut short
        except OSError as error:
            self.problem = (
                f"This run cannot be resumed, since {self.folder} cannot be written ({error.strerror})."
            )

    def forget_old(self) -> None:
        """For the default folder, where runs that were given up would otherwise pile up."""
        with suppress(OSError):
            for path in self.folder.glob("*.jsonl"):
                if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                    path.unlink()

    def forget(self, cells: Iterable[Cell]) -> None:
        for cell in cells:
            with suppress(OSError):
                self._path(cell).unlink()
