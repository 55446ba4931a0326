"""The patch size that slides' files state, from the file to the exports."""

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest

from mimn_engine import MimnError, load, save_dataset
from mimn_engine.evaluation.separate_test import with_test_set
from mimn_engine.heat_maps import export_heat_maps
from mimn_engine.predictions import instance_table
from mimn_engine.results import Prediction
from mimn_engine.saving.documents import read_document, write_document

GRID = np.argwhere(np.ones((3, 4)))
PLACES = 256 * GRID + 1000
TRIDENT = {"patch_size": 256, "level0_magnification": 40, "target_magnification": 20}
GUESSED = "guessed from the spacing"


def write(path, stated, seed=0, places=PLACES, on="coords", features=True):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file["coords"] = places
        if features:
            file["features"] = np.random.default_rng(seed).random((len(places), 5))
        file[on].attrs.update(stated)
    return path


def study(folder, sizes, seed=0):
    for number, size in enumerate(sizes):
        write(folder / f"s{seed + number}.h5", {"patch_size_level0": size} if size else {}, seed + number)
    return load(folder, labels={f"s{seed + number}": number % 2 for number in range(len(sizes))})


@pytest.mark.parametrize("on", ["coords", "features", "/"])
@pytest.mark.parametrize(
    ("stated", "size"),
    [
        (TRIDENT | {"patch_size_level0": 512, "overlap": 128}, 512),
        (TRIDENT, 512),
        ({"patch_size": 256, "patch_level": 1, "downsample": (4.0003, 4.0001)}, 1024),  # CLAM
        ({"patch_size": 224, "patch_level": 0, "downsample": (1.0, 1.0)}, 224),
        ({"patch_size": 300}, 300),
    ],
)
def test_the_size_is_in_the_pixels_of_the_coordinates(tmp_path, stated, size, on):
    for data in (load(write(tmp_path / "s.h5", stated, on=on)), load(tmp_path)):
        assert data.patch_sizes.tolist() == [size] and GUESSED not in " ".join(data.notices)


@pytest.mark.parametrize(
    ("stated", "places"),
    [
        ({"patch_size": 256, "patch_level": 2}, PLACES),
        ({"patch_size": 256, "target_magnification": 0, "level0_magnification": 40}, PLACES),
        ({"patch_size": (256, 512)}, PLACES),
        *(({"patch_size_level0": value}, PLACES) for value in ("large", 0, -5, np.inf, np.nan, [])),
        ({"patch_size": 256}, GRID),
    ],
)
def test_a_size_that_cannot_be_used_is_guessed_with_a_notice(tmp_path, stated, places):
    for data in (load(write(tmp_path / "s.h5", stated, places=places)), load(tmp_path)):
        assert data.patch_sizes is None and GUESSED in " ".join(data.notices)


def test_files_that_state_nothing_get_no_size_and_no_notice(tmp_path):
    data = study(tmp_path, [None, None])
    assert data.patch_sizes is None and GUESSED not in " ".join(data.notices)


def test_clam_states_it_beside_the_features(tmp_path):
    for number in range(2):
        write(tmp_path / f"h5_files/s{number}.h5", {}, number)
        stated = {"patch_size": 256, "patch_level": number, "downsample": (4.0**number,) * 2}
        write(tmp_path / f"patches/s{number}.h5", stated, features=False)
    assert load(tmp_path).patch_sizes.tolist() == [256, 1024]


def test_numpy_files_state_it_as_arrays(tmp_path):
    np.savez(tmp_path / "s.npz", features=np.random.default_rng(0).random((12, 5)), coords=PLACES, **TRIDENT)
    assert load(tmp_path / "s.npz").patch_sizes.tolist() == load(tmp_path).patch_sizes.tolist() == [512]


def test_each_slide_is_exported_with_its_own_size(tmp_path):
    data = study(tmp_path, [512, None, 128])
    assert [GUESSED in text for text in data.notices if "s1.h5" in text] == [True]
    prediction = Prediction(np.ones(3), np.linspace(-1, 1, 36), np.zeros(36, int))
    files = export_heat_maps(tmp_path / "maps", data, prediction, data.class_names)
    tiles = (json.loads(file.read_text())["features"][0] for file in files[1::2])
    sides = [np.ptp(tile["geometry"]["coordinates"][0], axis=0).tolist() for tile in tiles]
    assert sides == [[512, 512], [256, 256], [128, 128]]
    table = instance_table(data, prediction, data.class_names)
    np.testing.assert_array_equal(table["patch_size"][::12], [512, np.nan, 128])


def test_sizes_stay_with_their_slides(tmp_path):
    data = study(tmp_path / "train", [512, None, 128, 64])
    save_dataset(data, tmp_path / "all.npz")
    write_document(tmp_path / "kept", "data", data)
    for copy in (load(tmp_path / "all.npz"), read_document(tmp_path / "kept", "data").checked()):
        np.testing.assert_array_equal(copy.patch_sizes, [512, np.nan, 128, 64])
    assert data.subset(np.array([3, 0])).patch_sizes.tolist() == [64, 512]
    assert data.with_instances(np.arange(48) > 30).patch_sizes.tolist() == [128, 64]
    joined = with_test_set((None, data), study(tmp_path / "test", [None, None], seed=7))[1]
    np.testing.assert_array_equal(joined.checked().patch_sizes, [512, np.nan, 128, 64, np.nan, np.nan])


@pytest.mark.parametrize("sizes", [[512], [512, 0], [512, np.inf], ["a", "b"]])
def test_sizes_given_by_hand_are_checked(tmp_path, sizes):
    with pytest.raises(MimnError, match="patch_sizes"):
        replace(study(tmp_path, [1, 1]), patch_sizes=np.array(sizes)).checked()
