"""A table as LaTeX that needs only booktabs, fits an article's page, and compiles whatever the names hold."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator

from mimn_engine.data.names import one_line
from mimn_engine.evaluation.markup import how_to_repeat
from mimn_engine.evaluation.table import Field, ResultTable

# Widths are in ems of \footnotesize. The article class's page, at 10 pt, is the smallest in common use.
_PAGE_EMS, _GAP_EMS, _NAME_EMS, _HEADING_EMS, _PAGE_LINES = 40.0, 1.0, 15.0, 9.0, 44
_ACCENTS = {
    "\u0300": ("`", "grave"), "\u0301": ("'", "acute"), "\u0302": ("^", "hat"), "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"), "\u0306": ("u", "breve"), "\u0307": (".", "dot"), "\u0308": ('"', "ddot"),
    "\u030a": ("r", "mathring"), "\u030b": ("H", ""), "\u030c": ("v", "check"), "\u0323": ("d", ""),
    "\u0327": ("c", ""),
}  # fmt: skip

_Block = list[list[list[str]]]  # rows of entries, each of which is its lines of LaTeX; the first row heads it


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
    """A wide table goes on in further blocks of columns, and a long one in further `table` environments."""
    lines = [r"% Needs \usepackage{booktabs}; names in other scripts than Latin and Greek need LuaLaTeX."]
    pages: list[list[_Block]] = [[]]
    for block in _blocks(table):
        if pages[-1] and sum(map(_height, [*pages[-1], block])) > _PAGE_LINES:
            pages.append([])
        pages[-1].append(block)
    for number, page in enumerate(pages):
        caption = "Continued from the table before." if number else table.caption
        lines += [r"\begin{table}", r"  \centering", rf"  \caption{{{escape_latex(caption)}}}"]
        lines.append(rf"  \footnotesize\setlength{{\tabcolsep}}{{{_GAP_EMS / 2}em}}")
        for block in page:
            lines += _tabular(block)
        lines.append(r"\end{table}")
    notes = [f"Failed: {one_line(reason)}" for reason in table.failures]
    notes += how_to_repeat(table.comparison) if repeatable else []
    # TeX reads a line whole, comment or not, into a buffer of limited size.
    lines += [f"% {part}" for note in notes for part in textwrap.wrap(note, 1000)]
    return "\n".join(lines) + "\n"


def _blocks(table: ResultTable) -> Iterator[_Block]:
    names = [_wrapped(name, _NAME_EMS) for name in ("Method", *table.row_names)]
    headings = [_wrapped(name, _HEADING_EMS) for name in table.header]
    room = _PAGE_EMS - max(_ems(line) for name in names for line in name) - _GAP_EMS
    runs: list[list[int]] = []
    left = 0.0
    for at, heading in enumerate(headings):
        width = _GAP_EMS + max(map(_ems, [*heading, *(row[at].around(row[at].text) for row in table.rows)]))
        if width > left:
            runs.append([])
            left = room
        runs[-1].append(at)
        left -= width
    for run in runs:
        head = [list(map(escape_latex, lines)) for lines in (names[0], *(headings[at] for at in run))]
        block = [head]
        for name, row in zip(names[1:], table.rows, strict=True):
            entries = [list(map(escape_latex, name)), *([_figure(row[at])] for at in run)]
            if len(block) > 1 and _height([*block, entries]) > _PAGE_LINES:
                yield block
                block = [head]
            block.append(entries)
        yield block


def _figure(field: Field) -> str:
    text, rest = escape_latex(field.text.replace("-", "−")), escape_latex(field.around(""))
    return " ".join(filter(None, [rf"\textbf{{{text}}}" if field.best else text, rest]))


def _tabular(block: _Block) -> list[str]:
    head, *body = ("    " + " & ".join(map(_stacked, row)) + r" \\" for row in block)
    return [
        rf"  \begin{{tabular}}{{{'l' * len(block[0])}}}",
        *(r"    \toprule", head, r"    \midrule", *body, r"    \bottomrule"),
        r"  \end{tabular}\par\medskip",
    ]


def _stacked(lines: list[str]) -> str:
    joined = r" \\ ".join(lines)
    return joined if len(lines) < 2 else rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{joined}\end{{tabular}}"


def _height(block: _Block) -> int:
    return 2 + sum(max(map(len, row)) for row in block)


def _wrapped(text: str, most_ems: float) -> list[str]:
    text = one_line(text)
    for letters in range(min(len(text), int(4 * most_ems)), 0, -1):
        if max(map(_ems, lines := textwrap.wrap(text, letters))) <= most_ems:
            return lines
    return [text]


def _ems(text: str) -> float:
    """An upper estimate, since only TeX knows."""
    return sum(map(_sign_ems, text))


def _sign_ems(sign: str) -> float:
    if "U+" in _sign(sign):
        return 4.6
    if sign in " .,()iljft":
        return 0.4
    return 1.05 if sign in "mwMW@%…" else 0.58 if sign.islower() or sign.isdigit() else 0.85
