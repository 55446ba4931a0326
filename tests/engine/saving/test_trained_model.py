import contextlib
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import MimnError, TrainedModel, load_model, make_gaussian_bags, make_method, save_model

pytestmark = pytest.mark.filterwarnings("ignore:The model was trained on")
DATA = replace(make_gaussian_bags(n_bags=24, bag_size=4), class_names=("normal", "tumour"))


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.mimn"
    save_model(TrainedModel.of(make_method("mimn").fit(DATA.bags, DATA.labels), DATA), path)
    return path


def test_a_reopened_model_knows_its_names(saved):
    model = load_model(saved)
    assert (model.method, model.class_names) == ("mimn", ("normal", "tumour"))
    expected = make_method("mimn").fit(DATA.bags, DATA.labels).decision_function(DATA.bags)
    swapped = DATA.bags.with_instances(DATA.bags.instances[:, ::-1])
    other_order = replace(DATA, bags=swapped, feature_names=DATA.feature_names[::-1])
    for data in (DATA, other_order, list(DATA.bags)):
        np.testing.assert_array_equal(model.predict(data).decision, expected)


def test_a_bare_estimator_keeps_the_users_labels(tmp_path):
    words = np.array(["non-musk", "musk"])[DATA.labels]  # the positive class sorts first
    estimator = make_method("mimn").fit(DATA.bags, words)
    save_model(estimator, tmp_path / "bare.mimn")
    model = load_model(tmp_path / "bare.mimn")
    assert model.class_names == ("non-musk", "musk")
    assert model.predict_labels(DATA) == estimator.predict(DATA.bags).tolist()
    assert model.evaluate(DATA).accuracy == estimator.score(DATA.bags, words) > 0.9
    chances = model.probabilities(DATA)[:, 1]
    assert chances[DATA.labels == 1].mean() > 0.5 > chances[DATA.labels == 0].mean()


def test_a_model_of_some_of_the_classes_names_those():
    three = replace(DATA, labels=2 * DATA.labels, class_names=("a", "b", "c"))
    model = TrainedModel.of(make_method("mimn").fit(three.bags, three.labels), three)
    assert model.class_names == ("a", "c")
    assert model.evaluate(three).accuracy > 0.9


def test_what_cannot_be_saved(tmp_path):
    for thing, cause in ((make_method("mimn"), "not fitted"), (object(), "not one of")):
        with pytest.raises(MimnError, match=cause):
            save_model(thing, tmp_path / "model.mimn")


def test_damaged_bytes_are_refused_or_harmless(saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    expected, refused = load_model(saved).predict(DATA).decision, 0
    for attempt in range(300):
        content = bytearray(whole if attempt % 5 else whole[: rng.integers(1, len(whole))])
        content[rng.integers(len(content))] ^= 1 << rng.integers(8)
        saved.write_bytes(content)
        try:
            model = load_model(saved)
        except MimnError:
            refused += 1
        else:
            np.testing.assert_array_equal(model.predict(DATA).decision, expected)
    assert refused > 200


def edits(node):
    """Change one value of a JSON document at a time, in place."""
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node[:3])):
        for wrong in (None, "text", -1, [], {"array": 0}):
            node[key] = wrong
            yield
        node[key] = value
        if isinstance(value, dict | list):
            yield from edits(value)


def test_an_edited_file_fails_on_opening_or_never(saved):
    with zipfile.ZipFile(saved) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document, opened = json.loads(members["document.json"]), []
    for _ in edits(document):
        with zipfile.ZipFile(saved, "w") as archive:
            for name, content in (members | {"document.json": json.dumps(document)}).items():
                archive.writestr(name, content)
        with contextlib.suppress(MimnError):
            opened.append(load_model(saved))
    assert opened
    for model in opened:
        data = replace(DATA, feature_names=model.feature_names, class_names=model.class_names)
        assert len(model.predict_labels(data)) == len(model.estimator.predict(data.bags)) == len(data.bags)
        assert model.evaluate(data).confusion.sum() == len(data.bags)


def test_other_bags_of_the_training_patients_are_named(tmp_path):
    data = replace(DATA, groups=np.array([f"Ms Smith {bag % 12}" for bag in range(24)]))
    train, same, others = (
        data.subset(np.arange(8)),
        data.subset(np.arange(12, 24)),
        data.subset(np.arange(8, 12)),
    )
    save_model(make_method("mean-lda").fit(train.bags, train.labels, train.groups), tmp_path / "model")
    assert b"Smith" not in (tmp_path / "model").read_bytes().replace(b"\0", b"")
    model = load_model(tmp_path / "model")
    with pytest.warns(UserWarning, match="same names as those of 8 new bags"):
        model.evaluate(replace(same, class_names=model.class_names))
    assert not model.leak_warning(model.trained_on(others), others.groups)
