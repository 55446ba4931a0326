"""`mimn info`: how a file was read."""

import argparse

from mimn_engine.cli.inputs import add_inputs, open_data
from mimn_engine.cli.output import print_fields, print_json
from mimn_engine.cli.reports import data_field
from mimn_engine.data.summary import summarize


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add_inputs(parser, argv)


def run(args: argparse.Namespace) -> int:
    dataset = open_data(args)
    if args.json:
        print_json(summarize(dataset).as_dict() | {"feature_names": dataset.feature_names})
    else:
        print_fields([data_field(dataset)])
    return 0
