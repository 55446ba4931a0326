"""A colouring of patches as a veil over their tissue, in colours that no stain has."""

from dataclasses import dataclass

import numpy as np

from mimn_engine.stains import OVERLAY, OVERLAY_OUTLINE
from mimn_gui.explore.views.palette import Paint
from mimn_gui.explore.views.sheet import outline
from mimn_gui.kit import theme
from mimn_gui.kit.items import rgb
from mimn_gui.kit.legend import LegendEntry

_KINDS = (OVERLAY[0], OVERLAY[2], "#00e0ff")  # for what is picked out, where that is no class
_FLAT, _FAINTEST, _STRONGEST, _VEILED = 115, 75, 170, 150  # opacities, of 255


@dataclass(frozen=True, eq=False)
class Overlay:
    colours: np.ndarray  # RGBA for each of a paint's codes
    inks: tuple[str, ...]  # likewise: the colour of the outline, or none
    legend: list[LegendEntry]
    needs_grey: bool = False  # the tissue's colours could be taken for the classes'


def overlay_of(paint: Paint) -> Overlay:
    """Only what stands out is coloured, so that the rest of the tissue can be read."""
    count = len(paint.styles)
    colours, inks, legend = np.zeros((count, 4), np.uint8), [""] * count, []
    picked = [] if paint.per_bag else [k for k, style in enumerate(paint.styles) if style.outlined]
    if paint.ramp_ends and not paint.per_bag:
        scale = picked or list(range(1, count))
        colours[scale, :3] = rgb(theme.shades_of(OVERLAY, len(scale)))
        colours[scale, 3] = np.linspace(_FAINTEST if picked else 0, _STRONGEST, len(scale))
        inks = [OVERLAY_OUTLINE * (k in picked) for k in range(count)]
        ends = paint.ramp_middle if picked else paint.ramp_ends[0], paint.ramp_ends[1]
        legend = [LegendEntry(paint.score_name, ramp=OVERLAY, ends=ends)]
    else:
        for order, k in enumerate(picked):
            inks[k] = paint.styles[k].colour if paint.n_classes else _KINDS[order]
            colours[k] = *rgb([inks[k]])[0], _FLAT
        own = [LegendEntry(paint.styles[k].name, inks[k], "s") for k in picked]
        legend = paint.legend("s")[count - paint.n_classes :] if picked and paint.n_classes else own
    if paint.selection is not None:  # the first codes are then for the other instances
        colours = np.vstack([np.full((count, 4), (255, 255, 255, _VEILED), np.uint8), colours])
        inks = [""] * count + inks
    return Overlay(colours, tuple(inks), legend, bool(picked and paint.n_classes))


@dataclass(frozen=True, eq=False)
class PatchGrid:
    """A window of a slide, cut along every edge of a patch. Each cell has the highest code that covers it."""

    codes: np.ndarray  # rows × columns; −1 where there is no patch
    edges: tuple[np.ndarray, np.ndarray]  # of the columns and of the rows, in whole steps from `corner`
    corner: np.ndarray
    step: float

    @classmethod
    def of(
        cls, corners: np.ndarray, side: float, codes: np.ndarray, window: np.ndarray, step: float
    ) -> "PatchGrid":
        """`window` has the ranges of x and of y. Edges are rounded to `step`, but no patch vanishes."""
        low, size = window[:, 0], np.maximum(1, np.ceil(np.ptp(window, axis=1) / step)).astype(np.intp)
        seen = ((corners + side > low) & (corners < window[:, 1])).all(axis=1)
        starts, ends = (np.rint((corners[seen] + each - low) / step).astype(np.intp) for each in (0, side))
        starts, ends = starts.clip(0, size - 1), np.maximum(ends, starts + 1).clip(1, size)
        edges, firsts, spans = [], [], []
        for axis in range(2):
            is_edge = np.zeros(size[axis] + 1, bool)
            is_edge[np.r_[0, size[axis], starts[:, axis], ends[:, axis]]] = True
            edges.append(np.flatnonzero(is_edge))
            cell = np.cumsum(is_edge) - 1
            firsts.append(cell[starts[:, axis]])
            spans.append(cell[ends[:, axis]] - firsts[-1])
        cells, codes = np.full((len(edges[1]) - 1, len(edges[0]) - 1), -1, np.int32), codes[seen]
        for across, down in np.ndindex(*(span.max(initial=0) for span in spans)):
            reach = (across < spans[0]) & (down < spans[1])
            flat = (firsts[1][reach] + down) * cells.shape[1] + firsts[0][reach] + across
            np.maximum.at(cells.ravel(), flat, codes[reach].astype(np.int32))
        return cls(cells, (edges[0], edges[1]), low, step)

    def image(self, colours: np.ndarray) -> np.ndarray:
        """RGBA, with a pixel for each step."""
        palette = np.vstack([colours, np.zeros(4, np.uint8)]).view(np.uint32).ravel()
        pixels = palette[self.codes].repeat(np.diff(self.edges[0]), 1).repeat(np.diff(self.edges[1]), 0)
        return pixels[..., None].view(np.uint8)

    def outline(self, is_inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The starts and ends of the lines round the patches whose codes are inside, on the slide."""
        starts, ends = (
            self.corner + self.step * np.column_stack([self.edges[k][points[:, k]] for k in range(2)])
            for points in outline(np.append(is_inside, False)[self.codes])
        )
        return starts, ends
