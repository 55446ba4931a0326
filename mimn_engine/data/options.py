"""The options of `load`, declared once for Python, the command line and the import dialog."""

import math
import os
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Real
from typing import Annotated, Any, get_type_hints

from mimn_engine.errors import MimnError

# What a table's column can be, with its name in the import dialog.
ROLES = {
    "feature": "Feature",
    "category": "Category",
    "text": "Text",
    "bag": "Bag",
    "label": "Bag label",
    "instance": "Instance id",
    "instance_label": "True instance label",
    "group": "Group (patient)",
    "split": "Split or fold",
    "x": "x on the slide",
    "y": "y on the slide",
    "ignore": "Ignore",
}
FEATURE_ROLES = ("feature", "category")
SHARED_ROLES = (*FEATURE_ROLES, "ignore", "label")  # each of the others belongs to one column at most
SEPARATORS = {"tab": "\t", ";": ";", ",": ",", "|": "|", "space": " "}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")  # of second tables
DEFAULT_PATCH, DEFAULT_MICRONS = 224, 0.5  # pixels, and micrometres for each: what a 20× objective gives
DEFAULT_TILES, ENCODER_TILES, MOST_TILES = 8, 16, 64
BUILTIN, PICTURE_ENCODER, TEXT_ENCODER = "builtin", "facebook/dinov2-small", "intfloat/e5-small-v2"
NONE, NAMES, ALL = "none", "names", "all"  # words that some options take in place of a column or folder


@dataclass(frozen=True)
class Option:
    title: str  # in the import dialog
    metavar: str
    help: str
    type: type = str  # what a command line makes of the text; dict stands for repeated COLUMN=ROLE pairs
    offered: Mapping[Any, str] = field(default_factory=dict)  # the values that the dialog lists, with titles
    spellings: Mapping[Any, Any] = field(default_factory=dict)  # if any: all that is allowed, and its meaning
    has_default: bool = False  # the first value offered; otherwise it is worked out from the file
    name: str = ""

    def checked(self, value: Any) -> Any:
        if self.type is float and not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise MimnError(f"{self.name} must be a number above 0; got {value!r}.")
        if self.name == "encoder":
            if not (
                isinstance(value, str | os.PathLike) and (name := str(value).strip()).isprintable() and name
            ):
                raise MimnError(
                    f"encoder must be a model's name, a folder or {BUILTIN!r}; got {value!r:.60}."
                )
            return os.path.expanduser(name)  # noqa: PTH111 (Path would rewrite a model's name)
        if self.name == "slides" and not (isinstance(value, str | os.PathLike) and str(value)):
            raise MimnError(f"slides must be a folder's path; got {value!r:.60}.")
        if not self.spellings:
            return value
        if not isinstance(value, Hashable) or value not in self.spellings:
            words = " or ".join(repr(word) for word in self.spellings if isinstance(word, str))
            expected = words or f"from {min(self.spellings)} to {max(self.spellings)}"
            raise MimnError(f"{self.name} must be {expected}; got {value!r}.")
        return self.spellings[value]


