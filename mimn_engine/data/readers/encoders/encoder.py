"""Which encoder describes a reading's pictures, and its features for them."""

import hashlib
import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mimn_engine import consent
from mimn_engine.data.options import BUILTIN, DEFAULT_ENCODER
from mimn_engine.data.provenance import check_same_encoder
from mimn_engine.data.questions import setting
from mimn_engine.data.readers.encoders import hub
from mimn_engine.data.readers.encoders.cache import FeatureCache
from mimn_engine.data.readers.encoders.colour_scale import IMAGENET, stated_colour_scale
from mimn_engine.data.readers.encoders.model_files import ColourScale, ModelFiles
from mimn_engine.data.readers.encoders.worker import encode_in_worker
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError
from mimn_engine.extras import has_extra, how_to_add
from mimn_engine.progress import report, stage

# Of the layers, as shares of the network: texture, parts and objects. The last describe the whole picture in
# every token, and so paint badly.
_DEPTHS = (0.25, 0.5, 0.75)
_SIDE = 448  # pixels that the network sees along a picture's longer side, at least
_METHOD = 1  # of `network.encode`; raising it empties the cache

Tiled = tuple[np.ndarray, tuple[int, int]]  # a picture, and its tiles down and across


@dataclass(frozen=True)
class Encoder:
    files: ModelFiles
    colours: ColourScale
    depths: tuple[float, ...]
    side: int

    def features(self, pictures: list[Tiled]) -> tuple[np.ndarray, bytes]:
        """All tiles' features, and a digest of what they were made from."""
        cache, keys = FeatureCache(), [self._key(*picture) for picture in pictures]
        ends, features = np.cumsum([math.prod(grid) for _, grid in pictures]), None
        try:
            for done, ((image, grid), key) in enumerate(zip(pictures, keys, strict=True)):
                with stage(done / len(keys), f"Encoding picture {done + 1:,} of {len(keys):,}"):
                    report()
                    if (found := cache.get(key)) is None:
                        patches = math.ceil(self.side / (max(grid) * self.files.patch))
                        found = encode_in_worker(self.files, self.colours, self.depths, image, grid, patches)
                        cache.put(key, found)
                if features is None:
                    check_size(4 * int(ends[-1]) * found.shape[1])
                    features = np.empty((ends[-1], found.shape[1]), np.float32)
                features[ends[done] - len(found) : ends[done]] = found
        finally:
            cache.trim()
        assert features is not None
        return features, hashlib.sha256("".join(keys).encode()).digest()

    def _key(self, image: np.ndarray, grid: tuple[int, int]) -> str:
        """A picture's name in the cache. Saved work knows its data by these, so their form must stay."""
        report()
        files = self.files
        about = _METHOD, files.fingerprint, files.config, *self.colours, self.depths, self.side
        return hashlib.sha256(repr((about, image.shape, grid)).encode() + image.tobytes()).hexdigest()


def choose_encoder(reading: Reading) -> Encoder | None:
    """The one that is named, else a trained model's, else the default if it can be had. None is built-in."""
    recipe = reading.asked.recipe if reading.asked.precedent else None
    name = str(reading.options.encoder or ("" if recipe is None else recipe.get("encoder", BUILTIN)))
    reading.preview.offer("encoder")
    reading.preview.taken["encoder"] = name = name or _default(reading)
    if name != BUILTIN and os.path.isdir(name):  # noqa: PTH112
        name = str(Path(name).absolute())
    reading.found.recipe["encoder"], encoder = name, None
    if name != BUILTIN:
        files, recipe = ModelFiles.read(_folder_of(name, reading), name), recipe or {}
        depths, side = recipe.get("encoder_depths", _DEPTHS), recipe.get("encoder_side", _SIDE)
        colours = _colour_scale(files, name, reading)
        encoder = Encoder(files, colours, tuple(depths), side)
        identity = files.identity(colours)
        reading.found.recipe.update(encoder_weights=identity, encoder_depths=list(depths), encoder_side=side)
    check_same_encoder(reading.found.recipe, recipe or {})
    return encoder


def _colour_scale(files: ModelFiles, name: str, reading: Reading) -> ColourScale:
    """The encoder's own scale, or ImageNet's if it states none or a trained model learned from that."""
    stated = stated_colour_scale(files.folder, name)
    if stated is None:
        reading.note(
            "The encoder states no mean and spread of colours, so ImageNet's are used. If it was trained "
            "with others, save its image processor in its folder."
        )
        return IMAGENET
    learned_from = reading.asked.recipe.get("encoder_weights")
    if learned_from == files.identity(IMAGENET) != files.identity(stated):
        reading.note(
            "The model was trained with ImageNet's mean and spread of colours in place of its encoder's own, "
            "so these pictures are read in that way too. Train it again to use the encoder's."
        )
        return IMAGENET
    return stated


def _default(reading: Reading) -> str:
    if not has_extra("pictures"):
        remedy = how_to_add("pictures")
    elif hub.find_locally(DEFAULT_ENCODER) or _downloaded_if_agreed(DEFAULT_ENCODER, reading):
        reading.found.advice = (
            f"The tiles are described by {DEFAULT_ENCODER}. For 12 quick features of colour and texture, "
            f"give {setting('encoder', BUILTIN)}."
        )
        return DEFAULT_ENCODER
    else:
        remedy = f"To download one, give encoder={DEFAULT_ENCODER!r} (--download), or choose it on import."
    reading.found.advice = (
        f"The tiles are described by colour and texture only; an encoder sees much more. {remedy}"
    )
    return BUILTIN


def _downloaded_if_agreed(name: str, reading: Reading) -> bool:
    """For the default, which nobody asked for, and without which the pictures still open."""
    question = f"{_question(name)} Without it, tiles are described by colour and texture only."
    try:
        return consent.agrees(question, once=True) and bool(hub.download(name))
    except MimnError as error:
        reading.note(str(error))
        return False


def _folder_of(name: str, reading: Reading) -> Path:
    if not has_extra("pictures"):
        raise MimnError(f"The encoder {name!r:.200} needs PyTorch and transformers. {how_to_add('pictures')}")
    if folder := hub.find_locally(name):
        return folder
    if not (reading.asked.may_download or consent.agrees(_question(name))):
        raise MimnError(
            f"The encoder {name}, or a part of it, is not on this computer, and was not downloaded from "
            f"{hub.host()}. To agree to that, give encoder={name!r} to load, add --download to a command, or "
            "say yes in the window."
        )
    return hub.download(name)


def _question(name: str) -> str:
    size = " (88 MB)" * (name == DEFAULT_ENCODER)
    return (
        f"Download the picture encoder {name}{size} from {hub.host()}? It is kept for next time, and your "
        f"pictures stay on this computer."
    )
