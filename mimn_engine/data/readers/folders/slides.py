"""One file of patch features per slide."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.classes import natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.matrices import selected
from mimn_engine.data.provenance import Precedent
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.readers.arrays import by_kind
from mimn_engine.data.readers.cells import level_key
from mimn_engine.data.readers.facts import Fact, texts_of
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.folders.levels import one_version
from mimn_engine.data.readers.folders.slide_files import TABLE_SUFFIXES, Content, content_of, held_content
from mimn_engine.data.readers.folders.slide_matrix import gathered
from mimn_engine.data.readers.folders.slide_parts import Stems, parts_beside, parts_of
from mimn_engine.data.readers.formats import AS_TORCH
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.padding import padding_of, without_rows
from mimn_engine.data.readers.patch_sizes import with_patch_sizes
from mimn_engine.data.readers.reading import Findings, Reading
from mimn_engine.data.readers.rows import (
    are_coordinates,
    float_type,
    truth_of,
    without_leading_axis,
)
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

_LISTS_BESIDE = "the lists beside the slides"


class SlideFiles:
    """Sizes are read first, so that the features go straight into one matrix."""

    def __init__(self, folder: Path, files: list[Path], pickles: list[Path], reading: Reading) -> None:
        """`pickles` are PyTorch's files, which tell that others of their stem are no features."""
        self.reading = reading
        check_size(sum(file.stat().st_size for file in files if file.suffix.lower() in TABLE_SUFFIXES))
        self.contents = self._look_at(files)
        kinds = parts_of(self.contents, pickles, folder)
        slides = _without_other_formats(
            [file for file, kind in kinds.items() if kind == "features"], self.contents
        )
        if not slides:
            if pickles:
                raise MimnError(f"Each slide is {AS_TORCH}")
            raise MimnError("No file in it has an array called `features`. Open the folder of feature files.")
        vectors = _whole_slide_vectors(slides, self.contents)
        if folders := sorted({file.parent.name for file in vectors}):
            reading.note(
                f"Not bags, as each file holds one vector for a whole slide: {listed(map(quoted, folders))}."
            )
        slides = [file for file in slides if file not in vectors]
        kinds |= dict.fromkeys(vectors, "")
        for file in slides:
            with errors_named(file.name):
                _check_matrix(self.contents[file])
        self.files = one_version(folder, {file: self.contents[file].shape[-2:] for file in slides}, reading)
        self.beside = parts_beside(self.files, kinds)
        used = {part for parts in self.beside.values() for part in parts.values()} | vectors
        if skipped := [file.name for file in files if kinds.get(file) != "features" and file not in used]:
            reading.note(f"Not bags, as they hold no features: {listed(map(quoted, skipped))}.")
        stems = Stems(slides)
        if unread := [file.name for file in pickles if not stems.beside(file)]:
            reading.note(f"PyTorch's files are never opened: {listed(map(quoted, unread))}.")

    def take_own_labels(self) -> bool:
        """Make a fact of the labels that lie in files of their own, if any do."""
        labels = [self._part(file, "label") for file in self.files]
        texts = ["" if label is None else texts_of(label.ravel())[0] for label in labels]
        if any(texts):
            self.reading.found.add("labels", Fact.of("the files of labels", texts, "array"), "label")
        return any(texts)

    def read(self, chosen: np.ndarray) -> Dataset:
        files = [self.files[index] for index in chosen]
        slides = _in_one_order([self.contents[file] for file in files])
        _check_widths(files, slides)
        bags, own_places = gathered(files, slides, self.reading)
        sizes, places = bags.sizes.tolist(), []
        for file, own in zip(files, own_places, strict=True):
            found = self._part(file, "coordinates") if own is None else own
            places.append(None if found is None else without_leading_axis(found))
        truths = [self._part(file, "truth") for file in files]
        vectors = _joined_vectors(slides, truths)
        is_cube = all(len(slide.shape) == 3 for slide in slides)
        padding, told_by = padding_of(bags, vectors, by_kind(list(vectors)), self.reading, is_cube)
        by_slide = bags.split(padding)
        truths = [None] * len(files) if told_by == _LISTS_BESIDE else _unpadded(truths, by_slide)
        if padding.any():
            sizes, places = [int((~rows).sum()) for rows in by_slide], _unpadded(places, by_slide)
            bags = Bags.from_sizes(selected(bags.instances, np.flatnonzero(~padding)), sizes)
        truth = self._truth(files, sizes, truths)
        dataset = Dataset(
            bags,
            None,
            [],
            coordinates=self._coordinates(files, sizes, places),
            truth=None if truth is None else without_rows(truth, padding),
        )
        if any(size is not None for size in map(self._patch_size, files)):
            stated = np.array(list(map(self._patch_size, files)), np.float64)
            dataset = with_patch_sizes(dataset, stated, [file.name for file in files], self.reading)
        tables = [slide.table for slide in slides if slide.table]
        if len(tables) < len(slides):
            return dataset
        first, whole = self.table_findings[files[0]], self.reading.found  # the first slide speaks for all
        whole.feature_columns, whole.unused_columns = first.feature_columns, first.unused_columns
        whole.roles, whole.recipe = first.roles | whole.roles, first.recipe | whole.recipe
        whole.notices += first.notices
        ids = [table.instance_ids for table in tables if table.instance_ids is not None]
        return replace(
            dataset,
            feature_names=tables[0].feature_names,
            instance_ids=without_rows(np.concatenate(ids), padding) if len(ids) == len(tables) else None,
        )

    def _look_at(
        self, files: list[Path], categories: dict[str, list[str]] | None = None
    ) -> dict[Path, Content]:
        """Tables must have the same categories, so they are read again if each has only some."""
        asked = self.reading.for_instances().asked
        if categories is not None:
            features = asked.precedent.features if asked.precedent else None
            asked = replace(
                asked, precedent=Precedent.of(features, asked.recipe | {"categories": categories})
            )
        contents, held = {}, 0
        self.table_findings: dict[Path, Findings] = {}
        for done, file in enumerate(files):
            report(done / len(files), "Looking at the slides")
            own = Reading(asked, Findings(), self.reading.preview)
            with errors_named(file.name):
                content = content_of(file, own)
            if content and 0 not in content.shape:
                contents[file] = content
                check_size(held := held + 2 * content.held, "Reading the slides would take more than")
                if content.table:
                    self.table_findings[file] = own.found
        each = [found.recipe.get("categories", {}) for found in self.table_findings.values()]
        if categories is None and any(found != each[0] for found in each):
            return self._look_at(files, _all_levels(each))
        return contents

    def _part(self, slide: Path, kind: str) -> np.ndarray | None:
        if (file := self.beside[slide].get(kind)) is None:
            return None
        with errors_named(file.name):
            return self.contents[file].array()

    def _patch_size(self, slide: Path) -> float | None:
        """CLAM states it only in the file of coordinates, and not in that of features."""
        files = (slide, self.beside[slide].get("coordinates", slide))
        return next((size for file in files if (size := self.contents[file].patch_size) is not None), None)

    def _truth(
        self, files: list[Path], sizes: list[int], found: list[np.ndarray | None]
    ) -> np.ndarray | None:
        """From each slide's file of instance labels, or else its table. Slides without any have -1."""
        if all(each is None for each in found):
            truths = [(table := self.contents[file].table) and table.truth for file in files]
            if all(each is None for each in truths):
                return None
            pairs = zip(truths, (self.contents[file].shape[-2] for file in files), strict=True)
            return np.concatenate([np.full(size, -1) if each is None else each for each, size in pairs])
        is_labelled = np.repeat([each is not None for each in found], sizes)
        truth = np.full(len(is_labelled), -1)
        try:
            for file, each, size in zip(files, found, sizes, strict=True):
                if each is not None and each.size != size:
                    raise MimnError(f"{file.name} has {size:,} patches, but {each.size:,} labels.")
            truth[is_labelled] = truth_of(
                np.concatenate([each.ravel() for each in found if each is not None])
            )
        except MimnError as error:
            self.reading.note(f"The files of instance labels are not used. {error}")
            return None
        return truth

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
            self.reading.note(
                f"There is no patch map, because coordinates and features disagree in {listed(wrong, 20)}."
            )
            return None
        joined = np.concatenate([found[:, :2] for found in places if found is not None])
        return joined.astype(float_type(joined.dtype), copy=False)


