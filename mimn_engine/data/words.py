"""The words of a text, in any script."""

import re

# Thai, Lao, kana and Chinese characters are written without spaces, so each counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# `\w` lacks the combining signs, without which Indic and pointed Arabic words would fall apart.
_SIGNS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTERS = f"(?:[^\\W_{_UNSPACED}]|[{_SIGNS}])+"
_WORD = re.compile(f"[{_UNSPACED}]|{_LETTERS}(?:'{_LETTERS})*")
_PLAIN_WORD = re.compile(f"[{_UNSPACED}]|(?<!\\S)\\W*{_LETTERS}(?:['’-]{_LETTERS})*\\W*?(?!\\S)")
_FEWEST_WORDS = 3  # in a text, on average, to tell prose from names
_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"
# Those that embed, override or isolate a direction. Left open, one would reorder the text that follows it.
_DIRECTION_CONTROLS = dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)])


def words_in(text: str) -> list[str]:
    """The words of a text, in small letters. Trained models depend on this.

    >>> words_in("Don’t BUY it—ever! 不好")
    ["don't", 'buy', 'it', 'ever', '不', '好']
    """
    return _WORD.findall(text.casefold().replace("’", "'"))


def are_prose(texts: list[str]) -> bool:
    """Whether they are made of several words each, unlike names, paths, formulas and rows of numbers.

    >>> are_prose(["It broke in a week.", "Great!"]), are_prose(["CC(=O)OC1=CC", "a/b/c/d.png", "1 2.5 3 x"])
    (True, False)
    """
    joined = " ".join(text[:1000] for text in texts)
    count = sum(not any(map(str.isdigit, word)) for word in _PLAIN_WORD.findall(joined))
    return count > 0 and count >= max(_FEWEST_WORDS * len(texts), len(joined.split()) / 2)


def isolated(text: str, longest: int) -> str:
    """Cut to a length, and wrapped so that its direction has no effect on the words around it."""
    cut = text if len(text) <= longest else text[:longest].rstrip() + "…"
    return _ISOLATE + cut.translate(_DIRECTION_CONTROLS) + _END_ISOLATE
