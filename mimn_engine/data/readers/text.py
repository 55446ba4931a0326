"""Text files as blocks of whole lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet

from mimn_engine.data.questions import NeedsChoice, setting
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

BLOCK = 1 << 22
LONGEST_LINE = 1 << 28
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE_BYTES = 1 << 21


@contextmanager
def open_text(path: Path, reading: Reading) -> Iterator[TextIO]:
    reading.preview.offer("encoding")
    with path.open("rb") as packed:
        encoding = reading.options.encoding or encoding_of(packed.read(_SAMPLE_BYTES))
    if encoding == "cp1252" and not reading.options.encoding:
        reading.note(
            f"{path.name} was read as Western European Windows text. If accents look wrong, set the encoding."
        )
    try:
        file = path.open(encoding=encoding)
    except (LookupError, TypeError) as error:
        raise NeedsChoice(f"There is no text encoding {encoding!r}.", "Try utf-8 or cp1250.") from error
    try:
        with file:
            yield file
    except UnicodeError as error:
        raise NeedsChoice(
            "The text is damaged, or in an unexpected encoding. Save it as UTF-8, or name its encoding.",
            f"The option is {setting('encoding')}, such as cp1252.",
            {"It is Western European Windows text": {"encoding": "cp1252"}},
        ) from error


def encoding_of(head: bytes) -> str:
    """With a byte to spare, chardet knows that the sample may end inside a character."""
    found = chardet.detect(
        head, max_bytes=_SAMPLE_BYTES - 1, include_encodings=_ENCODINGS, compat_names=False
    )
    return "utf-8" if found["encoding"] in ("ascii", None) else str(found["encoding"])


def next_line(file: TextIO) -> str:
    line = file.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        raise MimnError(f"A line is longer than the limit of {LONGEST_LINE >> 20} MB. Is this a table?")
    return line.removeprefix("\ufeff")


def text_blocks(file: TextIO, head: str = "", size: int = BLOCK) -> Iterator[str]:
    """`head`, then the rest of the file, cut at line ends outside quotation marks."""
    length = max(1, Path(file.name).stat().st_size)
    while block := head + file.read(size):
        head = ""
        block += next_line(file)
        if '"' in block and block.count('"') % 2:
            block += _rest_of_quotation(file)
        report(file.buffer.tell() / length, "Reading")
        yield block


def _rest_of_quotation(file: TextIO) -> str:
    lines = []
    for _ in range(1000):  # a stray mark, as in 5" disk, never closes
        lines.append(next_line(file))
        if not lines[-1] or lines[-1].count('"') % 2:
            break
    return "".join(lines)