def _joined_vectors(slides: list[Content], beside: list[np.ndarray | None]) -> dict[str, np.ndarray]:
    """The slides' named vectors, joined. A slide that lacks one counts as not padded.

    The lists `beside` the slides are their instance labels, unless they turn out to be masks.
    """
    each = [
        slide.vectors | ({} if own is None or own.dtype.kind not in "fiub" else {_LISTS_BESIDE: own})
        for slide, own in zip(slides, beside, strict=True)
    ]
    sizes, joined = [slide.shape[-2] for slide in slides], {}
    for name in dict.fromkeys(name for vectors in each for name in vectors):
        is_single = all(vectors[name].size == 1 for vectors in each if name in vectors)
        parts = [
            np.ravel(vectors.get(name, size if is_single else np.ones(size, bool)))
            for vectors, size in zip(each, sizes, strict=True)
        ]
        if is_single or list(map(len, parts)) == sizes:
            joined[name] = np.concatenate(parts)
    return joined


def _unpadded(arrays: list[np.ndarray | None], padding: list[np.ndarray]) -> list[np.ndarray | None]:
    pairs = zip(arrays, padding, strict=True)
    return [None if array is None else without_rows(array, rows) for array, rows in pairs]


def _check_matrix(slide: Content) -> None:
    if slide.shape[:-2] not in ((), (1,)) or len(slide.shape) < 2 or slide.dtype.kind not in "fiub":
        raise MimnError(f"The features must be a matrix of numbers, one row per patch, not {slide.shape}.")


