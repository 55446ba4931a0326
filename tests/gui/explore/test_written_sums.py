import numpy as np
import pytest

from mimn_gui.explore.views.written_sums import rounded_to_sum


def test_rounded_terms_add_up_and_none_moves_by_a_whole_unit():
    rng = np.random.default_rng(1)
    for _ in range(300):
        terms = rng.normal(size=12) * rng.integers(0, 2, 12)
        total = rng.choice([np.floor, np.ceil])(100 * terms.sum()) / 100
        rounded = rounded_to_sum(terms, total, 2)
        assert rounded.sum() == pytest.approx(total) and np.abs(rounded - terms).max() < 0.01
        assert not rounded[terms == 0].any()
