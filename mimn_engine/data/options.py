"""The options of `load`, declared once for Python, the command line and the import dialog."""

from dataclasses import dataclass, field, fields
from typing import Any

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


def _option(metavar: str, help: str, kind: type = str) -> Any:
    return field(default=None, metadata={"metavar": metavar, "help": help, "type": kind})


@dataclass(frozen=True)
class LoadOptions:
    """None always means: work it out from the file. A column is a name, or a position counted from 1."""

    bag_column: str | int | None = _option("COLUMN", "The column that groups rows into bags.")
    label_column: str | int | None = _option("COLUMN", "The column of bag labels.")
    positive_class: Any = _option("CLASS", "The positive class; all others become negative.")
    labels: Any = _option("TABLE", "A second table with a label for each bag or slide.")
    roles: dict[Any, str] | None = _option(
        "COLUMN=ROLE", f"What columns are: {', '.join(ROLES)}. A column may be a range such as 3-10.", dict
    )
    header: str | None = _option("yes|no", "Whether the first row names the columns.")
    decimal: str | None = _option("MARK", "The decimal mark: a point or a comma.")
    encoding: str | None = _option("NAME", "The encoding of a text file, such as cp1250 (default: UTF-8).")
    sheet: str | None = _option("NAME", "The sheet of a workbook, or the file inside a zip.")
    tiles: int | None = _option("COUNT", "Tiles along a picture's longer side (default: 8).", int)


@dataclass(frozen=True)
class LoadOption:
    name: str
    metavar: str
    help: str
    type: type  # str, int, or dict for repeated COLUMN=ROLE pairs


LOAD_OPTIONS = tuple(LoadOption(option.name, **option.metadata) for option in fields(LoadOptions))
