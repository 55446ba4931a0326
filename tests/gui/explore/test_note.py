"""The note above the picture changes the picture's room, on which the note may depend."""

import numpy as np

from mimn_engine import Bags, Dataset, save_dataset
from tests.gui.driving import wait


def open_with_outlier(app, path, x):
    points = np.random.default_rng(0).random((1000, 2)) * (0.3, 1)
    points[0] = x, 0.5
    save_dataset(
        Dataset(Bags.from_sizes(points, [50] * 20), np.arange(20) % 2, list("abcdefghijklmnopqrst")), path
    )
    app.window.open_path(str(path))
    app.until(lambda: np.isclose(app.dataset.bags.instances[0, 0], x))
    app.explorer.offer_controls(())  # as in a lesson, where no tools hold the note's row open
    wait(300)


def test_a_point_just_off_the_edge_lets_the_window_come_to_rest(app, tmp_path):
    app.window.resize(1900, 600)
    open_with_outlier(app, tmp_path / "far.npz", 1000.0)
    assert app.stage.note.text() == "1 off the edge"
    view = app.stage.canvas().view_box
    with_note = view.viewRange()[0][1]
    open_with_outlier(app, tmp_path / "near.npz", 0.999 * with_note)
    resizes = []
    view.sigResized.connect(resizes.append)
    wait(300)
    assert not resizes and app.stage.note.text() == ""
