"""The user's own division of the bags: into training, validation and test parts, or into folds."""

import re
from collections import Counter

import numpy as np

from mimn_engine.data.classes import class_key
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import NONE
from mimn_engine.data.questions import listed, quoted, setting
from mimn_engine.data.readers.cells import is_missing, says_yes, words_of
from mimn_engine.data.readers.column_names import hint_of, may_be_verdict
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.splits import parts_set_aside
from mimn_engine.data.summary import counted

PART_WORDS = {
    "train": "train|training|trainval|learn|learning|discovery",
    "validation": "val|valid|validation|validate|dev|development",
    "test": "test|testing|holdout|heldout",
}
_PARTS = {word: part for part, words in PART_WORDS.items() for word in words.split("|")}
_FILLER = re.compile(r"(data)?sets?|data|split|part|cohort|internal|external|is|in|for")
_FOLD = re.compile(r"(cv|fold|split)[-_ ]?\d+", re.IGNORECASE)


def part_of(text: str) -> str:
    """The part that a value or a name means, such as "test" for `Test set`; else nothing."""
    words = "".join(word for word in words_of(text) if not _FILLER.fullmatch(word))
    return _PARTS.get(words.removesuffix("set"), "")


def part_in(name: str) -> tuple[str, str]:
    """The one part that a longer name speaks of, and its other words: `val_label` gives validation, label."""
    words = words_of(name)
    if len(found := [word for word in words if word in _PARTS]) != 1:
        return part_of(name), ""
    return _PARTS[found[0]], "_".join(word for word in words if word != found[0])


def is_fold(text: str) -> bool:
    return _FOLD.fullmatch(text) is not None


def names_parts(texts: list[str]) -> bool:
    """Whether these values divide bags for testing, whatever their column is called."""
    present = [text for text in dict.fromkeys(texts) if not is_missing(text)]
    if all(map(is_fold, present)):
        return len(present) > 1
    # "test" beside "control" is an arm of a trial, and "valid" beside "invalid" a verdict.
    if all(map(part_of, present)):
        return set(map(part_of, present)) != {"validation"}
    return len(present) <= 10 and {"train", "test"} <= set(map(part_of, present))


def find_split(reading: Reading) -> np.ndarray | None:
    """Each bag's part or fold. The facts that state them get a role, so that none is taken for groups."""
    roles = reading.found.roles
    facts = {name: fact for name, fact in reading.found.facts.items() if name not in roles}
    found = {name: fact for name, fact in sorted(facts.items()) if _is_split(name, fact)}
    if flags := {name: fact for name, fact in sorted(facts.items()) if _is_flag(name, fact)}:
        found[next(iter(flags))] = _from_flags(flags)
    if chosen := next(iter(reading.found.having("split")), None):
        fact = reading.found.facts[chosen]
        found[chosen] = _from_flags({chosen: fact} | flags) if _is_flag(chosen, fact) else fact
    roles |= dict.fromkeys([*found, *flags], "ignore")
    parts = {name: _parts(fact.texts) for name, fact in found.items()}
    # Train and test parts come before folds, which usually divide the training part further.
    usable = sorted(
        (name for name in parts if len(set(parts[name])) > 1), key=lambda n: "test" not in parts[n]
    )
    if not usable:
        return None
    reading.preview.offer("given_split", usable)
    chosen = chosen or usable[0]
    if reading.options.given_split == NONE or chosen not in usable:
        return None
    reading.preview.taken["given_split"], roles[chosen] = chosen, "split"
    counts = listed(f"{count:,} in {quoted(part)}" for part, count in Counter(parts[chosen]).items())
    notice = f"The bags are split as in {found[chosen].title}: {counts}."
    if blank := sum(map(is_missing, found[chosen].texts)):
        notice += f" The {blank:,} that it does not place count as training bags."
    if aside := parts_set_aside(set(parts[chosen])):
        notice += f" Those in {listed(map(quoted, aside))} are neither trained on nor tested."
    if others := [found[name].title for name in usable if name != chosen]:
        notice += f" Not used: {listed(others)}."
    reading.note(f"{notice} To split them at random instead, give {setting('given_split', NONE)}.")
    return np.array(parts[chosen])


def _is_split(name: str, fact: Fact) -> bool:
    is_named = fact.place != "folder" and hint_of(name).kind == "split"
    return (is_named and not part_of(name)) or names_parts(fact.spellings)


def _is_flag(name: str, fact: Fact) -> bool:
    """A column such as `is_test`, of yes and no. A lone `test` or `valid` could be anything."""
    is_plain = hint_of(name).kind == "split" or fact.place == "flags"
    if not (is_plain and part_of(name)) or any(
        says_yes(text) is None or text == "-1" for text in fact.spellings
    ):
        return False
    yes = sum(count for text, count in Counter(fact.texts).items() if says_yes(text))
    return not may_be_verdict(name) or 2 * yes <= len(fact.texts)


def _from_flags(flags: dict[str, Fact]) -> Fact:
    rest = "test" if [part_of(name) for name in flags] == ["train"] else "train"
    texts = [rest] * len(next(iter(flags.values())).texts)
    for name, fact in flags.items():
        yes, part = {text for text in set(fact.texts) if says_yes(text)}, part_of(name)
        texts = [part if text in yes else held for text, held in zip(fact.texts, texts, strict=True)]
    return Fact.of(listed(fact.title for fact in flags.values()), texts)


def _parts(texts: list[str]) -> list[str]:
    first: dict[str, str] = {}
    names = {
        text: "train" if is_missing(text) else part_of(text) or first.setdefault(class_key(text), text)
        for text in dict.fromkeys(texts)
    }
    return [names[text] for text in texts]


def note_straddling_groups(dataset: Dataset, reading: Reading) -> None:
    if dataset.groups is None or dataset.split is None:
        return
    pairs = set(zip(dataset.groups.tolist(), dataset.split.tolist(), strict=True))
    if straddling := sorted(
        group for group, count in Counter(group for group, _ in pairs).items() if count > 1
    ):
        reading.note(
            f"The given split has {counted(len(straddling), 'group')} on more than one side "
            f"({listed(map(quoted, straddling), 3)}), so their bags are not trained on while others of "
            "theirs are tested."
        )
