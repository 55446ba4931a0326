"""What commands show: results on standard output, progress and notices on standard error."""

import argparse
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from mimn_engine.errors import MimnError
from mimn_engine.outputs import check_output
from mimn_engine.progress import Watcher, watching


@contextmanager
def progress_bar(args: argparse.Namespace, title: str) -> Iterator[Watcher]:
    """Draw every `progress.report` made inside the block, and leave nothing on the screen."""
    bar = tqdm(
        desc=title,
        total=1.0,
        file=sys.stderr,
        disable=None if args.progress is None else not args.progress,
        leave=False,
        miniters=0,
        dynamic_ncols=True,
        bar_format="{desc} {percentage:3.0f}% |{bar:24}| {elapsed}{postfix}",
    )

    def show(fraction: float | None, message: str) -> None:
        if message:
            bar.set_postfix_str(message, refresh=False)
        bar.update(0 if fraction is None else min(max(fraction, 0.0), 1.0) - bar.n)

    with bar, watching(show):
        yield show


def notice(text: str) -> None:
    tqdm.write(f"Note: {text}", file=sys.stderr)


def print_json(content: Any) -> None:
    """Print strict JSON: NumPy values become plain ones, and NaN and infinity become null."""
    print(json.dumps(_plain(content), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_fields(fields: Iterable[tuple[str, str]]) -> None:
    """Print names and values in two columns."""
    fields = list(fields)
    width = max(len(name) for name, _ in fields) + 2
    for name, value in fields:
        print(name.ljust(width) + value.replace("\n", "\n" + " " * width))


def print_table(rows: list[list[str]], align: Callable[[str, int], str] = str.rjust) -> None:
    """Print cells in columns. The first is always aligned left."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print("   ".join([name.ljust(first), *map(align, cells, widths)]).rstrip())


def check_outputs(outputs: Iterable[str | Path | None], inputs: Iterable[str | Path]) -> None:
    """Refuse, before any long work, a path that cannot be written or that would replace an input."""
    inputs, written = list(inputs), set()
    for output in outputs:
        if output is not None:
            check_output(output, inputs)
            if (target := os.path.realpath(output)) in written:
                raise MimnError(f"{output} is named for two outputs. Give each its own file.")
            written.add(target)
