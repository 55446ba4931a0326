"""What a student hands in, and the table that a folder of such hand-outs makes."""

import html
import json
import re
import unicodedata
import zlib
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mimn_engine.errors import MimnError
from mimn_engine.schema import restore, saved

_FORMAT = 1
_TAG = '<meta name="mimn-results" content="{}">'
_FIND_TAG = re.compile(r'<meta name="mimn-results" content="([^"]*)"')
_SEEDS = 2**31


def seed_of(name: str) -> int:
    """A student's own seed. Capitals and spacing do not change it."""
    plain = "".join(unicodedata.normalize("NFKC", name).casefold().split())
    return zlib.crc32(plain.encode(errors="replace")) % _SEEDS


@saved("hand-in")
@dataclass(frozen=True)
class HandIn:
    """The one model that a student has tried on a goal's sealed bags."""

    validated: float  # its score in cross-validation, which the student knew
    sealed: float
    baseline: float | None  # on the sealed bags
    reason: str
    count: int = 1  # how often this computer has opened these sealed bags


@saved("answer")
@dataclass(frozen=True)
class Answer:
    scene: int  # from 1
    goal: str
    met: bool = False
    best: float | None = None
    settings: str = ""
    hand_in: HandIn | None = None


@saved("submission")
@dataclass(frozen=True)
class Submission:
    lesson: str
    student: str
    answers: tuple[Answer, ...]  # one for each goal

    @property
    def lab(self) -> tuple[object, ...]:
        """Equal for those that belong in one table."""
        return self.lesson, *((each.scene, each.goal) for each in self.answers)

    def as_html(self) -> str:
        """For the head of a page, where `read_submission` finds it."""
        return _TAG.format(html.escape(json.dumps({"format": _FORMAT} | asdict(self))))


def read_submission(path: Path) -> Submission:
    """Raises `MimnError` if the page holds no student's results."""
    try:
        found = _FIND_TAG.search(path.read_text(encoding="utf-8", errors="replace"))
    except OSError as error:
        raise MimnError(f"it cannot be read ({error.strerror})") from error
    if found is None:
        raise MimnError("it is no hand-out with a student's results")
    try:
        fields = json.loads(html.unescape(found[1]))
        is_newer = fields.pop("format") > _FORMAT
        if not is_newer:
            return restore(Submission, {}, fields | {"answers": tuple(map(_answer, fields["answers"]))})
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise MimnError("its results are damaged") from error
    raise MimnError("it was made by a newer MIMN Explorer")


def _answer(fields: dict[str, Any]) -> Answer:
    hand_in = None if fields["hand_in"] is None else restore(HandIn, {}, fields["hand_in"])
    return restore(Answer, {}, fields | {"hand_in": hand_in})


@dataclass(frozen=True)
class ClassTable:
    submissions: dict[str, Submission]  # by file, in the order of the students' names
    notices: list[str]

    def columns(self) -> dict[str, list[Any]]:
        """A row for each hand-out. A goal's columns start with its scene's number."""
        rows = [_row(each) | {"file": file} for file, each in self.submissions.items()]
        return {name: [row[name] for row in rows] for name in rows[0]}


def _row(submission: Submission) -> dict[str, Any]:
    row: dict[str, Any] = {
        "student": submission.student,
        "goals_met": sum(each.met for each in submission.answers),
        "handed_in": sum(each.hand_in is not None for each in submission.answers),
    }
    for answer in submission.answers:
        cells = {"met": int(answer.met), "best": answer.best, "settings": answer.settings}
        for name in ("validated", "sealed", "baseline", "reason", "count"):
            cells[name] = getattr(answer.hand_in, name, None)
        row |= {f"scene_{answer.scene}_{name}": value for name, value in cells.items()}
    return row


def pages_in(folder: Path) -> list[Path]:
    """In its subfolders too, as a course's website often makes one for each student."""
    if not folder.is_dir():
        raise MimnError(f"{folder} is not a folder. Name the one that holds the hand-outs.")
    pages = (each for each in folder.rglob("*") if each.suffix.lower() in (".html", ".htm"))
    return sorted(each for each in pages if each.is_file() and not each.name.startswith("."))


def class_table(folder: Path) -> ClassTable:
    """Of the lesson that most of the folder's hand-outs are for. Each other page gets a notice."""
    found, notices = {}, []
    for path in pages_in(folder):
        file = path.relative_to(folder).as_posix()
        try:
            found[file] = read_submission(path)
        except MimnError as error:
            notices.append(f"{file} is left out: {error}.")
    if not found:
        advice = "Students make one with Lessons > Export Hand-out."
        raise MimnError(" ".join([f"{folder} holds no hand-out with results.", *notices[:3], advice]))
    [(lab, _)] = Counter(each.lab for each in found.values()).most_common(1)
    kept = {}
    for file, each in sorted(found.items(), key=lambda item: item[1].student.casefold()):
        if each.lab == lab:
            kept[file] = each
        else:
            notices.append(f"{file} is left out: it has other goals, from “{each.lesson}”.")
    return ClassTable(kept, notices + _oddities(kept))


def _oddities(submissions: dict[str, Submission]) -> list[str]:
    notices = []
    files_of: dict[int, list[str]] = {}
    for file, each in submissions.items():
        if each.student:
            files_of.setdefault(seed_of(each.student), []).append(file)
        else:
            notices.append(f"{file} has no name.")
        notices += [
            f"{file}: the sealed bags of scene {answer.scene} were opened {answer.hand_in.count} times."
            for answer in each.answers
            if answer.hand_in and answer.hand_in.count > 1
        ]
    return notices + [
        f"{' and '.join(files)} have the same name." for files in files_of.values() if files[1:]
    ]
