"""Where a data set comes from, as plain data that can be saved and opened again."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from mimn_engine.data.benchmarks.catalogue import BENCHMARKS
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.options import BUILTIN, checked_options, option_paths
from mimn_engine.data.provenance import Precedent
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.errors import MimnError
from mimn_engine.extras import has_extra, how_to_add
from mimn_engine.schema import saved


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
        """The benchmark's title, or the name of the file or folder."""
        return BENCHMARKS[self.location].title if self.is_benchmark else Path(self.location).name

    @classmethod
    def named(cls, location: str) -> "Source":
        """The source that a user typed. A file or folder that exists wins over the data set of that name."""
        is_shadowed = not cls(location).is_path and os.path.lexists(location)
        return cls(f"{os.curdir}{os.sep}{location}" if is_shadowed else location)

    def with_paths(self, change: Callable[[str], str]) -> "Source":
        """With the path of its data, and those of its tables, its slides and its encoder, changed."""
        if not self.is_path:
            return self
        tables = {name: change(path) for name, path in option_paths(self.options).items()}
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
        """This source with paths that hold from any working folder."""
        return self.with_paths(lambda path: str(Path(path).expanduser().absolute()))

    def open(self, features: Iterable[str] | None = None, recipe: dict[str, Any] | None = None) -> Dataset:
        """With a trained model's `features` and `recipe`, a file is read as that model's data was."""
        if self.is_generated:
            return GENERATORS[self.location].make(**self.options)
        if self.is_benchmark:
            from mimn_engine.data.benchmarks.fetching import open_benchmark  # pandas is slow to import
            from mimn_engine.data.readers.reading import Request

            encoder = checked_options({"encoder": self.options.get("encoder")})
            request = Request(encoder, Precedent.of(features, recipe))
            return open_benchmark(self.location, self.options.get("positive_class"), request)
        from mimn_engine.data.rereading import read_with  # pandas is slow to import

        return read_with(self.location, self.options, Precedent.of(features, recipe))

    def open_saved(
        self, checksum: str, features: Iterable[str] | None = None, recipe: dict[str, Any] | None = None
    ) -> Dataset | None:
        """As `open`, but the very data that had this checksum when it was saved; None if that is gone."""
        from mimn_engine.data.rereading import earlier_readings

        if (slides := self.options.get("slides")) and not (Path(slides).is_dir() and has_extra("slides")):
            options = {name: value for name, value in self.options.items() if name != "slides"}
            found = replace(self, options=options).open_saved(checksum, features, recipe)
            cause = (
                f"{slides} is not there."
                if has_extra("slides")
                else f"it needs OpenSlide. {how_to_add('slides')}"
            )
            notice = f"No tissue is shown, and heat maps ignore the slides' bounds, as {cause}"
            return found and replace(found, notices=(*found.notices, notice)).read_from(found.origin)
        readings = self._todays_readings(features, recipe)
        if self.is_path:
            readings = chain(
                readings, earlier_readings(self.location, self.options, Precedent.of(features, recipe))
            )
        return next((dataset for dataset in readings if dataset.checksum() == checksum), None)

    def _todays_readings(
        self, features: Iterable[str] | None, recipe: dict[str, Any] | None
    ) -> Iterator[Dataset]:
        """First with no encoder, since work that names none may be from before there was one."""
        with suppress(NeedsChoice):
            if is_unstated := self.is_path and recipe is None and "encoder" not in self.options:
                yield (plain := replace(self, options=self.options | {"encoder": BUILTIN}).open(features))
            if not is_unstated or "encoder" in (plain.recipe or {}):
                yield self.open(features, recipe)


Opened = tuple[Source | None, Dataset]
Data = Dataset | Source | Opened | str | os.PathLike[str]


def open_data(
    data: object, features: Iterable[str] | None = None, recipe: dict[str, Any] | None = None
) -> Opened:
    if isinstance(data, tuple) and isinstance(data[-1], Dataset):
        return data
    if isinstance(data, Dataset):
        location, options = data.origin.location, data.origin.options or {}
        can_be_opened_again = data.is_as_read and data.origin.precedent is None and _is_plain(options)
        return Source(location, options) if location and can_be_opened_again else None, data.checked()
    if not isinstance(data, Source | str | os.PathLike):
        raise MimnError(
            f"A data set is a Dataset, a path or a generator's name; got a {type(data).__name__}."
        )
    source = data if isinstance(data, Source) else Source.named(os.fspath(data))
    return source, source.open(features, recipe)


def _is_plain(value: Any) -> bool:
    """Whether it can be written in a file, as a table in memory cannot."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    return isinstance(value, str | int | float | os.PathLike | None)
