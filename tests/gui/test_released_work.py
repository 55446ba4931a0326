"""A study as commit cbf5f57 saved it, which every later version must open whole and never rewrite."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mimn_engine import load, load_comparison, load_model
from mimn_engine.schema import restore
from mimn_gui.explore.state.look import Look, Selection
from mimn_gui.lessons.goal import Goal
from tests.saved_models.write import answers as answers_of

KEPT = Path(__file__).parents[1] / "saved_work" / "format-2"
EXPECTED = json.loads((KEPT / "expected.json").read_text())


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(KEPT, tmp_path / "study")


def test_a_workspace_keeps_its_panes_and_its_comparison(app, study):
    expected = EXPECTED["workspace"]
    app.open(study / "panes.mimn-workspace")
    assert [model.choice.method for model in app.explorer.models] == expected["methods"]
    assert not (app.data.marks or app.look.current.marking)
    predictions = [model.shown.frame.prediction for model in app.explorer.models]
    assert_allclose([each.decision for each in predictions], expected["decisions"], rtol=1e-4, atol=1e-5)
    assert [each.instance_labels.tolist() for each in predictions] == expected["instance_labels"]
    app.menu("Compare")
    state = app.window.compare_tab().state
    assert state.comparison.finished and state.view.measure == "instance_f1"
    assert [state.comparison[row, 0].values("auc") for row in range(2)] == expected["auc"]
    assert [state.comparison[0, 0].values("instance_f1")] == expected["instance_f1"]


def test_a_lesson_keeps_its_pictures_and_its_goal(app, study):
    shutil.rmtree(study / "leaves")
    app.open(study / "Leaves.mimn-lesson")
    lessons = app.window.lessons
    assert app.window.lesson_bar.caption.text() == "Find the red corner" and app.explorer.controls == ("C",)
    assert app.dataset.checksum() == EXPECTED["lesson"]["checksum"] and len(app.dataset.pictures.images) == 8
    assert lessons.scene.goal == Goal("auc", 0.9) and lessons.standing.met
    assert_allclose(app.shown.frame.prediction.decision, EXPECTED["lesson"]["decision"], rtol=1e-4)
    assert app.shown.frame.prediction.instance_labels.tolist() == EXPECTED["lesson"]["instance_labels"]


@pytest.mark.parametrize("with_data", [True, False])
def test_a_comparison_keeps_its_figures_and_predictions(study, with_data):
    if not with_data:
        (study / "unbalanced.csv").unlink()
    record = json.loads((study / "comparison.json").read_text())
    opened = load_comparison(study / "comparison.json")
    for row, result in enumerate(record["results"]):
        for measure in ("accuracy", "auc", "instance_f1"):
            assert opened[row, 0].values(measure) == [fold[measure] for fold in result["folds"]]
    opened.export_predictions(study / "again.csv")
    before, after = (pd.read_csv(study / name) for name in ("comparison-predictions.csv", "again.csv"))
    pd.testing.assert_frame_equal(after[before.columns], before)


def test_a_model_of_pictures_reads_and_answers_as_it_did(study):
    model = load_model(study / "leaves.mimn")
    found = answers_of(model, load(study / "leaves", **model.recipe))
    for name, values in EXPECTED["model"].items():
        assert_allclose(found[name], values, rtol=1e-4, atol=1e-5, err_msg=name)
    assert np.unique(load(study / "leaves", **model.recipe).bags.sizes).tolist() == [12]


def test_what_an_older_look_called_marked_is_its_selection_and_no_marks():
    selection, newer = Selection.of(np.array([2]), 5), ("selection", "marking", "highlight", "totals")
    fields = {name: value for name, value in vars(Look()).items() if name not in newer}
    assert restore(Look, {"look": 1}, fields | {"marked": selection}) == Look(
        selection=selection, totals=True
    )
