"""From the facts with the role "label" to a data set's target: classes, a number or a set of labels."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np

from mimn_engine.data.classes import arrange_classes, find_class, meant_positive, natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.cells import is_missing, is_numeral, says_yes
from mimn_engine.data.readers.column_names import label_heading
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.summary import counted
from mimn_engine.data.target import Target

_FEW_CLASSES, _MOST_UNEVEN_CLASSES, _FEWEST_BAGS_OF_A_CLASS = 5, 10, 3
_NO_LABELS = ("none", "-", "[]")
_MOST_STRATA = 64


def with_target(dataset: Dataset, reading: Reading) -> Dataset:
    """The data with its labels, and without the bags that have none."""
    dataset = _labelled(dataset, reading)
    if (truth := dataset.truth) is None:
        return dataset
    if dataset.target.is_numbers:
        return replace(
            dataset, truth=truth if truth.dtype.kind == "f" else np.where(truth < 0, np.nan, truth)
        )
    if truth.dtype.kind != "f" and not dataset.target.is_label_sets:
        return dataset
    truth, count = np.nan_to_num(truth, nan=-1), len(dataset.class_names)
    if dataset.target.is_label_sets and np.isin(truth, range(-1, count + 1)).all():
        return replace(dataset, truth=truth.astype(np.int64))
    expected = (
        f"0, or a label's number up to {count}" if dataset.target.is_label_sets else "one of two values"
    )
    reading.note(f"The true instance labels are not used, since each must be {expected}.")
    return replace(dataset, truth=None)


def _labelled(dataset: Dataset, reading: Reading) -> Dataset:
    if not reading.found.having("label"):
        return dataset
    if (lacking := _lack_labels(reading)).any():
        if reading.options.unlabelled == "keep" or lacking.all():
            reading.preview.offer("unlabelled")
            reading.note(f"With no label for {counted(int(lacking.sum()), 'bag')}, no labels are used.")
            return dataset
        dataset = dataset.subset(labelled_bags(dataset.bag_ids, reading))
    facts = {name: reading.found.facts[name] for name in reading.found.having("label")}
    read = {"classes": _classes, "numbers": _numbers, "labels": _label_sets}[_kind(facts, reading)]
    labels, target = read(facts, reading)
    return replace(dataset, labels=labels, target=target)


def labelled_bags(bag_ids: list[str], reading: Reading) -> np.ndarray:
    """The indices of the bags to keep. The facts forget the others, and a notice lists them."""
    if not reading.found.having("label") or reading.options.unlabelled == "keep":
        return np.arange(len(bag_ids))
    if not 0 < (lacking := _lack_labels(reading)).sum() < len(bag_ids):
        return np.arange(len(bag_ids))
    names = list(compress(bag_ids, lacking))
    reading.preview.offer("unlabelled")
    reading.note(
        f"Left out, with no label: {counted(len(names), 'bag')} ({listed(map(quoted, names), 20)}). "
        f"To predict on all bags, give {setting('unlabelled', 'keep')}."
    )
    reading.found.keep_bags(kept := np.flatnonzero(~lacking))
    return kept


def strata_of(dataset: Dataset) -> np.ndarray:
    """Per bag, a class to weigh evidence by: its own, its half of the numbers, or its set of labels."""
    if dataset.labels is None:
        return np.zeros(len(dataset.bags), np.int64)
    if dataset.target.is_numbers:
        return 1 * (dataset.labels > np.median(np.unique(dataset.labels)))
    codes = np.unique(dataset.labels, axis=0, return_inverse=True)[1].ravel()
    return codes % _MOST_STRATA


def class_views(dataset: Dataset) -> list[np.ndarray]:
    """The ways to see the labels as one class for each bag: one way, or one for each label of a set."""
    return list(dataset.required_labels().T) if dataset.target.is_label_sets else [strata_of(dataset)]


def _lack_labels(reading: Reading) -> np.ndarray:
    facts = [reading.found.facts[name] for name in reading.found.having("label")]
    if len(facts) == 1:
        says_none = np.array([text.casefold() in _NO_LABELS for text in facts[0].spellings])
        is_empty_set = says_none[facts[0].codes] & (says_none.any() and bool(_list_mark(facts[0])))
        return (facts[0].as_classes(_is_literal(facts[0], reading))[0] < 0) & ~is_empty_set
    # A column that is only ever ticked is blank for "no".
    blanks = np.array([fact.as_classes()[0] < 0 for fact in facts])
    return np.logical_or(
        blanks.all(axis=0), blanks[[len(fact.class_names) > 1 for fact in facts]].any(axis=0)
    )


def _is_literal(fact: Fact, reading: Reading) -> bool:
    """Whether a word such as "unknown" names a class."""
    if reading.options.unlabelled == "class":
        reading.preview.offer("unlabelled")
    return (
        reading.options.unlabelled == "class" or fact.place == "folder" or bool(reading.found.stated_classes)
    )


def _kind(facts: dict[str, Fact], reading: Reading) -> str:
    """The target's kind: as given or stated, else by its values.

    A notice names a guess that could be wrong.
    """
    (name, fact), options = next(iter(facts.items())), reading.options
    stated = label_heading(name).kind or reading.found.stated_kind
    likely, other = ("labels", "") if len(facts) > 1 else guess_kind(fact, options.positive_class is not None)
    is_guess = not (stated or options.target_kind or "target_kind" in reading.asked.recipe)
    if other and is_guess and options.positive_class is None:
        taken = {"classes": "classes", "numbers": "numbers to predict", "labels": "lists of labels"}
        reading.note(
            f"The values of {fact.title} are taken as {taken[likely]}. If they are {taken[other]}, give "
            f"{setting('target_kind', other)}."
        )
    kind = reading.settle("target_kind", stated or likely)
    if len(facts) > 1 and kind != "labels":
        raise NeedsChoice(
            f"Several columns make a set of labels, and nothing else: {listed(map(quoted, facts))}.",
            f"Name one with {setting('label_column')}.",
        )
    return kind


def guess_kind(fact: Fact, has_positive_class: bool = False) -> tuple[str, str]:
    """The likeliest kind of one column's labels, and the other kind that they could be, if any."""
    if _list_mark(fact):
        return "labels", "classes"
    if len(names := fact.class_names) <= 2 or 2 * sum(map(is_numeral, names)) <= len(names):
        return "classes", ""
    if has_positive_class or fact.place == "folder" or _are_class_numbers(fact):
        return "classes", "numbers" if fact.are_numbers else ""
    return "numbers", "" if fact.are_fractions else "classes"


