"""Choosing, agreeing, caching and remembering, with a stand-in for the network."""

import contextlib
import io
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import MimnError, TrainedModel, load, load_model, make_method, save_model
from mimn_engine.cli import main
from mimn_engine.data.options import PICTURE_ENCODER
from mimn_engine.data.provenance import Origin
from mimn_engine.data.readers.encoders import cache, picture_encoder
from mimn_engine.data.readers.encoders.colour_scale import IMAGENET, stated_colour_scale
from mimn_engine.data.readers.encoders.model_files import CONFIG, INDEX, PICTURES, PROCESSOR_FILES, ModelFiles
from mimn_engine.data.readers.encoders.picture_encoder import PictureEncoder
from mimn_engine.data.source import Source
from mimn_engine.extras import how_to_add
from mimn_engine.progress import Cancelled, watching
from tests.data_files import write_pictures
from tests.encoders import write_model
from tests.mutation import MUTATIONS, damaged, edited

PREPROCESSING = PROCESSOR_FILES[0]
HALVES = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}


@pytest.fixture
def pictures(tmp_path):
    write_pictures(tmp_path / "pictures", per_class=3)
    return tmp_path / "pictures"


def saved_model(data, folder):
    save_model(TrainedModel.of(make_method("mean-lda").fit(data.bags, data.labels), data), folder / "m.mimn")
    return load_model(folder / "m.mimn")


def test_without_the_extra_the_twelve_features_come_with_the_command(pictures):
    data = load(pictures)
    assert data.bags.n_features == 12 and data.notices[-1].endswith(how_to_add("pictures"))
    assert not load(pictures, encoder="builtin").notices
    with pytest.raises(MimnError) as refusal:
        load(pictures, encoder=PICTURE_ENCODER)
    assert str(refusal.value).endswith(how_to_add("pictures"))


def test_python_downloads_only_what_is_named(pictures, network):
    assert load(pictures).bags.n_features == 12
    with pytest.raises(MimnError, match="was not downloaded from hub"):
        Source(str(pictures), {"encoder": "some/one"}).open()  # as from a workspace or a lesson
    assert not network.downloads
    named = load(pictures, encoder=PICTURE_ENCODER)
    assert load(pictures).checksum() == named.checksum() and network.downloads == [PICTURE_ENCODER]
    assert named.bags.sizes.tolist() == [16 * 12] * 6


@pytest.mark.parametrize(
    ("flags", "typed", "on_terminal", "agreed"),
    [
        ([], "y\n", True, True),
        ([], "\n", True, False),
        ([], "y\n", False, False),
        (["--download"], "", False, True),
        (["--no-download"], "y\n", True, False),
    ],
)
def test_the_command_line_asks(
    pictures, network, tmp_path, monkeypatch, capsys, flags, typed, on_terminal, agreed
):
    saved_model(load(pictures, encoder="some/one"), tmp_path)
    network.downloads.clear()
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: on_terminal)
    status = main(["predict", str(tmp_path / "m.mimn"), str(pictures), *flags])
    assert (status, network.downloads) == ((0, ["some/one"]) if agreed else (1, []))
    said = capsys.readouterr().err
    assert ("some/one from hub.example?" in said) == (on_terminal and not flags)
    assert ("--download" in said) != agreed


def test_a_model_reads_new_pictures_with_its_encoder(pictures, network, tmp_path, monkeypatch):
    model = saved_model(train := load(pictures, encoder="some/one", tiles=4), tmp_path)
    monkeypatch.setattr(picture_encoder, "_DEPTHS", (1.0,))  # as a later version might
    aligned = model.align(load(pictures))
    assert aligned.recipe == train.recipe and aligned.checksum() == train.checksum()
    network.downloads.clear()
    with pytest.raises(MimnError, match="was not downloaded"):
        model.predict(load(pictures))
    with pytest.raises(MimnError, match="encoder='some/one', and this with 'builtin'"):
        model.predict(load(pictures, encoder="builtin"))


def test_a_model_knows_its_weights_wherever_they_are(pictures, network, tmp_path):
    model = saved_model(train := load(pictures, encoder=write_model(tmp_path / "first")), tmp_path)
    moved = model.align(load(pictures, encoder=shutil.copytree(tmp_path / "first", tmp_path / "second")))
    assert moved.checksum() == train.checksum() and moved.notices == train.notices
    write_model(tmp_path / "first", seed=1)
    for options in ({}, {"encoder": tmp_path / "first"}):
        with pytest.raises(MimnError, match="not those that the model was trained with"):
            model.predict(load(pictures, **options))


def with_settings(folder, **settings):
    (write_model(folder) / PREPROCESSING).write_text(json.dumps(settings))
    return folder


def about_colours(data):
    return " ".join(notice for notice in data.notices if "ImageNet" in notice)


