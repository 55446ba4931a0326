"""Tissue under the map."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from mimn_engine import load
from mimn_engine.data.whole_slide import WholeSlide
from mimn_gui.explore.views.patch_overlay import PatchGrid
from mimn_gui.explore.views.tissue_layer import TILE
from mimn_gui.export import capture
from tests.data_files import write_slide
from tests.optional import need_the_extra
from tests.pyramids import GLASS, NORMAL, TUMOUR, write_cohort

SIDE, OFFSET = 224, np.array([900, 400])


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """The slides' folder, and the plan of the second slide."""
    need_the_extra("slides")
    folder = tmp_path_factory.mktemp("cohort")
    return folder, write_cohort(folder, 8, SIDE, ".scn", offset=OFFSET, jpeg=True)["s1"]


@pytest.fixture
def trained(app, cohort):
    app.open(cohort[0])
    app.train()
    app.look.change(selected=1, colour="inferred")
    app.settle()
    return app


def middle_of(plan, kind):
    return OFFSET + (np.argwhere(plan == kind)[-1, ::-1] + 0.7) * SIDE


def colour_at(canvas, point):
    place = canvas.mapFromScene(canvas.view_box.mapViewToScene(QPointF(*point)))
    return np.array(canvas.grab().toImage().pixelColor(place).getRgb()[:3])


@pytest.mark.parametrize("seed", range(5))
def test_patches_anywhere_are_painted_where_they_lie(seed):
    rng, side = np.random.default_rng(seed), 4 * (1 + 3 * seed)
    corners, codes = 4 * rng.integers(-10, 50, (60, 2)), rng.integers(0, 3, 60)
    expected = np.zeros((70, 80), int)
    for (x, y), code in zip(corners // 4 + 10, codes + 1, strict=True):
        part = expected[y : y + side // 4, x : x + side // 4]
        np.maximum(part, code, out=part)
    grid = PatchGrid.of(corners, side, codes, np.array([[0.0, 160], [20, 140]]), 4)
    colours = np.arange(1, 4, dtype=np.uint8).repeat(4).reshape(3, 4)
    np.testing.assert_array_equal(grid.image(colours)[..., 0], expected := expected[15:45, 10:50])
    starts, ends = grid.outline(np.array([False, False, True]))
    inside = np.pad(expected == 3, 1)
    assert np.abs(ends - starts).sum() == 4 * sum(np.diff(inside, axis=k).sum() for k in range(2))


def test_the_tumour_is_green_and_the_rest_keeps_its_stain(trained, cohort):
    canvas, plan = trained.stage.canvas(), cohort[1]
    assert trained.shown.view == "slide"
    np.testing.assert_allclose(colour_at(canvas, middle_of(plan, 1)), NORMAL, atol=8)
    np.testing.assert_allclose(colour_at(canvas, OFFSET + SIDE * np.array([3.5, 1.9])), GLASS, atol=8)
    red, green, _ = colour_at(canvas, middle_of(plan, 2))
    assert green > red
    assert len(capture(canvas).layers) > 3
    trained.choose(trained.stage.colour, "bag")
    np.testing.assert_allclose(colour_at(canvas, middle_of(plan, 2)), TUMOUR, atol=8)


def test_only_what_is_in_sight_is_read_and_not_on_the_gui_thread(trained, cohort, monkeypatch):
    canvas, reads, read = trained.stage.canvas(), [], WholeSlide.read
    assert all(region.side > TILE for region, _ in canvas.tissue.items)

    def noted(slide, box, size):
        reads.append((box, threading.current_thread()))
        return read(slide, box, size)

    monkeypatch.setattr(WholeSlide, "read", noted)
    x, y = middle_of(cohort[1], 2)
    canvas.view_box.setRange(xRange=(x - 40, x + 40), yRange=(y - 40, y + 40))
    trained.settle()
    assert 0 < len(reads) <= 4 and threading.main_thread() not in [thread for _, thread in reads]
    assert all(side == TILE and abs(left - x) < 2 * TILE for (left, _, side, _), _ in reads)
    np.testing.assert_allclose(colour_at(canvas, (x, y)), TUMOUR, atol=15)  # close up, the veil is thin


def test_a_brush_marks_the_patches_under_it_and_a_question_shows_its_patch(trained, cohort):
    bag = next(bag for bag in trained.shown.data.parts["train"].bags if trained.dataset.labels[bag])
    trained.look.change(selected=int(bag), marking=True, tool="mark_negative")
    trained.settle()
    trained.drag(OFFSET + SIDE * np.array([1.5, 2.5]), OFFSET + SIDE * np.array([3.5, 2.5]))
    marked = trained.dataset.coordinates[trained.data.marks.rows] - OFFSET
    assert (marked / SIDE).tolist() == [[1, 2], [2, 2], [3, 2]]
    assert set(trained.shown.data.owner[trained.data.marks.rows]) == {bag}
    trained.click(trained.stage.mark_bar.ask)
    shown = np.array(trained.stage.mark_bar.tile.pixmap().toImage().pixelColor(30, 30).getRgb()[:3])
    is_dark = trained.dataset.bags.instances[trained.explorer.asking.row, 0] < 0.5
    np.testing.assert_allclose(shown, TUMOUR if is_dark else NORMAL, atol=8)


def test_top_instances_are_the_real_patches(trained):
    trained.choose(trained.stage.view, "gallery")
    canvas = trained.stage.canvas()
    middles = (canvas.sheet.boxes[:, :2] + canvas.sheet.boxes[:, 2:]) // 2
    expected = np.where(np.arange(30)[:, None] < 16, TUMOUR, NORMAL)
    np.testing.assert_allclose(canvas.image.image[middles[:, 1], middles[:, 0], :3], expected, atol=8)


def test_slides_are_put_under_features_without_losing_the_model(app, cohort, answers, launch, tmp_path):
    cut, scans = load(cohort[0]), tmp_path / "scans"
    for folder in (features := tmp_path / "features", scans):
        folder.mkdir()
    for name, rows, places in zip(cut.bag_ids, cut.bags, cut.bags.split(cut.coordinates), strict=True):
        write_slide(features / f"{name}.h5", rows, places)
    for name, folder in (("labels.csv", features), ("s1.scn", scans), ("s2.scn", scans)):
        (folder / name).write_bytes((cohort[0] / name).read_bytes())
    app.open(features)
    app.train()
    scores = app.shown.scores
    answers += [scans, tmp_path / "kept.mimn-workspace"]
    app.menu("Show Tissue from Slide Files")
    assert (
        "No slide file" in app.stage.note.text() and "no slide file has that name" in app.window.banner.text()
    )
    np.testing.assert_array_equal(app.shown.scores, scores)
    app.click(app.stage.page_buttons[1])
    app.menu("Save Workspace")
    (reopened := launch()).open(tmp_path / "kept.mimn-workspace")
    np.testing.assert_allclose(colour_at(reopened.stage.canvas(), middle_of(cohort[1], 1)), NORMAL, atol=8)
    (scans / "s2.scn").unlink()
    app.click(app.stage.page_buttons[1])
    assert "s2.scn: It could not be read" in app.stage.note.text() and not app.stage.canvas().tissue.items
