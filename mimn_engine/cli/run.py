"""`mimn run`: the window's Train button."""

import argparse

from mimn_engine.cli.fitting import fit, training_part
from mimn_engine.cli.inputs import add_inputs, check_method, sources_of
from mimn_engine.cli.marks import add_marks, check_method_takes_marks
from mimn_engine.cli.output import notice, print_fields, print_json, progress_bar
from mimn_engine.cli.reports import data_field, print_scores
from mimn_engine.cli.separate_test import add_test_set, open_study
from mimn_engine.data.splits import holdout_split
from mimn_engine.data.summary import summarize
from mimn_engine.evaluation.lone_column import judged_measure, lone_column_notice

_TITLES = {"train": "Training", "test": "Held out"}


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument(
        "--test-share", type=float, default=0.25, metavar="X",
        help="The share of the bags to hold out, unless the data has its own test part. Default: 0.25.",
    )  # fmt: skip
    add_test_set(parser)
    add_marks(parser)
    add_inputs(parser, argv, method=True)


def run(args: argparse.Namespace) -> int:
    check_method(args)
    check_method_takes_marks(args)
    _, dataset = open_study(args, sources_of(args)[0])
    train, test = holdout_split(dataset, args.test_share, args.seed)
    training = training_part(dataset, train)
    fitted = fit(args, training)
    model = fitted.model
    with progress_bar(args, "Scoring"):
        scores = {"train": model.scores(training)}
        if len(test):
            scores["test"] = model.scores(dataset.subset(test))
            score = getattr(scores["test"], judged_measure(dataset))
            if text := lone_column_notice(dataset, [(train, test)], score):
                notice(text)
    if args.test_share and not len(test):
        notice("There are too few bags to hold any out, so only the training bags are scored.")
    if args.json:
        parts = {part: scores[part].as_dict() if part in scores else None for part in _TITLES}
        split = {"seed": args.seed, "test_bags": [dataset.bag_ids[index] for index in test]}
        print_json({"data": summarize(dataset).as_dict()} | fitted.as_dict() | split | parts)
    else:
        print_fields([data_field(dataset), *fitted.fields()])
        print_scores({_TITLES[part]: scores[part] for part in scores}, model.target)
    return 0
