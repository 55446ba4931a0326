"""Concept or distribution? Take away the instances that look like the concept, and see what is left."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mimn_engine.auto.blend import mean_auc
from mimn_engine.auto.kernel_bank import KernelBank
from mimn_engine.auto.members import DEFAULT_PAINTER, KERNEL_MEMBERS, MARKOV_MEMBERS, MemberResult
from mimn_engine.data.bags import Bags
from mimn_engine.data.lazy_matrix import Selection
from mimn_engine.data.matrices import is_large
from mimn_engine.data.splits import Split
from mimn_engine.numerics.decisions import best_instances
from mimn_engine.numerics.kernel_ridge import fit_ridge

_PROBE = "meanmin"
_STANDARD_ERRORS = 3.75  # above chance; on noise, the best of the members passes 3 about one time in twelve
_CONCEPT_BELOW, _DISTRIBUTION_ABOVE = 0.45, 0.75  # the share of the lead over chance that is left
_RATIO_AS_GOOD = 0.9  # RMIMN's lead over chance, as a share of MIMN's
_TIE = 0.005  # of AUC
_NEARLY_RIGHT = 0.98
_NAMED_MEMBERS = 3
_FINDINGS = {
    "concept": "It looks like a concept problem, in which a few instances decide",
    "distribution": "It looks like a distribution problem, in which the whole bag tells",
    "mixed": "It lies between a concept and a distribution problem",
}


def diagnose(
    bags: Bags,
    labels: np.ndarray,
    folds: list[Split],
    aucs: Mapping[str, float],
    instance_scores: Mapping[str, np.ndarray],
    rng: np.random.Generator,
) -> tuple[str, str]:
    """The kind of problem, and a sentence with the evidence. `instance_scores` are held-out networks'."""
    if not folds:
        return "unclear", "Without it, a concept cannot be told from a distribution problem."
    best = max(aucs.values())
    if not _beats_chance(best, labels):
        return "unclear", "These bags show too little signal to tell a concept from a distribution problem."
    if np.median(bags.sizes) < 2:
        return "unclear", "Most bags hold one instance, so a concept and a distribution are the same thing."
    finder, by_ratio = (_best_network(aucs, potential) for potential in ("mimn", "rmimn"))
    ratio = f"asking whether half of a bag is positive gives an AUC of {aucs[by_ratio]:.2f}"
    if aucs[by_ratio] >= best - 2 * _TIE:
        return "distribution", f"{_FINDINGS['distribution']}: {ratio}."
    remaining = _auc_without_concept(bags, labels, instance_scores[finder], folds, rng)
    removal = f"without each bag's most positive instances the AUC is {remaining:.2f}"
    left = (remaining - 0.5) / (best - 0.5)
    if left < _CONCEPT_BELOW and aucs[by_ratio] - 0.5 >= _RATIO_AS_GOOD * (aucs[finder] - 0.5):
        return "mixed", f"{_FINDINGS['mixed']}: {removal}, but {ratio}."
    kind = "concept" if left < _CONCEPT_BELOW else "distribution" if left > _DISTRIBUTION_ABOVE else "mixed"
    return kind, f"{_FINDINGS[kind]}: {removal}."


def best_painter(aucs: Mapping[str, float], rule: str | None) -> str:
    """The default network, whose `rule` is given, unless negative bags hold positives, as a ratio allows."""
    by_ratio = _best_network(aucs, "rmimn")
    return by_ratio if rule == "many" and aucs[by_ratio] >= _NEARLY_RIGHT else DEFAULT_PAINTER


def _best_network(aucs: Mapping[str, float], potential: str) -> str:
    """The best Markov member with this potential. Near ties go to the linear one."""
    names = [name for name, each in MARKOV_MEMBERS.items() if name in aucs and each["potential"] == potential]
    best = max(aucs[name] for name in names)
    return next(name for name in names if aucs[name] >= best - _TIE)


def _auc_without_concept(
    bags: Bags, labels: np.ndarray, instance_scores: np.ndarray, folds: list[Split], rng: np.random.Generator
) -> float:
    """The inner AUC of mean-min once each bag has lost its best instance and all that score above 0."""
    lost = instance_scores > 0
    lost[best_instances(bags, instance_scores)] = True
    if lost.all():
        return 0.5
    # Random instances of any bag fill the gaps, or the bags' new sizes would give the labels away.
    rows = np.arange(bags.n_instances)
    rows[lost] = rng.choice(rows[~lost], lost.sum())
    rest: Any = Selection(bags.instances, rows) if is_large(bags.instances) else bags.instances[rows]
    ((_, kernel),) = KernelBank(bags.with_instances(rest), rng).kernels(None, [_PROBE])
    indicators = np.eye(labels.max() + 1)[labels]
    return mean_auc(fit_ridge(kernel, indicators, KERNEL_MEMBERS[_PROBE].penalty, folds)[1], labels)


def _beats_chance(auc: float, labels: np.ndarray) -> bool:
    counts = np.bincount(labels)
    variances = (len(labels) + 1) / (12 * counts * (len(labels) - counts))  # of Mann and Whitney's statistic
    error = np.sqrt(variances.mean() / (len(counts) - 1))
    return bool(auc > 0.5 + _STANDARD_ERRORS * error)


def describe_choice(members: Mapping[str, MemberResult], n_folds: int) -> str:
    if not n_folds:
        return f"With too few bags or groups for cross-validation, all {len(members)} members count equally."
    used = sorted((member for member in members.values() if member.weight), key=lambda member: -member.weight)
    parts = [f"{member.title} ({member.weight:.0%})" for member in used[:_NAMED_MEMBERS]]
    if rest := len(used) - len(parts):
        parts.append(f"{rest} more")
    chosen = parts[0] if len(parts) == 1 else f"a blend of {', '.join(parts[:-1])} and {parts[-1]}"
    sentence = f"Chose {chosen} by {n_folds}-fold cross-validation inside the training bags."
    best = max(members.values(), key=lambda member: member.auc or 0)
    if best.auc is None:
        return sentence
    return f"{sentence} The best member alone was {best.title}, with an inner AUC of {best.auc:.2f}."
