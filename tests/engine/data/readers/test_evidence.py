"""Roles follow from evidence, and not from spelling, the order of rows or columns, or one bag's label."""

import numpy as np
import pandas as pd
import pytest

from mimn_engine import load
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.evaluation.protocols import Protocol
from tests.data_files import study

LEVELS = {
    "band": [f"{10 * at}-{10 * at + 9}" for at in range(2, 8)],
    "mutation": "G12C G12D G12V G13D Q61H Q61L A146T V600E L858R T790M".split(),
    "gleason": "3+3 3+4 4+3 4+4 4+5 5+4 5+5".split(),
    "stage": "IA IB IIA IIB IIIA IIIB IIIC IV".split(),
    "icd": [f"C{34 + at // 5}.{at % 5}" for at in range(16)],
    "year": list(range(2008, 2023)),
    "years": list(range(25, 85)),
    "dose": [5, 10, 20, 50, 100, 200, 500, 1000],
    "tissue": "lung liver skin bone gut brain".split(),
    "treated": [0, 1],
}


def covariates(rng, labels):
    """Each tells of the label to some degree. Words do so in no order."""
    found = {
        "platelets": rng.integers(150_000, 400_000, len(labels)),
        "bmi": rng.normal(25 + labels, 3).round(1),
    }
    for name, levels in LEVELS.items():
        risk = rng.uniform(0, 1.8) * labels + rng.normal(size=len(labels))
        ranks = np.argsort(np.argsort(risk)) * len(levels) // len(labels)
        is_ordered = name not in ("mutation", "icd", "tissue")
        found[name] = np.take(levels if is_ordered else rng.permutation(levels), ranks)
    return found


def honest_table(seed, has_patients):
    """Its instance features tell of the label too."""
    rng = np.random.default_rng(seed)
    frame, unit = study(seed, *((40, 3) if has_patients else (int(rng.integers(80, 200)), 1)))
    frame["f0"] += 2 * frame.label
    added = covariates(rng, frame.label.groupby(unit).first().to_numpy())
    frame = frame.assign(
        **{name: values[unit] for name, values in added.items()},
        cell_number=rng.integers(1000, 9000, len(unit)),
    )
    ids = [np.char.add("K", unit.astype(str)), unit + 1, rng.choice(10**6, 40, replace=False)[unit % 40]][
        seed % 3
    ]
    return (frame.assign(wer=ids) if has_patients else frame), {*added, "cell_number"}


def outcome(loaded, frame):
    """What the reading comes to, in terms that no order changes."""
    try:
        data = loaded(frame)
    except NeedsChoice as question:
        return sorted(map(str, question.choices.values()))
    groups = pd.Series(data.bag_ids).groupby(data.bag_ids if data.groups is None else data.groups)
    return sorted(data.feature_names), {frozenset(bags) for _, bags in groups}, data.recipe["columns"]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("has_patients", [False, True])
def test_no_honest_covariate_is_lost(loaded, seed, has_patients):
    frame, names = honest_table(seed, has_patients)
    data = loaded(frame)
    kept = {name.split("=")[0] for name in data.feature_names}
    # Ids that are random numbers cannot be told from the platelets, so both stay.
    assert kept - {"wer" if seed % 3 == 2 else ""} == names | {f"f{at}" for at in range(6)}
    assert len(set(data.groups)) == 40 if has_patients else data.groups is None


