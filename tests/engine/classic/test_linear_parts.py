"""The SVMs, LDA, thresholds and samples that the methods share, against independent references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.covariance import ledoit_wolf, shrunk_covariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from mimn_engine.classic import lda
from mimn_engine.classic.instance_kernel import InstanceKernel
from mimn_engine.classic.lda import fit_lda
from mimn_engine.classic.sparse_svm import fit_sparse_svm
from mimn_engine.classic.summaries import bag_extremes, bag_means
from mimn_engine.data.bags import Bags
from mimn_engine.numerics import chunks
from mimn_engine.numerics.class_weights import balanced_weights
from mimn_engine.numerics.decisions import best_instances, best_threshold, instance_prediction
from mimn_engine.numerics.kernel_svm import fit_kernel_svm
from mimn_engine.numerics.linear import fit_linear_svm
from mimn_engine.numerics.roc import separation
from mimn_engine.numerics.sampling import balanced_sample, sample_instances


def table(n, d, seed=0, one_in=3):
    rng = np.random.default_rng(seed)
    labels = (np.arange(n) % one_in == 0).astype(np.int64)
    return rng.standard_normal((n, d)) @ rng.standard_normal((d, d)) / d**0.5 + labels[
        :, None
    ] / 2 + 3, labels


def test_kernel_svm_equals_svc():
    features, labels = table(60, 4)
    model = fit_kernel_svm(rbf_kernel(features), labels, 5.0)
    reference = SVC(C=5.0, gamma="auto", class_weight="balanced").fit(features, labels)
    decision = model.decision(rbf_kernel(features, features[model.support]))
    assert_allclose(decision, reference.decision_function(features), atol=1e-2)


def squared_hinge(decision, labels):
    return balanced_weights(labels) @ np.maximum(1 - (2 * labels - 1) * decision, 0) ** 2


def test_linear_svm_equals_liblinears():
    features, labels = table(60, 4)
    # liblinear penalises the bias, which a large scale makes negligible.
    reference = LinearSVC(C=2.0, class_weight="balanced", intercept_scaling=1000, tol=1e-12).fit(
        features, labels
    )
    decision = fit_linear_svm(features, labels, 2.0).decision(features)
    assert_allclose(decision, reference.decision_function(features), atol=1e-3)


@pytest.mark.parametrize(("n", "d", "penalty"), [(40, 150, 0.03), (120, 70, 0.1), (30, 6, 0.7)])
def test_sparse_svm_reaches_the_minimum(n, d, penalty):
    features, labels = table(n, d)
    strength = penalty * np.abs(features[labels == 1].mean(axis=0) - features[labels == 0].mean(axis=0)).max()
    signs, centred = 2 * labels - 1, features - features.mean(axis=0)
    design = np.c_[np.ones(n), centred, -centred]

    def split_form(v):
        slopes = -2 * balanced_weights(labels) * signs * np.maximum(1 - signs * (design @ v), 0) / n
        loss = squared_hinge(design @ v, labels) / n + strength * v[1:].sum()
        return loss, slopes @ design + strength * (np.arange(len(v)) > 0)

    least = minimize(
        split_form, np.zeros(2 * d + 1), jac=True, bounds=[(None, None)] + [(0, None)] * 2 * d
    ).fun
    model = fit_sparse_svm(features.copy(), labels, penalty)
    loss = squared_hinge(model.decision(features), labels) / n + strength * np.abs(model.weights).sum()
    assert loss == pytest.approx(least, rel=2e-3)
    assert 0 < np.count_nonzero(model.weights) < min(n + 1, d)


def test_lda_without_shrinkage_equals_scikit_learns():
    features, labels = table(2500, 5, one_in=2)
    reference = LinearDiscriminantAnalysis(solver="lsqr").fit(features, labels).decision_function(features)
    assert_allclose(fit_lda(features, labels, 0).decision(features), reference, atol=1e-3)


@pytest.mark.parametrize("shape", [(150, 40), (40, 150)], ids=["tall", "wide"])
@pytest.mark.parametrize("shrinkage", [None, 0.3, 1.0])
@pytest.mark.parametrize("as_if_large", [False, True])
def test_lda_shrinks_the_pooled_covariance(shape, shrinkage, as_if_large, monkeypatch):
    if as_if_large:
        monkeypatch.setattr(lda, "_LARGEST_DIRECT_SOLVE", 0)
        monkeypatch.setattr(lda, "_LEAST_STEP", 64)
        monkeypatch.setattr(lda, "_BLOCK_VALUES", 1)
        monkeypatch.setattr(lda, "_BAND_VALUES", 50)
    features, labels = table(*shape)
    means = np.array([features[labels == k].mean(axis=0) for k in (0, 1)])
    residuals = features - means[labels]
    if shrinkage is None:
        covariance = ledoit_wolf(residuals)[0]
    else:
        covariance = shrunk_covariance(np.cov(residuals.T, bias=True), shrinkage)
    expected = np.linalg.solve(covariance, means[1] - means[0])
    assert_allclose(fit_lda(features, labels, shrinkage).weights, expected, rtol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_threshold_and_auc_with_ties(seed):
    labels = (np.arange(25) % 5 == 0).astype(np.int64)
    scores = np.random.default_rng(seed).integers(0, 6, 25) + 2.0 * labels
    best = max(balanced_accuracy_score(labels, scores > cut) for cut in np.unique(scores))
    assert balanced_accuracy_score(labels, scores > best_threshold(scores, labels)) == pytest.approx(best)
    assert separation(scores[:, None], labels)[0] == pytest.approx(roc_auc_score(labels, scores))


def test_instance_labels_agree_with_the_bag():
    bags, scores = Bags.from_sizes(np.zeros((7, 1)), [3, 2, 2]), np.array([1.0, -1, 2, -3, -2, 4, -1])
    assert_array_equal(best_instances(bags, scores), [2, 4, 5])
    assert_array_equal(instance_prediction(bags, scores).instance_labels, [1, 0, 1, 0, 0, 1, 0])
    overruled = instance_prediction(bags, scores, np.array([1.0, 1.0, -1.0]))
    assert_array_equal(overruled.instance_labels, [1, 0, 1, 0, 1, 0, 0])


def test_blocks_give_what_a_loop_over_bags_gives(monkeypatch):
    monkeypatch.setattr(chunks, "_BLOCK_VALUES", 1)
    monkeypatch.setattr(chunks, "_LEAST_ROWS", 64)
    rng, sizes = np.random.default_rng(0), [1, 200, 3, 30, 30, 30, 1, 64, 65]
    bags, points = Bags.from_sizes(rng.standard_normal((sum(sizes), 3)), sizes), rng.standard_normal((600, 3))
    assert_allclose(bag_means(bags), [bag.mean(axis=0) for bag in bags])
    assert_array_equal(bag_extremes(bags), [[*bag.min(axis=0), *bag.max(axis=0)] for bag in bags])
    linear, rbf = (InstanceKernel(kind, 0.6, 3).greatest_in_bags(bags, points) for kind in ("linear", "rbf"))
    assert_allclose(linear, [(bag @ points.T).max(axis=0) / 3 for bag in bags])
    assert_allclose(rbf, [rbf_kernel(bag, points, gamma=0.2).max(axis=0) for bag in bags])


def test_samples_spare_small_bags_and_rare_classes():
    rng, bags = np.random.default_rng(0), Bags.from_sizes(np.zeros((1013, 1)), [500, 2, 10, 500, 1])
    rows = sample_instances(bags, np.array([0, 1, 3, 4]), 43, rng)
    assert_array_equal(np.histogram(np.unique(rows), bags.offsets)[0], [20, 2, 0, 20, 1])
    labels = (np.arange(100) < 5).astype(np.int64)
    assert_array_equal(np.bincount(labels[balanced_sample(labels, 30, rng)]), [25, 5])
    assert_array_equal(np.bincount(labels[balanced_sample(labels, 6, rng)]), [3, 3])
