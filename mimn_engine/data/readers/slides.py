"""One file of patch features per slide."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.readers import hdf5
from mimn_engine.data.readers.arrays import by_kind
from mimn_engine.data.readers.delimited import read_delimited
from mimn_engine.data.readers.formats import format_of
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.numpy_files import npy_array, npy_header, npz_arrays
from mimn_engine.data.readers.reading import Reading, errors_named
from mimn_engine.data.readers.rows import are_coordinates, float_type
from mimn_engine.data.readers.tables.assembly import SEVERAL_BAGS, dataset_from_table
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

_COORDINATES_FILE = re.compile(r"(.+)[-_.]coord(inate)?s")


@dataclass
class _Slide:
    shape: tuple[int, ...]
    dtype: np.dtype
    # Writes the features into the given matrix, and returns the coordinates if there are any.
    fill: Callable[[np.ndarray], np.ndarray | None]
    table: Dataset | None = None  # the rest of what a table knows


class SlideFiles:
    """Sizes are read first, so that the features go straight into one matrix."""

    def __init__(self, files: list[Path], reading: Reading) -> None:
        self.reading = reading
        beside = {
            file.with_stem(match[1]): file
            for file in files
            if (match := _COORDINATES_FILE.fullmatch(file.stem))
        }
        self.beside = {slide: file for slide, file in beside.items() if file.suffix.lower() == ".npy"}
        check_size(sum(file.stat().st_size for file in files if file.suffix.lower() in (".csv", ".tsv")))
        self.slides: dict[Path, _Slide] = {}
        skipped, sidecars, self.held = [], set(self.beside.values()), 0
        for done, file in enumerate(file for file in files if file not in sidecars):
            report(done / len(files), "Looking at the slides")
            with errors_named(file.name):
                slide = self._look_at(file)
            if slide is None or 0 in slide.shape:
                skipped.append(file.name)
            else:
                self.slides[file] = slide
        if not self.slides:
            raise MimnError("No file in it has an array called `features`. Open the folder of feature files.")
        if skipped:
            reading.notices.append(f"Not bags, as they hold no features: {listed(map(quoted, skipped))}.")
        self.files = list(self.slides)

    def read(self, chosen: np.ndarray) -> Dataset:
        files = [self.files[index] for index in chosen]
        slides = [self.slides[file] for file in files]
        width = _common_width(files, slides)
        sizes = [slide.shape[-2] for slide in slides]
        dtype = np.result_type(*{float_type(slide.dtype) for slide in slides})
        check_size(sum(sizes) * width * dtype.itemsize)
        bags, places = Bags.from_sizes(np.empty((sum(sizes), width), dtype), sizes), []
        for done, (file, slide, patches) in enumerate(zip(files, slides, bags, strict=True)):
            report(done / len(files), "Reading the slides")
            with errors_named(file.name):
                places.append(slide.fill(patches))
        dataset = Dataset(bags, None, [], coordinates=self._coordinates(files, sizes, places))
        tables = [slide.table for slide in slides if slide.table]
        if len(tables) < len(slides):
            return dataset
        per_instance = {
            name: [getattr(table, name) for table in tables] for name in ("truth", "instance_ids")
        }
        known: dict[str, Any] = {
            name: np.concatenate(parts)
            for name, parts in per_instance.items()
            if all(p is not None for p in parts)
        }
        return replace(dataset, feature_names=tables[0].feature_names, **known)

    def _look_at(self, file: Path) -> _Slide | None:
        kind = format_of(file)
        if kind == "hdf5":
            slide = _hdf5_slide(file)
        elif kind == "npy":
            slide = _npy_slide(file, self.beside.get(file))
        elif kind == "npz":
            slide = _npz_slide(file)
        elif kind == "delimited" and file.suffix.lower() in (".csv", ".tsv"):
            slide = self._table_slide(file)
        else:
            raise MimnError("It is damaged, or not the kind of file that its name says. Copy it again.")
        if slide and (
            slide.shape[:-2] not in ((), (1,)) or len(slide.shape) < 2 or slide.dtype.kind not in "fiub"
        ):
            raise MimnError(
                f"The features must be a matrix of numbers, one row per patch, not {slide.shape}."
            )
        if slide and kind in ("npz", "delimited"):  # these stay in memory until they are gathered
            self.held += 2 * slide.shape[-2] * slide.shape[-1] * slide.dtype.itemsize
            check_size(self.held, "Reading the slides would take more than")
        return slide

    def _table_slide(self, file: Path) -> _Slide:
        # The first slide speaks for all, in the preview and in the notices.
        reading = Reading(self.reading.options) if self.slides else self.reading
        options = reading.options
        reading.options = replace(options, label_column=None)  # that names the label table's column
        try:
            table = dataset_from_table(read_delimited(file, reading), reading, bag_name=file.stem)
        finally:
            reading.options = options
        first = next((slide.table for slide in self.slides.values()), None)
        features = table.bags.instances
        if (
            first
            and first.feature_names != table.feature_names
            and first.bags.n_features == features.shape[1]
        ):
            features = features[:, _order_like(first, table)]
        return replace(_held_slide(features, table.coordinates), table=table)

    def _coordinates(
        self, files: list[Path], sizes: list[int], places: list[np.ndarray | None]
    ) -> np.ndarray | None:
        if all(found is None for found in places):
            return None
        wrong = [
            f"{file.name} ({size:,} patches, {0 if found is None else found.size // 2:,} coordinates)"
            for file, size, found in zip(files, sizes, places, strict=True)
            if found is None or not are_coordinates(found, size)
        ]
        if wrong:
            self.reading.notices.append(
                f"There is no patch map, because coordinates and features disagree in {listed(wrong, 20)}."
            )
            return None
        joined = np.concatenate([found[:, :2] for found in places if found is not None])
        return joined.astype(float_type(joined.dtype), copy=False)


def _hdf5_slide(file: Path) -> _Slide | None:
    with hdf5.opened(file) as members:
        names = by_kind(list(members))
        if "features" not in names:
            return None
        _check_one_bag(names)
        shape, dtype = members[names["features"]].shape, members[names["features"]].dtype

    def fill(out: np.ndarray) -> np.ndarray | None:
        with hdf5.opened(file) as members:
            hdf5.read_array(members[names["features"]], out)
            return hdf5.read_array(members[names["coordinates"]]) if "coordinates" in names else None

    return _Slide(shape, dtype, fill)


def _npy_slide(file: Path, coordinates: Path | None) -> _Slide:
    def fill(out: np.ndarray) -> np.ndarray | None:
        npy_array(file, out)
        return npy_array(coordinates) if coordinates else None

    return _Slide(*npy_header(file), fill)


def _npz_slide(file: Path) -> _Slide | None:
    arrays = npz_arrays(file)
    names = by_kind(list(arrays)) if len(arrays) > 1 else {"features": next(iter(arrays))}
    if "features" not in names:
        return None
    _check_one_bag(names)
    return _held_slide(arrays[names["features"]], arrays.get(names.get("coordinates", "")))


def _check_one_bag(names: dict[str, str]) -> None:
    if "sizes" in names or "bag" in names.get("bag_ids", ""):
        raise MimnError(SEVERAL_BAGS)


def _held_slide(features: np.ndarray, coordinates: np.ndarray | None) -> _Slide:
    def fill(out: np.ndarray) -> np.ndarray | None:
        out[:] = features.reshape(out.shape)
        return coordinates

    return _Slide(features.shape, features.dtype, fill)


def _order_like(first: Dataset, table: Dataset) -> list[int]:
    theirs = {name.casefold(): at for at, name in enumerate(table.feature_names or ())}
    wanted = [name.casefold() for name in first.feature_names or ()]
    if sorted(theirs) != sorted(wanted):
        raise MimnError(
            f"Its columns differ from those of {first.bag_ids[0]}. Give all slides the same header."
        )
    return [theirs[name] for name in wanted]


def _common_width(files: list[Path], slides: list[_Slide]) -> int:
    width = Counter(slide.shape[-1] for slide in slides).most_common(1)[0][0]
    odd = [
        f"{file.name} ({slide.shape[-1]:,})"
        for file, slide in zip(files, slides, strict=True)
        if slide.shape[-1] != width
    ]
    if odd:
        raise MimnError(
            f"Most slides have {width:,} features, but not {listed(odd)}. Extract all in the same way."
        )
    return width
