"""Names of bags, columns and methods, which must differ to be told apart."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_UNSAFE = re.compile(r'[\\/:*?"<>|]|^[.-]|\.$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)  # reserved on Windows
_MOST_BYTES = 150
_ID_PART = re.compile(r"\d+|[^\W\d_]+|^[-−](?=\d)|[-−+]+$")  # a sign counts: -1 is not 1, nor ER- ER+

HEAT_MAP = "_scores"  # ends the stem of a bag's heat map


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each one that has come before."""
    counts: Counter[str] = Counter()
    result: dict[str, None] = {}
    for name in names:
        unique = name
        while unique in result:
            counts[name] += 1
            unique = f"{name} ({counts[name] + 1})"
        result[unique] = None
    return list(result)


def one_line(text: str) -> str:
    return " ".join("".join(" " if unicodedata.category(sign) == "Cc" else sign for sign in text).split())


def file_stems(names: Iterable[str]) -> list[str]:
    """The names as any file system takes them, and distinct even where it ignores letter case.

    >>> file_stems(["../a/b", "CON", "x", "X", ""])
    ['_._a_b', '_CON', 'x', 'X (2)', '_']
    """
    stems = []
    for name in names:
        short = unicodedata.normalize("NFC", name).encode(errors="replace")[:_MOST_BYTES]
        stem = _UNSAFE.sub("_", one_line(short.decode(errors="ignore"))) or "_"
        stems.append(f"_{stem}" if _DEVICE.fullmatch(stem) else stem)
    folded = [stem.casefold() for stem in stems]
    return [
        stem + unique[len(key) :] for stem, key, unique in zip(stems, folded, distinct(folded), strict=True)
    ]


def id_key(text: str) -> str:
    """The same for all spellings of one id.

    >>> id_key("P-007"), id_key("p7"), id_key("P 007")
    ('p 7', 'p 7', 'p 7')
    """
    parts = _ID_PART.findall(unicodedata.normalize("NFKC", text).casefold())
    return " ".join(part.lstrip("0") or "0" for part in parts) or text
