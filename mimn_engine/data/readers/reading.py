"""One attempt to read a source: what was asked, what has been found, and what the import dialog shows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.options import LoadOptions, name_key
from mimn_engine.data.provenance import Precedent
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.facts import Fact


@dataclass(frozen=True)
class Request:
    """What the caller asked for."""

    options: LoadOptions = field(default_factory=LoadOptions)
    precedent: Precedent | None = None
    may_download: bool = False  # the encoder that `options` names: the user did, and not some file

    @property
    def recipe(self) -> dict[str, Any]:
        """The precedent's decisions, if there is one."""
        return self.precedent.recipe if self.precedent else {}


@dataclass
class Findings:
    """What the readers have found beside the bags. Facts and columns go by the names that options use."""

    facts: dict[str, Fact] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)  # those that are settled, of facts and of columns
    feature_columns: list[str] = field(default_factory=list)  # per feature, the column that it came from
    unused_columns: list[str] = field(default_factory=list)  # no features, though nobody asked for that
    text_columns: list[str] = field(default_factory=list)  # those of them that hold prose
    stated_classes: tuple[str, ...] = ()  # as the file itself lists them
    stated_positive: str = ""
    stated_kind: str = ""  # as `target_kind` spells it
    recipe: dict[str, Any] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    advice: str = ""  # the last notice, as it may end in a command
    files: list[Path] = field(default_factory=list)  # a folder's bags and the second tables
    slide_folder: Path | None = None  # the folder of features, if it holds slide files too

    @property
    def has_table(self) -> bool:
        """Whether the instances are a table's rows, whose columns can have any role."""
        return "n_columns" in self.recipe

    def add(self, name: str, fact: Fact, role: str) -> None:
        self.facts[name], self.roles[name] = fact, role

    def add_own_features(self, names: Iterable[str]) -> None:
        """Features that come from no column, such as an encoder's, and so can be no id or annotation."""
        self.feature_columns += (names := list(names))
        self.roles = dict.fromkeys(names, "feature") | self.roles

    def having(self, *roles: str) -> list[str]:
        """The names of the facts with one of these roles."""
        return [name for name in self.facts if self.roles.get(name) in roles]

    def fact_named(self, key: str | int) -> str | None:
        return next((name for name in self.facts if name_key(name) == name_key(str(key))), None)

    def keep_bags(self, kept: np.ndarray) -> None:
        self.facts = {name: fact.at(kept) for name, fact in self.facts.items()}


@dataclass
class TableTop:
    """The first rows of a table, with the role of each column."""

    columns: list[str]  # as the `roles` option takes them
    rows: list[list[str]]
    row_numbers: list[int]
    roles: list[str]


@dataclass
class Preview:
    """What the import dialog shows, even after an error. No step of a reading depends on it."""

    wants_table: bool = False
    table: TableTop | None = None
    # By each option that means something for the source: the values that the source offers, with titles.
    offers: dict[str, dict[str, str]] = field(default_factory=dict)
    taken: dict[str, Any] = field(default_factory=dict)  # by option, the value in use
    left_out: list[str] = field(default_factory=list)  # the columns that a guess took from the features

    def offer(self, option: str, values: Iterable[str] = ()) -> None:
        """Let the dialog offer these values of an option, each under its own name."""
        self.offers[option] = {value: value for value in values}


@dataclass(frozen=True)
class Reading:
    """What every reader is given. `steps.read_dataset` has the order in which they work."""

    asked: Request = field(default_factory=Request)
    found: Findings = field(default_factory=Findings)
    preview: Preview = field(default_factory=Preview)

    @property
    def options(self) -> LoadOptions:
        return self.asked.options

    def with_options(self, **changes: Any) -> "Reading":
        """The same attempt, for a part of the source that is read under other options."""
        return replace(self, asked=replace(self.asked, options=replace(self.options, **changes)))

    def for_instances(self) -> "Reading":
        """The same attempt for a folder's files: options about bags mean a label table's columns."""
        return self.with_options(label_column=None, bag_column=None, groups=None, given_split=None)

    def note(self, notice: str) -> None:
        self.found.notices.append(notice)

    def settle(self, option: str, default: Any) -> Any:
        """An option that shapes the features: as given, else as in the precedent, else the default."""
        given = getattr(self.options, option)
        value = self.asked.recipe.get(option, default) if given is None else given
        self.preview.offer(option)
        self.found.recipe[option] = self.preview.taken[option] = value
        return value

    def choose_sheet(self, names: list[str], likely: list[str], noun: str) -> str:
        """The one that the `sheet` option names, or else the only likely one."""
        self.preview.offer("sheet", names)
        if (wanted := self.options.sheet) is None:
            found, problem = likely or names[:1], f"More than one {noun} holds data"
        else:
            found = [name for name in names if name.casefold() == str(wanted).casefold()][:1]
            likely, problem = names, f"There is no {noun} {quoted(str(wanted))}, only"
        if len(found) == 1:
            return found[0]
        raise NeedsChoice(
            f"{problem}: {listed(map(quoted, likely))}.",
            f"Name one with {setting('sheet')}.",
            {f"Read {quoted(name)}": {"sheet": name} for name in likely},
        )
