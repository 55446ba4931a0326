"""The tiles of pictures that score highest."""

from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.numerics.decisions import highest
from mimn_gui.explore.views.mosaic import Mosaic
from mimn_gui.explore.views.sheet import MOST_TITLES, Sheet, lay_out_tiles, with_opacity
from mimn_gui.kit import theme
from mimn_gui.kit.labels import Label
from mimn_gui.kit.legend import LegendEntry


class Gallery(Mosaic):
    """The highest scoring of the selected instances, or else of all on show."""

    _tiled: Any = None

    def draw(self) -> None:
        shown = self.shown
        if shown.view != "gallery" or not self.suits(shown.data.dataset):
            return
        if shown.scores is None:
            self.show_instead(self.why_no_top_instances())
            return
        super().draw()
        self.caption, self.qualifier = "Top instances", f"by {shown.score_name}"

    def suits(self, dataset: Dataset) -> bool:
        return dataset.pictures is not None

    def lay_out(self, aspect: float) -> Sheet:
        shown, rows = self.shown, self.shown.listed_rows
        assert shown.scores is not None
        top = rows[highest(shown.scores[rows], MOST_TITLES)]
        self.note = f"The top {len(top)} of {len(rows):,}, by {shown.score_name}"
        if self.sheet is not None and (shown.data, aspect, top.tobytes()) == self._tiled:
            return self.sheet
        self._tiled = (shown.data, aspect, top.tobytes())
        return self.sheet_of(top, aspect)

    def sheet_of(self, rows: np.ndarray, aspect: float) -> Sheet:
        return lay_out_tiles(self.shown.data.dataset, rows, self.shown.data.owner[rows], aspect)

    def picture_of(self, sheet: Sheet) -> np.ndarray:
        assert sheet.picture is not None
        return sheet.picture

    def titles_of(self, sheet: Sheet) -> list[Label]:
        scores, colour = self.shown.scores, theme.current().muted
        assert scores is not None
        return [
            Label(self.shown.score_text(scores[row]), (left + right) / 2, top, colour, (0.5, 1))
            for row, (left, top, right, _) in zip(sheet.rows, self.frames_of(sheet), strict=True)
        ]

    def paint_instances(self, sheet: Sheet) -> list[LegendEntry]:
        """Colour the instances without fading any, since they are here to be looked at."""
        opacity = np.where(sheet.place < 0, np.uint8(0), np.uint8(255))
        self.image.setImage(with_opacity(self.picture_of(sheet), opacity), autoLevels=False, levels=None)
        return []
