"""A comparison on label sets, seen as one on each label, so that the same tables and tests serve."""

from dataclasses import replace

from mimn_engine.data.names import distinct
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Column
from mimn_engine.evaluation.folds import FoldResult
from mimn_engine.evaluation.results import Results
from mimn_engine.numerics.scores import score
from mimn_engine.results import Prediction


def split_by_label(results: Results) -> Results:
    """The folds so far, with a column of two classes for each label. It has no measures of instances."""
    if not all(column.dataset.target.is_label_sets for column in results.columns):
        raise MimnError("Figures for each label need data with label sets.")
    places = [
        (at, k) for at, column in enumerate(results.columns) for k in range(len(column.dataset.class_names))
    ]
    names = distinct([_title(results, at, k) for at, k in places])
    columns = [_column(results.columns[at], k, name) for (at, k), name in zip(places, names, strict=True)]
    split_up = Results(columns, results.entries)
    split_up.columns_run = results.columns
    for whole_row, row in zip(results.rows, split_up.rows, strict=True):
        for (at, k), cell in zip(places, row, strict=True):
            folds = enumerate(whole_row[at].folds)
            cell.folds = [fold and _fold(fold, cell.column, split, k) for split, fold in folds]
    return split_up


def _title(results: Results, at: int, k: int) -> str:
    label = results.columns[at].dataset.class_names[k]
    return label if len(results.columns) == 1 else f"{results.columns[at].name}: {label}"


def _column(whole: Column, k: int, name: str) -> Column:
    label, labels = whole.dataset.class_names[k], whole.dataset.required_labels()[:, k]
    dataset = replace(whole.dataset, labels=labels, target=Target.classes((f"no {label}", label)), truth=None)
    column = Column(dataset, name, whole.protocol, plan=whole.plan)
    column.error = whole.error
    return column


def _fold(whole: FoldResult, column: Column, split: int, k: int) -> FoldResult:
    if not whole.has_predictions:
        return FoldResult(error=whole.error or "Its predictions were not recorded.")
    decision, labels = whole.decision[:, k], whole.labels[:, k]
    values = score(whole.true_labels[:, k], Prediction(decision, chosen_labels=labels)).values()
    result = FoldResult(whole.settings, values, versions=whole.versions)
    return result.with_predictions(column.dataset, column.splits[split], decision, labels)
