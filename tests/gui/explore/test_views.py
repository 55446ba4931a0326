import sys
import traceback

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QRegion
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel
from scipy.spatial.distance import cdist
from sklearn.metrics import confusion_matrix

from mimn_engine import make_method
from mimn_gui.explore.recording import photograph
from mimn_gui.explore.views.sheet import _patch_cells, outline
from mimn_gui.export.conversions import pixels_of
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.items import Points, Style
from mimn_gui.kit.plot import Plot
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import column, framed
from tests.gui.driving import cells, is_orange


def test_hover_names_an_instance_and_a_click_selects_its_bag(app):
    instances = app.dataset.bags.instances
    row = int(instances[:, 0].argmax())
    app.hover(instances[row])
    assert (
        f"Instance {row % 10 + 1}," in app.stage.status.text()
        and f"Bag {row // 10 + 1}:" in app.stage.status.text()
    )
    app.drag(instances[row])
    assert app.shown.selected == row // 10
    assert sorted(app.stage.canvas().selection_layer.selected.data["x"]) == sorted(
        app.dataset.bags[row // 10][:, 0]
    )


def test_each_colouring_and_part_draws_the_right_points(app):
    app.set(app.data_panel, spread=0.6)
    app.train()
    prediction, dataset = app.shown.frame.prediction, app.dataset
    app.choose(app.stage.part, "test")
    held_out = dataset.bags.spread(app.data.current.held_out)
    for colour, marked in {
        "bag": dataset.bags.spread(dataset.labels),
        "predicted": dataset.bags.spread(prediction.labels),
        "inferred": prediction.instance_labels,
        "score": prediction.instance_scores > 0,
        "truth": dataset.truth,
        "errors": prediction.instance_labels != dataset.truth,
    }.items():
        app.choose(app.stage.colour, colour)
        points = app.stage.canvas().cloud.data
        assert len(points) == held_out.sum()
        is_warm = np.array([brush.color().red() > brush.color().blue() for brush in points["brush"]])
        stand_out = {"errors": points["symbol"] != "o", "score": is_warm}.get(colour, is_orange(points))
        assert set(points["x"][stand_out]) == set(dataset.bags.instances[held_out & (marked > 0), 0]), colour
    app.choose(app.stage.colour, "given")
    has_positive = np.maximum.reduceat(app.shown.frame.given.instance_labels, dataset.bags.starts)
    np.testing.assert_array_equal(has_positive, dataset.labels)


def test_a_projection_says_so_and_has_no_boundary(app):
    app.generate("digits", n_bags=40)
    app.train()
    app.choose(app.stage.view, "instances")
    app.choose(app.stage.axes.axes, "pca")
    layer = app.stage.canvas().model_layer
    assert "PCA projection of 64 features" in app.stage.note.text()
    assert not layer.boundary.isVisible() and not layer.shading.isVisible()
    assert not app.stage.canvas().sides.line.isVisible()


def test_images_show_each_pixels_label(app):
    app.generate("images", n_bags=20)
    app.train()
    mosaic, labels = app.stage.canvas(), app.dataset.bags.split(app.shown.frame.prediction.instance_labels)
    for bag, (left, top, right, bottom) in enumerate(mosaic.sheet.boxes):
        tile = mosaic.image.image[top:bottom, left:right]
        np.testing.assert_array_equal(tile[..., :3], app.dataset.pictures.images[bag])
        np.testing.assert_array_equal(tile[..., 3].ravel() == 255, labels[bag])
    app.drag(mosaic.sheet.boxes[7, :2] + 2.5)
    assert app.shown.selected == 7


def test_the_patch_map_has_one_scale_for_all_slides_and_turns_pages(app):
    app.generate("slides", n_bags=30)
    app.train()
    app.choose(app.stage.colour, "score")
    mosaic, scores = app.stage.canvas(), app.shown.frame.prediction.instance_scores
    scale = mosaic.legend_entries[0]
    for _ in range(2):
        sheet = mosaic.sheet
        shown = mosaic.image.image.reshape(-1, 4)[sheet.pixel]
        np.testing.assert_array_equal(shown[:, 0] > shown[:, 2], scores[sheet.rows] > 0)  # orange or blue
        assert len(set(sheet.pixel)) == len(sheet.rows) and mosaic.legend_entries[0] == scale
        app.click(app.stage.page_buttons[1])
    assert app.shown.selected in mosaic.sheet.bags and mosaic.sheet.bags[0] > sheet.bags[-1]


@pytest.mark.parametrize("seed", range(5))
def test_outlines_are_exactly_the_edges_between_true_and_false(seed):
    mask = np.random.default_rng(seed).random((6, 9)) < 0.4
    drawn = set()
    for start, end in zip(*outline(mask), strict=True):
        points = np.linspace(start, end, np.abs(end - start).max() + 1)
        drawn |= set(map(tuple, (points[1:] + points[:-1]) / 2))
    expected = set()
    for y, x in np.argwhere(mask):
        expected ^= {(x + 0.5, y), (x + 0.5, y + 1), (x, y + 0.5), (x + 1, y + 0.5)}
    assert drawn == expected


def test_patches_keep_their_places_whatever_the_unit():
    grid = np.argwhere(np.random.default_rng(0).random((20, 30)) < 0.8)
    np.testing.assert_array_equal(_patch_cells(grid * 256 + 10_000)[0], grid)
    assert _patch_cells(np.zeros((3, 2)))[0].max() == 0


def test_the_matrix_is_ordered_by_class_and_a_cell_links_its_bags(app):
    app.set(app.data_panel, n_bags=30)
    app.choose(app.model_panel.method, "nearest-bags")
    app.set(app.model_panel, scaling="none")
    app.choose(app.stage.view, "matrix")
    app.choose(app.stage.distance, "hausdorff")
    matrix = app.stage.canvas().matrix
    assert (np.diff(app.dataset.labels[matrix.bags]) >= 0).all()
    app.drag((20.5, 3.5))
    first, second = app.dataset.bags[matrix.bags[3]], app.dataset.bags[matrix.bags[20]]
    squares = cdist(first, second, "sqeuclidean")
    expected = max(squares.min(axis=0).max(), squares.min(axis=1).max())
    assert matrix.values[3, 20] == pytest.approx(expected)
    x, y = app.stage.canvas("instances").selection_layer.links[-1].getData()
    assert np.diff(x) ** 2 + np.diff(y) ** 2 == pytest.approx([expected])
    nearest = cells(app.details("nearest").table)
    assert nearest[0][0] == app.dataset.bag_ids[matrix.bags[np.argsort(matrix.values[3])[1]]]
    app.choose(app.stage.view, "map")
    app.drag(matrix.points[matrix.points[:, 0].argmax()], modifiers=Qt.KeyboardModifier.ShiftModifier)
    assert app.look.current.partner == matrix.bags[matrix.points[:, 0].argmax()]


def test_long_distance_jobs_ask_first(app, monkeypatch):
    monkeypatch.setattr("mimn_engine.dissimilarity.distances.estimated_seconds", lambda *_: 300)
    app.choose(app.stage.view, "matrix")
    assert "5 minutes" in app.stage.pane.waiting.text() and app.stage.canvas().matrix is None
    app.click(app.stage.pane.compute)
    assert app.stage.canvas().matrix.values.shape == (200, 200)


def test_a_long_fit_asks_first(app, answers, monkeypatch):
    monkeypatch.setattr(
        "mimn_engine.dissimilarity.set_kernels.SetKernelClassifier.seconds_to_fit", lambda *_: 900
    )
    answers += ["", "Start Anyway"]
    with pytest.raises(AssertionError, match=r"Not started.* about 15 minutes"):
        app.train("set-kernel")
    assert app.shown.frame is None
    app.train()
    assert app.shown.frame is not None and not answers


def test_details_agree_with_the_model(app):
    app.set(app.data_panel, spread=0.7, rule="rmimn")
    app.train(potential="gmimn")
    dataset, held_out = app.dataset, app.data.current.held_out
    model = make_method("mimn", potential="gmimn").fit(dataset.bags[~held_out], dataset.labels[~held_out])
    margins = model.decision_function(dataset.bags) * (2 * dataset.labels - 1)
    listed = app.details("bags")
    assert [row[0] for row in cells(listed)[:5]] == [dataset.bag_ids[bag] for bag in np.argsort(margins)[:5]]
    listed.selectRow(0)
    app.settle()
    inspector = app.details("bag")
    assert app.shown.selected == margins.argmin()
    assert f"hinge {1 - margins.min():.2f}" in inspector.margin.text()
    assert abs(np.diff(inspector.counts.plot.maxima.data["y"])) == pytest.approx(abs(margins.min()))
    np.testing.assert_allclose(app.details("weights").bins.bars[1].opts["y1"], model.cardinality_weights_[1])
    expected = confusion_matrix(dataset.labels[held_out], model.predict(dataset.bags[held_out]))
    assert app.details("scores").confusion.plot.counts.tolist() == expected.tolist()


def test_users_text_stays_text(app, tmp_path):
    rows = "".join(
        f"<b>{bag},{'<i>yes' if bag % 2 else 'no'},{bag + k / 7},{k / 3}\n"
        for bag in range(8)
        for k in range(3)
    )
    (tmp_path / "<u>.csv").write_text("bag,label,size<median,<s>y\n" + rows)
    app.open(tmp_path / "<u>.csv")
    assert app.stage.canvas().plotItem.axes["bottom"].label.toPlainText().strip() == "size<median"
    for label in app.window.findChildren(QLabel):
        assert label.textFormat() == Qt.TextFormat.PlainText or not label.text()
    title = app.explore.details.pages["bag"].title
    assert title.text().startswith("Bag <b>0")


def test_presenting_enlarges_and_hides_the_truth_until_revealed(app):
    app.pretend_screen(1366, 768)
    app.train()
    app.click(app.window.present_button)
    assert app.window.isFullScreen() and theme.current().scale > 1
    app.hover(app.dataset.bags.instances[0])
    assert "truth" not in app.shown.colours and "F1" not in app.transport.more_scores.text()
    assert "Instance" in app.stage.status.text() and "truly" not in app.stage.status.text()
    app.click(app.window.reveal_button)
    assert app.shown.colour == "truth"
    app.menu("Stop")
    assert not app.window.isFullScreen() and theme.current().scale == 1


def test_the_dark_theme_reaches_the_plots(app):
    app.menu("Light or Dark")
    assert app.stage.canvas().grab().toImage().pixelColor(2, 2).name() == theme.DARK.surface


class Repainted(QObject):
    """What Qt paints by itself. A grab would paint everything, and so hide a stale picture."""

    def __init__(self, widget):
        super().__init__(widget)
        self.region = QRegion()
        widget.installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.region += event.region()
        return False


def test_scrubbing_repaints_the_whole_loss_curve(app):
    app.train()
    plot = app.explore.curves.loss.plot
    curve = plot.curves[0]
    end = plot.mapFromScene(curve.mapToScene(curve.xData[-1], curve.yData[-1]))
    repainted = Repainted(plot.viewport())
    app.transport.scrubber.setValue(3)
    app.settle()
    assert repainted.region.contains(end)


def test_a_scene_that_needs_the_hidden_truth_says_so(app):
    app.look.change(colour="truth")
    for action, visible in (("Present", True), ("Reveal or Hide True Labels", False), ("Present", False)):
        app.menu(action)
        assert app.stage.hidden_truth.isVisible() == visible


def test_tab_goes_through_the_controls_in_reading_order(app):
    app.train(potential="rmimn")
    app.window.activateWindow()
    app.data_panel.source.setFocus()
    app.until(app.data_panel.source.hasFocus)
    names = []
    while not app.transport.play.hasFocus() and len(names) < 100:
        QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Tab)
        names.append(app.window.focusWidget().accessibleName())
    wanted = [
        "Layout",
        "Spread slider",
        "Spread",
        "Method",
        "Potential",
        "Ratio ρ",
        "Kernel",
        "View",
        "Details",
    ]
    assert [name for name in names if name in wanted] == wanted and len(names) < 100


