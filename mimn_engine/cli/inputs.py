"""The arguments that commands share: DATA with its flags, `--method` with its flags, and `--seed`."""

import argparse
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from mimn_engine.cli import has_flag
from mimn_engine.cli.output import notice, progress_bar
from mimn_engine.data.benchmarks.catalogue import BENCHMARKS
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.options import LOAD_OPTIONS, table_paths
from mimn_engine.data.source import Source
from mimn_engine.errors import MimnError
from mimn_engine.methods import (
    Method,
    first_that_suits,
    method_for,
    method_names,
    methods_called,
    regressor_names,
)
from mimn_engine.parameters import Parameter, Seed

if TYPE_CHECKING:
    from mimn_engine.saving.trained_model import TrainedModel

_SEED: Parameter = Seed.__metadata__[0]  # type: ignore[attr-defined]


class Pairs(argparse.Action):
    """A repeatable flag whose KEY=VALUE words make a dict."""

    def __call__(self, parser: Any, namespace: Any, word: Any, option_string: str | None = None) -> None:
        key, sign, value = word.rpartition("=")
        if not sign:
            raise argparse.ArgumentError(self, f"must be {self.metavar}; got {word!r}.")
        setattr(namespace, self.dest, (getattr(namespace, self.dest) or {}) | {key: value})


def add_inputs(
    parser: argparse.ArgumentParser, argv: list[str], *, method: bool = False, nargs: str | None = None
) -> None:
    """Add DATA, `--seed` and the flags of whichever generators and method `argv` names.

    Call it after adding the command's own flags. A setting whose name is taken, by the command or by the
    other side, becomes `--data-NAME` or `--method-NAME`.
    """
    parser.add_argument(
        "data", metavar="DATA", nargs=nargs,
        help=f"A file, a folder, a set that 'mimn benchmarks' lists, or a generator: "
        f"{', '.join(GENERATORS)}. "
        "Name a generator before --help to list its flags.",
    )  # fmt: skip
    parser.add_argument(
        "--seed", type=_seed, default=0, metavar="N", help="The seed of everything random. Default: 0."
    )
    generators = [name for name in GENERATORS if name in argv and Source.named(name).is_generated]
    of_data = {name: found for kind in generators for name, found in GENERATORS[kind].parameters.items()}
    if method:
        defaults = " or ".join(each.short_name for each in methods_called(None))
        parser.add_argument(
            "--method", metavar="NAME",
            help=f"{methods_in_words()} Default: {defaults}. Name one before --help to list its flags.",
        )  # fmt: skip
    methods = methods_called(_method_in(argv)) if method else []
    of_method = {name: found for each in methods for name, found in each.parameters.items()}
    files = parser.add_argument_group("reading files")
    for option in LOAD_OPTIONS:
        kind: dict[str, Any] = {"action": Pairs} if option.type is dict else {"type": option.type}
        text = option.help.replace("%", "%%")
        files.add_argument(
            flag_of(option.name), dest=f"file.{option.name}", metavar=option.metavar, help=text, **kind
        )
    files.add_argument(
        "--download", action=argparse.BooleanOptionalAction,
        help="Agree to download an encoder that is needed, or refuse. By default, a terminal asks.",
    )  # fmt: skip
    if generators:
        _add_settings(parser, f"settings of {' and '.join(generators)}", "data", of_data, of_method)
    for each in methods:
        title = f"settings of {each.short_name} ({each.title}){' for numbers' * each.predicts_numbers}"
        _add_settings(parser, title, "method", each.parameters, of_data)


def methods_in_words() -> str:
    return f"The methods: {', '.join(method_names())}. For numbers: {', '.join(regressor_names())}."


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def sources_of(args: argparse.Namespace) -> list[Source]:
    """One source for each DATA. A flag goes to those that have it, and is refused if none has."""
    of_files, of_generators = _given(args, "file"), _given(args, "data")
    sources = []
    for location in _locations(args):
        source = Source.named(location)
        if source.is_generated:
            sources.append(Source(location, _parsed(GENERATORS[location].parameters, of_generators, args)))
        elif os.path.lexists(location):
            sources.append(Source(source.location, of_files))
        elif location.lower() in BENCHMARKS:
            known = BENCHMARKS[location.lower()].options
            chosen = {name: value for name, value in of_files.items() if name in known}
            sources.append(Source(location.lower(), chosen))
        else:
            raise MimnError(
                f"There is no file or folder {location}, and no generator of that name "
                f"({', '.join(GENERATORS)}). 'mimn benchmarks' lists the public data sets."
            )
    for name in of_files | of_generators:
        if not any(name in source.options for source in sources):
            kind = "files" if name in of_files else "generators"
            raise MimnError(f"{flag_of(name)} is for {kind}, and does not apply to this data. Leave it out.")
    return sources


