"""`mimn cv`: the window's Tune button."""

import argparse
from typing import Any

from mimn_engine.cli.experiment_flags import add_declared, add_workers, given
from mimn_engine.cli.inputs import add_inputs, check_method, chosen_method, flag_of, input_paths, open_data
from mimn_engine.cli.marks import add_marks, asks_for_marks, check_method_takes_marks, with_given_marks
from mimn_engine.cli.output import check_outputs, notice, print_fields, print_json, print_table, progress_bar
from mimn_engine.cli.reports import data_field
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.exports import MARKS_HEADING, check_suffix, write_rows
from mimn_engine.evaluation.figures import FIGURE_SUFFIXES, save_curves
from mimn_engine.evaluation.folds import fold_values
from mimn_engine.evaluation.search import Search, parse_values, shown, usual_names
from mimn_engine.evaluation.tuning import Trial, Tuning, in_words
from mimn_engine.methods import find_method
from mimn_engine.numerics.measures import FOLD_MEASURES, MEASURES, baseline_key

EPILOG = "Example: mimn cv gaussian --rule rmimn --potential rmimn --tune rho --plot rho.png"
_SEARCH_FLAGS = {
    "strategy": "--search", "values": "--values", "measure": "--measure", "folds": "--folds",
    "only_fold": "--fold",
}  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    search = parser.add_argument_group("the search")
    what = search.add_mutually_exclusive_group()
    what.add_argument(
        "--tune", action="append", metavar="NAME[=X,Y,…]",
        help="A setting to tune, perhaps with its values; repeat it for more. "
        "Default: the method's usual ones, less those that a flag fixes.",
    )  # fmt: skip
    what.add_argument("--no-tune", action="store_true", help="Only cross-validate the settings as they are.")
    add_declared(search, Search, _SEARCH_FLAGS)
    parser.add_argument(
        "--plot", metavar="FILE", help="Plot the measure against each setting: PNG, SVG or PDF."
    )
    parser.add_argument("--out", metavar="FILE", help="Write every trial as CSV.")
    add_workers(parser)
    add_marks(parser)
    add_inputs(parser, argv, method=True)


def run(args: argparse.Namespace) -> int:
    check_method_takes_marks(args)
    check_method(args, lambda method, settings: _search(args, method.name, settings))
    check_outputs([args.out, args.plot], input_paths(args))
    for path, suffixes in ((args.out, (".csv",)), (args.plot, FIGURE_SUFFIXES)):
        if path:
            check_suffix(path, suffixes)
    dataset = with_given_marks(args, open_data(args))
    check_outputs([args.out, args.plot], [])  # a folder's files are known only now
    method, settings = chosen_method(args, dataset)
    tuning = Tuning(dataset, method, settings, _search(args, method, settings), args.seed)
    with progress_bar(args, "Cross-validating"):
        tuning.run(args.jobs, args.scheduler)
        if text := tuning.lone_column_notice():
            notice(text)
    marks = {MARKS_HEADING: tuning.n_marks} if asks_for_marks(args) else {}
    rows = [_row(trial, dataset) | marks for trial in tuning.trials]
    if args.json:
        best = {"measure": tuning.measure, "best_settings": tuning.best_settings}
        print_json(best | {"marks": tuning.n_marks, "trials": rows})
    else:
        _print(tuning, dataset)
    if args.out:
        write_rows(args.out, rows)
    if args.plot:
        panels = {tuning.parameters[name].label: [tuning.curve(name)] for name in tuning.grid}
        with_marks = f", with {counted(tuning.n_marks, 'mark')}" if tuning.n_marks else ""
        measure = MEASURES[tuning.measure]
        save_curves(args.plot, panels, measure.title + with_marks, measure)
    return 0


def _search(args: argparse.Namespace, method: str, settings: dict[str, Any]) -> Search:
    options = given(args, Search)
    search = Search(_wanted(args, method, settings, options.get("values", "usual")), **options)
    if not search.grid(method, settings) and args.plot:
        raise MimnError("Nothing is tuned, so there is nothing to plot. Name a setting with --tune.")
    return search


def _wanted(args: argparse.Namespace, method: str, settings: dict[str, Any], values: str) -> dict[str, Any]:
    if args.tune is None:
        usual = [] if args.no_tune else usual_names(method, settings, values)
        return {name: None for name in usual if name not in settings}
    wanted: dict[str, Any] = {}
    for word in args.tune:
        names, equals, listed = word.partition("=")
        for name in names.replace("-", "_").split(","):
            wanted[name] = parse_values(method, name, listed.split(",")) if equals else None
    return wanted


def _row(trial: Trial, dataset: Dataset) -> dict[str, Any]:
    row = dict(trial.values)
    for measure in fold_values(dataset.target.kind):
        estimate = trial.estimate(measure)
        row[measure] = estimate and estimate.mean
        if measure in FOLD_MEASURES:
            row[f"{measure}_sd"] = estimate and estimate.spread
    return row | {"error": trial.error}


def _print(tuning: Tuning, dataset: Dataset) -> None:
    assert tuning.best is not None
    search, best = tuning.search, tuning.best
    folds = tuning.plan.description
    if search.only_fold is not None:
        folds = f"{tuning.plan.names[search.only_fold - 1]} of {folds}"
    if tuning.plan.pooled:
        folds += "; all held-out bags together"
    elif len(tuning.splits) > 1:
        folds += "; mean ± standard deviation"
    if not dataset.target.is_numbers:
        folds += ", in %" if len(tuning.splits) > 1 else "; in %"
    fields = [data_field(dataset), ("Method", find_method(tuning.method).short_name), ("Scored on", folds)]
    if dataset.n_marks:
        fields.append(("Marks", f"{tuning.n_marks:,} used; each fit has only those of its training bags"))
    print_fields(fields)
    measures = [name for name in dict.fromkeys([tuning.measure, *MEASURES]) if best.estimate(name)]
    titles = (
        MEASURES[name].heading if dataset.target.is_numbers else MEASURES[name].title for name in measures
    )
    rows = [["", *titles]]
    for trial in tuning.trials:
        name = ("* " if trial is best else "  ") + in_words(trial.values) if tuning.grid else "Held out"
        estimates = {MEASURES[measure]: trial.estimate(measure) for measure in measures}
        rows.append(
            [name, *(each.text(e.mean, e.spread) if e else "failed" for each, e in estimates.items())]
        )
    trivial = {MEASURES[name]: best.estimate(baseline_key(name)) for name in measures}
    texts = (f"{each.text(found.mean)} {each.baseline}" if found else "" for each, found in trivial.items())
    rows.append(["  " * bool(tuning.grid) + "Baseline", *texts])
    print()
    print_table(rows)
    for trial in tuning.trials:
        if trial.error:
            print(f"Failed with {in_words(trial.values)}: {trial.error}")
    if tuning.grid:
        flags = " ".join(f"{flag_of(name)} {shown(value)}" for name, value in best.values.items())
        print(f"\n* Best by {tuning.measure.replace('_', ' ')}: {flags}")
        print("Its score was used to choose it, and so flatters it. 'mimn compare' gives one to report.")
