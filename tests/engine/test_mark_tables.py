"""Marks go out and come back under the user's own ids, or the table is refused with its fault."""

from dataclasses import replace

import numpy as np
import pytest
from openpyxl import Workbook

from mimn_engine import (
    Bags,
    Dataset,
    MimnError,
    load_marks,
    make_inked_tumours,
    make_noisy_images,
    make_slides,
    marks_from_truth,
    save_marks,
)
from mimn_engine.predictions import export_instance_predictions
from mimn_engine.results import Prediction

MARKS = [1, -1, 0, -1, 0, -1, 1, -1]
CLEAN = "bag,instance,mark\n007,1,1\n007,3,0\nB,2,0\nÜ,2,1\n"


def study(**changes):
    bags = Bags.from_sizes(np.arange(8.0)[:, None], [3, 2, 3])
    return replace(Dataset(bags, np.array([1, 0, 1]), ["007", "B", "Ü"], ("normal", "tumour")), **changes)


@pytest.fixture
def read(tmp_path):
    def read(text, data=None, encoding="utf-8"):
        (path := tmp_path / "marks.csv").write_bytes(text.encode(encoding))
        return load_marks(data or study(), path).marks.tolist()

    return read


def test_only_marked_instances_are_written(tmp_path):
    save_marks(study().with_marks(MARKS), tmp_path / "marks.csv")
    written = (tmp_path / "marks.csv").read_text("utf-8-sig")
    assert written == "bag,instance,instance_from_1,mark\n007,1,1,1\n007,3,3,0\nB,2,2,0\nÜ,2,2,1\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.lower(),
        CLEAN.upper(),
        CLEAN.replace("007", "7"),
        CLEAN + "007,1,yes\n",
        CLEAN + "unknown bag,9,\n",
        "Marks by AB\n\n" + CLEAN.replace("\n", "\n,,\n"),
        "bag;instance;mark\n007;1,0;1,0\n007;3,0;0,0\nB;2,0;0,0\nÜ;2,0;1,0\n",
        "Mark,Patch ID,Slide,Note\nYes,1,007.svs,sure\nno,3,007.svs,\nFALSE,2,B.svs,\npositive,2,Ü.svs,\n",
        "bag,instance,label\n007,1,Tumour\n007,2,\n007,3,normal\nB,1,n/a\nB,2,normal\nÜ,2,tumour\n",
        "bag,instance,label,instance_label\n007,1,1,1\n007,2,1,-1\n007,3,1,0\nB,2,0,0\nÜ,2,1,1\n",
        "bag,instance,mark\n007,1,+\n,3,-\nB,2,-\nÜ,2,+\n",
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert read(text) == MARKS


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_encodings(read, encoding):
    assert read(CLEAN, encoding=encoding) == MARKS


