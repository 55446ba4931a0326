"""Weka's ARFF, flat or relational, and KEEL's dialect of it.

SciPy's reader takes neither KEEL nor string attributes, and is far slower than parsing the rows as a table.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import numpy as np

from mimn_engine.data.names import distinct
from mimn_engine.data.readers.cells import Notation
from mimn_engine.data.readers.limits import check_columns
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.tables.parsing import Dialect, parse_blocks
from mimn_engine.data.readers.tables.roles import EDGE
from mimn_engine.data.readers.tables.table import RawTable
from mimn_engine.data.readers.text import next_line, open_text, text_blocks
from mimn_engine.errors import MimnError

_QUOTED = r"""'[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S)(\w*)", re.IGNORECASE)
_VALUE = re.compile(rf"""{_QUOTED}|[^,\s'"][^,\t]*""")
_WORD = re.compile(rf"""{_QUOTED}|[^,\s'"]+""")
_WEIGHT = re.compile(r"\{[^{}\n]*\}[ \t,]*$", re.MULTILINE)
_COMMENT = re.compile(rf"({_QUOTED})|%.*")


@dataclass
class _Header:
    outer: list[str] = field(default_factory=list)
    inner: list[str] = field(default_factory=list)  # of the relational attribute
    nominal: set[int] = field(default_factory=set)  # among `outer`
    worded: set[int] = field(default_factory=set)  # among the instances' attributes
    relation_at: int | None = None
    outputs: list[str] = field(default_factory=list)
    n_lines: int = 0


def read_arff(path: Path, reading: Reading) -> RawTable:
    with open_text(path, reading) as file:
        header = _read_header(file)
        blocks = map(_without_extras, text_blocks(file))
        table = _flat(header, blocks) if header.relation_at is None else _relational(header, blocks)
    if len(header.outputs) == 1 and header.outputs[0] in header.outer:
        table.declared[header.outer.index(header.outputs[0])] = "label"
    return table


def _read_header(file: TextIO) -> _Header:
    header, in_relation = _Header(), False
    while line := next_line(file):
        header.n_lines += 1
        keyword, *rest = _COMMENT.sub(r"\1", line).split(maxsplit=1) or ["%"]
        if (keyword := keyword.lower()) == "@data":
            break
        if keyword == "@end":
            in_relation = False
        elif keyword in ("@outputs", "@output"):
            header.outputs = [_unquoted(name) for name in _VALUE.findall("".join(rest))]
        elif match := _ATTRIBUTE.match(line.strip()):
            kind = (match[2] + match[3]).lower()
            if kind == "relational":
                if header.relation_at is not None:
                    raise MimnError("There are two relational attributes. Keep the one that holds the bag.")
                header.relation_at, in_relation = len(header.outer), True
                header.worded.clear()
                continue
            names = header.inner if in_relation else header.outer
            if kind not in ("numeric", "real", "integer"):
                if not in_relation:
                    header.nominal.add(len(names))
                if _lists_words(line) and (in_relation or header.relation_at is None):
                    header.worded.add(len(names))
            names.append(_unquoted(match[1]))
            check_columns(len(header.inner) + len(header.outer))
        elif not keyword.startswith(("%", "@relation", "@input")):
            raise MimnError(
                f"Line {header.n_lines} is no ARFF declaration. Correct it, or put @data above it."
            )
    if not line or not (header.outer if header.relation_at is None else header.inner):
        raise MimnError(
            "The attributes or the @data line are missing, so the file is cut short. Save it again."
        )
    return header


def _lists_words(declaration: str) -> bool:
    """Unlike `{0, 1}`, which is read faster as numbers."""
    return not re.search(r"\{[-+.\d,\s]*\}", declaration)


def _without_extras(block: str) -> str:
    """Without comments and row weights, but with as many lines as before."""
    if "%" in block:
        block = _COMMENT.sub(r"\1", block)
    if "{" in block:
        if re.search(r"^[ \t]*\{", block, re.MULTILINE):
            raise MimnError("This is sparse ARFF. Convert it with Weka's SparseToNonSparse filter.")
        block = _WEIGHT.sub("", block)
    return block


