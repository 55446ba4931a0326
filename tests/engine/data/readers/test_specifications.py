"""Valid files in their rarer forms, and a trained model's memory of how its data was read."""

import struct
import zlib
from dataclasses import replace

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy import io

from mimn_engine import MimnError, TrainedModel, load, load_model, make_method, save_model
from mimn_engine.data.provenance import FORMAT_1_RECIPE
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.source import Source, open_data
from tests.data_files import WRITERS, assert_holds, cell_array, parts, sample, write_pictures

FRAME = sample()
CLEAN = FRAME.to_csv(index=False)


@pytest.fixture
def opened(tmp_path):
    def opened(text, name="file", codec="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(codec))
        return load(tmp_path / name, **options)

    return opened


def model_of(dataset, folder):
    save_model(
        TrainedModel.of(make_method("mimn").fit(dataset.bags, dataset.labels), dataset), folder / "m.mimn"
    )
    return load_model(folder / "m.mimn")


@pytest.mark.parametrize("name", ["flat.arff", "relational.arff"])
@pytest.mark.parametrize(
    ("separator", "ending"),
    [("\t", ""), (" ", " % it's 5%"), (" , ", "%"), (",", " {2} % weighed"), ("\t\t", "\t")],
)
def test_arff_as_weka_reads_it(tmp_path, opened, name, separator, ending):
    WRITERS[name](FRAME, tmp_path / name)
    head, data = (tmp_path / name).read_text().replace(",{2}", "").replace("@DATA", "@data").split("@data\n")
    assert_holds(
        opened(f"{head}@data % rows\n" + data.replace(",", separator).replace("\n", ending + "\n")), FRAME
    )


def test_arff_with_quoted_signs_gaps_and_categories(opened):
    header = "@relation r\n@attribute bag string\n@attribute f numeric\n@attribute c {x,y}\n"
    header += "@attribute class {0,1}\n@data\n"
    dataset = opened(header + "'5% a',1,x,0\n'5% a' ? y 0\nb c,2,x,1\nb c,3,y,1\n")
    assert (dataset.bag_ids, dataset.feature_names) == (["5% a", "b c"], ("f", "c=x", "c=y"))
    assert np.isnan(dataset.bags[0][1, 0])


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-16-be", "utf-8-sig"])
def test_text_whose_accents_look_like_control_bytes(opened, codec):
    frame = FRAME.assign(bag="Dvořák čěď ≈ " + FRAME.bag.astype(str))
    assert opened(frame.to_csv(index=False, sep="\t"), codec=codec).bag_ids[0] == "Dvořák čěď ≈ 1"


def test_text_of_variable_length_in_hdf5(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["features"], file["bag_ids"] = FRAME.iloc[:, 2:], [f"größe {bag}" for bag in FRAME.bag]
        file["labels"] = FRAME.label
    assert_holds(dataset := load(path), FRAME)
    assert dataset.bag_ids[0] == "größe 1"
    path.write_bytes(path.read_bytes().replace(b"GCOL", b"XCOL"))
    with pytest.raises(MimnError, match="damaged"):
        load(path)


def test_a_cell_array_called_bag(tmp_path):
    bags, labels = parts(FRAME)
    io.savemat(tmp_path / "a.mat", {"bag": cell_array(bags, (1, -1)), "labels": labels})
    assert_holds(load(tmp_path / "a.mat"), FRAME)


@pytest.mark.parametrize("comma", [",", ", "])
def test_the_sparse_rows_of_mill(opened, comma):
    dataset = opened("i1,a b,1,1:0.5,3:2\r\ni2,a b,1\r\ni3,c,0,4:3,\r\n".replace(",", comma))
    assert (dataset.bag_ids, dataset.labels.tolist()) == (["a b", "c"], [1, 0])
    assert dataset.bags.instances.tolist() == [[0.5, 0, 2, 0], [0, 0, 0, 0], [0, 0, 0, 3]]


@pytest.mark.parametrize("row", ["1:7 2:8", "1:7 2:8 9:5"])
def test_a_model_remembers_the_width_and_first_index(opened, tmp_path, row):
    model = model_of(opened("0 qid:a 0:1 3:1\n1 qid:b 1:2 2:3\n", "train.svm"), tmp_path)
    assert model.align(opened(f"1 qid:z {row}\n")).bags.instances.tolist() == [[0, 7, 8, 0]]
    assert opened("1 qid:z 1:7\n", first_index=0).bags.instances.tolist() == [[0, 7]]


def test_merged_cells(tmp_path):
    frame = FRAME.assign(patient=(FRAME.bag + 1) // 2, instance=FRAME.index)
    frame.set_index(["patient", "label", "bag", "instance"]).to_excel(tmp_path / "a.xlsx")
    assert_holds(dataset := load(tmp_path / "a.xlsx"), FRAME)
    assert len(set(dataset.groups)) == 6


def test_a_bag_id_that_is_written_once(loaded):
    assert_holds(loaded(FRAME.assign(bag=FRAME.bag.mask(FRAME.bag.duplicated()))), FRAME)


@pytest.mark.parametrize("header", ["bag,label,f0,f1,f2,f3", '\ufeff"Bag","Label",F0,f1, f2,f3'])
@pytest.mark.parametrize("row", [3, 35])
def test_joined_files(opened, header, row):
    lines = CLEAN.splitlines()
    assert_holds(opened("\n".join([*lines[:row], header, *lines[row:]])), FRAME)


@pytest.mark.parametrize("name", ["slide", "Probe", None])
def test_ids_with_a_point(opened, name):
    frame = FRAME.assign(bag="1." + FRAME.bag.astype(str))
    assert_holds(opened(frame.rename(columns={"bag": name}).to_csv(index=False, header=bool(name))), FRAME)


@pytest.mark.parametrize("separator", [";", "\t", ","])
def test_a_point_that_could_group_thousands_asks(opened, separator):
    text = "bag;label;area\na;1;8.560\na;1;950\nb;0;1.204\n".replace(";", separator)
    with pytest.raises(NeedsChoice, match=r"'8\.560' the point") as question:
        opened(text)
    readings = [
        opened(text, **options).bags.instances.ravel().tolist() for options in question.value.choices.values()
    ]
    assert readings == [[8.56, 950, 1.204], [8560, 950, 1204]]
    assert opened(text + f"b{separator}0{separator}0.5\n").bags.instances[0, 0] == 8.56
    assert opened("bag,label,area\na,1,8.560\na,1,9.125\nb,0,1.204\n").bags.instances[0, 0] == 8.56


@pytest.mark.parametrize("names", [("status", "cancer"), ("Category", "her2")])
def test_a_vague_name_does_not_settle_the_label(loaded, names):
    frame = FRAME.rename(columns={"label": names[1]}).assign(
        **{names[0]: np.where(FRAME.bag > 4, "done", "open")}
    )
    with pytest.raises(NeedsChoice, match="label_column"):
        loaded(frame)
    assert_holds(loaded(frame, label_column=names[1]), FRAME)
    with pytest.raises(NeedsChoice, match="label_column"):
        loaded(FRAME.drop(columns="label"), labels=frame[["bag", *names]].drop_duplicates())


@pytest.mark.parametrize(
    "pair", [("zebra", "ant"), ("ant", "zebra"), ("legit", "fraud"), ("intact", "damaged")]
)
def test_the_rarer_class_is_positive_where_words_do_not_say(loaded, pair):
    assert loaded(FRAME.assign(label=np.take(pair, FRAME.bag > 9))).class_names == pair


@pytest.mark.parametrize(
    ("dtype", "top"), [(np.uint16, 4000), (np.float32, 4000), (np.float32, 0.12), (np.int32, 1000)]
)
def test_deep_pictures_get_their_full_range_on_one_scale(tmp_path, dtype, top):
    ramp = np.tile(np.linspace(0, top, 192), (192, 1))
    for name, share in (("bright", 1), ("dim", 0.25)):
        Image.fromarray((share * ramp).astype(dtype)).save(tmp_path / f"{name}.tif")
    bright, dim = load(tmp_path).pictures.images
    assert len(np.unique(bright)) > 180 and dim.max() == pytest.approx(bright.max() / 4, abs=1)
    assert load(tmp_path, white=top / 4).pictures.images[1].max() == 255


def test_deep_colour(tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    row = b"\0" + np.array([[4095, 1000, 100]] * 4, ">u2").tobytes()
    content = chunk(b"IHDR", struct.pack(">2I5B", 4, 4, 16, 2, 0, 0, 0)) + chunk(
        b"IDAT", zlib.compress(4 * row)
    )
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + content + chunk(b"IEND", b""))
    assert load(tmp_path / "a.png").pictures.images[0][0, 0].tolist() == [255, 62, 6]


def test_every_page_is_in_the_bag_or_is_named(tmp_path):
    pages = [Image.new("L", (16, 16), shade) for shade in (0, 51, 102)] + [Image.new("L", (4, 4))]
    pages[0].save(path := tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    dataset = load(path, tiles=1, encoder="builtin")
    assert dataset.bags[0][:, 0] == pytest.approx([0, 0.2, 0.4], abs=1e-5)
    assert [dataset.pictures.images[0][top, left, 0] for left, top, *_ in dataset.pictures.boxes] == [
        0,
        51,
        102,
    ]
    assert "another size" in dataset.notices[1]
    assert len(load(path, tiles=1, pages="first").bags[0]) == 1


def test_a_model_remembers_its_tiles(tmp_path):
    write_pictures(folder := tmp_path / "all")
    model = model_of(train := load(folder, tiles=3), tmp_path)
    expected = model.predict(train).decision.tolist()
    assert model.predict(load(folder)).decision.tolist() == expected
    assert model.predict(load(folder).subset(np.array([2]))).decision == pytest.approx(expected[2:3])
    assert (
        Source(str(folder)).open(model.feature_names, model.recipe).bags.n_instances == train.bags.n_instances
    )
    changed = replace(data := load(folder), bags=data.bags.with_instances(2 * data.bags.instances))
    for kept in (load(folder, tiles=5), changed):
        aligned = model.align(kept)
        assert aligned.checksum() == kept.checksum() and "tiles=3" in aligned.notices[-1]


def test_a_model_remembers_what_is_white(tmp_path):
    for name, shade in (("all/normal/1", 900), ("all/tumour/1", 4000), ("new", 900)):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.full((8, 8), shade, np.uint16)).save(tmp_path / f"{name}.tif")
    model = model_of(load(tmp_path / "all"), tmp_path)
    assert model.predict_labels(load(tmp_path / "new.tif")) == ["normal"]


def test_a_path_wins_over_a_generator_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert open_data("gaussian")[0].is_generated
    (tmp_path / "gaussian").write_text(CLEAN)
    assert_holds(open_data("gaussian")[1], FRAME)
    assert Source("gaussian").is_generated  # as the window's list and saved lessons name it


def test_data_that_was_saved_in_format_1_is_found_again(tmp_path):
    frame = sample(n_bags=30).assign(label=lambda rows: np.take(["ant", "bee"], rows.bag > 9))
    frame.insert(4, "copy", 1 * (frame.bag > 9))
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    then = load(path, roles={"copy": "feature"}, positive_class="bee").checksum()
    assert load(path).checksum() != then == Source(str(path)).open_saved(then).checksum()
    assert Source(str(path)).open_saved("another") is None


def test_saved_data_that_is_a_question_now_is_found_again(tmp_path):
    FRAME.rename(columns={"label": "status"}).assign(flag=FRAME.bag // 7).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    then = load(path, label_column="status").checksum()
    assert Source(str(path)).open_saved(then).labels.tolist() == parts(FRAME)[1].tolist()


@pytest.mark.parametrize(("kind", "factor"), [(np.uint16, 257), (np.float32, 1), (np.float32, 1 / 255)])
def test_a_format_1_model_sees_deep_pictures_cut_to_eight_bits_as_it_did(tmp_path, kind, factor):
    for number, pixels in enumerate(np.random.default_rng(0).integers(100, size=(4, 30, 24))):
        for name, values in (("plain", pixels.astype(np.uint8)), ("deep", (pixels * factor).astype(kind))):
            (folder := tmp_path / name / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(values).save(folder / f"p{number}.tif")
    plain = load(tmp_path / "plain")
    model = TrainedModel.of(make_method("mean-lda").fit(plain.bags, plain.labels), plain)
    seen = replace(model, recipe=FORMAT_1_RECIPE).align(load(tmp_path / "deep"))
    np.testing.assert_array_equal(seen.bags.instances, plain.bags.instances)
    assert Source(str(tmp_path / "deep")).open_saved(plain.checksum()) is not None