def _are_class_numbers(fact: Fact) -> bool:
    """Classes are few, or are counted from 0 or 1 and each have several bags."""
    codes, names = fact.as_classes()
    if fact.are_fractions or len(names) <= _FEW_CLASSES:
        return not fact.are_fractions
    numbers = sorted(float(name) for name in names if is_numeral(name))
    are_counted = numbers[0] in (0, 1) and numbers[-1] - numbers[0] < len(numbers)
    sizes = np.bincount(codes[codes >= 0])
    return (are_counted or len(names) <= _MOST_UNEVEN_CLASSES) and sizes.min() >= _FEWEST_BAGS_OF_A_CLASS


def _classes(facts: dict[str, Fact], reading: Reading) -> tuple[np.ndarray, Target]:
    (name, fact), found = next(iter(facts.items())), reading.found
    codes, names = fact.as_classes(_is_literal(fact, reading))
    reading.preview.offer("positive_class", sorted(names, key=natural_order))
    positive, stated = reading.options.positive_class, label_heading(name).positive or found.stated_positive
    if positive is None and stated and len(found.stated_classes or names) <= 2:
        if found.stated_classes[1:] == (stated,):  # also where one of them has no bags
            return 1 * (np.array(fact.texts) == stated), Target.classes(found.stated_classes)
        positive = stated
    labels, classes = arrange_classes(codes, names, positive)
    if positive is None and len(names) == 2 and meant_positive(classes) is None:
        reason = "rarer" if 2 * labels.sum() < len(labels) else "later in the alphabet"
        reading.note(
            f"The positive class is {quoted(classes[1])}, being the {reason}. To change that, give "
            f"{setting('positive_class')}."
        )
    return labels, Target.classes(classes)


