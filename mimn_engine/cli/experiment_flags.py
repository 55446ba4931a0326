"""The flags that `mimn cv` and `mimn compare` share."""

import argparse
from collections.abc import Mapping
from typing import Any

from mimn_engine.parameters import Choice, parameters_of


def add_declared(group: Any, owner: type, flags: Mapping[str, str]) -> None:
    """Add a flag for each of these fields of `Protocol` or `Search`."""
    for name, flag in flags.items():
        parameter = parameters_of(owner)[name]
        metavar = "|".join(parameter.titles) if isinstance(parameter, Choice) else "X"
        default = "auto" if parameter.default is None else parameter.default
        group.add_argument(
            flag,
            dest=f"{owner.__name__}.{name}",
            metavar=metavar,
            help=f"{parameter.help} Default: {default}.",
        )


def given(args: argparse.Namespace, owner: type) -> dict[str, Any]:
    texts = {name: getattr(args, f"{owner.__name__}.{name}", None) for name in parameters_of(owner)}
    return {name: parameters_of(owner)[name].parse(text) for name, text in texts.items() if text is not None}


def add_workers(parser: argparse.ArgumentParser) -> None:
    where = parser.add_argument_group("where the folds run").add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=int, metavar="N",
        help="Worker processes; any number gives the same results. Default: one per core, memory allowing.",
    )  # fmt: skip
    where.add_argument("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster of this scheduler.")
