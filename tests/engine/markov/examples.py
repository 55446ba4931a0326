"""Small random problems, and the model written out the slow way."""

from fractions import Fraction
from itertools import product

import numpy as np

from mimn_engine.data.bags import as_bags
from mimn_engine.markov.inference import Network
from mimn_engine.markov.objective import Objective
from mimn_engine.markov.potentials import Potential
from mimn_engine.numerics.class_weights import class_weights

POTENTIALS = [
    Potential("mimn"),
    Potential("mimn", size_power=1.0, typical_size=3.0),
    Potential("rmimn", rho=0.5),
    Potential("rmimn", rho=0.3, size_power=0.5, typical_size=3.0),
    Potential("rmimn", rho=1.0),
    Potential("gmimn", kappa=1),
    Potential("gmimn", kappa=3, size_power=1.0, typical_size=3.0),
    Potential("gmimn", kappa=10),
]
OPTIMIZERS = {
    "bgd": {"optimizer": "bgd"},
    "sgd": {"optimizer": "sgd"},
    "svm": {"optimizer": "svm"},
    "lp": {"optimizer": "lp"},
    "lp-cvxopt": {"optimizer": "lp", "lp_solver": "cvxopt"},
    "qp": {"optimizer": "qp"},
}


def witness_bags(seed, n_bags=24, n_features=3, largest=6, shift=6.0):
    """Noise, with one shifted instance in each positive bag."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n_bags) % 2
    bags = [rng.normal(size=(rng.integers(1, largest + 1), n_features)) for _ in labels]
    for bag, label in zip(bags, labels, strict=True):
        bag[0, 0] += shift * label
    return bags, labels


def objective_on(bags, labels, potential, norm="l2", cardinality="free", C=0.7):
    network = Network(as_bags(bags), potential)
    return Objective(network, labels, class_weights(labels, "balanced"), C, norm, cardinality)


def bin_of(potential, label, count, size):
    """Equations 4 to 6 of Doubek (2020) in exact fractions. None where the count is forbidden."""
    share = Fraction(count, size)
    if potential.name == "mimn":
        return 0 if (count > 0) == label else None
    if potential.name == "rmimn":
        return 0 if (share >= Fraction(str(potential.rho))) == label else None
    for k in range(potential.kappa):
        low, high = Fraction(k, potential.kappa), Fraction(k + 1, potential.kappa)
        if (low < share <= high) if label else (low <= share < high):
            return k
    return None


def labelling_score(potential, cardinality, scores, label, labelling):
    k = bin_of(potential, label, int(sum(labelling)), len(scores))
    factor = (potential.typical_size / len(scores)) ** potential.size_power
    return -np.inf if k is None else factor * (scores @ labelling) + cardinality[label, k]


def brute_force(potential, cardinality, scores, label):
    labellings = product((0, 1), repeat=len(scores))
    return max(labelling_score(potential, cardinality, scores, label, each) for each in labellings)
