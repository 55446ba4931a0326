"""Tiny folders of slides, and a way to make them too large for memory."""

import h5py
import numpy as np

from mimn_engine import load, make_slides
from mimn_engine.data import lazy_matrix
from mimn_engine.data.memory import SETTING
from tests.data_files import write_slide


def write_cohort(folder, suffix=".h5", dtype=np.float16, n_slides=20, seed=0):
    """With a table of a class, a number and an age. Gives each slide's features."""
    folder.mkdir(parents=True, exist_ok=True)
    data = make_slides(n_slides, 40, 6, tumour_share=0.2, separation=4, random_state=seed)
    lines, slides = ["slide,label,dose,age"], []
    for at, (bag, places) in enumerate(zip(data.bags, data.bags.split(data.coordinates), strict=True)):
        slides.append((bag[: 40 - at % 7] + 1).astype(dtype))
        write_slide(folder / f"s{seed}_{at}{suffix}", slides[-1], 256 * places[: len(slides[-1])])
        lines.append(f"s{seed}_{at},{data.labels[at]},{slides[-1][:, 0].mean():.3f},{40 + at * 7 % 31}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return slides


def change_slide(path, rows, value):
    with h5py.File(path, "r+") as file:
        file["features"][rows] = value


def shrink_memory(monkeypatch):
    """Then no matrix fits, here or in a child process, so a whole copy is an error. Chunks are tiny."""
    monkeypatch.setenv(SETTING, "1e-9")
    monkeypatch.setattr(lazy_matrix, "_CHUNK_VALUES", 150)


def load_beyond_memory(monkeypatch, folder, **options):
    shrink_memory(monkeypatch)
    data = load(folder, **options)
    assert isinstance(data.bags.instances, lazy_matrix.LazyMatrix)
    return data
