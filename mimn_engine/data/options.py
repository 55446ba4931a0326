"""The options of `load`, declared once for Python, the command line and the import dialog."""

from collections.abc import Hashable
from dataclasses import dataclass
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

_ROLES_HELP = f"What columns are: {', '.join(ROLES)}. A column may be a range such as 3-10."
_TILES_HELP = f"Tiles along a picture's longer side (default: {DEFAULT_TILES})."
_SPELLINGS: dict[str, dict[Any, Any]] = {
    "header": {"yes": True, "no": False, True: True, False: False},
    "separator": SEPARATORS | {mark: mark for mark in SEPARATORS.values()},
    "decimal": {".": ".", ",": ",", "point": ".", "comma": ","},
    "tiles": {count: count for count in range(1, MOST_TILES + 1)},
}


@dataclass(frozen=True)
class LoadOptions:
    """None always means: work it out from the file. A column is a name, or a position counted from 1."""

    bag_column: Annotated[str | int | None, "COLUMN", "The column that groups rows into bags."] = None
    label_column: Annotated[str | int | None, "COLUMN", "The column of bag labels."] = None
    positive_class: Annotated[Any, "CLASS", "The positive class; all others become negative."] = None
    labels: Annotated[Any, "TABLE", "A second table with a label for each bag or slide."] = None
    roles: Annotated[dict[Any, str] | None, "COLUMN=ROLE", _ROLES_HELP, dict] = None
    header: Annotated[bool | None, "yes|no", "Whether the first row names the columns."] = None
    separator: Annotated[str | None, "MARK", "What divides a row's cells: , ; | tab or space."] = None
    decimal: Annotated[str | None, "MARK", "The decimal mark: point or comma."] = None
    encoding: Annotated[str | None, "NAME", "The encoding of a text file, such as cp1250."] = None
    sheet: Annotated[str | None, "NAME", "The sheet of a workbook, or the file inside a zip."] = None
    tiles: Annotated[int | None, "COUNT", _TILES_HELP, int] = None


@dataclass(frozen=True)
class LoadOption:
    name: str
    metavar: str
    help: str
    type: type = str  # what a command line makes of the text; dict stands for repeated COLUMN=ROLE pairs


LOAD_OPTIONS = tuple(
    LoadOption(name, *hint.__metadata__)
    for name, hint in get_type_hints(LoadOptions, include_extras=True).items()
)


def checked_options(given: dict[str, Any]) -> LoadOptions:
    known = [option.name for option in LOAD_OPTIONS]
    values = {name: value for name, value in given.items() if value is not None}
    for name, value in values.items():
        if name not in known:
            raise MimnError(f"load has no option {name!r}. Its options are {', '.join(known)}.")
        if spellings := _SPELLINGS.get(name):
            if not isinstance(value, Hashable) or value not in spellings:
                words = " or ".join(repr(word) for word in spellings if isinstance(word, str))
                raise MimnError(f"{name} must be {words or f'from 1 to {MOST_TILES}'}; got {value!r}.")
            values[name] = spellings[value]
    roles = values.get("roles", {})
    if not isinstance(roles, dict) or any(role not in list(ROLES) for role in roles.values()):
        raise MimnError(f"roles must give each column one of {', '.join(ROLES)}; got {roles!r}.")
    return LoadOptions(**values)
