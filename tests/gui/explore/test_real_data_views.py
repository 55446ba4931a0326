"""The views for data with many features, classes or instances."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtTest import QTest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

from mimn_engine import make_method, make_slides, save_dataset
from mimn_engine.data.source import Source
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.export import capture, png_bytes
from mimn_gui.export.figure import Text
from mimn_gui.kit.cloud import MOST_MARKERS
from mimn_gui.kit.plot import line_height, plot_font
from tests.gui.driving import LEFT, cells

SHIFT = Qt.KeyboardModifier.ShiftModifier


def generate(app, name, **options):
    app.data.open(DataChoice(Source(name, options)))
    app.settle()


@pytest.fixture
def slides(app):
    generate(app, "slides", n_bags=20, n_patches=40, n_features=6, separation=2.5)
    app.train(kernel="linear", max_iter=15)
    return app


@pytest.fixture
def classes(app, tmp_path):
    data, labels = make_slides(32, 12, 5), np.arange(32) % 4
    data.bags.instances[data.bags.starts, labels] += 4
    data = replace(data, labels=labels, class_names=("ant", "bee", "cat", "dog"), truth=None)
    save_dataset(data, tmp_path / "classes.npz")
    app.open(tmp_path / "classes.npz")
    app.train("simple-mil")
    return app


def box_around(canvas, left, right):
    bottom, top = canvas.view_box.viewRange()[1]
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_instances_cross_a_true_boundary_and_move_only_sideways(app, kernel):
    generate(app, "digits", n_bags=24)
    app.choose(app.stage.view, "instances")
    assert app.shown.axes == "pca" and app.stage.axes.axes.findData("score") < 0
    app.train(kernel=kernel, max_iter=8)
    scatter = app.stage.canvas()
    heights = scatter.plane.points[:, 1].copy()
    for step in (0, 3):
        app.transport.scrubber.setValue(step)
        app.settle()
        scores = app.model.run.model_at(step).predict_all(app.dataset.bags).instance_scores
        np.testing.assert_allclose(np.sort(scatter.cloud.data["x"]), np.sort(scores), atol=1e-9)
        np.testing.assert_array_equal(scatter.plane.points[:, 1], heights)
        assert len(scatter.mistakes.crosses.data) == app.shown.wrong.sum()
    assert scatter.sides.line.isVisible() and not scatter.sides.line.xData.any()


def test_any_two_features_and_tsne_can_be_the_axes(slides):
    app, controls = slides, slides.stage.axes
    app.choose(app.stage.view, "instances")
    app.choose(controls.axes, "features")
    app.choose(controls.features[1], "4")
    scatter = app.stage.canvas()
    np.testing.assert_array_equal(scatter.points, app.dataset.bags.instances[:, [0, 4]])
    assert scatter.axis_label("left") == "feature 5" and not scatter.sides.line.isVisible()
    controls.axes.setCurrentIndex(controls.axes.findData("tsne"))
    app.until(lambda: "t-SNE" in scatter.message.text())
    app.menu("Stop")
    assert app.shown.axes == "pca" and not scatter.message.isVisible()
    app.choose(controls.axes, "tsne")
    assert scatter.axis_label("left") == "t-SNE 2" and len(scatter.cloud.data) == 800


def test_the_raster_leaves_out_no_instance_and_gives_way_to_markers_on_zooming(app):
    generate(app, "slides", n_bags=12, n_patches=2500, n_features=2, tumour_share=0.001)
    app.look.change(view="instances", colour="truth")
    app.settle()
    scatter, points = app.stage.canvas(), app.dataset.bags.instances
    image, spans = scatter.cloud.raster.image, scatter.view_box.viewRange()
    expected = np.histogram2d(*points.T[::-1], image.shape[:2], spans[::-1])[0] > 0
    assert np.count_nonzero((image[..., 3] > 0) != expected) <= 3  # points that round across a cell's edge
    assert set(scatter.cloud.data["x"]) == set(points[app.dataset.truth > 0, 0].astype(float))
    assert png_bytes(capture(scatter))
    scatter.view_box.sigRangeChangedManually.emit([True, True])
    scatter.view_box.scaleBy(s=(0.1, 0.1))
    app.settle()
    low, high = np.transpose(scatter.view_box.viewRange())
    inside = np.count_nonzero(((points > low) & (points < high)).all(axis=1))
    assert 0 < inside == len(scatter.cloud.data) < MOST_MARKERS and not scatter.cloud.raster.isVisible()


@pytest.mark.parametrize("method", ["simple-mil", "mean-lda"])
def test_bags_are_rows_by_class_and_decision_with_the_mistakes_banded(app, method):
    generate(app, "gaussian", n_bags=24, spread=0.9)
    app.choose(app.stage.view, "bags")
    strips = app.stage.canvas()
    assert "Train a model" in strips.message.text()
    app.train(method)
    rows, labels, prediction = strips.bag_rows, app.dataset.labels, app.shown.frame.prediction
    assert rows.bags.tolist() == np.lexsort((-prediction.decision, -labels)).tolist()
    tops, bottoms = strips.bands.opts["y0"], strips.bands.opts["y1"]
    banded = ((tops < rows.middles[:, None]) & (rows.middles[:, None] < bottoms)).any(axis=1)
    np.testing.assert_array_equal(banded, (prediction.labels != labels)[rows.bags])
    app.drag((strips.view_box.viewRange()[0][0] * 0.99, rows.middles[15]))
    assert app.shown.selected == rows.bags[15]
    words = [layer.text.strip() for layer in capture(strips).layers if isinstance(layer, Text)]
    assert f"positive: 12 bags, {banded[:12].sum()} misclassified" in words


def test_a_click_on_the_legend_puts_a_class_in_focus_everywhere(classes):
    app, legend = classes, classes.stage.classes
    box = next(box for entry, box in legend.places(legend.width()) if entry.text == "cat")
    QTest.mouseClick(legend, LEFT, pos=box.center().toPoint())
    app.look.change(colour="score")
    app.settle()
    assert app.stage.canvas().legend_entries[0].text == "score for cat"
    app.choose(app.stage.view, "instances")
    train, bags = ~app.data.current.held_out, app.dataset.bags
    alone = make_method("simple-mil").fit(bags[train], app.dataset.labels[train] == 2)
    scatter = app.stage.canvas()
    np.testing.assert_allclose(scatter.points[:, 0], alone.predict_all(bags).instance_scores, atol=1e-3)
    assert scatter.axis_label("bottom") == "score for cat"
    for focus in (3, None, 0):
        app.menu("Next Class in Focus")
        assert app.shown.focus == focus


def test_a_click_on_the_confusion_matrix_selects_its_bags(classes):
    app, labels, predicted = classes, classes.dataset.labels, classes.shown.frame.prediction.labels
    app.choose(app.stage.view, "confusion")
    np.testing.assert_array_equal(app.stage.canvas().counts, confusion_matrix(labels, predicted))
    app.drag((predicted[6] + 0.5, labels[6] + 0.5))
    expected = np.flatnonzero((labels == labels[6]) & (predicted == predicted[6]))
    assert app.shown.selected in expected and app.shown.focus == predicted[6]
    assert {row[0] for row in cells(app.details("bags"))} == {app.dataset.bag_ids[bag] for bag in expected}
    assert png_bytes(capture(app.stage.canvas()))
    app.choose(app.stage.view, "patches")
    assert set(app.stage.canvas().sheet.bags) == set(expected)


def test_a_lasso_selects_in_every_view_until_the_bags_change(slides):
    app, scores = slides, slides.shown.scores
    app.choose(app.stage.view, "instances")
    scatter, ranked = app.stage.canvas(), np.sort(scores)[-40:]
    cut = ranked[np.diff(ranked).argmax() :][:2].mean()
    app.lasso(box_around(scatter, cut, scatter.view_box.viewRange()[0][1]), SHIFT)
    rows = np.flatnonzero(scores > cut)
    np.testing.assert_array_equal(app.shown.selection.rows, rows)
    listed = cells(app.explore.details.pages["instances"].table)
    assert [row[2] for row in listed] == [f"{score:+.2f}" for score in np.sort(scores[rows])[::-1]]
    assert listed[0][-1] == f"{app.dataset.bags.instances[scores.argmax(), -1]:.4g}"
    app.choose(app.stage.view, "patches")
    mosaic = app.stage.canvas()
    colours = mosaic.image.image.reshape(-1, 4)[mosaic.sheet.pixel]
    marked = np.isin(mosaic.sheet.rows, rows)
    assert len(np.unique(colours[~marked], axis=0)) == 1 and (colours[marked] != colours[~marked][0]).any()
    app.click(app.stage.deselect)
    app.click(app.stage.tools["lasso"])
    left, top, right, bottom = mosaic.frames_of(mosaic.sheet)[3]
    app.lasso([(left, top), (right, top), (right, bottom), (left, bottom)])
    assert (
        app.shown.listed_bags.tolist() == [3] and len(app.shown.selection.rows) == app.dataset.bags.sizes[3]
    )
    app.set(app.data_panel, seed=5)
    assert app.shown.selection is None and not app.stage.deselect.isVisible()


def test_a_selected_instance_shows_which_features_make_its_score(slides):
    app, page = slides, slides.details("instances")
    page.table.selectRow(2)
    app.settle()
    row, model, instances = (
        np.argsort(-app.shown.scores)[2],
        app.shown.frame.model,
        app.dataset.bags.instances,
    )
    assert (app.shown.instance, app.shown.selected) == (row, app.dataset.bags.bag_of(row))
    expected = model.coef_ * (instances[row] - instances[app.data.current.parts["train"].rows].mean(axis=0))
    drawn = np.concatenate([bars.opts["x1"] for bars in page.why.bars if bars.isVisible()])
    np.testing.assert_allclose(np.sort(drawn), np.sort(expected[page.why.features]), atol=1e-4)
    app.train(kernel="rbf")
    effects = app.shown.frame.contributions.effects
    assert effects.baseline + effects.per_feature.sum() == pytest.approx(app.shown.scores[row], abs=1e-3)
    assert app.details("weights").features.isVisible() and app.shown.frame.slopes is not None


def test_pixels_have_a_picture_of_weights_and_a_gallery(app):
    generate(app, "digits", n_bags=24)
    app.train(kernel="linear", max_iter=10)
    image, weights = app.details("weights").features.image.image, app.shown.frame.model.coef_.reshape(8, 8)
    strong = np.abs(image[..., 0].astype(int) - image[..., 2]) > 30
    np.testing.assert_array_equal((image[..., 0] > image[..., 2])[strong], weights[strong] > 0)
    app.choose(app.stage.view, "gallery")
    gallery, best = app.stage.canvas(), np.argsort(-app.shown.scores)[:30]
    assert strong.sum() > 5 and gallery.sheet.rows.tolist() == best.tolist()
    app.drag(gallery.sheet.boxes[4, :2] + 5)
    assert app.shown.instance == best[4]


def test_one_slide_has_its_name_coordinates_and_top_patches(slides):
    app = slides
    app.choose(app.stage.view, "slide")
    app.click(app.stage.page_buttons[1])
    slide, rows = app.stage.canvas(), app.dataset.bags.rows_of(np.array([1]))
    best = rows[np.argsort(-app.shown.scores[rows])[:5]]
    assert slide.top.tolist() == best.tolist() and slide.titles.labels[0].text.startswith("Bag 2:")
    figure, (x, y) = capture(slide), app.dataset.coordinates[best[0]]
    assert any(f"({x:g}, {y:g})" in layer.text for layer in figure.layers if isinstance(layer, Text))
    middle = slide.sheet.instance_boxes[best[0] - rows[0], :2] + 0.5
    for axis, at, coordinate in zip((figure.x, figure.y), middle, (x, y), strict=True):
        line = np.polyfit(*np.array(axis.ticks, float).T, 1)
        assert np.polyval(line, at) == pytest.approx(coordinate)


def test_one_click_paints_every_bag_from_the_fold_that_did_not_see_it(app):
    generate(app, "gaussian", n_bags=24, spread=0.8)
    app.train(kernel="linear", max_iter=6)
    bags, labels, right = app.dataset.bags, app.dataset.labels, app.shown.frame.test.confusion.trace()
    interval = binomtest(right, 6).proportion_ci(method="wilson")
    assert f"({right} of 6)" in app.transport.scores.text()
    assert f"95% CI {interval.low:.2f}–{interval.high:.2f}" in app.transport.more_scores.text()
    app.click(app.transport.cross_validate)
    fold_of = app.model.run.unseen.fold_of
    unseen = fold_of == fold_of[0]
    model = make_method("mimn", kernel="linear", max_iter=6).fit(bags[~unseen], labels[~unseen])
    own = model.decision_function(bags[unseen])
    np.testing.assert_allclose(
        app.shown.frame.prediction.decision[unseen] * app.model.run.unseen.units[fold_of[0]].decision, own
    )
    assert app.shown.frame.explanation.decision == pytest.approx(own[0])
    assert f"Decision {own[0]:+.2f}" in app.details("bag").margin.text()
    assert "cross-validated" in app.transport.scores.text() and " of 24)" in app.transport.scores.text()
    assert not app.stage.canvas().model_layer.boundary.isVisible()
    earlier = app.shown.frame.request.unseen
    app.set(app.model_panel, max_iter=4)
    assert app.shown.frame.request.unseen not in (None, earlier)
    app.click(app.transport.back)
    assert not app.transport.cross_validate.isChecked() and "held-out" in app.transport.scores.text()


def test_too_few_bags_to_cross_validate_get_the_reason(app):
    app.menu("New Drawing")
    app.click(app.transport.cross_validate)
    assert "too few" in app.window.banner.text() and not app.transport.cross_validate.isChecked()


def test_a_workspace_keeps_the_axes_focus_selection_and_cross_validation(classes, launch, answers, tmp_path):
    look = {"view": "instances", "axes": "features", "features": (4, 2), "focus": 3, "cross_validated": True}
    classes.look.select_instances(np.array([30, 31, 200]), **look)
    classes.look.select_instance(31)
    answers.append(tmp_path / "kept.mimn-workspace")
    classes.menu("Save Workspace")
    later = launch()
    later.open(tmp_path / "kept.mimn-workspace")
    assert replace(later.shown.look, selection=None) == replace(classes.shown.look, selection=None)
    assert later.shown.selection.rows.tolist() == [30, 31, 200] and later.shown.cross_validated


@pytest.mark.parametrize(("layout", "straight"), [("simple", True), ("xor", False)])
def test_the_boundary_tool_and_the_summary_follow_what_the_network_chose(app, layout, straight):
    generate(app, "gaussian", layout=layout, n_bags=60)
    app.train()
    model, remark = app.shown.frame.model, app.explore.curves.remark
    assert app.stage.tools["line"].isVisible() == hasattr(model, "coef_") == straight
    assert remark.isVisible() and remark.text() == model.remarks() != ""


def test_every_view_draws_unlabelled_bags_with_gaps(slides, tmp_path):
    app, model, data = slides, slides.model.run.trained_model(), make_slides(6, 30, 6, random_state=1)
    data.bags.instances[::7, 2] = np.nan
    save_dataset(replace(data, labels=None, truth=None), tmp_path / "new.npz")
    app.window.opening.open_data(str(tmp_path / "new.npz"), None, model)
    app.details("instances")
    for view in ("patches", "slide", "instances", "bags"):
        app.choose(app.stage.view, view)
        assert capture(app.stage.canvas()).layers
    assert len(app.stage.canvas().cloud.data) == 180 and not app.transport.cross_validate.isVisible()
    assert app.stage.canvas().headings.labels[0].text.strip().startswith("predicted")
    assert np.isfinite(app.shown.frame.contributions.effects.per_feature).all()


@pytest.mark.parametrize("method", ["mimn", "attention"])
def test_the_features_add_up_to_the_score_that_is_said_to_be_explained(app, method):
    app.train(method)
    page = app.details("instances")
    explained = app.shown.frame.contributions
    said = [float(each) for each in re.findall(r"[-+]\d+\.\d\d", page.subject.text())]
    assert len(said) == 1 + (method == "attention")
    assert said[0] == pytest.approx(
        explained.effects.baseline + explained.effects.per_feature.sum(), abs=0.006
    )
    assert said[-1] == pytest.approx(app.shown.scores[explained.row], abs=0.006)


@pytest.mark.parametrize("threshold", [-0.9, -0.2, 0.2, 0.9])
def test_the_names_of_the_two_lines_stay_in_view_and_apart(app, threshold):
    canvas = app.stage.canvas()
    canvas.view_box.setAspectLocked(False)
    for left, right in ((-1, 1), (-1, 20), (-20, 1)):
        canvas.view_box.setRange(xRange=(left, right), padding=0)
        canvas.sides.draw(True, threshold)
        boxes = []
        for name in canvas.sides.names.labels:
            width, place = QFontMetrics(plot_font()).horizontalAdvance(name.text), QPointF(name.x, name.y)
            corner = canvas.view_box.mapFromView(place) - QPointF(name.anchor[0] * width, line_height())
            boxes.append(QRectF(corner.x(), corner.y(), width, line_height()).adjusted(1, 1, -1, -1))
        assert all(canvas.view_box.rect().contains(box) for box in boxes)
        assert not any(first.intersects(second) for first, second in pairwise(boxes))


@pytest.mark.parametrize("view", ["confusion", "bags", "instances"])
def test_a_plot_with_no_room_still_draws(app, view, tmp_path):
    rows = (f"{k // 2},{'abc'[k // 2 % 3]},{k * k % 7.5},{k % 5}\n" for k in range(48))
    (tmp_path / "three.csv").write_text("bag,label,f,g\n" + "".join(rows))
    app.open(tmp_path / "three.csv")
    app.train()
    app.look.change(view=view)
    app.settle()
    canvas = app.stage.canvas()
    np.testing.assert_allclose(canvas.pixel_size, canvas.view_box.viewPixelSize(), rtol=0.01)
    canvas.view_box.resize(0, 0)
    canvas.view_box.updateMatrix()
    canvas.draw()
    assert app.shown.view == view and (canvas.pixel_size > 0).all()
