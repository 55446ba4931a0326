import shutil

import numpy as np
import pytest
from PIL import Image

from mimn_engine import MimnError, load
from mimn_engine.data.questions import NeedsChoice
from tests.data_files import WRITERS, sample, write_pictures, write_slide, write_slides

LABELS = "case_id,slide_id,label\np1,s3.tif,tumor\np1,S2.svs,normal\np2,s1,Tumor\np3,s0,normal\n"


@pytest.mark.parametrize("suffix", [".h5", ".npy", ".npz", ".csv"])
def test_slides_with_a_label_table(tmp_path, suffix):
    slides = write_slides(tmp_path, suffix)
    (tmp_path / "cohort.csv").write_text(LABELS)
    (tmp_path / f"._s0{suffix}").write_text("macOS")
    dataset = load(tmp_path)
    assert dataset.bag_ids == list(slides)
    np.testing.assert_allclose(dataset.bags.instances, np.vstack(list(slides.values())), rtol=1e-6)
    assert dataset.bags.instances.dtype == (np.float64 if suffix == ".csv" else np.float32)
    assert (dataset.class_names, dataset.labels.tolist()) == (("normal", "tumor"), [0, 1, 0, 1])
    assert dataset.groups.tolist() == ["p3", "p2", "p1", "p1"]
    assert dataset.coordinates[:5].tolist() == [[0, 0], [0, 256], [0, 512], [256, 0], [256, 256]]


def test_unmatched_names_and_wrong_coordinates_are_listed(tmp_path):
    write_slides(tmp_path / "slides", n_slides=5)
    write_slide(tmp_path / "slides" / "s1.h5", np.ones((7, 3)), np.ones((5, 2)))
    (tmp_path / "table.csv").write_text(LABELS + "p4,lost,normal\n")
    dataset = load(tmp_path / "slides", labels=str(tmp_path / "table.csv"))
    assert (len(dataset.bags), dataset.coordinates) == (4, None)
    for listed in ("'s4'", "'lost'", "s1.h5 (7 patches, 5 coordinates)"):
        assert listed in " ".join(dataset.notices)


def test_slides_without_labels_in_subfolders_and_zipped(tmp_path):
    write_slides(tmp_path / "all" / "h5_files")
    assert load(tmp_path / "all").labels is None
    assert load(tmp_path / "all" / "h5_files" / "s0.h5").coordinates.shape == (6, 2)
    write_slides(tmp_path / "sorted" / "train" / "tumour", n_slides=1)
    write_slides(tmp_path / "sorted" / "test" / "normal", n_slides=2)
    dataset = load(shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "sorted"))
    assert dataset.bag_ids == ["sorted/test/normal/s0", "sorted/test/normal/s1", "sorted/train/tumour/s0"]
    assert (dataset.class_names, dataset.labels.tolist()) == (("normal", "tumour"), [0, 0, 1])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LABELS + "p3,s0,tumor\n", "labels.csv: Row 6, column 'label' gives bag 's0' the value 'tumor'"),
        ("slide,label\na,1\nb,0\n", "No name in labels.csv matches"),
        ("slide,her2,er\ns0,1,0\ns1,0,0\ns2,1,1\ns3,0,1\n", "label_column"),
    ],
)
def test_faults_in_the_label_table(tmp_path, table, message):
    write_slides(tmp_path)
    (tmp_path / "labels.csv").write_text(table)
    with pytest.raises(MimnError, match=message):
        load(tmp_path)


def test_two_label_tables_ask(tmp_path):
    write_slides(tmp_path)
    (tmp_path / "a.csv").write_text("slide,her2,er\ns0,1,0\ns1,0,0\ns2,1,1\ns3,0,1\n")
    (tmp_path / "b.csv").write_text(LABELS)
    with pytest.raises(NeedsChoice, match="labels") as question:
        load(tmp_path)
    first = next(iter(question.value.choices.values()))
    assert load(tmp_path, label_column="er", **first).labels.tolist() == [0, 0, 1, 1]


def test_faults_in_the_slides(tmp_path):
    with pytest.raises(MimnError, match="no slides"):
        load(tmp_path)
    (tmp_path / "s0.pt").touch()
    with pytest.raises(MimnError, match=r"torch\.load"):
        load(tmp_path)
    write_slides(tmp_path)
    write_slide(tmp_path / "s2.h5", np.ones((2, 5)))
    with pytest.raises(MimnError, match=r"3 features, but not s2.h5 \(5\)"):
        load(tmp_path)
    (tmp_path / "s2.h5").write_bytes((tmp_path / "s1.h5").read_bytes()[:900])
    with pytest.raises(MimnError, match=r"s2.h5: .*cut short"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["named.csv", "arrays.npz", "arrays.h5"])
def test_a_folder_of_whole_data_sets_is_no_folder_of_slides(tmp_path, name):
    for prefix in ("train_", "test_"):
        WRITERS[name](sample(), tmp_path / (prefix + name))
    with pytest.raises(MimnError, match="several bags"):
        load(tmp_path)


def test_pictures_are_bags_of_tiles(tmp_path):
    write_pictures(tmp_path)
    (tmp_path / "normal" / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    dataset = load(tmp_path, tiles=4)
    assert (dataset.bag_ids, dataset.labels.tolist()) == (["n0", "n1", "t0", "t1"], [0, 0, 1, 1])
    assert "'broken.jpg'" in dataset.notices[0]
    image, boxes, tiles = (
        dataset.pictures.images[2],
        dataset.bags.split(dataset.pictures.boxes)[2],
        dataset.bags[2],
    )
    assert (boxes[:, 2] * boxes[:, 3]).sum() == image.shape[0] * image.shape[1] and len(boxes) == 4 * 3
    for (left, top, width, height), features in zip(boxes, tiles, strict=True):
        pixels = image[top : top + height, left : left + width] / 255
        redness = pixels[..., 0] - pixels[..., 1]
        assert features[[1, 4]] == pytest.approx([redness.mean(), redness.std()], abs=2e-3)


def test_texture_has_a_direction(tmp_path):
    Image.fromarray(np.uint8(np.tile([0, 255], (192, 96)))).save(tmp_path / "stripes.png")
    dataset = load(tmp_path / "stripes.png")
    texture = dict(zip(dataset.feature_names, dataset.bags[0][0], strict=True))
    assert (texture["fine texture across"], texture["fine texture down"]) == pytest.approx((1, 0), abs=1e-5)
    assert dataset.labels is None


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_a_turned_picture_stands_upright(tmp_path, suffix):
    pixels, exif = np.zeros((20, 40, 3), np.uint8), Image.Exif()
    pixels[:, :20], exif[0x0112] = 255, 6  # to be turned clockwise, so that the left becomes the top
    Image.fromarray(pixels).save(tmp_path / f"a{suffix}", exif=exif)
    (image,) = load(tmp_path / f"a{suffix}").pictures.images
    assert image.shape == (192, 96, 3) and image[:80].min() > 200 > 50 > image[110:].max()


def test_deep_and_transparent_pixels(tmp_path):
    Image.fromarray(np.full((8, 8), 128 * 257, np.uint16)).save(tmp_path / "a.png")
    Image.new("RGBA", (8, 8)).save(tmp_path / "b.png")
    assert [image[0, 0].tolist() for image in load(tmp_path).pictures.images] == [[128] * 3, [255] * 3]
