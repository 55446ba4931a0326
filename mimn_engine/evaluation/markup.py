"""A table as Markdown or LaTeX. Users' names stay text in each."""

import re
import textwrap
import unicodedata

from mimn_engine.evaluation.results import Results
from mimn_engine.evaluation.table import Field, ResultTable, one_line
from mimn_engine.evaluation.tuning import in_words
from mimn_engine.evaluation.versions import versions


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].title()
    return f"$\\{name if letter.isupper() else name.lower()}$"


_LATEX = {sign: "\\" + sign for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$",
    "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$", "×": r"$\times$", "▲": r"$\uparrow$",
    "▼": r"$\downarrow$", "–": "--", "²": "$^2$", "√": r"$\surd$", "ε": r"$\varepsilon$", "λ": r"$\lambda$",
    "Λ": r"$\Lambda$", "≥": r"$\geq$", "≤": r"$\leq$", "\0": "{}", "`": r"\textasciigrave{}",
} | {sign: _greek(sign) for sign in "αβγδζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"}  # fmt: skip


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", one_line(text))


def escape_latex(text: str) -> str:
    # TeX would join two hyphens into a dash.
    return "".join(_LATEX.get(sign, sign) for sign in re.sub("(?<=-)(?=-)", "\0", one_line(text)))


def as_markdown(table: ResultTable, repeatable: bool = True) -> str:
    lines = [["Method", *map(escape_markdown, table.header)], ["---"] * (len(table.header) + 1)]
    for name, row in zip(table.row_names, table.rows, strict=True):
        texts = (field.around(f"**{field.text}**" if field.best else field.text) for field in row)
        lines.append([escape_markdown(name), *texts])
    parts = ["\n".join(f"| {' | '.join(line)} |" for line in lines), escape_markdown(table.caption)]
    parts += [f"Failed: {escape_markdown(reason)}" for reason in table.failures]
    if repeatable:
        # An indented block is literal whatever the names hold; a fence could be closed by one.
        details = "\n".join(f"    {line}" for line in how_to_repeat(table.comparison))
        parts.append(
            f"<details><summary>What is needed to repeat this run</summary>\n\n{details}\n\n</details>"
        )
    return "\n\n".join(parts) + "\n"


def as_latex(table: ResultTable, repeatable: bool = True) -> str:
    """A `table` environment that needs only the booktabs package."""

    def line(name: str, texts: list[str]) -> str:
        return "    " + " & ".join([escape_latex(name), *texts]) + r" \\"

    def entry(field: Field) -> str:
        text = escape_latex(field.text)
        rest = escape_latex(field.around(""))
        return " ".join(filter(None, [rf"\textbf{{{text}}}" if field.best else text, rest]))

    notes = [f"Failed: {one_line(reason)}" for reason in table.failures]
    notes += how_to_repeat(table.comparison) if repeatable else []
    lines = [
        r"% Needs \usepackage{booktabs}; names in other scripts than Latin and Greek need LuaLaTeX.",
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{escape_latex(table.caption)}}}",
        rf"  \begin{{tabular}}{{{'l' * (len(table.header) + 1)}}}",
        r"    \toprule",
        line("Method", [escape_latex(name) for name in table.header]),
        r"    \midrule",
        *(line(name, list(map(entry, row))) for name, row in zip(table.row_names, table.rows, strict=True)),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
        # TeX reads a line whole, comment or not, into a buffer of limited size.
        *(f"% {part}" for note in notes for part in textwrap.wrap(note, 1000)),
    ]
    return "\n".join(lines) + "\n"


def versions_in_words() -> str:
    return ", ".join(f"{name} {version}" for name, version in versions().items())


def how_to_repeat(comparison: Results) -> list[str]:
    protocol = comparison.protocol
    lines = [f"Protocol: {protocol}, seed {protocol.random_state}", f"Versions: {versions_in_words()}"]
    for entry, name in zip(comparison.entries, comparison.row_names, strict=True):
        described = entry.as_dict(protocol.random_state)
        tuned = f"; tuned in each training part: {described['tune']}" if entry.tune else ""
        lines.append(f"{name}: {entry.method} with {in_words(described['settings'])}{tuned}")
    for column in comparison.columns:
        lines.append(f"{column.name}: SHA-256 {column.checksum}")
        lines += [
            f"{column.name}, {protocol.name_of(index)}, test bags counted from 0: {' '.join(map(str, test))}"
            for index, (_, test) in enumerate(column.splits)
        ]
    return [one_line(line) for line in lines]