def test_a_workbook(tmp_path):
    book = Workbook()
    rows = [["My marks"], [], ["bag", "instance", "mark"], [7, 1, True], [7, 2], [7, 3, 0], ["B", 2, "no"]]
    for row in [*rows, ["Ü", 2.0, 1]]:
        book.active.append(row)
    book.save(tmp_path / "marks.xlsx")
    assert load_marks(study(), tmp_path / "marks.xlsx").marks.tolist() == MARKS


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        (CLEAN + "C,1,1\n", {}, "marks.csv: Row 6, column 'bag': the data has no bag 'C'"),
        (CLEAN + "B,3,0\n", {}, "Row 6: bag 'B' has no instance with instance '3'.*It has 2"),
        (CLEAN + "B,1.5,0\n", {}, "no instance with instance '1.5'"),
        (CLEAN + "B,first,0\n", {}, "no instance with instance 'first'"),
        (CLEAN + "B,0,0\n", {}, "counts from 0 in row 6, but from 1 in row 3"),
        ("bag,instance,mark\n007,1,1\nÜ,2,0\n", {}, "Call it 'instance_from_0' or 'instance_from_1'"),
        ("bag,instance,mark\n007,1,1\nunknown,0,\n", {}, "could count from 0 or from 1"),
        ("bag,instance_from_1,mark\n007,0,1\n", {}, "no instance with instance_from_1 '0'"),
        ("bag,instance,mark\n,1,0\nB,1,0\n", {"bag_ids": ["0", "B", "C"]}, "no bag ''"),
        (CLEAN.replace("007", "old/7"), {"bag_ids": ["new/7", "B", "Ü"]}, "no bag 'old/7'"),
        (CLEAN + "B,,0\n", {}, "Row 6 has a mark, but names no instance"),
        (CLEAN + "7,1,0\n", {}, "Rows 2 and 6 give one instance of bag '007' opposite marks"),
        (CLEAN + "B,1,1\n", {}, "Bag B is negative"),
        (CLEAN + "B,1,not sure\n", {}, "Row 6, column 'mark': 'not sure' is not clear"),
        (CLEAN.replace(",0\n", ",-1\n"), {}, "'-1' is not clear"),
        (CLEAN, {"class_names": ("1", "0")}, "could be a mark, or the class of that name. Write yes"),
        (CLEAN.replace("007", "7"), {"bag_ids": ["007", "07", "Ü"]}, "any of the bags '007', '07'"),
        (CLEAN, {"instance_ids": np.array([1, 1, 3, 1, 2, 1, 2, 3])}, "has 2 instances with instance '1'"),
        (CLEAN, {"instance_ids": np.array(list("abcdefgh"))}, "Its instances are 'a', 'b', 'c'"),
        (CLEAN, {"labels": None}, "no bag labels"),
        (CLEAN, {"class_names": ("a", "b", "c")}, "two classes"),
        ("bag,instance,mark\n007,1,\n007,2,\n", {}, "holds no marks"),
        ("bag,instance,mark\n", {}, "no rows"),
        ("007,1,1\n007,3,0\n", {}, "no header"),
        ("bag,mark\n007,1\nB,0\n", {}, "no column that names this data's instances"),
        ("bag,instance,mark,annotation\n007,1,1,0\n", {}, "Keep only one of"),
        ("bag,instance,label\n007,1,1\n007,2,1\n007,3,1\nB,1,0\n", {}, "only repeats the bags' labels"),
    ],
)
def test_faults_are_named(read, text, changes, message):
    with pytest.raises(MimnError, match=message):
        read(text, study(**changes))


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("bag,instance_from_0,mark\n007,1,1\n", 1),
        ("bag,Instance from 1,mark\n007,1,1\n", 0),
        ("bag,instance,mark\n007,1,1\nB,0,\n", 1),
        ("bag,instance,mark\n007,1,1\nB,2,\n", 0),
        ("bag,instance,x,y,mark\n007,1,2,3,1\n", 1),
        ("bag,instance,x,y,mark\n007,1,0,1,1\n", 0),
    ],
)
def test_numbers_count_from_where_the_table_shows(read, text, place):
    assert read(text, study(coordinates=np.arange(16.0).reshape(8, 2))).index(1) == place


@pytest.mark.parametrize("first", [0, 1])
def test_a_numbered_table_is_read_rightly_or_refused(read, tmp_path, first):
    rng, data, outcomes = np.random.default_rng(first), study(labels=np.ones(3, int)), set()
    names = [f"{data.bag_ids[bag]},{at + first}" for bag in range(3) for at in range(data.bags.sizes[bag])]
    for _ in range(20):
        rows = rng.choice(8, 2, replace=False)
        marks = np.where(np.isin(np.arange(8), rows), 1, -1).tolist()
        try:
            outcomes.add(
                read("bag,instance,mark\n" + "".join(f"{names[at]},1\n" for at in rows), data) == marks
            )
        except MimnError as error:
            outcomes.add("refused" if "from 0 or from 1" in str(error) else error)
        save_marks(data.with_marks(marks), tmp_path / "own.csv")
        assert load_marks(data, tmp_path / "own.csv").marks.tolist() == marks
    assert outcomes == {True, "refused"}


