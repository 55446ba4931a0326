"""A file to test or predict on is read with the first file's decisions."""

import numpy as np
import pandas as pd
import pytest

from mimn_engine import MimnError, TrainedModel, load, load_model, make_method, save_model
from mimn_engine.cli import main
from mimn_engine.data.source import Source
from mimn_engine.data.splits import holdout_split
from mimn_engine.evaluation.separate_test import with_test_set
from tests.data_files import study, write_slides

FRAME, PATIENT = study(n_patients=30)
SLIDE = np.arange(len(FRAME)) // 3
IS_TEST = (SLIDE % 4 == 3) & (PATIENT < 20)  # one slide each of twenty patients


def write_both(folder, place):
    who = pd.Series(
        [f"p-{one:03}" if is_test else f"P{one:02}" for one, is_test in zip(PATIENT, IS_TEST, strict=True)]
    )
    frame = FRAME.assign(
        **({"bag": who.str.replace("-", "") + "_" + FRAME.bag} if place == "names" else {place: who})
    )
    for name, rows in (("train.csv", ~IS_TEST), ("test.csv", IS_TEST)):
        frame[rows].to_csv(folder / name, index=False)
    return folder / "train.csv", folder / "test.csv"


def trained(data, path):
    save_model(
        TrainedModel.of(make_method("nearest-bags").fit(data.bags, data.labels, data.groups), data), path
    )
    return load_model(path)


@pytest.mark.parametrize("place", ["names", "mouse", "patient"])
def test_shared_patients_are_seen(tmp_path, capsys, place):
    train, test = write_both(tmp_path, place)
    for given in (test, load(test)):
        joined = with_test_set((None, load(train)), given)[1]
        assert [len(part) for part in holdout_split(joined)] == [40, 20]
        assert "60 must be left out" in joined.notices[-1]
    with pytest.warns(UserWarning, match="20 new bags"):
        trained(load(train), tmp_path / "model.mimn").evaluate(load(test))
    main(["test", str(tmp_path / "model.mimn"), str(test)])
    assert "20 new bags" in "".join(capsys.readouterr())


def test_other_patients_are_not_taken_for_shared_ones(tmp_path):
    frame = FRAME.assign(mouse=[f"P{one}" for one in PATIENT])
    frame[PATIENT < 20].to_csv(tmp_path / "train.csv", index=False)
    frame[PATIENT >= 20].to_csv(tmp_path / "test.csv", index=False)
    joined = with_test_set((None, load(tmp_path / "train.csv")), tmp_path / "test.csv")[1]
    assert [len(part) for part in holdout_split(joined)] == [80, 40]


def test_all_patients_shared_is_refused(tmp_path):
    train, test = write_both(tmp_path, "mouse")
    pd.read_csv(train)[:180].to_csv(train, index=False)
    with pytest.raises(MimnError, match="Test on other patients"):
        with_test_set((None, load(train)), test)


@pytest.mark.parametrize("header", [True, False])
def test_answers_are_given_once(tmp_path, header):
    frame = FRAME.assign(other=PATIENT % 2, seen=FRAME.label * (FRAME.index % 3 == 0)).rename(
        columns={"label": "ill"}
    )
    frame.to_csv(tmp_path / "a.csv", index=False, header=header)
    frame[:12].to_csv(tmp_path / "b.csv", index=False, header=header)
    first = load(tmp_path / "a.csv", label_column=2, roles={9: "feature", 10: "ignore"})
    second = Source(str(tmp_path / "b.csv")).open(first.feature_names, first.recipe)
    np.testing.assert_array_equal(second.bags.instances, first.bags.instances[:12])
    assert second.class_names[second.labels[0]] == first.class_names[first.labels[0]]


def test_covariates_of_a_label_table_become_features_for_new_slides_too(tmp_path):
    for name, ages in (("a", [50, 61, 72, 43]), ("b", [20, 30, 40, 50])):
        slides = write_slides(tmp_path / name)
        table = {
            "slide": list(slides),
            "label": [0, 1] * 2,
            "age": ages,
            "sex": list("FFMM" if name == "a" else "MMMM"),
        }
        pd.DataFrame(table).to_csv(tmp_path / name / "clinical.csv", index=False)
    plain, data = load(tmp_path / "a"), load(tmp_path / "a", roles={"age": "feature", "SEX": "feature"})
    assert plain.bags.n_features == 3 and "column 'age' of clinical.csv" in plain.notices[-1]
    assert [bag[0, 3:].tolist() for bag in data.bags] == [[50, 1, 0], [61, 1, 0], [72, 0, 1], [43, 0, 1]]
    aligned = trained(data, tmp_path / "model.mimn").align(load(tmp_path / "b"))
    assert aligned.bags[1][:, 3:].tolist() == [[30, 0, 1]] * 7


EARLIER_GUESSES = {
    "a band as patients": (
        FRAME.assign(band=np.take(["20-29", "30-39", "40-49"], SLIDE % 3)),
        {"groups": "band"},
    ),
    "patients as a feature": (FRAME.assign(code=PATIENT), {"roles": {"code": "feature"}}),
    "a count as an id": (
        FRAME.assign(cell_number=FRAME.index**2 % 997),
        {"roles": {"cell_number": "instance"}},
    ),
    "an annotation as a feature": (
        FRAME.assign(seen=FRAME.label * (FRAME.index % 3 == 0)),
        {"roles": {"seen": "feature"}},
    ),
    "numbers as classes": (FRAME.assign(label=20 + PATIENT), {"target_kind": "classes"}),
    "the other class": (FRAME.assign(label=np.take(["ER-", "ER+"], FRAME.label)), {"positive_class": "ER-"}),
}


@pytest.mark.parametrize("guess", EARLIER_GUESSES)
def test_saved_work_finds_its_data_as_a_released_version_read_it(loaded, tmp_path, guess):
    frame, options = EARLIER_GUESSES[guess]
    checksum, source = loaded(frame, **options).checksum(), Source(str(tmp_path / "table.csv"))
    assert source.open_saved(checksum).checksum() == checksum
    frame.assign(f0=frame.f0 + 1).to_csv(source.location, index=False)
    assert source.open_saved(checksum) is None
