import csv
from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import Bags, Dataset, MimnError, load, save_dataset
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.writing import write_csv
from mimn_engine.progress import Cancelled, watching

IDS = ["#1", "=1+1", "007", "7", "NA", "'=x", "-3", 'a,"b"', "two\nlines", "größe;µ", "@SUM(A1)", "Total"]


def everything():
    rng = np.random.default_rng(0)
    bags = Bags.from_sizes(rng.normal(size=(34, 5)), [3] * 11 + [1])
    bags.instances[:, 0], bags.instances[:, -1] = np.arange(34), bags.spread(np.arange(12) % 2)
    return Dataset(
        bags,
        np.arange(12) % 2,
        IDS,
        ("tumour", "normal"),
        feature_names=("time", "x", "y", "=label", "sick"),
        groups=np.array([f"0{at // 2}" for at in range(12)]),
        truth=rng.integers(2, size=34),
        instance_ids=np.array([f"+i{at}" for at in range(34)], object),
        coordinates=rng.normal(size=(34, 2)),
    )


def bare():
    return Dataset(everything().bags, None, IDS)


def assert_same(loaded, dataset):
    # Older versions of pandas can be off in the last digits.
    features = dataset.bags.instances
    np.testing.assert_allclose(loaded.bags.instances.astype(features.dtype), features, rtol=0, atol=1e-14)
    np.testing.assert_array_equal(loaded.bags.offsets, dataset.bags.offsets)
    for name in ("labels", "bag_ids", "class_names", "feature_names", "groups", "truth", "instance_ids"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(dataset, name), err_msg=name)
    if dataset.coordinates is not None:
        np.testing.assert_allclose(loaded.coordinates, dataset.coordinates, rtol=1e-6)


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
@pytest.mark.parametrize(
    "dataset",
    [
        everything(),
        bare(),
        replace(bare(), labels=np.arange(12) % 3, class_names=("-1", "2", "10")),
        replace(bare(), labels=np.arange(12) % 2, class_names=("not 0", "0")),
    ],
)
def test_round_trip(tmp_path, dataset, suffix):
    save_dataset(dataset, tmp_path / f"a{suffix}")
    assert_same(load(tmp_path / f"a{suffix}"), dataset)


@pytest.mark.parametrize("name", GENERATORS)
def test_generated_sets_round_trip(tmp_path, name):
    dataset = GENERATORS[name].make(n_bags=4)
    save_dataset(dataset, tmp_path / "a.csv")
    assert_same(load(tmp_path / "a.csv"), dataset)


def test_text_stays_text_and_numbers_keep_every_digit(tmp_path):
    columns = {
        "=head": ["=1+1", "-2", "a,b", "-2+3"],
        "score": np.array([0.1 + 0.2, np.nan, -1e-300, 5]),
        "limit": [np.inf, 1, 2, 3],
        "single": np.float32([0.1, 2, 3, 4]),
        "count": range(4),
        "mixed": [None, True, 1, "+x"],
    }
    write_csv(tmp_path / "a.csv", columns)
    with (tmp_path / "a.csv").open(newline="") as file:
        assert list(zip(*csv.reader(file), strict=True)) == [
            ("'=head", "'=1+1", "-2", "a,b", "'-2+3"),
            ("score", "0.30000000000000004", "", "-1e-300", "5.0"),
            ("limit", "inf", "1.0", "2.0", "3.0"),
            ("single", "0.1", "2.0", "3.0", "4.0"),
            ("count", "0", "1", "2", "3"),
            ("mixed", "", "True", "1", "'+x"),
        ]


def test_a_failed_or_cancelled_export_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "a.csv").write_text("earlier")

    def cancel(fraction, message):
        raise Cancelled

    with watching(cancel), pytest.raises(Cancelled):
        save_dataset(bare(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
    for name, message in (("a.txt", ".csv or .npz"), ("missing/a.npz", "Could not write")):
        with pytest.raises(MimnError, match=message):
            save_dataset(bare(), tmp_path / name)
