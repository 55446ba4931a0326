"""A pretrained network in timm's format. This runs in the worker's process."""

import json
import math
from functools import lru_cache
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch.nn import functional

from mimn_engine.data.readers.encoders.model_files import ModelFiles, weight_files
from mimn_engine.data.readers.encoders.torch_models import on_best_device, outputs_of

_OF_ANY_SIZE = ("timm.models.vision_transformer", "timm.models.eva")  # if told so


def hidden_states(files: ModelFiles, depths: tuple[float, ...], pixels: Any) -> list[Any]:
    """At these shares of the network's depth, pictures × channels × height × width."""
    model = _loaded(files)
    n_layers = len(model.feature_info)
    if not hasattr(model, "forward_intermediates"):
        raise ValueError("it does not give its layers, so it suits whole slides only")
    layers = sorted({math.ceil(share * n_layers) - 1 for share in depths})
    return outputs_of(
        model, _sized(model, pixels), method="forward_intermediates", indices=layers, intermediates_only=True
    )


def last_state(files: ModelFiles, pixels: Any) -> Any:
    """What the network gives without its classifier."""
    model = _loaded(files)
    return outputs_of(model, _sized(model, pixels))


def _sized(model: Any, pixels: Any) -> Any:
    """Some networks, such as Swin, take only the size that they were trained on."""
    if getattr(model, "dynamic_img_size", False) or not model.pretrained_cfg.get("fixed_input_size"):
        return pixels
    return functional.interpolate(
        pixels, model.pretrained_cfg["input_size"][1:], mode="bicubic", antialias=True
    )


@lru_cache(maxsize=1)
def _loaded(files: ModelFiles) -> Any:
    """`timm.create_model` is avoided, as a file's settings could have it open a pickle or download."""
    config, weights = json.loads(files.config), dict[str, Any]()
    for file in weight_files(files.folder):
        weights |= load_file(files.folder / file)
    if not timm.is_model(name := config["architecture"].partition(".")[0]):
        raise ValueError(f"timm {timm.__version__} does not know its architecture, {name}")
    build = timm.models.model_entrypoint(name)
    settings = _settings_told_by(weights) if build.__module__ in _OF_ANY_SIZE else {}
    settings |= config["model_args"] | {"num_classes": 0}
    settings |= {"dynamic_img_size": True} if build.__module__ in _OF_ANY_SIZE else {}
    model = build(pretrained=False, pretrained_cfg_overlay=config["input"], **settings)
    own, classifier = model.state_dict(), model.pretrained_cfg.get("classifier") or ()
    kept = {key: each for key, each in weights.items() if key in own or not key.startswith(classifier)}
    if odd := {
        key for key in {*own, *kept} if key not in own or key not in kept or own[key].shape != kept[key].shape
    }:
        raise ValueError(f"its weight {min(odd)} does not suit {name}; state its model_args in config.json")
    model.load_state_dict(kept)
    return on_best_device(model)


def _settings_told_by(weights: dict[str, Any]) -> dict[str, Any]:
    """Pathology's encoders leave these out of their files, and have the user pass them."""
    settings: dict[str, Any] = {"init_values": 1e-5} if "blocks.0.ls1.gamma" in weights else {}
    first, second = (weights.get(f"blocks.0.mlp.fc{k}.weight") for k in (1, 2))
    if first is not None and second is not None and first.shape[0] == 2 * second.shape[1]:
        settings |= {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU}
    return settings
