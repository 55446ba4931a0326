"""What holds with no extra."""

import numpy as np
import pytest
from PIL import Image

from mimn_engine import MimnError, load
from mimn_engine.data.readers.slide_formats import is_whole_slide
from mimn_engine.data.readers.whole_slides.tissue import is_stained
from tests.data_files import write_pictures, write_slides
from tests.pyramids import NORMAL, TUMOUR, aperio, level_of, section, write_cohort, write_pyramid, write_tiles

IMAGE = section(np.array([[0, 1, 2], [1, 1, 0]]), 100)


@pytest.fixture(autouse=True)
def without_openslide(monkeypatch):
    monkeypatch.setattr("mimn_engine.data.whole_slide.has_extra", lambda extra: False)


def test_a_tiff_is_a_slide_if_it_is_a_pyramid_or_from_a_scanner(tmp_path):
    tile = IMAGE[:9, :9]
    assert is_whole_slide(write_pyramid(tmp_path / "pyramid.tif", IMAGE))
    assert is_whole_slide(write_tiles(tmp_path / "scanned.TIFF", [level_of(IMAGE)], aperio(0.5)))
    assert is_whole_slide(write_tiles(tmp_path / "huge.tif", [(9000, 9000, lambda x, y: tile)]))
    assert not is_whole_slide(write_tiles(tmp_path / "tiled.tif", [level_of(IMAGE)]))
    assert not is_whole_slide(write_tiles(tmp_path / "stack.tif", [level_of(IMAGE)] * 3))
    picture = Image.fromarray(IMAGE)
    picture.save(tmp_path / "photo.tif", save_all=True, append_images=[picture.reduce(4)])
    (tmp_path / "cut.tif").write_bytes((tmp_path / "pyramid.tif").read_bytes()[:100])
    assert not is_whole_slide(tmp_path / "photo.tif") and not is_whole_slide(tmp_path / "cut.tif")


@pytest.mark.parametrize("suffix", [".svs", ".tif", ".scn"])
def test_a_slide_gets_the_command_that_adds_the_extra(tmp_path, suffix):
    write_cohort(tmp_path, 2, suffix=suffix)
    write_pictures(tmp_path / "thumbnails", per_class=1)
    for path in (tmp_path, tmp_path / f"s0{suffix}"):
        with pytest.raises(MimnError, match=r"OpenSlide\. Add the slides extra with:  \S+ .*install"):
            load(path)


def test_the_parts_of_a_mirax_slide_are_no_bags(tmp_path):
    (tmp_path / "one").mkdir()
    for name in ("one.mrxs", *(f"one/Data{k:04}.dat" for k in range(30))):
        (tmp_path / name).write_text("1 2\n3 4\n")
    with pytest.raises(MimnError, match="slides extra"):
        load(tmp_path)


def test_tiles_takes_a_pyramid_for_a_picture(tmp_path):
    write_cohort(tmp_path, 2, suffix=".tif")
    assert load(tmp_path, tiles=2).pictures and load(tmp_path / "s0.tif", tiles=2).pictures


def test_features_open_beside_their_slides_and_pictures_beside_a_stray_one(tmp_path):
    write_cohort(tmp_path / "both/scans", 4)
    write_slides(tmp_path / "both", ".h5")
    data = load(tmp_path / "both")
    assert data.tissue is None and "slides extra" in data.notices[-1]
    write_pictures(tmp_path / "leaves", per_class=4)
    write_pyramid(tmp_path / "leaves/stray.svs", IMAGE)
    assert len(load(tmp_path / "leaves").pictures.images) == 8


@pytest.mark.parametrize("glass", [(255, 255, 255), (243, 243, 243), (236, 228, 215), (200, 205, 216)])
def test_stain_is_told_from_glass_dust_and_ink_under_any_lamp(glass):
    stains, others = (
        [NORMAL, TUMOUR, (245, 228, 240), (150, 110, 70)],
        [(255,) * 3] * 8 + [(120,) * 3, (5, 8, 20)],
    )
    image = (np.array([stains + others]) * glass / 255).round().astype(np.uint8)
    image = np.hstack([image, np.full((1, 20, 3), 255, np.uint8)])  # not scanned
    assert np.flatnonzero(is_stained(image)).tolist() == [0, 1, 2, 3]
    assert is_stained(image[:, :2]).all()  # no glass at all
