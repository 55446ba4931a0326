"""Every bag is read or listed, and what is not read is named."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import io

from mimn_engine import MimnError, load
from mimn_engine.data.questions import NeedsChoice
from tests.data_files import assert_holds, cell_array, parts, sample, write_slides

FRAME = sample()
BAGS, LABELS = parts(FRAME)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("pattern", ["#{}", "%{}", "#b{}"])
@pytest.mark.parametrize("marked", [3, 12])
def test_ids_that_start_as_comments_do(tmp_path, header, pattern, marked):
    ids = [pattern.format(bag) if bag <= marked else str(bag) for bag in FRAME.bag]
    text = FRAME.assign(bag=ids).to_csv(index=False, header=header)
    (tmp_path / "a.csv").write_text("# made on Monday, 3, 4\n#version 2\n" + text)
    assert_holds(load(tmp_path / "a.csv"), FRAME)


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".npy"])
@pytest.mark.parametrize("width", [1, 4])
def test_a_file_for_each_bag_under_names_that_the_classes_repeat(tmp_path, suffix, width):
    (tmp_path / "README.txt").write_text("Some bags.")
    for at, (bag, label) in enumerate(zip(BAGS, LABELS, strict=True)):
        (folder := tmp_path / ["normal", "tumour"][label]).mkdir(exist_ok=True)
        (np.save if suffix == ".npy" else np.savetxt)(folder / f"person_{at // 2}{suffix}", bag[:, :width])
    data = load(tmp_path)
    assert (data.labels.tolist(), data.bags.instances.shape) == (sorted(LABELS), (len(FRAME), width))


@pytest.mark.parametrize("suffix", [".tsv", ".fastq.gz", ".czi2"])
def test_names_in_a_label_table_may_have_any_suffix(tmp_path, suffix):
    slides = write_slides(tmp_path, ".npy")
    pd.DataFrame({"ID": [name + suffix for name in slides], "cmv": list("+-+-")}).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert load(tmp_path).labels.tolist() == [1, 0, 1, 0]


def test_a_cell_of_bags_beside_a_matrix(tmp_path):
    io.savemat(
        tmp_path / "a.mat", {"Bags": cell_array(BAGS, (1, -1)), "Labels": LABELS, "X": np.ones((9, 2))}
    )
    assert_holds(data := load(tmp_path / "a.mat"), FRAME)
    assert "'X'" in " ".join(data.notices)


def test_empty_bags_are_listed(tmp_path):
    bags, labels = [BAGS[0], np.empty((0, 4)), *BAGS[1:], np.empty((0, 0))], [LABELS[0], 1, *LABELS[1:], 0]
    np.savez(tmp_path / "a.npz", features=np.vstack(BAGS), bag_sizes=list(map(len, bags)), labels=labels)
    io.savemat(tmp_path / "a.mat", {"bags": cell_array(bags, (1, -1)), "labels": labels})
    for name in ("a.npz", "a.mat"):
        assert_holds(data := load(tmp_path / name), FRAME)
        assert "no instance: 2 bags ('2', '14')" in " ".join(data.notices)


def test_rows_of_a_few_classes_are_not_taken_for_bags(tmp_path):
    rows = np.random.default_rng(0).normal(size=(80, 20))
    np.savetxt(tmp_path / "a.csv", np.c_[np.arange(80) // 8, rows], delimiter=",")
    with pytest.raises(NeedsChoice, match="classes of a plain table") as question:
        load(tmp_path / "a.csv")
    assert len(load(tmp_path / "a.csv", **question.value.choices["Bags are in column 1"]).bags) == 10
    np.savetxt(tmp_path / "a.csv", np.c_[np.arange(80) // 2, rows], delimiter=",")
    assert len(load(tmp_path / "a.csv").bags) == 40


@pytest.mark.parametrize("suffix", [".fcs", ".wav", ".mol2"])
@pytest.mark.parametrize("has_table", [False, True])
def test_a_folder_of_another_kind_is_named_and_its_label_table_is_not_the_data(tmp_path, suffix, has_table):
    (folder := tmp_path / "study").mkdir()
    for at in range(12):
        (folder / f"t{at}{suffix}").write_bytes(bytes(range(256)))
    if has_table:
        table = {"file": [f"t{at}{suffix}" for at in range(12)], "label": LABELS, "age": range(12)}
        pd.DataFrame(table).to_csv(folder / "samples.csv", index=False)
    for path in (folder, folder / f"t0{suffix}", shutil.make_archive(tmp_path / "a", "zip", folder)):
        with pytest.raises(MimnError, match=rf"\{suffix}\b.*Make a table"):
            load(path)


def test_files_of_another_kind_beside_the_bags_do_no_harm(tmp_path):
    for name in write_slides(tmp_path, ".csv"):
        for copy in (name, f"{name}_old"):
            (tmp_path / f"{copy}.json").write_text("{}")
    assert len(load(tmp_path).bags) == 4
