"""MILES on Musk2: fit time on three quarters of the bags, and accuracy under 5 × 10-fold."""

import numpy as np

from mimn_engine import make_method
from mimn_engine.data.splits import holdout_split, stratified_folds
from tests.benchmarks.timing import Row, main, seconds
from tests.public_data import public_set


def run():
    data = public_set("musk2")
    train = data.subset(holdout_split(data)[0])
    fitting = seconds(lambda: make_method("miles").fit(train.bags, train.labels))
    yield Row("MILES, three quarters of Musk2: fit", fitting, target="about 1 s")
    accuracies = [
        make_method("miles")
        .fit(data.bags[seen], data.labels[seen])
        .score(data.bags[unseen], data.labels[unseen])
        for repeat in range(5)
        for seen, unseen in stratified_folds(data.labels, 10, random_state=repeat)
    ]
    yield Row("MILES, Musk2, 5 × 10-fold: accuracy", 100 * np.mean(accuracies), "%", target="86%")


if __name__ == "__main__":
    main(run)
