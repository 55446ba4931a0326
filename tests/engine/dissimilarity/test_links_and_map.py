import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mimn_engine import MimnError
from mimn_engine.dissimilarity.bag_map import bag_map
from mimn_engine.dissimilarity.links import bag_links
from mimn_engine.dissimilarity.metrics import METRIC
from tests.pair_references import pair_distance


@pytest.mark.parametrize("metric", METRIC.titles)
@pytest.mark.parametrize("sizes", [(1, 1), (1, 4), (7, 3), (5, 5), (600, 9)])
def test_the_links_add_up_to_the_distance(metric, sizes):
    rng = np.random.default_rng(sum(sizes))
    first, second = (rng.standard_normal((size, 2)) for size in sizes)
    links, expected = bag_links(first, second, metric), pair_distance(first, second, metric)
    assert links.distance == pytest.approx(expected, rel=1e-8)
    count = {"minmin": 1, "hausdorff": 1, "meanmin": sum(sizes), "assignment": min(sizes), "mahalanobis": 0}
    assert len(links.rows) == count[metric] if metric in count else len(links.rows) < sum(sizes)
    if metric != "mahalanobis":
        lengths = cdist(first, second, "sqeuclidean")[links.rows, links.columns]
        assert links.weights @ lengths == pytest.approx(expected, rel=1e-8)


def test_the_flows_move_each_instances_share():
    rng = np.random.default_rng(0)
    links = bag_links(rng.random((6, 2)), rng.random((4, 2)), "emd")
    np.testing.assert_allclose(np.bincount(links.rows, links.weights), [1 / 6] * 6)
    np.testing.assert_allclose(np.bincount(links.columns, links.weights), [1 / 4] * 4)


@pytest.mark.parametrize("count", [1, 2, 3, 40, 300])
@pytest.mark.parametrize("stretch", [(0, 0), (1, 0), (3, 1)])
def test_the_map_of_planar_points_keeps_their_distances(count, stretch):
    points = np.random.default_rng(count).standard_normal((count, 2)) * stretch
    squared = cdist(points, points, "sqeuclidean")
    drawn = bag_map(squared)
    assert drawn.shape == (count, 2)
    np.testing.assert_allclose(cdist(drawn, drawn, "sqeuclidean"), squared, atol=1e-6)


def test_the_map_refuses_a_matrix_that_is_not_square():
    with pytest.raises(MimnError, match="square"):
        bag_map(np.ones((2, 3)))
