"""The pretrained network for pictures. This runs in the worker's process."""

import math
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch.nn import functional

from mimn_engine.data.readers.encoders.model_files import CONVOLUTIONAL, TIMM, ColourScale, ModelFiles
from mimn_engine.data.readers.encoders.torch_models import config_of, loaded_model, outputs_of


def encode(
    files: ModelFiles,
    colours: ColourScale,
    depths: tuple[float, ...],
    image: np.ndarray,
    grid: tuple[int, int],
    patches: int,
) -> np.ndarray:
    """Tiles × features, row by row. A tile is `patches` patches wide and high.

    The picture is stretched by less than a tile to fill the grid, so that nothing is cropped or padded.
    """
    down, across = (count * patches for count in grid)
    pixels, parts = network_input(image, (across * files.patch, down * files.patch), colours), []
    for state in _hidden_states(files, depths, pixels):
        # Class and register tokens come before those of the patches.
        places = (
            state.permute(1, 2, 0) if state.ndim == 3 else state[-down * across :].reshape(down, across, -1)
        )
        places = functional.layer_norm(places, places.shape[-1:])  # a few tokens are far longer than the rest
        parts.append(functional.adaptive_avg_pool2d(places.permute(2, 0, 1), grid))
    return torch.cat(parts).flatten(1).T.contiguous().half().numpy()


def network_input(image: np.ndarray, size: tuple[int, int], colours: ColourScale) -> Any:
    """1 × 3 × height × width, at this width and height."""
    resized = Image.fromarray(image).resize(size, Image.Resampling.BICUBIC)
    scaled = ((np.asarray(resized) / 255 - colours.mean) / colours.spread).astype(np.float32)
    return torch.from_numpy(scaled).permute(2, 0, 1)[None].contiguous()


def last_state(files: ModelFiles, pixels: Any) -> Any:
    """What the whole network gives for each picture: tokens, a map of places, or one vector."""
    if files.architecture == TIMM:
        return _timm_network().last_state(files, pixels)
    return _outputs(_loaded(files, (1.0,))[0], pixels).last_hidden_state


def processor_settings(folder: Path) -> dict[str, Any]:
    """The settings of the model's image processor, from whichever file transformers keeps them in.

    `AutoImageProcessor` starts with the same call, but needs torchvision for some models, such as DINOv3.
    """
    try:
        return transformers.ImageProcessingMixin.get_image_processor_dict(folder, local_files_only=True)[0]
    except OSError as error:
        if isinstance(error.__context__, ValueError) or error.errno:  # a file is no JSON, or is unreadable
            raise
        return {}  # the files hold no image processor


def _hidden_states(files: ModelFiles, depths: tuple[float, ...], pixels: Any) -> list[Any]:
    if files.architecture == TIMM:
        return [state[0].cpu() for state in _timm_network().hidden_states(files, depths, pixels)]
    model, layers = _loaded(files, depths)
    states = _outputs(model, pixels, output_hidden_states=True).hidden_states
    return [states[layer][0].cpu() for layer in layers]


def _timm_network() -> Any:
    """The module that runs timm's models, which is imported late since it needs its own extra."""
    return import_module(f"{__package__}.timm_network")


def _outputs(model: Any, pixels: Any, **settings: Any) -> Any:
    # Some have to be told that the picture is not of the size that they were trained on.
    if type(model).__name__ not in CONVOLUTIONAL.values():
        settings["interpolate_pos_encoding"] = True
    return outputs_of(model, pixels, **settings)


@lru_cache(maxsize=1)
def _loaded(files: ModelFiles, depths: tuple[float, ...]) -> tuple[Any, list[int]]:
    """The model, and its layers at these shares of its depth."""
    config = config_of(files)
    is_convolutional = files.architecture in CONVOLUTIONAL.values()
    n_layers = len(config.depths) if is_convolutional else config.num_hidden_layers
    layers = sorted({math.ceil(share * n_layers) for share in depths})
    if not is_convolutional:  # the rest need not run; one more does, as the last may be normalised otherwise
        config.num_hidden_layers = min(n_layers, layers[-1] + 1)
    return loaded_model(files, config), layers
