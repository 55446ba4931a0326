"""A damaged file loads or raises `MimnError`."""

import contextlib
import io
import tracemalloc
import warnings

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from mimn_engine import MimnError, load, make_gaussian_bags, save_dataset
from mimn_engine.data.readers import limits
from mimn_engine.data.summary import summarize
from tests.data_files import (
    WRITERS,
    cell_array,
    documents,
    parts,
    reviews,
    sample,
    study,
    write_pictures,
    write_slides,
)
from tests.mutation import MUTATIONS, damaged, edited_zip, misshapen
from tests.optional import need_the_extra
from tests.pyramids import write_cohort

MEMORY_CAP = 20e6


@pytest.fixture
def mutate(monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", MEMORY_CAP)

    def mutate(path, source, damage=damaged, **options):
        content = path.read_bytes()
        load(source, **options)
        tracemalloc.start()
        try:
            for seed in range(MUTATIONS):
                path.write_bytes(damage(content, np.random.default_rng(seed)))
                with warnings.catch_warnings(record=True) as leaked, contextlib.suppress(MimnError):
                    warnings.simplefilter("always")
                    dataset = load(source, **options)
                    assert len(dataset.checked().bags) == len(set(dataset.bag_ids))
                    for each in (dataset.groups, dataset.split):
                        assert each is None or len(each) == len(dataset.bags)
                    summarize(dataset)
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


def test_a_table_with_groups_a_split_categories_and_gaps(tmp_path, mutate):
    frame, patient = study(n_patients=8, n_slides=2, n_features=2)
    frame.assign(
        who=[f"P{each}" for each in patient],
        is_valid=patient > 5,
        kind=np.resize(["c", "C", "none", ""], len(frame)),
        f1=frame.f1.mask(frame.index % 7 == 0),
    ).to_csv(path := tmp_path / "study.csv", index=False)
    mutate(path, path)


def test_a_table_of_one_row_a_bag(tmp_path, mutate):
    frame, patient = study(n_patients=8, n_features=2)
    frame.assign(who=patient, grade=frame.label * frame.index)[::3].to_csv(
        path := tmp_path / "a.csv", index=False
    )
    mutate(path, path)


FEATURES, PER_BAG = np.random.default_rng(0).random((6, 3, 2)), np.arange(6)
ARRAYS = {
    "parts": {"X_train": FEATURES, "y_train": PER_BAG % 2, "X_test": FEATURES[:2] + 1, "y_test": [0, 1]},
    "indices": {
        "X": FEATURES, "y": PER_BAG % 2, "lengths": 1 + PER_BAG % 3, "train_idx": [0, 1], "test_idx": [4, 5],
    },
    "study": {
        "features": FEATURES.reshape(-1, 2), "bag_sizes": [3] * 6, "bag_ids": list("abcdef"),
        "labels": PER_BAG % 2, "groups": PER_BAG // 2, "split": ["train", "train", "test"] * 2,
        "feature_names": ["u", "v"],
        "class_names": ["no", "yes"], "instance_labels": np.arange(18) % 6 // 5, "coords": np.ones((18, 2)),
    },
}  # fmt: skip


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_of_the_wrong_shape_or_type(tmp_path, mutate, name):
    np.savez(path := tmp_path / "a.npz", **ARRAYS[name])
    mutate(path, path, edited_zip)


def test_a_test_part_in_matlab(tmp_path, mutate):
    bags, labels = parts(sample(n_bags=4, n_features=2))
    cells = cell_array(bags, (-1, 1))
    savemat(
        path := tmp_path / "a.mat", {"bags": cells, "labels": labels, "testBags": cells, "testLabels": labels}
    )
    mutate(path, path)


@pytest.mark.parametrize("kind", ["features", "coords", "labels", "inst_labels"])
def test_a_slides_other_files(tmp_path, mutate, kind):
    def reshaped(content, rng):
        np.save(buffer := io.BytesIO(), misshapen(np.load(io.BytesIO(content)), rng))
        return buffer.getvalue()

    for at, bag in enumerate(FEATURES[:2]):
        arrays = {
            "features": bag,
            "coords": np.c_[range(3), range(3)],
            "labels": at,
            "inst_labels": [0, 0, at],
        }
        for folder, array in arrays.items():
            (tmp_path / folder).mkdir(exist_ok=True)
            np.save(tmp_path / folder / f"s{at}.npy", array)
    mutate(tmp_path / kind / "s1.npy", tmp_path, reshaped)


def test_lists_of_parts_side_by_side(tmp_path, mutate):
    write_slides(tmp_path, ".npy")
    (path := tmp_path / "splits.csv").write_text(
        ",train,train_label,test,test_label\n0,s0,0,s2,1\n1,s1,1,s3,0\n"
    )
    mutate(path, tmp_path)


def test_deep_pictures_of_several_pages(tmp_path, mutate):
    first, *others = map(
        Image.fromarray, np.random.default_rng(0).integers(4096, size=(2, 8, 8), dtype=np.uint16)
    )
    first.save(path := tmp_path / "deep.tif", save_all=True, append_images=others)
    mutate(path, path)


@pytest.mark.parametrize(("suffix", "offset"), [(".svs", (0, 0)), (".scn", (64, 32)), (".tif", (0, 0))])
def test_whole_slides(tmp_path, mutate, suffix, offset):
    need_the_extra("slides")
    write_cohort(tmp_path, 2, suffix=suffix, offset=offset)
    mutate(min(tmp_path.glob(f"*{suffix}")), tmp_path, patch_size=32, encoder="builtin")


def test_a_folder_of_documents(tmp_path, mutate):
    for name, label, text in documents(reviews(4)).itertuples(index=False):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        (path := tmp_path / str(label) / f"{name}.txt").write_text(text)
    mutate(path, tmp_path, encoder="builtin")


@pytest.mark.parametrize("target", ["count", "labels"])
@pytest.mark.parametrize("name", ["a.csv", "a.npz"])
def test_numbers_and_label_sets(tmp_path, mutate, target, name):
    save_dataset(make_gaussian_bags(n_bags=8, bag_size=4, target=target), path := tmp_path / name)
    mutate(path, path, edited_zip if name.endswith(".npz") else damaged)


def test_an_id_that_looks_like_a_huge_exponent_crashes_no_version_of_pandas(tmp_path):
    frame = sample(n_bags=4, n_features=2)
    frame.assign(image_id="4e492493924924", bag=frame.bag.astype(str)).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    assert len(load(path, bag_column="bag", roles={"image_id": "ignore"}).bags) == 4
    (path := tmp_path / "a.svm").write_text("1:1:1 1:0.5 2:4e492493924924\n2:2:-1 1:0.5 2:1\n")
    with pytest.raises(MimnError):
        load(path)
