"""A table's feature columns as numbers: categories become indicators, and missing values NaN."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.classes import class_key, natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.lazy_matrix import Rows, row_numbers
from mimn_engine.data.matrices import computed
from mimn_engine.data.names import distinct
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.cells import is_missing, is_numeral, level_key, notation_of
from mimn_engine.data.readers.column_names import FEATURE_PREFIX
from mimn_engine.data.readers.limits import check_columns, check_size
from mimn_engine.data.readers.reading import Reading, Request
from mimn_engine.data.readers.tables.table import Column, RawTable

MOST_LEVELS = 50
_MOST_WORDS = 4  # in a category's name; more make a sentence
_FEW_ROWS = 20
_DATE = re.compile(r"\d{1,4}([-./])\w{1,3}\1\d{1,4}([ T].*)?|\d\d?:\d\d(:\d\d)?")
_QUANTITY = re.compile(r"[^\w]*\d[\d.,]*(e[-+]?\d+)?\s?[^\d]{0,6}", re.IGNORECASE)


@dataclass(frozen=True)
class Feature:
    name: str
    column: Column
    numbers: np.ndarray | None  # for a column that keeps its spellings, what each stands for


def text_role(column: Column) -> str:
    """A text column's role: "category"; "ignore" for ids, dates and prose; "feature" for faulty numbers."""
    present = [cell for cell in column.spellings[: 4 * MOST_LEVELS] if not is_missing(cell)]
    if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in present) > len(present):
        return "ignore"
    quantities = sum(bool(_QUANTITY.fullmatch(cell)) for cell in present)
    if 2 * quantities > len(present) or any(is_numeral(cell) and not cell.isdecimal() for cell in present):
        return "feature"
    if column.n_values > 4 * MOST_LEVELS:
        return "ignore"
    merged, levels = column.spelling_levels
    codes = merged.take(column.codes)
    filled = np.count_nonzero(codes >= 0)
    repeats = len(levels) <= filled / 2 or (len(levels) < filled and len(codes) < _FEW_ROWS)
    is_prose = sum(len(level.split()) for level in levels) > _MOST_WORDS * len(levels)
    return "category" if 1 < len(levels) <= MOST_LEVELS and repeats and not is_prose else "ignore"


def features_of(columns: list[Column], categories: set[int], reading: Reading) -> list[Feature]:
    """`categories` are the indices of those columns that name a category."""
    features: list[Feature] = []
    faults = []
    for column in columns:
        name = column.name.removeprefix(FEATURE_PREFIX) or column.key
        if column.index in categories:
            features += _indicators(name, column, reading)
        elif (row := column.first_fault()) is not None:
            faults.append((row, column))
        else:
            features.append(Feature(name, column, column.spelled_numbers if column.is_spelled else None))
    if faults:
        row, column = min(faults, key=lambda fault: fault[0])
        raise _not_a_number(column, row, [column for _, column in faults])
    check_size(8 * len(features) * columns[0].table.n_rows)
    return features


def with_covariates(dataset: Dataset, names: list[str], reading: Reading) -> Dataset:
    """The data with these facts as further features, the same for all of a bag's instances."""
    table = RawTable.of_texts(names, [reading.found.facts[name].texts for name in names])
    table.notation = notation_of([column.spellings for column in table.columns], ",", reading.options.decimal)
    is_category = [reading.found.roles[col.name] == "category" or col.is_text for col in table.columns]
    added = features_of(table.columns, set(np.flatnonzero(is_category).tolist()), reading)
    per_bag = table.matrix([each.column for each in added], None, [each.numbers for each in added])
    bags = dataset.bags
    instances = computed(bags.n_instances, partial(_beside, bags, per_bag.astype(bags.instances.dtype)))
    own = dataset.feature_names or [f"feature {at + 1}" for at in range(bags.n_features)]
    reading.found.feature_columns += [each.column.key for each in added]
    feature_names = tuple(distinct([*own, *(each.name for each in added)]))
    return replace(dataset, bags=bags.with_instances(instances), feature_names=feature_names)


def _beside(bags: Bags, per_bag: np.ndarray, rows: Rows) -> np.ndarray:
    owners = bags.offsets.searchsorted(row_numbers(rows), "right") - 1
    return np.hstack([bags.instances[rows], per_bag[owners]])


def known_levels(column: Column, asked: Request) -> list[str] | None:
    """The levels that this column had in a model's training data, if it was a category there."""
    known = asked.recipe.get("categories", {})
    return next((levels for key, levels in known.items() if key.casefold() == column.key.casefold()), None)


def _indicators(name: str, column: Column, reading: Reading) -> list[Feature]:
    own = sorted(column.spelling_levels[1], key=natural_order)
    levels = known_levels(column, reading.asked) or own
    check_columns(len(levels))
    reading.found.recipe.setdefault("categories", {})[column.key] = levels
    exact, loose = ({key(level): at for at, level in enumerate(levels)} for key in (level_key, class_key))

    def place(text: str) -> int:
        return exact.get(level_key(text), -1 if is_missing(text) else loose.get(class_key(text), -1))

    if unseen := [level for level in own if place(level) < 0 and not is_missing(level)]:
        reading.note(
            f"The model has not seen {listed(map(quoted, unseen))} in {column}, which counts as none of its "
            "categories."
        )
    found = np.array(list(map(place, column.spellings)))
    blank = np.where(np.array(list(map(is_missing, column.spellings))) & (found < 0), np.nan, 0)
    return [Feature(f"{name}={level}", column, blank + (found == at)) for at, level in enumerate(levels)]


def _not_a_number(column: Column, row: int, faulty: list[Column]) -> NeedsChoice:
    cell, notation = column.cell(row), column.table.notation
    if np.isfinite(replace(notation, grouped=True).number(cell)):
        return NeedsChoice(
            f"{column.place(row)} holds {quoted(cell)}, but other numbers have the decimal mark "
            f"{notation.decimal!r}.",
            f"If it groups thousands, give {setting('decimal', notation.decimal)}; otherwise correct it.",
            {"It groups thousands": {"decimal": notation.decimal}},
        )
    if column.is_text and _QUANTITY.fullmatch(cell):
        problem = "which is not a plain number. Remove any unit or sign"
    else:
        mark = "comma" if notation.decimal == "," else "point"
        problem = f"which is not a number with a decimal {mark}. Correct it"
    question = column.offer_to_ignore(f"{column.place(row)} holds {quoted(cell)}, {problem}")
    if (column.is_text or not column.is_fractional) and column.n_values <= MOST_LEVELS:
        question.choices["It is a category"] = {"roles": {column.key: "category"}}
    texts = [other.key for other in faulty if other.is_text]
    if column.is_text and len(texts) > 1:
        question.choices[f"Ignore all {len(texts)} text columns"] = {"roles": dict.fromkeys(texts, "ignore")}
    return question
