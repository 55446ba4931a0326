"""The one way in for users' files: Python, the command line and the window all call `load`."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ParamSpec, Protocol

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import LOAD_OPTIONS, LoadOptions, checked_options, option_paths
from mimn_engine.data.provenance import Origin
from mimn_engine.data.readers.cells import file_name_text
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.reading import Reading, Request
from mimn_engine.data.readers.steps import read_dataset
from mimn_engine.errors import MimnError
from mimn_engine.outputs import protect

P = ParamSpec("P")


class _Loader(Protocol[P]):
    def __call__(self, path: str | Path, *args: P.args, **options: P.kwargs) -> Dataset: ...


def _with_options(declared: Callable[P, LoadOptions]) -> Callable[[Callable[..., Dataset]], _Loader[P]]:
    """Show the declared options as a function's own, to type checkers and to `help`."""

    def decorate(function: Any) -> _Loader[P]:
        signature = inspect.signature(function)
        options = inspect.signature(declared).parameters.values()
        function.__signature__ = signature.replace(
            parameters=[signature.parameters["path"], *(o.replace(annotation=o.empty) for o in options)]
        )
        lines = [f"{option.name}\n    {option.help}" for option in LOAD_OPTIONS]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "\nOptions\n-------", *lines])
        return function

    return decorate


@_with_options(LoadOptions)
def load(path: str | Path, **options: Any) -> Dataset:
    """Read a file or a folder of bags. The format is told by content.

    An option that is None is worked out from the file. A column is a name, or a position counted from 1.
    Where two readings are plausible, `NeedsChoice` names the option that decides.
    To name an `encoder` is to agree to its download.

    Returns
    -------
    A `Dataset`. Its `labels` are None if the source has none, and its `notices` say what was assumed.
    """
    return read(
        path, Reading(Request(checked_options(options), may_download=options.get("encoder") is not None))
    )


def read(path: str | Path, reading: Reading) -> Dataset:
    """`load`, for callers who also want what `reading` gathers on the way."""
    if not isinstance(path, str | os.PathLike) or not str(path) or "\0" in str(path):
        raise MimnError(f"load needs the path of a file or folder; got {path!r:.60}.")
    path = Path(os.path.normpath(Path(path).expanduser().absolute()))
    # Damaged numbers may overflow on the way; the values are checked at the end.
    with errors_named(file_name_text(path.name)), np.errstate(all="ignore"):
        if not path.exists():
            raise MimnError(f"There is no such file or folder in {path.parent}. Check the path.")
        if not (path.is_dir() or path.is_file()):
            raise MimnError("It is a pipe or a device. Save the data to a file first.")
        dataset = read_dataset(path, reading)
    given = {name: value for name, value in vars(reading.options).items() if value is not None}
    tables = {name: str(Path(table).expanduser().absolute()) for name, table in option_paths(given).items()}
    protect([path, *tables.values()], dataset.bags.instances, reading.found.files)
    name = path.name if path.is_dir() else Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name)).stem
    origin = Origin(
        reading.found.recipe, str(path), given | tables, reading.asked.precedent, dataset.origin.made_from
    )
    return replace(dataset, name=file_name_text(name)).read_from(origin)
