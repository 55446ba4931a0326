"""All that is settled before training: the features, the potential, C and the length of the run."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile, islice, tee

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import stratified_folds
from mimn_engine.markov.inference import Network
from mimn_engine.markov.objective import Objective, automatic_cost
from mimn_engine.markov.potentials import SIZE_POWERS, Potential
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.markov.training import train
from mimn_engine.numerics.class_weights import class_weights, two_class_targets
from mimn_engine.numerics.feature_map import FeatureMap
from mimn_engine.results import Snapshot

_LONG_RUN, _SHORT_RUN = 200, 30
_QUICK_FOLDS, _FULL_FOLDS = 3, 5
_QUICK_ITERATIONS = {"bags": 6, "data": 12, "rare": 30}  # by the start, of which some have further to go
# Values × iterations of a run from a fitted start, and of a rehearsal for each class. Larger data gets fewer.
_WORK, _QUICK_WORK = 2_000_000_000, 500_000_000
_PASSES_PER_REFIT = 10  # over the data, in an iteration that solves a whole SVM


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """A run that stands in for the real one, to show how that would treat new bags."""

    weights: np.ndarray  # a row for each objective
    decisions: np.ndarray  # objectives × all the bags
    judged: np.ndarray  # the bags for which it speaks
    hidden: np.ndarray  # those that it did not learn from: the same, or none


def judged_decisions(rehearsals: list[Rehearsal]) -> np.ndarray:
    """Objectives × bags, each from the rehearsal that speaks for it."""
    decisions = np.empty_like(rehearsals[0].decisions)
    for each in rehearsals:
        decisions[:, each.judged] = each.decisions[:, each.judged]
    return decisions


class Problem:
    """`settings` has no automatic kernel or start. `zero` is where scaling has put the all-zero instance.

    Of label sets, only `steps` and `decisions` are of use. With `shows_start`, the run's first snapshots
    are the search for its start.
    """

    def __init__(
        self,
        bags: Bags,
        labels: np.ndarray,
        groups: np.ndarray | None,
        settings: MarkovSettings,
        zero: np.ndarray,
        shows_start: bool = False,
    ) -> None:
        self.shows_start = shows_start
        self.bags, self.labels, self.groups, self.zero = bags, labels, groups, zero
        typical_size = float(np.exp(np.log(bags.sizes).mean()))
        self.potential = Potential(
            settings.potential,
            float(settings.rho),
            int(settings.kappa),
            SIZE_POWERS[settings.normalize],
            typical_size,
        )
        is_linear = settings.kernel == "linear"
        self.feature_map = None if is_linear else FeatureMap.fit(bags, settings, zero, settings.degree)
        self.network = Network(
            self.feature_map.for_training(bags) if self.feature_map else bags, self.potential
        )
        self.C = float(settings.C or automatic_cost(self.network, settings.norm, settings.kernel))
        self._begun: Iterator[Snapshot] | None = None
        limit, self._at_limit = _iteration_limit(self.network, settings)
        self.settings = replace(settings, max_iter=limit)
        targets = two_class_targets(labels)
        self.objectives = [objective_of(self.network, target, settings, self.C) for target in targets]

    def steps(self) -> Iterator[Snapshot]:
        """The run itself. If the rehearsal was its beginning, that is not done again."""
        return self._begun or train(self.objectives, self.settings, self._at_limit, self.shows_start)

    def starting_from(self, init: str) -> "Problem":
        return self._variant(replace(self.settings, init=init))

    @cached_property
    def held(self) -> "Problem":
        """The same features with the count weights held at zero, so that one instance makes a bag."""
        other = self._variant(replace(self.settings, cardinality="held"))
        other.potential, other.shows_start = self.potential.unnormalised(), False
        other.network = self.network.under(other.potential)
        other.objectives = [
            objective_of(other.network, objective.labels, other.settings, self.C)
            for objective in self.objectives
        ]
        return other

    def _variant(self, settings: MarkovSettings) -> "Problem":
        other = copy.copy(self)
        other.settings, other._begun = settings, None
        for cached in ("rehearsals", "held"):
            vars(other).pop(cached, None)
        return other

    def new_decisions(self, weights: np.ndarray) -> np.ndarray:
        """Models × bags: about what the trained `weights` would decide if the training bags were new."""
        if self.settings.calibration == "full":
            return judged_decisions(self.full_rehearsals())
        return self.rehearsed if self.network.has_few_bags else self.decisions(weights)

    @property
    def rehearsed(self) -> np.ndarray:
        """The same before training."""
        return judged_decisions(self.rehearsals)

    def full_rehearsals(self) -> list[Rehearsal]:
        return self._left_out(self.settings, _FULL_FOLDS)

    @cached_property
    def rehearsals(self) -> list[Rehearsal]:
        """Short runs on the same objective, which between them judge every bag."""
        settings, work = self.settings, self.network.bags.instances.size * len(self.objectives)
        work *= 1 if settings.solver.minimises else _PASSES_PER_REFIT
        # A rare class is fitted too closely long after the bags as a whole have become ample.
        in_sample = self.network.is_ample(np.bincount(self.labels).min())
        init = "bags" if settings.init == "random" else settings.init
        iterations = _QUICK_ITERATIONS[init] if self.network.has_few_bags else _SHORT_RUN
        quick = MarkovSettings(
            optimizer="bgd" if settings.solver.minimises else settings.optimizer,
            kernel=settings.kernel,
            init=init,
            max_iter=int(np.clip(_QUICK_WORK // work, 2, iterations)),
        )
        if not in_sample:
            return self._left_out(quick, _QUICK_FOLDS)
        if (
            settings.solver.descends
            and settings.step is None
            and settings.init == init
            and settings.max_iter == _iteration_limit(self.network, replace(settings, max_iter=None))[0]
        ):
            self._begun, beginning = tee(self.steps())
            descent = islice(dropwhile(lambda step: step.stage, beginning), quick.max_iter)
            last = min(descent, key=lambda step: step.loss)
        else:
            *_, last = train(self.objectives, quick)
        every = np.arange(len(self.labels))
        return [Rehearsal(last.weights, self.decisions(last.weights), every, every[:0])]

    def _left_out(self, settings: MarkovSettings, n_folds: int) -> list[Rehearsal]:
        labels, rehearsals = self.labels, []
        for seen, unseen in stratified_folds(labels, n_folds, self.groups, self.settings.random_state):
            if len(unseen):
                # A class of one bag, or of one patient, cannot be left out.
                hidden = unseen if len(np.unique(labels[seen])) > labels.max() else unseen[:0]
                *_, last = train([objective.without(hidden) for objective in self.objectives], settings)
                rehearsals.append(Rehearsal(last.weights, self.decisions(last.weights), unseen, hidden))
        return rehearsals

    def decisions(self, weights: np.ndarray) -> np.ndarray:
        """Models × bags."""
        return np.array([self.network.infer(row).decision for row in weights])


def _iteration_limit(network: Network, settings: MarkovSettings) -> tuple[int, str]:
    """The most iterations of a run, and its stop reason there if the limit is below the usual one."""
    if settings.max_iter or settings.init not in ("bags", "rare") or not settings.solver.descends:
        return settings.max_iter or _LONG_RUN, ""
    # From a good start, a long descent on few bags only fits their noise, and on large data gains little.
    if network.has_few_bags:
        return _SHORT_RUN, f"Reached the limit of {_SHORT_RUN} iterations for few bags."
    limit = int(np.clip(_WORK // network.bags.instances.size, _SHORT_RUN, _LONG_RUN))
    return limit, f"Reached the limit of {limit} iterations for large data." if limit < _LONG_RUN else ""


def objective_of(network: Network, labels: np.ndarray, settings: MarkovSettings, C: float) -> Objective:
    labels = np.asarray(labels, dtype=np.int64)
    costs = class_weights(labels, settings.class_weight)
    return Objective(network, labels, costs, C, settings.norm, settings.count_treatment)
