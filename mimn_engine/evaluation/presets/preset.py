"""A published table, ready to run again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from mimn_engine.data.benchmarks.catalogue import BENCHMARKS, Benchmark
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.source import Data, Opened, Source, open_data
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import columns_of
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.presets.known_sets import DOWNLOADS, published_sets
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.publication import Publication


@dataclass(frozen=True, eq=False)
class Preset(Publication):
    entries: Sequence[Entry]
    protocol: Protocol
    generated: Mapping[str, Source] = field(default_factory=dict)  # the data sets that need no file

    @property
    def sets(self) -> list[str]:
        return list(self.generated or dict.fromkeys(column for _, column in self.figures))

    def place_of(self, name: str) -> int:
        """Columns stand in the published order, and other data after them."""
        return self.sets.index(name) if name in self.sets else len(self.sets)

    def benchmarks(self, present: Collection[str] = ()) -> list[Benchmark]:
        """The downloads that hold this table's data sets, other than those `present`."""
        lacking = [DOWNLOADS[name] for name in self.sets if name in DOWNLOADS and name not in present]
        return [BENCHMARKS[name] for name in dict.fromkeys(lacking)]

    def recognise(self, source: Source | None, dataset: Dataset) -> dict[str, Opened]:
        """This table's data sets that the data holds or, failing any, the data under a name of its own."""
        known = {
            name: opened for name, opened in published_sets(source, dataset).items() if name in self.sets
        }
        own = dataset.name or "Data"
        return known or {f"{own} (other)" if own in self.sets else own: (source, dataset)}

    def comparison(
        self,
        files: Sequence[Data] = (),
        named: Mapping[str, Data] | None = None,
        protocol: Protocol | None = None,
    ) -> Comparison:
        """Set it up on `files`, which are recognised by content, and on those that `named` vouches for.

        Given neither, it takes its public data sets, and downloads those that are not here yet.
        """
        if not (files or named):
            files = [Source(benchmark.name) for benchmark in self.benchmarks()]
        found = [(name, open_data(source)) for name, source in self.generated.items()]
        found += [(self._set_named(name), open_data(data)) for name, data in (named or {}).items()]
        found += [pair for data in files for pair in self.recognise(*open_data(data)).items()]
        if not found:
            raise MimnError(
                f"The preset {self.name} needs a file of at least one of: {', '.join(self.sets)}."
            )
        found.sort(key=lambda pair: self.place_of(pair[0]))
        return Comparison(columns_of(found, protocol or self.protocol), self.entries, self)

    def _set_named(self, name: str) -> str:
        for known in self.sets:
            if known.casefold() == name.casefold():
                return known
        raise MimnError(f"The preset {self.name} has no data set {name!r}. It has: {', '.join(self.sets)}.")
