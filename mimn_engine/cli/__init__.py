"""The `mimn` command.

Each command is a module here with `add_arguments(parser, argv)` and `run(args) -> int`. Only the chosen
one is imported, so that `mimn --help` does not wait for NumPy.
"""

import argparse
import difflib
import errno
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from mimn_engine import consent
from mimn_engine.errors import MimnError

COMMANDS = {
    "info": "Describe a data set or a saved model.",
    "benchmarks": "List the public data sets, or download some.",
    "run": "Train on some of the bags and score the model on the rest.",
    "train": "Train on all but the data's own test bags, and save the model.",
    "test": "Score a saved model on labelled bags.",
    "predict": "Label bags and instances with a saved model.",
    "cv": "Cross-validate one method, and tune its settings.",
    "compare": "Compare methods on the same folds of several data sets.",
    "grade": "Make a class table from a folder of students' hand-outs.",
}
# As a shell reports a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _BriefUsage(argparse.HelpFormatter):
    """The usage line names only what must be given; the flags are listed below it anyway."""

    def add_usage(self, usage: Any, actions: Any, groups: Any, prefix: str | None = None) -> None:
        needed = [action for action in actions if action.required or not action.option_strings]
        super().add_usage(usage, needed, [], prefix)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\nSee '{self.prog} --help'.\n")


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a file or a pipe a code page without ▲, ρ or most users' bag ids.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        try:
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
        finally:
            sys.stdout.flush()
    except MimnError as error:
        print(f"mimn: error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("mimn: error: Out of memory. Use fewer bags, or a method that needs less.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mimn: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except OSError as error:  # such as a full disk behind `> result.json`
        _discard_output()
        if _is_closed_pipe(error):
            return _PIPE_CLOSED
        print(f"mimn: error: {error}", file=sys.stderr)
        return 1


def _is_closed_pipe(error: OSError) -> bool:
    """Whether the output's reader has gone. Windows says EINVAL then, as it does of a bad file name."""
    if sys.platform == "win32" and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def _discard_output() -> None:
    """Python flushes once more on exit, and would complain again."""
    if sys.stdout is sys.__stdout__ and sys.stdout is not None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        overview = _overview()
        if overview.parse_args(argv).version:
            from importlib.metadata import version

            print("mimn", version("mimn-explorer"))
        else:
            overview.print_help()
        return 0
    name, *words = argv
    command = import_module(f"{__name__}.{name}")
    parser = _Parser(
        f"mimn {name}",
        description=COMMANDS[name],
        epilog=getattr(command, "EPILOG", None),
        formatter_class=_BriefUsage,
        allow_abbrev=False,
    )
    parser.add_argument("--json", action="store_true", help="Print the result as JSON, and nothing else.")
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="Draw a progress bar on standard error. By default, only on a terminal.",
    )
    command.add_arguments(parser, words)
    _refuse_unknown_flags(parser, words)
    args = parser.parse_intermixed_args(words)
    consent.ask_with(partial(_agrees, args), _tell)
    try:
        return command.run(args)
    finally:
        consent.ask_with(None)


def _agrees(args: argparse.Namespace, question: str) -> bool:
    """A script's input is never taken for an answer."""
    if (answer := getattr(args, "download", None)) is not None:
        return answer
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        return False
    from tqdm import tqdm

    with tqdm.external_write_mode(sys.stderr):
        print(question, "[y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")


def _tell(text: str) -> bool:
    """A command may run unattended, so it says that it will be long and goes on."""
    from mimn_engine.cli.output import notice

    notice(text)
    return True


def _overview() -> _Parser:
    parser = _Parser(
        "mimn",
        description="Multiple instance learning from the command line.",
        epilog="Try 'mimn run gaussian'. 'mimn COMMAND --help' lists a command's flags; "
        "'mimn-gui' opens the window.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def has_flag(parser: argparse.ArgumentParser, flag: str) -> bool:
    return flag in parser._option_string_actions


def _refuse_unknown_flags(parser: argparse.ArgumentParser, words: list[str]) -> None:
    """Name a wrong flag before argparse takes its value for the data, and blames something else."""
    for word in words[: words.index("--")] if "--" in words else words:
        flag = word.partition("=")[0]
        if flag.startswith("--") and not has_flag(parser, flag):
            known = list(parser._option_string_actions)
            near = [other for other in known if other.lower().endswith(flag[1:].lower())]
            near = near or difflib.get_close_matches(flag, known, n=2, cutoff=0.75)
            advice = (
                f"Did you mean {' or '.join(near)}?" if near else "Each method and generator has its own."
            )
            parser.error(f"There is no flag {flag} here. {advice}")
