"""Data sets and scores as text."""

from collections.abc import Mapping
from typing import Any

from mimn_engine.cli.output import print_table
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import one_line
from mimn_engine.data.summary import counted, summarize
from mimn_engine.data.target import Target
from mimn_engine.numerics.measures import MEASURES
from mimn_engine.numerics.scores import Scores

_OF_EACH_LABEL = ("sensitivity", "specificity", "auc", "average_precision", "instance_f1")
_LARGEST_CONFUSION = 8  # classes; a wider table would wrap, and --json has it whole


def data_field(dataset: Dataset) -> tuple[str, str]:
    marks = [counted(dataset.n_marks, "marked instance")] if dataset.n_marks else []
    return "Data", "\n".join([dataset.name, *summarize(dataset).lines(), *marks])


def marks_fields(n_marks: int) -> list[tuple[str, str]]:
    """The report's line on the marks that a model learned from; none without marks."""
    return [("Marks", f"Learned from {counted(n_marks, 'marked instance')}")] if n_marks else []


def target_fields(target: Target) -> dict[str, Any]:
    """The JSON keys that say what a model predicts."""
    number = target.names[0] if target.is_numbers else None
    return {"target_kind": target.kind, "class_names": target.class_names, "number_name": number}


def print_scores(columns: Mapping[str, Scores], target: Target) -> None:
    """Print the measures side by side, then the last column's baselines, and its classes or labels."""
    title, last = list(columns.items())[-1]
    found = {
        name: MEASURES[name]
        for name in [last.leading_measure, *MEASURES]
        if any(getattr(scores, name) is not None for scores in columns.values())
    }
    width = max(8, *(len(measure.baseline) for measure in found.values()))
    rows = [["", *columns, "Baseline"], ["Bags", *(f"{scores.n_bags:,}" for scores in columns.values()), ""]]
    for name, measure in found.items():
        is_mean = target.is_label_sets and "classes" in measure.kinds
        value = last.baseline(name)
        baseline = "" if value is None else f"{measure.plain_text(value)} {measure.baseline:{width}}"
        values = (_text(scores, name) for scores in columns.values())
        rows.append([measure.title + ", mean" * is_mean, *values, baseline])
    print()
    print_table(rows)
    if target.is_label_sets:
        print()
        print_table(_label_rows(title, last, target))
    elif target.is_classes and len(target.names) <= _LARGEST_CONFUSION:
        print()
        print_table(_confusion_rows(title, last, target))


def _text(scores: Scores, name: str) -> str:
    value = getattr(scores, name)
    return "-" if value is None else MEASURES[name].plain_text(value, scores.baseline(name))


def _confusion_rows(title: str, scores: Scores, target: Target) -> list[list[str]]:
    rows = [[title, *(f"predicted {name}" for name in target.names)]]
    for name, counts in zip(target.names, scores.confusion.tolist(), strict=True):
        rows.append([f"true {name}", *(f"{count:,}" for count in counts)])
    return rows


def _label_rows(title: str, scores: Scores, target: Target) -> list[list[str]]:
    shown = [name for name in _OF_EACH_LABEL if getattr(scores, name) is not None]
    rows = [[title, "Bags", *(MEASURES[name].title for name in shown)]]
    for label, each in zip(target.names, scores.per_label, strict=True):
        rows.append([one_line(label), f"{each.labels.sum():,}", *(_text(each, name) for name in shown)])
    return rows