def test_a_missing_file(tmp_path):
    with pytest.raises(MimnError, match=r"gone\.csv: It could not be read"):
        load_marks(study(), tmp_path / "gone.csv")


def test_instances_by_their_coordinates(read):
    data = study(coordinates=np.array([(256.5 * (at % 3), 1024.0 * at) for at in range(8)]))
    rows = "007;0;0;1\n007;513;2.048;0\nB;256,5;4096;0\nÜ;0;6144,0;1\n"
    assert read("slide;x;y;mark\n" + rows, data) == MARKS
    with pytest.raises(MimnError, match="no instance with instance '1', x '513', y '2048'"):
        read("bag,instance,x,y,mark\n007,1,513,2048,1\n", data)


@pytest.mark.parametrize(
    "changes",
    [
        {"bag_ids": ["=1+1", 'a,"b"', "+ c"], "instance_ids": np.array(["@x", "-y", "'=z"] * 3)[:8]},
        {"bag_ids": ["#1", "%2", "#3"], "instance_ids": np.array(list("abcdefgh"))},
        {"bag_ids": ["#1", "2", "3"], "class_names": ("1", "0")},
        {"bag_ids": ["007", "7", "7.0"], "instance_ids": np.array(["01", "1", "1.0"] * 3)[:8]},
        {"bag_ids": ["NA", "bag", "Total"]},
        {"bag_ids": ["slide", " b ", "x\ny"], "instance_ids": np.array(["patch", "tile", "x"] * 3)[:8]},
        {"instance_ids": np.array(["a", "a", "", "a", "a", "b", "b", "b"])},
        {"instance_ids": np.arange(8) / 2},
        {"class_names": ("positive", "negative")},
    ],
)
def test_awkward_names_survive(tmp_path, changes):
    data = study(**changes)
    save_marks(data.with_marks(MARKS), tmp_path / "marks.csv")
    assert "\n=" not in (tmp_path / "marks.csv").read_text("utf-8")
    assert load_marks(data, tmp_path / "marks.csv").marks.tolist() == MARKS


@pytest.mark.parametrize("make", [make_inked_tumours, make_slides, make_noisy_images])
def test_an_instance_export_needs_a_column_of_marks(tmp_path, make):
    data, path = make(n_bags=4), tmp_path / "instances.csv"
    zeros = np.zeros(data.bags.n_instances)
    export_instance_predictions(path, data, Prediction(np.zeros(4), zeros, zeros), data.class_names)
    with pytest.raises(MimnError, match="no column of marks"):
        load_marks(data, path)
    header, *rows = path.read_text().splitlines()
    chosen = int(data.truth.argmax())
    edited = [f"{row},{'yes' if at == chosen else ''}" for at, row in enumerate(rows)]
    path.write_text("\n".join([f"{header},mark", *edited[::-1]]))
    marked = load_marks(data, path)
    assert (marked.n_marks, marked.marks[chosen]) == (1, 1)
    save_marks(every := marks_from_truth(data), path)
    assert np.array_equal(load_marks(data, path).marks, every.marks)


def test_known_instance_labels_become_marks():
    assert marks_from_truth(study(truth=np.array(MARKS))).marks.tolist() == MARKS
    with pytest.raises(MimnError, match="has no instance labels"):
        marks_from_truth(study())
    with pytest.raises(MimnError, match=r"cannot be used as marks\. Bag B is negative"):
        marks_from_truth(study(truth=np.ones(8, int)))


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(MimnError, match="no marks to save"):
        save_marks(study(), tmp_path / "marks.csv")
    with pytest.raises(MimnError, match=r"in \.csv"):
        save_marks(study().with_marks(MARKS), tmp_path / "marks.xlsx")
