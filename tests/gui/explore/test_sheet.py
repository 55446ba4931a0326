"""The raster of a page of pictures or slides."""

import numpy as np
import pytest

from mimn_engine import Bags, Dataset, load
from mimn_gui.explore.views.sheet import lay_out
from tests.data_files import write_pictures


@pytest.mark.parametrize("size", [(70, 45), (701, 503)])  # the larger are thinned
def test_each_pixel_belongs_to_the_tile_that_covers_it(tmp_path, size):
    write_pictures(tmp_path, size=size)
    sheet = lay_out(load(tmp_path), np.array([3, 0, 2]), patches=False, aspect=1.5)
    expected = np.full(sheet.place.shape, -1)
    for index, (left, top, right, bottom) in enumerate(sheet.instance_boxes):
        expected[top:bottom, left:right] = index
    assert expected.max() == len(sheet.rows) - 1
    np.testing.assert_array_equal(sheet.place, expected)


@pytest.mark.parametrize("step", [64, 256, 384, 448, 512, 1024])
def test_patches_are_drawn_at_their_stated_size_and_each_can_be_picked(step):
    grid = np.argwhere(np.random.default_rng(step).random((7, 9)) < 0.9)
    bags = Bags.from_sizes(np.zeros((2 * len(grid) + 1, 1)), [len(grid), len(grid), 1])
    places = np.r_[grid, grid, grid[:1]] * step + 1000
    data = Dataset(bags, None, list("abc"), coordinates=places, patch_sizes=np.array([512, np.nan, 300]))
    sheet = lay_out(data, np.arange(3), patches=True, aspect=1.5)
    for bag, side in enumerate([512, step, 300]):
        rows = bags.span(bag)
        drawn = (sheet.instance_boxes[rows] - np.tile(sheet.boxes[bag, :2], 2)) * sheet.cell_sizes[bag]
        corners = places[rows] - places[rows].min(axis=0)
        np.testing.assert_allclose(drawn, np.c_[corners, corners + side])
    covered = np.zeros(sheet.place.shape, bool)
    for index, (left, top, right, bottom) in enumerate(sheet.instance_boxes):
        covered[top:bottom, left:right] = True
        assert index in sheet.place[top:bottom, left:right]
    np.testing.assert_array_equal(sheet.place >= 0, covered)
