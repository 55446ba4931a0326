import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mimn_engine import make_concept_or_distribution, make_method
from mimn_engine.dissimilarity.classifiers import neighbour_votes
from mimn_engine.dissimilarity.metrics import METRIC
from tests.pair_references import reference_distances

NAMES = ["nearest-bags", "dissimilarity-knn", "dissimilarity-parzen", "dissimilarity-svm"]


def shifted_bags(seed, counts, shift):
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(counts)), counts)
    return [rng.standard_normal((rng.integers(3, 7), 3)) + shift * np.eye(3)[k] for k in labels], labels


@pytest.fixture(scope="module")
def problem():
    (train, labels), (test, _) = shifted_bags(0, [20, 20], 0.7), shifted_bags(1, [15, 15], 0.7)
    return train, labels, test, *(reference_distances(bags, train, "meanmin") for bags in (train, test))


@pytest.mark.parametrize(
    ("name", "metric"), [("nearest-bags", "precomputed"), ("dissimilarity-knn", "euclidean")]
)
@pytest.mark.parametrize("k", [1, 5])
def test_votes_equal_scikit_learns_and_equal_votes_are_ordered(problem, name, metric, k):
    train, labels, test, square, cross = problem
    scores = make_method(name, n_neighbors=k, scaling="none").fit(train, labels).decision_function(test)
    votes = KNeighborsClassifier(k, metric=metric).fit(square, labels).predict_proba(cross) @ [-1, 1]
    np.testing.assert_allclose(scores, votes, atol=0.01)
    assert len(np.unique(scores)) == len(test)


def test_parzen_scores_are_a_log_ratio_of_densities(problem):
    train, labels, test, square, cross = problem
    model = make_method("dissimilarity-parzen", width=3.0, scaling="none").fit(train, labels)
    negative, positive = (
        KernelDensity(bandwidth=model.variance_**0.5).fit(square[labels == k]).score_samples(cross)
        for k in (0, 1)
    )
    np.testing.assert_allclose(
        model.decision_function(test) + model.threshold_, positive - negative, atol=1e-6
    )


def test_the_svm_equals_a_linear_svm_on_standardised_distances(problem):
    train, labels, test, square, cross = problem
    scores = (
        make_method("dissimilarity-svm", C=4.0, scaling="none").fit(train, labels).decision_function(test)
    )
    expected = make_pipeline(StandardScaler(), SVC(kernel="linear", C=4 / len(train))).fit(square, labels)
    np.testing.assert_allclose(scores, expected.decision_function(cross), atol=0.01)


def test_tied_neighbours_share_the_vote_whatever_their_order():
    votes = neighbour_votes(np.zeros((1, 6)), np.array([0, 0, 0, 0, 1, 1]), 3, 0.01)
    np.testing.assert_allclose(votes, [[0.5, 0.5]])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("metric", METRIC.titles)
def test_every_metric_learns_three_classes(name, metric):
    model = make_method(name, metric=metric).fit(*shifted_bags(2, [12] * 3, 5))
    assert model.score(*shifted_bags(3, [10] * 3, 5)) > 0.85


@pytest.mark.parametrize("name", [*NAMES, "set-kernel", "mi-graph", "extra-trees"])
def test_a_rare_class_is_still_found(name):
    model = make_method(name).fit(*shifted_bags(4, [285, 15], 1.0))
    bags, labels = shifted_bags(5, [100, 100], 1.0)
    assert balanced_accuracy_score(labels, model.predict(bags)) > 0.7


def test_prototypes_are_limited_and_are_not_the_callers_array():
    data = make_concept_or_distribution(1.0, n_bags=60)
    for limit in (20, 100):
        model = make_method("dissimilarity-knn", max_prototypes=limit, scaling="none").fit(
            data.bags, data.labels
        )
        assert model.vectors_.shape == (60, min(limit, 60))
        assert not np.shares_memory(model.prototypes_.instances, data.bags.instances)


def test_the_ranking_of_a_linear_mimn_and_mean_min_flips_from_concept_to_distribution():
    def accuracy(name, blend, seed):
        train, test = (make_concept_or_distribution(blend, random_state=seed + part) for part in (0, 1))
        plain = {"kernel": "linear", "init": "data"} if name == "mimn" else {}
        return make_method(name, **plain).fit(train.bags, train.labels).score(test.bags, test.labels)

    def leads_of_mimn(blend):
        return np.array(
            [accuracy("mimn", blend, seed) - accuracy("nearest-bags", blend, seed) for seed in (0, 2, 4)]
        )

    assert (leads_of_mimn(0.0) > 0.03).all()
    assert (leads_of_mimn(1.0) < -0.03).all()
