"""Marks stay with their instances, or go where their meaning changes."""

from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import (
    MimnError,
    load,
    load_marks,
    make_noisy_images,
    marks_from_truth,
    save_dataset,
    save_marks,
)
from mimn_engine.data import editing
from mimn_engine.data.provenance import Precedent
from mimn_engine.data.rereading import read_like
from mimn_engine.saving.matching import match_classes
from tests.data_files import write_pictures

MARKS = [0, 1, -1, 0, -1, 0, -1, -1]


@pytest.fixture
def drawn():
    return editing.first_strokes().with_marks(MARKS)


def test_edits_keep_marks_on_their_instances(drawn):
    assert editing.add_bag(drawn, np.zeros((2, 2)), 1).marks.tolist() == [*MARKS, -1, -1]
    assert editing.move_instance(drawn, 1, (5, 5)).marks.tolist() == MARKS
    assert editing.remove_instances(drawn, np.array([0, 4])).marks.tolist() == [1, -1, 0, 0, -1, -1]


def test_edits_drop_the_marks_that_they_make_impossible(drawn):
    assert editing.flip_label(drawn, 0).marks.tolist() == [0, -1, *MARKS[2:]]
    assert editing.remove_instances(drawn, np.array([1, 2])).marks.tolist() == [-1, -1, *MARKS[4:]]
    assert editing.flip_label(drawn.with_marks([-1] * 4 + [0] * 4), 1).marks is None


def test_a_repainted_pixel_loses_its_mark():
    data = marks_from_truth(make_noisy_images(n_bags=2))
    painted = editing.paint_pixels(data, np.array([3]), positive=True)
    assert np.flatnonzero(painted.marks != data.marks).tolist() == [3]
    assert painted.marks[3] == -1


def test_marks_go_when_the_other_class_becomes_positive(drawn):
    assert match_classes(drawn, ("no", "yes"), {}).marks.tolist() == MARKS
    swapped = match_classes(drawn, ("positive", "negative"), {})
    assert swapped.marks is None
    assert "marks are left out" in swapped.notices[-1]


def test_data_made_by_hand_has_its_marks_checked(drawn):
    assert replace(drawn, marks=MARKS).checked().subset(np.array([1])).marks.tolist() == MARKS[4:]
    with pytest.raises(MimnError, match="Bag 2 is negative"):
        replace(drawn, marks=np.ones(8)).checked()


@pytest.mark.parametrize("name", ["bags.csv", "bags.npz"])
def test_a_saved_data_set_has_no_marks_but_its_table_still_fits(drawn, tmp_path, name):
    save_dataset(drawn, tmp_path / name)
    save_marks(drawn, tmp_path / "marks.csv")
    assert (again := load(tmp_path / name)).marks is again.truth is None
    assert load_marks(again, tmp_path / "marks.csv").marks.tolist() == MARKS


def test_reading_again_keeps_marks_only_on_the_same_instances(drawn, tmp_path):
    save_dataset(drawn, tmp_path / "bags.csv")
    again = read_like(load(tmp_path / "bags.csv").with_marks(MARKS), Precedent.of(drawn.feature_names, {}))
    assert "read again" in again.notices[-1]
    assert again.marks.tolist() == MARKS
    write_pictures(tmp_path / "pictures")
    data = load(tmp_path / "pictures")
    data = data.with_marks(np.r_[0, np.full(data.bags.n_instances - 1, -1)])
    again = read_like(data, Precedent.of((), data.recipe | {"tiles": 2}))
    assert again.marks is None
    assert "marks are left out" in again.notices[-1]
