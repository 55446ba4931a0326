"""Label sets: a network for each label on shared features, and under MIMN a joint one, which paints.

A bag's decisions blend the two with a ridge fit of the bags' means, for labels that describe a whole bag.
Their probabilities compare across labels. The blend and the automatic kernel are settled for all labels
at once, by short runs that leave some of the training bags out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Ridge

from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import Split
from mimn_engine.markov.combining import width
from mimn_engine.markov.inference import Inference, Network
from mimn_engine.markov.joint import JointNetwork, train_jointly
from mimn_engine.markov.objective import automatic_cost
from mimn_engine.markov.potentials import Potential
from mimn_engine.markov.problem import Problem
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.markov.training import train
from mimn_engine.numerics.calibration import LabelOdds
from mimn_engine.numerics.threads import stoppable
from mimn_engine.progress import stage
from mimn_engine.results import Prediction, Snapshot
from mimn_engine.schema import saved

_ITERATIONS, _QUICK_ITERATIONS = 15, 3  # of the separate networks beside a joint one, and in a short run
_ENOUGH_DECISIONS = 1500  # bags × labels left out, after which the other folds are spared
_LEAD = 0.01  # of the cross-entropy for each label of a bag, by which a curve must win
_JOINT_PENALTY = 0.1
_JOINT_DIRECTIONS = 200  # of a feature map, whose strongest come first
_RIDGE_PENALTY = 0.3  # in units of the total variance of the bags' means
_WIDENING = 1.5  # of the soft RBF, whose features must serve all labels
_SOFT_LIMIT = 4.0  # beyond which the joint network's log-odds grow only logarithmically
_SEPARATE = "Training a network for each label."
_JOINT = "Training all labels jointly, so that they explain each other away."


@saved("label-networks")
@dataclass(frozen=True, eq=False)
class LabelNetworks:
    """The weights of a snapshot."""

    separate: np.ndarray  # a row for each label
    joint: JointNetwork | None = None
    ridge: np.ndarray | None = None  # labels × (w, b), for a bag's mean
    odds: LabelOdds | None = None  # until there are some, each label's own network decides
    # The separate networks' decisions drift and grow as a run goes on. Measured from these, those of a short
    # run and of a long one compare.
    origins: np.ndarray | float = 0.0
    unit: float = 1.0
    soft_limit: float = _SOFT_LIMIT

    def predictions(
        self, bags: Bags, potential: Potential, verdicts: np.ndarray | None, alone: bool
    ) -> list[Prediction]:
        """One for each label, painted within the `verdicts` (bags × labels) or else its own.

        If `alone`, an instance's scores do not depend on its bag's labels.
        """
        network = Network(bags, potential)
        inferences = [network.infer(row) for row in self.separate]
        decisions = np.array([each.decision for each in inferences])
        scores = None if self.joint is None else self.joint.scores(bags.instances)
        if self.odds is not None:
            decisions = self.odds.decisions(self.terms(network, decisions, scores)).T
        chances = expit(decisions) if self.odds is None else self.odds.probabilities(decisions.T).T
        are_present = decisions > 0 if verdicts is None else verdicts.T > 0
        if self.joint is None or scores is None:
            scores = np.array([each.ranking.scores for each in inferences])
            labels = np.array(list(map(Inference.instance_labels, inferences, are_present)))
        elif alone:
            labels = (scores := self.joint.margins(scores, True)) > 0
        else:
            labels = (scores := self.joint.painted(bags, scores, are_present, np.abs(decisions))) > 0
        return [
            Prediction(decisions[k], scores[k], labels[k].astype(np.int64), probabilities=chances[k])
            for k in range(len(decisions))
        ]

    def terms(self, network: Network, decisions: np.ndarray, joint_scores: np.ndarray | None) -> np.ndarray:
        """What is blended, as terms × bags × labels. Sums over bags have long tails, which asinh draws in."""
        terms = [np.arcsinh((decisions - self.origins) / self.unit)]
        if self.joint is not None and joint_scores is not None:
            terms.append(np.arcsinh(self.joint.log_odds(network.bags, joint_scores) / self.soft_limit))
        if self.ridge is not None:
            terms.append(self.ridge[:, :-1] @ network.means.T + self.ridge[:, -1:])
        return np.array(terms).mT


class LabelSetFit:
    """`problem` and `summary` are known at once; `steps` trains. `labels` is bags × labels."""

    def __init__(
        self, bags: Bags, labels: np.ndarray, folds: list[Split], given: MarkovSettings, zero: np.ndarray
    ) -> None:
        def rehearsed(kernel: str, kernel_width: float) -> tuple[float, Problem, LabelOdds]:
            init = "bags" if given.init == "auto" else given.init
            max_iter = given.max_iter or (_ITERATIONS if _paints_jointly(given) else None)
            kernel_width *= _WIDENING if kernel == "soft-rbf" else 1
            settings = replace(given, kernel=kernel, width=kernel_width, init=init, max_iter=max_iter)
            problem = Problem(bags, labels, None, settings, zero, shows_start=given.init == "auto")
            with stage(None, f"Trying a {'straight' if kernel == 'linear' else 'curved'} boundary"):
                terms, judged = _rehearsal(problem, folds)
            odds = LabelOdds.fit(terms, labels[judged], labels.mean(axis=0))
            return odds.cross_entropy(terms, labels[judged]), problem, odds

        is_automatic = given.kernel == "auto"
        straight, self.problem, self._odds = rehearsed(
            "linear" if is_automatic else given.kernel, given.width
        )
        self.summary = "Chose a straight boundary for all labels." if is_automatic else ""
        if is_automatic and folds and straight > _LEAD:
            curved, problem, odds = rehearsed("soft-rbf", 1.0)
            if curved < straight - _LEAD:
                self.problem, self._odds = problem, odds
                self.summary = "Chose a curved boundary (soft RBF) for all labels."
            self.summary += (
                f" Inside the training bags the cross-entropy is {straight:.2f} for a straight one, "
                f"and {curved:.2f} for a curved one."
            )

    def steps(self) -> Iterator[Snapshot]:
        for iteration, snapshot in enumerate(self._all_steps()):
            yield replace(snapshot, iteration=iteration)

    def _all_steps(self) -> Iterator[Snapshot]:
        problem = self.problem
        for step in problem.steps():
            networks = LabelNetworks(step.weights)
            if step.stop_reason:
                networks = _finished(step.weights, problem.decisions(step.weights), problem.labels)
            if step.stop_reason and not _paints_jointly(problem.settings):
                yield replace(step, weights=replace(networks, odds=self._odds))
                return
            stage_name = step.stage or _SEPARATE * _paints_jointly(problem.settings)
            yield replace(step, weights=networks, stop_reason=None, stage=stage_name)
        with stage(None, "Training all labels jointly"):
            *rounds, last = _joint_steps(problem, problem.network.bags, problem.labels)
        for step in rounds:
            yield replace(step, weights=replace(networks, joint=step.weights), stage=_JOINT)
        joint = last.weights.with_cuts(problem.network.bags, problem.labels)
        reason = "Each instance went to the label of its bag that explains it best, or to none."
        ridge = _ridge(problem.network.means, problem.labels)
        networks = replace(networks, joint=joint, ridge=ridge, odds=self._odds)
        yield replace(last, weights=networks, stop_reason=reason)


def _finished(weights: np.ndarray, decisions: np.ndarray, labels: np.ndarray) -> LabelNetworks:
    """From the training bags' decisions (labels × bags), of which a label's share lie above its origin."""
    origins = np.array(list(map(np.quantile, decisions, 1 - labels.mean(axis=0))))[:, None]
    return LabelNetworks(weights, origins=origins, unit=width(decisions - origins) / 2)


def _ridge(means: np.ndarray, labels: np.ndarray) -> np.ndarray:
    means = means.astype(np.float64)
    model = stoppable(Ridge(_RIDGE_PENALTY * (means.var(axis=0).sum() or 1)).fit, means, labels)
    return np.column_stack([np.atleast_2d(model.coef_), model.intercept_])


def _paints_jointly(settings: MarkovSettings) -> bool:
    """Only under MIMN does a bag without a label hold none of its instances."""
    return settings.potential == "mimn"


def _joint_steps(problem: Problem, bags: Bags, labels: np.ndarray) -> list[Snapshot]:
    settings, n_features = problem.settings, bags.n_features
    penalty = _JOINT_PENALTY * automatic_cost(problem.network, settings.norm, settings.kernel) / problem.C
    n_features = n_features if problem.feature_map is None else min(n_features, _JOINT_DIRECTIONS)
    return train_jointly(bags, labels, n_features, penalty)


def _rehearsal(problem: Problem, folds: list[Split]) -> tuple[np.ndarray, np.ndarray]:
    """`LabelNetworks.terms` of bags that short runs left out, and which bags those are.

    Without folds they are the training bags.
    """
    bags, labels, settings = problem.network.bags, problem.labels, problem.settings
    quick = MarkovSettings(
        optimizer="bgd" if settings.solver.minimises else settings.optimizer,
        kernel=settings.kernel,
        init="bags" if settings.init == "random" else settings.init,
        max_iter=_QUICK_ITERATIONS,
    )
    terms, judged = [], []
    for seen, unseen in folds or [(np.arange(len(bags)),) * 2]:
        # A label of one bag, or of one patient, cannot be left out.
        objectives = [
            each.without(unseen) if folds and np.ptp(each.labels[seen]) else each
            for each in problem.objectives
        ]
        *_, last = train(objectives, quick)
        decisions, new = problem.decisions(last.weights), bags[unseen]
        networks, joint_scores = _finished(last.weights, decisions[:, seen], labels[seen]), None
        if _paints_jointly(settings):
            joint = _joint_steps(problem, bags[seen], labels[seen])[-1].weights
            networks = replace(networks, joint=joint, ridge=_ridge(problem.network.means[seen], labels[seen]))
            joint_scores = joint.scores(new.instances)
        terms.append(networks.terms(Network(new, problem.potential), decisions[:, unseen], joint_scores))
        judged.append(unseen)
        if sum(map(len, judged)) * labels.shape[1] >= _ENOUGH_DECISIONS and settings.calibration != "full":
            break
    return np.concatenate(terms, axis=1), np.concatenate(judged)
