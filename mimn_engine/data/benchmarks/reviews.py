"""Täckström and McDonald's reviews, whose file has a layout of its own."""

from pathlib import Path

from mimn_engine.data.writing import write_csv

_CLASSES = {"neg": "negative", "pos": "positive"}


def reviews_as_table(published: Path, table: Path) -> None:
    """Write the positive and the negative reviews with a sentence in each row, and 1 for a positive one.

    A review is a line such as `books_neg_2`, a line with its stars, and then a verdict and a sentence a line.
    """
    rows = []
    for review in published.read_text(encoding="utf-8").strip().split("\n\n"):
        name, _, *lines = review.split("\n")
        if label := _CLASSES.get(name.split("_")[1]):
            sentences = (line.split("\t", 1) for line in lines)
            rows += [(name, label, int(verdict == "pos"), text) for verdict, text in sentences]
    headings = ("bag", "label", "instance_label", "text")
    write_csv(table, dict(zip(headings, zip(*rows, strict=True), strict=True)))
