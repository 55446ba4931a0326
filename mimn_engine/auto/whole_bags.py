"""The members that see whole bags, for targets that are columns of numbers: kernels, votes and trees."""

import math

import numpy as np

from mimn_engine.auto.kernel_bank import KernelBank
from mimn_engine.auto.members import MIXED_KERNELS, MIXED_VOTES
from mimn_engine.auto.sampling import thinned
from mimn_engine.classic.extra_trees import Forest, bag_statistics
from mimn_engine.classic.summaries import bag_means
from mimn_engine.data.bags import Bags, singletons
from mimn_engine.data.splits import Split
from mimn_engine.numerics.chunks import bag_batches
from mimn_engine.numerics.kernel_ridge import Ridge, tuned_ridge
from mimn_engine.schema import saved

_TREES = 200
_MOST_INSTANCES, _MOST_LEAVES = 10_000, 2000  # on which trees grow, and of one tree
_FEWEST_INSTANCES = 4  # of a bag, to which it may be thinned for them


@saved("whole-bag-members")
class WholeBagMembers:
    """`fit` gives each member's held-out scores, and `scores` those of new bags. All are bags × columns."""

    bank: KernelBank
    targets: np.ndarray
    ridges: dict[str, Ridge]
    votes: list[str]
    forests: dict[str, Forest]
    tree_limit: int  # instances of a bag

    def fit(
        self, bags: Bags, targets: np.ndarray, folds: list[Split], rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """`targets` is of about unit size. Without folds, the scores are those of the training bags."""
        self.bank, self.targets = KernelBank(bags, rng, MIXED_KERNELS | MIXED_VOTES), targets
        self.ridges, self.votes, self.forests = {}, list(MIXED_VOTES), {}
        self.tree_limit = max(_FEWEST_INSTANCES, _MOST_INSTANCES // len(bags))
        splits = folds or [(np.arange(len(bags)),) * 2]
        scores = {
            name: np.empty_like(targets) for name in (*self.bank.recipes, "extra-trees", "instance-trees")
        }
        for name, kernel in self.bank.kernels(None, self.bank.recipes):
            if name in self.votes:
                for seen, unseen in splits:
                    scores[name][unseen] = _vote(kernel[np.ix_(unseen, seen)], targets[seen])
            else:
                _, self.ridges[name], scores[name] = tuned_ridge(kernel, targets, folds)
        for name in ("extra-trees", "instance-trees"):
            rows = self._rows(name, bags)
            for seen, unseen in splits:
                forest = _grown(rows[seen], targets[seen], max(1, _TREES // len(splits)), rng)
                scores[name][unseen] = _mean_leaves(forest, rows[unseen])
            self.forests[name] = _grown(rows, targets, _TREES, rng)
        return scores

    def keep(self, names: set[str]) -> None:
        self.ridges = {name: ridge for name, ridge in self.ridges.items() if name in names}
        self.votes = [name for name in self.votes if name in names]
        self.forests = {name: forest for name, forest in self.forests.items() if name in names}

    def scores(self, bags: Bags) -> dict[str, np.ndarray]:
        parts = [self._scores(batch) for batch in bag_batches(bags, self.bank.batch_size)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _scores(self, bags: Bags) -> dict[str, np.ndarray]:
        return {
            name: _vote(kernel, self.targets) if name in self.votes else self.ridges[name].scores(kernel)
            for name, kernel in self.bank.kernels(bags, [*self.ridges, *self.votes])
        } | {name: _mean_leaves(forest, self._rows(name, bags)) for name, forest in self.forests.items()}

    def _rows(self, name: str, bags: Bags) -> Bags:
        """What a forest sees of each bag: one row of statistics, or its instances."""
        if name == "extra-trees":
            return singletons(bag_statistics(bags))
        bags, limit = thinned(bags, self.tree_limit, self.bank.direction), np.finfo(np.float32).max
        return bags.with_instances(bags.instances.clip(-limit, limit).astype(np.float32))


def _vote(similarities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return similarities @ targets / similarities.sum(axis=1, keepdims=True)


def _grown(rows: Bags, targets: np.ndarray, n_trees: int, rng: np.random.Generator) -> Forest:
    """Every row takes its bag's targets."""
    leaf_size, seed = math.ceil(rows.n_instances / _MOST_LEAVES), int(rng.integers(2**30))
    return Forest.fit(rows.instances, rows.spread(targets), targets.shape[1], n_trees, leaf_size, seed)


def _mean_leaves(forest: Forest, rows: Bags) -> np.ndarray:
    return bag_means(rows.with_instances(forest.class_shares(rows.instances)))
