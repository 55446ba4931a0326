"""Where a data set comes from, as plain data that can be saved and opened again."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.benchmarks.catalogue import BENCHMARKS
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.options import BUILTIN, FORMAT_1_RECIPE, checked_options, table_paths
from mimn_engine.data.origins import ORIGINS
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.schema import saved

READ_AS_BEFORE = "It is read as when it was saved, without today's checks for leaks, so scores may flatter."


@saved("source")
@dataclass(frozen=True)
class Source:
    """A generator's or a benchmark's name with its settings, or a path with the options of `load`."""

    location: str
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def is_generated(self) -> bool:
        return self.location in GENERATORS

    @property
    def is_benchmark(self) -> bool:
        return self.location in BENCHMARKS

    @property
    def is_path(self) -> bool:
        """The others mean the same on every machine."""
        return not (self.is_generated or self.is_benchmark)

    @property
    def title(self) -> str:
        """For a benchmark or a path."""
        return BENCHMARKS[self.location].title if self.is_benchmark else Path(self.location).name

    @classmethod
    def named(cls, location: str) -> "Source":
        """From what a user typed. A file or folder that exists wins over the data set of that name."""
        is_shadowed = not cls(location).is_path and os.path.lexists(location)
        return cls(f"{os.curdir}{os.sep}{location}" if is_shadowed else location)

    def with_paths(self, change: Callable[[str], str]) -> "Source":
        """With the path of its data, and those of its tables and its encoder, changed."""
        if not self.is_path:
            return self
        tables = {name: change(path) for name, path in table_paths(self.options).items()}
        if (encoder := str(self.options.get("encoder", BUILTIN))) != BUILTIN and (
            Path(encoder).is_absolute() or os.path.isdir(encoder)  # noqa: PTH112
        ):
            tables["encoder"] = change(encoder)
        return replace(self, location=change(self.location), options=self.options | tables)

    def followed(self, saved_in: str, found_in: Path) -> "Source":
        """Data that was moved together with a saved file is found at the same place relative to it."""

        def follow(path: str) -> str:
            with suppress(ValueError):  # on Windows, paths on two drives have no relative form
                if (beside := found_in / os.path.relpath(path, saved_in)).exists():
                    return str(beside.resolve())
            return path

        return self.with_paths(follow)

    def absolute(self) -> "Source":
        """With paths that hold from any working folder."""
        return self.with_paths(lambda path: str(Path(path).expanduser().absolute()))

    def open(self, features: Iterable[str] | None = None, recipe: dict[str, Any] | None = None) -> Dataset:
        """With a trained model's `features` and `recipe`, a file is read as that model's data was."""
        if self.is_generated:
            return GENERATORS[self.location].make(**self.options)
        if self.is_benchmark:
            from mimn_engine.data.benchmarks.fetching import fetch_benchmark  # pandas is slow to import

            return fetch_benchmark(self.location, self.options.get("positive_class"))
        return self._read(model_features=frozenset(features or ()), model_recipe=recipe)

    def open_saved(
        self, checksum: str, features: Iterable[str] | None = None, recipe: dict[str, Any] | None = None
    ) -> Dataset | None:
        """As `open`, but the very data that had this checksum when it was saved; None if that is gone."""
        readings = self._readings(frozenset(features or ()), recipe)
        return next((dataset for dataset in readings if dataset.checksum() == checksum), None)

    def _readings(self, features: frozenset[str], recipe: dict[str, Any] | None) -> Iterator[Dataset]:
        """Today's, first with no encoder; then format 1's, which asked less and left nothing out."""
        answers: list[dict[str, Any]] = [{}]
        try:
            if is_unstated := self.is_path and recipe is None and "encoder" not in self.options:
                yield (plain := replace(self, options=self.options | {"encoder": BUILTIN}).open(features))
            if not is_unstated or plain.pictures is not None:
                yield self.open(features, recipe)
        except NeedsChoice as question:
            answers = list(question.choices.values())
        for answer, unlabelled in product(answers if self.is_path else (), ("drop", "class")):
            source = replace(
                self, options={"unlabelled": unlabelled} | self.options | answer | {"given_split": None}
            )
            with suppress(NeedsChoice):
                whole = source._read(
                    model_features=features, model_recipe=FORMAT_1_RECIPE, keeps_all_numbers=True
                )
                yield from _parts_and_sides(replace(whole, notices=(*whole.notices, READ_AS_BEFORE)))

    def _read(self, **purpose: Any) -> Dataset:
        from mimn_engine.data.loading import read  # pandas is slow to import
        from mimn_engine.data.readers.reading import Reading

        return read(self.location, Reading(checked_options(self.options), **purpose))


def _parts_and_sides(whole: Dataset) -> Iterator[Dataset]:
    """Format 1 had no split, read no test part of named arrays, and chose the positive class otherwise."""
    parts = [replace(whole, split=None)]
    if whole.split is not None:
        parts.append(replace(whole.subset(np.flatnonzero(whole.split == "train")), split=None))
    for dataset in parts:
        yield dataset
        if dataset.labels is not None and dataset.target.is_two_classes:
            yield replace(
                dataset, labels=1 - dataset.labels, target=Target.classes(dataset.class_names[::-1])
            )


Opened = tuple[Source | None, Dataset]
Data = Dataset | Source | Opened | str | os.PathLike[str]


def open_data(
    data: object, features: Iterable[str] | None = None, recipe: dict[str, Any] | None = None
) -> Opened:
    if isinstance(data, tuple) and isinstance(data[-1], Dataset):
        return data
    if isinstance(data, Dataset):
        return Source(*ORIGINS[data]) if data in ORIGINS else None, data.checked()
    if not isinstance(data, Source | str | os.PathLike):
        raise MimnError(
            f"A data set is a Dataset, a path or a generator's name; got a {type(data).__name__}."
        )
    source = data if isinstance(data, Source) else Source.named(os.fspath(data))
    return source, source.open(features, recipe)
