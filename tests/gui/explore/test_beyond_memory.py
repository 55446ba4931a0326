"""The window on slides that do not fit in memory."""

import sys

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mimn_engine import load
from mimn_engine.data.store import StoredMatrix, store_folder
from mimn_gui.explore.state.look import AXES, DETAILS
from mimn_gui.explore.views.instance_list import InstanceList
from mimn_gui.kit.column_table import ColumnTable
from tests.beyond_memory import shrink_memory, write_cohort
from tests.gui.driving import cells


@pytest.fixture
def folder(tmp_path):
    write_cohort(tmp_path / "slides")
    return tmp_path / "slides"


def tour(app, folder):
    """What each view that reads features shows."""
    app.open(folder)
    app.train(kernel="linear", max_iter=8)
    seen = {"scores": app.shown.scores}
    for view in app.shown.views:
        app.choose(app.stage.view, view)
        if view == "matrix":
            seen[view] = app.stage.canvas().matrix.values
    app.choose(app.stage.view, "instances")
    for axes in AXES:
        app.look.change(axes=axes, features=(4, 1))
        app.settle()
        seen[axes] = app.stage.canvas().plane.points
    for page in DETAILS:
        app.details(page)
        if app.window.findChild(InstanceList) and app.window.findChild(InstanceList).isVisible():
            seen["why"] = app.shown.frame.contributions.effects.per_feature
    app.menu("Cross-validate")
    assert not app.window.banner.shows_error, app.window.banner.text()
    return seen | {"unseen": app.shown.frame.prediction.decision}


def test_every_view_shows_what_it_shows_in_memory(launch, folder, monkeypatch):
    expected = tour(launch(), folder)
    shrink_memory(monkeypatch)
    found = tour(app := launch(), folder)
    assert isinstance(app.dataset.bags.instances, StoredMatrix) and {"matrix", "why"} <= set(found)
    for name in set(expected) - {"tsne"}:  # which magnifies rounding
        assert_allclose(found[name], expected[name], atol=2e-3 * abs(expected[name]).max(), err_msg=name)
    assert found["tsne"].shape == expected["tsne"].shape


def test_the_list_reads_the_features_on_show_and_is_not_sorted_by_them(app, folder, monkeypatch):
    instances = load(folder).bags.instances
    shrink_memory(monkeypatch)
    app.open(folder)
    app.train(kernel="linear", max_iter=3)
    table = app.details("instances").findChild(ColumnTable)
    order = table.rows.order
    assert cells(table)[0][-6:] == [f"{value:.4g}" for value in instances[order[0]]]
    table.horizontalHeader().sectionClicked.emit(len(table.rows.columns) - 1)
    app.settle()
    assert_array_equal(table.rows.order, order)


def test_dissimilarities_are_of_a_sample_and_say_so(app, folder, monkeypatch):
    monkeypatch.setattr("mimn_gui.explore.state.distances._SAMPLED_INSTANCES", 200)
    shrink_memory(monkeypatch)
    app.open(folder)
    app.choose(app.stage.view, "map")
    assert app.stage.canvas().note == "From at most 10 instances of each bag"


def test_a_method_that_needs_all_in_memory_says_so(app, folder, monkeypatch):
    shrink_memory(monkeypatch)
    app.open(folder)
    app.choose(app.model_panel.method, "apr")
    app.click(app.transport.play)
    assert "needs all the features in memory" in app.window.banner.text()


def test_a_workspace_opens_again(app, folder, monkeypatch, answers, launch):
    app.open(folder)
    app.train(kernel="linear", max_iter=3)
    answers.append(folder.parent / "kept.mimn-workspace")
    app.menu("Save Workspace")
    shrink_memory(monkeypatch)
    (other := launch()).open(folder.parent / "kept.mimn-workspace")
    assert isinstance(other.dataset.bags.instances, StoredMatrix)
    assert_allclose(other.shown.scores, app.shown.scores, atol=1e-4)


def test_the_store_is_cleared_from_the_menu_and_open_slides_stay_usable(app, folder, monkeypatch, answers):
    menu, action = app.window.menuBar().actions()[0].menu(), app.window.menus.actions["Clear Cached Slides"]
    menu.aboutToShow.emit()
    assert not action.isVisible()
    shrink_memory(monkeypatch)
    app.open(folder)
    menu.aboutToShow.emit()
    for answer in ("", "Delete"):
        assert action.isVisible() and any(store_folder().iterdir())
        answers.append(answer)
        app.menu("Clear Cached Slides")
    assert sys.platform == "win32" or not any(store_folder().iterdir())
    app.train(kernel="linear", max_iter=3)
