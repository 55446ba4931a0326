"""With the pictures extra: the Hub's client, each architecture, and the real default model."""

import json
import os

import numpy as np
import psutil
import pytest
from PIL import Image, ImageDraw

from mimn_engine import MIMNClassifier, MimnError, TrainedModel, load
from mimn_engine.data.options import PICTURE_ENCODER
from mimn_engine.data.readers.encoders import choice, worker
from mimn_engine.data.readers.encoders.colour_scale import IMAGENET, stated_colour_scale
from mimn_engine.data.readers.encoders.model_files import (
    CONVOLUTIONAL,
    PICTURES,
    PROCESSOR_FILES,
    TRANSFORMERS,
    ModelFiles,
)
from mimn_engine.extras import has_extra
from mimn_engine.progress import Cancelled, watching
from tests.data_files import write_pictures
from tests.encoders import Hub, StandIn, write_model
from tests.optional import need_the_extra

if has_extra("pictures"):
    import huggingface_hub.constants  # noqa: F401  (it finds the user's downloads before a test hides them)

SMALL = {"hidden_size": 32, "num_hidden_layers": 8, "num_attention_heads": 2, "intermediate_size": 32}
STAGES = {"hidden_sizes": [16, 16, 16, 16], "depths": [1, 1, 1, 1], "groups_width": 4}


@pytest.fixture(autouse=True)
def with_the_extra(monkeypatch, as_without_an_encoder):
    need_the_extra()
    monkeypatch.setattr(choice, "has_extra", has_extra)


@pytest.fixture
def pictures(tmp_path):
    write_pictures(tmp_path / "pictures", per_class=1)
    return tmp_path / "pictures"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    StandIn(monkeypatch, tmp_path, with_hub=False)
    yield (server := Hub(monkeypatch, tmp_path))
    server.close()


def random_model(kind, folder, **saving):
    import torch
    import transformers

    torch.manual_seed(0)
    settings = STAGES if kind in CONVOLUTIONAL else SMALL | {"patch_size": 16}
    if kind in ("clip", "siglip"):
        settings = {"vision_config": settings, "text_config": SMALL}
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **settings))
    model.save_pretrained(folder, **saving)
    return folder


@pytest.mark.parametrize("gives_codes", [True, False], ids=["the Hub", "a plain mirror"])
@pytest.mark.parametrize("has_settings", [True, False], ids=["with settings", "without"])
def test_a_download_takes_safetensors_only_and_happens_once(hub, pictures, gives_codes, has_settings):
    folder, hub.gives_codes = write_model(hub.folder / "some/one"), gives_codes
    if has_settings:
        (folder / "preprocessor_config.json").write_text("{}")
    for name in ("pytorch_model.bin", "modeling.py"):
        (folder / name).write_text("never fetched")
    load(pictures, encoder="some/one")
    assert set(hub.asked) == {"config.json", *PROCESSOR_FILES, "model.safetensors"}
    hub.asked.clear()
    load(pictures, encoder="some/one")
    assert not hub.asked


def test_what_the_hub_cannot_give_is_explained(hub, pictures):
    write_model(hub.folder / "some/text", model_type="bert")
    for name, message in (("some/text", "no picture encoder"), ("no/one", "no such model")):
        with pytest.raises(MimnError, match=message):
            load(pictures, encoder=name)
    assert "model.safetensors" not in hub.asked
    (write_model(hub.folder / "some/pickle") / "model.safetensors").unlink()
    with pytest.raises(MimnError, match="no weights as safetensors"):
        load(pictures, encoder="some/pickle")


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        ((401, "GatedRepo"), "is gated.*hf auth login"),
        ((403, "GatedRepo"), "is gated"),
        ((401, "RepoNotFound"), "no such model"),
        ((404, None), "no such model"),
        ((400, None), "the server answered 400"),
    ],
)
def test_a_refusal_is_named(hub, pictures, refusal, message):
    hub.refusal = refusal
    with pytest.raises(MimnError, match=message):
        load(pictures, encoder="some/one")


def test_offline_mode_is_named_and_opens_earlier_downloads(hub, pictures, monkeypatch):
    for name in ("some/one", "some/other"):
        write_model(hub.folder / name)
    load(pictures, encoder="some/one")
    hub.asked.clear()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert len(load(pictures, encoder="some/one").bags) == 2
    with pytest.raises(MimnError, match=r"offline mode is on\. Unset HF_HUB_OFFLINE"):
        load(pictures, encoder="some/other")
    assert not hub.asked


