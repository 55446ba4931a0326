"""`mimn compare`: the window's Compare tab."""

import argparse
from contextlib import closing
from dataclasses import asdict, replace

from mimn_engine.cli.experiment_flags import add_declared, add_workers, given
from mimn_engine.cli.inputs import Pairs, add_inputs, input_paths, methods_in_words, sources_of
from mimn_engine.cli.marks import add_marks, asks_for_marks
from mimn_engine.cli.output import check_outputs, notice, print_json, progress_bar
from mimn_engine.cli.separate_test import add_test_set, open_study
from mimn_engine.data.splits import given_splits
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import SPREADS
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import STARTING_METHODS, Entry, starting_methods
from mimn_engine.evaluation.exports import (
    SUFFIXES,
    check_suffix,
    export,
    export_predictions,
    export_summary,
    summary_rows,
)
from mimn_engine.evaluation.figures import FIGURE_SUFFIXES, save_curves
from mimn_engine.evaluation.instance_export import export_instance_predictions
from mimn_engine.evaluation.journal import Journal, default_folder
from mimn_engine.evaluation.presets import PRESET_TITLES, find_preset
from mimn_engine.evaluation.presets.preset import Preset
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.rank_export import RANK_SUFFIXES, export_ranks, rank_rows
from mimn_engine.evaluation.records import record_of
from mimn_engine.evaluation.rerun import read_results, read_setup
from mimn_engine.evaluation.results import common_target
from mimn_engine.evaluation.search import Search
from mimn_engine.evaluation.table import ResultTable
from mimn_engine.numerics.measures import FOLD_MEASURES
from mimn_engine.parameters import parameters_of

EPILOG = (
    "Example: mimn compare clean1.data -m mimn -m mimn:kernel=rbf,tune -m miles --repeats 5 --out musk.tex"
)
_PROTOCOL_FLAGS = {
    "kind": "--protocol",
    "folds": "--folds",
    "repeats": "--repeats",
    "test_share": "--test-share",
}
_SEARCH_FLAGS = {
    "strategy": "--search",
    "values": "--values",
    "measure": "--tune-by",
    "folds": "--inner-folds",
}
_INTERRUPTED = 130


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    what = parser.add_argument_group("what to compare")
    what.add_argument(
        "-m", "--method", dest="methods", action="append", metavar="NAME[:SETTINGS]",
        help="A row of the table; repeat it for more. Settings look like potential=rmimn,C=1. The word tune, "
        "rho=tune or C=0.1/1/10 tunes inside each training part, and name=TEXT titles the row. "
        f"{methods_in_words()} Default: {', '.join(STARTING_METHODS)}, or their like for numbers.",
    )  # fmt: skip
    what.add_argument(
        "--preset",
        metavar="NAME",
        help=f"Run a published table on DATA, or else download its own: {', '.join(PRESET_TITLES)}.",
    )
    what.add_argument(
        "--rows", action="append", metavar="TEXT", help="Only the preset's rows with this text."
    )
    what.add_argument(
        "--as", dest="named", action=Pairs, metavar="SET=FILE",
        help="Say which of the preset's data sets a file is, where its content does not.",
    )  # fmt: skip
    what.add_argument("--rerun", metavar="FILE", help="Repeat the run that was exported as this JSON file.")
    what.add_argument("--open", metavar="FILE", help="Show such a run's results, and run only what it lacks.")
    add_test_set(what)
    add_marks(parser)
    add_declared(
        parser.add_argument_group("the protocol (a preset has its own defaults)"), Protocol, _PROTOCOL_FLAGS
    )
    add_declared(parser.add_argument_group("tuning inside each training part"), Search, _SEARCH_FLAGS)
    table = parser.add_argument_group("the table")
    table.add_argument(
        "--measure",
        choices=FOLD_MEASURES,
        help="Default: the preset's; or accuracy, which is balanced on unbalanced data; r2 for numbers; "
        "ranking_average_precision for label sets.",
    )
    table.add_argument(
        "--baseline", metavar="ROW", help="A row's number, title or method, or none. Default: 1."
    )
    table.add_argument("--spread", choices=SPREADS, default="folds", help="What the deviation is taken over.")
    table.add_argument("--per-label", action="store_true", help="For label sets, a column for each label.")
    table.add_argument(
        "--out", action="append", default=[], metavar="FILE",
        help="Write .md, .tex, .csv (a row for each fold) or .json; repeat it for more.",
    )  # fmt: skip
    table.add_argument("--summary", metavar="FILE", help="Write a CSV with a row for each cell.")
    table.add_argument("--predictions", metavar="FILE", help="Write a CSV of every out-of-fold prediction.")
    table.add_argument("--instances", metavar="FILE", help="Likewise for every instance.")
    table.add_argument(
        "--ranks", action="append", default=[], metavar="FILE",
        help="Draw the critical-difference plot as PNG, SVG or PDF, or write the mean ranks' tests as CSV.",
    )  # fmt: skip
    table.add_argument("--plot", metavar="FILE", help="Draw the curves of thesis-figure-3: PNG, SVG or PDF.")
    add_workers(parser)
    parser.add_argument(
        "--resume", metavar="FOLDER",
        help="Keep finished folds here for good. Without it they are kept only until the run is whole.",
    )  # fmt: skip
    add_inputs(parser, argv, nargs="*")


