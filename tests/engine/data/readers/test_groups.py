"""Patients are recognised by structure, and features of whole bags are not taken for them."""

import string

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mimn_engine import MimnError, load
from mimn_engine.data.splits import stratified_folds
from tests.data_files import WRITERS, parts, sample, study, write_slide

FRAME, PATIENT = study()
SLIDE = np.arange(len(FRAME)) // 3
OF_BAGS = PATIENT[::3]


def word(rng):
    return "".join(rng.choice(list(string.ascii_lowercase), rng.integers(5, 11)))


def assert_grouped(dataset, patients=OF_BAGS, n_features=6):
    assert pd.factorize(dataset.groups)[0].tolist() == pd.factorize(patients)[0].tolist()
    assert dataset.bags.n_features == n_features


def nearest_bag_accuracy(dataset):
    """Looking up the most similar training bag is what a leak rewards most."""
    means, right = np.array([bag.mean(axis=0) for bag in dataset.bags]), 0
    for train, test in stratified_folds(dataset.labels, 4, dataset.groups):
        nearest = np.linalg.norm(means[test, None] - means[train], axis=2).argmin(axis=1)
        right += (dataset.labels[train][nearest] == dataset.labels[test]).sum()
    return right / len(means)


def write_random_study(folder, seed):
    """The patients go by a random name, in one of five places."""
    rng, (frame, patient) = np.random.default_rng(seed), study(seed)
    name, stem = word(rng), word(rng)[:3]
    ids = [
        np.array([f"{stem}{number}" for number in rng.permutation(900)[:24]]),
        np.array([word(rng).title() for _ in range(24)]),
        rng.integers(1, 5000) + np.arange(24),
        rng.choice(10**7, 24, replace=False),
    ][seed // 5 % 4][patient]
    if seed % 5 == 0:
        frame.insert(rng.integers(frame.shape[1] + 1), name, ids)
        frame = frame.sample(frac=1, random_state=seed) if seed % 2 else frame
    elif seed % 5 == 1:
        frame["bag"] = [f"{name}-{one}_{slide % 4}" for one, slide in zip(ids, SLIDE, strict=True)]
    if seed % 5 < 2:
        frame.to_csv(folder / "table.csv", index=False)
        return folder / "table.csv"
    for at, (bag, label) in enumerate(zip(*parts(frame), strict=True)):
        levels = {2: [], 3: [f"{name}{label}", ids[3 * at]], 4: [ids[3 * at]]}[seed % 5]
        (place := folder.joinpath(*map(str, levels))).mkdir(parents=True, exist_ok=True)
        np.save(place / f"s{at}.npy", bag)
    table = frame[["bag", "label"]].assign(**({name: ids} if seed % 5 == 2 else {})).drop_duplicates()
    if seed % 5 != 3:
        table.to_csv(folder / f"{word(rng)}.csv", index=False)
    return folder


def test_random_names_for_patients_score_at_chance(tmp_path):
    honest, leaky = [], []
    for seed in range(20):
        (folder := tmp_path / str(seed)).mkdir()
        dataset = load(path := write_random_study(folder, seed))
        assert (len(set(dataset.groups)), dataset.bags.n_features) == (24, 6), seed
        honest.append(nearest_bag_accuracy(dataset))
        leaky.append(nearest_bag_accuracy(load(path, groups="none")) if seed < 5 else 1)
    assert 0.4 < np.mean(honest) < 0.6 and min(leaky) > 0.9


@pytest.mark.parametrize(
    "pattern",
    [
        "TCGA-{site}-{patient:04}-0{slide}Z-00-DX{slide}.{bag:X}F",
        "patient_{patient:03}_node_{slide}",
        "P{patient}{letter}",
        "{patient}_{slide}",
        "slide{bag}_P{patient}",
        "K{patient} s{bag} HE",
    ],
)
def test_a_stem_in_the_names(loaded, pattern):
    names = [
        pattern.format(site=f"A{one % 5}", patient=one, slide=bag % 4, letter="abcd"[bag % 4], bag=bag)
        for one, bag in zip(PATIENT, SLIDE, strict=True)
    ]
    dataset = loaded(FRAME.assign(bag=names))
    assert_grouped(dataset)
    assert "24 groups by the stems of their names" in dataset.notices[0]


@pytest.mark.parametrize(
    "pattern",
    ["{label}_{bag}", "{label}_{within:03}", "exp3_num_{bag}", "IMG {bag}.jpg", "{kind}-j{bag}", "{hash}"],
)
def test_names_without_patients(loaded, pattern):
    within = FRAME.groupby("label").cumcount() // 3
    names = [
        pattern.format(
            label="ab"[label],
            kind=["NON-MUSK", "MUSK"][label],
            bag=bag,
            within=at,
            hash=f"{bag * 2654435761 % 16**8:x}",
        )
        for label, bag, at in zip(FRAME.label, SLIDE, within, strict=True)
    ]
    assert loaded(FRAME.assign(bag=names)).groups is None


@pytest.mark.parametrize(
    "ids", [np.char.add("q", PATIENT.astype(str)), PATIENT + 100], ids=["text", "numbers"]
)
def test_patients_whose_slides_differ_in_their_labels(loaded, ids):
    assert_grouped(loaded(FRAME.assign(label=SLIDE % 3 == 0, wer=ids)))


@pytest.mark.parametrize("name", ["patient", "Tier"])
def test_a_patient_spelled_in_several_ways_or_written_once(loaded, name):
    forms = ["P-{:03}", "p{}", "P {:02}"]
    assert_grouped(
        loaded(FRAME.assign(**{name: [forms[at // 3 % 3].format(one) for at, one in enumerate(PATIENT)]}))
    )
    for ids in (pd.Series(PATIENT + 7), "P" + pd.Series(PATIENT).astype(str)):
        assert_grouped(loaded(FRAME.assign(**{name: ids.mask(ids.duplicated())})))


def test_a_label_that_is_written_once_with_its_patient(loaded):
    is_later = pd.Series(PATIENT).duplicated()
    dataset = loaded(
        FRAME.assign(patient=pd.Series(PATIENT).mask(is_later), label=FRAME.label.mask(is_later))
    )
    assert dataset.labels.tolist() == FRAME.label[::3].tolist()


def test_bags_without_a_patient_are_no_group(loaded):
    groups = loaded(FRAME.assign(patient=np.where(PATIENT < 2, "n/a", PATIENT))).groups
    assert len(set(groups[:8])) == 8 and len(set(groups)) == 30


def test_the_patient_wins_over_block_and_hospital(loaded):
    ids = {"a": PATIENT // 4, "b": PATIENT, "c": SLIDE // 2}
    dataset = loaded(
        FRAME.assign(**{name: np.char.add(name, each.astype(str)) for name, each in ids.items()})
    )
    assert_grouped(dataset, n_features=6 + 6)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("has_patients", [False, True])
def test_features_of_whole_bags_stay_features(loaded, seed, has_patients):
    rng = np.random.default_rng(seed)
    frame, unit = study(seed, *((24, 4) if has_patients else (96, 1)))
    n_units, label = unit.max() + 1, frame.label.groupby(unit).first().to_numpy()
    added = {
        "years": rng.integers(20, 90, n_units),
        "treated": rng.integers(2, size=n_units),
        "tissue": rng.choice(["lung", "liver", "skin"], n_units),
        "stage": rng.choice(["T1", "T2", "T3", "T4"], n_units),
        "dose": rng.choice([100, 200, 500, 1000, 2000, 5000], n_units),
        "year": rng.integers(2010, 2022, n_units),
        "platelets": rng.integers(150_000, 400_000, n_units),
        "marker": np.where(np.arange(n_units) < 4, 9 - 9 * label, 9 * label) + rng.integers(4, size=n_units),
    }
    frame = frame.assign(**{name: values[unit] for name, values in added.items()})
    dataset = loaded(frame.assign(patient=unit) if has_patients else frame)
    assert {name.split("=")[0] for name in dataset.feature_names} >= set(added)
    assert (dataset.groups is not None) == has_patients


@pytest.mark.parametrize(
    "ids", [1000 + 7 * np.arange(24), np.arange(24) ** 2, 3000 + np.arange(24) ** 3 % 101]
)
def test_numbers_with_gaps_between_them(loaded, ids):
    assert_grouped(loaded(FRAME.assign(code=ids[PATIENT])))


def test_a_large_measurement_of_patients_who_are_known_by_their_names(loaded):
    names = [f"P{one}_{slide % 4}" for one, slide in zip(PATIENT, SLIDE, strict=True)]
    platelets = np.random.default_rng(0).integers(150_000, 400_000, 24)[PATIENT]
    assert_grouped(loaded(FRAME.assign(bag=names, platelets=platelets)), n_features=7)


def test_a_measurement_that_betrays_the_patients_keeps_them_together(loaded):
    frame = FRAME.assign(weight=np.random.default_rng(0).permutation(60)[PATIENT] + 50)
    assert_grouped(grouped := loaded(frame))
    assert "by column 'weight'" in grouped.notices[0] and "no feature" in grouped.notices[0]
    plain = loaded(frame, groups="none")
    assert (plain.groups, plain.bags.n_features) == (None, 7)
    assert_grouped(loaded(frame, groups="weight", roles={"weight": "feature"}), n_features=7)
    assert_grouped(loaded(frame.rename(columns={"weight": "age"})), n_features=7)


def test_roles_overrule_the_structure(loaded):
    frame = FRAME.assign(who=1000 + PATIENT)
    assert (loaded(frame, roles={"who": "feature"}).bags.n_features, loaded(frame).bags.n_features) == (7, 6)
    assert loaded(frame, roles={"who": "ignore"}).groups is None
    assert len(set(loaded(frame.assign(ward=PATIENT // 8), groups="ward").groups)) == 3


@pytest.mark.parametrize("name", ["named.csv", "flat.arff", "andrews.svm", "cells.mat", "arrays.h5"])
def test_any_format_can_be_given_groups(tmp_path, name):
    WRITERS[name](sample(), path := tmp_path / name)
    groups = {str(at + 1): f"g{at // 3}" for at in range(12)}
    pd.Series(groups).rename_axis("bag").to_csv(tmp_path / "who.csv", header=["litter"])
    for given in (groups, list(groups.values()), str(tmp_path / "who.csv"), tmp_path / "who.csv"):
        assert load(path, groups=given).groups.tolist() == list(groups.values())
    for wrong in ("litter", [1, 2], 1.5, "names", {"x": "y"}):
        with pytest.raises(MimnError):
            load(path, groups=wrong)


def test_an_array_of_patients(tmp_path):
    features = FRAME.iloc[:, 2:].to_numpy()
    np.savez(tmp_path / "a.npz", X=features, bag_ids=SLIDE, y=FRAME.label, animal=PATIENT, age=PATIENT % 7)
    assert_grouped(load(tmp_path / "a.npz"))


@pytest.mark.parametrize(
    "layout", ["{kind}/{who}/{at}", "{who}/{kind}/{who}_{at}", "train/{kind}/{who}/{at}"]
)
def test_a_folder_for_each_patient(tmp_path, layout):
    for patient in range(6):
        for at in range(2):
            path = tmp_path / layout.format(kind=["cat", "dog"][patient % 2], who=f"v{patient}", at=at)
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (8, 8), 9 * patient + at).save(f"{path}.png")
    dataset = load(tmp_path, tiles=1)
    assert (dataset.class_names, len(set(dataset.groups)), len(dataset.bags)) == (("cat", "dog"), 6, 12)


def test_folders_for_stains_are_no_patients(tmp_path):
    for at in range(16):
        (place := tmp_path / ["normal", "tumour"][at % 2] / ["HE", "IHC"][at // 8]).mkdir(
            parents=True, exist_ok=True
        )
        write_slide(place / f"s{at}.npy", np.full((2, 3), at / 2))
    assert load(tmp_path).groups is None


def test_patients_are_not_taken_for_classes_where_the_label_is_absent(loaded):
    dataset = loaded(FRAME.drop(columns="label").assign(Tier=np.char.add("T", PATIENT.astype(str))))
    assert dataset.labels is None
    assert_grouped(dataset)


def test_serial_numbers_in_a_shuffled_table_whose_labels_say_nothing(loaded):
    frame = FRAME.assign(label=SLIDE % 3 == 0, no=PATIENT + 1).sample(frac=1, random_state=0)
    assert len(set(loaded(frame).groups)) == 24


@pytest.mark.parametrize("patients", ["patient", "zq"])
@pytest.mark.parametrize(
    ("name", "values"), [("case_id", SLIDE), ("case", SLIDE // 2), ("group", PATIENT % 3)]
)
def test_patients_outrank_cases_and_arms_unless_those_are_asked_for(loaded, patients, name, values):
    frame = FRAME.assign(**{name: [f"C{v}" for v in values], patients: [f"K{v}" for v in PATIENT]})
    assert_grouped(loaded(frame))
    for options in ({"groups": name}, {"roles": {name: "group"}}):
        assert len(set(loaded(frame, **options).groups)) == len(set(values))


def test_a_series_without_names_is_taken_in_the_order_of_the_bags(loaded):
    labels = pd.Series(parts(FRAME)[1])
    data = loaded(FRAME.assign(bag=SLIDE + 1).drop(columns="label"), labels=labels, groups=pd.Series(OF_BAGS))
    assert_grouped(data)
    assert data.labels.tolist() == labels.tolist()


@pytest.mark.parametrize("ids", [np.arange(24) + 100, np.random.default_rng(0).choice(10**7, 24)])
def test_numbered_patients_with_one_row_a_bag(loaded, ids):
    frame = FRAME.copy()
    frame.insert(4, "zq", ids[PATIENT])
    assert_grouped(loaded(frame[::3]))
    twice = pd.concat([frame[::12]] * 2).assign(bag=range(48))  # rows that repeat whole say nothing of ids
    assert loaded(twice).bags.n_features == 7
