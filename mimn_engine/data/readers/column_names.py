"""What a column's name suggests about its role."""

import re
from functools import lru_cache
from typing import NamedTuple

from mimn_engine.data.readers.cells import words_of

# Marks a feature whose name or values would otherwise pass for an id or a label.
FEATURE_PREFIX = "feature:"
LABEL_HINTS = ("bag_label", "label", "outcome")  # from the surest

_ID = "(ids?|names?|number|num|no|nr|idx|index|key)"
_UNIT = "(slide|wsi|image|img|picture|molecule|mol|compound|document|doc|file|sample|video|scan|recording)"
_GROUP = "(patient|pat|case|subject|subj|participant|donor|person|group)"
_PART = "(instance|inst|patch|tile|conformation|conformer|cell|segment|region)"
_LABEL = "(class)?(labels?|class|target)"
_AXIS = "(coords?|coordinate|pos|position|patch|tile|centroid|cent(er|re))"


class Hint(NamedTuple):
    kind: str = ""
    is_sure: bool = False  # otherwise the name could as well be a word that some feature counts


# The first pattern that matches the name, without its spaces and signs, decides.
_HINTS = [
    (Hint("index", True), r"|unnamed\d+|level0|row(id|number|names?)"),
    (Hint("index"), r"index|idx|row|no|nr"),
    (Hint("bag", True), rf"(mil)?bag{_ID}?|.*bagids?"),
    (Hint("bag"), "bags"),
    (Hint("prediction", True), rf"(bag|{_PART})?(pred|predicted)({_LABEL}|y)?|predictions?|y(pred|hat)"),
    (Hint("instance_label", True), rf"(true)?{_PART}(true)?({_LABEL}|truth|y)"),
    (Hint("bag_label", True), rf"(bag|{_UNIT}|{_GROUP})({_LABEL}|y)"),
    (Hint("label", True), rf"(true)?{_LABEL}"),
    (Hint("outcome", True), rf"(label|class){_ID}|(ground)?truth|diagnosis|ytrue"),
    (Hint("outcome"), r"outcome|category|status|response|activity|klasse|clase|classe"),
    (Hint("unit", True), _UNIT + _ID),
    (Hint("unit"), _UNIT),
    (Hint("group", True), _GROUP + _ID + "|mrn"),
    (Hint("group"), _GROUP),
    (Hint("instance"), rf"(?!instance$){_PART}(number|num|no|nr)?"),  # a number of cells, perhaps
    (Hint("instance", True), rf"{_PART}{_ID}|instance|objectnumber"),
    (Hint("x", True), rf"x{_AXIS}|{_AXIS}x"),
    (Hint("y", True), rf"y{_AXIS}|{_AXIS}y"),
    (Hint("x"), "x"),
    (Hint("y"), "y"),
    (Hint("id", True), "id"),
    (Hint("id"), "name"),
    (Hint("covariate"), "age|sex|gender|(is)?(fe)?male|smoker|smoking"),  # constant in a bag, yet no label
    (Hint("split"), r"(k|cv|data|traintest)?(fold|split)(id|no|nr|number|index|idx|\d*)"),
    (
        Hint("split"),
        "((is|in|for)(test(ing)?|val|valid|validation)|(is|in|for)?(train(ing)?|holdout|heldout))(set)?",
    ),
    (Hint("remark"), r"remarks?|comments?|notes?|description|text|title|source|url|smiles|date|.*path"),
]
_PATTERN = re.compile("|".join(f"(?P<h{at}>{pattern})" for at, (_, pattern) in enumerate(_HINTS)))


class Heading(NamedTuple):
    name: str
    kind: str = ""  # as `target_kind` spells it
    positive: str = ""


def label_heading(text: str) -> Heading:
    """What our own files say in the name of a label column.

    >>> label_heading("label: owl"), label_heading("label (positive: cat)").positive
    (Heading(name='owl', kind='labels', positive=''), 'cat')
    """
    if match := re.fullmatch(r"label: (.+)", text, re.DOTALL):
        return Heading(match[1], "labels")
    if match := re.fullmatch(r"label \((?:number: (.+)|positive: (.+)|classes)\)", text, re.DOTALL):
        return Heading(match[1], "numbers") if match[1] else Heading("label", "classes", match[2] or "")
    return Heading(text)


@lru_cache(1 << 15)
def hint_of(name: str) -> Hint:
    if name.startswith(FEATURE_PREFIX):
        return Hint("feature", True)
    if label_heading(name) != Heading(name):
        return Hint("bag_label", True)
    if re.fullmatch(r"\.\.\.\d+", name):  # readr's name for a column without one
        return Hint("index", True)
    words = words_of(name)
    if match := _PATTERN.fullmatch("".join(words)):
        return _HINTS[int(str(match.lastgroup)[1:])][0]
    if words[-1] in ("id", "ids", "nr") or words[0] == "id":
        return Hint("id", True)
    if any(re.fullmatch(r"(label|class)\d*", word) for word in words):
        return Hint("outcome")
    return Hint("numbered") if name[-1].isdigit() else Hint()


def may_be_verdict(name: str) -> bool:
    """fastai's `is_valid` marks the validation bags; elsewhere it marks the sound ones."""
    return words_of(name) == ["is", "valid"]


def names_a_role(name: str) -> bool:
    return hint_of(name).kind not in ("", "index", "numbered", "covariate", "feature", "remark")


def are_placeholders(names: list[str]) -> bool:
    """Whether the names only count columns, as `0, 1, 2`, R's `V1, V2` and our `feature_1` do."""
    first = re.fullmatch(r"(|V|X|Column ?|Var|col_?|feature_)(\d{1,6})", names[0])
    return first is not None and all(
        name == f"{first[1]}{number}" for number, name in enumerate(names, int(first[2]))
    )