def run(args: argparse.Namespace) -> int:
    args.data = [*(args.named or {}).values(), *args.data]  # so that the flags for reading reach them too
    inputs = [*input_paths(args), *filter(None, [args.rerun, args.open])]
    outputs = [
        *((path, SUFFIXES) for path in args.out),
        *((path, RANK_SUFFIXES) for path in args.ranks),
        (args.summary, (".csv",)),
        (args.predictions, (".csv",)),
        (args.instances, (".csv",)),
        (args.plot, FIGURE_SUFFIXES),
    ]
    check_outputs([path for path, _ in outputs], inputs)
    for path, suffixes in outputs:
        if path:
            check_suffix(path, suffixes)
    comparison = _set_up(args)
    check_outputs([path for path, _ in outputs], [])  # a rerun's data is known only now
    if args.plot and not (comparison.preset and comparison.preset.swept):
        raise MimnError("--plot is for --preset thesis-figure-3. 'mimn cv' plots any setting.")
    empty = _table(comparison, args)  # a wrong baseline should not wait for the run
    if args.ranks and empty.comparison.obstacle_to_ranks:
        raise MimnError(f"{empty.comparison.obstacle_to_ranks} Leave out --ranks.")
    journal = Journal(args.resume or default_folder())
    _fill(comparison, journal, args)
    table = _table(comparison, args)
    if args.json:
        print_json(record_of(comparison) | {"summary": summary_rows(table), "ranks": list(rank_rows(table))})
    else:
        print(table)
    if not comparison.finished:
        notice("Stopped, and no file was written. The same command goes on from here.")
        return _INTERRUPTED
    _write(comparison, table, args)
    for text in comparison.lone_column_notices():
        notice(text)
    if not (args.resume or table.failures):
        journal.forget(comparison.cells)
        journal.forget_old()
    return int(bool(table.failures))


