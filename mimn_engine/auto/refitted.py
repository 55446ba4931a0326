"""The members that are fitted again for every inner fold: Markov and attention networks."""

import numpy as np

from mimn_engine.auto.members import ATTENTION_MEMBERS, MARKOV_MEMBERS
from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import Split
from mimn_engine.markov.estimator import MIMNClassifier
from mimn_engine.neural.estimator import AttentionClassifier
from mimn_engine.results import Prediction

_ITERATIONS, _WORK = (6, 24), 2_000_000_000  # the work is values × iterations
_EPOCHS, _HIDDEN_UNITS = 8, 16
_BATCHES, _BATCH_BAGS = 8, (16, 256)  # in an epoch, as far as a batch's size allows
_LARGE_BAG = 100  # instances, among which a bag's mean can hide a few positive ones
_MAX_KERNEL_WORK = 150_000  # instances × classifiers above which the RBF networks stay out

Network = MIMNClassifier | AttentionClassifier


def network_names(bags: Bags, n_classes: int) -> list[str]:
    affordable = bags.n_instances * (1 if n_classes == 2 else n_classes) <= _MAX_KERNEL_WORK
    large = bags.sizes.mean() >= _LARGE_BAG
    return [
        name
        for name, settings in MARKOV_MEMBERS.items()
        if (affordable or settings["kernel"] == "linear") and (large or settings.get("init") != "rare")
    ] + list(ATTENTION_MEMBERS)


def fit_network(name: str, bags: Bags, labels: np.ndarray, seed: int) -> Network:
    if name in ATTENTION_MEMBERS:
        network = AttentionClassifier(
            n_hidden=_HIDDEN_UNITS, epochs=_EPOCHS, init="random", scaling="none", random_state=seed
        )
        batch_size = int(np.clip(-(-len(bags) // _BATCHES), *_BATCH_BAGS))
        return network.set_params(batch_size=batch_size, **ATTENTION_MEMBERS[name]).fit(bags, labels)
    iterations = int(np.clip(_WORK // bags.instances.size, *_ITERATIONS))
    model = MIMNClassifier(
        scaling="none", calibration="none", max_iter=iterations, init="data", random_state=seed
    )
    return model.set_params(**MARKOV_MEMBERS[name]).fit(bags, labels)


def network_scores(model: Network, prediction: Prediction, n_classes: int) -> np.ndarray:
    """bags × classes. A class that the model never saw gets each bag's lowest score."""
    decision = prediction.decision
    seen = np.column_stack([-decision, decision]) if decision.ndim == 1 else decision
    scores = np.repeat(seen.min(axis=1, keepdims=True), n_classes, axis=1)
    scores[:, model.classes_] = seen
    return scores


def held_out_network(
    name: str, bags: Bags, labels: np.ndarray, folds: list[Split], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The bags' class scores and the instances' scores, each from the network fitted without its fold."""
    class_scores, instance_scores = np.empty((len(bags), labels.max() + 1)), np.empty(bags.n_instances)
    for train, test in folds:
        model = fit_network(name, bags[train], labels[train], seed)
        prediction = model.predict_all(bags[test])
        class_scores[test] = network_scores(model, prediction, labels.max() + 1)
        instance_scores[bags.rows_of(test)] = prediction.instance_scores
    return class_scores, instance_scores


def painted(model: Network, embedded: Bags, decision: np.ndarray) -> Prediction:
    """The blend's decision, with the network's instance scores and its best labelling given that decision."""
    given = model.infer_under(embedded, Prediction(decision).labels)
    return Prediction(decision, given.instance_scores, given.instance_labels, class_scores=given.class_scores)