@pytest.mark.parametrize("file", PROCESSOR_FILES)
def test_an_earlier_download_is_completed_only_if_it_lacks_the_colours(hub, file):
    from huggingface_hub import hf_hub_download

    (write_model(hub.folder / "some/one") / file).write_text("{}")
    for each in ("config.json", "model.safetensors"):
        hf_hub_download("some/one", each)
    assert choice.hub.find_locally("some/one", PICTURES) is None
    hf_hub_download("some/one", file)
    assert (choice.hub.find_locally("some/one", PICTURES) / file).exists()


@pytest.mark.parametrize("kind", ["CLIP", "Siglip"])
def test_colours_are_those_of_the_processor_that_transformers_saved(kind, tmp_path):
    import transformers
    from tokenizers import Tokenizer, models

    own = getattr(transformers, f"{kind}ImageProcessor")()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()))
    getattr(transformers, f"{kind}Processor")(own, tokenizer).save_pretrained(tmp_path / "with text")
    own.save_pretrained(tmp_path / "alone")
    assert not (tmp_path / "with text/preprocessor_config.json").exists()
    grey = own(Image.new("RGB", (8, 8), (51, 51, 51)), return_tensors="np").pixel_values[0, :, 0, 0]
    for folder in ("with text", "alone"):
        mean, spread = stated_colour_scale(tmp_path / folder, kind)
        np.testing.assert_allclose((0.2 - np.array(mean)) / spread, grey, atol=1e-6)


def test_colours_need_no_torchvision_and_damaged_ones_are_refused(tmp_path):
    settings = {"image_processor_type": "DINOv3ViTImageProcessor", "image_mean": 0.25, "image_std": 0.5}
    (file := tmp_path / "processor_config.json").write_text(json.dumps({"image_processor": settings}))
    assert stated_colour_scale(tmp_path, "it") == ((0.25,) * 3, (0.5,) * 3)
    file.write_text('{"processor_class": "CLIPProcessor"}')
    assert stated_colour_scale(tmp_path, "it") is None
    file.write_text('{"image_processor": {')
    with pytest.raises(MimnError, match="Get it again"):
        stated_colour_scale(tmp_path, "it")


def test_the_network_sees_the_stated_colours(tmp_path, pictures):
    before = load(pictures, encoder=(folder := random_model("clip", tmp_path / "clip")), tiles=2)
    found = []
    for mean, spread in (IMAGENET, (0.5, 0.5)):
        settings = {"image_processor": {"image_mean": mean, "image_std": spread}}
        (folder / "processor_config.json").write_text(json.dumps(settings))
        found.append(load(pictures, encoder=folder, tiles=2).bags.instances)
    assert [np.allclose(each, before.bags.instances, atol=0.01) for each in found] == [True, False]


def test_a_hanging_download_can_be_cancelled(hub, pictures):
    def cancel(fraction, message):
        if message.startswith("Downloading some/one") and hub.asked.count("model.safetensors") > 1:
            raise Cancelled

    write_model(hub.folder / "some/one")
    hub.flowing.clear()
    with pytest.raises(Cancelled), watching(cancel):
        load(pictures, encoder="some/one")
    hub.flowing.set()
    assert len(load(pictures, encoder="some/one").bags) == 2


@pytest.mark.parametrize("kind", TRANSFORMERS | CONVOLUTIONAL)
def test_a_spot_changes_its_own_tile_most(kind, tmp_path):
    from mimn_engine.data.readers.encoders.picture_network import encode

    files = ModelFiles.read(random_model(kind, tmp_path), kind, PICTURES)
    plain = np.random.default_rng(0).integers(100, 156, (90, 150, 3), np.uint8)
    before = encode(files, IMAGENET, (0.5, 0.75), plain, (3, 5), 4).astype(float)
    for down, across in ((0, 0), (1, 3), (2, 4)):
        spotted = plain.copy()
        spotted[30 * down + 5 : 30 * down + 25, 30 * across + 5 : 30 * across + 25] = 255, 0, 0
        change = np.square(encode(files, IMAGENET, (0.5, 0.75), spotted, (3, 5), 4) - before).sum(axis=1)
        assert change.argmax() == 5 * down + across


