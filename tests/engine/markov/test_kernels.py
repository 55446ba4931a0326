import numpy as np
import pytest
from sklearn.metrics.pairwise import chi2_kernel, euclidean_distances, polynomial_kernel, rbf_kernel

from mimn_engine import MIMNClassifier, make_gaussian_bags
from mimn_engine.data.bags import as_bags
from mimn_engine.dissimilarity.reuse import reusing_matrices
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.numerics.feature_map import FeatureMap

REFERENCES = {
    "rbf": lambda X, gamma: rbf_kernel(X, gamma=gamma),
    "poly": lambda X, gamma: polynomial_kernel(X - X.mean(axis=0), degree=2, gamma=gamma),
    "chi2": lambda X, gamma: chi2_kernel(X, gamma=gamma),
    "intersection": lambda X, gamma: gamma * np.minimum(X[:, None], X).sum(axis=2),
}


@pytest.mark.parametrize("kernel", REFERENCES)
def test_mapped_distances_are_the_kernels(kernel):
    bags = as_bags(np.random.default_rng(0).dirichlet(np.ones(6), size=(10, 4)))
    feature_map = FeatureMap.fit(bags, MarkovSettings(kernel=kernel), np.zeros(6))
    gram = REFERENCES[kernel](bags.instances, feature_map.gamma)
    expected = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    found = euclidean_distances(feature_map.apply(bags).instances, squared=True)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("kernel", REFERENCES)
def test_the_automatic_width_and_cost_ignore_the_features_unit(kernel):
    data = make_gaussian_bags("ring", n_bags=60)
    decisions = []
    for bags in (data.bags, data.bags.with_instances(1024 * data.bags.instances)):
        model = MIMNClassifier(
            optimizer="svm", kernel=kernel, n_landmarks=50, scaling="none", calibration="none"
        )
        decisions.append(model.fit(bags, data.labels).decision_function(bags))
    np.testing.assert_allclose(*decisions, atol=1e-6)
    assert np.mean((decisions[0] > 0) == data.labels) > 0.9


def test_a_reused_map_changes_no_result():
    data = make_gaussian_bags("xor", n_bags=30)
    grid = [{"width": 1.0}, {"width": 2.0}, {"random_state": 1}, {"C": 5.0}]

    def decisions():
        models = [MIMNClassifier(kernel="rbf", n_landmarks=20, max_iter=5, **settings) for settings in grid]
        return [model.fit(data.bags, data.labels).decision_function(data.bags) for model in models]

    with reusing_matrices():
        reused = decisions()
    np.testing.assert_array_equal(reused, decisions())
