"""Encoders in timm's format. Those that run one need the timm extra, which `.ci/run` does not install."""

import json

import numpy as np
import pytest

from mimn_engine import MimnError, load
from mimn_engine.data.readers.encoders import model_files
from mimn_engine.data.readers.encoders.colour_scale import IMAGENET, timm_colour_scale
from mimn_engine.data.readers.encoders.model_files import PICTURES, ModelFiles
from mimn_engine.extras import has_extra, how_to_add
from tests.data_files import write_pictures
from tests.encoders import write_model

needs_timm = pytest.mark.skipif(not has_extra("timm"), reason=how_to_add("timm"))
TINY = {"embed_dim": 32, "depth": 4, "num_heads": 2}
# The architecture, the settings that its file states, and whether it is built as Virchow's card says.
MODELS = {
    "resnet": ("resnet10t", {}, False),
    "vit": ("vit_tiny_patch16_224", TINY, False),
    "swin": (
        "swin_tiny_patch4_window7_224",
        {"embed_dim": 12, "depths": [1] * 4, "num_heads": [1] * 4},
        False,
    ),
    "unstated": ("vit_huge_patch14_224", TINY | {"reg_tokens": 4, "global_pool": ""}, True),
}


def saved_model(kind, folder):
    """The model as its maker builds it, and its files."""
    import timm
    import torch
    from safetensors.torch import save_file

    name, stated, has_more = MODELS[kind]
    more = {"init_values": 0.5, "mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU}
    torch.manual_seed(0)
    model = timm.create_model(name, **stated, **(more if has_more else {})).eval()
    for weights in model.parameters():  # a new ResNet's blocks are switched off
        weights.data += 0.02 * torch.randn_like(weights)
    save_file(model.state_dict(), folder / "model.safetensors")
    config = {"architecture": name, "model_args": stated, "pretrained_cfg": {"input_size": [3, 224, 224]}}
    (folder / "config.json").write_text(json.dumps(config))
    return model, ModelFiles.read(folder, kind, PICTURES)


def test_its_files_give_the_colours_and_nothing_that_opens_another_file(tmp_path, monkeypatch, network):
    write_pictures(tmp_path / "pictures", per_class=1)
    settings = {"depth": 2, "pretrained": True, "pretrained_cfg_overlay": {"file": "a.pt"}}
    trained = {"mean": [0.7, 0.6, 0.7], "std": [0.2, 0.2, 0.1], "file": "a.pt"}
    folder = write_model(
        tmp_path / "model",
        model_type=None,
        architecture="vit_giant_patch14_224",
        model_args=settings,
        pretrained_cfg=trained,
    )
    monkeypatch.setattr(model_files, "has_extra", lambda extra: False)
    with pytest.raises(MimnError, match="Add the timm extra with"):
        load(tmp_path / "pictures", encoder=folder)
    monkeypatch.setattr(model_files, "has_extra", lambda extra: True)
    files = ModelFiles.read(folder, "it", PICTURES)
    assert files.patch == 14 and json.loads(files.config)["model_args"] == {"depth": 2}
    assert "a.pt" not in files.config
    np.testing.assert_allclose(timm_colour_scale(files, "it"), [trained["mean"], trained["std"]])
    assert "ImageNet" not in " ".join(load(tmp_path / "pictures", encoder=folder).notices)


@needs_timm
@pytest.mark.parametrize("kind", MODELS)
def test_a_patch_has_the_features_that_timm_gives(kind, tmp_path):
    import torch

    from mimn_engine.data.readers.encoders.patch_network import encode

    model, files = saved_model(kind, tmp_path)
    patches = np.random.default_rng(0).integers(0, 256, (2, 224, 224, 3), np.uint8)
    pixels = torch.tensor((patches / 255 - IMAGENET.mean) / IMAGENET.spread).float().permute(0, 3, 1, 2)
    expected = model.forward_head(model.forward_features(pixels), pre_logits=True).detach()
    expected = expected[:, 0] if expected.ndim == 3 else expected
    np.testing.assert_allclose(encode(files, IMAGENET, patches), expected, atol=0.005, rtol=0.005)
    assert encode(files, IMAGENET, patches[:, :100, :100]).shape == expected.shape


@needs_timm
@pytest.mark.parametrize("kind", MODELS)
def test_a_spot_changes_its_own_tile_most(kind, tmp_path):
    from mimn_engine.data.readers.encoders.picture_network import encode

    files = saved_model(kind, tmp_path)[1]
    plain = np.random.default_rng(0).integers(100, 156, (90, 150, 3), np.uint8)
    before = encode(files, IMAGENET, (0.25, 0.5), plain, (3, 5), 4).astype(float)
    plain[35:55, 95:115] = 255, 0, 0
    change = np.square(encode(files, IMAGENET, (0.25, 0.5), plain, (3, 5), 4) - before).sum(axis=1)
    assert change.argmax() == 5 + 3


@needs_timm
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_args": TINY | {"depth": 3}}, "blocks.3.* does not suit"),
        ({"model_args": TINY | {"depth": 5}}, "blocks.4.* does not suit"),
        ({"architecture": "hf-hub:some/one"}, "does not know its architecture"),
    ],
)
def test_weights_are_never_dropped_or_made_up(tmp_path, change, cause):
    from mimn_engine.data.readers.encoders.patch_network import encode

    saved_model("vit", tmp_path)
    file = tmp_path / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(ValueError, match=cause):
        encode(ModelFiles.read(tmp_path, "it", PICTURES), IMAGENET, np.zeros((1, 32, 32, 3), np.uint8))
