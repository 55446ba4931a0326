from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import cross_validate

from mimn_engine import Bags, Dataset, MimnError, compare, make_gaussian_bags, make_method
from mimn_engine.base import BagClassifier
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.folds import run_fold
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.statistics import corrected_t_test
from mimn_engine.evaluation.tuning import fit_method

NOISY = make_gaussian_bags(n_bags=40, bag_size=4, spread=0.8)
PROTOCOLS = [Protocol(folds=3), Protocol("holdout", repeats=3)]


def test_cells_agree_with_scikit_learn_on_the_same_folds():
    cell = compare(NOISY, make_method("nearest-bags", metric="minmin"), folds=4, repeats=2)[0, 0]
    scoring = {"accuracy": "accuracy", "balanced_accuracy": "balanced_accuracy", "auc": "roc_auc"}
    model = make_method("nearest-bags", metric="minmin")
    expected = cross_validate(model, NOISY.bags, NOISY.labels, cv=cell.column.splits, scoring=scoring)
    for measure in scoring:
        np.testing.assert_allclose(cell.values(measure), expected[f"test_{measure}"])
    accuracy = expected["test_accuracy"]
    assert cell.estimate().spread == pytest.approx(accuracy.std(ddof=1))
    assert cell.estimate(spread="repeats").spread == pytest.approx(accuracy.reshape(2, 4).mean(1).std(ddof=1))
    assert np.trapezoid(*cell.roc()[::-1]) == pytest.approx(cell.estimate("auc").mean, abs=0.01)
    assert [len(cell.misclassified(split)) for split in range(8)] == (10 - 10 * accuracy).round().tolist()


@pytest.mark.parametrize("protocol", PROTOCOLS, ids=str)
def test_no_fit_sees_a_test_bag_or_its_patient(protocol, monkeypatch):
    patients = np.arange(40) // 4
    bag_of = {bag.tobytes(): index for index, bag in enumerate(NOISY.bags)}
    seen, fit = [], BagClassifier.fit

    def spy(model, bags, y, groups=None):
        seen.append([bag_of[bag.tobytes()] for bag in bags])
        assert groups.tolist() == patients[seen[-1]].tolist()
        return fit(model, bags, y, groups)

    monkeypatch.setattr(BagClassifier, "fit", spy)
    comparison = Comparison.of(replace(NOISY, groups=patients), "nearest-bags:n_neighbors=1/3", protocol)
    for cell, split in comparison.steps():
        assert len(seen) == 2 * 5 + 1
        assert not set(patients[np.concatenate(seen)]) & set(patients[cell.column.splits[split][1]])
        assert all(len(bags) % 4 == 0 for bags in seen)  # the inner folds keep patients whole too
        seen.clear()
    assert comparison[0, 0].complete


def shuffled(seed):
    """So many features that every method here can learn the shuffled labels by heart."""
    rng, labels = np.random.default_rng(seed), np.arange(160) % 2
    bags = Bags.from_sizes(rng.normal(size=(320, 40)) + np.repeat(labels, 2)[:, None], [2] * 160)
    return Dataset(bags, rng.permutation(labels), list(map(str, range(160))))


@pytest.mark.parametrize(
    ("protocol", "n_shuffles"), [(Protocol(folds=2), 1), (Protocol("holdout"), 4)], ids=str
)
def test_shuffled_labels_score_at_chance(protocol, n_shuffles):
    methods = [
        Entry.parse("mimn:max_iter=20,C=0.01/100", folds=2),
        Entry.parse("nearest-bags:n_neighbors=1/5,metric=minmin/hausdorff", folds=2, strategy="grid"),
        "set-kernel",
        "auto",
    ]
    # Repeated splits of one shuffle share its luck, so each split gets its own: 160 tested bags in all.
    for row in compare([shuffled(seed) for seed in range(n_shuffles)], methods, protocol).rows:
        for measure, three_errors in (("accuracy", 0.12), ("auc", 0.14)):
            mean = np.mean([cell.estimate(measure).mean for cell in row])
            assert abs(mean - 0.5) < three_errors, row[0].name


