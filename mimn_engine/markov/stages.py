"""A whole fit: one network, and where that is not enough, a second one and their combination."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mimn_engine.markov.combining import combine
from mimn_engine.markov.formula import Rule
from mimn_engine.markov.problem import Problem
from mimn_engine.numerics.decisions import bag_maxima, standing_out_cut
from mimn_engine.numerics.roc import area_under_roc
from mimn_engine.progress import stage
from mimn_engine.results import Snapshot

_NEARLY_RIGHT = 0.98  # AUC, on unseen bags
_SAME_INSTANCES = 0.9  # the overlap, as F1, of those above the boundary with those that stand out
_SAME_BAGS = 0.95  # the share of them that their best instance alone would label alike
_FIRST = "Training a network in which instances may add up."
_SECOND = "Training a second network, in which one instance decides."
_LAST = "Combined both networks, with the boundary where instances stand out."


class Stages:
    """`rule` and `new_decisions` are known by the time of the last of `steps`.

    Weights have a row for each class. From the second network on they have twice as many: see `Parts`.
    """

    def __init__(self, problem: Problem, calibrates: bool) -> None:
        self._problem, self._calibrates = problem, calibrates
        self.rule: Rule | None = None
        self.new_decisions: np.ndarray | None = None  # classes × bags, for the calibration

    def steps(self) -> Iterator[Snapshot]:
        for iteration, snapshot in enumerate(self._all_steps()):
            yield replace(snapshot, iteration=iteration)

    def _all_steps(self) -> Iterator[Snapshot]:
        problem, tries_both = self._problem, self._problem.settings.tries_both
        for first in problem.steps():
            if first.stop_reason and (not tries_both or self._is_enough(first.weights)):
                self.rule = self._rule_of(first.weights)
                self.new_decisions = problem.new_decisions(first.weights) if self._calibrates else None
                yield first
                return
            yield replace(first, stop_reason=None, stage=first.stage or _FIRST * tries_both)
        for second in problem.held.steps():
            weights = np.vstack([second.weights, np.zeros_like(second.weights)])
            yield replace(second, weights=weights, stop_reason=None, stage=_SECOND)
        with stage(None, "Combining the networks"):
            last = self._combined(first.weights, second.weights)
        yield last

    def _is_enough(self, weights: np.ndarray) -> bool:
        """Whether it is nearly always right, and its boundary is already where instances stand out."""
        network, bags = self._problem.network, self._problem.network.bags
        for row, objective, rehearsed in zip(
            weights, self._problem.objectives, self._problem.rehearsed, strict=True
        ):
            if (area_under_roc(objective.labels, rehearsed) or 0) < _NEARLY_RIGHT:
                return False
            scores = network.scores(row)
            above, out = scores > 0, scores > standing_out_cut(bags, scores, objective.labels)
            if 2 * np.count_nonzero(above & out) < _SAME_INSTANCES * (above.sum() + out.sum()):
                return False
        return self._rule_of(weights) == "one"

    def _rule_of(self, weights: np.ndarray) -> Rule:
        network = self._problem.network
        inferences = map(network.infer, weights)
        alike = [
            (bag_maxima(network.bags, each.ranking.scores) > 0) == (each.decision > 0) for each in inferences
        ]
        return "one" if np.mean(alike) >= _SAME_BAGS else "many"

    def _combined(self, restrained: np.ndarray, held: np.ndarray) -> Snapshot:
        problem = self._problem
        is_full = problem.settings.calibration == "full"
        refits = (each.full_rehearsals() if is_full else each.rehearsals for each in (problem, problem.held))
        pairs = list(zip(*refits, strict=True))
        parts = [combine(problem, k, restrained[k], held[k], pairs) for k in range(len(held))]
        self.new_decisions = np.array([part.new_decisions for part in parts]) if self._calibrates else None
        rules = {part.rule for part in parts}
        self.rule = rules.pop() if len(rules) == 1 else "both"
        weights = [part.instance_part for part in parts] + [part.whole_bag_part for part in parts]
        hinge, penalty = sum(part.hinge for part in parts), sum(part.penalty for part in parts)
        return Snapshot(0, np.array(weights), hinge, penalty, stop_reason=_LAST)
