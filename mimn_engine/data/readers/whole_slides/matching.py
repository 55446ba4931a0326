"""The slide file of each bag whose features were extracted elsewhere."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from mimn_engine.data.appearance import Tissue
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.readers.cells import file_name_text
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.folders.listing import files_in
from mimn_engine.data.readers.patch_sizes import counts_patches
from mimn_engine.data.readers.second_tables.name_matching import IdIndex
from mimn_engine.data.readers.slide_formats import slides_among, without_parts_of_slides
from mimn_engine.data.whole_slide import WholeSlide, require_openslide
from mimn_engine.errors import MimnError
from mimn_engine.outputs import protect
from mimn_engine.progress import report


def with_tissue(dataset: Dataset, folder: str | os.PathLike[str]) -> tuple[Dataset, list[str]]:
    """The data with the slide files of this folder, matched by name; and notices of bags that lack one."""
    folder = Path(folder).expanduser().absolute()
    if dataset.coordinates is None:
        raise MimnError("Its patches have no coordinates, so they cannot be placed on slides.")
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise MimnError(f"There is no folder {folder}. Give the folder of the slide files as slides.")
    require_openslide()
    files = slides_among(without_parts_of_slides(files_in(folder)))
    index = IdIndex([file_name_text(file.relative_to(folder).with_suffix("").as_posix()) for file in files])
    count, problems = len(dataset.bags), dict[str, list[str]]()
    bounds, microns, paths = np.zeros((count, 4), np.int64), np.full(count, np.nan), [""] * count
    for bag, name in enumerate(dataset.bag_ids):
        report(bag / count, "Opening the slide files")
        found = _slide_for(
            [files[at] for at in index.find(name)], dataset.coordinates[dataset.bags.span(bag)]
        )
        if isinstance(found, str):
            problems.setdefault(found, []).append(quoted(name))
        else:
            bounds[bag], microns[bag], paths[bag] = found.bounds, found.microns, str(found.path)
    notices = [f"No tissue for {listed(names, 3)}: {problem}." for problem, names in problems.items()]
    if not any(paths):
        raise MimnError(
            f"None of the {len(files):,} slide files in {folder} suits a bag. {' '.join(notices)}"
        )
    protect([folder], dataset.bags.instances, files)
    return replace(dataset, appearance=Tissue(bounds, microns, tuple(paths))), notices


def _slide_for(files: list[Path], corners: np.ndarray) -> WholeSlide | str:
    """The one slide on which these patches lie, or why there is none."""
    if len(files) != 1:
        return "several slide files have that name" if files else "no slide file has that name"
    if counts_patches(corners):
        return "the coordinates count patches, and not pixels"
    try:
        with errors_named(files[0].name):
            slide = WholeSlide(files[0])
    except MimnError:
        return "OpenSlide cannot read the file"
    start = np.array(slide.bounds[:2])
    # A grid may begin or end just outside the bounds, but not most of it.
    is_inside = ((corners >= start) & (corners < start + slide.bounds[2:])).all(axis=1)
    return slide if is_inside.mean() >= 0.75 else "the patches lie outside the slide of that name"