def _numbers(facts: dict[str, Fact], reading: Reading) -> tuple[np.ndarray, Target]:
    name, fact = next(iter(facts.items()))
    codes, names = fact.as_classes()
    if word := next((text for text in names if not is_numeral(text)), None):
        raise NeedsChoice(
            f"Among the numbers to predict, {fact.title} holds {quoted(word)}. Correct or empty it.",
            f"If the values are classes, give {setting('target_kind', 'classes')}.",
            {"The values are classes": {"target_kind": "classes"}},
        )
    title = next(iter(reading.found.stated_classes), label_heading(name).name)
    return np.array(names, float)[codes], Target.numbers(title)


def _label_sets(facts: dict[str, Fact], reading: Reading) -> tuple[np.ndarray, Target]:
    """With a `positive_class`, that one label against its absence."""
    if len(facts) == 1 and label_heading(next(iter(facts))).kind != "labels":
        columns = _listed_labels(next(iter(facts.values())))
    else:
        columns = {label_heading(name).name: _ticks(fact) for name, fact in facts.items()}
    reading.preview.offer("positive_class", columns)
    positive = reading.options.positive_class
    if (positive := reading.asked.recipe.get("one_label") if positive is None else positive) is None:
        return np.column_stack(list(columns.values())).astype(np.int64), Target.label_sets(columns)
    name = reading.found.recipe["one_label"] = find_class(list(columns), positive)
    labels = columns.get(name, np.zeros(len(next(iter(facts.values())).codes)))
    return labels.astype(np.int64), Target.classes([f"not {name}", name])


def _ticks(fact: Fact) -> np.ndarray:
    codes, names = fact.as_classes()
    if len(names) > 2:
        raise NeedsChoice(
            f"A column of a label set says yes or no, but {fact.title} has {len(names)} values."
        )
    if len(names) == 2:
        return codes == arrange_classes(np.arange(2), names)[0].argmax()
    return (codes >= 0) & any(says_yes(name) is not False for name in names)


def _listed_labels(fact: Fact) -> dict[str, np.ndarray]:
    """Whether each bag has each of the labels that the cells list, by the label's name."""
    codes, cells, mark = fact.codes, fact.spellings, _list_mark(fact) or "[;|,]"
    lists = [_items(cell, mark) for cell in cells]
    items = Fact.of(fact.title, [item for each in lists for item in each] or ["?"])
    classes, names = items.as_classes()
    if not names:
        raise NeedsChoice(f"No bag has any label in {fact.title}. Fill them in.")
    table = np.zeros((len(cells), len(names) + 1), bool)  # the last column takes what is missing
    table[np.repeat(np.arange(len(cells)), list(map(len, lists))), classes] = True
    return {name: table[codes, names.index(name)] for name in sorted(names, key=natural_order)}


def _list_mark(fact: Fact) -> str:
    """The pattern that divides the cells into labels, if they are lists. Names hold commas and spaces too."""
    if fact.are_numbers or fact.place == "folder":
        return ""
    for mark in ("[;|]", ",", r"\s"):
        lists = [_items(cell, mark) for cell in fact.class_names]
        n_items = len({item.casefold() for each in lists for item in each})
        are_combined = n_items < (sum(map(len, lists)) if mark == "[;|]" else len(lists))
        if are_combined and len(lengths := set(map(len, lists))) > 1 and max(lengths) > 1:
            return mark
    return ""


def _items(cell: str, mark: str) -> list[str]:
    """The items of a list in one cell, which may be written as in Python or JSON."""
    items = (item.strip(" '\"") for item in re.split(mark, cell.removeprefix("[").removesuffix("]")))
    return [item for item in items if not is_missing(item)]
