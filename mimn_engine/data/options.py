"""The options of `load`, declared once for Python, the command line and the import dialog."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, get_type_hints

from mimn_engine.errors import MimnError

# What a table's column can be, with its name in the import dialog.
ROLES = {
    "feature": "Feature",
    "bag": "Bag",
    "label": "Bag label",
    "instance": "Instance id",
    "instance_label": "True instance label",
    "group": "Group (patient)",
    "x": "x on the slide",
    "y": "y on the slide",
    "ignore": "Ignore",
}
SHARED_ROLES = ("feature", "ignore")  # each of the others belongs to one column at most
SEPARATORS = {"tab": "\t", ";": ";", ",": ",", "|": "|", "space": " "}
DEFAULT_TILES, MOST_TILES = 8, 64


@dataclass(frozen=True)
class Option:
    title: str  # in the import dialog
    metavar: str
    help: str
    type: type = str  # what a command line makes of the text; dict stands for repeated COLUMN=ROLE pairs
    offered: Mapping[Any, str] = field(default_factory=dict)  # the values that the dialog lists, with titles
    spellings: Mapping[Any, Any] = field(default_factory=dict)  # if any: all that is allowed, and its meaning
    name: str = ""

    def checked(self, value: Any) -> Any:
        if not self.spellings:
            return value
        if not isinstance(value, Hashable) or value not in self.spellings:
            words = " or ".join(repr(word) for word in self.spellings if isinstance(word, str))
            expected = words or f"from {min(self.spellings)} to {max(self.spellings)}"
            raise MimnError(f"{self.name} must be {expected}; got {value!r}.")
        return self.spellings[value]


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """None always means: work it out from the file. A column is a name, or a position counted from 1."""

    bag_column: Annotated[
        str | int | None, Option("Bags by", "COLUMN", "The column that groups rows into bags.")
    ] = None
    positive_class: Annotated[
        Any, Option("Positive class", "CLASS", "The positive class; all others become negative.")
    ] = None
    labels: Annotated[
        Any, Option("Label table", "TABLE", "A second table with a label for each bag or slide.")
    ] = None
    label_column: Annotated[
        str | int | None, Option("Its label column", "COLUMN", "The column of bag labels.")
    ] = None
    roles: Annotated[
        dict[Any, str] | None,
        Option(
            "Roles",
            "COLUMN=ROLE",
            f"What columns are: {', '.join(ROLES)}. A column may be a range such as 3-10.",
            dict,
        ),
    ] = None
    sheet: Annotated[
        str | None, Option("Sheet", "NAME", "The sheet of a workbook, or the file inside a zip.")
    ] = None
    header: Annotated[
        bool | str | None,
        Option(
            "First row",
            "yes|no",
            "Whether the first row names the columns.",
            offered={"yes": "Names the columns", "no": "Is data"},
            spellings={"yes": "yes", "no": "no", True: "yes", False: "no"},
        ),
    ] = None
    separator: Annotated[
        str | None,
        Option(
            "Separator",
            "MARK",
            "What divides a row's cells: , ; | tab or space.",
            offered={",": "Comma", ";": "Semicolon", "tab": "Tab", "space": "Spaces", "|": "Bar"},
            spellings={word: name for name, mark in SEPARATORS.items() for word in (name, mark)},
        ),
    ] = None
    decimal: Annotated[
        str | None,
        Option(
            "Decimal mark",
            "MARK",
            "The decimal mark: point or comma.",
            offered={".": "Point", ",": "Comma"},
            spellings={".": ".", ",": ",", "point": ".", "comma": ","},
        ),
    ] = None
    encoding: Annotated[
        str | None,
        Option(
            "Encoding",
            "NAME",
            "The encoding of a text file, such as cp1250.",
            offered={
                "utf-8": "UTF-8",
                "utf-16": "UTF-16",
                "cp1252": "Western European",
                "cp1250": "Central European",
                "cp1251": "Cyrillic",
                "gb18030": "Chinese",
                "cp932": "Japanese",
                "cp949": "Korean",
            },
        ),
    ] = None
    tiles: Annotated[
        int | None,
        Option(
            "Tiles across",
            "COUNT",
            f"Tiles along a picture's longer side (default: {DEFAULT_TILES}).",
            int,
            offered={count: str(count) for count in (2, 4, 6, 8, 12, 16, 24, 32)},
            spellings={count: count for count in range(1, MOST_TILES + 1)},
        ),
    ] = None


LOAD_OPTIONS = tuple(
    replace(hint.__metadata__[0], name=name)
    for name, hint in get_type_hints(LoadOptions, include_extras=True).items()
)


def checked_options(given: Mapping[str, Any]) -> LoadOptions:
    known = {option.name: option for option in LOAD_OPTIONS}
    values = {name: value for name, value in given.items() if value is not None}
    for name, value in values.items():
        if name not in known:
            raise MimnError(f"load has no option {name!r}. Its options are {', '.join(known)}.")
        values[name] = known[name].checked(value)
    roles = values.get("roles", {})
    if not isinstance(roles, dict) or any(role not in list(ROLES) for role in roles.values()):
        raise MimnError(f"roles must give each column one of {', '.join(ROLES)}; got {roles!r}.")
    return LoadOptions(**values)
