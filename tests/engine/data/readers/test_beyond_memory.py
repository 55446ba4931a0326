"""Folders that do not fit in memory, and their store on disk."""

import errno
import os
import pickle
import shutil
import subprocess
import sys
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mimn_engine import MimnError, load, save_dataset
from mimn_engine.data import store
from mimn_engine.data.packed_matrix import PackedMatrix
from mimn_engine.data.readers import hdf5
from mimn_engine.data.readers.folders import slide_matrix
from mimn_engine.progress import Cancelled, watching
from tests.beyond_memory import change_slide, load_beyond_memory, shrink_memory, write_cohort
from tests.data_files import write_slide


@pytest.fixture
def folder(tmp_path):
    write_cohort(tmp_path / "slides")
    return tmp_path / "slides"


def stores():
    return sorted(store.store_folder().glob("*"))


def assert_same(found, expected):
    assert_array_equal(found.bags.instances[:], expected.bags.instances, strict=True)
    assert_array_equal(found.coordinates, expected.coordinates)
    assert (found.checksum(), found.bag_ids) == (expected.checksum(), expected.bag_ids)
    assert [each for each in found.notices if "do not fit in memory" not in each] == list(expected.notices)


@pytest.mark.parametrize("suffix", [".h5", ".npy", ".npz"])
@pytest.mark.parametrize("dtype", ["f2", ">f2", "f4", "f8"])
def test_it_opens_as_in_memory_and_keeps_its_precision_on_disk(tmp_path, monkeypatch, suffix, dtype):
    slides = write_cohort(tmp_path / "slides", suffix, dtype, n_slides=6)
    expected = load(tmp_path / "slides")
    assert_array_equal(expected.bags.instances, np.concatenate(slides))
    assert not stores()
    for _ in range(2):
        assert_same(load_beyond_memory(monkeypatch, tmp_path / "slides"), expected)
        assert [each.stat().st_size for each in stores()] == [sum(each.nbytes for each in slides)]


def test_many_halves_that_fit_stay_halves_in_memory(folder, monkeypatch):
    expected = load(folder)
    monkeypatch.setattr(slide_matrix, "WIDENED_BYTES", 0)
    found = load(folder)
    assert isinstance(found.bags.instances, PackedMatrix) and not stores()
    assert_same(found, expected)
    assert_array_equal(
        found.bags[found.labels == 1].instances.mean(axis=0),
        expected.bags[expected.labels == 1].instances.mean(axis=0),
    )
    save_dataset(found, folder.parent / "all.npz")
    assert load(folder.parent / "all.npz").checksum() == expected.checksum()


def _gaps(folder):
    change_slide(folder / "s0_3.h5", np.s_[20:23, 2], np.nan)


def _padding(folder):
    for at in range(20):
        features = np.random.default_rng(at).normal(size=(30, 6)).astype(np.float16)
        features[29 - at % 9 :] = -9
        write_slide(folder / f"s0_{at}.h5", features, 256 * np.c_[divmod(np.arange(30), 6)])


@pytest.mark.parametrize(
    ("change", "options", "notice"),
    [
        (_gaps, {}, "Missing values"),
        (_gaps, {"gaps": "drop"}, "3 instances"),
        (_padding, {}, "Left out as padding"),
        (lambda folder: change_slide(folder / "s0_5.h5", np.s_[21, 4], -9999), {}, "far beyond"),
        (lambda folder: shutil.copy(folder / "s0_1.h5", folder / "s0_2.h5"), {}, "exact copies"),
        (lambda folder: None, {"roles": {"age": "feature", "column 2": "ignore"}}, "labels.csv"),
    ],
)
def test_untidy_slides_are_read_alike(folder, monkeypatch, change, options, notice):
    change(folder)
    expected = load(folder, **options)
    assert notice in " ".join(expected.notices)
    assert_same(load_beyond_memory(monkeypatch, folder, **options), expected)


def test_an_infinite_value_is_found(folder, monkeypatch):
    change_slide(folder / "s0_12.h5", np.s_[33, 4], np.inf)
    with pytest.raises(MimnError, match="Bag 's0_12', row 34, column 5 is infinite"):
        load_beyond_memory(monkeypatch, folder)


