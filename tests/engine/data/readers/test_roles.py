import numpy as np
import pandas as pd
import pytest

from mimn_engine import load
from mimn_engine.data.questions import NeedsChoice
from tests.data_files import assert_holds, sample

FRAME = sample()
FEATURES = FRAME.iloc[:, 2:]
TRUTH = FRAME.label * ~FRAME.bag.duplicated()


@pytest.fixture
def opened(tmp_path):
    def opened(frame, with_header=True, **options):
        frame.to_csv(tmp_path / "table.csv", index=False, header=with_header)
        return load(tmp_path / "table.csv", **options)

    return opened


# b: bag, l: label, i: instance id, t: true instance label, F: the features.
LAYOUTS = [
    "blF",
    "lbF",
    "bFl",
    "biFl",
    "iblF",
    "blitF",
    "ibFl",
    "Fbl",
    "Flb",
    "lFb",
    "bilF",
    "ilbF",
    "bF",
    "ibF",
]


def random_table(seed):
    """Ids, labels and features of many kinds, in one of the layouts, and the right reading."""
    rng = np.random.default_rng(seed)
    n_bags, layout = rng.integers(8, 40), LAYOUTS[seed % len(LAYOUTS)]
    bag = np.repeat(np.arange(n_bags), rng.integers(1, 9, n_bags))
    n_classes = 2 if "t" in layout else rng.choice([2, 2, 3])
    labels = np.arange(n_bags) % n_classes
    labels = np.sort(labels) if rng.random() < 0.5 else rng.permutation(labels)
    names = [(0, 1, 2), (-1, 1, 3), ("healthy", "sick", "unsure")][rng.integers(3)]
    ids = [np.arange(n_bags), rng.permutation(5000)[:n_bags], [f"m-{at}" for at in range(n_bags)]][
        rng.integers(3)
    ]
    within = np.arange(len(bag)) - np.searchsorted(bag, bag)
    shape = (len(bag), rng.integers(2, 12))
    features = [
        rng.normal(size=shape).round(3),
        rng.integers(-300, 300, shape),
        rng.poisson(1, shape),
        rng.random(shape).round(3) * (rng.random(shape) < 0.3),
    ][rng.integers(4)]
    columns = {
        "b": np.array(ids)[bag],
        "l": np.array(names)[labels[bag]],
        "i": [np.arange(len(bag)), within + 1, [f"r{at}" for at in range(len(bag))]][rng.integers(3)],
        "t": labels[bag] * (within == 0),
        "F": features,
    }
    frame = pd.concat([pd.DataFrame(columns[key]) for key in layout], axis=1)
    return frame, features, np.bincount(bag), labels if "l" in layout else None


def misreads(opened, seeds):
    """The seeds whose tables are read wrongly, and those that raise a question."""
    wrong, asked = [], []
    for seed in seeds:
        frame, features, sizes, labels = random_table(seed)
        try:
            dataset = opened(frame, with_header=False)
        except NeedsChoice:
            asked.append(seed)
            continue
        found = dataset.bags.instances, dataset.bags.sizes, dataset.labels
        if not all(map(np.array_equal, found, (features, sizes, labels))):
            wrong.append(seed)
    return wrong, asked


def test_tables_without_a_header_are_read_by_their_values(opened):
    wrong, asked = misreads(opened, range(140))
    assert not wrong
    assert len(asked) <= 4


