"""Errors that an option of `load` can mend. The window answers them with the import dialog."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from mimn_engine.data.options import LOAD_OPTIONS
from mimn_engine.errors import MimnError

_LONGEST_QUOTE = 40
_SPELLED_SETTING = re.compile(r"give (\w+)(?:=.*?)? \(--(?:roles .*?=\w+\"?|[^)]*)\)(?: or the like)?")


class NeedsChoice(MimnError):
    """The data can be read once the user decides something.

    `problem` is the message without its advice on options. `choices` maps each likely answer, in words,
    to the options that give it.
    """

    def __init__(
        self, problem: str, remedy: str = "", choices: dict[str, dict[str, Any]] | None = None
    ) -> None:
        super().__init__(f"{problem} {remedy}".strip())
        self.problem = problem
        self.choices = choices or {}


class NoBags(NeedsChoice):
    """No column of a table groups its rows."""


def setting(option: str, value: str | None = None) -> str:
    """An option as Python and the command line spell it."""
    flag = "--" + option.replace("_", "-")
    return f"{option} ({flag})" if value is None else f"{option}={value!r} ({flag} {_word(value)})"


def role_setting(column: str, role: str) -> str:
    return f"roles={{{column!r}: {role!r}}} (--roles {_word(f'{column}={role}')})"


def in_the_windows_words(notice: str) -> str:
    """With each option under its title in the import dialog, and not as Python and the command line spell it.

    >>> in_the_windows_words(f"To undo that, give {setting('groups', 'none')}.")
    'To undo that, set “Groups”.'
    >>> in_the_windows_words(f"To use it, give {role_setting('dose (mg)', 'feature')}.")
    'To use it, change the role of its column.'
    """
    advice = {option.name: f"set “{option.title}”" for option in LOAD_OPTIONS}
    advice["roles"] = "change the role of its column"
    return _SPELLED_SETTING.sub(lambda found: advice.get(found[1], found[0]), notice)


def quoted(text: str) -> str:
    """Users' text, cut to a length that suits a message."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def column_title(key: str) -> str:
    """A column in a message. One without a name of its own goes by its position, as in "column 3"."""
    return key if re.fullmatch(r"column \d+", key) else f"column {quoted(key)}"


def listed(items: Iterable[str], most: int = 8) -> str:
    remaining = iter(items)
    shown = ", ".join(islice(remaining, most))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more:,} more" if more else shown


def _word(text: str) -> str:
    return f'"{text}"' if " " in text else text
