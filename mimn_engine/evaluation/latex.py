"""A table as LaTeX that needs only booktabs, fits an article's page, and compiles whatever the names hold."""

import math
import re
import textwrap
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from mimn_engine.data.names import one_line
from mimn_engine.evaluation.markup import how_to_repeat
from mimn_engine.evaluation.table import Field, ResultTable

# Widths are in ems of \footnotesize Computer Modern. The article class has the smallest common page.
_PAGE_EMS, _GAP_EMS, _NAME_EMS, _NARROWEST_NAME_EMS = 39.5, 1.0, 15.0, 6.0
_PAGE_LINES, _FEWEST_LINES = 44, 20
_CAPTION_EMS = 24.0  # of a caption, which is in larger type, take the height of one line of the table
_BOLD = 1.16
_SIGN_EMS = {
    sign: ems
    for ems, signs in {
        0.28: ".,:;il", 0.34: " -fj", 0.4: "()Irst", 0.45: "cez", 0.5: "0123456789ago/▲▼–",
        0.56: "JSbdhknpquvxy", 0.69: "EFLPZ", 0.79: "±−", 0.84: "m%#", 0.92: "M", 1.03: "W",
    }.items()
    for sign in signs
}  # fmt: skip
_ACCENTS = {
    "\u0300": ("`", "grave"), "\u0301": ("'", "acute"), "\u0302": ("^", "hat"), "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"), "\u0306": ("u", "breve"), "\u0307": (".", "dot"), "\u0308": ('"', "ddot"),
    "\u030a": ("r", "mathring"), "\u030b": ("H", ""), "\u030c": ("v", "check"), "\u0323": ("d", ""),
    "\u0327": ("c", ""),
}  # fmt: skip


@dataclass(frozen=True)
class _Entry:
    lines: list[str]  # of LaTeX
    ems: float
    starts_summaries: bool = False  # of a name or heading: the first after the data sets


_Block = list[list[_Entry]]  # the first row heads it, and the first column has the names


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].title()
    return f"\\{name if letter.isupper() else name.lower()}"


_MATH = {
    "<": "<", ">": ">", "|": "|", "−": "-", "±": r"\pm", "×": r"\times", "÷": r"\div", "·": r"\cdot",
    "▲": r"\uparrow", "▼": r"\downarrow", "→": r"\rightarrow", "←": r"\leftarrow", "√": r"\surd",
    "≥": r"\geq", "≤": r"\leq", "≈": r"\approx", "≠": r"\neq", "∞": r"\infty", "°": r"^\circ", "²": "^2",
    "³": "^3", "ε": r"\varepsilon", "λ": r"\lambda", "Λ": r"\Lambda", "ς": r"\varsigma", "ο": "o",
} | {sign: _greek(sign) for sign in "αβγδζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"}  # fmt: skip
_TEXT = {sign: "\\" + sign for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}",
    "*": "{*}", "\0": "{}", "`": r"\textasciigrave{}", "–": "--", "—": "---",
} | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEZHIKMNOPTYX", strict=True))  # fmt: skip
_KNOWN_TO_PDFLATEX = "ßæÆœŒøØłŁı‘’“”"


def escape_latex(text: str) -> str:
    # TeX would join two hyphens into a dash.
    return "".join(map(_sign, re.sub("(?<=-)(?=-)", "\0", unicodedata.normalize("NFC", one_line(text)))))


def _sign(sign: str) -> str:
    if sign in _MATH:
        return f"${_MATH[sign]}$"
    if sign in _TEXT or sign.isascii() or sign in _KNOWN_TO_PDFLATEX:
        return _TEXT.get(sign, sign)
    letters = unicodedata.normalize("NFKD", sign)
    if len(letters) == 2 and letters[1] in _ACCENTS:
        base, (in_text, in_math) = _TEXT.get(letters[0], letters[0]), _ACCENTS[letters[1]]
        if base in _MATH and in_math:
            return f"$\\{in_math}{{{_MATH[base]}}}$"
        if base.isascii() and base.isalpha():
            return sign if sign <= "ÿ" else f"\\{in_text}{{{base}}}"
    if letters != sign and not any(map(unicodedata.combining, letters)):
        return "".join(map(_sign, letters))
    # pdfLaTeX stops at a sign that it has no font for, so it gets the sign's number. Other engines set it.
    return rf"\ifdefined\Umathchar {sign}\else{{[U+{ord(sign):04X}]}}\fi{{}}"


def as_latex(table: ResultTable, repeatable: bool = True) -> str:
    """The table in the layout that cuts it into the fewest blocks.

    It turns on its side, or puts each spread beneath its mean, only to that end. What is still too wide goes
    on in further blocks of columns, and what is too long in further `table` environments.
    """
    lines = [r"% Needs \usepackage{booktabs}; names in other scripts than Latin and Greek need LuaLaTeX."]
    most_lines = max(_FEWEST_LINES, _PAGE_LINES - math.ceil(_ems(table.caption) / _CAPTION_EMS))
    layouts = (
        min(
            (list(_blocks(_grid(table, is_turned, is_stacked, ems), most_lines)) for ems in (0, _NAME_EMS)),
            key=lambda blocks: (len(blocks), sum(map(_height, blocks))),
        )
        for is_stacked in (False, True)
        for is_turned in (False, True)
    )
    pages: list[list[_Block]] = [[]]
    for block in min(layouts, key=len):
        if pages[-1] and sum(map(_height, [*pages[-1], block])) > most_lines:
            pages.append([])
        pages[-1].append(block)
    for number, page in enumerate(pages):
        caption = "Continued from the table before." if number else table.caption
        lines += [r"\begin{table}", r"  \centering", rf"  \caption{{{escape_latex(caption)}}}\smallskip"]
        lines.append(rf"  \footnotesize\setlength{{\tabcolsep}}{{{_GAP_EMS / 2}em}}")
        for block in page:
            lines += _tabular(block)
        lines.append(r"\end{table}")
    notes = [f"Failed: {one_line(reason)}" for reason in table.failures]
    notes += how_to_repeat(table.comparison) if repeatable else []
    # TeX reads a line whole, comment or not, into a buffer of limited size.
    lines += [f"% {part}" for note in notes for part in textwrap.wrap(note, 1000)]
    return "\n".join(lines) + "\n"


