"""Colours for white paper: each colour of a dark theme becomes its counterpart in the light one."""

from itertools import combinations

import numpy as np

from mimn_gui.kit.theme import LIGHT, Theme

_TOLERANCE = 2.5  # in steps of 255: tints are rounded, and so are the entries of a colour table
_THEMED_SHARE = 0.95
_MOST_THEMED_COLOURS = 4096  # a photograph has more


def channels(colour: str) -> tuple[int, int, int, int]:
    """From "#rrggbb"."""
    red, green, blue = bytes.fromhex(colour[1:7])
    return red, green, blue, 255


class Paper:
    """Recolours the theme's colours and any blend of two of them. Other colours are data, and stay."""

    def __init__(self, theme: Theme) -> None:
        self._needed = theme.name != LIGHT.name
        self._screen, self._paper = _palette(theme), _palette(LIGHT)
        # Tints, which blend with the surface, come first.
        self._pairs = np.array(list(combinations(range(len(self._paper)), 2)))

    def colours(self, rgba: np.ndarray | tuple[int, ...], together: bool = False) -> np.ndarray:
        """For any array of RGBA. A picture or a colour scale changes `together`: all of it or none."""
        rgba = np.ascontiguousarray(rgba, dtype=np.uint8)
        if not self._needed:
            return rgba
        packed = rgba.reshape(-1, 4).view("<u4").ravel()
        distinct = np.unique(packed[packed > 0xFFFFFF] & 0xFFFFFF)
        if not 0 < len(distinct) <= _MOST_THEMED_COLOURS:
            return rgba
        table = distinct.astype("<u4").view(np.uint8).reshape(-1, 4)
        counterparts, is_themed = self._counterparts(table[:, :3])
        if together and is_themed.mean() < _THEMED_SHARE:
            return rgba
        table[is_themed, :3] = counterparts[is_themed].round()
        rows = np.minimum(distinct.searchsorted(packed & 0xFFFFFF), len(distinct) - 1)
        recoloured = table.view("<u4").ravel()[rows] | (packed & 0xFF000000)
        return recoloured.astype("<u4").view(np.uint8).reshape(rgba.shape)

    def _counterparts(self, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        start, end = self._screen[self._pairs.T]
        along, offset = end - start, colours[:, None] - start
        share = np.clip((offset * along).sum(axis=2) / np.maximum((along**2).sum(axis=1), 1), 0, 1)
        miss = np.linalg.norm(offset - share[..., None] * along, axis=2)
        # Among blends that fit about as well as the best, take the first.
        best = (miss <= np.where(miss.min(axis=1) == 0, 0, miss.min(axis=1) + 1)[:, None]).argmax(axis=1)
        start, end = self._paper[self._pairs[best].T]
        blended = start + share[np.arange(len(colours)), best, None] * (end - start)
        return blended, miss.min(axis=1) <= _TOLERANCE


def _palette(theme: Theme) -> np.ndarray:
    colours = (theme.surface, *theme.series, theme.text, theme.muted, theme.accent, theme.error, theme.border)
    return np.array([channels(colour)[:3] for colour in (*colours, theme.window)], dtype=float)
