"""The files of one slide, joined by their stem: its features, and its coordinates and labels beside them."""

import math
import os
import re
from pathlib import Path

from mimn_engine.data.readers.cells import words_of
from mimn_engine.data.readers.folders.slide_files import Content

_FEATURES = "feat(ure)?s?|embed(ding)?s?"
_PLACES = "coord(inate)?s?|index|positions?|locations?|xy"
_LABELS = "labels?|targets?|class(es)?|y|truth|gt|annotations?"
_TAG = rf"((inst(ance)?|patch|tile|bag|slide)[-_.]?)?({_FEATURES}|{_PLACES}|{_LABELS}|patches)"
_TAGS = re.compile(rf"^{_TAG}[-_.]|[-_.]{_TAG}$")
_MOST_AXES = 4  # x and y, and perhaps a tile's size


def bare_stem(file: Path) -> str:
    """A file's stem without a word for what it holds: `s1_coords` and `features_s1` give `s1`."""
    return _TAGS.sub("", file.stem.casefold())


class Stems:
    """Files by their stem, to find those that another belongs to."""

    def __init__(self, files: list[Path]) -> None:
        self.files: dict[str, list[Path]] = {}
        for file in files:
            self.files.setdefault(bare_stem(file), []).append(file)

    def beside(self, part: Path) -> list[Path]:
        """The other files of this part's slide. Its stem may also end in any other word."""
        stem = bare_stem(part)
        found = self.files.get(stem) or self.files.get(re.sub(r"[-_.][^\W\d_]+$", "", stem), [])
        return [file for file in found if file != part]


def parts_of(contents: dict[Path, Content], others: list[Path], folder: Path) -> dict[Path, str]:
    """What each file holds: "features", "coordinates", "label", "truth", or "" for something else.

    `others` are feature files that cannot be opened. Coordinates are never features, even without any.
    """
    kinds = {file: content.kind or _by_name(file, content, folder) for file, content in contents.items()}
    plain = [
        file
        for file, kind in kinds.items()
        if kind == "features" or (not kind and _has_columns(contents[file]) and not _by_shape(contents[file]))
    ]
    stems = Stems(plain + others)
    for file, content in contents.items():
        if not kinds[file]:
            likely = _by_shape(content)
            is_odd = not likely and _axes(content) < 2
            kinds[file] = likely if (likely or is_odd) and stems.beside(file) else "features"
    return kinds


def parts_beside(slides: list[Path], kinds: dict[Path, str]) -> dict[Path, dict[str, Path]]:
    """Per slide, its other files by kind. Where stems repeat in several folders, the nearest are its own."""
    found: dict[Path, dict[str, Path]] = {slide: {} for slide in slides}
    stems = Stems([file for file, kind in kinds.items() if kind == "features"])
    for part, kind in kinds.items():
        if kind not in ("features", "") and (owners := stems.beside(part)):
            nearest = max(_nearness(part, owner) for owner in owners)
            for owner in owners:
                if owner in found and _nearness(part, owner) == nearest:
                    found[owner].setdefault(kind, part)
    return found


def _nearness(one: Path, other: Path) -> tuple[int, int]:
    return len(set(one.parent.parts) & set(other.parent.parts)), len(os.path.commonpath([one, other]))


def _axes(content: Content) -> int:
    return sum(length > 1 for length in content.shape)


def _has_columns(content: Content) -> bool:
    return len(content.shape) > 1 and content.shape[-1] > 1


def _is_narrow(content: Content) -> bool:
    return len(content.shape) >= 2 and 2 <= content.shape[-1] <= _MOST_AXES


def _by_name(file: Path, content: Content, folder: Path) -> str:
    """The file's own name counts, and failing that its folders', from the nearest."""
    for name in reversed(file.relative_to(folder).with_suffix("").parts):
        words = words_of(name)
        if kind := _named_part(words, content):
            return kind
        if _axes(content) == 2 and any(re.fullmatch(_FEATURES, word) for word in words):
            return "features" if content.dtype.kind == "f" else ""
    return ""


def _named_part(words: list[str], content: Content) -> str:
    if _is_narrow(content) and any(re.fullmatch(_PLACES, word) for word in words):
        return "coordinates"
    is_list = len(content.shape) < 2 or content.shape[-1] == 1
    if is_list and any(re.fullmatch(_LABELS, word) for word in words):
        is_of_instances = any(re.fullmatch("inst(ance)?|patch|tile", word) for word in words)
        return "label" if math.prod(content.shape) == 1 and not is_of_instances else "truth"
    return ""


def _by_shape(content: Content) -> str:
    """What a file of whole numbers or words is, if it stands beside features."""
    if content.dtype.kind == "f":
        return ""
    if _axes(content) < 2 and not _is_narrow(content):
        return "label" if math.prod(content.shape) == 1 else "truth"
    return "coordinates" if _is_narrow(content) else ""
