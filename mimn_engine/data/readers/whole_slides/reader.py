"""Slide files as bags: the patches that hold tissue, cut at one resolution and encoded."""

import hashlib
import math
from pathlib import Path

import numpy as np

from mimn_engine.data.appearance import Tissue
from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.matrices import sha256_of
from mimn_engine.data.options import BUILTIN, DEFAULT_MICRONS, DEFAULT_PATCH
from mimn_engine.data.provenance import Origin, check_cut_alike
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.readers.encoders.cache import FeatureCache
from mimn_engine.data.readers.encoders.picture_encoder import choose_picture_encoder
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.pictures import FEATURE_NAMES, channel_names, colour_and_texture
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.whole_slides.patch_features import CutSlide, PatchFeatures
from mimn_engine.data.readers.whole_slides.tissue import patches_with_tissue
from mimn_engine.data.whole_slide import WholeSlide, require_openslide
from mimn_engine.errors import MimnError
from mimn_engine.progress import report, stage

_TISSUE_METHOD = 1  # of `patches_with_tissue`; raising it has the tissue found again
_MOST_ENLARGEMENT = 1.2  # that passes without a notice
_SMALLEST_SIDE = 8  # pixels of the slide


class WholeSlideFiles:
    def __init__(self, files: list[Path], reading: Reading) -> None:
        require_openslide()
        self.pixels = reading.settle("patch_size", DEFAULT_PATCH)
        self.microns = float(reading.settle("microns_per_pixel", DEFAULT_MICRONS))
        check_cut_alike(reading.found.recipe, reading.asked.recipe)
        self.encoder, self.cache = choose_picture_encoder(reading), FeatureCache(of_slides=True)
        self.slides, failures = [], {}
        for done, file in enumerate(files):
            try:
                with stage(done / len(files), "Finding the tissue"), errors_named(file.name):
                    report()
                    self.slides.append(self._cut(file))
            except MimnError as error:
                failures[file.name] = error
        if not self.slides:
            raise next(iter(failures.values()))
        if failures:
            reading.note(f"Left out: {listed(map(quoted, failures), 20)}. {next(iter(failures.values()))}")
        self.files = [slide.file for slide in self.slides]
        self._note_resolutions(reading)

    def _cut(self, file: Path) -> CutSlide:
        slide = WholeSlide(file)
        side = round(self.pixels * (1 if math.isnan(slide.microns) else self.microns / slide.microns))
        if not _SMALLEST_SIDE <= side <= 2 * max(slide.bounds[2:]):
            raise MimnError(
                f"A patch would span {side:,} of its pixels. Give another microns_per_pixel or patch_size."
            )
        fingerprint = slide.fingerprint()
        key = hashlib.sha256(repr(("tissue", _TISSUE_METHOD, fingerprint, side)).encode()).hexdigest()
        if (corners := self.cache.get(key)) is None:
            self.cache.put(key, corners := patches_with_tissue(slide, side))
        if not len(corners):
            raise MimnError("No stained tissue was found on it.")
        return CutSlide(file, fingerprint, slide.bounds, slide.microns, side, corners)

    def _note_resolutions(self, reading: Reading) -> None:
        reading.note(
            f"The tissue is cut into patches of {self.pixels} pixels at {self.microns:g} µm a pixel."
        )
        if unknown := [quoted(each.file.name) for each in self.slides if math.isnan(each.microns)]:
            reading.note(f"Taken to be scanned at that, as no resolution is stated: {listed(unknown)}.")
        coarsest = _MOST_ENLARGEMENT * self.microns
        if coarse := [quoted(each.file.name) for each in self.slides if each.microns > coarsest]:
            reading.note(f"Scanned more coarsely than that, and so enlarged: {listed(coarse)}.")

    def read(self, chosen: np.ndarray) -> Dataset:
        slides, encoder = [self.slides[index] for index in chosen], self.encoder
        describe, about = (encoder.of_patches, encoder.about) if encoder else (_builtin_features, BUILTIN)
        features = PatchFeatures(slides, self.pixels, describe, about, self.cache)
        try:
            matrix = features.matrix()
        finally:
            self.cache.trim()
        return Dataset(
            Bags.from_sizes(matrix, [len(slide.corners) for slide in slides]),
            None,
            [slide.file.stem for slide in slides],
            feature_names=channel_names(matrix.shape[1]) if encoder else FEATURE_NAMES,
            coordinates=np.concatenate([slide.corners for slide in slides]).astype(np.float64),
            patch_sizes=np.array([slide.side for slide in slides], np.float64),
            appearance=Tissue(
                np.array([slide.bounds for slide in slides]),
                np.array([slide.microns for slide in slides]),
                tuple(str(slide.file) for slide in slides),
            ),
            origin=Origin(made_from={sha256_of(matrix).digest(): features.origin}),
        )


def read_whole_slide(path: Path, reading: Reading) -> Dataset:
    return WholeSlideFiles([path], reading).read(np.array([0]))


def _builtin_features(patches: np.ndarray) -> np.ndarray:
    return np.concatenate([colour_and_texture(patch, 1) for patch in patches]).astype(np.float32)
