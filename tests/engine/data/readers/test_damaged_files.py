"""A damaged file loads or raises `MimnError`. Set MIMN_MUTATIONS for a longer run."""

import contextlib
import os
import tracemalloc
import warnings

import numpy as np
import pytest

from mimn_engine import MimnError, load
from mimn_engine.data.readers import limits
from tests.data_files import WRITERS, sample, write_pictures, write_slides

MUTATIONS = int(os.environ.get("MIMN_MUTATIONS", 25))
MEMORY_CAP = 20e6
PUNCTUATION = np.frombuffer(b",;\"'\n\r\t {}:%#@?\\-.e\0\xff", np.uint8)


def damaged(content, rng):
    data = np.frombuffer(content, np.uint8).copy()
    # Binary formats pad with zeros, and only the bytes near content matter.
    live = np.flatnonzero(np.convolve(data > 0, np.ones(7), "same"))
    places = rng.choice(live[: len(live) // rng.choice([1, 1, 5])], rng.integers(1, 4))
    match rng.integers(6):
        case 0:
            data = data[: places[0]]
        case 1:
            data = np.delete(data, slice(places[0], places[0] + rng.integers(1, 40)))
        case 2:
            data = np.insert(data, places, rng.choice(PUNCTUATION, len(places)))
        case 3:
            data[places] = rng.choice(PUNCTUATION, len(places))
        case _:
            data[places] = rng.integers(256, size=len(places))
    return data.tobytes()


@pytest.fixture
def mutate(monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", MEMORY_CAP)

    def mutate(path, source):
        content = path.read_bytes()
        load(source)
        tracemalloc.start()
        try:
            for seed in range(MUTATIONS):
                path.write_bytes(damaged(content, np.random.default_rng(seed)))
                with warnings.catch_warnings(record=True) as leaked, contextlib.suppress(MimnError):
                    warnings.simplefilter("always")
                    dataset = load(source)
                    assert len(dataset.checked().bags) == len(set(dataset.bag_ids))
                    assert dataset.labels is None or set(dataset.labels) <= set(
                        range(len(dataset.class_names))
                    )
                assert not leaked, seed
                assert tracemalloc.get_traced_memory()[1] < 3 * MEMORY_CAP, seed
        finally:
            tracemalloc.stop()

    return mutate


@pytest.mark.parametrize("name", WRITERS)
def test_files(tmp_path, mutate, name):
    WRITERS[name](sample(n_bags=4, n_features=2), tmp_path / name)
    mutate(tmp_path / name, tmp_path / name)


@pytest.mark.parametrize("name", ["s0.h5", "s0.npy", "s0_coords.npy", "s0.npz", "s0.csv", "labels.csv"])
def test_slide_folders(tmp_path, mutate, name):
    write_slides(tmp_path, (tmp_path / name).suffix, n_slides=2)
    (tmp_path / "labels.csv").write_text("case_id,slide_id,label\np,s0,1\nq,s1,0\n")
    mutate(tmp_path / name, tmp_path)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".gif", ".bmp", ".webp"])
def test_pictures(tmp_path, mutate, suffix):
    write_pictures(tmp_path, per_class=1, size=(8, 8), suffix=suffix)
    mutate(path := tmp_path / "tumour" / f"t0{suffix}", path)
