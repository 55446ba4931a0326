"""What the text of one cell means."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mimn_engine.data.classes import class_key, leaning
from mimn_engine.data.questions import NeedsChoice, quoted, setting

# Nothing, a mere sign, a word for "not known", or a remark in square brackets as clinical tables write them.
_MISSING = re.compile(
    r"'?[-–—.?_*/]*|\[[^\d\],'\"]*\]|[(<#_]*(n[./]?a|n[./]d|k\. ?a|nan|nat|null|nil|none|missing|unk|unknown"
    r"|unbekannt|inconnu|un(defined|labell?ed|specified|available|determined)|no[ _-]?(data|label|value)"
    r"|not[ _-]?(available|applicable|evaluated|reported|known|assessed|tested|done|specified|given))[.)>_]*",
    re.IGNORECASE,
)
_NOTHING = ("none", "nil", "-", "–", "—")  # these also name the lowest of some classes
_ALSO_WORDS = frozenset(("none", "None", "nil", "Nil", "Na"))
_DEGREES = re.compile(r"\++|slight|mild|moderate|severe|minor|major|weak|strong|light|heavy|some|few|partial")
_WORD, _HUMP = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])")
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


def notation_of(columns: Sequence[Sequence[str]], separator: str, decimal: str | None) -> Notation:
    """The notation that the top of a table shows. Asks if `1,234` or `1.234` is all there is to go by."""
    cells = [cell for column in columns for cell in column]
    has_commas = "," in "".join(cells)
    votes: Counter[str] = Counter()
    grouped, doubtful = False, ""
    for cell in cells:
        if ("," not in cell and "." not in cell[:-1]) or not is_numeral(cell):
            continue
        last = max(",.", key=cell.rfind)
        if _EITHER_MARK.fullmatch(cell):
            doubtful = cell if last == "," else doubtful
        elif cell.count(last) == 1:
            if not has_commas:
                return Notation(decimal or ".")
            votes[last] += 1
        else:  # as in 1.234.567
            votes[min(",.", key=cell.rfind)] += 1
        grouped |= cell.count(",") + cell.count(".") > 1
    if decimal:
        return Notation(decimal, grouped=decimal == "." or grouped or not votes["."])
    if not votes and (doubtful := doubtful or _doubtful_point(columns, separator)):
        name, mark, other = ("comma", ",", ".") if "," in doubtful else ("point", ".", ",")
        raise NeedsChoice(
            f"In {quoted(doubtful)} the {name} could be a decimal mark or could group thousands.",
            f"Give {setting('decimal', ',')} or {setting('decimal', '.')}.",
            {"It is a decimal mark": {"decimal": mark}, "It groups thousands": {"decimal": other}},
        )
    return Notation("," if votes[","] > votes["."] else ".", grouped)


def _doubtful_point(columns: Sequence[Sequence[str]], separator: str) -> str:
    """Three decimals are ordinary, except among semicolons, or beside whole numbers that have none."""
    for column in columns:
        if pointed := [cell for cell in column if _EITHER_MARK.fullmatch(cell)]:
            whole = [cell for cell in column if re.fullmatch(r"[-−+]?\d{2,3}", cell)]
            is_padded = any(cell.endswith("0") for cell in pointed)
            if separator == ";" or (whole and (is_padded or max(map(len, whole)) >= 3 > len(pointed[0]) - 4)):
                return pointed[0]
    return ""


@lru_cache(4096)  # the top of a table is looked at many times
def is_numeral(cell: str) -> bool:
    """Whether the cell is a number in any notation."""
    return bool(_NUMERAL.fullmatch(cell)) and cell != "."


def is_missing(cell: str) -> bool:
    """The one meaning of "missing", for features, labels, groups and splits alike."""
    return _MISSING.fullmatch(cell) is not None


def missing_among(spellings: Sequence[str], is_category: bool = False) -> list[bool]:
    """As `is_missing`, but "none" or "-" is a class beside "mild", "+" or a lone word such as "tumour".

    So is a word that is written as the others are, unless they are labels that have their negative class.
    """
    missing = list(map(is_missing, spellings))
    others = {spelling.casefold() for spelling, lacks in zip(spellings, missing, strict=True) if not lacks}
    if (len(others) == 1 and not is_numeral(min(others))) or any(map(_DEGREES.fullmatch, others)):
        missing = [
            lacks and text.casefold() not in _NOTHING for text, lacks in zip(spellings, missing, strict=True)
        ]
    if _ALSO_WORDS.isdisjoint(spellings):
        return missing
    words = [text for text in spellings if not is_missing(text)]
    if any(map(is_numeral, words)) or not (is_category or all(leaning(word, "") >= 0 for word in others)):
        return missing
    capitalised = all(word[0].isupper() for word in words)  # or else Python wrote "None"
    return [
        lacks and not (words and text in _ALSO_WORDS and (capitalised or text.islower()))
        for text, lacks in zip(spellings, missing, strict=True)
    ]


def says_yes(text: str) -> bool | None:
    """For a cell of a column of yes and no, in which a blank is no. None if it says neither."""
    key = class_key(text)
    if key in ("0", "1", "-1") or is_missing(text):
        return key == "1"
    return {1: True, -1: False}.get(leaning(key, ""))


def level_key(text: str) -> str:
    """As `class_key`, but the case of a short code tells `c` from `C`, and `Aa` from `AA`."""
    text = unicodedata.normalize("NFKC", text)
    return text if len(text) <= 2 and text.isalpha() and text.casefold() != "no" else class_key(text)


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


def as_classes(
    codes: np.ndarray, spellings: Sequence[str], literal: bool = False, is_category: bool = False
) -> tuple[np.ndarray, list[str]]:
    """Per spelling, its class; and the classes, each under its commonest spelling among the `codes`.

    A missing label gets the class -1; if `literal`, only an empty one is missing.
    """
    missing = [not spelling for spelling in spellings] if literal else missing_among(spellings, is_category)
    index_of: dict[str, int] = {}
    names: list[str] = []
    merged = np.full(len(spellings), -1, np.int32)
    counts = np.bincount(codes, minlength=len(spellings))
    for at in np.lexsort((~np.array(list(map(str.islower, spellings)), bool), -counts)).tolist():
        if not missing[at]:
            spelling = spellings[at]
            key = level_key(spelling) if is_category else class_key(unicodedata.normalize("NFKC", spelling))
            merged[at] = index_of.setdefault(key, len(names))
            if merged[at] == len(names):
                names.append(key if is_numeral(spelling) else spelling)
    return merged, names


def words_of(name: str) -> list[str]:
    """The words of a name, in lower case: `testBags` and `test_bags` have the same two."""
    return _WORD.findall(_HUMP.sub(" ", unicodedata.normalize("NFKC", name)).casefold())


def file_name_text(name: str) -> str:
    """macOS splits accents from their letters, and Linux allows bytes that are no text at all."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