@pytest.mark.parametrize(
    ("settings", "mean", "spread"),
    [
        (HALVES | {"do_normalize": True, "rescale_factor": 1 / 255}, 0.5, 0.5),
        (HALVES | {"do_normalize": False}, 0, 1),
        ({"image_mean": 51, "image_std": 102, "do_rescale": False}, 0.2, 0.4),
        ({"image_mean": 1, "image_std": 1, "rescale_factor": 2 / 255}, 0.5, 0.5),
    ],
)
def test_colours_are_scaled_as_the_encoder_states(network, tmp_path, settings, mean, spread):
    for _ in range(2):
        assert stated_colour_scale(with_settings(tmp_path, **settings), "it") == ((mean,) * 3, (spread,) * 3)
    assert network.settings_read == 1


def test_imagenets_colours_come_with_a_notice_and_other_colours_with_other_features(
    pictures, network, tmp_path
):
    for folder in (write_model(tmp_path / "bare"), with_settings(tmp_path / "model", size=224)):
        assert "states no mean" in about_colours(unstated := load(pictures, encoder=folder))
    stated = load(pictures, encoder=with_settings(tmp_path / "model", **HALVES))
    assert not about_colours(stated) and stated.checksum() != unstated.checksum() and network.encoded == 12


def test_a_model_keeps_imagenets_colours_and_refuses_any_other_change(pictures, network, tmp_path):
    folder = write_model(tmp_path / "model")
    model = saved_model(train := load(pictures, encoder=folder), tmp_path)
    aligned = model.align(own := load(pictures, encoder=with_settings(folder, **HALVES)))
    assert aligned.checksum() == train.checksum() and "Train it again" in about_colours(aligned)
    model = saved_model(own, tmp_path)
    assert not about_colours(model.align(load(pictures)))
    with_settings(folder, image_mean=0.5, image_std=0.25)
    with pytest.raises(MimnError, match="settings of the encoder"):
        model.predict(load(pictures))


@pytest.mark.parametrize(
    ("settings", "identity", "key"),
    [({}, "4cb035b57f03", "b73c29e89f86"), (HALVES, "4974b8b38aef", "546dcd7bcc78")],
)
def test_saved_work_knows_an_encoder_and_its_features_as_in_the_first_release(
    network, tmp_path, settings, identity, key
):
    files = ModelFiles.read(with_settings(tmp_path, **settings), "it", PICTURES)
    colours = stated_colour_scale(tmp_path, "it") or IMAGENET
    assert files.identity(colours.to_bytes()).startswith(identity)
    picture = np.zeros((4, 4, 3), np.uint8), (2, 2)
    assert PictureEncoder(files, colours, (0.5,), 448)._key(*picture).startswith(key)


def test_what_was_saved_before_encoders_keeps_the_twelve_features(pictures, network, tmp_path):
    plain = load(pictures)
    model = saved_model(replace(plain, origin=Origin({"tiles": 8, "pages": "all"})), tmp_path)
    network.downloads.append(write_model(network.folder / PICTURE_ENCODER) and PICTURE_ENCODER)
    assert Source(str(pictures)).open_saved(plain.checksum()) is not None and not network.encoded
    assert model.align(encoded := load(pictures)).checksum() == plain.checksum() != encoded.checksum()
    assert Source(str(pictures)).open_saved(encoded.checksum()) is not None


def test_another_machines_rounding_is_the_same_data_but_an_edit_is_not(pictures, network):
    here = load(pictures, encoder="some/one")
    shutil.rmtree(cache.FeatureCache().folder)
    network.noise = 0.002
    there = load(pictures, encoder="some/one")
    assert here.checksum() == there.checksum() and (here.bags.instances != there.bags.instances).any()
    there.bags.instances[0, 0] += 1
    assert here.checksum() != there.checksum()


def test_the_cache_goes_by_content_and_survives_cancel(pictures, network, tmp_path):
    def cancel(fraction, message):
        if message == "Encoding picture 3 of 6":
            raise Cancelled

    with pytest.raises(Cancelled), watching(cancel):
        load(pictures, encoder="some/one")
    assert network.encoded == 2
    data = load(pictures, encoder="some/one")
    copy = load(shutil.copytree(pictures, tmp_path / "copy"), encoder="some/one")
    assert network.encoded == 6 and np.array_equal(copy.bags.instances, data.bags.instances)
    for file, kept in zip(cache.FeatureCache().folder.iterdir(), (0, 30, 200), strict=False):
        file.write_bytes(file.read_bytes()[:kept])
    assert np.array_equal(load(pictures, encoder="some/one").bags.instances, data.bags.instances)
    assert network.encoded == 9
    load(pictures, encoder="some/one", tiles=4)
    load(pictures, encoder=write_model(tmp_path / "other", seed=1))
    assert network.encoded == 21