def _flat(header: _Header, blocks: Iterator[str]) -> RawTable:
    width = len(header.outer)
    spelled = {at for at in header.nominal if min(at, width - 1 - at) < EDGE} | header.worded
    dialect = Dialect(",", width, frozenset(spelled or header.nominal), Notation())
    rows = (_with_commas(block, width) for block in blocks)
    rows = (re.sub(_QUOTED, _as_csv, block) if "'" in block or "\\" in block else block for block in rows)
    return RawTable(parse_blocks(rows, dialect, header.n_lines + 1), header.outer)


def _with_commas(block: str, width: int) -> str:
    """Weka divides values at any run of commas and white space. A row with all its commas may hold spaces."""
    if " " not in block and "\t" not in block:
        return block
    return "\n".join(
        line if line.count(",") == width - 1 and "'" not in line else ",".join(_values(line, width))
        for line in block.split("\n")
    )


def _values(line: str, expected: int) -> list[str]:
    values = _VALUE.findall(line)
    return values if len(values) == expected else _WORD.findall(line)


def _relational(header: _Header, blocks: Iterator[str]) -> RawTable:
    """Spread each bag over one row per instance: its id, its other attributes, then the instance's."""
    has_id = header.relation_at != 0
    outer = header.outer if has_id else ["bag", *header.outer]
    header.outer, nominal = outer, {at + (not has_id) for at in header.nominal} | {0}
    ids: list[str] = []
    lines: list[tuple[int, int]] = []  # each bag's line in the file, and its number of instances

    def flattened() -> Iterator[str]:
        number = header.n_lines
        for block in blocks:
            rows = []
            for line in block.removesuffix("\n").split("\n"):
                number += 1
                if line.strip():
                    values = _bag_values(line, number, len(outer) + has_id)
                    instances = _unquoted_bag(values.pop(header.relation_at or 0))
                    ids.append(_unquoted(values.pop(0)) if has_id else str(len(ids) + 1))
                    start = ",".join([str(len(lines)), *map(_as_csv, values), ""])
                    table = _with_commas(instances.replace("\\n", "\n"), len(header.inner))
                    rows.append(start + table.replace("\n", "\n" + start) + "\n")
                    lines.append((number, instances.count("\\n") + 1))
            yield "".join(rows)

    def line_of(rows: np.ndarray) -> np.ndarray:
        numbers, sizes = np.array(lines).T
        return numbers[np.searchsorted(np.cumsum(sizes), rows, side="right").clip(max=len(lines) - 1)]

    names = outer + header.inner
    spelled = nominal | {len(outer) + at for at in header.worded}
    pieces = parse_blocks(flattened(), Dialect(",", len(names), frozenset(spelled), Notation()), 0, line_of)
    bag_ids = np.array(distinct(ids), object)  # two rows are two bags, even under one id
    for piece in pieces:
        codes, numbers = piece.words[0]
        if not all(number.isdecimal() and int(number) < len(ids) for number in numbers):
            raise MimnError("A quotation inside a bag never ends, so the file is damaged. Save it again.")
        piece.words[0] = codes, bag_ids[numbers.astype(np.int64)]
    declared = {0: "bag"} | dict.fromkeys(range(len(outer), len(names)), "feature")
    return RawTable(pieces, names, declared=declared, nominal=frozenset(nominal))


def _bag_values(line: str, number: int, expected: int) -> list[str]:
    values = _values(line, expected)
    if len(values) != expected:
        raise MimnError(
            f"Row {number} has {len(values):,} values for {expected} attributes. Check its quotation marks, "
            "and that the file is not cut short."
        )
    return values


def _unquoted_bag(value: str) -> str:
    return (
        value.strip()[1:-1]
        .strip()
        .removesuffix("\\n")
        .replace("\\r", "")
        .replace("\\t", "\t")
        .replace("\\'", '"')
    )


def _unquoted(value: str) -> str:
    value = value.strip()
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if value[:1] in ("'", '"') else value


def _as_csv(value: str | re.Match) -> str:
    return '"' + _unquoted(value if isinstance(value, str) else value[0]).replace('"', '""') + '"'
