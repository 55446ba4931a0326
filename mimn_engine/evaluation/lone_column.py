"""Whether one column of a user's data scores about as well as a model does with all of them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import column_title
from mimn_engine.data.splits import Split
from mimn_engine.progress import report

_NEARLY_ALL = 0.9  # of the model's lead over chance
_LEAST_LEAD = 0.5  # as a share of a perfect one: an AUC of 75, or a ρ of 0.5
_MOST_BAGS, _MOST_SPLITS, _MOST_VALUES = 2000, 10, 10_000_000
_FEWEST_ROWS = 16


def judged_measure(dataset: Dataset) -> str:
    """The name of the measure that `lone_column_notice` goes by."""
    return "spearman" if dataset.target.is_numbers else "auc"


def lone_column_notice(dataset: Dataset, splits: Sequence[Split], score: float | None) -> str:
    """A sentence that names the column which alone explains nearly all of a score, or else "".

    `score` is a model's AUC from 0 to 1 on the splits' test bags; for numbers, its Spearman's ρ. In each
    split, a column and the way to sum it up are chosen on the training bags and scored on the test bags.
    Generated data and public sets have nothing to hide, and get no sentence.
    """
    if score is None or dataset.recipe is None or dataset.labels is None or "encoder" in dataset.recipe:
        return ""
    is_auc = not dataset.target.is_numbers
    lead, columns = 2 * score - 1 if is_auc else score, _columns_of(dataset)
    if not lead >= _LEAST_LEAD or len(set(columns)) < 2:
        return ""
    chosen = np.sort(np.random.default_rng(0).permutation(len(dataset.bags))[:_MOST_BAGS])
    summaries, targets = _summaries(dataset, chosen), _targets(dataset)[chosen]
    results = []
    for split in splits[:_MOST_SPLITS]:
        report()
        train, test = (np.flatnonzero(np.isin(chosen, part)) for part in split)
        name, scores = _best_column(summaries, columns, targets, train, is_auc)
        leads = np.diagonal(_leads(rankdata(scores[test], axis=0), targets[test], is_auc))
        if np.isfinite(leads).any():
            results.append((name, float(np.nanmean(leads))))
    if not results or (own := float(np.mean([each for _, each in results]))) < _NEARLY_ALL * lead:
        return ""
    name, count = Counter(name for name, _ in results).most_common(1)[0]
    figures = (
        f"an AUC of {50 + 50 * own:.0f}, beside {100 * score:.0f}"
        if is_auc
        else f"a ρ of {own:.2f}, beside {score:.2f}"
    )
    return (
        f"By itself, {column_title(name)} gives {figures} with all features. Check that it would be known "
        "before the label is."
    ) * (2 * count > len(results))


def _columns_of(dataset: Dataset) -> list[str]:
    """Per feature, its column. A category has a feature for each of its levels."""
    names = dataset.feature_names or [f"column {at + 1}" for at in range(dataset.bags.n_features)]
    categories = (dataset.recipe or {}).get("categories", {})
    owners = {f"{column}={level}": column for column, levels in categories.items() for level in levels}
    return [owners.get(name, name) for name in names]


def _summaries(dataset: Dataset, chosen: np.ndarray) -> np.ndarray:
    """3 × bags × features: the ranks of each bag's mean, its least value and its greatest."""
    most_rows = max(_FEWEST_ROWS, _MOST_VALUES // (len(chosen) * dataset.bags.n_features))
    bags = dataset.bags.thinned(chosen, most_rows)
    low, high = (extreme.reduceat(bags.instances, bags.starts) for extreme in (np.fmin, np.fmax))
    means = np.add.reduceat(np.nan_to_num(bags.instances), bags.starts) / bags.sizes[:, None]
    return rankdata(np.nan_to_num([means, low, high]), axis=1)


def _targets(dataset: Dataset) -> np.ndarray:
    """Bags × things to predict: whether it has each class or label, or the number."""
    labels = dataset.required_labels()
    if dataset.target.is_many_classes:
        return np.eye(len(dataset.class_names))[labels]
    return labels.reshape(len(labels), -1).astype(np.float64)


def _best_column(
    summaries: np.ndarray, columns: list[str], targets: np.ndarray, train: np.ndarray, is_auc: bool
) -> tuple[str, np.ndarray]:
    """The column that does best on the training bags, and from it bags × targets of scores."""
    leads = np.nan_to_num([_leads(each[train], targets[train], is_auc) for each in summaries])
    way, feature = np.unravel_index(np.abs(leads).mean(axis=2).argmax(), leads.shape[:2])
    found = {columns[feature]: np.outer(summaries[way, :, feature], np.sign(leads[way, feature]))}
    for name in (name for name, count in Counter(columns).items() if count > 1):
        levels = summaries[0][:, np.array(columns) == name]
        levels = levels - levels[train].mean(axis=0)
        found[name] = levels @ np.linalg.lstsq(levels[train], targets[train])[0]

    def merit(name: str) -> float:
        return np.nansum(np.diagonal(_leads(rankdata(found[name][train], axis=0), targets[train], is_auc)))

    return (best := max(found, key=merit)), found[best]


def _leads(ranks: np.ndarray, targets: np.ndarray, is_auc: bool) -> np.ndarray:
    """Columns of ranks × targets: 2 × AUC − 1, or Spearman's ρ. NaN where a target does not vary."""
    aims = targets if is_auc else rankdata(targets, axis=0)
    ranks, aims = ranks - ranks.mean(axis=0), aims - aims.mean(axis=0)
    if is_auc:
        scale = len(aims) * np.square(aims).sum(axis=0) / 2
    else:
        scale = np.outer(np.linalg.norm(ranks, axis=0), np.linalg.norm(aims, axis=0))
    return ranks.T @ aims / np.where(scale > 0, scale, np.nan)
