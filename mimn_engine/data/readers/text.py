"""Text files as blocks of whole lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from mimn_engine.data.questions import NeedsChoice, setting
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

BLOCK = 1 << 22
LONGEST_LINE = 1 << 28
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SCANNED_BYTES = 1 << 31


@contextmanager
def open_text(path: Path, reading: Reading) -> Iterator[TextIO]:
    reading.applicable.add("encoding")
    encoding = reading.options.encoding or _encoding_of(path)
    if encoding == "cp1252" and not reading.options.encoding:
        reading.notices.append(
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
        raise _unreadable_text() from error


def _unreadable_text() -> NeedsChoice:
    return NeedsChoice(
        "The text is damaged, or in an unexpected encoding. Save it as UTF-8, or name its encoding.",
        f"The option is {setting('encoding')}, such as cp1250.",
    )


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


def _encoding_of(path: Path) -> str:
    """ASCII says nothing about an encoding, so the library is shown the first stretch that holds more."""
    with path.open("rb") as file:
        while (sample := file.read(1 << 18)) and sample.isascii() and file.tell() < _SCANNED_BYTES:
            report()
        while not sample[-1:].isascii() and len(sample) < 1 << 19 and (pair := file.read(2)):
            sample += pair  # never end inside a character
    matches = from_bytes(sample, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    if not matches:
        raise _unreadable_text()
    # The library's own ranking can put Windows text above valid UTF-8.
    return min((match.encoding for match in matches), key=_ENCODINGS.index)
