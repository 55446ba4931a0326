"""Single cells in the real window: their stored map, their barcodes, and their sums by category."""

import numpy as np
import pandas as pd
import pytest

from mimn_gui.export import capture
from tests import data_files
from tests.optional import need_the_extra


@pytest.fixture
def written():
    need_the_extra("cells")
    written = data_files.cells(24)
    written.obs["phase"] = np.resize(["G1", "S"], written.n_obs)
    return written


@pytest.fixture
def app(app, written, tmp_path):
    written.write_h5ad(tmp_path / "cells.h5ad")
    app.open(tmp_path / "cells.h5ad")
    app.train()
    return app


def test_cells_open_on_their_stored_map_and_are_named_by_barcode_and_type(app, written):
    canvas, places = app.stage.canvas(), written.obsm["X_umap"]
    assert app.shown.axes_on_offer[app.shown.axes] == "UMAP"
    np.testing.assert_allclose(canvas.places_of(np.arange(len(places)))[1], places, rtol=1e-6)
    outermost = places[:, 0].argmax()
    described = canvas.describe_at(places[outermost])
    assert written.obs_names[outermost] in described and written.obs.cell_type.iloc[outermost] in described


@pytest.mark.parametrize("category", ["cell_type", "phase"])
def test_the_bars_count_as_pandas_does_and_select_their_cells(app, written, category):
    app.choose(app.stage.view, "categories")
    assert app.shown.category == "cell_type"
    app.choose(app.stage.category, category)
    canvas, kinds = app.stage.canvas(), written.obs[category].to_numpy()
    names = [app.shown.categories[category].levels[level] for level in canvas.levels]
    expected = pd.crosstab(kinds, app.shown.frame.prediction.instance_labels)
    np.testing.assert_array_equal(canvas.counts, expected.loc[names])
    assert names[0] == "mono" or category == "phase"
    app.drag((0.5, 0))
    np.testing.assert_array_equal(app.shown.selection.mask, kinds == names[0])
    assert capture(canvas).layers


def test_a_workspace_and_a_scene_keep_the_category(app, reopen_and_stage):
    app.choose(app.stage.view, "categories")
    app.choose(app.stage.category, "phase")
    for other in reopen_and_stage():
        assert other.shown.category == "phase"
        np.testing.assert_array_equal(other.stage.canvas().counts, app.stage.canvas().counts)
