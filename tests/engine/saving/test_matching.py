import numpy as np
import pytest

from mimn_engine import Bags, Dataset, MimnError
from mimn_engine.data.classes import arrange_classes
from mimn_engine.saving.matching import match_classes, match_features


def labelled(words, positive_class=None):
    """One bag for each word, with its classes arranged as `load` arranges them."""
    labels, names = arrange_classes(np.arange(len(words)), words, positive_class)
    bags = Bags.from_sizes(np.zeros((len(words), 1)), [1] * len(words))
    return Dataset(bags, labels, list(words), names, truth=np.arange(len(words)) % 2)


@pytest.mark.parametrize(
    ("model", "data", "meant"),
    [
        ("normal,tumour", "Tumour,NORMAL", "tumour,normal"),
        ("normal,tumour", "tumor,normal", "tumour,normal"),
        ("normal,tumour", "1,0", "tumour,normal"),
        ("normal,tumour", "tumour", "tumour"),
        ("normal,tumour", "0", "normal"),
        ("tumour,normal", "normal,tumour", "normal,tumour"),
        ("non-musk,musk", "-1,+1", "non-musk,musk"),
        ("0,1", "musk,non-musk", "1,0"),
        ("0,1", "true,false", "1,0"),
        ("-1,1", "0.0,1.0", "-1,1"),
        ("1,2", "1", "1"),
        ("1,0", "0,1", "0,1"),
        ("cat,dog", "cat", "cat"),
        ("not 0,0", "0,1,2", "0,not 0,not 0"),
        ("not normal,normal", "normal,tumour", "normal,not normal"),
        ("a,b,c", "c,a", "c,a"),
    ],
)
def test_classes_match_by_name_or_meaning(model, data, meant):
    wanted = tuple(model.split(","))
    matched = match_classes(labelled(data.split(",")), wanted, {})
    assert matched.class_names == wanted
    assert [wanted[label] for label in matched.labels] == meant.split(",")


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("cat,dog", "0,1"),
        ("0,1", "cat,dog"),
        ("cat,dog", "cat,bird"),
        ("1,2", "0,1"),
        ("0,1", "1,2"),
        ("0,1", "0,1,2"),
        ("tumour,normal", "0,1"),
        ("not tiger,tiger", "not fox,fox"),
        ("not 2,2", "0,1"),
        ("a,b,c", "a,d"),
    ],
)
def test_doubtful_classes_are_refused(model, data):
    with pytest.raises(MimnError, match="not clear"):
        match_classes(labelled(data.split(",")), tuple(model.split(",")), {})


def test_classes_can_be_told_and_renaming_is_noted():
    matched = match_classes(labelled(["0", "1"]), ("1", "2"), {0: 1, 1: 2})
    assert matched.labels.tolist() == [0, 1]
    assert matched.notices == ("Classes are read in the model's terms: '0' as '1', '1' as '2'.",)
    with pytest.raises(MimnError, match="No bag has the class '5'"):
        match_classes(labelled(["0", "1"]), ("1", "2"), {5: 1})


def test_true_instance_labels_go_with_their_positive_class():
    data = labelled(["normal", "tumour"])
    assert match_classes(data, ("0", "1"), {}).truth is data.truth
    assert match_classes(data, ("tumour", "normal"), {}).truth is None


def featured(names, count=None):
    bags = Bags.from_sizes(np.arange(count or len(names), dtype=float)[None], [1])
    return Dataset(bags, None, ["only"], feature_names=names)


def test_features_match_by_name():
    matched = match_features(featured(("age", " Width", "a", "A")), ("A", "a", "width"), 3)
    assert matched.bags.instances.tolist() == [[3, 2, 1]]
    assert "'age'" in matched.notices[0]


def test_unnamed_features_match_by_position():
    assert "by position" in match_features(featured(None, 2), ("a", "b"), 2).notices[0]


@pytest.mark.parametrize(
    ("names", "count", "cause"),
    [(("a", "c"), 2, "lacks 1 of .* 'b'"), (("b", "a", "a"), 3, "Several"), (None, 3, "has 3 features")],
)
def test_features_that_do_not_match(names, count, cause):
    with pytest.raises(MimnError, match=cause):
        match_features(featured(names, count), ("a", "b"), 2)


@pytest.mark.parametrize(
    ("model", "data", "columns"),
    [(None, ("X3", "X1", "X2"), [1, 2, 0]), (("X3", "X1", "X2"), None, [2, 0, 1])],
)
def test_numbered_features_are_matched_by_their_numbers(model, data, columns):
    dataset = Dataset(Bags.from_sizes(np.arange(3.0)[None], [1]), None, ["a"], feature_names=data)
    assert match_features(dataset, model, 3).bags.instances.tolist() == [columns]
