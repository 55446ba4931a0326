"""What the text of one cell means."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mimn_engine.data.classes import class_key
from mimn_engine.data.questions import NeedsChoice, quoted, setting

_MISSING = frozenset(["", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"])
_TRUTH = {"true": 1.0, "wahr": 1.0, "vrai": 1.0, "false": 0.0, "falsch": 0.0, "faux": 0.0}
_SPACES = " \u00a0\u202f\u2009'"
_NUMERAL = re.compile(rf"[-−+]?(\d{{1,3}}([.,{_SPACES}]\d{{3}})+|\d*)([.,]\d*)?(?<=[\d.])([eE][-+]?\d+)?")
_GROUPED = re.compile(rf"[-+]?[1-9]\d{{0,2}}([.,{_SPACES}])\d{{3}}(?:\1\d{{3}})*([.,]\d*)?")
_EITHER_MARK = re.compile(r"[-−+]?[1-9]\d{0,2}[.,]\d{3}")
# Text that a spreadsheet would run as a formula; `write_csv` puts an apostrophe before it.
FORMULA = re.compile(r"'*(?![-+](\d+\.?\d*)?\Z)[-=+@\t\r]")


@dataclass(frozen=True)
class Notation:
    """How a table writes numbers."""

    decimal: str = "."
    grouped: bool = False  # the other mark is known to group thousands

    def number(self, cell: str) -> float:
        """NaN if the cell holds no number."""
        text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
        if (match := _GROUPED.fullmatch(text)) and match[1] != self.decimal:
            if not (self.grouped or match[2] or match[1] in _SPACES):
                return math.nan
            text = text.replace(match[1], "")
        if "_" in text or (self.decimal == "," and "." in text[:-1]):
            return math.nan
        try:
            return float(text.replace(self.decimal, "."))
        except ValueError:
            return _TRUTH.get(text.casefold(), math.nan)

    def numbers(self, cells: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self.number, cells), np.float64)


def notation_of(cells: list[str], decimal: str | None) -> Notation:
    """The notation that a sample of cells shows. Asks if `1,234` is all there is to go by."""
    if "," not in "".join(cells):
        return Notation(decimal or ".")
    votes: Counter[str] = Counter()
    grouped, doubtful = False, ""
    for cell in cells:
        if ("," not in cell and "." not in cell[:-1]) or not is_numeral(cell):
            continue
        last = max(",.", key=cell.rfind)
        if _EITHER_MARK.fullmatch(cell):
            doubtful = cell if last == "," else doubtful
        elif cell.count(last) == 1:
            votes[last] += 1
        grouped |= cell.count(",") + cell.count(".") > 1
    if decimal:
        return Notation(decimal, grouped=decimal == "." or grouped or (votes[","] > 0 and not votes["."]))
    if doubtful and not votes:
        raise NeedsChoice(
            f"In {quoted(doubtful)} the comma could be a decimal mark or could group thousands.",
            f"Give {setting('decimal', ',')} or {setting('decimal', '.')}.",
            {"It is a decimal mark": {"decimal": ","}, "It groups thousands": {"decimal": "."}},
        )
    return Notation("," if votes[","] > votes["."] else ".", grouped)


def is_numeral(cell: str) -> bool:
    """Whether the cell is a number in any notation."""
    return bool(_NUMERAL.fullmatch(cell)) and cell != "."


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def number_text(number: float) -> str:
    return (
        ""
        if math.isnan(number)
        else f"{number:.0f}"
        if abs(number) < 1e16 and number % 1 == 0
        else f"{number}"
    )


def tidied(cells: Sequence[str]) -> Sequence[str]:
    """Without outer spaces or the apostrophe that guards a formula, and with accents in one form."""
    joined = "\0".join(["", *cells, ""])
    if joined.isascii() and not any(mark in joined for mark in ("\0 ", " \0", "\0'", "\t", "\n")):
        return cells
    guarded = (unicodedata.normalize("NFC", cell.strip().replace("\u00a0", " ")) for cell in cells)
    return [cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell for cell in guarded]


def as_classes(codes: np.ndarray, spellings: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Merge the spellings of each class under its commonest one. A missing label gets the code -1."""
    index_of: dict[str, int] = {}
    names: list[str] = []
    merged = np.full(len(spellings), -1, np.int32)
    for at in np.argsort(-np.bincount(codes, minlength=len(spellings)), kind="stable").tolist():
        if not is_missing(spelling := spellings[at]):
            key = class_key(unicodedata.normalize("NFKC", spelling))
            merged[at] = index_of.setdefault(key, len(names))
            if merged[at] == len(names):
                names.append(key if is_numeral(spelling) else spelling)
    return merged.take(codes), names


def file_name_text(name: str) -> str:
    """macOS splits accents from their letters, and Linux allows bytes that are no text at all."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
