"""Compressed files, unpacked into a scratch folder so that every reader sees plain files."""

import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO, Any

from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.limits import check_size
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

OPENERS: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_STEP = 1 << 20
_TRIAL_BYTES = 1 << 26  # unpacked before the whole size is estimated
_MOST_READ_AHEAD = 1 << 13
_UNPACKS = "It would unpack to"


class _PackedFile(io.BufferedReader):
    """A file that is read in small pieces, so that its position tells how much has been unpacked.

    Newer Pythons' decompressors read 128 KB ahead, which can be more than the whole trial needs.
    """

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size and min(size, _MOST_READ_AHEAD))


def check_unpacked_size(path: Path) -> None:
    """`zipfile` never gives more than the size that a member states."""
    with damage_reported("zip file"), zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), _UNPACKS)


def unpack_stream(path: Path, kind: str, folder: Path) -> Path:
    target = folder / (path.stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.name)
    length = path.stat().st_size
    with _PackedFile(io.FileIO(path)) as packed, OPENERS[kind](packed) as source, target.open("wb") as file:
        while data := _next_part(source):
            file.write(data)
            report(packed.tell() / length, "Unpacking")
            if file.tell() >= _TRIAL_BYTES:
                check_size(file.tell() * length / packed.tell(), _UNPACKS)
    return target


def unpack_zip(path: Path, folder: Path) -> Path:
    """Gives the folder that holds the files, without the hidden ones and macOS's extras."""
    check_unpacked_size(path)
    folder /= path.stem.strip(".") or "zip"
    with zipfile.ZipFile(path) as archive:
        members = [
            member for member in archive.infolist() if not member.is_dir() and _is_plain(member.filename)
        ]
        if any(member.flag_bits & 1 for member in members):
            raise MimnError("It is protected by a password. Unpack it first.")
        if not members:
            raise MimnError("The zip file holds no files. Pack the data again.")
        done, total = 0, 1 + sum(member.file_size for member in members)
        for member in members:
            target = folder / member.filename
            target.parent.mkdir(parents=True, exist_ok=True)
            with damage_reported("zip file"):
                source = archive.open(member)
            with source, target.open("wb") as file:
                while data := _next_part(source):
                    report((done := done + file.write(data)) / total, "Unpacking")
    return folder


def _is_plain(name: str) -> bool:
    """Also false for any name that could lead out of the folder."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    return (
        bool(parts) and ":" not in name and not any(part.startswith((".", "/", "__MACOSX")) for part in parts)
    )


def _next_part(source: IO[bytes]) -> bytes:
    with damage_reported("compressed file"):
        return source.read(_STEP)
