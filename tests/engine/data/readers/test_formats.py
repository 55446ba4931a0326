import gzip
import pickle
import pydoc
import struct
import subprocess
import sys
import zipfile
import zlib

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from mimn_engine import MimnError, load
from mimn_engine.data.options import LOAD_OPTIONS
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.readers import limits
from mimn_engine.data.readers.mat5 import read_variables
from tests.data_files import WRITERS, assert_holds, cell_array, parts, sample

FRAME = sample()
FEATURES = FRAME.iloc[:, 2:].to_numpy()


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_told_by_its_content(tmp_path, name):
    WRITERS[name](FRAME, tmp_path / name)
    assert_holds(load((tmp_path / name).rename(tmp_path / "Дані (1).CSV")), FRAME)


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_reads_a_lone_class(tmp_path, name):
    negatives = FRAME[FRAME.label == 0]
    WRITERS[name](negatives, tmp_path / name)
    assert_holds(load(tmp_path / name), negatives)


@pytest.mark.parametrize("name", ["relational.arff", "sparse.mat", "arrays.npz", "book.xlsx"])
def test_any_format_may_be_compressed(tmp_path, name):
    WRITERS[name](FRAME, tmp_path / name)
    (tmp_path / "packed.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    assert_holds(load(tmp_path / "packed.gz"), FRAME)


def test_a_zip_of_several_tables_asks(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "both.zip", "w") as archive:
        archive.writestr("train.csv", FRAME.to_csv())
        archive.writestr("test.csv", sample(seed=1).to_csv())
        archive.writestr("../outside.csv", FRAME.to_csv())
    with pytest.raises(NeedsChoice, match="sheet") as question:
        load(path)
    assert list(question.value.choices.values()) == [{"sheet": "test.csv"}, {"sheet": "train.csv"}]
    assert_holds(load(path, sheet="train.csv"), FRAME)


def test_a_workbook_skips_notes_and_asks_between_tables(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["measured", "twice"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Train", startrow=2, startcol=1)
    assert_holds(load(path), FRAME)
    with pd.ExcelWriter(path, mode="a") as book:
        sample(seed=1).to_excel(book, sheet_name="Test")
    with pytest.raises(NeedsChoice, match="'Train', 'Test'"):
        load(path)
    assert_holds(load(path, sheet="test"), sample(seed=1))


@pytest.mark.parametrize("compressed", [False, True])
def test_matlab_variables_agree_with_scipy(tmp_path, compressed):
    rng = np.random.default_rng(0)
    numbers = {
        f"n{at}": rng.integers(99, size=(3, 2, 2)).astype(kind) for at, kind in enumerate("bBhHiIqQfd")
    }
    others = {
        "sparse": sparse.random(7, 5, 0.3, random_state=0),
        "logical": sparse.csc_matrix(np.eye(3, dtype=bool)),
        "words": np.array(["größe", "ab"]),
        "cells": cell_array([np.eye(2), np.ones((1, 3)), np.zeros((0, 0)), np.eye(3)], (2, 2)),
        "record": {"inner": {"value": 3.5}},
    }
    io.savemat(path := tmp_path / "all.mat", numbers | others, do_compression=compressed)
    ours, theirs = read_variables(path), io.loadmat(path)
    for name in numbers:
        np.testing.assert_array_equal(ours[name], theirs[name], strict=True)
    for name in ("sparse", "logical"):
        np.testing.assert_array_equal(ours[name], theirs[name].toarray())
    for ours_cell, their_cell in zip(ours["cells"].flat, theirs["cells"].flat, strict=True):
        np.testing.assert_array_equal(ours_cell, their_cell)
    assert ours["words"].tolist() == ["größe", "ab"]
    assert ours["record"]["inner"]["value"] == 3.5


def test_arrays_in_other_shapes(tmp_path):
    bags, labels = parts(FRAME)
    shuffled = FRAME.sample(frac=1, random_state=0)
    np.savez(path := tmp_path / "a.npz", X=shuffled.iloc[:, 2:], bags=shuffled.bag, y=labels)
    assert_holds(load(path), shuffled)
    np.savez(path, bags=np.float32([bag[:2] for bag in bags]), labels=labels)
    assert_holds(load(path), FRAME.groupby("bag").head(2))
    assert load(path).bags.instances.dtype == np.float32
    io.savemat(path := tmp_path / "a.mat", {"s": {"X": FEATURES.T, "bag": FRAME.bag.values, "Y": labels}})
    assert_holds(load(path), FRAME)


def test_labels_that_vary_in_a_sparse_file_are_instance_labels(tmp_path):
    (path := tmp_path / "a.svm").write_text("-1 qid:a 1:1 3:2\n+1 qid:a 2:5 # why\n\n-1 qid:b\n")
    dataset = load(path)
    assert dataset.bags.instances.tolist() == [[1, 0, 2], [0, 5, 0], [0, 0, 0]]
    assert (dataset.labels.tolist(), dataset.truth.tolist()) == ([1, 0], [0, 1, 0])


def test_a_lone_matrix_is_one_bag_to_predict_on(tmp_path):
    np.save(path := tmp_path / "slide 7.npy", np.c_[np.zeros(len(FEATURES)), FEATURES])
    dataset = load(path)
    assert (dataset.bag_ids, dataset.labels, dataset.bags.n_features) == (["slide 7"], None, 5)


RELATIONAL = "@relation r\n@attribute id string\n@attribute b relational\n@attribute f numeric\n@end b\n"
RELATIONAL += "@attribute class {no,yes}\n@data\n"


def test_relational_arff_keeps_rows_apart_and_may_be_unlabelled(tmp_path):
    (path := tmp_path / "a.arff").write_text(RELATIONAL + "'a, b',\"1,\\n2,\",?\n% no\n'a, b',\"3\",?\n")
    dataset = load(path)
    assert (dataset.bag_ids, dataset.bags.sizes.tolist(), dataset.labels) == (
        ["a, b", "a, b (2)"],
        [2, 1],
        None,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (pickle.dumps([np.eye(2)]), "pickle.*np.savez"),
        (pickle.dumps({"a": 1}, protocol=0), "pickle"),
        (b'{"bags": []}', "JSON"),
        (bytes(range(256)), "not in a known format"),
        (b"1 1:0.5 2:1\n", "Row 1 names no bag"),
        (b"0:0:1 1:0.5\n1:0:1 1:nan\n", "Row 2"),
        (b"0:0:1 1:1\n" * 10 + b"1:1:1 999999999:1\n", "about 88.0 GB"),
        (RELATIONAL.encode() + b"a,'1\\n2',no\n\nb,'3\\n4\\nx',yes\n", "Row 10, column 'f' holds 'x'"),
        (RELATIONAL.encode() + b"a,'1\\n2',no\nb,'3\\n4,5',yes\n", "Row 9 has more cells"),
        (RELATIONAL.encode() + b"a,'1\\n2',no\nb,'3\\n4", "Row 9.*cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, message):
    (path := tmp_path / "file").write_bytes(content)
    with pytest.raises(MimnError, match=f"^file: .*{message}"):
        load(path)


def test_pickles_inside_other_formats_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", bags=cell_array(parts(FRAME)[0], -1))
    with zipfile.ZipFile(tmp_path / "a.pt", "w") as archive:
        archive.writestr("archive/data.pkl", b"")
    for name, message in (("a.npz", "np.savez"), ("a.pt", "torch.load")):
        with pytest.raises(MimnError, match=message):
            load(tmp_path / name)


def test_a_bad_value_in_an_array_is_named_by_its_bag(tmp_path):
    np.savez(path := tmp_path / "a.npz", features=[[1, 2], [3, 4], [5, np.inf]], bag_ids=["a", "b", "b"])
    with pytest.raises(MimnError, match="Bag 'b', row 2, column 2 is infinite"):
        load(path)


def test_small_files_that_would_be_huge_are_refused_with_the_estimate(tmp_path):
    io.savemat(tmp_path / "sparse.mat", {"features": sparse.csc_matrix((6_250_000, 1000))})
    with h5py.File(tmp_path / "hollow.h5", "w") as file:
        file.create_dataset("features", (6_250_000, 1000), "f8", chunks=True)
    with (tmp_path / "short.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"shape": (6_250_000, 1000), "descr": "<f8", "fortran_order": False}
        )
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as archive:
        archive.writestr("a.csv", "0")
        archive.filelist[0].file_size = 50_000_000_000
    for path in tmp_path.iterdir():
        with pytest.raises(MimnError, match=r"about 50.0 GB, and the limit is 32 GB"):
            load(path)


def test_streams_are_refused_before_they_are_unpacked(tmp_path, monkeypatch):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(10_000_000)) * 5000)
    with pytest.raises(MimnError, match=r"unpack to about [45]\d"):
        load(tmp_path / "bomb.gz")
    monkeypatch.setattr(limits, "MOST_BYTES", 1e9)
    packed = zlib.compress(struct.pack("<II", 14, 4_000_000_000) + bytes(1000))
    (tmp_path / "bomb.mat").write_bytes(
        b"MATLAB".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(packed)) + packed
    )
    with pytest.raises(MimnError, match=r"about 4.0 GB"):
        load(tmp_path / "bomb.mat")


def test_hdf5_is_read_from_its_own_written_bytes_only(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("features", (4, 2), "f4", chunks=(1, 2))[:3] = 1
    with pytest.raises(MimnError, match="never written"):
        load(path)
    with h5py.File(path, "w") as file:
        file.create_dataset("features", (2, 2), "u1", external=[(tmp_path / "other", 0, 4)])
    with pytest.raises(MimnError, match="other files"):
        load(path)


@pytest.mark.parametrize(
    "options", [{"bag": 1}, {"roles": {"f0": "lable"}}, {"decimal": "x"}, {"tiles": 0}, {"encoding": "nope"}]
)
def test_bad_options_are_named(tmp_path, options):
    FRAME.to_csv(tmp_path / "a.csv")
    with pytest.raises(MimnError, match=next(iter(options))):
        load(tmp_path / "a.csv", **options)


def test_options_summaries_and_questions_need_no_pandas():
    modules = ", ".join(f"mimn_engine.data.{name}" for name in ("options", "summary", "questions", "loading"))
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert 'pandas' not in sys.modules"], check=True
    )


def test_help_lists_every_option():
    text = pydoc.render_doc(load, renderer=pydoc.plaintext)
    assert all(f"{option.name}=None" in text and option.help in text for option in LOAD_OPTIONS)
