"""Frames from the window as an animated GIF."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtGui import QImage

from mimn_engine.errors import MimnError
from mimn_engine.outputs import atomic_write
from mimn_engine.progress import report
from mimn_gui.export.conversions import pixels_of

LAST_FRAME_SECONDS = 2.0
_SHORTEST_FRAME_SECONDS = 0.02  # browsers slow anything shorter down to a tenth of a second
_UNCHANGED = 255  # the transparent index, which lets the frame before show through
_CANDIDATES = 20_000
_SAMPLED_FRAMES = 8


def write_gif(path: str | Path, frames: Sequence[QImage], seconds_per_frame: float) -> None:
    """Write a looping GIF that rests on its last frame. All frames take the size of the first."""

    if not frames or any(frame.isNull() for frame in frames):
        raise MimnError("There is nothing to animate yet. Train a model first.")
    palette = _palette(frames)
    step = 10 * round(100 * max(seconds_per_frame, _SHORTEST_FRAME_SECONDS))  # GIF counts hundredths
    durations = [step] * (len(frames) - 1) + [step + 1000 * LAST_FRAME_SECONDS]
    images = _indexed(frames, palette)
    with atomic_write(path) as scratch:
        # Pillow merges equal frames, and makes the pixels that have not changed transparent.
        next(images).save(
            scratch, "GIF", save_all=True, append_images=images, duration=durations, loop=0, disposal=1,
            optimize=True, transparency=_UNCHANGED, palette=palette.tobytes(),
        )  # fmt: skip


def _colours(frame: QImage, like: QImage) -> np.ndarray:
    """Each pixel as one number: red + 256 × green + 65,536 × blue."""
    fitted = frame if frame.size() == like.size() else frame.scaled(like.size())
    return pixels_of(fitted).view("<u4")[..., 0] & 0xFFFFFF


def _channels(colours: np.ndarray) -> np.ndarray:
    return colours.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]


def _palette(frames: Sequence[QImage]) -> np.ndarray:
    """One palette for all frames, so that nothing flickers."""
    chosen = np.unique(np.linspace(0, len(frames) - 1, _SAMPLED_FRAMES).astype(int))
    sample = np.concatenate([_colours(frames[index], frames[0]).ravel()[::3] for index in chosen])
    colours, counts = np.unique(sample, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_CANDIDATES]
    candidates, weights = _channels(colours[common]).astype(np.float32), counts[common] ** 0.75
    # Each entry goes to the colour that is worst off so far. Median cut would lose the thin curves' colours.
    picked, errors = [0], np.full(len(candidates), np.inf)
    for _ in range(_UNCHANGED - 1):
        errors = np.minimum(errors, weights * ((candidates - candidates[picked[-1]]) ** 2).sum(axis=1))
        picked.append(int(errors.argmax()))
    palette = np.unique(candidates[picked].astype(np.uint8), axis=0)
    # Pillow tells entries apart by their colour, so the unused ones must differ from all the others.
    spare = np.setdiff1d(np.arange(512) + 0xFE00FF - 255, palette @ np.array([1, 1 << 8, 1 << 16]))
    return np.vstack([palette, _channels(spare[: 256 - len(palette)])])


def _indexed(frames: Sequence[QImage], palette: np.ndarray) -> Iterator[Any]:
    """Each frame in the palette's nearest colours, with no dithering, which would swell the file."""
    from PIL import Image

    # Pillow's own lookup rounds colours first, which turns white to grey.
    index_of = np.full(1 << 24, _UNCHANGED, np.uint8)
    entries = palette[:_UNCHANGED].astype(np.float32)
    for number, frame in enumerate(frames):
        report(number / len(frames), "Writing the animation")
        colours = _colours(frame, frames[0])
        indices = index_of[colours]
        unseen = np.unique(colours[indices == _UNCHANGED])
        for block in np.array_split(unseen, 1 + len(unseen) // 4096):
            distances = (entries**2).sum(axis=1) - 2 * _channels(block).astype(np.float32) @ entries.T
            index_of[block] = distances.argmin(axis=1)
        image = Image.fromarray(index_of[colours] if len(unseen) else indices)
        image.putpalette(palette.tobytes())
        yield image
