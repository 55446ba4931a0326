"""`mimn info`: how a file was read, or what a saved model is."""

import argparse
import os

from mimn_engine.cli.inputs import add_inputs, open_data
from mimn_engine.cli.marks import add_marks, asks_for_marks, with_given_marks
from mimn_engine.cli.output import print_fields, print_json
from mimn_engine.cli.reports import data_field, marks_fields, target_fields
from mimn_engine.container import is_container
from mimn_engine.data.questions import listed
from mimn_engine.data.summary import counted, summarize
from mimn_engine.errors import MimnError
from mimn_engine.methods import find_method

_HEADINGS = {"classes": "Classes", "label sets": "Labels", "numbers": "Number"}


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add_marks(parser)
    add_inputs(parser, argv)


def run(args: argparse.Namespace) -> int:
    if os.path.isfile(args.data) and is_container(args.data):  # noqa: PTH113
        _describe_model(args)
        return 0
    dataset = with_given_marks(args, open_data(args))
    if args.json:
        print_json(summarize(dataset).as_dict() | {"feature_names": dataset.feature_names})
    else:
        print_fields([data_field(dataset)])
    return 0


def _describe_model(args: argparse.Namespace) -> None:
    from mimn_engine.saving.trained_model import load_model  # data needs none of its imports

    if asks_for_marks(args):
        raise MimnError(f"Marks go with data, and {args.data} is none. Leave them out.")
    model = load_model(args.data)
    n_features = model.estimator.n_features_in_
    if args.json:
        about = {"model": args.data, "method": model.method} | target_fields(model.target)
        features = {"features": n_features, "feature_names": model.feature_names}
        print_json(about | features | {"marks": model.n_marks})
    else:
        title = f"{args.data}: {find_method(model.method).title}, on {counted(n_features, 'feature')}"
        print_fields(
            [
                ("Model", title),
                (_HEADINGS[model.target.kind], listed(model.target.names)),
                *marks_fields(model.n_marks),
            ]
        )