def input_paths(args: argparse.Namespace) -> list[str]:
    """The files and folders that the data is read from."""
    files = [location for location in _locations(args) if not Source.named(location).is_generated]
    marks = filter(None, [getattr(args, "marks", None)])
    return [*files, *table_paths(_given(args, "file")).values(), *marks]


def open_data(
    args: argparse.Namespace, source: Source | None = None, model: "TrainedModel | None" = None
) -> Dataset:
    """Open `source`, or the one DATA, behind a progress bar, and show its notices.

    With a `model`, it is read as that model's data was.
    """
    source = source or sources_of(args)[0]
    with progress_bar(args, "Reading"):
        dataset = source.open(model.feature_names, model.recipe) if model else source.open()
    for text in dataset.notices:
        notice(text)
    return dataset


def check_method(
    args: argparse.Namespace, check: Callable[[Method, dict[str, Any]], Any] | None = None
) -> None:
    """Refuse settings that suit neither classes nor numbers, so that they need not wait for a large file.

    `check` gets a method with its settings, and may refuse them too.
    """

    def attempt(method: Method) -> None:
        given = _method_flags(args, method)
        settings = {name: method.parameters[name].parse(text) for name, text in given.items()}
        if check:
            check(method, settings)

    candidates = [
        each
        for each in methods_called(args.method)
        if _given(args, "method").keys() <= each.parameters.keys()
    ]
    first_that_suits(candidates or methods_called(args.method), attempt)


def chosen_method(args: argparse.Namespace, dataset: Dataset) -> tuple[str, dict[str, Any]]:
    """The method that suits the data, and its settings with the seed, as `make_method` takes them."""
    dataset.required_labels()
    method = method_for(dataset.target, args.method)
    return method.name, _parsed(method.parameters, _method_flags(args, method), args)


def _method_flags(args: argparse.Namespace, method: Method) -> dict[str, str]:
    given = _given(args, "method")
    for name in given.keys() - method.parameters.keys():
        kind = "numbers" if method.predicts_numbers else "classes"
        raise MimnError(f"{flag_of(name)} is no setting of {method.short_name} for {kind}. Leave it out.")
    return given


def _locations(args: argparse.Namespace) -> list[str]:
    return [args.data] if isinstance(args.data, str) else list(args.data or ())


def _method_in(argv: list[str]) -> str | None:
    finder = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    finder.add_argument("--method", nargs="?")
    return finder.parse_known_args(argv)[0].method


def _seed(text: str) -> int:
    if not (text.isdecimal() and _SEED._accepts(int(text))):
        raise argparse.ArgumentTypeError(f"must be {_SEED.expected}; got {text!r}.")
    return int(text)


def _add_settings(
    parser: argparse.ArgumentParser,
    title: str,
    side: str,
    parameters: Mapping[str, Parameter],
    rivals: Mapping[str, Parameter],
) -> None:
    group = parser.add_argument_group(title)
    added = {action.dest: action for action in parser._actions}
    for name, parameter in parameters.items():
        if name == "random_state":
            continue
        default = "auto" if parameter.default is None else str(parameter.default).lower()
        text = f"{parameter.help} It is {parameter.expected}. Default: {default}."
        if parameter.when:
            text += f" Only with {_condition(parameter)}."
        text = text.replace("%", "%%")
        if action := added.get(f"{side}.{name}"):  # by the classifier that the same words may mean
            action.help = text if action.help == text else f"{action.help} For numbers: {text}"
            group.description = "Some are listed above."
        else:
            taken = name in rivals or has_flag(parser, flag_of(name))
            flag = flag_of(f"{side}_{name}" if taken else name)
            group.add_argument(flag, dest=f"{side}.{name}", metavar="X", help=text)


def _condition(parameter: Parameter) -> str:
    return " and ".join(
        f"{flag_of(name)} {' or '.join(map(str, values))}" for name, values in parameter.when.items()
    )


def _given(args: argparse.Namespace, side: str) -> dict[str, Any]:
    return {
        key.removeprefix(f"{side}."): value
        for key, value in vars(args).items()
        if key.startswith(f"{side}.") and value is not None
    }


def _parsed(
    parameters: Mapping[str, Parameter], given: Mapping[str, Any], args: argparse.Namespace
) -> dict[str, Any]:
    settings = {name: parameters[name].parse(str(text)) for name, text in given.items() if name in parameters}
    in_force = {name: parameter.default for name, parameter in parameters.items()} | settings
    for name in settings:
        if not parameters[name].applies(in_force):
            notice(f"{flag_of(name)} has no effect without {_condition(parameters[name])}.")
    return settings | {"random_state": args.seed}
