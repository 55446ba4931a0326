"""Two model states on one data state."""

from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import make_method
from mimn_engine.data.source import Source
from mimn_gui.explore.panels.stage import Stage
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.run import ModelChoice


@pytest.fixture
def models(app):
    app.set(app.data_panel, n_bags=30)
    second = app.explorer.add_model()
    second.choose(ModelChoice.of("simple-mil"))
    second.train("end")
    app.train()
    return app.model, second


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


def test_a_setting_or_a_failure_of_one_leaves_the_other_alone(app, models):
    first, second = models
    frame = second.shown.frame
    app.set(app.model_panel, C=3)
    assert_trained_on_the_shared_bags(app, first)
    app.set(app.model_panel, potential="gmimn", optimizer="svm")
    assert first.shown.stale and "cannot train" in app.window.banner.text()
    assert second.shown.frame is frame


def test_other_data_leaves_no_result_looking_current(app, models):
    app.data.open(DataChoice(Source("images")))
    app.settle()
    assert [(model.shown.stale, model.shown.view) for model in models] == [(True, "pictures")] * 2


def test_each_has_its_own_picture_and_they_share_the_selection(app, models, qtbot):
    qtbot.addWidget(pane := Stage(app.explorer, models[1]))
    pane.show()
    app.look.change(selected=5)
    app.settle()
    canvases = app.stage.canvas(), pane.canvas()
    assert [canvas.shown.frame.request.run for canvas in canvases] == [model.run for model in models]
    assert [canvas.shown.frame.request.selected for canvas in canvases] == [5, 5]
    assert all(canvas.model_layer.boundary.isVisible() for canvas in canvases)
