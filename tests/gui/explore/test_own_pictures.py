import numpy as np

from mimn_engine import load
from mimn_gui.explore.views import sheet as sheets
from mimn_gui.explore.views.one_slide import OneSlide
from tests.data_files import write_pictures


def test_a_page_of_large_pictures_is_drawn_smaller_with_each_pixel_in_its_tile(tmp_path, monkeypatch):
    write_pictures(tmp_path / "all")
    data = load(tmp_path / "all", tiles=7)
    monkeypatch.setattr(sheets, "_PICTURE_PIXELS", 15_000)
    sheet = sheets.lay_out(data, np.arange(4), False, 1.5)
    left, top, right, bottom = sheet.boxes[3]
    owner = np.full((144, 192), -1)
    for row in data.bags.rows_of(np.array([3])):
        x, y, width, height = data.pictures.boxes[row]
        owner[y : y + height, x : x + width] = row
    assert np.array_equal(sheet.place[top:bottom, left:right], owner[::3, ::3])
    assert np.array_equal(sheet.picture[top:bottom, left:right], data.pictures.images[3][::3, ::3])


def test_scores_are_a_heat_map_over_the_whole_picture(app, tmp_path):
    write_pictures(tmp_path / "all", per_class=4)  # a tumour is the top left quarter
    app.open(tmp_path / "all")
    app.train(cardinality="restrained")
    app.look.change(view="slide", colour="score", selected=7)
    app.settle()
    view = app.window.findChild(OneSlide)
    left, top, right, bottom = view.sheet.boxes[0]
    heat, picture = (item.image[top:bottom, left:right] for item in (view.heat, view.image))
    assert view.heat.isVisible() and (picture[..., 3] == 255).all()
    assert heat[:72, :96, 3].max() > 20 and not heat[100:, 124:, 3].any()
    app.look.change(colour="inferred")
    app.settle()
    assert not view.heat.isVisible()