def _one_of(title: str, help: str, offered: dict[Any, str]) -> Option:
    """An option with a few values, of which the first is the default."""
    values = {value: value for value in offered}
    return Option(title, "|".join(map(str, offered)), help, type(next(iter(offered))), offered, values, True)


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """None always means: work it out from the file. A column is a name, or a position counted from 1."""

    bag_column: Annotated[
        str | int | None, Option("Bags by", "COLUMN", "The column that groups rows, or slides, into bags.")
    ] = None
    positive_class: Annotated[
        Any, Option("Positive class", "CLASS", "The positive class; all others become negative.")
    ] = None
    labels: Annotated[
        Any, Option("Label table", "TABLE", "A second table with a label for each bag or slide.")
    ] = None
    label_column: Annotated[
        str | int | Sequence[str | int] | None,
        Option("Its label column", "COLUMN", "The column of bag labels, or a range of them for a label set."),
    ] = None
    target_kind: Annotated[
        str | None,
        Option(
            "The label is",
            "classes|numbers|labels",
            "Whether a bag's label is one of some classes, a number, or a set of labels.",
            offered={"classes": "A class", "numbers": "A number", "labels": "A set of labels"},
            spellings={word: word for word in ("classes", "numbers", "labels")},
        ),
    ] = None
    unlabelled: Annotated[
        str | None,
        _one_of(
            "Unlabelled bags",
            "Where only some bags have labels: drop the others (default), keep all bags and no labels, "
            "or take words such as 'unknown' as a class.",
            {"drop": "Leave them out", "keep": "Keep, to predict on", "class": "Their word is a class"},
        ),
    ] = None
    groups: Annotated[
        Any,
        Option(
            "Groups",
            "COLUMN|TABLE",
            "Which bags belong together, as a patient's do: a column, a table of bags and their groups, "
            f"'{NAMES}' for the stem of the bags' names, or '{NONE}'.",
        ),
    ] = None
    given_split: Annotated[
        str | int | None,
        Option(
            "Given split",
            "COLUMN",
            f"The column that puts bags in train and test parts or in folds, or '{NONE}'.",
        ),
    ] = None
    gaps: Annotated[
        str | None,
        _one_of(
            "Missing values",
            "Missing feature values: fill them from the training bags (default), or drop their instances.",
            {"fill": "Fill when training", "drop": "Leave those rows out"},
        ),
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
    subfolder: Annotated[
        str | None,
        Option(
            "Subfolder",
            "NAME",
            f"Of subfolders whose files have the same names, the one to read, or '{ALL}'.",
        ),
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
    encoder: Annotated[
        str | os.PathLike[str] | None,
        Option(
            "Encoder",
            "NAME|FOLDER",
            "What describes tiles or sentences: a pretrained model on the Hugging Face Hub or in a folder "
            f"(default: {PICTURE_ENCODER} or {TEXT_ENCODER}, if it can be had), '{BUILTIN}' for colour and "
            f"texture or for hashed words, or '{NONE}' to show a table's text beside its own features.",
        ),
    ] = None
    text_rows: Annotated[
        str | None,
        Option(
            "A row of text is",
            "instances|documents",
            "Whether each row's text is one instance, or a document whose sentences are.",
            offered={"instances": "One instance", "documents": "A document, to split"},
            spellings={word: word for word in ("instances", "documents")},
        ),
    ] = None
    matrix: Annotated[
        str | None,
        Option(
            "Features from",
            "X|ENTRY",
            "The matrix of an .h5ad file that has the features: X, or one of obsm.",
        ),
    ] = None
    tiles: Annotated[
        int | None,
        Option(
            "Tiles across",
            "COUNT",
            f"Tiles along a picture's longer side "
            f"(default: {DEFAULT_TILES}, or {ENCODER_TILES} with an encoder).",
            int,
            offered={count: str(count) for count in (2, 4, 6, 8, 12, 16, 24, 32)},
            spellings={count: count for count in range(1, MOST_TILES + 1)},
        ),
    ] = None
    microns_per_pixel: Annotated[
        float | None,
        Option(
            "Resolution",
            "MICRONS",
            f"The resolution at which whole slides are cut into patches (default: {DEFAULT_MICRONS}).",
            float,
            offered={size: f"{size:g} µm a pixel ({10 / size:g}×)" for size in (0.25, 0.5, 1.0, 2.0)},
        ),
    ] = None
    patch_size: Annotated[
        int | None,
        Option(
            "Patch size",
            "PIXELS",
            f"The side of the patches that whole slides are cut into (default: {DEFAULT_PATCH}).",
            int,
            offered={side: f"{side} pixels" for side in (112, 224, 256, 448, 512)},
            spellings={side: side for side in range(16, 1025)},
        ),
    ] = None
    slides: Annotated[
        str | os.PathLike[str] | None,
        Option(
            "Slide files",
            "FOLDER",
            "The folder of the slides that the features came from, to show the tissue under the scores.",
        ),
    ] = None
    white: Annotated[
        float | None,
        Option(
            "White level",
            "VALUE",
            "The pixel value that is white, in pictures of more than 8 bits.",
            float,
            offered={2.0**bits - 1: f"{2**bits - 1:,}" for bits in (1, 8, 10, 12, 14, 16)},
        ),
    ] = None
    pages: Annotated[
        str | None,
        _one_of(
            "Pages",
            "Which pages of a picture go into its bag (default: all).",
            {ALL: "All", "first": "The first"},
        ),
    ] = None
    first_index: Annotated[
        int | None,
        _one_of("First index", "The index of the first feature in sparse text.", {1: "1", 0: "0"}),
    ] = None

    @property
    def label_columns(self) -> list[str | int]:
        given = self.label_column
        return [given] if isinstance(given, str | int) else list(given or ())

    @property
    def has_table_of_groups(self) -> bool:
        """Whether `groups` gives them itself, rather than naming a column."""
        return "groups" in table_paths(vars(self)) or not isinstance(self.groups, str | int | None)


LOAD_OPTIONS = tuple(
    replace(hint.__metadata__[0], name=name)
    for name, hint in get_type_hints(LoadOptions, include_extras=True).items()
)


def table_paths(options: Mapping[str, Any]) -> dict[str, str]:
    """The options that name a second file, with their paths."""
    paths = {
        name: str(options[name])
        for name in ("labels", "groups")
        if isinstance(options.get(name), str | os.PathLike)
    }
    return {
        name: path
        for name, path in paths.items()
        if name == "labels" or path.casefold().endswith(TABLE_SUFFIXES)
    }


def option_paths(options: Mapping[str, Any]) -> dict[str, str]:
    """`table_paths`, and the folder of slides."""
    return table_paths(options) | ({"slides": str(options["slides"])} if options.get("slides") else {})


def places_of(key: str | int, names: Sequence[str]) -> list[int]:
    """The columns that a name, a position from 1 or a range of positions means, from 0."""
    if isinstance(key, str) and key.strip():
        alike = [at for at, name in enumerate(names) if name_key(name) == name_key(key)]
        if alike:
            return [at for at in alike if names[at] == key] or alike
    if match := re.fullmatch(r"(?:column )?(\d{1,9})(?:-(\d{1,9}))?", str(key).strip()):
        first, last = int(match[1]), int(match[2] or match[1])
        if 1 <= first <= last <= len(names):
            return list(range(first - 1, last))
    return []


@lru_cache(1 << 17)
def name_key(name: str) -> str:
    return "_".join(name.casefold().split())


def checked_options(given: Mapping[str, Any]) -> LoadOptions:
    known = {option.name: option for option in LOAD_OPTIONS}
    values = {name: value for name, value in given.items() if value is not None}
    for name, value in values.items():
        if name not in known:
            raise MimnError(f"load has no option {name!r}. Its options are {', '.join(known)}.")
        values[name] = known[name].checked(value)
    if not isinstance(values.get("label_column", ""), str | int | list | tuple):
        raise MimnError(
            f"label_column must be a column, or a list of them; got {values['label_column']!r:.60}."
        )
    roles = values.get("roles", {})
    if not isinstance(roles, dict) or any(role not in list(ROLES) for role in roles.values()):
        raise MimnError(f"roles must give each column one of {', '.join(ROLES)}; got {roles!r}.")
    return LoadOptions(**values)
