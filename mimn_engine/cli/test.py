"""`mimn test`: score a saved model on labelled bags."""

import argparse

import numpy as np

from mimn_engine.cli.inputs import Pairs, add_inputs, open_data
from mimn_engine.cli.output import notice, print_fields, print_json, progress_bar
from mimn_engine.cli.reports import data_field, marks_fields, print_scores, target_fields
from mimn_engine.data.splits import bags_to_test
from mimn_engine.data.summary import summarize
from mimn_engine.methods import find_method
from mimn_engine.numerics.scores import Scores
from mimn_engine.saving.trained_model import load_model


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("model", metavar="MODEL", help="A file from 'mimn train' or from the window.")
    parser.add_argument(
        "--classes", action=Pairs, metavar="IN_DATA=IN_MODEL",
        help="Which of the model's classes a label stands for, where names leave a doubt. Repeatable.",
    )  # fmt: skip
    add_inputs(parser, argv)


def run(args: argparse.Namespace) -> int:
    model = load_model(args.model)
    opened = open_data(args, model=model)
    opened.required_labels()
    tested = dataset = model.align(opened, args.classes)
    for text in dataset.notices[len(opened.notices) :]:
        notice(text)
    if len(chosen := bags_to_test(dataset)) < len(dataset.bags):
        notice(f"Only the {len(chosen):,} bags that the data holds out are scored.")
        tested = dataset.subset(chosen)
    seen = model.trained_on(tested)
    if text := model.leak_warning(seen, tested.groups):
        notice(text)
    with progress_bar(args, "Scoring"):
        scores = model.scores(tested)
        unseen: Scores | None = scores
        columns = {"Test": scores}
        if seen is not None and seen.all():
            columns, unseen = {"Training": scores}, None
        elif seen is not None and seen.any():
            unseen = model.scores(tested.subset(np.flatnonzero(~seen)))
            columns = {"With training bags": scores, "Held out": unseen}
    if args.json:
        about = {"model": args.model, "method": model.method} | target_fields(model.target)
        outcome = {
            "marks": model.n_marks,
            "test": scores.as_dict(),
            "trained_on": None if seen is None else seen.sum(),
            "held_out": unseen and unseen.as_dict(),
        }
        print_json({"data": summarize(dataset).as_dict()} | about | outcome)
    else:
        title = f"{args.model}: {find_method(model.method).title}"
        print_fields([data_field(dataset), ("Model", title), *marks_fields(model.n_marks)])
        print_scores(columns, model.target)
    return 0
