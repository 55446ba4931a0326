"""What keeps a fit bounded: fixed limits on the bags and instances that its costly parts see."""

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import Split, stratified_folds
from mimn_engine.numerics.sampling import by_class_in_turn
from mimn_engine.progress import report

_FOLDS = 5
_BAGS_FOR_TWO_FOLDS = 10  # with fewer, half of them teach too little, and equal weights do better
_MAX_BAGS = 2000
_FEWEST_BAGS = 60
_MAX_VALUES = 40_000_000  # instances × features that are fitted again for every inner fold
_STATISTICS_WORK = 3e9  # bags² × features
_INSTANCE_WORK = 1e11  # instances² × (features + the fixed cost of a pair, counted as features)
_PAIR_COST = 300
_FEWEST_INSTANCES = 8


def bags_to_validate(bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The indices of all bags or, if those are too many, of a sample that spares the rare classes."""
    counts = np.bincount(labels)
    values_per_bag = bags.instances.size / len(bags)
    affordable = min((_STATISTICS_WORK / bags.n_features) ** 0.5, _MAX_VALUES / values_per_bag)
    limit = min(_MAX_BAGS, max(int(affordable), _FEWEST_BAGS, _FOLDS * len(counts)))
    return by_class_in_turn(labels, limit, rng)


def inner_folds(
    labels: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator, most: int | None = None
) -> list[Split]:
    """Folds that keep each group whole, or none unless two classes have the bags or groups to fill them."""
    units = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    units_per_class = np.bincount(np.unique(np.column_stack([labels, units]), axis=0)[:, 0])
    n_folds = min(most or _FOLDS, int(np.sort(units_per_class)[-2]))
    if n_folds < (2 if len(labels) >= _BAGS_FOR_TWO_FOLDS else 3):
        return []
    folds = [fold for fold in stratified_folds(labels, n_folds, groups, rng) if len(fold[1])]
    return folds if all(len(np.unique(labels[train])) > 1 for train, _ in folds) else []


def instances_per_bag(bags: Bags) -> int:
    """The largest size to which bags can be thinned so that all pairs of instances stay affordable."""
    budget, sizes = (_INSTANCE_WORK / (bags.n_features + _PAIR_COST)) ** 0.5, np.sort(bags.sizes)
    # If the k smallest bags stay whole, the others share what is left.
    shares = (budget - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)
    return max(_FEWEST_INSTANCES, int(shares.max()))


def thinned(bags: Bags, limit: int, direction: np.ndarray) -> Bags:
    """At most `limit` instances of each bag, evenly spaced along a direction, whatever their order.

    They are in memory, even if the bags are not.
    """
    if bags.sizes.max() <= limit:
        return bags.with_instances(bags.instances[:])
    direction, places = direction.astype(bags.instances.dtype), (np.arange(limit) + 0.5) / limit

    def thin(bag: np.ndarray) -> np.ndarray:
        report()
        return bag if len(bag) <= limit else bag[np.argsort(bag @ direction)[(places * len(bag)).astype(int)]]

    return Bags.from_sizes(np.concatenate([thin(bag) for bag in bags]), np.minimum(bags.sizes, limit))
