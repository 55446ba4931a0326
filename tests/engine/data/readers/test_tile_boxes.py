"""Exported boxes, checked by cropping the files that they belong to."""

import json
import zipfile

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from mimn_engine import load
from mimn_engine.data.generators import GENERATORS
from mimn_engine.evaluation.separate_test import with_test_set
from mimn_engine.predictions import instance_table
from mimn_engine.results import Prediction
from mimn_engine.saving.documents import read_document, write_document
from tests.data_files import write_pictures
from tests.encoders import StandIn, write_model

SIDES = ("left", "top", "width", "height")


def blotches(size, seed=0):
    """Smooth greys, so that a tile's brightness tells its place."""
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 6), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC).convert("RGB")


def table_of(data):
    scores = np.zeros(data.bags.n_instances)
    return instance_table(data, Prediction(np.zeros(len(data.bags)), scores, scores), data.class_names)


def boxes_of(data):
    table = table_of(data)
    return np.column_stack([table[side] for side in SIDES])


def assert_crops_are_the_tiles(path, data):
    """The first feature is a grey tile's brightness, with the stand-in encoder too."""
    boxes, found = boxes_of(data), []
    pages = table_of(data).get("page", np.ones(len(boxes), int))
    for page in np.unique(pages):
        with Image.open(path) as file:
            file.seek(page - 1)
            pixels = np.asarray(ImageOps.exif_transpose(file).convert("L")) / 255
        covered = np.zeros(pixels.shape, int)
        for left, top, width, height in boxes[pages == page]:
            found.append(pixels[top : top + height, left : left + width].mean())
            covered[top : top + height, left : left + width] += 1
        assert (covered == 1).all() and boxes[pages == page, 2:].prod(axis=1).sum() == pixels.size
    np.testing.assert_allclose(found, data.bags.instances[:, 0], atol=0.015)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_a_box_crops_its_tile_from_the_upright_picture(tmp_path, suffix, orientation):
    size = np.random.default_rng(orientation).integers(400, 1000, 2).tolist()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    blotches(size).save(path := tmp_path / f"a{suffix}", exif=exif)
    data = load(path, encoder="builtin")
    assert_crops_are_the_tiles(path, data)
    assert ("EXIF" in " ".join(data.notices)) == (orientation > 1) and "page" not in table_of(data)


def test_a_sideways_jpeg_whose_draft_is_square(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    blotches((1600, 1595)).save(path := tmp_path / "a.jpg", exif=exif)
    assert_crops_are_the_tiles(path, load(path, encoder="builtin"))


@pytest.mark.parametrize("pretrained", [False, True])
def test_pages_are_numbered_as_in_the_file(tmp_path, monkeypatch, pretrained):
    StandIn(monkeypatch, tmp_path)
    encoder = str(write_model(tmp_path / "model")) if pretrained else "builtin"
    pages = [blotches((896, 750)), blotches((90, 75), 1), blotches((896, 750), 2)]
    pages[0].save(path := tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    data = load(path, encoder=encoder)
    assert set(table_of(data)["page"]) == {1, 3}
    assert_crops_are_the_tiles(path, data)


def test_the_boxes_of_a_tiny_picture_lie_in_it(tmp_path):
    blotches((5, 3)).save(tmp_path / "a.png")
    boxes = boxes_of(load(tmp_path / "a.png", encoder="builtin"))
    assert boxes[:, 2:].min() == 1 and (boxes[:, :2] + boxes[:, 2:]).max(axis=0).tolist() == [5, 3]


def test_boxes_stay_with_their_tiles(tmp_path):
    write_pictures(tmp_path / "a", size=(896, 768))
    write_pictures(tmp_path / "b", size=(300, 500))
    data, other = (load(tmp_path / name, encoder="builtin") for name in "ab")
    write_document(tmp_path / "kept", "data", joined := with_test_set((None, data), other)[1])
    kept = read_document(tmp_path / "kept", "data").checked()
    assert kept.notices == joined.notices
    np.testing.assert_array_equal(boxes_of(kept), np.r_[boxes_of(data), boxes_of(other)])
    np.testing.assert_array_equal(boxes_of(kept.subset(np.arange(4, 8))), boxes_of(other))
    some = np.arange(data.bags.n_instances) % 3 == 0
    np.testing.assert_array_equal(boxes_of(data.with_instances(some)), boxes_of(data)[some])


def reopened_as_released(data, folder):
    """Through a file that has neither the boxes in the picture files nor patch sizes."""
    write_document(folder / "new", "data", data)
    with zipfile.ZipFile(folder / "new") as new, zipfile.ZipFile(folder / "old", "w") as old:
        document = json.loads(new.read("document.json"))
        dataset = document["content"]
        pictures = dataset["dict"]["pictures"] = dataset["dict"].pop("appearance")
        dataset["versions"], pictures["versions"] = {"dataset": 2}, {"pictures": 1}
        del dataset["dict"]["patch_sizes"], pictures["dict"]["file_boxes"]
        dataset["dict"]["class_names"] = dataset["dict"].pop("target")["dict"]["names"]
        dataset["dict"]["recipe"] = dataset["dict"].pop("origin")["dict"].get("recipe")
        for name in new.namelist():
            old.writestr(name, json.dumps(document) if name == "document.json" else new.read(name))
    return read_document(folder / "old", "data").checked()


def test_pictures_that_were_saved_without_their_size_say_so(tmp_path):
    write_pictures(tmp_path / "a", size=(896, 768))
    old = reopened_as_released(load(tmp_path / "a", encoder="builtin"), tmp_path)
    table = table_of(old)
    assert "left" not in table and table["thumbnail_left"].max() == 168 and "thumbnails" in old.notices[0]


def test_generated_pictures_are_their_own_originals(tmp_path):
    old = reopened_as_released(data := GENERATORS["digits"].make(n_bags=4), tmp_path)
    np.testing.assert_array_equal(boxes_of(old), data.pictures.boxes)
    assert old.notices == data.notices
