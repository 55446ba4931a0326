import json

import pytest

from mimn_engine import MimnError, load
from mimn_engine.data.summary import summarize
from tests.public_data import public_file


def test_every_file_gives_its_expected_figures():
    expected = json.loads(public_file("expected.json").read_text())
    readable = {name: figures for name, figures in expected.items() if figures.pop("source") and figures}
    assert len(readable) > 20
    for name, figures in readable.items():
        dataset = load(public_file(name))
        found = summarize(dataset).as_dict() | {"feature_sum": dataset.bags.instances.sum(dtype=float)}
        assert {key: found[key] for key in figures} == pytest.approx(figures, abs=1e-4), name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("awkward/musk_without_bags.csv", "No column groups the rows into bags"),
        ("awkward/musk1_matlab_object.mat", "MILdataset.*plain arrays"),
        ("slides/C3L-01663-21_blockmap.h5", "not a bag"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(MimnError, match=message):
        load(public_file(name))


def test_many_labels_are_a_set_of_which_one_can_be_named():
    path = public_file("awkward/birds_multi_label.arff")
    every, one = load(path), load(path, label_column="PAWR")
    assert every.labels.shape == (257, 19)
    assert one.labels.tolist() == every.labels[:, every.class_names.index("PAWR")].tolist()
    assert one.feature_names == every.feature_names == tuple(f"f{at}" for at in range(38))


def test_copied_bags_open_with_a_notice():
    dataset = load(public_file("awkward/tiger_copied_bags.arff"))
    assert (len(dataset.bags), dataset.bags.n_instances) == (200, 1188)
    assert "10 appear under both labels" in dataset.notices[-1]


def test_one_of_twenty_classes():
    path = public_file("cells/imagefeatures.mat")
    everything, one = load(path), load(path, positive_class=2)
    assert everything.class_names == tuple(map(str, range(20)))
    assert one.labels.tolist() == (everything.labels == 2).tolist()


def test_slides_and_true_instance_labels():
    slides = load(public_file("slides"))
    assert [slides.class_names[label] for label in slides.labels] == ["LSCC", "LUAD"]
    assert slides.coordinates.shape == (294 + 195, 2)
    hockey = load(public_file("tables/rec_sport_hockey.txt"))
    assert [truth.max() for truth in hockey.instance_labels] == hockey.labels.tolist()
