import numpy as np
from matplotlib.path import Path

from mimn_gui.kit.lasso import inside_polygon


def test_the_lasso_agrees_with_matplotlib_up_to_its_edge():
    rng, turn = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 40, endpoint=False)
    corners = rng.uniform(0.3, 1, (40, 1)) * np.column_stack([np.cos(turn), np.sin(turn)]) * (1, 500)
    points = rng.uniform(-1.2, 1.2, (5000, 2)) * (1, 500)
    expected = np.flatnonzero(Path(corners).contains_points(points))
    assert len(expected) > 1000 > 100 * len(np.setxor1d(inside_polygon(corners, points), expected))
    assert len(inside_polygon(corners[:1], points)) == 0
