"""A folder is a set of files for each bag, and its tables join on whatever key they share."""

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mimn_engine import MimnError, load
from mimn_engine.data.questions import NeedsChoice
from tests.data_files import write_slide, write_slides

FEATURES = np.random.default_rng(0).random((4, 5, 3), np.float32)
PLACES = np.arange(40).reshape(4, 5, 2)
TRUTH = np.array([[0, 0, 0, 0, 0], [0, 1, 0, 0, 0]] * 2)


def save(folder, pattern, arrays):
    for at, array in enumerate(arrays):
        (path := folder / pattern.format(f"s{at}")).parent.mkdir(parents=True, exist_ok=True)
        (np.savez if path.suffix == ".npz" else np.save)(path, array)


@pytest.mark.parametrize(
    "patterns",
    [
        ("features/{}.npy", "coords/{}.npy", "labels/{}.npy", "inst_labels/{}.npy"),
        ("a/{}.npy", "b/{}.npy", "c/{}.npy", "d/{}.npy"),
        ("{}.npy", "{}.index.npz", "{}_label.npy", "{}_patch_labels.npy"),
        ("feats_{}.npy", "xy_{}.npy", "y_{}.npy", "gt/{}.npz"),
        ("x/{}_features.npz", "{}-orte.npy", "targets/{}.npy", "{}_marks.npy"),
    ],
    ids=str,
)
def test_parts_in_sibling_folders_or_under_suffixes(tmp_path, patterns):
    for pattern, arrays in zip(patterns, (FEATURES, PLACES, TRUTH.max(axis=1), TRUTH), strict=True):
        save(tmp_path, pattern, arrays)
    dataset = load(tmp_path)
    assert dataset.bags.instances.tolist() == FEATURES.reshape(-1, 3).tolist()
    assert dataset.coordinates.tolist() == PLACES.reshape(-1, 2).tolist()
    assert (dataset.labels.tolist(), dataset.truth.tolist()) == ([0, 1, 0, 1], TRUTH.ravel().tolist())


@pytest.mark.parametrize("pattern", ["{}.index.npz", "tiles/{}.npy"])
def test_coordinates_beside_pickles_are_never_features(tmp_path, pattern):
    save(tmp_path, pattern, PLACES)
    for at in range(4):
        (tmp_path / f"s{at}.pt").touch()
    with pytest.raises(MimnError, match=r"torch\.load"):
        load(tmp_path)
    save(tmp_path, "{}.npy", FEATURES)
    assert load(tmp_path).coordinates.tolist() == PLACES.reshape(-1, 2).tolist()


def test_a_leading_axis_and_coordinates_in_another_format(tmp_path):
    for at in range(4):
        write_slide(tmp_path / f"s{at}.npz", FEATURES[at][None], PLACES[at][None] if at else None)
    with h5py.File(tmp_path / "s0_patches.h5", "w") as file:
        file["coords"] = PLACES[0]
    assert load(tmp_path).coordinates.tolist() == PLACES.reshape(-1, 2).tolist()
    assert load(tmp_path / "s1.npz").coordinates.tolist() == PLACES[1].tolist()


@pytest.mark.parametrize("layout", ["{}", "20x/features_{}", "{}/normal", "normal/{}"])
def test_two_encoders_are_not_classes(tmp_path, layout):
    for width, name in ((3, "uni"), (3, "conch")):
        write_slides(tmp_path / layout.format(name), n_features=width)
    with pytest.raises(NeedsChoice, match="subfolder") as question:
        load(tmp_path)
    first, _, every = question.value.choices.values()
    assert (load(tmp_path, **first).bag_ids, len(load(tmp_path, **every).bags)) == (
        ["s0", "s1", "s2", "s3"],
        8,
    )


def test_classes_may_number_their_own_files(tmp_path):
    write_slides(tmp_path / "slides" / "cat", n_patches=3), write_slides(tmp_path / "slides" / "dog")
    assert load(tmp_path / "slides").class_names == ("cat", "dog")
    for name in ("pets/cat", "pets/dog", "scans/images", "scans/masks"):
        (tmp_path / name).mkdir(parents=True)
        for at in (1, 2):
            Image.new("L", (8, 8), at).save(tmp_path / name / f"{at}.png")
    assert load(tmp_path / "pets").class_names == ("cat", "dog")
    with pytest.raises(NeedsChoice, match="'images', 'masks'"):
        load(tmp_path / "scans")