def _set_up(args: argparse.Namespace) -> Comparison:
    search = given(args, Search)
    if args.rerun or args.open:
        if any(
            [
                args.data,
                args.methods,
                args.preset,
                args.named,
                args.rows,
                search,
                given(args, Protocol),
                args.seed,
                args.test,
                asks_for_marks(args),
                args.rerun and args.open,
            ]
        ):
            raise MimnError(
                "--rerun and --open each take the data, marks, methods and protocol from a file. "
                "Leave those out."
            )
        with progress_bar(args, "Reading"):
            comparison, notices = read_setup(args.rerun) if args.rerun else read_results(args.open)
        for text in notices:
            notice(text)
        return comparison
    preset = find_preset(args.preset) if args.preset else None
    if preset is None and (args.named or args.rows):
        raise MimnError("--as and --rows are for a preset. Name one with --preset.")
    if preset is None and not args.data:
        raise MimnError("There is no data. Name files or generators, as in 'mimn compare gaussian'.")
    if preset and asks_for_marks(args):
        raise MimnError("A preset's published figures rest on no marks. Name the rows with -m instead.")
    if args.marks is not None and len(args.data) > 1:
        raise MimnError("--marks names the instances of one data set. Compare on each in turn.")
    entries = [Entry.parse(text, **search) for text in args.methods or ()]  # before a large file is read
    if preset:
        entries = [*_preset_rows(preset, args.rows, search), *entries]
    if search and not any(entry.tune for entry in entries):
        raise MimnError("No method is tuned, so the flags of tuning have no effect. Try -m mimn:tune.")
    protocol = _protocol(args, preset.protocol if preset else Protocol())
    if args.test and protocol.kind != "auto":
        raise MimnError("--test is a protocol of its own. Leave out --protocol.")
    opened = [open_study(args, source) for source in sources_of(args)]
    for _, dataset in opened if protocol.kind == "auto" and given(args, Protocol) else ():
        if given_splits(dataset):
            notice(f"{dataset.name} keeps its own split. For other folds, add --protocol kfold.")
    if preset is None:
        target = common_target(dataset for _, dataset in opened)
        entries = [Entry.parse(text, target, **search) for text in args.methods or starting_methods(target)]
        return Comparison.of(opened, entries, protocol)
    named = dict(zip(args.named or (), opened, strict=False))
    with progress_bar(args, "Reading"):
        comparison = replace(preset, entries=entries).comparison(opened[len(named) :], named, protocol)
    if lacking := preset.benchmarks([column.name for column in comparison.columns]):
        notice(f"For the table's other columns, add: {' '.join(each.name for each in lacking)}")
    for column in comparison.columns:
        if column.name not in preset.sets:
            notice(
                f"{column.name} is none of {', '.join(preset.sets)}, so no figures are published. See --as."
            )
    return comparison


def _preset_rows(preset: Preset, texts: list[str] | None, search: dict[str, object]) -> list[Entry]:
    entries = [
        replace(entry, tune=entry.tune and replace(entry.tune, **search))  # type: ignore[arg-type]
        for entry in preset.entries
        if texts is None or any(text in entry.name for text in texts)
    ]
    if not entries:
        raise MimnError(f"--rows matches none of: {'; '.join(entry.name for entry in preset.entries)}.")
    return entries


def _protocol(args: argparse.Namespace, start: Protocol) -> Protocol:
    changes = given(args, Protocol)
    if changes.get("kind") == "holdout" and start.kind != "holdout":
        start = replace(start, repeats=5)  # as in the thesis; one split has no spread
    protocol = replace(start, random_state=args.seed, **changes)
    for name in changes:
        if not parameters_of(Protocol)[name].applies(asdict(protocol)):
            raise MimnError(f"{_PROTOCOL_FLAGS[name]} has no effect with --protocol {protocol.kind}.")
    return protocol


def _table(comparison: Comparison, args: argparse.Namespace) -> ResultTable:
    baseline = args.baseline or "1"
    if baseline.isdecimal() and 1 <= int(baseline) <= len(comparison.rows):
        baseline = int(baseline) - 1
    return comparison.table(
        args.measure, None if baseline == "none" else baseline, args.spread, args.per_label
    )


def _fill(comparison: Comparison, journal: Journal, args: argparse.Namespace) -> None:
    if restored := sum(journal.restore(cell) for cell in comparison.cells):
        notice(f"Resuming with {restored:,} finished folds from {journal.folder}.")
    try:
        with (
            progress_bar(args, "Comparing"),
            closing(comparison.steps(args.jobs, args.scheduler, journal)) as steps,
        ):
            warned = False
            for _ in steps:
                if journal.problem and not warned:
                    notice(journal.problem)
                    warned = True
    except KeyboardInterrupt:
        pass  # what is finished is still worth showing


def _write(comparison: Comparison, table: ResultTable, args: argparse.Namespace) -> None:
    whole = comparison.table()  # `table` may be split by label
    for path in args.out:
        export(whole if check_suffix(path) == ".json" else table, path)
    if args.summary:
        export_summary(table, args.summary)
    if args.instances:
        with progress_bar(args, "Writing the instances"):
            export_instance_predictions(whole, args.instances)
    if args.predictions:
        export_predictions(whole, args.predictions)
    if args.plot:
        panels = {column.name: table.curves(at) for at, column in enumerate(table.comparison.columns)}
        save_curves(args.plot, panels, FOLD_MEASURES[table.measure].title, FOLD_MEASURES[table.measure])
    for path in args.ranks:
        export_ranks(table, path)
