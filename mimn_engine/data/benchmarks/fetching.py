"""Downloading a benchmark once, and reading it under its classes' own names."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mimn_engine.data.benchmarks.catalogue import BENCHMARKS, Benchmark, megabytes
from mimn_engine.data.classes import arrange_classes
from mimn_engine.data.copies import copies_notice
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.loading import load
from mimn_engine.data.origins import ORIGINS
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

MIRROR_VARIABLE = "MIMN_MIRROR"
_PATIENCE_SECONDS = 10
_CHUNK_BYTES = 1 << 14


def fetch_benchmark(name: str, positive_class: str | None = None) -> Dataset:
    """A public data set, such as "musk1". It is downloaded the first time, checked, and kept.

    `benchmark_names()` lists them. With a `positive_class`, all other classes become one.
    """
    benchmark = find_benchmark(name)
    dataset = load(download(benchmark))
    labels, class_names = dataset.required_labels(), benchmark.class_names
    if positive_class is not None:
        numbered = {str(number): each for number, each in enumerate(class_names)}
        wanted = numbered.get(str(positive_class), positive_class)
        labels, class_names = arrange_classes(labels, class_names, wanted)
    named = Dataset(
        dataset.bags,
        labels,
        dataset.bag_ids,
        class_names,
        benchmark.title,
        dataset.feature_names,
        truth=dataset.truth if class_names == benchmark.class_names else None,
        instance_ids=dataset.instance_ids,
    )
    named = replace(named, notices=(benchmark.description, *filter(None, [copies_notice(named)])))
    ORIGINS[named] = benchmark.name, {} if positive_class is None else {"positive_class": str(positive_class)}
    return named


def find_benchmark(name: str) -> Benchmark:
    if str(name).lower() not in BENCHMARKS:
        raise MimnError(f"There is no benchmark {name!r}. The benchmarks are: {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[name.lower()]


def download(benchmark: Benchmark) -> Path:
    """The benchmark's file. One that is there already, with the right checksum, needs no network."""
    import pooch

    path, mirror = benchmark.path, os.environ.get(MIRROR_VARIABLE)
    url = f"{mirror.rstrip('/')}/{path.name}" if mirror else benchmark.url
    pooch.get_logger().setLevel("WARNING")  # it would print over the progress bar
    downloader: Any = pooch.HTTPDownloader(_Progress(benchmark), _CHUNK_BYTES, timeout=_PATIENCE_SECONDS)
    try:
        pooch.retrieve(url, f"sha256:{benchmark.sha256}", path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        held = " The file that is there now has the wrong checksum." * os.path.lexists(path)
        raise MimnError(
            f"Could not download {benchmark.title}: {_cause(error)}. "
            f"Get {benchmark.url} in another way, and save it as {path}.{held}"
        ) from error
    return path


def _cause(error: OSError | ValueError) -> str:
    """The errors of requests are all `OSError`; a bare `ValueError` is pooch's for a checksum."""
    if not isinstance(error, OSError):
        return "what arrived has the wrong checksum"
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    return error.strerror or "there is no connection, or it broke off"


@dataclass
class _Progress:
    """What pooch takes for a progress bar."""

    benchmark: Benchmark
    total: int = 0  # which pooch sets to the compressed size, while it counts uncompressed bytes
    arrived: int = 0

    def update(self, n_bytes: int) -> None:
        self.arrived += n_bytes
        size = self.benchmark.n_bytes
        report(min(1, self.arrived / size), f"Downloading {self.benchmark.title} ({megabytes(size)})")

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass
