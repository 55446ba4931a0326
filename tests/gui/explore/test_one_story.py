"""The picture, its line and its words agree."""

import numpy as np

from mimn_engine import MIMNClassifier, painted_shares
from mimn_gui.explore.views.paint import paint_for


def test_in_two_features_the_colour_changes_at_the_line(app):
    app.generate("spices", blend=1)
    app.train(init="auto")
    model, points = app.shown.frame.model, app.dataset.bags.instances
    past = model.infer_alone(model.embed(points[:, None])).instance_scores > 0
    paint = paint_for(app.shown)
    assert [style.name for style in paint.styles][2:] == ["overruled by its bag"]
    assert (paint.values[past] > 0).all() and not (paint.values[~past] == 2).any()
    np.testing.assert_array_equal(
        paint.values == 1, np.concatenate(model.predict_instances(app.dataset.bags))
    )
    assert "distribution problem" in app.stage.caveat.text() and app.stage.caveat.isVisible()
    assert "Many instances add up" in app.model_panel.about.text()
    app.set(app.data_panel, blend=0)
    assert not app.stage.caveat.isVisible() and "One positive instance" in app.model_panel.about.text()


def test_along_the_score_nothing_is_overruled_and_the_playback_names_its_stages(app):
    app.generate("digits", digit=8)
    app.train(init="auto")
    app.choose(app.stage.view, "instances")
    np.testing.assert_array_equal(paint_for(app.shown).values, app.shown.frame.score_plane.points[:, 0] > 0)
    assert app.shown.bag_threshold is None
    app.transport.scrubber.setValue(0)
    app.settle()
    assert app.stage.status.text() == "Nothing is learned yet." and app.shown.frame.test.accuracy == 0.5


def test_how_sure_colours_by_refits_on_the_training_bags_and_follows_a_change(app):
    app.set(app.data_panel, n_bags=24, spread=0.8)
    app.train(init="auto", kernel="linear", max_iter=5)
    assert app.model.run.stability is None
    app.choose(app.stage.colour, "sure")
    training = app.dataset.subset(app.shown.data.parts["train"].bags)
    expected = painted_shares(MIMNClassifier(kernel="linear", max_iter=5), training, app.dataset.bags)
    np.testing.assert_allclose(paint_for(app.shown).values + 0.5, np.concatenate(expected), atol=1e-12)
    earlier = app.model.run.stability
    app.set(app.data_panel, spread=0.2)
    assert paint_for(app.shown).ramp_ends == ("never", "always") and app.model.run.stability is not earlier
