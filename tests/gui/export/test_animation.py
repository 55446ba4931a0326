import numpy as np
import pytest
from PIL import Image, ImageSequence
from PySide6.QtGui import QImage

from mimn_engine import MimnError
from mimn_gui.export import write_gif


def scene(step):
    """A white page, a wash of a few thousand colours, and a square that moves."""
    pixels = np.full((90, 121, 3), 255, np.uint8)
    pixels[50:, :, 0], pixels[50:, :, 1] = np.arange(121) + 100, np.arange(40)[:, None] + 200
    pixels[10:30, 5 * step : 5 * step + 20] = (232, 130, 12)
    return pixels


def frames_of(pictures):
    return [QImage(pixels.data, 121, 90, 363, QImage.Format.Format_RGB888).copy() for pixels in pictures]


def read(path):
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        return [(np.array(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(gif)]


def test_frames_colours_and_timing(tmp_path):
    write_gif(tmp_path / "run.gif", frames_of(map(scene, [0, 1, 1, 2, 3])), 0.1)
    frames = read(tmp_path / "run.gif")
    assert [duration for _, duration in frames] == [100, 200, 100, 2100]
    for step, (pixels, _) in enumerate(frames):
        np.testing.assert_array_equal(pixels[:50], scene(step)[:50])
        np.testing.assert_array_equal(pixels[50:], frames[0][0][50:])
        assert np.abs(pixels.astype(int) - scene(step)).max() <= 8


def test_what_stands_still_is_stored_once(tmp_path):
    for count in (1, 20):
        write_gif(tmp_path / f"{count}.gif", frames_of(map(scene, range(count))), 0.1)
    assert len(read(tmp_path / "1.gif")) == 1
    assert (tmp_path / "20.gif").stat().st_size < 3 * (tmp_path / "1.gif").stat().st_size


def test_a_window_resized_midway(tmp_path):
    first, second = frames_of(map(scene, [0, 9]))
    write_gif(tmp_path / "run.gif", [first, second.scaled(242, 180)], 0.1)
    np.testing.assert_array_equal(read(tmp_path / "run.gif")[1][0][:50], scene(9)[:50])


def test_no_frames(tmp_path):
    with pytest.raises(MimnError, match="nothing to animate"):
        write_gif(tmp_path / "run.gif", [], 0.1)