@pytest.mark.parametrize("key", ["PATIENT", "Spender"])
def test_a_table_of_patients_and_one_of_slides(tmp_path, key):
    write_slides(tmp_path / "all" / "feats", n_slides=8)
    slides = pd.DataFrame(
        {key: [f"p{at // 2}" for at in range(8)], "FILENAME": [f"s{at}.h5" for at in range(8)]}
    )
    clinic = pd.DataFrame({key: ["p3", "p2", "p1", "p0"], "AGE": [50, 61, 72, 43], "msi": ["no", "yes"] * 2})
    slides.to_csv(tmp_path / "all" / "b.csv", index=False)
    clinic.to_excel(tmp_path / "all" / "a.xlsx", index=False)
    for dataset in (load(tmp_path / "all"), load(tmp_path / "all" / "feats", labels=clinic, groups=slides)):
        assert (dataset.labels.tolist(), dataset.groups.tolist()) == ([1, 1, 0, 0] * 2, slides[key].tolist())


def test_labels_by_a_column_that_both_tables_have(loaded):
    frame = pd.DataFrame({"bag": np.arange(16) // 2, "mouse": np.arange(16) // 4 + 1, "f": np.arange(16) / 7})
    dataset = loaded(frame, labels=pd.DataFrame({"mouse": [4, 3, 2, 1], "label": [0, 1, 1, 0]}))
    assert (dataset.labels.tolist(), dataset.bags.n_features) == ([0, 0, 1, 1, 1, 1, 0, 0], 1)
    assert dataset.groups.tolist() == list("11223344")


@pytest.mark.parametrize("pattern", ["TCGA-ZZ-{:04}|-01Z-00-DX{}.AB12", "P{}|_{}", "m{}|s{}"])
def test_labels_by_the_start_of_the_names(tmp_path, pattern):
    patients = [1, 10, 11, 2]
    for patient, slide in ((patient, slide) for patient in patients for slide in (1, 2)):
        write_slide(
            tmp_path / f"{pattern.replace('|', '').format(patient, slide)}.h5", np.full((2, 2), patient / 3)
        )
    names = [pattern.split("|")[0].format(patient) for patient in patients]
    pd.DataFrame({"who": names, "label": [1, 0, 1, 0]}).to_csv(tmp_path / "t.csv", index=False)
    dataset = load(tmp_path)
    assert dataset.labels.tolist() == [1, 1, 0, 0, 0, 0, 1, 1] and len(set(dataset.groups)) == 4


def test_a_table_for_each_class_and_one_for_all(tmp_path):
    rows = [f"data/{at % 2}-kind/s{at}.csv,{at % 2}\n" for at in range(4)]
    for at in range(4):
        (folder := tmp_path / f"{at % 2}-kind").mkdir(exist_ok=True)
        pd.DataFrame(FEATURES[at]).to_csv(folder / f"s{at}.csv", index=False)
    for name, lines in {"0-kind": rows[::2], "1-kind": rows[1::2], "all": rows}.items():
        (tmp_path / f"{name}.csv").write_text("0,label\n" + "".join(lines))
    assert (load(tmp_path).bag_ids, load(tmp_path).labels.tolist()) == (
        ["s0", "s2", "s1", "s3"],
        [0, 0, 1, 1],
    )
    (tmp_path / "all.csv").write_text("0,label\n" + "".join(rows).replace(",0", ",1"))
    with pytest.raises(NeedsChoice, match="More than one table"):
        load(tmp_path)


def test_slides_joined_into_a_bag_for_each_patient(tmp_path):
    slides = write_slides(tmp_path)
    (tmp_path / "labels.csv").write_text("patient,slide,label,site\nb,s0,1,x\na,s1,0,x\nb,s2,1,y\na,s3,?,y\n")
    dataset = load(tmp_path, bag_column="Patient")
    assert (dataset.bag_ids, dataset.labels.tolist(), dataset.groups) == (["b", "a"], [1, 0], None)
    assert dataset.bags[0].tolist() == np.vstack([slides["s0"], slides["s2"]]).tolist()
    for column, message in (("site", "differ in their labels"), ("ward", "No column or file 'ward'")):
        with pytest.raises(MimnError, match=message):
            load(tmp_path, bag_column=column)


def test_a_table_of_counts_does_not_displace_the_folders_as_classes(tmp_path):
    for at in range(6):
        (tmp_path / ["control", "learning"][at % 2]).mkdir(exist_ok=True)
        write_slide(tmp_path / ["control", "learning"][at % 2] / f"s{at}.npy", FEATURES[0] + at)
    (tmp_path / "qc.csv").write_text("slide,patches\n" + "".join(f"s{at},{7 * at}\n" for at in range(6)))
    assert load(tmp_path).class_names == ("control", "learning")


def test_names_are_a_surer_key_than_a_measurement_that_both_tables_have(loaded):
    frame = pd.DataFrame({"bag": list("aabbcc"), "weight": [5, 5, 6, 6, 5, 5], "f": np.arange(6) / 7})
    table = pd.DataFrame({"Probe": list("abc"), "weight": [5, 6, 5], "label": [0, 0, 1]})
    assert loaded(frame, labels=table).labels.tolist() == [0, 0, 1]
