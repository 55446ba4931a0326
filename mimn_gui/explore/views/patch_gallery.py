"""The patches of slides that score highest, read from the slides' files."""

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.slide_regions import SlideRegions, patch_region
from mimn_gui.explore.views.gallery import Gallery
from mimn_gui.explore.views.sheet import Sheet, lay_out_cuttings
from mimn_gui.kit import theme
from mimn_gui.kit.items import rgb

_PIXELS = 128


class PatchGallery(Gallery):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model)
        self.image.smooth = True
        self.regions = SlideRegions(self)
        self.regions.arrived.connect(self.follower.invalidate)

    def suits(self, dataset: Dataset) -> bool:
        return dataset.tissue is not None

    def sheet_of(self, rows: np.ndarray, aspect: float) -> Sheet:
        """It is laid out blank, so that it holds still while the patches arrive."""
        blank = np.broadcast_to(np.uint8(0), (len(rows), _PIXELS, _PIXELS, 3))
        return lay_out_cuttings(blank, rows, self.shown.data.owner[rows], aspect)

    def picture_of(self, sheet: Sheet) -> np.ndarray:
        assert sheet.picture is not None
        regions = [patch_region(self.shown.data, row, _PIXELS) for row in sheet.rows.tolist()]
        self.regions.want(list(filter(None, regions)))
        self.note = self.regions.problem or self.note + ". Grey ones have no slide file" * (None in regions)
        picture, blank = np.empty_like(sheet.picture), rgb([theme.current().border])
        for region, (left, top, right, bottom) in zip(regions, sheet.boxes, strict=True):
            pixels = self.regions.get(region) if region else None
            picture[top:bottom, left:right] = blank if pixels is None else pixels
        return picture
