"""`mimn train`: fit on every bag that the data does not hold out, and save the model."""

import argparse

from mimn_engine.cli.fitting import fit, training_part
from mimn_engine.cli.inputs import add_inputs, check_method, input_paths, open_data
from mimn_engine.cli.marks import add_marks, check_method_takes_marks, with_given_marks
from mimn_engine.cli.output import check_outputs, notice, print_fields, print_json, progress_bar
from mimn_engine.cli.reports import data_field, print_scores
from mimn_engine.data.splits import bags_to_train
from mimn_engine.data.summary import summarize
from mimn_engine.saving.trained_model import MODEL_SUFFIX, save_model


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument(
        "-o",
        "--out",
        "--output",
        dest="output",
        required=True,
        metavar="MODEL",
        help=f"The file to write, such as model{MODEL_SUFFIX}.",
    )
    add_marks(parser)
    add_inputs(parser, argv, method=True)


def run(args: argparse.Namespace) -> int:
    check_method(args)
    check_method_takes_marks(args)
    check_outputs([args.output], input_paths(args))
    dataset = with_given_marks(args, open_data(args))
    check_outputs([args.output], [])  # a folder's files are known only now
    training = training_part(dataset, bags_to_train(dataset))
    if training is not dataset:
        notice(f"The data holds some bags out, so only the other {len(training.bags):,} are trained on.")
    fitted = fit(args, training)
    save_model(fitted.model, args.output)
    with progress_bar(args, "Scoring"):
        scores = fitted.model.scores(training)
    if args.json:
        outcome = {"model": args.output, "train": scores.as_dict()}
        print_json({"data": summarize(dataset).as_dict()} | fitted.as_dict() | outcome)
    else:
        print_fields([data_field(dataset), *fitted.fields(), ("Saved", args.output)])
        print_scores({"Training": scores}, fitted.model.target)
    return 0
