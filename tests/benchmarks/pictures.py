"""The default network on public pictures, with and without an encoder: `python -m tests.benchmarks.pictures`.

It needs the pictures extra, and downloads the encoder. Arguments are the seeds of the folds.
"""

import sys
import time

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from mimn_engine import MIMNClassifier, load
from mimn_engine.data.options import BUILTIN, PICTURE_ENCODER
from tests.benchmarks.timing import Row, main
from tests.public_data import public_file

SEEDS = (10, 11, 12)  # the encoder's settings were chosen on 0 and 1
SETS = {"magnetic_tiles": ("defect", "92"), "colon.zip": ("positive", "96")}


def on_the_defect(data, bag):
    """Per tile, whether it holds a pixel of the mask, which has the size of the original photograph."""
    with Image.open(public_file(f"pictures/magnetic_tiles_masks/{data.bag_ids[bag]}.png")) as image:
        mask = np.asarray(image.convert("L")) > 127
    scale = np.divide(mask.shape[::-1], data.pictures.images[bag].shape[1::-1])
    boxes = data.pictures.boxes[data.bags.span(bag)]
    edges = np.hstack([boxes[:, :2] * scale, (boxes[:, :2] + boxes[:, 2:]) * scale]).round().astype(int)
    return np.array([mask[top:bottom, left:right].any() for left, top, right, bottom in edges])


def cross_validated(data, seeds):
    """Each fold's AUC, each held-out positive bag with its top tile, and the time of a fit."""
    aucs, tops, start = [], [], time.perf_counter()
    for seed in seeds:
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(
            data.labels, data.labels
        ):
            prediction = (
                MIMNClassifier().fit(data.bags[train], data.labels[train]).predict_all(data.bags[test])
            )
            aucs.append(roc_auc_score(data.labels[test], prediction.decision))
            scores = data.bags[test].split(prediction.instance_scores)
            tops += [(bag, each.argmax()) for bag, each in zip(test, scores, strict=True) if data.labels[bag]]
    return aucs, tops, (time.perf_counter() - start) / len(aucs)


def run(seeds=SEEDS):
    for name, (positive, target) in SETS.items():
        for encoder in (BUILTIN, PICTURE_ENCODER):
            what, is_judged = f"{name}, {encoder}", encoder != BUILTIN
            for reading in ("reading", "reading again"):
                start = time.perf_counter()
                data = load(public_file(f"pictures/{name}"), encoder=encoder, positive_class=positive)
                yield Row(f"{what}: {reading}", time.perf_counter() - start)
            aucs, tops, fit_seconds = cross_validated(data, seeds)
            yield Row(f"{what}: a fit", fit_seconds)
            yield Row(f"{what}: AUC", 100 * np.mean(aucs), "%", target=target * is_judged)
            if name == "magnetic_tiles":
                truth = {bag: on_the_defect(data, bag) for bag in np.flatnonzero(data.labels)}
                hits = [truth[bag][tile] for bag, tile in tops]
                yield Row(
                    f"{what}: top tile on the defect", 100 * np.mean(hits), "%", target="75" * is_judged
                )
                chance = [each.mean() for each in truth.values()]
                yield Row(f"{what}: any tile on the defect", 100 * np.mean(chance), "%")


if __name__ == "__main__":
    main(lambda: run([int(word) for word in sys.argv[1:]] or SEEDS))