def test_the_cache_drops_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 3.5 * 8128)
    kept = cache.FeatureCache()
    for key in "abcde":
        kept.put(key, np.ones((10, 100)))
        for file in kept.folder.iterdir():  # the clock may be too coarse
            cache.os.utime(file, (0, file.stat().st_mtime - 10))
        assert kept.get("a") is not None
    assert sorted(file.stem for file in kept.folder.iterdir()) == ["a", "d", "e"]


def test_pictures_are_read_without_a_cache(pictures, network, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    assert len(load(pictures, encoder="some/one").bags) == 6


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", '{"model_type": "bert"}', "no picture encoder .* 'bert'"),
        ("config.json", None, "no picture encoder"),
        ("config.json", "[1", "damaged"),
        ("config.json", '{"model_type": "vit", "patch_size": 0}', "damaged"),
        ("model.safetensors", None, "no weights as safetensors"),
        ("model.safetensors", "x" * 50, "damaged"),
        ("preprocessor_config.json", '{"image_mean": 0, "image_std": [1, 2]}', "damaged"),
        ("preprocessor_config.json", '{"image_mean": 0, "image_std": 0}', "damaged"),
    ],
)
def test_a_folder_that_is_no_encoder_is_refused(pictures, network, tmp_path, file, content, message):
    folder = write_model(tmp_path / "model")
    (folder / file).write_text(content) if content else (folder / file).unlink()
    with pytest.raises(MimnError, match=message):
        load(pictures, encoder=folder)


@pytest.mark.parametrize("name", ["", 3, "a\0b", "/no/such/folder"])
def test_a_wrong_name_is_refused(pictures, network, name):
    with pytest.raises(MimnError, match=r"encoder must be|no folder"):
        load(pictures, encoder=name)


def test_nothing_in_a_folder_can_call_for_code_or_pickles(tmp_path):
    calls = {
        "auto_map": {},
        "_attn_implementation": "some/kernel",
        "transformers_weights": "adapter_model.bin",
    }
    folder = write_model(tmp_path / "model", **calls)
    assert json.loads(ModelFiles.read(folder, "it", PICTURES).config).keys().isdisjoint(calls)
    (folder / "model.safetensors").rename(folder / "part.bin")
    (folder / "model.safetensors.index.json").write_text('{"weight_map": {"w": "part.bin"}}')
    with pytest.raises(MimnError, match="other files than safetensors"):
        ModelFiles.read(folder, "it", PICTURES)


def test_only_an_encoder_imports_torch(pictures):
    script = (
        f"import sys, mimn_engine as m; data = m.load({str(pictures)!r}, tiles=2);"
        "from mimn_engine.dissimilarity.transport import transport_plan; transport_plan(data.bags[0]);"
        "sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_damaged_cache_never_changes_the_features(pictures, network, tmp_path):
    folder = write_model(tmp_path / "model")
    expected = load(pictures, encoder=str(folder), tiles=4).bags.instances
    for seed in range(MUTATIONS // 5):
        for at, file in enumerate(sorted(cache.FeatureCache().folder.iterdir())):
            file.write_bytes(damaged(file.read_bytes(), np.random.default_rng([seed, at])))
        np.testing.assert_array_equal(load(pictures, encoder=str(folder), tiles=4).bags.instances, expected)


@pytest.mark.parametrize("name", [CONFIG, PREPROCESSING, INDEX, "part.safetensors"])
def test_a_damaged_folder_is_read_or_refused(network, tmp_path, name):
    write_model(tmp_path, vision_config={"patch_size": 14, "hidden_size": 8})
    (tmp_path / "model.safetensors").rename(tmp_path / "part.safetensors")
    (tmp_path / INDEX).write_text(json.dumps({"weight_map": {"w": "part.safetensors"}}))
    (tmp_path / PREPROCESSING).write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.2] * 3}))
    content, has_header = (tmp_path / name).read_bytes(), name.startswith("part")
    document, rest = (content[8:-256], content[-256:]) if has_header else (content, b"")
    for seed in range(4 * MUTATIONS):
        text = json.dumps(edited(json.loads(document), rng := np.random.default_rng(seed))).encode()
        whole = len(text).to_bytes(8, "little") * has_header + text + rest
        (tmp_path / name).write_bytes(whole if seed % 2 else damaged(content, rng))
        with contextlib.suppress(MimnError):
            files = ModelFiles.read(tmp_path, "damaged", PICTURES)
            colours = stated_colour_scale(tmp_path, "damaged") or IMAGENET
            assert files.identity(colours.to_bytes()) and files.patch > 0
            assert np.isfinite(np.float32(colours)).all(), seed
