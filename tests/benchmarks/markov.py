"""Speed and memory of the Markov networks: `python -m tests.benchmarks.markov [musk slides small]`."""

import sys
import time

import numpy as np
from sklearn.metrics import roc_auc_score

from mimn_engine import MIMNClassifier, make_slides
from mimn_engine.data.bags import Bags
from tests.benchmarks.timing import Row, main, peak_megabytes, seconds
from tests.public_data import public_set

POTENTIALS = {"mimn": {}, "rmimn": {"rho": 0.005}, "gmimn": {}}  # ρ below the slides' tumour share


def bare_products(bags):
    """One `X @ w` and one `v @ X`: the least that a gradient step over all instances can cost."""
    X = bags.instances
    w, v = np.ones(X.shape[1], X.dtype), np.ones(len(X), X.dtype)
    return seconds(lambda: (X @ w, v @ X), repeats=5)


def timed_fit(model, bags, labels):
    """The seconds of the whole fit and of its mean iteration, without the start and the calibration."""
    start = time.perf_counter()
    stamps = [time.perf_counter() for _ in model.fit_steps(bags, labels)]
    return stamps[-1] - start, np.diff(stamps)[:-1].mean()


def gradient_descent(name, bags, labels, targets=("", "", "")):
    for potential, settings in POTENTIALS.items():
        model, what = MIMNClassifier(potential, kernel="linear", **settings), f"{name}, bgd {potential}"
        whole, iteration = timed_fit(model, bags, labels)
        yield Row(f"{what}: an iteration", iteration, "s", bare_products(bags), "bare products", targets[0])
        yield Row(f"{what}: the fit, {model.n_iter_} iterations", whole, target=targets[1])
        short = model.set_params(max_iter=20)
        extra = peak_megabytes(lambda short=short: short.fit(bags, labels))
        yield Row(f"{what}: extra memory", extra, "MB", bags.instances.nbytes / 1e6, "the data", targets[2])


def musk():
    data = public_set("musk2")
    spent = seconds(lambda: MIMNClassifier(kernel="linear").fit(data.bags, data.labels), repeats=30)
    yield Row("Musk2, bgd", spent, "s", bare_products(data.bags), "bare products", "about 0.15 s")
    targets = {"lp": "about 2 s", "qp": "about 2 s"}
    cases = [({"optimizer": name}, targets.get(name, "")) for name in ("sgd", "svm", "lp", "qp")]
    cases += [({"optimizer": name, "C": 100.0}, targets[name]) for name in ("lp", "qp")]
    cases += [({"optimizer": name, "potential": "gmimn"}, targets[name]) for name in ("lp", "qp")]
    cases += [({"optimizer": "lp", "lp_solver": "cvxopt"}, ""), ({"kernel": "rbf"}, "")]
    for settings, target in cases:
        model = MIMNClassifier(**{"kernel": "linear"} | settings)
        spent = seconds(lambda model=model: model.fit(data.bags, data.labels))
        yield Row(f"Musk2, {', '.join(map(str, settings.values()))}", spent, target=target)


def slides():
    data = make_slides(n_bags=500, n_patches=5695, tumour_share=0.01)
    (bags, labels), (new, truth) = [(data.bags[at], data.labels[at]) for at in np.s_[:400, 400:]]
    del data
    yield from gradient_descent("40 slides", bags[:40], labels[:40])
    yield from gradient_descent("400 slides", bags, labels, ("2 ×", "about 10 s", "1.5 ×"))
    for optimizer in ("bgd", "lp", "qp", "svm", "sgd"):
        model, is_lp = MIMNClassifier(optimizer=optimizer, kernel="linear"), optimizer == "lp"
        spent = timed_fit(model, bags, labels)[0]
        yield Row(f"400 slides, {optimizer}: the fit", spent, target="about 60 s" * is_lp)
        auc = roc_auc_score(truth, model.decision_function(new))
        yield Row(f"400 slides, {optimizer}: held-out AUC", auc, "", target="0.95" * is_lp)


def small():
    rng = np.random.default_rng(0)
    for n_bags, least, most in ((10_000, 5, 5), (100_000, 5, 5), (100_000, 2, 8)):
        labels, sizes = np.arange(n_bags) % 2, rng.integers(least, most + 1, n_bags)
        bags = Bags.from_sizes(rng.standard_normal((sizes.sum(), 32), dtype=np.float32), sizes)
        bags.instances[bags.starts, 0] += 4 * labels
        yield from gradient_descent(f"{n_bags:,} bags of {least} to {most}", bags, labels)


def run(parts=()):
    for part in (musk, slides, small):
        if not parts or part.__name__ in parts:
            yield from part()


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:]))
