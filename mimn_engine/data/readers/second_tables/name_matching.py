"""Which of a table's names means which bag."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from mimn_engine.data.names import id_key

_SUFFIX = re.compile(r"(\.(ome|tiff?|svs|ndpi|mrxs|scn|vms|czi|bif|dcm|h5|hdf5|pt|np[yz]|csv|png|jpe?g))+$")
_ANY_SUFFIX = re.compile(r"\.[A-Za-z]\w{1,4}$")
_PART_END = re.compile(r"(?<=[^\W_])(?=[\W_])|(?<=\d)(?=[^\W\d])")


def match_names(bag_ids: list[str], names: list[str]) -> np.ndarray:
    """Per bag, its place among the names, or -1.

    They match exactly; then, where that is unambiguous, whatever the folder, suffix, case or leading zeros.
    """
    exact = {name: code for code, name in enumerate(names)}
    codes = np.array([exact.get(name, -1) for name in bag_ids])
    for simplified in (_file_stem, _in_its_folder, _bare_name):
        if not len(unmatched := np.flatnonzero(codes < 0)):
            break
        free = np.setdiff1d(np.arange(len(names)), codes)
        theirs = _unambiguous({code: simplified(names[code]) for code in free.tolist()})
        for name, index in _unambiguous({at: simplified(bag_ids[at]) for at in unmatched.tolist()}).items():
            codes[index] = theirs.get(name, -1)
    if (codes < 0).all() and (stems := [_ANY_SUFFIX.sub("", name) for name in names]) != names:
        return match_names(bag_ids, stems)
    return codes


def match_ids(ids: list[str], names: list[str]) -> np.ndarray:
    """As `match_names`, for ids that several bags share, such as their patient's."""
    exact = {name: code for code, name in enumerate(names) if name}
    alike = _unambiguous({code: id_key(name) for name, code in exact.items()})
    return np.array([exact.get(name, alike.get(id_key(name), -1)) for name in ids])


def match_beginnings(bag_ids: list[str], names: list[str]) -> np.ndarray:
    """Per bag, the longest name that its own begins with, as a slide's barcode does with its patient's."""
    known = _unambiguous({code: name.casefold() for code, name in enumerate(names) if name})
    codes = np.full(len(bag_ids), -1)
    for at, name in enumerate(map(_bare_name, bag_ids)):
        for stop in (*(end.start() for end in _PART_END.finditer(name)), len(name)):
            codes[at] = known.get(name[:stop], codes[at])
    return codes


class IdIndex:
    """Finds the ids that a name may mean: exactly, or else as loosely as `match_names` does."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._ids = ids
        self._places: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def find(self, name: str) -> list[int]:
        for simplified in (str, _as_typed, _file_stem, _in_its_folder, _bare_name) if name else (str,):
            if simplified not in self._places:
                places = self._places[simplified] = {}
                for at, each in enumerate(self._ids):
                    places.setdefault(simplified(each), []).append(at)
            if found := self._places[simplified].get(simplified(name)):
                is_elsewhere = simplified is _bare_name and _has_folder(name)
                return [at for at in found if not (is_elsewhere and _has_folder(self._ids[at]))]
        return []


def _has_folder(name: str) -> bool:
    return "/" in _file_stem(name)


def _as_typed(name: str) -> str:
    """Without outer spaces, or the decimal that a whole number gains in a column with gaps."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", unicodedata.normalize("NFKC", name).strip())


def _unambiguous(names: dict[int, str]) -> dict[str, int]:
    counts = Counter(names.values())
    return {name: index for index, name in names.items() if counts[name] == 1}


def _file_stem(name: str) -> str:
    return _SUFFIX.sub("", unicodedata.normalize("NFC", name).casefold().replace("\\", "/"))


def _in_its_folder(name: str) -> str:
    return "/".join(_file_stem(name).split("/")[-2:])


def _bare_name(name: str) -> str:
    stem = re.sub(r"[-_.](feat(ure)?s|embeddings?)$", "", _file_stem(name).rpartition("/")[2])
    return stem.lstrip("0") if stem.isdecimal() else stem or name
