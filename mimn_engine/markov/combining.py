"""One model from two networks: one in which many instances add up, and one in which a single one decides.

Either alone paints badly. The first leaves its boundary among the negative bags' instances, and the second
puts it above all but the surest positive one. So instances are scored along a blend of their directions, and
the boundary goes where they stand out from the negative bags. All is judged on the rehearsals' unseen bags.
"""

from dataclasses import dataclass

import numpy as np

from mimn_engine.markov.directions import mean_difference
from mimn_engine.markov.formula import Rule
from mimn_engine.markov.inference import Network
from mimn_engine.markov.problem import Problem, Rehearsal
from mimn_engine.markov.starts import FINE_MULTIPLES, best_multiple
from mimn_engine.numerics.calibration import even_odds_point
from mimn_engine.numerics.chunks import row_chunks
from mimn_engine.numerics.decisions import bag_maxima, standing_out_cut
from mimn_engine.numerics.roc import area_under_roc

_SAMPLE = 3000  # instances, on which scores are standardised
_AUC_UNIT = 0.03  # a direction that is so much worse than the best has 1/e of its share
# The weight of the whole bag's decision, beside 1 for that of its instances, with each on a like scale.
_WHOLE_BAG_WEIGHTS: dict[Rule, float] = {"one": 0.0, "both": 1.5, "many": 4.0}
# A part leads if it misranks at most this share of the pairs of bags that the other does. Ties favour one.
_CLEARLY, _TIE = 0.7, 0.002

Pair = tuple[Rehearsal, Rehearsal]  # on the same bags: with restrained count weights, and with held ones


@dataclass(frozen=True, eq=False)
class Combination:
    """The combined model of one class against the rest. A bag's decision is the sum of its two parts'."""

    instance_part: np.ndarray  # the weights of the network that scores and paints
    whole_bag_part: np.ndarray  # a multiple of the restrained network's; zero where one instance decides
    hinge: float
    penalty: float
    new_decisions: np.ndarray  # about what it would decide if the training bags were new
    rule: Rule


def combine(
    problem: Problem, k: int, restrained: np.ndarray, held: np.ndarray, refits: list[Pair]
) -> Combination:
    """From the trained weights for objective `k` of `problem` and of `problem.held`.

    `refits` give the new decisions, and nothing else depends on them.
    """
    bags, objective = problem.network.bags, problem.held.objectives[k]
    labels, network, blend = objective.labels, objective.network, _Blend(problem, k)
    rehearsed = blend.unseen(pairs := list(zip(problem.rehearsals, problem.held.rehearsals, strict=True)))
    merits = np.array([_auc(labels, bag_maxima(bags, column)) for column in rehearsed.scores.T])
    shares = np.exp((merits - merits.max()) / _AUC_UNIT)
    cut = standing_out_cut(bags, rehearsed.blended(shares), labels)

    weights = np.zeros(network.n_weights)
    # The rehearsals have a say too: their mean is steadier than one fit.
    members = blend.members(restrained, held, np.empty(0, np.intp)) + rehearsed.members.sum(axis=0) / 2
    weights[:-2] = blend.direction(members, shares)
    weights[-3] -= cut

    def by_instances(unseen: "_Unseen", network: Network) -> np.ndarray:
        return network.infer(weights, unseen.blended(shares) - cut).decision

    aucs = _auc(labels, bag_maxima(bags, rehearsed.blended(shares))), _auc(labels, rehearsed.whole_bags)
    if (rule := _rule(*aucs)) != "one":
        network = problem.network  # or the sum over a huge bag would drown the other part
    weights[-2] = even_odds_point(by_instances(rehearsed, network), labels)
    own, whole = network.infer(weights).decision, problem.network.infer(restrained).decision
    weight = _WHOLE_BAG_WEIGHTS[rule] * width(own)
    decisions = own + weight / width(whole) * whole
    multiple = best_multiple(objective, weights, decisions, FINE_MULTIPLES)[1]
    refitted = rehearsed if refits == pairs else blend.unseen(refits)
    return Combination(
        multiple * weights,
        multiple * weight / width(whole) * restrained,
        objective.hinge(multiple * decisions),
        float(objective.penalty(multiple * weights)),
        multiple * (by_instances(refitted, network) + weight * refitted.whole_bags),
        rule,
    )