@pytest.mark.parametrize("kind", TRANSFORMERS | CONVOLUTIONAL)
def test_a_slides_patch_is_the_summary_of_the_last_layer(kind, tmp_path):
    import torch
    import transformers

    from mimn_engine.data.readers.encoders.patch_network import encode

    files = ModelFiles.read(random_model(kind, tmp_path), kind, PICTURES)
    patches = np.random.default_rng(0).integers(0, 256, (2, 224, 224, 3), np.uint8)
    pixels = torch.tensor((patches / 255 - IMAGENET.mean) / IMAGENET.spread).float().permute(0, 3, 1, 2)
    state = getattr(transformers, files.architecture).from_pretrained(tmp_path)(pixels).last_hidden_state
    expected = (
        state.mean((2, 3)) if kind in CONVOLUTIONAL else state.mean(1) if "siglip" in kind else state[:, 0]
    )
    np.testing.assert_allclose(encode(files, IMAGENET, patches), expected.detach(), atol=0.01, rtol=0.01)


def test_weights_are_the_same_in_parts_and_are_never_made_up(tmp_path, pictures):
    whole, parts = (
        random_model("vit", tmp_path / "a"),
        random_model("vit", tmp_path / "b", max_shard_size="50KB"),
    )
    assert len(list(parts.glob("*.safetensors"))) > 1
    assert (
        ModelFiles.read(whole, "", PICTURES).fingerprint == ModelFiles.read(parts, "", PICTURES).fingerprint
    )
    assert load(pictures, encoder=parts).bags.n_features == 96
    with pytest.raises(MimnError, match="its weights lack"):
        load(pictures, encoder=write_model(tmp_path / "c", **SMALL))


def test_a_gpu_that_fails_gives_way_to_the_cpu(tmp_path, monkeypatch):
    from mimn_engine.data.readers.encoders import picture_network as network
    from mimn_engine.data.readers.encoders import torch_models

    arguments = (
        ModelFiles.read(random_model("vit", tmp_path), "", PICTURES),
        IMAGENET,
        (0.5,),
        np.ones((8, 8, 3), np.uint8),
        (2, 2),
        1,
    )
    expected = network.encode(*arguments)
    network._loaded.cache_clear()
    monkeypatch.setattr(torch_models, "best_device", lambda: "mps")
    assert np.allclose(network.encode(*arguments), expected, atol=0.01)


def test_cancel_ends_the_workers_process(tmp_path, pictures):
    found = []

    def cancel(fraction, message):
        if worker._process._turn.locked():
            found.extend(worker._process._executor._processes)
            raise Cancelled

    with pytest.raises(Cancelled), watching(cancel):
        load(pictures, encoder=write_model(tmp_path / "model"), tiles=64)
    assert found and not any(map(psutil.pid_exists, found))


def test_the_real_model_finds_a_shape_that_has_no_colour_of_its_own(tmp_path):
    """Each picture has three discs or two and a cross, of the same grey."""
    rng, crosses = np.random.default_rng(0), {}
    for number in range(16):
        image = Image.fromarray(rng.integers(100, 140, (80, 320, 3), np.uint8))
        draw, kind = ImageDraw.Draw(image), ("clean", "damaged")[number % 2]
        for at, x in enumerate(rng.permutation([50, 160, 270]) + rng.integers(-20, 20, 3)):
            if at == 0 and kind == "damaged":
                crosses[str(number)] = x
                (
                    draw.line([x - 14, 26, x + 14, 54], "white", 7),
                    draw.line([x - 14, 54, x + 14, 26], "white", 7),
                )
            else:
                draw.circle((x, 40), 13, "white")
        os.makedirs(folder := tmp_path / ("new" if number >= 10 else "known") / kind, exist_ok=True)  # noqa: PTH103
        image.save(folder / f"{number}.png")
    data = load(tmp_path / "known", encoder=PICTURE_ENCODER)
    assert data.bags[0].shape == (4 * 16, 1152)
    model = TrainedModel.of(MIMNClassifier().fit(data.bags, data.labels), data)
    new = model.align(load(tmp_path / "new"))
    prediction = model.predict(new)
    assert prediction.decision[new.labels == 1].min() > prediction.decision[new.labels == 0].max()
    for name, scores, boxes in zip(
        new.bag_ids,
        new.bags.split(prediction.instance_scores),
        new.bags.split(new.pictures.boxes),
        strict=True,
    ):
        left, _, width, _ = boxes[scores.argmax()] * 320 / new.pictures.images[0].shape[1]
        assert name not in crosses or abs(left + width / 2 - crosses[name]) < 25
