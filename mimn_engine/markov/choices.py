"""The automatic start and kernel: the plainest, unless another does better inside the training bags."""

from dataclasses import replace

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.markov.problem import Problem
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.numerics.decisions import prediction_from, standing_out_cut
from mimn_engine.numerics.feature_map import FeatureMap
from mimn_engine.numerics.roc import bag_auc
from mimn_engine.numerics.sampling import by_class_in_turn, sample_instances
from mimn_engine.progress import stage
from mimn_engine.teaching.boundary import Boundary
from mimn_engine.teaching.opinion import Opinion

_CURVED = "soft-rbf"
_LEAD = 0.01  # of AUC, by which the less plain must win
_LEAD_ON_MARKS = 0.1  # likewise, of the instances' F measure
_NEARLY_RIGHT = 0.96
_FEWEST_TO_JUDGE = 30  # bags, below which no AUC shows that a line is mediocre
_FEWEST_FOR_RARE = 20  # instances in the median bag
_MOST_BAGS, _MOST_INSTANCES, _MOST_VALUES = 4000, 50_000, 30_000_000  # on which a curve is tried


def choose(
    bags: Bags,
    labels: np.ndarray,
    groups: np.ndarray | None,
    given: MarkovSettings,
    zero: np.ndarray,
    marks: np.ndarray | None = None,
) -> tuple[Problem, str]:
    """The problem to train, and what was chosen for it and why, in words."""
    settings = replace(
        given,
        kernel="linear" if given.kernel == "auto" else given.kernel,
        init="bags" if given.init == "auto" else given.init,
        cardinality="both" if given.tries_both else given.cardinality,
    )
    plainest = problem = Problem(bags, labels, groups, settings, zero, shows_start=given.init == "auto")
    if given.init == "auto" and settings.kernel == "linear" and np.median(bags.sizes) >= _FEWEST_FOR_RARE:
        with stage(None, "Looking for rare instances"):
            to_beat, rare = _auc(plainest.rehearsed, labels) + _LEAD, plainest.starting_from("rare")
            problem = rare if to_beat < 1 and _auc(rare.rehearsed, labels) > to_beat else plainest
    chosen, sentence = _straight_or_curved(problem, settings) if given.kernel == "auto" else (problem, "")
    may_curve = given.kernel == "auto" and chosen is problem and not problem.network.has_few_bags
    if marks is not None and may_curve and _needs_curve(problem, curved := _curved(settings), marks):
        chosen = Problem(bags, labels, groups, curved, zero, problem.shows_start)
        sentence = "Chose a curved boundary (soft RBF), as no straight one can follow the marks."
    if given.init == "auto" and chosen.settings.init == "rare":
        sentence += " It starts from a few rare instances in each positive bag."
    return chosen, sentence.strip()


def _straight_or_curved(line: Problem, settings: MarkovSettings) -> tuple[Problem, str]:
    with stage(None, "Trying a straight boundary"):
        straight = _auc(line.rehearsed, line.labels)
        if straight + _lead_over(line, straight) < 1:
            straight = _best_auc(line)
    if straight + _lead_over(line, straight) >= 1:
        return line, f"Chose a straight boundary: inside the training bags its AUC is {straight:.2f} already."
    with stage(None, "Trying a curved boundary"):
        chosen, bags = _affordable(line)
        labels, groups = line.labels[chosen], None if line.groups is None else line.groups[chosen]
        settings = _curved(settings)
        curve = Problem(bags, labels, groups, settings, line.zero, line.shows_start)
        straight, curved = _best_auc(line, chosen), _best_auc(curve)
    evidence = "inside the training bags its AUC is {:.2f}, against {:.2f} for a {} one."
    if curved <= straight + _lead_over(line, straight):
        return line, "Chose a straight boundary: " + evidence.format(straight, curved, "curved")
    if bags is not line.bags:
        curve = Problem(line.bags, line.labels, line.groups, settings, line.zero, line.shows_start)
    return curve, "Chose a curved boundary (soft RBF): " + evidence.format(curved, straight, "straight")


def _curved(settings: MarkovSettings) -> MarkovSettings:
    return replace(settings, kernel=_CURVED, width=1.0)


def _needs_curve(line: Problem, curved: MarkovSettings, marks: np.ndarray) -> bool:
    """As when the concept lies between the background and what travels with it."""
    bags, scores = line.bags, line.network.scores(line.rehearsals[0].weights[0])
    opinion = Opinion(bags, line.labels, marks, scores - standing_out_cut(bags, scores, line.labels))
    points = bags.instances[opinion.sample.rows]
    if (to_beat := Boundary.fit(points, opinion).merit + _LEAD_ON_MARKS) >= 1:
        return False
    mapped = FeatureMap.fit(bags, curved, line.zero).for_training(Bags.from_sizes(points, [len(points)]))
    return Boundary.fit(mapped.instances, opinion).merit > to_beat


def _lead_over(line: Problem, straight: float) -> float:
    """By how much a curve must beat a line that has this AUC."""
    if straight >= _NEARLY_RIGHT:  # it has found the concept, and a lone network labels best with a line
        is_lone = not (line.settings.tries_both and line.network.has_few_bags) or line.settings.init == "rare"
        return 2 * _LEAD if is_lone else _LEAD / 2
    # With few bags per feature a tie is mostly noise, and a mediocre line is seldom the better on new bags.
    is_doubtful = line.network.has_few_bags and line.settings.init != "rare"
    return -_LEAD if is_doubtful and len(line.labels) >= _FEWEST_TO_JUDGE else _LEAD


def _best_auc(problem: Problem, chosen: np.ndarray | slice = np.s_[:]) -> float:
    """On these bags, of the better of the networks that the fit may train."""
    variants = [problem, problem.held] if problem.settings.tries_both else [problem]
    return max(_auc(each.rehearsed[:, chosen], problem.labels[chosen]) for each in variants)


def _auc(decisions: np.ndarray, labels: np.ndarray) -> float:
    return bag_auc(labels, prediction_from(decisions.T).ranking_scores) or 0.0


def _affordable(line: Problem) -> tuple[np.ndarray, Bags]:
    """The indices of some bags, and those bags with some of their instances; all, unless that is too many."""
    bags, limit = line.bags, min(_MOST_INSTANCES, _MOST_VALUES // line.bags.n_features)
    if len(bags) <= _MOST_BAGS and bags.n_instances <= limit:
        return np.arange(len(bags)), bags
    rng = np.random.default_rng(line.settings.random_state)
    chosen = by_class_in_turn(line.labels, _MOST_BAGS, rng)
    rows = sample_instances(bags, chosen, max(limit, len(chosen)), rng)
    return chosen, Bags(bags.instances[rows], np.append(rows.searchsorted(bags.starts[chosen]), [len(rows)]))
