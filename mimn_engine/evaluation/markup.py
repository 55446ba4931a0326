"""A table as Markdown, in which users' names stay text, and what is needed to repeat its run."""

import re

from mimn_engine.data.names import one_line
from mimn_engine.evaluation.results import Results
from mimn_engine.evaluation.table import ResultTable
from mimn_engine.evaluation.tuning import in_words


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", one_line(text))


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


def versions_in_words(comparison: Results) -> str:
    return ", ".join(f"{name} {version}" for name, version in comparison.versions.items())


def how_to_repeat(comparison: Results) -> list[str]:
    protocol = comparison.protocol
    lines = [
        f"Protocol: {comparison.description}, seed {protocol.random_state}",
        f"Versions: {versions_in_words(comparison)}",
    ]
    for entry, name in zip(comparison.entries, comparison.row_names, strict=True):
        described = entry.as_dict(protocol.random_state)
        tuned = f"; tuned in each training part: {described['tune']}" if entry.tune else ""
        lines.append(f"{name}: {entry.method} with {in_words(described['settings'])}{tuned}")
    for column in comparison.columns_run:
        lines.append(f"{column.name}: SHA-256 {column.checksum}")
        if column.marks:
            lines.append(f"{column.name}: marks' SHA-256 {column.marks_checksum}")
        lines += [
            f"{column.name}, {name}, test bags counted from 0: {' '.join(map(str, test))}"
            for name, (_, test) in zip(column.plan.names, column.splits, strict=True)
        ]
    return [one_line(line) for line in lines]
