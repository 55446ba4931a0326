"""Data with numbers or label sets that no generator gives."""

from dataclasses import replace

import numpy as np

from mimn_engine import make_slides
from mimn_engine.data.target import Target


def slides_with(kind, n_bags=16, n_patches=60):
    """Slides labelled with a number far from 0, or with two labels. Some true values are unknown."""
    slides = make_slides(n_bags=n_bags, n_patches=n_patches, n_features=4, tumour_share=0.15)
    bags, is_unknown = slides.bags, np.arange(slides.bags.n_instances) % 7 == 0
    if kind == "numbers":
        values = 2000 + 50.0 * slides.truth
        labels = np.add.reduceat(values, bags.starts) / bags.sizes
        truth, target = np.where(is_unknown, np.nan, values), Target.numbers("burden")
    else:
        is_stroma = (bags.instances[:, 1] > np.quantile(bags.instances[:, 1], 0.985)) & (slides.truth == 0)
        kinds = slides.truth + 2 * is_stroma
        labels = np.logical_or.reduceat(kinds[:, None] == [1, 2], bags.starts).astype(np.int64)
        truth, target = np.where(is_unknown, -1, kinds), Target.label_sets(["tumour", "stroma"])
    return replace(slides, labels=labels, truth=truth, target=target)
