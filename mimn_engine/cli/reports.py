"""Data sets and scores as text."""

from collections.abc import Mapping, Sequence

from mimn_engine.cli.output import print_table
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.summary import counted, summarize
from mimn_engine.numerics.measures import MEASURES
from mimn_engine.numerics.scores import Scores

_LARGEST_CONFUSION = 8  # classes; a wider table would wrap, and --json has it whole


def data_field(dataset: Dataset) -> tuple[str, str]:
    marks = [counted(dataset.n_marks, "marked instance")] if dataset.n_marks else []
    return "Data", "\n".join([dataset.name, *summarize(dataset).lines(), *marks])


def marks_fields(n_marks: int) -> list[tuple[str, str]]:
    """For a model that learned from so many."""
    return [("Marks", f"Learned from {counted(n_marks, 'marked instance')}")] if n_marks else []


def print_scores(columns: Mapping[str, Scores], class_names: Sequence[str]) -> None:
    """Print the measures side by side, then the last column's baselines and its confusion matrix."""
    title, last = list(columns.items())[-1]
    sizes = (f"{scores.confusion.sum():,}" for scores in columns.values())
    rows = [["", *columns, "Baseline"], ["Bags", *sizes, ""]]
    for name in dict.fromkeys([last.leading_measure, *MEASURES]):
        measure, values = MEASURES[name], [getattr(scores, name) for scores in columns.values()]
        if any(value is not None for value in values):
            baseline = "" if (value := last.baseline(name)) is None else f"{value:.3f} {measure.baseline:8}"
            rows.append(
                [measure.title, *("-" if each is None else f"{each:.3f}" for each in values), baseline]
            )
    print()
    print_table(rows)
    if len(class_names) <= _LARGEST_CONFUSION:
        rows = [[title, *(f"predicted {name}" for name in class_names)]]
        for name, counts in zip(class_names, last.confusion.tolist(), strict=True):
            rows.append([f"true {name}", *(f"{count:,}" for count in counts)])
        print()
        print_table(rows)
