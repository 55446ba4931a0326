"""On data that does not fit in memory, a method gives what it gives in memory, or refuses at once."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mimn_engine import MimnError, bag_distances, compare, load, make_method
from mimn_engine.cli import main
from mimn_engine.data.memory import SETTING
from mimn_engine.methods import all_methods
from mimn_engine.progress import watching
from tests.beyond_memory import change_slide, load_beyond_memory, shrink_memory, write_cohort
from tests.data_files import write_slide
from tests.engine.catalogue import light_model, lighten_auto

IN_CHUNKS = [
    name for name, method in all_methods().items() if method.is_built_in and method.estimator.reads_in_chunks
]
WHOLE = [name for name, method in all_methods().items() if method.is_built_in and name not in IN_CHUNKS]
TRAIN, TEST = np.r_[4:11, 12:20], np.r_[11, :4]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    lighten_auto(monkeypatch)
    write_cohort(tmp_path / "slides")
    return tmp_path / "slides"


def predicted(case, data, labels=None, marks=None, **settings):
    training = replace(data, marks=marks).subset(TRAIN)
    labels = training.labels if labels is None else labels[TRAIN]
    model = light_model(case, **settings).fit(training.bags, labels, None, training.instance_marks)
    return model.predict_all(data.bags[TEST])


def assert_alike(folder, monkeypatch, case, label_column="label", **given):
    expected = predicted(case, load(folder, label_column=label_column), **given)
    found = predicted(case, load_beyond_memory(monkeypatch, folder, label_column=label_column), **given)
    assert np.ptp(expected.decision) > 0
    for name in ("decision", "instance_scores"):
        if (values := getattr(expected, name)) is not None:
            assert_allclose(getattr(found, name), values, atol=2e-3 * np.abs(values).max())


def test_the_methods_that_read_in_chunks():
    summaries = {name for name, method in all_methods().items() if method.family == "Bag summaries"}
    assert summaries | {"mimn", "attention", "auto", "pooled", "attention-regressor", "auto-regressor"} <= {
        *IN_CHUNKS
    }


@pytest.mark.parametrize("name", IN_CHUNKS)
def test_a_method_that_reads_in_chunks_gives_the_same_model(folder, monkeypatch, name):
    assert_alike(folder, monkeypatch, name, "dose" if all_methods()[name].predicts_numbers else "label")


@pytest.mark.parametrize(
    "settings",
    [
        *({"optimizer": name} for name in ("sgd", "svm", "lp", "qp")),
        *({"kernel": name} for name in ("rbf", "soft-rbf", "chi2")),
        *({"scaling": name} for name in ("none", "shared")),
        {"potential": "gmimn", "init": "random"},
        {"init": "rare", "calibration": "full"},
    ],
    ids=str,
)
def test_so_do_all_markov_networks(folder, monkeypatch, settings):
    assert_alike(folder, monkeypatch, "mimn", **{"kernel": "linear"} | settings)


@pytest.mark.parametrize("name", ["mimn", "attention", "mean-lda", "auto"])
@pytest.mark.parametrize(
    "labels", [np.arange(20) % 3, np.arange(20)[:, None] // [1, 2, 4] % 2], ids=["classes", "sets"]
)
def test_and_on_more_classes_and_label_sets(folder, monkeypatch, name, labels):
    assert_alike(folder, monkeypatch, name, labels=labels)


@pytest.mark.parametrize("name", ["mimn", "attention", "auto"])
def test_and_with_marks(folder, monkeypatch, name):
    data = load(folder)
    marks = np.full(data.bags.n_instances, -1)
    marks[data.bags.starts] = data.labels
    assert_alike(folder, monkeypatch, name, marks=marks)


@pytest.mark.parametrize("name", ["mimn", "extra-trees"])
@pytest.mark.parametrize(("cells", "value"), [(np.s_[3:9, 1], np.nan), (np.s_[5, 2], -9999)])
def test_and_with_gaps_or_wild_values(folder, monkeypatch, name, cells, value):
    for slide in (1, 6):
        change_slide(folder / f"s0_{slide}.h5", cells, value)
    assert_alike(folder, monkeypatch, name)


def test_and_far_from_the_origin(tmp_path, monkeypatch):
    for at, slide in enumerate(write_cohort(tmp_path / "far", dtype=np.float64)):
        write_slide(tmp_path / "far" / f"s0_{at}.h5", slide + 1e6)
    assert_alike(tmp_path / "far", monkeypatch, "mimn")


def test_every_other_method_refuses_before_it_reads_anything(folder, monkeypatch):
    small = load(folder)
    trained = light_model("simple-mil").fit(small.bags, small.labels)
    data, reports = load_beyond_memory(monkeypatch, folder), []
    with watching(lambda *_: reports.append(1)):
        for name in WHOLE:
            with pytest.raises(MimnError, match=r"needs all the features in memory.*attention"):
                make_method(name).fit(data.bags, data.labels)
        for attempt in (trained.predict, bag_distances):
            with pytest.raises(MimnError, match="needs all the features in memory"):
                attempt(data.bags)
    assert not reports


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_comparisons_agree_and_a_refusal_spares_the_other_methods(folder, monkeypatch, n_jobs):
    methods = ["mimn:max_iter=5,kernel=linear", "mean-lda", "simple-mil"]
    expected = compare(str(folder), methods, folds=2)
    shrink_memory(monkeypatch)
    found = compare(str(folder), methods, folds=2, n_jobs=n_jobs)
    for row in (0, 1):
        for ours, theirs in zip(found[row, 0].folds, expected[row, 0].folds, strict=True):
            assert_allclose(ours.decision, theirs.decision, atol=1e-3)
    assert "needs all the features" in found[2, 0].folds[0].error


def test_the_command_line_agrees(folder, monkeypatch, capsys):
    write_cohort(other := folder.parent / "other", seed=1)
    monkeypatch.chdir(folder.parent)

    def outputs(name):
        found = []
        for line in (
            f"train {folder} --max-iter 5 -o {name}.mimn",
            f"predict {name}.mimn {other} -o {name}.csv --instances {name}-rows.csv",
            f"test {name}.mimn {other} --json",
            f"run {folder} --test {other} --max-iter 5 --json",
            f"cv {folder} --method mean-lda --folds 2 --json",
        ):
            assert main(line.split()) == 0
            found.append(capsys.readouterr().out)
        rows = np.genfromtxt(f"{name}-rows.csv", delimiter=",", names=True, dtype=None)
        return (rows["score"], [_aucs(json.loads(text)) for text in found[2:]])

    expected = outputs("in")
    shrink_memory(monkeypatch)
    found = outputs("out")
    assert_allclose(found[0], expected[0], atol=1e-3)
    assert found[1:] == expected[1:] and all(found[1])
    assert main(f"run {folder} --method apr".split()) != 0
    assert "needs all the features in memory" in capsys.readouterr().err


def _aucs(document):
    if not isinstance(document, dict | list):
        return []
    items = document.items() if isinstance(document, dict) else enumerate(document)
    return [each for key, value in items for each in ([value] if key == "auc" else _aucs(value))]


@pytest.mark.parametrize("name", ["mimn", "extra-trees"])
def test_nothing_holds_a_large_part_of_the_data(tmp_path, monkeypatch, name):
    """Indexing is never refused, so only memory shows a step that takes all the rows."""
    pool = np.random.default_rng(0).standard_normal((6000, 256), np.float32).astype(np.float16)
    for at in range(60):
        (folder := tmp_path / "slides" / ("normal", "tumour")[at % 2]).mkdir(parents=True, exist_ok=True)
        write_slide(folder / f"s{at}.npy", pool[at * 10 : 3000 + at * 11] + np.float16(at % 2))
    monkeypatch.setenv(SETTING, "0.01")
    model = light_model(name, **{"kernel": "linear", "max_iter": 2} if name == "mimn" else {})
    tracemalloc.start()
    try:
        data = load(tmp_path / "slides")
        training = data.subset(np.arange(2, 58))
        assert_array_equal(model.fit(training.bags, training.labels).predict(data.bags), data.labels)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 0.35 * data.bags.instances.nbytes
