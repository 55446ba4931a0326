"""What a fitted model says of bags: one network scores the instances, and another may judge the whole bag."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.markov.explanation import BagExplanation, explain
from mimn_engine.markov.inference import Network
from mimn_engine.markov.potentials import Potential
from mimn_engine.numerics.decisions import following_verdicts
from mimn_engine.results import Prediction


@dataclass(frozen=True, eq=False)
class Parts:
    """Each has a row of weights for each class against the rest; two classes share one."""

    instance: np.ndarray
    whole_bag: np.ndarray | None
    potential: Potential  # as it was trained
    untaught: "Parts | None" = None  # after marks: the parts from before them, whose decision is added

    @classmethod
    def of(cls, weights: np.ndarray, potential: Potential, n_classes: int) -> "Parts":
        """The networks that a snapshot's weights stand for."""
        count = n_classes if n_classes > 2 else 1
        if len(weights) > 2 * count:
            return cls(weights[:1], None, potential, cls(weights[1:2], weights[2:], potential))
        return cls(weights[:count], weights[count:] if len(weights) > count else None, potential)

    def behind(self, taught: np.ndarray, share: float) -> np.ndarray:
        """The weights of a snapshot in which `taught` paints, and this share of its own decision is added."""
        own = (
            [0 * self.instance, self.instance] if self.whole_bag is None else [self.instance, self.whole_bag]
        )
        return np.vstack([taught, *(share * rows for rows in own)])

    def has_whole_bag(self, k: int) -> bool:
        return self.whole_bag is not None and bool(self.whole_bag[k].any())

    def instance_potential(self, k: int) -> Potential:
        """A taught network, or a second one that decides alone, goes by one instance at any bag size."""
        is_alone = self.untaught is not None or not (self.whole_bag is None or self.has_whole_bag(k))
        return self.potential.unnormalised() if is_alone else self.potential

    def predictions(self, bags: Bags, verdicts: np.ndarray | None, shifted: bool) -> list[Prediction]:
        """For each row, with instance labels given the `verdicts`, which are classes, or else its own.

        If `shifted`, a bag whose verdict overrules its instances has their scores moved, so that exactly the
        positive ones are above 0.
        """
        network_under = cache(partial(Network, bags))
        networks = [network_under(self.instance_potential(k)) for k in range(len(self.instance))]
        inferences = list(map(Network.infer, networks, self.instance))
        decisions = np.array([each.decision for each in inferences])
        for k, weights in enumerate(() if self.whole_bag is None else self.whole_bag):
            decisions[k] += networks[k].infer(weights).decision if weights.any() else 0
        if self.untaught is not None:
            decisions += self.untaught.predictions(bags, None, False)[0].decision
        predictions = []
        for k, is_positive in enumerate(_against_the_rest(decisions, verdicts, shifted)):
            scores, decision = inferences[k].ranking.scores, decisions[k]
            if shifted:
                scores = following_verdicts(bags, scores, is_positive, decision, inferences[k].ranking.peaks)
            labels = scores > 0 if shifted else inferences[k].instance_labels(is_positive)
            predictions.append(Prediction(decision, scores, labels.astype(np.int64)))
        return predictions

    def explain(self, bag: Bags, k: int, shifted: bool) -> BagExplanation:
        """Explain a bag under row `k`. What its instances do not account for goes to the count weight."""
        network, weights = Network(bag, self.instance_potential(k)), self.instance[k]
        found, own_scores = self.predictions(bag, None, shifted)[k], network.scores(weights)
        scores, count_weights = found.required_instances()[0], network.cardinality_weights(weights).copy()
        shift = float(scores.max() - own_scores.max())
        has_more = self.has_whole_bag(k) or self.untaught is not None
        if shift or has_more:
            count_weights[1] += found.decision - network.infer(weights, scores).decision
        return explain(scores, network.potential, count_weights, shift, has_more)


def _against_the_rest(decisions: np.ndarray, verdicts: np.ndarray | None, only_winners: bool) -> np.ndarray:
    """Rows × bags: whether the bag counts as being of the row's class."""
    classes = np.arange(len(decisions))[:, None] + (len(decisions) == 1)
    if verdicts is not None:
        return verdicts == classes
    return (decisions > 0) & (decisions == decisions.max(axis=0)) if only_winners else decisions > 0
