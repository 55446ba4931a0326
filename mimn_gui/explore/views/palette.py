"""A colouring as a small palette of styles with a code for each instance, and the scales of such styles."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from mimn_gui.kit import theme
from mimn_gui.kit.items import Style
from mimn_gui.kit.legend import LegendEntry

LEVELS = 16  # of a scale; a signed one has as many on each side of zero
DIM = 0.3
NAMED_CLASSES = 20
_MOST_ENLARGED = 200  # selected instances


@dataclass(frozen=True, eq=False)
class Paint:
    title: str
    styles: tuple[Style, ...]
    values: np.ndarray  # per instance, or per bag
    per_bag: bool = False
    to_codes: Callable[[np.ndarray], np.ndarray] | None = None
    ramp_ends: tuple[str, str] | None = None  # if the styles are the steps of one scale
    qualifier: str = ""  # of the title
    ramp_middle: str = "0"  # of a signed scale
    score_name: str = ""
    n_classes: int = 0  # the last styles, if they are the classes that can be put in focus
    selection: np.ndarray | None = None  # per instance; the others are faded
    is_wash: bool = False  # in a picture its colours lie over the instances, as outlines could not say enough
    shapes: tuple[Style, ...] = ()  # with these, a marker's shape is its bag's label, and not its style's
    shape_codes: np.ndarray | None = None  # per instance

    @cached_property
    def all_styles(self) -> tuple[Style, ...]:
        """What the codes index: `_coloured`, once in each of the `shapes`."""
        return _in_shapes(self._coloured, self.shapes) if self.shapes else self._coloured

    @cached_property
    def _coloured(self) -> tuple[Style, ...]:
        """With instances selected, faded copies of the styles come first."""
        if self.selection is None:
            return self.styles
        growth = 1.4 if np.count_nonzero(self.selection) <= _MOST_ENLARGED else 1
        own = (replace(style, size=growth * style.size) for style in self.styles)
        return (*_faded(self.styles, theme.current()), *own)

    def own_codes(self, chosen: np.ndarray | slice) -> np.ndarray:
        """The index in `styles` of each of these `values`."""
        values = self.values[chosen]
        return (self.to_codes(values) if self.to_codes else values).astype(np.int32, copy=False)

    def codes(self, rows: np.ndarray | slice, owner: np.ndarray) -> np.ndarray:
        """The index of each of these instances' style."""
        # Narrow, since fresh memory for millions of them costs more than working them out.
        codes = self.own_codes(slice(None))[owner[rows]] if self.per_bag else self.own_codes(rows)
        if self.selection is not None:
            codes = codes + np.int32(len(self.styles)) * self.selection[rows]
        if self.shape_codes is not None:
            shifts = np.int32(len(self._coloured)) * self.shape_codes[rows]
            codes = np.add(shifts, codes, out=shifts)  # not into `codes`, which may be the caller's array
        return codes

    def bag_codes(self, bags: np.ndarray, selection: np.ndarray | None) -> np.ndarray:
        """Likewise for a colouring of whole bags, given the bags that hold a selected instance."""
        codes = self.own_codes(bags)
        return codes if selection is None else codes + len(self.styles) * np.isin(bags, selection)

    def legend(self, symbol: str | None = None) -> list[LegendEntry]:
        shapes = [LegendEntry(each.name, theme.current().muted, each.symbol) for each in self.shapes[::-1]]
        return self._colour_legend("s" if shapes else symbol) + shapes

    def _colour_legend(self, symbol: str | None) -> list[LegendEntry]:
        if self.ramp_ends is not None:
            ramp = tuple(each.colour for each in self.styles)
            return [LegendEntry(self.score_name, ramp=ramp, ends=self.ramp_ends)]
        first = len(self.styles) - self.n_classes
        entries = [
            LegendEntry(
                style.name, style.colour, symbol or style.symbol, pick=k - first if k >= first else None
            )
            for k, style in enumerate(self.styles)
        ]
        if len(entries) > NAMED_CLASSES + 1:
            return [
                *entries[:NAMED_CLASSES],
                LegendEntry(f"and {len(entries) - NAMED_CLASSES} more", symbol="", pick=0),
            ]
        return entries[::-1] if len(entries) == 2 else entries


def signed_levels(scores: np.ndarray, span: float) -> np.ndarray:
    """Exactly the scores above zero get the upper half of the levels."""
    levels = scores * (LEVELS / span)
    np.ceil(levels, out=levels).clip(1 - LEVELS, LEVELS, out=levels)
    levels += LEVELS - 1
    return levels


@lru_cache
def unsigned_styles(colours: theme.Theme) -> tuple[Style, ...]:
    """A scale from little to much, in a colour of neither class."""
    return tuple(
        Style(
            "",
            colours.tint(colours.series[3], 0.2 + 0.8 * share),
            "o",
            0.7 + 0.7 * share,
            0.15 + 0.85 * share,
        )
        for share in np.linspace(0, 1, LEVELS).tolist()
    )


@lru_cache(maxsize=8)
def _in_shapes(styles: tuple[Style, ...], shapes: tuple[Style, ...]) -> tuple[Style, ...]:
    return tuple(replace(style, symbol=shape.symbol) for shape in shapes for style in styles)


@lru_cache(maxsize=8)
def _faded(styles: tuple[Style, ...], colours: theme.Theme) -> tuple[Style, ...]:
    grey = colours.tint(colours.muted, 0.33)
    return tuple(Style(each.name, grey, each.symbol, 0.8 * each.size, DIM / 3, lift=-1) for each in styles)


@lru_cache
def signed_styles(colours: theme.Theme) -> tuple[Style, ...]:
    middles = (np.arange(2 * LEVELS) + 0.5) / LEVELS - 1
    return tuple(
        Style(
            "",
            colours.tint(colours.series[share > 0], 0.22 + 0.78 * abs(share)),
            theme.SYMBOLS[share > 0],
            brightness=0.56 + 0.44 * share,
            outlined=level >= LEVELS,
        )
        for level, share in enumerate(middles.tolist())
    )


@lru_cache
def value_styles(colours: theme.Theme) -> tuple[Style, ...]:
    """A scale from low to high. High values may be rare, so the upper half is drawn on top."""
    return tuple(
        Style("", colour, brightness=DIM + (1 - DIM) * level / (LEVELS - 1), lift=int(level >= LEVELS // 2))
        for level, colour in enumerate(colours.shades(LEVELS))
    )
