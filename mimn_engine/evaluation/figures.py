"""Curves and critical-difference plots drawn to a file, without Qt."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from mimn_engine.evaluation.exports import check_suffix
from mimn_engine.evaluation.rank_diagram import RankDiagram
from mimn_engine.evaluation.ranks import Ranking
from mimn_engine.evaluation.search import shown
from mimn_engine.evaluation.statistics import Curve
from mimn_engine.numerics.measures import Measure
from mimn_engine.outputs import atomic_write

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_SHARE = Measure("Share")
_COLOURS, _MARKERS = ("#1f77b8", "#e8820c", "#009e73"), "o^s"


def save_curves(
    path: str | Path, panels: Mapping[str, Sequence[Curve]], title: str, measure: Measure = _SHARE
) -> None:
    """One panel for each heading, whose curves share a parameter; the band is ± one standard deviation.

    `title` names the vertical axis, and `measure` gives its unit.
    """
    from matplotlib.figure import Figure

    check_suffix(path, FIGURE_SUFFIXES)
    limits = {"%": (0, 1), "": (None, 1)}.get(measure.unit, (0, None))
    across = min(3, len(panels))
    down = math.ceil(len(panels) / across)
    figure = Figure(figsize=(0.4 + 3.6 * across, 3 * down), layout="constrained")
    for place, (heading, curves) in enumerate(panels.items()):
        axes = figure.add_subplot(down, across, place + 1, sharey=figure.axes[0] if place else None)
        for index, curve in enumerate(curves):
            x, mean, spread = curve.points()
            colour = _COLOURS[index % len(_COLOURS)]
            low, high = (measure.factor * (mean + sign * spread).clip(*limits) for sign in (-1, 1))
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.plot(
                x,
                measure.factor * mean,
                color=colour,
                marker=_MARKERS[index % len(_MARKERS)],
                ms=4,
                label=curve.name,
            )
        axes.set_xticks(curves[0].positions, [shown(value) for value in curves[0].values], fontsize=8)
        axes.set_xlabel(curves[0].parameter.label)
        axes.set_title(heading, fontsize=10, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        if place % across == 0:
            axes.set_ylabel(f"{title}{', %' * (measure.unit == '%')} (mean ± SD)")
        if place == 0 and len(curves) > 1:
            axes.legend(frameon=False)
    with atomic_write(path) as scratch:
        figure.savefig(scratch, dpi=150)


def save_rank_plot(path: str | Path, ranking: Ranking) -> None:
    """A critical-difference plot, as wide as its names need."""
    from matplotlib.figure import Figure

    check_suffix(path, FIGURE_SUFFIXES)
    diagram = RankDiagram(ranking)
    figure = Figure(figsize=(3.2, 0.2 * (diagram.top - diagram.bottom)))
    axes = figure.add_axes(
        (0, 0, 1, 1), xlim=(diagram.left, diagram.right), ylim=(diagram.bottom, diagram.top)
    )
    axes.set_axis_off()
    for lines, colour, width in (
        (diagram.scale, "black", 0.8),
        (diagram.leaders.values(), "0.35", 0.8),
        (diagram.bars, _COLOURS[0], 3),
    ):
        for x, y in lines:
            axes.plot(x, y, color=colour, linewidth=width, solid_capstyle="butt")
    for each in (*diagram.scale_texts, *diagram.names.values()):
        alignment = ("right", "center", "left")[each.side + 1]
        axes.text(each.x, each.y, each.text, ha=alignment, va="center", fontsize=9, parse_math=False)
    with atomic_write(path) as scratch:
        figure.savefig(scratch, dpi=300, bbox_inches="tight", pad_inches=0.03)
