"""The automatic method for label sets, whose labels share the members and their weights."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit
from sklearn.base import clone

from mimn_engine.auto.members import DEFAULT_PAINTER
from mimn_engine.auto.mixture import Mixed, Mixture, mix
from mimn_engine.auto.refitted import Network
from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import Split
from mimn_engine.markov.estimator import MIMNClassifier
from mimn_engine.neural.estimator import AttentionClassifier
from mimn_engine.numerics.calibration import LabelOdds
from mimn_engine.progress import stage
from mimn_engine.results import Prediction
from mimn_engine.schema import saved


@saved("label-mixture")
@dataclass(frozen=True, eq=False)
class LabelMixture:
    mixture: Mixture  # of each label's probability
    networks: dict[str, Network]
    odds: LabelOdds

    @classmethod
    def fit(
        cls,
        bags: Bags,
        labels: np.ndarray,
        groups: np.ndarray | None,
        chosen: np.ndarray,
        folds: list[Split],
        rng: np.random.Generator,
    ) -> tuple["LabelMixture", Mixed]:
        """The networks learn from all bags, and the rest from the `chosen` ones, which `folds` divide."""
        seed = int(rng.integers(2**30))
        matrix = _padded(labels)
        networks: dict[str, Network] = {
            DEFAULT_PAINTER: MIMNClassifier(scaling="none", random_state=seed),
            "attention": AttentionClassifier(init="random", scaling="none", random_state=seed),
        }
        with stage(0.0, "Training the networks"):
            for network in networks.values():
                network.fit(bags, matrix, groups)

        def refitted(network: Network, seen: np.ndarray, unseen: np.ndarray) -> np.ndarray:
            if folds:
                rows = chosen[seen]
                network = clone(network).fit(
                    bags[rows], matrix[rows], None if groups is None else groups[rows]
                )
            return _chances(network.predict_all(bags[chosen[unseen]]))

        members = {name: partial(refitted, network) for name, network in networks.items()}
        sample = bags if len(chosen) == len(bags) else bags[chosen]
        mixed = mix(sample, labels[chosen].astype(np.float64), folds, members, rng)
        odds = LabelOdds.fit(mixed.held_out[None], labels[chosen], labels.mean(axis=0))
        return cls(mixed.mixture, networks, odds), mixed

    def predictions(self, bags: Bags, alone: bool = False) -> list[Prediction]:
        """One for each label, painted by the Markov network: within the blend's labels, or `alone`."""
        painter = self.networks[DEFAULT_PAINTER]
        embedded = painter.embed(bags)
        if alone:
            return list(map(painter.infer_alone(embedded).for_class, range(len(self.odds.offsets))))
        others = {
            name: _chances(network.infer(embedded if network is painter else network.embed(bags)))
            for name, network in self.networks.items()
            if name in self.mixture.weights
        }
        decisions = self.odds.decisions(self.mixture.scores(bags, others)[None])
        painted = painter.infer_under(embedded, _padded(decisions > 0))
        chances = self.odds.probabilities(decisions)
        return [
            replace(painted.for_class(k), decision=own, chosen_labels=None, probabilities=chances[:, k])
            for k, own in enumerate(decisions.T)
        ]


def _padded(labels: np.ndarray) -> np.ndarray:
    """With a last label that no bag has, so that the networks take even one label for a set."""
    return np.pad(labels, ((0, 0), (0, 1)))


def _chances(found: Prediction) -> np.ndarray:
    """Bags × labels, without the padding. Decisions without probabilities are class-balanced log-odds."""
    assert found.trivial is not None
    chances = (
        expit(found.decision + logit(found.trivial)) if found.probabilities is None else found.probabilities
    )
    return chances[:, :-1]