def _grid(table: ResultTable, is_turned: bool, is_stacked: bool, heading_ems: float) -> _Block:
    """The whole table, with the methods down, or if it is turned the data sets.

    A heading is wrapped where it is wider than both its figures and `heading_ems`.
    """
    corner, down, across = "Method", table.row_names, table.header
    figures = [[_figure(field, is_stacked) for field in row] for row in table.rows]
    if is_turned:
        corner, down, across = "Data set", across, down
        figures = [list(column) for column in zip(*figures, strict=True)]
    headings = [
        _name(heading, max(heading_ems, *(figure.ems for figure in column)))
        for heading, column in zip(across, zip(*figures, strict=True), strict=True)
    ]
    room = _PAGE_EMS - _GAP_EMS - sum(map(_width, zip(headings, *figures, strict=True)))
    names = [_name(name, room if room >= _NARROWEST_NAME_EMS else _NAME_EMS) for name in (corner, *down)]
    sets, first = (names, 1) if is_turned else (headings, 0)
    if (at := first + len(table.comparison.columns)) < len(sets):
        sets[at] = replace(sets[at], starts_summaries=True)
    return [[name, *row] for name, row in zip(names, [headings, *figures], strict=True)]


def _blocks(grid: _Block, most_lines: int) -> Iterator[_Block]:
    """The grid cut to the page. Each block repeats names and headings, and the summaries stay together."""
    names, *widths = map(_width, zip(*grid, strict=True))
    runs: list[list[int]] = []
    left = 0.0
    for at, width in enumerate(widths, 1):
        if left < (sum(widths[at - 1 :]) if grid[0][at].starts_summaries else width):
            runs.append([0])
            left = _PAGE_EMS - names
        runs[-1].append(at)
        left -= width
    for run in runs:
        head, *rows = ([row[at] for at in run] for row in grid)
        block = [head]
        for row in rows:
            if len(block) > 1 and _height([*block, row]) > most_lines:
                yield block
                block = [head]
            block.append(row)
        yield block


def _figure(field: Field, is_stacked: bool) -> _Entry:
    text = field.text.replace("-", "−")
    mean, spread = text[: len(field.mean_text)], text[len(field.mean_text) :].replace(" ", "")
    if not mean:
        mean, spread = text, ""
    published = field.published and f"({field.published.replace(' ', '')})"
    start, ems = escape_latex(mean), _ems(mean)
    if field.best:
        start, ems = rf"\textbf{{{start}}}", _BOLD * ems
    beside = [field.mark] if is_stacked else [spread + field.mark, *filter(None, [published])]
    beneath = [each for each in (spread, published) if each and is_stacked]
    lines = [start + " ".join(map(escape_latex, beside)), *map(escape_latex, beneath)]
    return _Entry(lines, max([ems + _ems(" ".join(beside)), *map(_ems, beneath)]))


def _name(text: str, most_ems: float) -> _Entry:
    """In lines of at most this width, or that of its longest word. Only a word as wide as a column is cut."""
    lines = [""]
    words = [piece for word in one_line(text).split() for piece in _pieces(word)]
    most_ems = max([most_ems, *map(_ems, words)])
    for word in words:
        if _ems(longer := f"{lines[-1]} {word}".lstrip()) <= most_ems:
            lines[-1] = longer
        else:
            lines.append(word)
    return _Entry(list(map(escape_latex, lines)), max(map(_ems, lines)))


def _pieces(word: str) -> Iterator[str]:
    """The word, cut after a hyphen or the like if it must be, and failing that anywhere."""
    while _ems(word) > _NAME_EMS:
        fitting = bisect(list(accumulate(map(_sign_ems, word))), _NAME_EMS)
        end = 1 + max(word.rfind(sign, 0, fitting) for sign in "-_./") or fitting
        yield word[:end]
        word = word[end:]
    yield word


def _tabular(block: _Block) -> list[str]:
    lines = [rf"  \begin{{tabular}}{{@{{}}{'l' * len(block[0])}@{{}}}}", r"    \toprule"]
    for at, row in enumerate(block):
        if at == 1 or row[0].starts_summaries:
            lines.append(r"    \midrule")
        lines.append("    " + " & ".join(_stacked(entry.lines, "t" if at else "b") for entry in row) + r" \\")
    return [*lines, r"    \bottomrule", r"  \end{tabular}\par\medskip"]


def _stacked(lines: list[str], anchor: str) -> str:
    joined = r" \\ ".join(lines)
    return joined if len(lines) < 2 else rf"\begin{{tabular}}[{anchor}]{{@{{}}l@{{}}}}{joined}\end{{tabular}}"


def _width(column: Iterable[_Entry]) -> float:
    return _GAP_EMS + max(entry.ems for entry in column)


def _height(block: _Block) -> int:
    return 3 + sum(max(len(entry.lines) for entry in row) for row in block)


def _ems(text: str) -> float:
    """An upper estimate, since only TeX knows."""
    return sum(map(_sign_ems, text))


def _sign_ems(sign: str) -> float:
    if "U+" in _sign(sign):
        return 4.6
    return _SIGN_EMS.get(sign, 0.79 if sign.isascii() else 1.03)
