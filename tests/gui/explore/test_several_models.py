"""Models side by side."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent

from mimn_engine import make_method
from mimn_engine.data.source import Source
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.run import training_steps
from mimn_gui.export import render
from mimn_gui.lessons.staging import scene_of


@pytest.fixture
def models(app):
    app.set(app.data_panel, n_bags=30)
    app.train()
    app.click(app.model_panel.add_button)
    app.train("simple-mil")
    app.click(app.model_panel.letters[0])
    return app.explorer.models


def assert_trained_on_the_shared_bags(app, model):
    bags, labels, train = app.dataset.bags, app.dataset.labels, app.data.current.parts["train"].bags
    expected = make_method(model.choice.method, **model.choice.settings).fit(bags[train], labels[train])
    assert model.shown.data is model.shown.run.data is app.data.current
    np.testing.assert_allclose(model.shown.frame.prediction.decision, expected.predict_all(bags).decision)


def test_both_follow_the_data_together_to_its_last_value(app, models):
    pictured = []

    def note_the_round():
        frames = [model.shown.frame for model in models]
        pictured.append([frame.request.run.data.choice.source.options["spread"] for frame in frames])

    app.data.round._timer.setInterval(60_000)  # however busy the machine, no round is cut short
    app.data.round.closing.connect(note_the_round)
    for spread in (0.4, 0.5, 0.6):
        app.data.adjust(replace(app.data.choice, source=Source("gaussian", {"n_bags": 30, "spread": spread})))
    app.settle()
    assert pictured == [[0.4, 0.4], [0.6, 0.6]]
    for model in models:
        assert_trained_on_the_shared_bags(app, model)


def test_a_hurried_refit_draws_true_accuracies_to_its_last_step(app, models):
    app.set(app.data_panel, spread=0.5)
    app.click(app.stage.unfold)
    x, y = app.explore.curves.accuracy.plot.curves[0].getData()
    whole = [each.step.test_score for each in training_steps(app.data.current, app.model.choice)]
    assert len(x) < len(whole) == x[-1] + 1 and y.tolist() == [whole[int(step)] for step in x]


def test_a_lasso_on_a_picture_of_earlier_bags_selects_nothing(app, models):
    app.data.changed.connect(lambda: app.lasso([(-1, -1), (2, -1), (2, 2), (-1, 2)], settle=False))
    app.look.change(tool="lasso")
    app.set(app.data_panel, n_bags=8)
    assert app.look.current.selection is None


def test_a_setting_or_a_failure_of_one_leaves_the_other_alone(app, models):
    first, second = models
    frame = second.shown.frame
    app.set(app.model_panel, C=3)
    assert_trained_on_the_shared_bags(app, first)
    app.set(app.model_panel, potential="gmimn", optimizer="svm")
    assert first.shown.stale and "cannot train" in app.window.banner.text()
    assert second.shown.frame.prediction is frame.prediction


def test_they_go_on_to_other_data_and_slow_ones_follow_a_slider_too(app, models, monkeypatch):
    monkeypatch.setattr("mimn_gui.explore.state.phases.QUICK_SECONDS", 0)
    app.data.open(DataChoice(Source("images", {"n_bags": 12})))
    app.settle()
    app.set(app.data_panel, spread=0.2)
    for model in models:
        assert not model.liveness.is_quick
        assert_trained_on_the_shared_bags(app, model)


def test_a_model_that_is_not_saved_outlives_other_data(app, models):
    (kept := models[1].run).known_unsaved = True
    app.data.open(DataChoice(Source("images", {"n_bags": 12})))
    app.settle()
    assert models[1].shown.stale and models[1].run is kept
    assert app.stage.grid.panes[1].scores.text() == "Changed: press Train"


def test_zoom_hover_and_selection_are_linked_and_a_click_chooses_the_pane(app, models):
    first, second = (pane.canvas() for pane in app.stage.grid.panes)
    assert [each.shown.frame.request.run for each in (first, second)] == [model.run for model in models]
    whole = second.view_box.viewRange()
    first.view_box.scaleBy((0.5, 0.5))
    first.view_box.sigRangeChangedManually.emit([True, True])
    app.settle()
    np.testing.assert_allclose(second.view_box.viewRange(), first.view_box.viewRange(), atol=0.03)
    app.menu("Zoom to Fit")
    np.testing.assert_allclose(second.view_box.viewRange(), whole, atol=0.03)
    point = app.dataset.bags.instances[row := int(app.dataset.bags.instances[:, 0].argmax())]
    app.mouse(QEvent.Type.MouseMove, point, canvas=first)
    app.settle()
    np.testing.assert_allclose(second._halo.getData(), point[:, None], rtol=1e-6)
    for kind in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonRelease):
        app.mouse(kind, point, canvas=second)
    app.settle()
    assert first.shown.selected == app.dataset.bags.bag_of(row)
    assert app.model is models[1] and app.model_panel.method.currentData() == "simple-mil"


def test_one_playback_steps_them_all_and_short_runs_wait_at_their_end(app, models):
    app.menu("Add Model")
    app.set(app.model_panel, max_iter=3)
    assert app.stage.pane.title.text() == "C: MIMN, Iterations 3"
    for index, expected in ((2, [2, 0, 2]), (9, [9, 0, 6])):
        app.transport.scrubber.setValue(index)
        app.settle()
        assert [model.shown.frame.request.index for model in app.explorer.models] == expected
    frame, test = app.shown.frame, app.shown.data.parts["test"].bags
    accuracy = np.mean(frame.prediction.labels[test] == app.dataset.labels[test])
    assert app.stage.pane.scores.text().startswith(f"Held-out {accuracy:.2f}")


def test_pins_and_distances_follow_the_chosen_model_and_any_can_be_removed(app, models):
    app.menu("Next Model")
    app.train("milboost", n_rounds=3)
    app.menu("Pin This Run")
    assert [pin.choice.method for pin in app.explorer.pins.pins] == ["milboost"]
    app.choose(app.stage.view, "matrix")
    first, second = (pane.canvas() for pane in app.stage.grid.panes)
    assert first.matrix is second.matrix is not None
    app.train("nearest-bags", metric="minmin")
    assert (second.matrix.values <= first.matrix.values).all() and second.matrix is not first.matrix
    app.click(app.stage.grid.panes[0].remove)
    assert [model.choice.method for model in app.explorer.models] == ["nearest-bags"]
    assert app.explore.details.isVisible() and not first.isVisible()
    assert app.explorer.playback.length == 1


def test_workspaces_and_scenes_keep_the_panes(app, models, reopen_and_stage):
    app.menu("Next Model")
    reopened, staged = reopen_and_stage()
    for later in (reopened, staged):
        assert later.panes.choices == app.panes.choices and later.model is later.explorer.models[1]
        for model in later.explorer.models:
            assert_trained_on_the_shared_bags(later, model)
    assert all(model.run.trained for model in reopened.explorer.models)
    with pytest.raises(ValueError, match="at most 4"):
        replace(scene_of(app.explorer), others=app.panes.choices * 2).checked()


def test_the_main_view_exports_every_pane(app, models, tmp_path):
    panels = app.stage.grid.figure()
    assert [each.title.split("\n")[0] for each in panels.figures] == ["A: MIMN", "B: Simple MIL"]
    render(panels, tmp_path / "both.png")
    render(panels.figures[0], tmp_path / "one.png")
    assert Image.open(tmp_path / "both.png").width > 1.9 * Image.open(tmp_path / "one.png").width


def test_a_pane_that_came_and_went_behind_another_tab_stays_out_of_sight(app):
    app.window.tabs.setCurrentIndex(1)
    app.panes.add()
    first, unplaced = app.stage.grid.panes
    app.panes.remove(unplaced.model)
    app.window.tabs.setCurrentIndex(0)
    app.settle()
    assert first.isVisible() and not unplaced.isVisible()
