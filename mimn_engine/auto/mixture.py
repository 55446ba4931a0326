"""The automatic method for numbers and label sets: a weighted mean of members, by their held-out errors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from mimn_engine.auto.blend import without_light_weights
from mimn_engine.auto.diagnosis import describe_choice
from mimn_engine.auto.members import TITLES, MemberResult
from mimn_engine.auto.whole_bags import WholeBagMembers
from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import Split
from mimn_engine.progress import stage
from mimn_engine.schema import saved

_SHRINKAGE = 100.0  # counted in bags that the best member misses by its usual error
_SUSPICION = 6  # a member with twice the best one's error is expected to have 2⁻⁶ of its weight

# A member that is fitted again for each fold: from the seen bags' indices and the unseen ones', their scores.
Refitted = Callable[[np.ndarray, np.ndarray], np.ndarray]


@saved("mixture")
@dataclass(frozen=True, eq=False)
class Mixture:
    whole_bags: WholeBagMembers
    weights: dict[str, float]  # only the members that count
    centre: np.ndarray  # of each column of the targets

    def scores(self, bags: Bags, others: Mapping[str, np.ndarray]) -> np.ndarray:
        """Bags × columns. `others` are the scores of the refitted members that count."""
        return self.blended(self.whole_bags.scores(bags) | dict(others))

    def blended(self, scores: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.centre + sum(
            weight * (scores[name] - self.centre) for name, weight in self.weights.items()
        )


@dataclass(frozen=True, eq=False)
class Mixed:
    mixture: Mixture
    held_out: np.ndarray  # the mixture's scores of its training bags, from members that did not see them
    members: dict[str, MemberResult]
    summary: str


def mix(
    bags: Bags,
    targets: np.ndarray,
    folds: list[Split],
    refitted: Mapping[str, Refitted],
    rng: np.random.Generator,
) -> Mixed:
    """`targets` is bags × columns, of about unit size. Without folds, all members count equally."""
    whole_bags, centre = WholeBagMembers(), targets.mean(axis=0)
    with stage(0.0, "Trying bag distances, kernels and trees"):
        scores = whole_bags.fit(bags, targets, folds, rng)
    for index, (name, member) in enumerate(refitted.items()):
        scores[name] = np.empty_like(targets)
        with stage(0.5 + 0.35 * index / len(refitted), f"Trying {TITLES[name]}"):
            for seen, unseen in folds or [(np.arange(len(bags)),) * 2]:
                scores[name][unseen] = member(seen, unseen)
    table = np.column_stack([np.ravel(own - centre) for own in scores.values()])
    wanted = np.ravel(targets - centre)
    errors = np.mean((table - wanted[:, None]) ** 2, axis=0)
    weights = _weights(table, wanted, errors) if folds else np.full(len(scores), 1 / len(scores))
    mixture = Mixture(
        whole_bags, {name: float(own) for name, own in zip(scores, weights, strict=True) if own}, centre
    )
    whole_bags.keep(set(mixture.weights))
    members = {
        name: MemberResult(TITLES[name], None, float(own / weights.sum()))
        for name, own in zip(scores, weights, strict=True)
    }
    summary = describe_choice(members, len(folds))
    if folds:
        best, explained = list(scores)[errors.argmin()], 1 - errors.min() / (np.mean(wanted**2) or 1)
        summary += f" The best member alone was {TITLES[best]}, with an inner R² of {explained:.2f}."
    return Mixed(mixture, mixture.blended(scores), members, summary)


def _weights(table: np.ndarray, wanted: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Non-negative least squares, drawn towards a mean of the members that are nearly the best."""
    errors = errors.clip(1e-12)
    expected, pull = (errors.min() / errors) ** _SUSPICION, np.sqrt(_SHRINKAGE * errors.min())
    expected /= expected.sum()
    weights = nnls(np.vstack([table, pull * np.eye(len(errors))]), np.append(wanted, pull * expected))[0]
    return without_light_weights(weights) if weights.any() else expected