def test_the_store_is_used_again_until_a_file_changes(folder, monkeypatch):
    before, read = load_beyond_memory(monkeypatch, folder).checksum(), []
    read_array = hdf5.read_array
    monkeypatch.setattr(
        hdf5, "read_array", lambda member, *out: read.append(member.name) or read_array(member, *out)
    )
    assert load(folder).checksum() == before and set(read) == {"/coords"}
    old, stamp = stores(), (folder / "s0_4.h5").stat()
    change_slide(folder / "s0_4.h5", np.s_[0, 0], 2.5)
    if sys.platform != "win32":  # as a copy that keeps the time does
        os.utime(folder / "s0_4.h5", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert load(folder).bags[4][0, 0] == 2.5
    assert len(stores()) == 1 and stores() != old


def test_a_store_that_was_cut_short_is_made_again(folder, monkeypatch):
    before = load_beyond_memory(monkeypatch, folder).checksum()
    os.truncate(stores()[0], 100)
    assert load(folder).checksum() == before


_KILLED = """
import os, sys
from mimn_engine import load
from mimn_engine.progress import watching
with watching(lambda share, text: text == "Reading the slides" and share > 0.5 and os._exit(9)):
    load(sys.argv[1])
"""


def test_a_kill_leaves_nothing_that_is_taken_for_a_store(folder, monkeypatch):
    expected = load(folder)
    shrink_memory(monkeypatch)
    assert subprocess.run([sys.executable, "-c", _KILLED, folder], check=False).returncode == 9
    [leftover] = stores()
    assert_same(load(folder), expected)
    assert len(stores()) == 1 and not leftover.exists()


def test_cancel_leaves_nothing(folder, monkeypatch):
    def cancel(share, text):
        if text == "Reading the slides" and share > 0.5:
            raise Cancelled

    with watching(cancel), pytest.raises(Cancelled):
        load_beyond_memory(monkeypatch, folder)
    assert not stores()


def test_a_disk_that_fills_up_is_an_error_that_leaves_nothing(folder, monkeypatch):
    def write_some(blocks, file):
        file.write(next(blocks))
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(store, "_write", write_some)
        with pytest.raises(MimnError, match=r"No space left on device.*Free some space"):
            load_beyond_memory(monkeypatch, folder)
    assert not stores() and len(load(folder).bags) == 20


@pytest.mark.parametrize("limit", ["disk", "stated size"])
def test_the_oldest_stores_make_room_but_never_those_in_use(tmp_path, monkeypatch, limit):
    size = sum(each.nbytes for each in write_cohort(tmp_path / "0"))
    for seed in (1, 2, 3):
        write_cohort(tmp_path / str(seed), seed=seed)
    if limit == "disk":
        free = lambda: store._SPARED_BYTES + 2.5 * size - sum(each.stat().st_size for each in stores())  # noqa: E731
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free()))
    else:
        monkeypatch.setattr(store, "MOST_BYTES", 2.5 * size)
    first, second = (load_beyond_memory(monkeypatch, tmp_path / name).bags.instances.path for name in "01")
    os.utime(second, (0, 0))
    held = [load(tmp_path / "2")]
    assert first.exists() and not second.exists()
    held.append(load(tmp_path / "3"))
    with pytest.raises(MimnError, match="do not fit in memory, so they need a copy"):
        load(tmp_path / "0")
    assert stores() == sorted(each.bags.instances.path for each in held)
    held.clear()
    assert store.stored_bytes() == sum(each.stat().st_size for each in stores())
    store.clear_stores()
    assert not stores()


def test_a_worker_gets_the_path_and_says_if_it_is_gone(folder, monkeypatch):
    data = load_beyond_memory(monkeypatch, folder)
    sent = pickle.dumps(data.bags.instances)
    assert len(sent) < 1000
    assert_array_equal(pickle.loads(sent)[:], data.bags.instances[:])
    del data
    store.clear_stores()
    with pytest.raises(MimnError, match="Open the data again"):
        pickle.loads(sent)[:]


@pytest.mark.parametrize("options", [{}, {"subfolder": "features_uni"}])
def test_vectors_for_whole_slides_beside_their_patches_are_no_bags(tmp_path, options):
    slides = write_cohort(tmp_path / "all" / "features_uni", n_slides=4)
    (vectors := tmp_path / "all" / "slide_features_titan").mkdir()
    for at in range(4):
        with h5py.File(vectors / f"s0_{at}.h5", "w") as file:
            file["features"], file["coords"] = np.ones(8), np.zeros((len(slides[at]), 2))
    data = load(tmp_path / "all", **options)
    assert_array_equal(data.bags.instances, np.concatenate(slides))
    assert "one vector for a whole slide: 'slide_features_titan'" in data.notices[0]
    with pytest.raises(MimnError, match="must be a matrix"):
        load(vectors)
