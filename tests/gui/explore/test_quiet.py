"""What Explore shows at first, and where the rest is."""

import numpy as np

from mimn_engine import make_gaussian_bags, save_dataset
from tests.gui.driving import is_orange


def test_shape_is_the_bags_label_and_colour_the_inferred_one(app):
    app.set(app.data_panel, n_bags=30)
    app.train()
    drawn, instances = app.stage.canvas().cloud.data, app.dataset.bags.instances
    drawn, rows = drawn[np.lexsort([drawn["y"], drawn["x"]])], np.lexsort(instances.T[::-1])
    np.testing.assert_array_equal(is_orange(drawn), app.shown.frame.prediction.instance_labels[rows])
    np.testing.assert_array_equal(drawn["symbol"] == "t1", app.dataset.bags.spread(app.dataset.labels)[rows])
    legend = [(entry.text, entry.symbol) for entry in app.stage.canvas().legend_entries]
    assert {("inferred positive", "s"), ("positive bag", "t1"), ("negative bag", "o")} <= set(legend)


def test_a_click_beside_the_points_lets_go_of_the_bag(app):
    layer = app.stage.canvas().selection_layer
    app.drag((2.2, 0))
    assert not layer.ties.isVisible()
    app.drag(app.dataset.bags.instances[0])
    assert layer.ties.isVisible() and layer.selected.isVisible()


def test_the_totals_and_the_rare_tabs_are_a_click_away(app):
    app.train()
    details = app.explore.details
    page = details.pages["bag"]

    def tabs():
        return [details.tabs.tabText(k) for k in range(details.tabs.count()) if details.tabs.isTabVisible(k)]

    assert page.scores.isVisible() and not page.counts.isVisible()
    app.click(page.totals)
    assert page.counts.isVisible() and tabs() == ["Bag", "Weights", "Bags", "Scores"]
    assert app.details("nearest").isVisible() and tabs()[-1] == "Nearest"
    assert app.explore.curves.accuracy.plot.axis_label("left") == "accuracy"


def test_noisy_images_open_as_two_dozen(app):
    app.generate("images")
    assert len(app.stage.canvas().sheet.bags) == 24


def test_a_files_options_are_at_hand_whether_or_not_it_opened(app, tmp_path):
    opening, options = app.window.opening, app.data_panel.options_button
    assert not options.isVisible()
    save_dataset(make_gaussian_bags(n_bags=8), tmp_path / "good.csv")
    app.open(tmp_path / "good.csv")
    app.click(options)
    assert opening.dialog.isVisible()
    opening.dialog.reject()
    (tmp_path / "bad.csv").write_text("")
    app.open(tmp_path / "bad.csv")
    assert app.window.banner.shows_error
    app.click(app.window.banner.remedy_button)
    assert opening.dialog.isVisible()
    opening.dialog.reject()
