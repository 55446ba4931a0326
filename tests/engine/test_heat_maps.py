import json
from dataclasses import replace

import numpy as np
import pytest
from matplotlib import rcParams
from matplotlib.figure import Figure
from PIL import Image

from mimn_engine import MimnError, load, make_gaussian_bags, make_slides
from mimn_engine.cli import main
from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.heat_maps import _colour_scale, export_heat_maps
from mimn_engine.results import Prediction
from mimn_engine.stains import looks_stained
from tests.data_files import write_pictures

CORNERS = np.array([[1024, 512], [1280, 512], [1024, 768], [1280, 768]])
SLIDES = Dataset(
    Bags.from_sizes(np.zeros((5, 1)), [4, 1]),
    None,
    ["../a$b$", "../A$B$"],
    coordinates=np.r_[CORNERS, [[0, 0]]],
)
SCORES = np.array([-1.0, 2.0, -1.0, -1.0, -0.5])


def test_geojson_has_a_tile_for_each_patch_under_a_safe_name(tmp_path):
    prediction = Prediction(np.array([1.0, -1.0]), SCORES, (SCORES > 0).astype(int))
    files = export_heat_maps(tmp_path / "maps", SLIDES, prediction, ("normal", "tumour"))
    assert sorted(files) == sorted((tmp_path / "maps").iterdir())
    assert len({file.name.casefold() for file in files}) == 4
    first, lone = (json.loads(file.read_text())["features"] for file in files[1::2])
    assert first[1]["geometry"] == {
        "type": "Polygon",
        "coordinates": [[[1280, 512], [1536, 512], [1536, 768], [1280, 768], [1280, 512]]],
    }
    assert [tile["properties"]["measurements"] for tile in first] == [
        {"Score for tumour": s} for s in SCORES[:4]
    ]
    assert [tile["properties"].get("classification") for tile in first] == [
        None,
        {"name": "tumour", "color": [0, 168, 67]},
        None,
        None,
    ]
    assert lone[0]["geometry"]["coordinates"][0][2] == [256, 256]
    with Image.open(files[0]) as picture:
        pixels = np.asarray(picture.convert("RGB"))
    hot, cold = (
        np.argwhere((abs(pixels - first[k]["properties"]["color"]) <= 1).all(axis=2)) for k in (1, 0)
    )
    (hot_y, hot_x), (cold_y, cold_x) = hot.mean(axis=0), cold.mean(axis=0)
    assert hot_x > cold_x and hot_y < cold_y  # at the top right, as on the slide


@pytest.mark.parametrize(
    ("name", "in_qupath"),
    [("Tumor: high", "Tumor: high"), (":a::b", "a:b"), ("two\nlines", "two lines"), (" ", "Positive")],
)
def test_geojson_has_what_the_reader_of_qupath_needs(tmp_path, name, in_qupath):
    """The rules are those of its GsonTools, QuPathTypeAdapters and PathClass."""
    prediction = Prediction(np.array([1.0, -1.0]), SCORES, (SCORES > 0).astype(int))
    files = export_heat_maps(tmp_path, SLIDES, prediction, ("normal", name))
    tiles = [tile["properties"] for tile in json.loads(files[1].read_text())["features"]]
    (classification,) = (tile["classification"] for tile in tiles if "classification" in tile)
    assert classification.keys() == {"name", "color"} and classification["name"] == in_qupath
    for colour in (classification["color"], *(tile["color"] for tile in tiles)):
        assert len(colour) == 3 and all(type(part) is int and 0 <= part <= 255 for part in colour)
    assert all(type(value) is float for tile in tiles for value in tile["measurements"].values())
    assert {tile["objectType"] for tile in tiles} == {"tile"}


def test_with_many_classes_each_map_says_whose_score_it_shows(tmp_path, monkeypatch):
    labels = []
    monkeypatch.setattr(
        Figure, "savefig", lambda self, path, **_: (labels.append(self.axes[1].get_ylabel()), path.touch())
    )
    prediction = Prediction(np.array([[0, 0, 1.0], [1.0, 0, 0]]), SCORES, np.array([0, 3, 0, 0, 0]))
    export_heat_maps(tmp_path, SLIDES, prediction, ("ash", "birch", "cedar"))
    assert labels == ["Score for cedar", "Score for ash"]