def test_copies_of_a_bag_do_not_give_its_label_away():
    noise = replace(NOISY, labels=np.random.default_rng(0).permutation(NOISY.labels))
    thrice = noise.subset(np.tile(np.arange(40), 3))
    assert compare(thrice, "nearest-bags:n_neighbors=1", folds=5)[0, 0].estimate().mean < 0.7


def test_the_corrected_test_is_the_paired_one_with_a_larger_variance():
    differences = np.random.default_rng(0).normal(0.03, 0.05, 20)
    plain = stats.ttest_1samp(differences, 0)
    assert corrected_t_test(differences, 0).p_value == pytest.approx(plain.pvalue)
    expected = 2 * stats.t.sf(plain.statistic / np.sqrt(1 + 20 / 9), 19)
    assert corrected_t_test(differences, 1 / 9).p_value == pytest.approx(expected)
    assert corrected_t_test(np.zeros(5), 0.25).verdict == 0
    assert corrected_t_test(-np.ones(5), 0.25).verdict == -1


def test_a_failed_cell_gives_its_reason_and_the_rest_go_on():
    tiny = replace(make_gaussian_bags(n_bags=4), name="tiny")
    comparison = compare([NOISY, tiny], ["mimn:optimizer=svm,potential=gmimn", "mean-lda"], folds=3)
    assert "cannot train GMIMN" in comparison[0, 0].error
    assert comparison[0, 0].n_done == 1 and comparison[0, 0].estimate() is None
    assert comparison["mean-lda", 0].complete
    assert "tiny has 2 bags of class" in comparison["mean-lda", "tiny"].error
    assert comparison.finished and len(comparison.table().failures) == 2


def test_many_classes_and_equal_names():
    rng, labels = np.random.default_rng(0), np.arange(30) % 3
    bags = Bags.from_sizes(rng.normal(size=(60, 3)) + 6 * np.eye(3)[np.repeat(labels, 2)], [2] * 30)
    data = Dataset(bags, labels, list(map(str, range(30))), ("a", "b", "c"))
    comparison = compare([data, data], ["mean-lda", "mean-lda"], folds=2)
    assert comparison["LDA on means (2)", "Data (2)"].estimate("auc").mean == 1


@pytest.mark.parametrize(
    ("data", "methods", "options", "message"),
    [
        (NOISY, "mimn", {"folds": 21}, "20 bags of class.*Use 20 folds or fewer"),
        (replace(NOISY, groups=np.arange(40) // 10), "mimn", {"kind": "kfold"}, "4 groups of class"),
        (replace(NOISY, labels=np.ones(40, int)), "mimn", {}, "0 bags of class 'negative'"),
        (replace(NOISY, labels=None), "mimn", {}, "no bag labels"),
        (NOISY, "mimn", {"kind": "holdout", "test_share": 0.001}, "would test nothing"),
        (NOISY, [], {}, "at least one"),
        (NOISY, "mimn:rho=0.3", {}, "no effect"),
        (NOISY, "mimn:C", {}, "C=VALUE"),
        (NOISY, object(), {}, "A method is"),
        (NOISY.bags, "mimn", {}, "A data set is"),
        (NOISY, "mimn", {"fold": 3}, "no setting 'fold'"),
    ],
)
def test_bad_input_is_explained(data, methods, options, message):
    with pytest.raises(MimnError, match=message):
        compare(data, methods, **options)


def test_an_entry_survives_its_text():
    entry = Entry.parse("mimn: potential=rmimn, C=0.1/1, rho=tune")
    assert entry.title == "Markov network, RMIMN, tuned"
    assert Entry.parse(entry.as_text()).as_dict(0) == entry.as_dict(0)


def test_a_fold_keeps_the_balanced_labels_of_many_classes():
    data = make_gaussian_bags(n_bags=60, spread=1)
    data = replace(data, labels=np.repeat([0, 1, 2], [40, 12, 8]), class_names=("a", "b", "c"), truth=None)
    split = np.arange(0, 60, 2), np.arange(1, 60, 2)
    fold = run_fold(data, split, partial(fit_method, "mimn", {}))
    assert (fold.labels != fold.decision.argmax(axis=1)).any()
    assert np.mean(fold.labels == data.labels[split[1]]) == pytest.approx(fold.values["accuracy"])