def _rule(by_instances: float, by_whole_bags: float) -> Rule:
    """From the AUC of the bags' best instances, and that of the restrained network."""
    if 1 - by_instances <= _CLEARLY * (1 - by_whole_bags) + _TIE:
        return "one"
    return "many" if 1 - by_whole_bags < _CLEARLY * (1 - by_instances) else "both"


@dataclass(frozen=True, eq=False)
class _Unseen:
    """What rehearsals say of the bags that they judge, each on its own standard scale."""

    scores: np.ndarray  # instances × members
    whole_bags: np.ndarray  # the restrained network's decisions
    members: np.ndarray  # of each rehearsal, as from `_Blend.members`
    rows: list[np.ndarray]  # that each judges
    correlations: list[np.ndarray]  # between its members' scores

    def blended(self, shares: np.ndarray) -> np.ndarray:
        scores = self.scores @ shares.astype(self.scores.dtype)
        for rows, correlations in zip(self.rows, self.correlations, strict=True):
            scores[rows] /= np.sqrt(max(shares @ correlations @ shares, 0)) or 1
        return scores


class _Blend:
    """The members are the two networks' directions, and the plain difference between the classes' means."""

    def __init__(self, problem: Problem, k: int) -> None:
        self._bags, self._objective, self._k = problem.network.bags, problem.objectives[k], k
        # Evenly spaced rows could all fall on the same pixel of equal-sized images.
        count = self._bags.n_instances
        rows = np.random.default_rng(0).choice(count, min(count, _SAMPLE), replace=False)
        self._sample = self._bags.instances[np.sort(rows)]

    def members(self, restrained: np.ndarray, held: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        """(w, b) of each as a column, for scores with a mean of 0 and a variance of 1."""
        d = self._bags.n_features
        return self._standardised(
            np.column_stack([restrained[:d], held[:d], mean_difference(self._objective.without(hidden))])
        )

    def direction(self, members: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """(w, b) of their blend, likewise."""
        return self._standardised(members[:-1] @ shares[:, None])[:, 0]

    def unseen(self, pairs: list[Pair]) -> _Unseen:
        bags = self._bags
        scores, whole_bags = np.empty((bags.n_instances, 3), bags.instances.dtype), np.empty(len(bags))
        all_members, all_rows, correlations = [], [], []
        for restrained, held in pairs:
            members = self.members(restrained.weights[self._k], held.weights[self._k], restrained.hidden)
            all_members.append(members)
            all_rows.append(rows := bags.rows_of(restrained.judged))
            for chunk in row_chunks(len(rows), bags.n_features):
                scores[rows[chunk]] = _scores(bags.instances[rows[chunk]], members)
            correlations.append(np.cov(_scores(self._sample, members).T, bias=True))
            decisions = restrained.decisions[self._k]
            whole_bags[restrained.judged] = decisions[restrained.judged] / width(decisions)
        return _Unseen(scores, whole_bags, np.array(all_members), all_rows, correlations)

    def _standardised(self, directions: np.ndarray) -> np.ndarray:
        scores = self._sample @ directions.astype(self._sample.dtype)
        spreads = [_spread(column) for column in scores.T]
        return np.vstack([directions, -scores.mean(axis=0, dtype=np.float64)]) / spreads


def _scores(instances: np.ndarray, members: np.ndarray) -> np.ndarray:
    members = members.astype(instances.dtype)
    return instances @ members[:-1] + members[-1]


def _spread(values: np.ndarray) -> float:
    """The standard deviation, or 1 where they differ by no more than rounding."""
    spread = float(values.std(dtype=np.float64))
    return spread if spread > 1e-6 * np.abs(values).max() else 1.0


def width(decisions: np.ndarray) -> float:
    """Their scale, which neither a few huge bags nor one answer for all bags can make extreme."""
    low, middle, high = np.quantile(decisions, [0.1, 0.5, 0.9])
    return float(max(high - low, abs(middle) / 2)) or 1.0


def _auc(labels: np.ndarray, decisions: np.ndarray) -> float:
    area = area_under_roc(labels, decisions)
    return 0.5 if area is None else area
