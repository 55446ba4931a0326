"""Encoded pictures, documents and batches of patches on disk, so that a cancelled reading loses little."""

import hashlib
import io
import os
import zlib
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mimn_engine.data.readers.limits import check_size
from mimn_engine.progress import report, stage
from mimn_engine.user_folders import cache_folder

MOST_BYTES, MOST_SLIDE_BYTES = 4e9, 50e9


class FeatureCache:
    """A cache that is damaged, full or read-only costs time and nothing else.

    Slides take hours to encode, so they have a larger one. Nothing that was asked of it is deleted by this
    object, or a large cohort would push out its own beginning.
    """

    def __init__(self, of_slides: bool = False) -> None:
        # The second is of text too; a new name would orphan the files.
        self.folder = cache_folder() / ("slide-features" if of_slides else "picture-features")
        self._of_slides, self._most_bytes = of_slides, MOST_SLIDE_BYTES if of_slides else MOST_BYTES
        self._written = 0  # since it was last trimmed
        self._asked_for: set[str] = set()

    def has(self, key: str) -> bool:
        self._asked_for.add(key)
        return os.path.exists(self.folder / f"{key}.npy")  # noqa: PTH110 (Path.exists can raise)

    def get(self, key: str) -> np.ndarray | None:
        self._asked_for.add(key)
        with suppress(OSError):
            content = (path := self.folder / f"{key}.npy").read_bytes()
            if len(content) > 4 and content[-4:] == _checksum(content[:-4]):
                with suppress(OSError):
                    os.utime(path)
                return np.load(io.BytesIO(content))
        return None

    def put(self, key: str, features: np.ndarray) -> None:
        np.save(buffer := io.BytesIO(), features)
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / f"{key}.npy").write_bytes(buffer.getvalue() + _checksum(buffer.getvalue()))
        self._written += features.nbytes
        if self._written > self._most_bytes / 50:
            self.trim()

    def trim(self) -> None:
        """Delete what has gone unused for longest, down to the limit."""
        if not self._written:
            return
        self._written = held = 0
        with suppress(OSError):
            files = [(path.stat(), path) for path in self.folder.glob("*.npy")]
            for found, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
                is_spared = self._of_slides and path.stem in self._asked_for
                if (held := held + found.st_size) > self._most_bytes and not is_spared:
                    path.unlink()


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")


def cached_features(
    keys: list[str],
    sizes: list[int],
    encode: Callable[[list[int]], np.ndarray],
    describe: Callable[[int], str],
    rows_at_once: int = 1,
) -> tuple[np.ndarray, bytes]:
    """The features of several items, one below the other, and a digest of what they were made from.

    Each item has a key in the cache, and `sizes` rows. `encode` is given the indices of items that are not
    cached, with at least `rows_at_once` rows where there are so many. `describe` words the progress at one.
    """
    cache, ends, features = FeatureCache(), np.cumsum(sizes), None
    waiting: list[int] = []
    try:
        for item, key in enumerate(keys):
            first = waiting[0] if waiting else item
            with stage((ends[first] - sizes[first]) / ends[-1], describe(first)):
                report()
                found = {} if (held := cache.get(key)) is None else {item: held}
                waiting += [item] * (not found)
                counts = np.cumsum([sizes[each] for each in waiting])
                if waiting and (counts[-1] >= rows_at_once or item == len(keys) - 1):
                    for each, rows in zip(waiting, np.split(encode(waiting), counts[:-1]), strict=True):
                        cache.put(keys[each], rows)
                        found[each] = rows
                    waiting = []
            for each, rows in found.items():
                if features is None:
                    check_size(4 * int(ends[-1]) * rows.shape[1])
                    features = np.empty((ends[-1], rows.shape[1]), np.float32)
                features[ends[each] - sizes[each] : ends[each]] = rows
    finally:
        cache.trim()
    assert features is not None
    return features, hashlib.sha256("".join(keys).encode()).digest()
