"""The scale of colours that an encoder was trained with, from its image processor's settings."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.questions import quoted
from mimn_engine.data.readers.encoders.cache import FeatureCache
from mimn_engine.data.readers.encoders.model_files import PROCESSOR_FILES, ColourScale, ModelFiles
from mimn_engine.data.readers.encoders.worker import processor_settings_in_worker
from mimn_engine.data.readers.file_errors import damage_reported

_METHOD = 1  # of `_mean_and_spread`; raising it has every encoder's settings read again


def _as_scale(mean_and_spread: np.ndarray) -> ColourScale:
    return ColourScale(*map(tuple, mean_and_spread))


IMAGENET = _as_scale(np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]))


def stated_colour_scale(folder: Path, name: str) -> ColourScale | None:
    """The scale that the encoder's files state; None if they state none.

    transformers reads them, which takes seconds to import, so its answer is cached by the files' content.
    """
    with damage_reported(f"encoder, {quoted(name)},"):
        files = {file: (folder / file).read_bytes() for file in PROCESSOR_FILES if (folder / file).exists()}
        if not files:
            return None
        cache, key = FeatureCache(), hashlib.sha256(repr((_METHOD, files)).encode()).hexdigest()
        if (found := cache.get(key)) is None:
            cache.put(key, found := _mean_and_spread(processor_settings_in_worker(folder)))
        return _as_scale(found) if found.size else None


def timm_colour_scale(files: ModelFiles, name: str) -> ColourScale | None:
    """The scale that a model in timm's format states, if it does."""
    stated = json.loads(files.config)["colours"]
    with damage_reported(f"encoder, {quoted(name)},"):
        found = _mean_and_spread({"image_mean": stated.get("mean"), "image_std": stated.get("std")})
    return _as_scale(found) if found.size else None


def _mean_and_spread(settings: dict[str, Any]) -> np.ndarray:
    """2 × 3, for colours from 0 to 1; empty if the settings lack either."""
    stated: list[Any] = [settings.get("image_mean"), settings.get("image_std")]
    if settings.get("do_normalize") is False:
        stated = [0, 1]
    if None in stated:
        return np.empty(0)
    white = 255 * (1 if settings.get("do_rescale") is False else settings.get("rescale_factor") or 1 / 255)
    with np.errstate(all="ignore"):
        mean, spread = scale = np.array([np.broadcast_to(each, 3) for each in stated], np.float64) / white
    if not ((abs(mean) <= 255) & (spread > 1e-6) & (spread <= 255)).all():
        raise ValueError("its colour scale makes no sense")
    return scale
