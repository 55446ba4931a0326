"""The flag of `mimn run` and `mimn compare` for a separate test set."""

import argparse
from pathlib import Path
from typing import Any

from mimn_engine.cli.inputs import open_data
from mimn_engine.cli.marks import with_given_marks
from mimn_engine.cli.output import notice, progress_bar
from mimn_engine.data.source import Opened, Source
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.separate_test import with_test_set


def add_test_set(parser: Any) -> None:
    parser.add_argument(
        "--test", metavar="PATH", help="A separate test set. It is read with the same flags as DATA."
    )
    parser.add_argument("--test-labels", metavar="TABLE", help="Its label table, if it has one of its own.")


def open_study(args: argparse.Namespace, source: Source) -> Opened:
    """The data with its marks, and with any separate test set as its test part."""
    if args.test is None and args.test_labels is not None:
        raise MimnError("--test-labels is for a separate test set. Name one with --test.")
    dataset = with_given_marks(args, open_data(args, source))
    if args.test is None:
        return source, dataset
    options = (source.options if source.is_path else {}) | (
        {"labels": args.test_labels} if args.test_labels else {}
    )
    with progress_bar(args, "Reading"):
        opened = with_test_set((source, dataset), Source(str(Path(args.test).absolute()), options))
    for text in opened[1].notices[len(dataset.notices) :]:
        notice(text)
    return opened