def test_drawing_starts_no_job(app, monkeypatch):
    start, starters = Runner.start, []

    def noting_the_caller(self, *args, **kwargs):
        starters.append({frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())})
        start(self, *args, **kwargs)

    monkeypatch.setattr(Runner, "start", noting_the_caller)
    app.set(app.data_panel, n_bags=20)
    app.train()
    app.set(app.data_panel, spread=0.9)
    for look in ({"details": "nearest"}, {"partner": 3}, {"view": "matrix", "metric": "minmin"}):
        app.look.change(**look)
        app.settle()
    assert app.stage.canvas().matrix is not None and app.explorer.distances.links(app.shown) is not None
    assert starters and not any(Follower.catch_up.__code__ in stack for stack in starters)


def test_markers_are_drawn_afresh_for_an_enlarged_photograph_and_again_for_the_screen():
    def partly_covered(image):
        """Pixels on a marker's edge. If it were only stretched, they would grow with its area."""
        white = pixels_of(image)[..., 0]
        return np.count_nonzero((white > 30) & (white < 225))

    plot = Plot("Marker")
    plot.show_axes(False)
    plot.add(Points()).show_markers(np.array([[0.5, 0.5]]), Style("", "#000000"), 30)
    plot.show_range((0, 1), (0, 1))
    box = framed(column(plot))
    box.resize(100, 100)
    box.show()
    before = box.grab().toImage()
    assert 2 < partly_covered(photograph(box, 400)) / partly_covered(before) < 7
    assert box.grab().toImage() == before
    box.close()
