"""Columns that give the label away: an exact copy is left out, and a near one is a question."""

import math

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import FEATURE_ROLES
from mimn_engine.data.questions import NeedsChoice, column_title, listed, role_setting
from mimn_engine.data.readers.bag_facts.bag_features import has_single_rows
from mimn_engine.data.readers.bag_facts.near_copies import CopyTest, telling_features
from mimn_engine.data.readers.bag_facts.targets import class_views
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.reading import Reading
from mimn_engine.progress import report


def leave_out_giveaways(dataset: Dataset, reading: Reading) -> None:
    """Give them the role "ignore", or ask. Data that follows a precedent has its features already."""
    if dataset.labels is None or reading.asked.precedent:
        return
    found, columns = reading.found, reading.found.feature_columns
    suspects = [name for name in dict.fromkeys(columns) if name not in found.roles]
    facts = {name: found.facts[name] for name in suspects if name in found.facts}
    errors, varying = dict.fromkeys(facts, math.inf), set()
    for classes in class_views(dataset):
        test = CopyTest(classes, dataset.groups, len(facts))
        for name, fact in facts.items():
            report()
            errors[name] = min(errors[name], _errors(fact, test, dataset))
        for at in telling_features(dataset.bags, classes, dataset.groups):
            # One rare level among many is a concept to find. In an annotation, the background tells.
            if at == _commonest_level(columns[at], columns, dataset):
                varying.add(columns[at])
    exact = [name for name in facts if errors[name] == 0]
    near = [name for name in suspects if name in varying or 0 < errors.get(name, 0) < math.inf]
    others = {name for name in columns if found.roles.get(name, "feature") in FEATURE_ROLES} - {*exact, *near}
    if not others:  # with nothing else to learn from, that is the task
        return
    if near:
        n_values = len(np.unique(dataset.bags.instances[:, columns.index(near[0])], equal_nan=True))
        is_flag = near[0] in varying and n_values <= 3  # yes, no and blank
        raise _what_are(near, may_be_truth=is_flag and len(near) == 1 and found.has_table)
    if exact:
        found.roles |= dict.fromkeys(exact, "ignore")
        reading.note(
            f"Left out, as the label can be read straight from it: {listed(map(column_title, exact))}. "
            f"To use it all the same, give {role_setting(exact[0], 'feature')}."
        )


def _commonest_level(name: str, columns: list[str], dataset: Dataset) -> int:
    """The feature of a category that is most often 1, or else the column's only feature."""
    features = [at for at, column in enumerate(columns) if column == name]
    return features[int(np.nansum(dataset.bags.instances[:, features], axis=0).argmax())]


def _errors(fact: Fact, test: CopyTest, dataset: Dataset) -> float:
    levels, names = fact.as_classes()
    values = np.array([*names, math.nan], float)[levels] if fact.are_numbers else None
    if values is None or len(names) <= 2:
        errors = min(test.of_levels(levels), test.of_levels(1 * (levels < 0)))
    elif not has_single_rows(dataset.bags):
        errors = test.of_numbers(values)
    else:  # in a plain table, one measurement may well tell two species apart
        errors = math.inf if _has_valley(values, test.classes) else test.of_numbers(values, share=0)
    if dataset.target.is_numbers and len(names) == 2:  # a flag may have been cut from the number
        errors = min(
            errors, CopyTest(levels.clip(0), dataset.groups).of_numbers(dataset.required_labels(), 0)
        )
    return errors


def _has_valley(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether the sorted values thin out where classes meet, as they do not around a mere cut."""
    order = np.lexsort((classes, values))[: np.count_nonzero(~np.isnan(values))]
    for border in np.flatnonzero(np.diff(classes[order])).tolist()[: classes.max() + 1]:
        reach = min(border, len(order) - border - 2, len(order) // 4) // 3
        below, across, above = np.diff(
            values[order[border + np.array([-3, -1, 1, 3]) * reach + [0, 0, 1, 1]]]
        )
        if min(below, above) > 0 and across > 2 * max(below, above):
            return True
    return False


def _what_are(names: list[str], may_be_truth: bool) -> NeedsChoice:
    answers = {"It is the true instance label": "instance_label"} if may_be_truth else {}
    answers |= {"Leave it out": "ignore", "It is a feature": "feature"}
    first, *others = answers.values()
    return NeedsChoice(
        f"The label of nearly every bag can be read from {listed(map(column_title, names))}. If that is an "
        "annotation, or a counter in a table sorted by class, a model would learn nothing else.",
        f"Give {role_setting(names[0], first)}, or the role {' or '.join(map(repr, others))}.",
        {text: {"roles": dict.fromkeys(names, role)} for text, role in answers.items()},
    )
