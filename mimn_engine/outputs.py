"""The one way to write a user's file: whole or not at all, and never over an input or a protected file."""

import itertools
import os
import re
import secrets
import shutil
import socket
import time
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from mimn_engine.errors import MimnError

_MACHINE = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_SCRATCH = re.compile(r"\.(?:(?P<machine>\w{8})-(?P<process>\d{1,9})-)?[0-9a-f]{12}\.part(\.[^.]*)?")
_ABANDONED_SECONDS = 24 * 3600

_moments = itertools.count()
_Input = tuple[int, Path, frozenset[str]]  # the moment of its reading, and the names read in a folder
_inputs: dict[int, set[_Input]] = {}  # by the id of the data that came from them
_written: dict[Path, int] = {}  # by this process, and when


def protect(paths: Iterable[str | Path], data: object, members: Iterable[Path] = ()) -> None:
    """No output replaces these files, or the `members` of these folders, while `data` is in use."""
    names = frozenset(member.name.casefold() for member in members)
    _hold({(next(_moments), _real(path), names) for path in paths}, data)


def pass_on_protection(originals: Iterable[object], copy: object) -> None:
    _hold({each for original in originals for each in _inputs.get(id(original), ())}, copy)


def _hold(inputs: set[_Input], data: object) -> None:
    if inputs:
        _inputs[id(data)] = inputs | _inputs.get(id(data), set())
        weakref.finalize(data, _inputs.pop, id(data), None)


def _in_use() -> set[_Input]:
    return set().union(*_inputs.copy().values())  # another thread may be reading data


def check_output(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse now what `atomic_write` would refuse after long work, and also these `inputs`."""
    _check_target(path)
    if _is_input(_real(path)) or any(_is_part_of(_real(path), _real(each)) for each in inputs):
        raise MimnError(f"{path} is an input, and an output must not replace it. Choose another name.")


@contextmanager
def atomic_write(path: str | Path, holds_data: bool = False) -> Iterator[Path]:
    """Give a scratch path that replaces `path` only once the block has written it whole.

    A file that `holds_data` may replace an input that this process wrote itself, as a script's loop does.
    """
    target = _real(path)
    scratch = target.with_name(f".{_MACHINE}-{os.getpid()}-{secrets.token_hex(6)}.part{target.suffix}")
    try:
        _check_target(path) if holds_data and target in _written else check_output(path)
        clear_strays(target.parent)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
        _written[target] = next(_moments)
    except OSError as error:
        raise _unwritable(
            path, f"{error.strerror or error}", "choose another folder or free some space"
        ) from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def write_text(path: str | Path, text: str) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


@cache
def clear_strays(folder: Path) -> None:
    """Remove the scratch files that killed processes left there. Once is enough for each folder."""
    for path in folder.glob(".*.part*"):
        with suppress(OSError):
            if (name := _SCRATCH.fullmatch(path.name)) and _is_abandoned(path, name):
                path.unlink()


def _is_abandoned(path: Path, name: re.Match[str]) -> bool:
    from psutil import pid_exists

    has_died = name["machine"] == _MACHINE and not pid_exists(int(name["process"]))
    return has_died or time.time() - path.stat().st_mtime > _ABANDONED_SECONDS


def _check_target(path: str | Path) -> None:
    target = _real(path)
    if target.is_dir():
        raise MimnError(f"{path or 'The output'} is a folder. Name a file to write.")
    if not target.parent.is_dir():
        raise _unwritable(path, f"There is no folder {target.parent}", "make it, or write somewhere else")
    if not os.access(target.parent, os.W_OK):
        raise _unwritable(path, "Its folder is read-only", "write somewhere else")
    if not target.exists():
        return
    if not target.is_file():
        raise MimnError(f"{path} is not an ordinary file. Name a file to write.")
    # Renaming over a file needs no right to it, and an administrator has access whatever its mode.
    if not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise _unwritable(path, "It is write-protected", "choose another name")


def _is_input(target: Path) -> bool:
    return any(
        _written.get(target, -1) < moment and _is_part_of(target, source, names)
        for moment, source, names in _in_use()
    )


def _is_part_of(file: Path, source: Path, names: frozenset[str] = frozenset()) -> bool:
    if not (file.exists() and source.exists()):
        return False
    return file.samefile(source) or (source in file.parents and file.name.casefold() in names)


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _unwritable(path: str | Path, cause: str, remedy: str) -> MimnError:
    return MimnError(f"Could not write {path}: {cause}. Any earlier file is unchanged; {remedy}.")
