"""The parts of their names that bags may share with others of one patient, as in `P07_left` or `HE_P07`."""

import re

from mimn_engine.data.options import NAMES
from mimn_engine.data.readers.facts import Fact
from mimn_engine.progress import report

_WORD = re.compile(r"[\W_]*[^\W_]+")
_PIECE = re.compile(r"[\W_]*(?:[^\W\d_]+\d*|\d+)")  # also cuts P07a and P07S2
_SHAPE = str.maketrans("123456789bcdefghijklmnopqrstuvwxyz", "0" * 9 + "a" * 25)
_MOST_PARTS = 12
_SAMPLE = 200
_TITLE = "the stems of their names"


def name_parts(names: list[str], wanted: str = "") -> dict[str, Fact]:
    """Each beginning of the names, and each later part, under keys such as "names: words 1-2".

    `wanted` is a key from other data, whose names were cut in the way that these must be.
    """
    if not wanted.startswith(NAMES) and _differ_in_one_number(names):
        return {}
    sample = sorted(names)[:: 1 + len(names) // _SAMPLE]
    shapes = {re.sub(r"(.)\1+", r"\1", name.casefold().translate(_SHAPE)) for name in sample}
    # Names of many shapes, such as hashes, would fall into pieces that mean nothing.
    in_pieces = "pieces" in wanted if wanted.startswith(NAMES) else len(shapes) == 1
    unit, pattern = ("pieces", _PIECE) if in_pieces else ("words", _WORD)
    parts = [pattern.findall(name) for name in names]
    facts = {}
    for end in range(1, min(_MOST_PARTS, max(map(len, parts))) + 1):
        report()
        own = ["".join(each[end - 1 : end]).lstrip("-_. /") for each in parts]
        if len(set(own)) > 1 or wanted.startswith(NAMES):
            stems = ["".join(each[:end]) for each in parts]
            facts[f"{NAMES}: {unit} 1-{end}"] = Fact.of(_TITLE, stems, "names")
            if end > 1:
                facts[f"{NAMES}: {unit} {end}"] = Fact.of(_TITLE, own, "names")
    return {key: fact for key, fact in facts.items() if key == wanted or 2 < len(fact.spellings) < len(names)}


def is_beginning(key: str) -> bool:
    """Whether a key of `name_parts` stands for the start of the names."""
    return key.startswith(f"{NAMES}:") and "-" in key


def _differ_in_one_number(names: list[str]) -> bool:
    """The usual case, told without taking each name apart."""
    if (match := re.fullmatch(r"(.*?)\d+(\D*)", names[0])) is None:
        return False
    each = rf"{re.escape(match[1])}\d+{re.escape(match[2])}\0"
    return re.fullmatch(rf"(?:{each})++", "\0".join([*names, ""])) is not None