def varied_table(seed):
    """With unnamed bags and labels, ids, a fold or an annotation, as the seed has it."""
    frame, _ = honest_table(seed, has_patients=seed % 2)
    rows = np.arange(len(frame))
    changes = [
        lambda: frame.rename(columns={"bag": "Beutel", "label": "Krank"}).drop(columns="treated"),
        lambda: frame.assign(bag=rows // 3, tag=[f"x{row}" for row in rows]).rename(columns={"bag": "Probe"}),
        lambda: frame.assign(n=rows, part=np.where(rows % 12 < 3, "test", "train"), region=rows % 5),
        lambda: frame.assign(seen=frame.label * (rows % 3 == 0)),
        lambda: frame.assign(bag=[f"{'ABC'[row // 3 % 3]}_m{row // 9}" for row in rows]),
    ]
    return changes[seed % 5]()


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_rows_and_columns_changes_no_role(loaded, seed):
    frame, rng = varied_table(seed), np.random.default_rng(seed)
    expected = outcome(loaded, frame)
    assert outcome(loaded, frame.sample(frac=1, random_state=seed)) == expected
    for _ in range(2):
        assert outcome(loaded, frame[rng.permutation(frame.columns)]) == expected


@pytest.mark.parametrize("seed", range(10))
def test_one_changed_label_changes_no_role(loaded, seed):
    frame = varied_table(seed)
    bag, label = frame.columns[:2]
    is_changed = frame[bag] == frame[bag].sample(random_state=seed).item()
    assert outcome(loaded, frame.assign(**{label: frame[label] ^ is_changed})) == outcome(loaded, frame)


@pytest.mark.parametrize("place", ["code", "HE_P07", "P07_HE"])
@pytest.mark.parametrize("alike_in", ["features", "labels", "both"])
def test_patients_show_in_their_features_or_their_labels_despite_a_discordant_slide(loaded, place, alike_in):
    frame, patient = study(3, n_patients=30)
    rng, slide = np.random.default_rng(0), np.arange(len(frame)) // 3
    frame["label"] = (
        rng.integers(2, size=120)[slide] if alike_in == "features" else frame.label ^ (slide == 5)
    )
    if alike_in == "labels":
        frame.iloc[:, 2:] = rng.normal(size=(len(frame), 6))
    stain, who = np.take(["HE", "CD3", "KI67", "PAS"], slide % 4), [f"P{one:02}" for one in patient]
    names = {"HE_P07": pd.Series(stain) + "_" + who, "P07_HE": pd.Series(who) + "_" + stain}
    data = loaded(frame.assign(code=patient + 1) if place == "code" else frame.assign(bag=names[place]))
    assert (len(set(data.groups)), data.bags.n_features) == (30, 6)


def test_patients_who_are_numbered_class_by_class_are_no_covariate(loaded):
    frame, patient = study()
    data = loaded(frame.assign(label=(patient >= 12) ^ (frame.bag == "s3"), code=patient))
    assert (len(set(data.groups)), data.bags.n_features) == (24, 6)


@pytest.mark.parametrize("pattern", ["{subtype}_{bag:03}", "array{array}_{kind}{number}"])
def test_subtypes_in_the_names_are_no_patients(loaded, pattern):
    frame, bag = study(n_patients=60, n_slides=1)
    names = [
        pattern.format(
            subtype=["normal", "luad", "benign", "lusc"][at % 4], bag=at,
            array=at // 6, kind=["benign", "malignant"][at % 2], number=at % 6 // 2,
        )
        for at in bag
    ]  # fmt: skip
    assert loaded(frame.assign(bag=names, label=bag % 2)).groups is None


@pytest.mark.parametrize("n_patients", [4, 6, 12, 20])
def test_a_guess_leaves_groups_enough_for_the_default_protocol(loaded, n_patients):
    frame, patient = study(n_patients=n_patients, n_slides=120 // n_patients)
    data = loaded(frame.assign(bag=[f"m{one}_{bag}" for one, bag in zip(patient, frame.bag, strict=True)]))
    assert len(Protocol().plan(data).splits) >= 3
    assert (data.groups is None) == (n_patients == 4) == ("too few to test on" in data.notices[0])


def test_bags_are_kept_together_without_losing_a_feature_that_tells_of_the_label(loaded):
    frame, patient = study(n_patients=60, n_slides=3)
    rng = np.random.default_rng(0)
    risk = 3 * np.argsort(np.argsort(2.2 * frame.label.groupby(patient).first() + rng.normal(size=60)))
    data = loaded(frame.assign(risk=risk.to_numpy()[patient]))
    assert (len(set(data.groups)), data.feature_names[-1]) == (60, "risk")


FRAME, BAG = study(n_patients=100, n_slides=1)
ROW, RNG = np.arange(300), np.random.default_rng(1)
SORTED = FRAME.sort_values("label", kind="stable")
IS_SEEN = FRAME.label * (ROW % 3 == 1) * (BAG[FRAME.label.argmax()] != BAG)  # one bag is not annotated
NEAR_COPIES = {
    "flag": (FRAME, IS_SEEN),
    "inverse flag": (FRAME, 1 - IS_SEEN),
    "words": (FRAME, np.where(IS_SEEN, "tumour", "stroma")),
    "fraction": (FRAME, IS_SEEN * RNG.uniform(0.1, 1, 300).round(2)),
    "blank": (FRAME, np.where(IS_SEEN, RNG.random(300), np.nan)),
    "bag's flag": (FRAME, FRAME.label ^ (BAG < 4)),
    "bag's fraction": (FRAME, (FRAME.label ^ (BAG < 2)) * RNG.uniform(0.1, 1, 100).round(2)[BAG]),
    "counter": (SORTED, ROW + 1),
    "time stamp": (SORTED, 1.7e9 + RNG.uniform(1, 60, 300).cumsum().round(1)),
}


@pytest.mark.parametrize("place", [0, 4, 8])
@pytest.mark.parametrize("kind", NEAR_COPIES)
def test_a_near_copy_of_the_label_is_a_question_wherever_it_stands(loaded, kind, place):
    frame, values = NEAR_COPIES[kind]
    (frame := frame.copy()).insert(place, "zq", np.asarray(values))
    with pytest.raises(NeedsChoice, match="can be read from column 'zq'") as question:
        loaded(frame)
    likeliest, *_, feature = question.value.choices.values()
    assert loaded(frame, **likeliest).bags.n_features == 6 < loaded(frame, **feature).bags.n_features


def test_an_annotation_among_arrays_is_a_question_too(tmp_path):
    features = np.insert(FRAME.iloc[:, 2:].to_numpy(), 2, IS_SEEN, axis=1)
    np.savez(path := tmp_path / "a.npz", features=features, bag_ids=BAG, labels=FRAME.label)
    with pytest.raises(NeedsChoice, match="column 3") as question:
        load(path)
    assert load(path, **question.value.choices["Leave it out"]).bags.n_features == 6


def test_strong_instances_rare_words_and_counters_in_no_order_are_no_question(loaded):
    honest = {
        "spike": 50 * IS_SEEN + RNG.normal(size=300),
        "word": IS_SEEN * (BAG % 2),
        "shop": np.where(IS_SEEN, "casino", RNG.choice(["baker", "butcher"], 300)),
        "clock": 1.7e9 + RNG.uniform(1, 60, 300).cumsum().round(1),
    }
    assert loaded(FRAME.assign(**honest)).bags.n_features == 12
    assert loaded(FRAME[["bag", "label"]].assign(only=IS_SEEN)).bags.n_features == 1
