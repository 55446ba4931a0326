"""A pretrained network's features for the tiles of pictures, and the patches of slides."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from mimn_engine.data.readers.encoders.cache import cached_features
from mimn_engine.data.readers.encoders.choice import choose_model, record_identity
from mimn_engine.data.readers.encoders.colour_scale import IMAGENET, stated_colour_scale, timm_colour_scale
from mimn_engine.data.readers.encoders.model_files import PICTURES, TIMM, ColourScale, ModelFiles
from mimn_engine.data.readers.encoders.worker import encode_in_worker
from mimn_engine.data.readers.reading import Reading
from mimn_engine.progress import report

# Of the layers, as shares of the network: texture, parts and objects. The last describe the whole picture in
# every token, and so paint badly.
_DEPTHS = (0.25, 0.5, 0.75)
_SIDE = 448  # pixels that the network sees along a picture's longer side, at least
_METHOD = 1  # of `picture_network` and `patch_network`; raising it empties the cache

Tiled = tuple[np.ndarray, tuple[int, int]]  # a picture, and its tiles down and across


@dataclass(frozen=True)
class PictureEncoder:
    files: ModelFiles
    colours: ColourScale
    depths: tuple[float, ...]
    side: int

    def features(self, pictures: list[Tiled]) -> tuple[np.ndarray, bytes]:
        """All tiles' features, and a digest of what they were made from."""
        return cached_features(
            [self._key(*picture) for picture in pictures],
            [math.prod(grid) for _, grid in pictures],
            lambda chosen: np.concatenate([self._encoded(*pictures[index]) for index in chosen]),
            lambda index: f"Encoding picture {index + 1:,} of {len(pictures):,}",
        )

    def of_patches(self, patches: np.ndarray) -> np.ndarray:
        """The network's summary of each of these square RGB pictures, as patches × features."""
        return encode_in_worker("patch_network", self.files, self.colours, patches)

    @property
    def about(self) -> tuple:
        """All that the features depend on, besides the pixels and the layers."""
        return _METHOD, self.files.fingerprint, self.files.config, *self.colours

    def _encoded(self, image: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
        patches = math.ceil(self.side / (max(grid) * self.files.patch))
        return encode_in_worker(
            "picture_network", self.files, self.colours, self.depths, image, grid, patches
        )

    def _key(self, image: np.ndarray, grid: tuple[int, int]) -> str:
        """A picture's name in the cache. Saved work knows its data by these, so their form must stay."""
        report()
        about = *self.about, self.depths, self.side
        return hashlib.sha256(repr((about, image.shape, grid)).encode() + image.tobytes()).hexdigest()


def choose_picture_encoder(reading: Reading) -> PictureEncoder | None:
    """The picture encoder that `choose_model` picks; None for the built-in features."""
    name, files = choose_model(PICTURES, reading)
    if files is None:
        return None
    recipe, colours = reading.asked.recipe, _colour_scale(files, name, reading)
    depths, side = recipe.get("encoder_depths", _DEPTHS), recipe.get("encoder_side", _SIDE)
    record_identity(files.identity(colours.to_bytes()), reading)
    reading.found.recipe.update(encoder_depths=list(depths), encoder_side=side)
    return PictureEncoder(files, colours, tuple(depths), side)


def _colour_scale(files: ModelFiles, name: str, reading: Reading) -> ColourScale:
    """The encoder's own scale, or ImageNet's if it states none or a trained model learned from that."""
    stated = (
        timm_colour_scale(files, name)
        if files.architecture == TIMM
        else stated_colour_scale(files.folder, name)
    )
    if stated is None:
        reading.note(
            "The encoder states no mean and spread of colours, so ImageNet's are used. If it was trained "
            "with others, save its image processor in its folder."
        )
        return IMAGENET
    learned_from = reading.asked.recipe.get("encoder_weights")
    if learned_from == files.identity(IMAGENET.to_bytes()) != files.identity(stated.to_bytes()):
        reading.note(
            "The model was trained with ImageNet's mean and spread of colours in place of its encoder's own, "
            "so these pictures are read in that way too. Train it again to use the encoder's."
        )
        return IMAGENET
    return stated
