"""The flags that give a command marked instances to learn from."""

import argparse

from mimn_engine.cli.output import progress_bar
from mimn_engine.data.dataset import Dataset
from mimn_engine.mark_tables import load_marks, marks_from_truth, require_marks_ability
from mimn_engine.methods import DEFAULT_METHOD


def add_marks(parser: argparse.ArgumentParser) -> None:
    source = parser.add_argument_group("marked instances (those of held-out bags are never trained on)")
    either = source.add_mutually_exclusive_group()
    either.add_argument(
        "--marks", metavar="TABLE",
        help="A .csv or .xlsx file with the columns bag, instance and mark: 1, 0, or empty for no mark.",
    )  # fmt: skip
    either.add_argument(
        "--marks-from-truth", action="store_true", help="Use the data's own known instance labels as marks."
    )


def asks_for_marks(args: argparse.Namespace) -> bool:
    return args.marks is not None or args.marks_from_truth


def check_method_takes_marks(args: argparse.Namespace) -> None:
    if asks_for_marks(args):
        require_marks_ability(args.method or DEFAULT_METHOD)


def with_given_marks(args: argparse.Namespace, dataset: Dataset) -> Dataset:
    if args.marks is None:
        return marks_from_truth(dataset) if args.marks_from_truth else dataset
    with progress_bar(args, "Reading the marks"):
        return load_marks(dataset, args.marks)
