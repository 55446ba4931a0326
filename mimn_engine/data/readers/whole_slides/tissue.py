"""Where a slide has tissue, told by its stain on a small copy."""

import math

import numpy as np

from mimn_engine.data.whole_slide import WholeSlide

_ACROSS_A_PATCH, _MOST_ACROSS = 8, 4096  # pixels of the small copy
_LEAST_STAIN = 0.035  # the gap between a pixel's strongest and weakest colour, where glass is 1
_DARKEST = 0.12  # black is ink, or a part that the scanner skipped
_LEAST_TISSUE = 0.25  # of a patch
_DULLEST_GLASS, _MOST_TINT, _MOST_PINK = 170, 24, 7  # of 255


def patches_with_tissue(slide: WholeSlide, side: int) -> np.ndarray:
    """The x and y of the top left corners, row by row, on a grid of this side that starts at the bounds."""
    left, top, width, height = slide.bounds
    across, down = math.ceil(width / side), math.ceil(height / side)
    fine = max(1, min(_ACROSS_A_PATCH, _MOST_ACROSS // max(across, down)))
    small = slide.read((left, top, across * side, down * side), (across * fine, down * fine))
    shares = is_stained(small).reshape(down, fine, across, fine).mean(axis=(1, 3))
    return np.argwhere(shares >= _LEAST_TISSUE)[:, ::-1] * side + (left, top)


def is_stained(image: np.ndarray) -> np.ndarray:
    """Whether each pixel is stained. Glass and dust are grey, once the lamp's tint is taken out."""
    red, green, blue = (image[..., k] / np.float32(white) for k, white in enumerate(_glass(image)))
    strongest = np.maximum(np.maximum(red, green), blue)
    stain = strongest - np.minimum(np.minimum(red, green), blue)
    is_blank = (image == 255).all(axis=2)  # not scanned, and so not tinted
    return (stain >= _LEAST_STAIN) & (strongest > _DARKEST) & ~is_blank


def _glass(image: np.ndarray) -> np.ndarray:
    """The commonest colour, if that is bright and nearly grey; else white, as tissue may fill the slide."""
    pixels = image.reshape(-1, 3)[:: 1 + image.size // 300_000].astype(np.int64)
    pixels = pixels[(pixels.min(axis=1) >= _DULLEST_GLASS) & (pixels.min(axis=1) < 255)]
    if len(pixels):
        codes = pixels // 4 @ (1 << 12, 1 << 6, 1)
        commonest = pixels[codes == np.bincount(codes).argmax()].mean(axis=0)
        is_pink = min(commonest[[0, 2]]) - commonest[1] > _MOST_PINK
        if np.ptp(commonest) <= _MOST_TINT and not is_pink:
            return commonest
    return np.full(3, 255)
