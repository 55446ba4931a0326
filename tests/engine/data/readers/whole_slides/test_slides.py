"""With the slides extra: reading regions, cutting and encoding, and the tissue under other features."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mimn_engine import MIMNClassifier, MimnError, TrainedModel, consent, load
from mimn_engine.cli import main
from mimn_engine.data import whole_slide
from mimn_engine.data.memory import SETTING
from mimn_engine.data.readers.encoders import cache
from mimn_engine.data.readers.whole_slides import patch_features, reader
from mimn_engine.data.source import Source
from mimn_engine.data.whole_slide import WholeSlide
from mimn_engine.progress import Cancelled, watching
from mimn_engine.saving.documents import read_document, write_document
from tests.data_files import write_pictures, write_slide
from tests.encoders import write_model
from tests.optional import need_the_extra
from tests.public_data import public_file
from tests.pyramids import NORMAL, TUMOUR, section, write_cohort, write_pyramid

OFFSET = (1000, 440)
PLAN = np.array([[0, 1, 1, 0], [0, 1, 2, 1], [0, 0, 1, 0]])


@pytest.fixture(autouse=True)
def with_the_extra():
    need_the_extra("slides")


@pytest.fixture
def described(monkeypatch):
    """The sizes of the batches that have been encoded."""
    sizes, describe = [], reader._builtin_features
    monkeypatch.setattr(reader, "_builtin_features", lambda each: sizes.append(len(each)) or describe(each))
    return sizes


def corners_of(plan, side, offset=(0, 0), least=1):
    return (np.argwhere(plan >= least)[:, ::-1] * side + offset).tolist()


@pytest.mark.parametrize("largest", [2048, 50])
def test_a_region_is_that_of_the_picture_at_any_scale(tmp_path, monkeypatch, largest):
    monkeypatch.setattr(whole_slide, "_LARGEST_READ", largest)
    rng = np.random.default_rng(0)
    picture = Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8)).resize((800, 600))
    slide = WholeSlide(write_pyramid(tmp_path / "a.scn", np.asarray(picture), offset=OFFSET))
    assert (slide.bounds, slide.microns) == ((*OFFSET, 800, 600), 0.5)
    for shrinking in (0.5, 1, 1.7, 4, 6.3):
        left, top = 4 * rng.integers(0, 25, 2)  # OpenSlide rounds to the pixels of a Leica level
        size = round(480 / shrinking), round(360 / shrinking)
        expected = picture.resize(size, Image.Resampling.BILINEAR, (left, top, left + 480, top + 360))
        found = slide.read((left + OFFSET[0], top + OFFSET[1], 480, 360), size)
        assert np.abs(found.astype(int) - expected).mean() < (1e-9 if shrinking == 1 else 2)
    assert (slide.read((0, 0, 100, 100), (10, 10)) == 255).all()


def test_slides_of_any_resolution_are_cut_alike(tmp_path):
    write_pyramid(tmp_path / "all/fine.svs", section(PLAN, 128), microns=0.25)
    write_pyramid(tmp_path / "all/coarse.svs", section(PLAN, 32), microns=1)
    write_pyramid(tmp_path / "all/bounded.scn", section(PLAN, 64), offset=OFFSET)
    write_pyramid(tmp_path / "all/unstated.tif", section(PLAN, 64))
    data = load(tmp_path / "all", patch_size=64)
    assert data.bag_ids == ["bounded", "coarse", "fine", "unstated"]
    assert data.patch_sizes.tolist() == [64, 32, 128, 64]
    for bag, offset in enumerate([OFFSET, *[(0, 0)] * 3]):
        assert data.bags.split(data.coordinates)[bag].tolist() == corners_of(
            PLAN, data.patch_sizes[bag], offset
        )
        brightness = np.array([NORMAL, TUMOUR])[PLAN[PLAN > 0] - 1] @ [0.299, 0.587, 0.114] / 255
        np.testing.assert_allclose(data.bags[bag][:, 0], brightness, atol=0.01)
    notices = " ".join(data.notices)
    assert "64 pixels at 0.5 µm" in notices and "no resolution is stated: 'unstated.tif'." in notices
    assert "enlarged: 'coarse.svs'." in notices
    assert load(tmp_path / "all/fine.svs", patch_size=16, microns_per_pixel=1).patch_sizes.tolist() == [64]
    with pytest.raises(MimnError, match="A patch would span"):
        load(tmp_path / "all/fine.svs", microns_per_pixel=1e9)


def test_bad_slides_are_left_out_and_named(tmp_path):
    write_cohort(tmp_path, 2)
    write_pyramid(tmp_path / "blank.svs", section(0 * PLAN, 64))
    (tmp_path / "cut.svs").write_bytes((tmp_path / "s0.svs").read_bytes()[:3000])
    data = load(tmp_path, patch_size=32)
    assert (
        data.bag_ids == ["s0", "s1"]
        and "Left out: 'blank.svs'" in data.notices[0]
        and "cut" in data.notices[0]
    )
    for name, cause in (("blank", "No stained tissue"), ("cut", "OpenSlide cannot read it")):
        with pytest.raises(MimnError, match=f"^{name}.svs: {cause}"):
            load(tmp_path / f"{name}.svs", patch_size=32)


@pytest.mark.parametrize("name", ["cmu_small_region.svs", "jpeg2000.svs"])
def test_real_slides_give_their_tissue_under_any_suffix(tmp_path, name):
    import openslide

    data = load(shutil.copy(public_file(f"whole_slides/{name}"), tmp_path / "scan.tif"))
    with openslide.OpenSlide(tmp_path / "scan.tif") as slide:
        assert data.patch_sizes[0] == 224 or slide.properties["openslide.mpp-x"] != "0.499"
        small = slide.get_thumbnail(tuple(side // 8 for side in slide.dimensions))
    is_coloured, is_covered = np.asarray(small.convert("HSV"))[..., 1] > 40, np.zeros(small.size[::-1], bool)
    for x, y in (data.coordinates // 8).astype(int):
        is_covered[y : y + 28, x : x + 28] = True
    assert is_covered[is_coloured].mean() > 0.95 and is_coloured[is_covered].mean() > 0.55


def test_from_files_to_maps_that_lie_on_the_tumour_in_qupath(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cohort(tmp_path / "old", 10)
    plans = write_cohort(tmp_path / "new", 4, suffix=".scn", offset=OFFSET)
    assert main(["train", "old", "--patch-size", "32", "-o", "model.mimn"]) == 0
    assert main(["predict", "model.mimn", "new", "--heat-maps", "new/maps"]) == 0
    for name, plan in plans.items():
        tiles = json.loads((tmp_path / f"new/maps/{name}_scores.geojson").read_text())["features"]
        found = [
            each["geometry"]["coordinates"][0][0] for each in tiles if "classification" in each["properties"]
        ]
        assert found == corners_of(plan, 32, least=2)  # counted from the bounds
        with Image.open(tmp_path / f"new/maps/{name}_scores.png") as picture:
            red, green, _ = np.asarray(picture.convert("RGB"), int).reshape(-1, 3).T
        assert np.mean(red - green > 25) > 0.1  # the tissue is under it
    assert len(load("new", patch_size=32).bags) == 4


def test_models_of_pictures_and_of_slides_refuse_each_other(tmp_path):
    write_cohort(tmp_path / "slides", 4, suffix=".tif")
    write_pictures(tmp_path / "pictures", per_class=2)
    sets = {"slides": load(tmp_path / "slides", patch_size=32), "pictures": load(tmp_path / "pictures")}
    for own, other in (("slides", "pictures"), ("pictures", "slides")):
        model = TrainedModel.of(MIMNClassifier().fit(sets[own].bags, sets[own].labels), sets[own])
        with pytest.raises(MimnError, match=f"trained on (whole )?{own}"):
            model.predict(sets[other])


def test_the_wait_is_told_first_and_can_be_declined(tmp_path, monkeypatch, described):
    write_cohort(tmp_path := tmp_path / "slides", 4)
    told, clock = [], lambda: 2.0 * sum(described)
    monkeypatch.setattr(patch_features, "time", type("Clock", (), {"monotonic": clock}))
    monkeypatch.setattr(consent, "_wait_asker", lambda notice: told.append(notice))
    with pytest.raises(MimnError, match=r"Not started\. Encoding 155 patches will take about 5 minutes"):
        load(tmp_path, patch_size=32)
    assert sum(described) < 10
    monkeypatch.setattr(consent, "_wait_asker", lambda notice: True)
    with watching(lambda fraction, message: told.append(message)):
        load(tmp_path, patch_size=32)
    assert "Encoding slide 3 of 4, about 3 minutes left" in told
    monkeypatch.setattr(consent, "_wait_asker", lambda notice: pytest.fail("all is done"))
    consent._answered.clear()
    load(tmp_path, patch_size=32)


def test_what_is_done_outlasts_cancel_a_move_and_the_limit_of_the_cache(tmp_path, monkeypatch, described):
    monkeypatch.setattr(cache, "MOST_SLIDE_BYTES", 1)
    write_cohort(tmp_path / "here", 4)

    def cancel(fraction, message):
        if "slide 3" in message:
            raise Cancelled

    with watching(cancel), pytest.raises(Cancelled):
        load(tmp_path / "here", patch_size=32)
    described.clear()
    data = load(shutil.move(tmp_path / "here", tmp_path / "there"), patch_size=32)
    assert [size for size in described if size > 8] == data.bags.sizes[2:].tolist()
    write_pyramid(tmp_path / "there/s0.svs", section(PLAN, 32))
    assert load(tmp_path / "there", patch_size=32).bags.sizes[0] == np.count_nonzero(PLAN)
    assert (
        len(list(cache.FeatureCache(of_slides=True).folder.iterdir())) == 8
    )  # those of the old s0 have gone


def test_what_is_done_outlasts_a_kill(tmp_path, described):
    write_cohort(tmp_path / "slides", 4)
    script = (
        "import os, sys, mimn_engine; from mimn_engine.progress import watching\n"
        "with watching(lambda _, message: 'slide 4' in message and os._exit(9)):\n"
        "    mimn_engine.load(sys.argv[1], patch_size=32, encoder='builtin')"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "slides"]).returncode == 9
    assert load(tmp_path / "slides", patch_size=32).bags.sizes[3:].tolist() == described


def test_features_beyond_memory_are_the_same_and_follow_the_encoder(tmp_path, monkeypatch, network):
    write_cohort(tmp_path / "slides", 4)
    options = {"patch_size": 32, "encoder": write_model(tmp_path / "one")}
    held = load(tmp_path / "slides", **options)
    np.testing.assert_allclose(held.bags[0], np.tile(NORMAL, (35, 1)) / 255, atol=0.01)
    monkeypatch.setenv(SETTING, "1e-6")
    stored = load(tmp_path / "slides", **options)
    assert not isinstance(stored.bags.instances, np.ndarray) and stored.checksum() == held.checksum()
    np.testing.assert_array_equal(stored.bags[3], held.bags[3])
    network.noise = 1
    other = load(tmp_path / "slides", **options | {"encoder": write_model(tmp_path / "two", seed=1)})
    np.testing.assert_allclose(other.bags[0], held.bags[0] + 1, atol=0.01)


@pytest.fixture
def extracted(tmp_path):
    """Features of five slides, whose files are right, right, missing, damaged, and of another slide."""
    (tmp_path / "features").mkdir()
    for name in "abcde":
        corners = np.array(corners_of(PLAN, 64, OFFSET))
        write_slide(
            tmp_path / f"features/{name}.h5", np.random.default_rng(ord(name)).random((6, 3)), corners
        )
    for file in ("a.scn", "deeper/B.scn", "e.svs"):
        write_pyramid(tmp_path / "scans" / file, section(PLAN, 64), offset=OFFSET)
    (tmp_path / "scans/d.svs").write_text("lost")
    return tmp_path / "features"


def test_slide_files_are_matched_by_name_and_the_rest_is_told(extracted, tmp_path):
    data = load(extracted, slides=tmp_path / "scans")
    assert data.tissue.files == (
        str(tmp_path / "scans/a.scn"),
        str(tmp_path / "scans/deeper/B.scn"),
        "",
        "",
        "",
    )
    assert data.checksum() == load(extracted).checksum()
    for name, cause in (("c", "no slide file"), ("d", "OpenSlide cannot"), ("e", "the patches lie outside")):
        assert any(f"'{name}': {cause}" in notice for notice in data.notices)
    part = data.subset(np.array([2, 1])).followed_by(data).checked()
    assert part.tissue.files[:3] == ("", *data.tissue.files[1::-1]) and part.tissue.bounds[1, 0] == OFFSET[0]
    assert load(tmp_path).tissue.files == data.tissue.files  # they lie among the features
    for folder, cause in (
        (extracted, "None of the 0 slide files"),
        (tmp_path / "typo", "no folder"),
        (3, "path"),
    ):
        with pytest.raises(MimnError, match=cause):
            load(extracted, slides=folder)


def test_saved_work_keeps_no_paths_and_opens_without_the_slides(extracted, tmp_path):
    data = load(extracted, slides=tmp_path / "scans")
    write_document(tmp_path / "kept", "lesson", data)
    assert b"scans" not in (tmp_path / "kept").read_bytes()
    kept = read_document(tmp_path / "kept", "lesson").checked()
    assert kept.tissue is None and kept.subset(np.array([1])).appearance.bounds[0, 0] == OFFSET[0]
    source = Source(str(extracted), {"slides": str(tmp_path / "scans")})
    assert source.open_saved(data.checksum()).tissue
    shutil.rmtree(tmp_path / "scans")
    assert "No tissue is shown" in source.open_saved(data.checksum()).notices[-1]


def test_packed_slides_open_without_their_tissue(tmp_path):
    write_cohort(tmp_path / "slides", 2)
    data = load(shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "slides"), patch_size=32)
    assert data.labels.tolist() == [0, 1] and data.tissue is None and "Unpack them" in " ".join(data.notices)
