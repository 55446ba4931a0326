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
_COLOURS = 255  # Pillow needs one more for the pixels that have not changed


def write_gif(path: str | Path, frames: Sequence[QImage], seconds_per_frame: float) -> None:
    """Write a looping GIF that rests on its last frame. All frames take the size of the first."""
    if not frames or any(frame.isNull() for frame in frames):
        raise MimnError("There is nothing to animate yet. Train a model first.")
    step = 10 * round(100 * max(seconds_per_frame, _SHORTEST_FRAME_SECONDS))  # GIF counts hundredths
    durations = [step] * (len(frames) - 1) + [step + 1000 * LAST_FRAME_SECONDS]
    palette, index_of = _palette(frames)
    images = _indexed(frames, palette, index_of)
    with atomic_write(path) as scratch:
        # Pillow merges equal frames, and makes the pixels that have not changed transparent.
        next(images).save(
            scratch, "GIF", save_all=True, append_images=images, duration=durations, loop=0, disposal=1,
            optimize=True, palette=palette.tobytes(),
        )  # fmt: skip


def _colours(frame: QImage, like: QImage) -> np.ndarray:
    """Each pixel as one number: red + 256 × green + 65,536 × blue."""
    fitted = frame if frame.size() == like.size() else frame.scaled(like.size())
    return pixels_of(fitted).view("<u4")[..., 0] & 0xFFFFFF


def _palette(frames: Sequence[QImage]) -> tuple[np.ndarray, np.ndarray]:
    """One palette for all frames, so that nothing flickers; and for each colour, its place in it."""
    from PIL import Image

    counts = np.zeros(1 << 24, np.int32)
    for frame in frames:
        report()
        counts[_colours(frame, frames[0])] = 1
    np.add.at(counts, _colours(frames[-1], frames[0]), np.int32(1))
    colours = np.flatnonzero(counts)
    colours = colours[np.argsort(counts[colours], kind="stable")].astype("<u4")
    channels = colours.view(np.uint8).reshape(-1, 4)[:, :3]
    # Median cut would lose the thin curves' colours, and Pillow's lookup in a palette turns white to grey.
    strip = Image.fromarray(channels[None]).quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)
    _, places = np.unique(np.asarray(strip), return_inverse=True)
    palette, index_of = np.zeros((places.max() + 1, 3), np.uint8), np.zeros(1 << 24, np.uint8)
    index_of[colours] = places.ravel()
    palette[index_of[colours]] = channels  # the commonest is written last, so backgrounds stay exact
    return palette, index_of


def _indexed(frames: Sequence[QImage], palette: np.ndarray, index_of: np.ndarray) -> Iterator[Any]:
    from PIL import Image

    for number, frame in enumerate(frames):
        report(number / len(frames), "Writing the animation")
        image = Image.fromarray(index_of[_colours(frame, frames[0])])
        image.putpalette(palette.tobytes())
        yield image
