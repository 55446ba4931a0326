"""Quality on the reviews, and speed on text and cells: `python -m tests.benchmarks.text_and_cells`.

It needs the text and cells extras and sentence-transformers, and downloads the encoder.
Arguments choose among `reviews`, `encoding` and `cells`. The reading view is timed in `window`.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from mimn_engine import MIMNClassifier, load
from mimn_engine.data.options import BUILTIN, TEXT_ENCODER
from mimn_engine.results import Prediction
from tests import data_files
from tests.benchmarks.painting import cross_validated, ours
from tests.benchmarks.timing import Row, main, seconds
from tests.public_data import public_file

SEEDS = (201, 202, 203)
TARGETS = {"auc": "0.95", "auc_within_bags": "0.80", "top_instance": "0.82", "instance_f1": ""}
OURS = f"import sys, mimn_engine; mimn_engine.load(sys.argv[1], encoder={TEXT_ENCODER!r})"
THEIRS = f"""
import sys, pandas, sentence_transformers
texts = pandas.read_csv(sys.argv[1]).sentence.tolist()
sentence_transformers.SentenceTransformer({TEXT_ENCODER!r}).encode(texts, prompt="query: ")
"""


def on_copied_labels(train, test):
    """Logistic regression on instances that bear their bags' labels. A bag's score is the mean."""
    model = LogisticRegression(max_iter=1000).fit(train.bags.instances, train.bags.spread(train.labels))
    scores = model.decision_function(test.bags.instances)
    means = np.add.reduceat(scores, test.bags.starts) / test.bags.sizes
    return Prediction(means, scores, (scores > 0).astype(int))


def reviews(folder):
    for encoder in (TEXT_ENCODER, BUILTIN):
        data = load(public_file("reviews/reviews.csv"), encoder=encoder)
        own, rival = (
            cross_validated(each, data, SEEDS, 5) for each in (partial(ours, "mimn"), on_copied_labels)
        )
        for name, target in TARGETS.items():
            is_judged = encoder != BUILTIN
            yield Row(f"{encoder}: {name}", own[name], "", rival[name], "copied labels", target * is_judged)
    yield Row("top_instance by chance", own["top_instance_baseline"], "")
    yield Row("instance_f1 of copying the predicted bag label", own["instance_f1_baseline"], "")


def encoding(folder):
    """Whole processes, so that both pay for their imports. Ours starts with nothing in its cache."""
    path = public_file("reviews/reviews.csv")
    load(path, encoder=TEXT_ENCODER)  # downloads it
    from huggingface_hub.constants import HF_HOME

    def run(code):
        environment = os.environ | {"HF_HOME": HF_HOME, "XDG_CACHE_HOME": str(folder)}
        return seconds(
            partial(subprocess.run, [sys.executable, "-c", code, path], env=environment, check=True), 1
        )

    yield Row("encoding the reviews", run(OURS), "s", run(THEIRS), "sentence-transformers", "1 ×")
    yield Row("opening them again", seconds(lambda: load(path, encoder=TEXT_ENCODER)), target="1")
    yield Row("opening them again, in a new process", min(run(OURS) for _ in range(3)))


def cells(folder):
    written = data_files.cells(100, 5000, n_genes=50)
    noise = np.random.default_rng(0).normal(size=written.shape).astype(np.float32)
    written.obsm["X_pca"], written.X = written.X + noise, None
    written.write_h5ad(path := folder / "cells.h5ad")
    opening, data = seconds(lambda: load(path), 1), load(path)
    training = seconds(lambda: MIMNClassifier().fit(data.bags, data.labels, data.groups), 1)
    yield Row("500,000 cells × 50: opening", opening)
    yield Row("500,000 cells × 50: opening and training", opening + training, target="30")


def run(parts):
    with tempfile.TemporaryDirectory() as scratch:
        for part in (reviews, encoding, cells):
            if not parts or part.__name__ in parts:
                yield from part(Path(scratch))


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:]))
