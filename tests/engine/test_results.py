import numpy as np
import pytest

from mimn_engine import make_method


@pytest.fixture(scope="module")
def three_classes():
    rng, labels = np.random.default_rng(0), np.arange(30) % 3
    bags = [np.vstack([rng.normal(size=(3, 3)), 4 * np.eye(3)[k] + rng.normal(size=3)]) for k in labels]
    return bags, labels


def test_one_class_has_the_scores_of_a_model_trained_against_the_rest(three_classes):
    bags, labels = three_classes
    whole = make_method("simple-mil").fit(bags, labels).predict_all(bags)
    for k in range(3):
        alone, focused = make_method("simple-mil").fit(bags, labels == k), whole.for_class(k)
        np.testing.assert_allclose(focused.instance_scores, np.concatenate(alone.score_instances(bags)))
        np.testing.assert_array_equal(focused.decision > 0, whole.labels == k)
        np.testing.assert_array_equal(focused.instance_labels, whole.instance_labels == k + 1)


@pytest.mark.parametrize("method", ["mimn", "auto"])
def test_a_bags_own_scores_are_those_for_its_predicted_class(three_classes, method):
    bags, labels = three_classes
    whole = make_method(method).fit(bags, labels).predict_all(bags)
    own = np.choose(np.repeat(whole.labels, 4), whole.class_scores)
    np.testing.assert_allclose(own, whole.instance_scores, rtol=1e-5, atol=1e-7)