def test_a_label_set_has_a_map_for_each_label_given_and_a_number_one_of_values(tmp_path):
    by_label = (SCORES, -SCORES, 2 * SCORES)
    decision, slides = np.array([[1, -1, 2.0], [-3, -1, -2]]), replace(SLIDES, bag_ids=["a", "b"])
    prediction = Prediction(decision, SCORES, np.array([0, 3, 0, 0, 0]), None, by_label, kind="label sets")
    files = export_heat_maps(tmp_path, slides, prediction, ("ash", "birch", "cedar"))
    assert [file.stem for file in files[::2]] == ["a_ash_scores", "a_cedar_scores", "b_birch_scores"]
    files += export_heat_maps(tmp_path, slides, Prediction(np.ones(2), SCORES, kind="numbers"), ["age"])
    for file, name, value in ((files[3], "Score for cedar", 4), (files[7], "Value for age", 2)):
        assert json.loads(file.read_text())["features"][1]["properties"]["measurements"] == {name: value}


def test_the_command_draws_pictures_and_reads_no_map_as_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pictures(tmp_path / "leaves")
    assert main(["train", "leaves", "-o", "model.mimn", "--method", "simple-mil"]) == 0
    before = load("leaves")
    assert main(["predict", "model.mimn", "leaves", "--heat-maps", "leaves/maps"]) == 0
    assert [file.suffix for file in (tmp_path / "leaves/maps").iterdir()] == [".png"] * len(before.bags)
    after = load("leaves")
    assert after.checksum() == before.checksum() and "Heat maps are not taken" in after.notices[0]


def test_what_cannot_be_drawn_is_refused_before_anything_is_written(tmp_path):
    slides = make_slides(n_bags=4, n_patches=20)
    for data, cause in ((make_gaussian_bags(), "has neither"), (slides, "judges whole bags")):
        with pytest.raises(MimnError, match=cause):
            export_heat_maps(tmp_path / "maps", data, Prediction(np.zeros(4)), data.class_names)
    assert not (tmp_path / "maps").exists()


def test_many_classes_can_have_a_map_for_each(tmp_path):
    by_class, names = (SCORES, -SCORES, 2 * SCORES), ("ash", "birch", "cedar")
    prediction = Prediction(np.eye(3)[[2, 0]], SCORES, np.array([0, 3, 0, 0, 0]), None, by_class)
    files = export_heat_maps(tmp_path, replace(SLIDES, bag_ids=["a", "b"]), prediction, names, True)
    assert [file.stem for file in files[::2]] == [f"{bag}_{name}_scores" for bag in "ab" for name in names]
    tiles = [json.loads(file.read_text())["features"][1]["properties"] for file in files[1:6:2]]
    assert [tile["measurements"] for tile in tiles] == [
        {f"Score for {name}": scores[1]} for name, scores in zip(names, by_class, strict=True)
    ]
    assert ["classification" in tile for tile in tiles] == [False, False, True]


@pytest.mark.parametrize(("colour", "is_stained"), [((220, 150, 200), True), ((90, 160, 70), False)])
def test_no_score_is_purple_on_stained_tissue(tmp_path, colour, is_stained):
    image = np.full((8, 8, 3), colour, np.uint8)
    assert looks_stained(image) == is_stained and not looks_stained(np.full((8, 8, 3), 90, np.uint8))
    painted = _colour_scale(SCORES, False, is_stained).to_rgba(np.linspace(-2, 2, 41), bytes=True)
    assert any(looks_stained(each[None, None, :3]) for each in painted) != is_stained


def test_a_map_keeps_nothing_of_the_one_before(tmp_path, monkeypatch):
    monkeypatch.setitem(rcParams, "figure.autolayout", True)  # as in many a matplotlibrc
    write_pictures(tmp_path / "pictures", per_class=1)
    data = load(tmp_path / "pictures", encoder="builtin", tiles=2)
    first = data.bags.spread(np.array([True, False]))

    def second_map(sign):
        """After a first one that is all positive, or all negative."""
        scores = np.where(first, sign, np.linspace(-0.9, 0.9, len(first)))
        prediction = Prediction(np.array([sign, 1.0]), scores, (scores > 0).astype(int))
        return np.asarray(Image.open(export_heat_maps(tmp_path / str(sign), data, prediction, "ab")[1]))

    np.testing.assert_array_equal(second_map(1), second_map(-1))
