"""The one way in for users' files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import io
from scipy.io import arff

from mimn_engine.data.bags import Bags, as_bags
from mimn_engine.data.classes import expected_positive
from mimn_engine.data.dataset import Dataset


def load(path: str | Path, positive_class: Any = None) -> Dataset:
    start = Path(path).read_bytes()[:100]
    reader = _matlab if start.startswith(b"MATLAB") else _arff if start.startswith(b"@rel") else _table
    features, ids, labels, truth = reader(path)
    codes, names = pd.factorize(np.asarray(ids))
    order = np.argsort(codes, kind="stable")
    bags = as_bags(Bags.from_sizes(np.asarray(features, float)[order], np.bincount(codes)))
    classes, labels = np.unique(np.asarray(labels)[order][bags.starts], return_inverse=True)
    words = tuple(f"{c:g}" if isinstance(c, float) else str(c) for c in classes.tolist())
    if positive_class is not None:
        labels, words = labels == words.index(str(positive_class)), ("rest", str(positive_class))
    elif len(words) == 2 and not expected_positive(words):
        labels, words = 1 - labels, words[::-1]
    truth = None if truth is None else truth[order].astype(np.int8)
    ids = [str(name).strip() for name in names]
    return Dataset(bags, labels.astype(np.int64), ids, words, Path(path).stem, truth=truth)


def _matlab(path: str | Path) -> tuple:
    file = io.loadmat(path)
    if "features" in file:
        return file["features"].toarray(), file["bag_ids"].ravel(), file["labels"].toarray().ravel(), None
    if "D" in file:
        ids = np.repeat(np.arange(file["D"].size), [bag.shape[1] for bag in file["D"].flat])
        return np.hstack(list(file["D"].flat)).T, ids + 1, file["L"].ravel()[ids], None
    x = file["x"][0, 0]
    return x["data"], x["ident"][0, 0]["milbag"].ravel(), x["lablist"][0, 0][x["nlab"].ravel() - 1], None


def _arff(path: str | Path) -> tuple:
    rows = arff.loadarff(path)[0].tolist()
    at = np.repeat(np.arange(len(rows)), [len(row[1]) for row in rows])
    ids, labels = (np.array([row[i].decode() for row in rows])[at] for i in (0, 2))
    return np.vstack([row[1].tolist() for row in rows]), ids, labels, None


def _table(path: str | Path) -> tuple:
    text = Path(path).read_text()
    if text.startswith("%"):
        table = np.loadtxt(path, comments="%")
        return table[:, 4:], table[:, 0].astype(int), table[:, 1], table[:, 3]
    if text.startswith("bag"):
        frame = pd.read_csv(path)
        return frame.iloc[:, 2:], frame["bag"], frame["label"], None
    frame = pd.read_csv(path, header=None)
    return frame.iloc[:, 2:-1], frame[0], frame.iloc[:, -1], None