def _whole_slide_vectors(slides: list[Path], contents: dict[Path, Content]) -> set[Path]:
    """Those that sum up a slide whose patches are in another file, as a slide encoder's do."""
    with_patches = {file.stem for file in slides if len(contents[file].shape) > 1}
    return {file for file in slides if len(contents[file].shape) == 1 and file.stem in with_patches}


def _without_other_formats(slides: list[Path], contents: dict[Path, Content]) -> list[Path]:
    """Of a slide that is saved both as HDF5 and for NumPy, the first, which has the coordinates."""
    is_numpy = {file: file.suffix.lower() in (".npy", ".npz") for file in slides}
    saved = {(file.stem, contents[file].shape) for file in slides if not is_numpy[file]}
    return [file for file in slides if not (is_numpy[file] and (file.stem, contents[file].shape) in saved)]


def _all_levels(each: list[dict[str, list[str]]]) -> dict[str, list[str]]:
    levels: dict[str, dict[str, str]] = {}
    for categories in each:
        for column, names in categories.items():
            levels[column] = {level_key(name): name for name in names} | levels.get(column, {})
    return {column: sorted(names.values(), key=natural_order) for column, names in levels.items()}


def _in_one_order(slides: list[Content]) -> list[Content]:
    """Tables with their columns in the order of the first."""
    first, ordered = slides[0].table, []
    for slide in slides:
        table = slide.table
        if (
            first
            and table
            and first.feature_names != table.feature_names
            and slide.shape[1] == first.bags.n_features
        ):
            with errors_named(table.bag_ids[0]):
                features = table.bags.instances[:, _order_like(first, table)]
            slide = replace(held_content(features, table.coordinates), table=table)
        ordered.append(slide)
    return ordered


def _order_like(first: Dataset, table: Dataset) -> list[int]:
    theirs = {name.casefold(): at for at, name in enumerate(table.feature_names or ())}
    wanted = [name.casefold() for name in first.feature_names or ()]
    if sorted(theirs) != sorted(wanted):
        raise MimnError(
            f"Its columns differ from those of {first.bag_ids[0]}. Give all slides the same header."
        )
    return [theirs[name] for name in wanted]


def _check_widths(files: list[Path], slides: list[Content]) -> None:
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
