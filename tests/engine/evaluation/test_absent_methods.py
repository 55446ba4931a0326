"""Recorded runs whose methods are not there when they are opened."""

import json
from pathlib import Path

import pytest

from mimn_engine import MimnError, compare, load_comparison, register_method
from mimn_engine.cli import main
from mimn_engine.evaluation.rerun import read_results, read_setup
from mimn_engine.methods import METHODS
from tests.own_methods import Cut, CutWithoutShift, export_own_run


@pytest.fixture
def first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield export_own_run(tmp_path)
    METHODS.pop("cut", None)


def test_the_results_open_and_export_as_they_did(first):
    again, notices = read_results("run.json")
    assert "cut" not in METHODS and again.finished and repr(again) == first
    assert ["register_method" in notice for notice in notices] == [True, True, False]
    for suffix in (".json", ".md", ".tex", ".csv"):
        again.export("again" + suffix)
        assert Path("again" + suffix).read_text() == Path("run" + suffix).read_text()


def test_the_command_opens_them_and_says_why_it_cannot_rerun(first, capsys):
    assert main(["compare", "--open", "run.json", "--jobs", "1", "--summary", "cells.csv"]) == 0
    assert first in capsys.readouterr().out
    assert "shift=0/0.5" in Path("cells.csv").read_text()
    assert main(["compare", "--rerun", "run.json"]) != 0
    assert "The row Own needs the method 'cut'" in capsys.readouterr().err


def test_a_missing_fold_fails_with_the_reason_and_the_other_rows_carry_on(first):
    opened = load_comparison("run.json")
    expected = opened["LDA", 0].values("auc")
    for cell in opened.cells:
        cell.folds[0] = None
    opened.run()
    assert "register_method" in opened["Own", 0].error and "its script" in opened["Pipeline", 0].error
    assert opened["LDA", 0].values("auc") == expected


def test_a_method_that_is_registered_again_reruns_unless_its_settings_changed(first):
    register_method("cut", Cut)
    expected = compare("gaussian", "cut:shift=0.25", folds=3)
    expected.export("own.json")
    assert read_results("own.json")[1] == []
    assert read_setup("own.json")[0].run()[0, 0].values("auc") == expected[0, 0].values("auc")
    register_method("cut", CutWithoutShift)
    assert repr(load_comparison("own.json")) == repr(expected)
    with pytest.raises(MimnError, match=r"another version of the method 'cut'.*shift"):
        read_setup("own.json")


@pytest.mark.parametrize(
    "damage", [{"settings": 3}, {"tune": {"parameters": 3}}, {"kind": "other"}, {"kind": "estimator"}]
)
def test_a_damaged_row_is_still_refused(first, damage):
    record = json.loads(Path("run.json").read_text())
    record["methods"][0] |= damage
    Path("run.json").write_text(json.dumps(record))
    with pytest.raises(MimnError, match="damaged"):
        load_comparison("run.json")
