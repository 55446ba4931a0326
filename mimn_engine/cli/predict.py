"""`mimn predict`: label bags, labelled or not, with a saved model."""

import argparse
from dataclasses import replace

import numpy as np

from mimn_engine.cli.inputs import add_inputs, input_paths, open_data, sources_of
from mimn_engine.cli.output import check_outputs, notice, print_fields, print_json, print_table, progress_bar
from mimn_engine.cli.reports import marks_fields, target_fields
from mimn_engine.data.summary import Numbers, counted, decimals_for, label_counts
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.heat_maps import export_heat_maps
from mimn_engine.predictions import bag_table, export_bag_predictions, export_instance_predictions
from mimn_engine.saving.trained_model import load_model


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("model", metavar="MODEL", help="A file from 'mimn train' or from the window.")
    parser.add_argument(
        "-o",
        "--out",
        "--output",
        dest="output",
        metavar="CSV",
        help="Write the bags' predictions here instead of printing them.",
    )
    parser.add_argument("--instances", metavar="CSV", help="Also write each instance's prediction here.")
    parser.add_argument(
        "--heat-maps", metavar="FOLDER",
        help="Also write a heat map of each slide or picture here, and each slide's GeoJSON for QuPath.",
    )  # fmt: skip
    parser.add_argument(
        "--every-class", action="store_true",
        help="With --heat-maps: a map for each of many classes or labels, and not only for the predicted.",
    )  # fmt: skip
    add_inputs(parser, argv)


def run(args: argparse.Namespace) -> int:
    check_outputs([args.output, args.instances], [args.model, *input_paths(args)])
    if args.every_class and not args.heat_maps:
        raise MimnError("--every-class is for heat maps. Add --heat-maps FOLDER.")
    model = load_model(args.model)
    source = sources_of(args)[0]
    if source.is_path:  # bags without a label are the very ones to predict on
        source = replace(source, options={"unlabelled": "keep"} | source.options)
    opened = open_data(args, source, model)
    check_outputs([args.output, args.instances], [])  # a folder's files are known only now
    dataset = model.align_features(opened)
    for text in dataset.notices[len(opened.notices) :]:
        notice(text)
    with progress_bar(args, "Predicting"):
        prediction, probabilities = model.predict(dataset), model.probabilities(dataset)
        seen = model.trained_on(dataset)
        if args.heat_maps:
            export_heat_maps(args.heat_maps, dataset, prediction, model.target.names, args.every_class)
        if args.instances:
            export_instance_predictions(args.instances, dataset, prediction, model.class_names, seen)
        if args.output:
            export_bag_predictions(
                args.output, dataset, prediction, model.class_names, probabilities, seen, model.threshold
            )
    table = bag_table(dataset, prediction, model.class_names, probabilities, seen, threshold=model.threshold)
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    if args.json:
        about = {"model": args.model, "method": model.method} | target_fields(model.target)
        bags = [dict(zip(table, row, strict=True)) for row in rows]
        print_json(about | {"marks": model.n_marks, "bags": bags})
    elif args.output:
        found = _overview(model.target, prediction.labels)
        written = filter(None, [args.output, args.instances, args.heat_maps])
        print_fields(
            [("Predicted", found), *marks_fields(model.n_marks), *(("Wrote", path) for path in written)]
        )
    else:
        if model.n_marks:
            notice(f"The model learned from {counted(model.n_marks, 'marked instance')}.")
        decimals = decimals_for(np.abs(prediction.decision).max()) + 1 if model.target.is_numbers else 4
        print_table([list(table), *([_shown(value, decimals) for value in row] for row in rows)])
    return 0


def _overview(target: Target, labels: np.ndarray) -> str:
    if target.is_numbers:
        return str(Numbers.of(target.names[0], labels))
    return ", ".join(f"{name}: {count:,}" for name, count in label_counts(target, labels).items())


def _shown(value: object, decimals: int) -> str:
    return f"{value:.{decimals}f}" if isinstance(value, float) else str(value)
