import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score

from mimn_engine import make_concept_or_distribution, make_gaussian_bags, make_method, make_slides
from mimn_engine.auto import diagnosis, kernel_bank, members, sampling
from mimn_engine.auto.blend import Blend
from mimn_engine.progress import Cancelled, watching


def witness_bags(seed, counts, shift=5.0, size=5):
    """Each class but the first has one instance of its own kind."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(counts)), counts)
    bags = rng.standard_normal((len(labels), size, len(counts)))
    bags[:, 0] += shift * np.eye(len(counts))[labels] * (labels > 0)[:, None]
    return bags, labels


@pytest.mark.parametrize(("blend", "kind"), [(0.0, "concept"), (1.0, "distribution")])
def test_it_learns_and_names_both_kinds_of_problem(blend, kind):
    train, test = (make_concept_or_distribution(blend, n_bags=120, random_state=seed) for seed in (0, 1))
    model = make_method("auto").fit(train.bags, train.labels)
    assert model.score(test.bags, test.labels) > 0.9
    assert model.problem_kind_ == kind and f"a {kind} problem" in model.summary_
    heaviest = max(model.members_.values(), key=lambda member: member.weight)
    assert heaviest.title in model.summary_ and heaviest.auc > 0.9
    assert sum(member.weight for member in model.members_.values()) == pytest.approx(1)


@pytest.mark.parametrize("rule", ["mimn", "rmimn"])
def test_instances_are_labelled_under_the_rule_that_made_the_bags(rule):
    train, test = (make_gaussian_bags(layout="complex", rule=rule, random_state=seed) for seed in (0, 1))
    model = make_method("auto").fit(train.bags, train.labels)
    assert model.painter_.startswith(rule)
    assert f1_score(test.truth, np.concatenate(model.predict_instances(test.bags))) > 0.93


def test_shuffled_labels_score_at_chance_and_get_no_diagnosis():
    data = make_gaussian_bags()
    labels = np.random.default_rng(0).permutation(data.labels)
    model = make_method("auto").fit(data.bags[::2], labels[::2])
    assert model.problem_kind_ == "unclear"
    assert abs(roc_auc_score(labels[1::2], model.decision_function(data.bags[1::2])) - 0.5) < 0.15


def test_an_auc_that_noise_can_reach_gets_no_diagnosis():
    labels = np.arange(60) % 2
    assert not diagnosis._beats_chance(0.76, labels) and diagnosis._beats_chance(0.85, labels)


def test_inner_folds_keep_a_patients_bags_together():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(24), 4)
    bags = rng.standard_normal((24, 1, 6))[patients] + 0.1 * rng.standard_normal((96, 3, 6))
    leaky, honest = (make_method("auto").fit(bags, patients % 2, groups) for groups in (None, patients))
    assert leaky.members_["meanmin"].auc > 0.99 and honest.members_["meanmin"].auc < 0.8


def test_many_classes_of_which_one_has_a_single_bag():
    model = make_method("auto").fit(*witness_bags(0, [15, 15, 15, 1]))
    bags, labels = witness_bags(1, [10, 10, 10, 0])
    prediction = model.predict_all(bags)
    assert np.mean(prediction.labels == labels) > 0.85
    witnesses = prediction.instance_labels.reshape(30, 5)[10:, 0]
    assert np.mean(witnesses == labels[10:] + 1) > 0.8


@pytest.mark.parametrize("counts", [[1, 1], [2, 2], [8, 1], [3, 3]])
def test_a_handful_of_bags(counts):
    bags, labels = witness_bags(0, counts, shift=12)
    model = make_method("auto").fit(bags, labels)
    assert (model.predict(bags) == labels).all()
    assert ("too few bags" in model.summary_) == (min(counts) < 3)
    assert min(counts) >= 3 or "too little signal" not in model.summary_


@pytest.mark.parametrize("counts", [[60, 2], [2, 60]])
def test_a_class_of_two_bags_is_still_predicted(counts):
    model = make_method("auto").fit(*witness_bags(0, counts, shift=4))
    assert model.score(*witness_bags(1, [50, 50], shift=4)) > 0.8


def test_identical_bags_give_finite_scores():
    model = make_method("auto").fit(np.ones((12, 3, 2)), np.arange(12) % 2)
    assert np.isfinite(model.decision_function([np.ones((2, 2)), np.zeros((1, 2))])).all()


def test_too_many_bags_are_sampled_and_a_rare_class_is_still_found(monkeypatch):
    monkeypatch.setattr(sampling, "_MAX_BAGS", 100)
    monkeypatch.setattr(kernel_bank, "_BATCH_BAGS", 64)
    model = make_method("auto").fit(*witness_bags(0, [380, 20], shift=4))
    bags, labels = witness_bags(1, [100, 100], shift=4)
    assert "all 400 bags, and the rest from 100" in model.summary_
    assert balanced_accuracy_score(labels, model.predict(bags)) > 0.8


def test_thinning_does_not_hide_a_small_tumour(monkeypatch):
    monkeypatch.setattr(sampling, "_INSTANCE_WORK", 1e7)
    data = make_slides(n_bags=80, n_patches=100, n_features=8, separation=6.0)
    model = make_method("auto").fit(data.bags[:50], data.labels[:50])
    assert "at most 8 instances" in model.summary_
    assert model.score(data.bags[50:], data.labels[50:]) > 0.85


def test_progress_only_rises_and_cancel_stops_the_fit():
    fractions = []

    def watcher(fraction, message):
        fractions.append(fraction or fractions[-1] if fractions else 0.0)
        if fractions[-1] > 0.6:
            raise Cancelled

    with watching(watcher), pytest.raises(Cancelled):
        make_method("auto").fit(*witness_bags(0, [10, 10]))
    assert fractions == sorted(fractions) and len(set(fractions)) > 3


def test_the_blend_ignores_noise_and_shares_among_equals():
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    strengths = {"good": 2, "as good": 2, "noise": 0, "wrong": -2}
    scores = {
        name: np.outer(gain * labels + rng.standard_normal(600), [-1, 1]) for name, gain in strengths.items()
    }
    weights = Blend.fit(scores, labels, np.array([0.5, 0.5]), weigh=True).weights
    assert weights["good"] == pytest.approx(0.5, abs=0.1) and weights["as good"] == pytest.approx(
        0.5, abs=0.1
    )
    assert "wrong" not in weights


@pytest.mark.parametrize(("rule", "painter"), [("mimn", "mimn-default"), ("rmimn", "rmimn")])
def test_the_default_network_paints_unless_negative_bags_hold_positives(rule, painter):
    data, new = (make_gaussian_bags(rule=rule, n_bags=100, random_state=seed) for seed in (0, 1))
    model = make_method("auto").fit(data.bags, data.labels)
    assert model.painter_ == painter and bool(model.caveat()) == (rule == "rmimn")
    assert f1_score(new.truth, model.predict_all(new.bags).instance_labels) > 0.93


@pytest.mark.parametrize("counts", [[40, 40], [30, 30, 30]])
def test_attentions_instance_labels_follow_the_blend(counts, monkeypatch):
    """As in saved models whose painter it is."""
    monkeypatch.setitem(members.ATTENTION_MEMBERS, "attention", {"pooling": "gated", "learning_rate": 0.04})
    monkeypatch.setattr(diagnosis, "best_painter", lambda *_: "attention")
    model = make_method("auto").fit(*witness_bags(0, counts, shift=3))
    bags, labels = witness_bags(1, counts, shift=3)
    prediction = model.predict_all(bags)
    painted = prediction.instance_labels.reshape(-1, 5)
    assert (painted.max(axis=1) == prediction.labels + (len(counts) > 2)).all()
    assert np.mean(painted[labels > 0, 0] > 0) > 0.7 > 0.3 > np.mean(painted[labels > 0, 1:] > 0)