def test_every_role_by_name(opened):
    frame = FEATURES.assign(
        **{
            "Patient ID": "p" + ((FRAME.bag + 1) // 2).astype(str),
            "slideName": FRAME.bag,
            "Diagnosis": FRAME.label,
            "patch_id": FRAME.index * 3,
            "Patch label": TRUTH,
            "x": FRAME.index * 256,
            "y": 512,
            "scanner_id": FRAME.index % 2,
            "fold": FRAME.bag % 3,
        }
    )
    dataset = opened(frame)
    assert_holds(dataset, FRAME)
    assert dataset.groups.tolist() == [f"p{1 + at // 2}" for at in range(12)]
    assert dataset.truth.tolist() == TRUTH.tolist()
    assert dataset.instance_ids.tolist() == frame.patch_id.tolist()
    assert dataset.coordinates.tolist() == frame[["x", "y"]].to_numpy().tolist()
    assert "Not used as features: column 'scanner_id'. To use one" in " ".join(dataset.notices)
    assert dataset.split.tolist() == ["1", "2", "0"] * 4


@pytest.mark.parametrize(
    "names",
    [
        ["bag", "label", "x", "y", "z", "w"],
        ["bag", "y", "a", "b", "c", "d"],
        ["molecule", "musk", "acid", "index", "region", "group"],
        ["Beutel", "Krank", "a", "b", "c", "d"],
        ["patient", "group", "a", "b", "c", "d"],
        ["id", "target", "400", "410", "420", "430"],
        ["name", "kind", "400", "410", "420", "430"],
        ["V1", "V2", "V3", "V4", "V5", "V6"],
        [0, 1, 2, 3, 4, 5],
    ],
    ids=str,
)
def test_other_headers(opened, names):
    assert_holds(opened(FRAME.set_axis(names, axis=1)), FRAME)


def test_a_toy_problems_x_and_y_are_features(opened):
    dataset = opened(FRAME.iloc[:, :4].set_axis(["bag", "label", "x", "y"], axis=1))
    assert (dataset.feature_names, dataset.coordinates) == (("x", "y"), None)


def test_numbered_columns_are_not_names(opened):
    assert opened(FRAME.set_axis(["bag", "label", 0, 1, 2, 3], axis=1)).feature_names is None


def test_copies_of_ids_and_labels_stay_out_of_the_features(opened):
    frame = FRAME.assign(
        sick=FRAME.label, label_name=FRAME.label.map({0: "a", 1: "b"}), serial=FRAME.index + 1
    )
    frame.insert(0, "bag_name", "n" + FRAME.bag.astype(str))
    assert_holds(opened(frame), FRAME)


def test_a_named_feature_of_consecutive_numbers_is_kept(opened):
    frame = FRAME.assign(size=FRAME.bag + FRAME.groupby("bag").cumcount())
    assert_holds(opened(frame), frame)


def test_a_feature_of_the_whole_bag_is_kept(opened):
    frame = FRAME.assign(age=FRAME.bag * 7 % 40, sex=FRAME.bag // 7)
    assert_holds(opened(frame), frame)


@pytest.mark.parametrize(
    ("frame", "option", "count"),
    [
        (FRAME.rename(columns={"label": "fox"}).assign(tiger=FRAME.bag // 7), "label_column", 3),
        (FRAME.rename(columns={"bag": "slide_id"}).assign(image_id=FRAME.index // 2), "bag_column", 2),
        (FRAME.assign(tumour=TRUTH), "roles", 3),
        (FRAME.assign(step=FRAME.groupby("bag").cumcount()), "roles", 3),
        (FRAME.assign(label=TRUTH), "roles", 1),
    ],
)
def test_two_plausible_readings_ask(opened, frame, option, count):
    with pytest.raises(NeedsChoice, match=option) as question:
        opened(frame)
    answers = list(question.value.choices.values())
    assert len(answers) == count
    assert_holds(opened(frame, **answers[0]), FRAME)


def test_a_varying_label_beside_a_bag_label_is_the_instance_label(opened):
    dataset = opened(FRAME.rename(columns={"label": "bag_label"}).assign(label=TRUTH))
    assert_holds(dataset, FRAME)
    assert dataset.truth.tolist() == TRUTH.tolist()


def test_bag_ids_that_restart_for_each_patient_are_reported(opened):
    with pytest.raises(NeedsChoice, match="belongs to one group"):
        opened(FRAME.assign(bag=FRAME.bag % 6, patient=FRAME.bag // 6))


def test_columns_by_name_position_and_range(opened):
    dataset = opened(FRAME, bag_column="BAG", label_column=2, roles={"3-4": "ignore", "column 6": "ignore"})
    assert_holds(dataset, FRAME[["bag", "label", "f2"]])
    with pytest.raises(NeedsChoice, match=r"no column 0.*from 1 to 6"):
        opened(FRAME, bag_column=0)
    with pytest.raises(NeedsChoice, match="Only one column"):
        opened(FRAME, roles={"1-2": "bag"})


@pytest.mark.parametrize("with_header", [True, False])
def test_a_plain_table_has_no_bags(opened, with_header):
    flowers = FEATURES.assign(species=np.array(["a", "b", "c"])[np.sort(FRAME.index % 3)])
    with pytest.raises(NeedsChoice, match="No column groups"):
        opened(flowers, with_header)


def test_no_labels(opened):
    assert opened(FRAME.drop(columns="label")).labels is None
    assert opened(FRAME.assign(label="?")).bags.n_features == 4


def test_more_classes_and_the_positive_one(opened):
    frame = FRAME.assign(label=FRAME.bag % 3 * 5)
    assert opened(frame).class_names == ("0", "5", "10")
    for wanted in (5, "5", 5.0):
        dataset = opened(frame, positive_class=wanted)
        assert (dataset.class_names, dataset.labels[:3].tolist()) == (("not 5", "5"), [1, 0, 0])
    assert opened(FRAME, positive_class=0).class_names == ("1", "0")
    with pytest.raises(NeedsChoice, match="'0', '5', '10'"):
        opened(frame, positive_class="cat")


def test_labels_from_a_second_table(opened, tmp_path):
    table = pd.DataFrame({"bag": [f"{at:03}" for at in range(13, 1, -1)], "dx": ["no", "yes"] * 6})
    table.to_csv(tmp_path / "labels.csv", sep=";")
    table.to_csv(tmp_path / "bare.csv", index=False, header=False)
    table.to_excel(tmp_path / "labels.xlsx")
    sources = [table, table.set_index("bag").dx, dict(table.values), *sorted(tmp_path.iterdir())]
    for source in sources:
        dataset = opened(FRAME.drop(columns="label"), labels=source)
        assert_holds(dataset, FRAME[FRAME.bag > 1])
        assert "1 bag ('1')" in dataset.notices[1] and "1 name ('013')" in dataset.notices[0]
