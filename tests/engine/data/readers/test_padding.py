"""Padding is left out in every layout, real blank rows are kept, and a notice tells of both."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io

from mimn_engine import MimnError, load, save_dataset
from tests.data_files import cell_array

LENGTH = 20


def real_bags(seed=0, count=12):
    """The first is as long as the padded array, and the second has a real row of zeros."""
    rng = np.random.default_rng(seed)
    bags = [rng.normal(size=(size, 4)) for size in (LENGTH, *rng.integers(3, 12, count - 1))]
    bags[1][1] = 0
    return bags


def padded(bags, value=0.0, in_front=False):
    """The array and its mask. With None for a value, the padding is noise."""
    mask = np.arange(LENGTH) < np.array([len(bag) for bag in bags])[:, None]
    mask = mask[:, ::-1] if in_front else mask
    cube = np.random.default_rng(99).normal(size=(*mask.shape, bags[0].shape[1]))
    if value is not None:
        cube[:] = value
    cube[mask] = np.concatenate(bags)
    return cube, mask


def write(path, **arrays):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".npy":
        np.save(path, arrays["features"])
    elif path.suffix == ".mat":
        io.savemat(path, arrays)
    elif path.suffix == ".csv":
        pd.DataFrame(arrays["features"]).add_prefix("f").to_csv(path, index=False)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return path


def assert_bags(data, bags, notice):
    assert data.bags.sizes.tolist() == [len(bag) for bag in bags]
    np.testing.assert_allclose(data.bags.instances, np.concatenate(bags))
    assert notice in " ".join(data.notices)


@pytest.mark.parametrize("in_front", [False, True])
@pytest.mark.parametrize("value", [0, np.nan, -1, -np.inf])
@pytest.mark.parametrize("suffix", [".npz", ".npy", ".mat", ".h5"])
def test_a_real_zero_row_does_not_hide_the_padding(tmp_path, suffix, value, in_front):
    bags = real_bags()
    data = load(write(tmp_path / f"a{suffix}", features=padded(bags, value, in_front)[0]))
    assert_bags(data, bags, "Left out as padding")
    assert ("Kept as instances" in data.notices[0]) == (value == 0)


@pytest.mark.parametrize("told", [None, "mask", "lengths", "attention_mask", "n_real"])
@pytest.mark.parametrize("is_cube", [True, False])
@pytest.mark.parametrize("suffix", [".npz", ".mat", ".h5"])
def test_a_single_bag(tmp_path, suffix, is_cube, told):
    bags = real_bags()[1:2]
    if told:
        bags[0][-1] = 0  # which only the mask or the length can save
    cube, mask = (array if is_cube else array[0] for array in padded(bags))
    stated = {told: mask if "mask" in told else mask.sum(axis=-1)} if told else {}
    path = write(tmp_path / f"a{suffix}", features=cube, labels=[1], **stated)
    assert_bags(load(path), bags, "Left out as padding")


@pytest.mark.parametrize("value", [0, [1, 2, 3, 4], None])
@pytest.mark.parametrize("in_front", [False, True])
@pytest.mark.parametrize("marks_padding", [False, True])
def test_a_mask_of_either_meaning_at_either_end(tmp_path, marks_padding, in_front, value):
    cube, mask = padded(bags := real_bags(), value, in_front)
    path = write(tmp_path / "a.npz", features=cube, mask=mask ^ marks_padding)
    if marks_padding and in_front and value is None:  # the usual mask of an empty bag looks the same
        with pytest.raises(MimnError, match="gives a bag no rows"):
            load(path)
    else:
        assert_bags(load(path), bags, "'mask'")


def test_an_empty_bag_does_not_turn_the_mask_round(tmp_path):
    bags = [*real_bags()[1:], np.empty((0, 4))]
    cube, mask = padded(bags)
    assert_bags(load(write(tmp_path / "a.npz", features=cube, mask=mask)), bags[:-1], "no instance: 1 bag")
    cube, mask = padded(bags, None)  # where the padding looks like any other row
    with pytest.raises(MimnError, match="gives a bag no rows"):
        load(write(tmp_path / "a.npz", features=cube, mask=mask))


def test_a_setting_that_falls_in_the_padding_is_no_length(tmp_path):
    cube, _ = padded(bags := real_bags()[1:2])
    assert_bags(load(write(tmp_path / "a.npz", features=cube, layers=16)), bags, "fill up the bags")


def test_lengths_with_padding_in_front_and_with_an_empty_bag(tmp_path):
    cube, mask = padded(bags := real_bags(), in_front=True)
    assert_bags(load(write(tmp_path / "a.npz", features=cube, lengths=mask.sum(axis=1))), bags, "'lengths'")
    lengths = np.r_[0, mask.sum(axis=1)[1:]]
    cube[0] = 0
    assert_bags(load(write(tmp_path / "a.npz", features=cube, lengths=lengths)), bags[1:], "1 bag ('1')")


def test_what_is_known_of_each_row_loses_its_padding_too(tmp_path):
    cube, mask = padded(bags := real_bags())
    places = np.where(mask[..., None], cube[..., :2], np.nan)
    truth = np.where(mask, cube[..., 0] > 1, -100)
    write(tmp_path / "a.npz", features=cube, coords=places, instance_labels=truth)
    for number in range(len(bags)):
        write(tmp_path / f"slides/s{number}.h5", features=cube[number], coords=places[number])
        write(tmp_path / f"slides/s{number}_patch_labels.npy", features=truth[number])
    for data in (load(tmp_path / "a.npz"), load(tmp_path / "slides")):
        np.testing.assert_array_equal(data.coordinates, data.bags.instances[:, :2])
        np.testing.assert_array_equal(data.truth, np.concatenate(bags)[:, 0] > 1)


def test_cells_matrices_and_flat_rows(tmp_path):
    cube, _ = padded(bags := real_bags())
    np.savez(tmp_path / "each.npz", *cube)
    write(tmp_path / "cells.mat", bags=cell_array(list(cube), (12, 1)))
    write(tmp_path / "flat.npz", features=np.concatenate(cube), bag_ids=np.arange(12).repeat(LENGTH))
    for name in ("each.npz", "cells.mat", "flat.npz"):
        assert_bags(load(tmp_path / name), bags, "Left out as padding")


@pytest.mark.parametrize(
    ("suffix", "told"),
    [(".npy", ""), (".csv", ""), (".h5", ""), (".h5", "mask"), (".npz", "lengths"), (".npy", "beside")],
)
def test_a_folder_of_padded_slides(tmp_path, suffix, told):
    cube, mask = padded(bags := real_bags(), None if told in ("mask", "lengths") else 0)
    for number, (slide, real) in enumerate(zip(cube, mask, strict=True)):
        stated = {"mask": {"mask": real}, "lengths": {"lengths": real.sum()}}.get(told, {})
        write(tmp_path / f"s{number}{suffix}", features=slide, **stated)
        if told == "beside":
            write(tmp_path / f"masks/s{number}.npy", features=real)
    assert_bags(data := load(tmp_path), bags, "Left out as padding")
    assert data.truth is None


def test_slides_that_are_padded_only_up_to_a_least_size(tmp_path):
    bags = real_bags()
    long = np.random.default_rng(1).normal(size=(33, 4))
    for number, slide in enumerate([*padded(bags)[0], long]):
        write(tmp_path / f"s{number}.npy", features=slide)
    assert_bags(load(tmp_path), [*bags, long], "Left out as padding")


def test_a_mask_of_the_tumour_is_not_padding(tmp_path):
    bags = list(np.random.default_rng(0).normal(size=(4, LENGTH, 4)))
    for number, bag in enumerate(bags):
        write(tmp_path / f"s{number}.h5", features=bag, mask=(bag[:, 0] > 0.5) & (number > 1))
    assert_bags(load(tmp_path), bags, "'mask' does not seem to tell padding")
    marks = np.array([(bag[:, 0] > 0.5) & (number > 1) for number, bag in enumerate(bags)])
    assert_bags(load(write(tmp_path / "a.npz", features=bags, mask=marks)), bags, "'mask' does not seem")
    assert_bags(load(tmp_path / "s3.h5"), bags[3:], "'mask' does not seem to tell padding")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["scattered", "in runs", "at both ends"])
def test_honest_zero_rows_are_kept(tmp_path, kind, seed):
    rng = np.random.default_rng(seed)
    cube, places = rng.normal(size=(rng.integers(8, 100), LENGTH, 3)), np.arange(LENGTH)
    first, last = rng.integers(0, 6, (2, len(cube), 1))
    blank = {
        "scattered": rng.random(cube.shape[:2]) < rng.uniform(0.02, 0.6),
        "in runs": (rng.random((len(cube), LENGTH // 4)) < 0.3).repeat(4, axis=1),
        "at both ends": (places < first) | (places >= LENGTH - last),
    }
    cube[blank[kind]] = 0
    assert_bags(load(write(tmp_path / "a.npy", features=cube)), cube, "Kept as instances")


@pytest.mark.parametrize("seed", range(12))
def test_padding_is_found_among_many_real_zero_rows(tmp_path, seed):
    rng = np.random.default_rng(seed)
    bags = real_bags(seed, count=rng.integers(4, 60))
    for bag in bags:
        bag[:-1][rng.random(len(bag) - 1) < 0.3] = 0
    assert_bags(load(write(tmp_path / "a.npy", features=padded(bags)[0])), bags, "Left out as padding")


def test_slides_of_many_sizes_that_end_in_zeros_are_not_padded(tmp_path):
    bags = [np.r_[bag, np.zeros((2, 4))] for bag in real_bags()]
    for number, bag in enumerate(bags):
        write(tmp_path / f"s{number}.npy", features=bag)
    assert_bags(load(tmp_path), bags, "Kept as instances")


def test_a_value_of_the_data_is_no_filler(tmp_path):
    cube = np.random.default_rng(0).integers(1, 4, (10, LENGTH, 6)).astype(float)
    cube[:, -2:] = 3
    assert_bags(load(write(tmp_path / "a.npy", features=cube)), cube, "though they look like padding")


@pytest.mark.parametrize("width", [1, 2, 5])
def test_data_without_blank_rows_gets_no_notice(tmp_path, width):
    cube = np.random.default_rng(width).integers(1, 4, (30, LENGTH, width))
    data = load(write(tmp_path / "a.npy", features=cube))
    assert data.bags.n_instances == 600 and "padding" not in " ".join(data.notices)


def test_a_blank_bag_keeps_one_row(tmp_path):
    bags = [*real_bags(), np.zeros((1, 4))]
    assert_bags(load(write(tmp_path / "a.npy", features=padded(bags)[0])), bags, "2 rows of zeros")


def test_stated_sizes_and_the_rows_of_a_table_are_believed(tmp_path):
    cube, _ = padded(real_bags())
    data = load(write(tmp_path / "a.npz", features=cube, lengths=[LENGTH] * 12, labels=[0, 1] * 6))
    for suffix, notice in ((".npz", ""), (".csv", "look like padding")):
        save_dataset(data, tmp_path / f"b{suffix}")
        assert_bags(load(tmp_path / f"b{suffix}"), cube, notice)
