"""Downloading a benchmark once, and reading it under its classes' own names."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pooch
import requests
from requests.adapters import HTTPAdapter
from requests.exceptions import InvalidSchema, InvalidURL, MissingSchema
from urllib3 import BaseHTTPResponse, Retry

from mimn_engine.data.benchmarks.catalogue import BENCHMARKS, Benchmark, PublishedFile, megabytes
from mimn_engine.data.benchmarks.reviews import reviews_as_table
from mimn_engine.data.classes import arrange_classes, find_class
from mimn_engine.data.copies import copies_notice
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.loading import load, read
from mimn_engine.data.options import checked_options
from mimn_engine.data.provenance import Origin, options_in
from mimn_engine.data.readers.reading import Reading, Request
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.progress import WAIT_SECONDS, report

MIRROR_VARIABLE = "MIMN_MIRROR"
_PATIENCE_SECONDS = 10
_CHUNK_BYTES = 1 << 14
_BUSY = (429, 503)  # Too Many Requests and Service Unavailable
_RETRIES, _LONGEST_WAIT_SECONDS = 3, 30


def fetch_benchmark(name: str, positive_class: str | None = None, encoder: str | None = None) -> Dataset:
    """A public data set, such as "musk1". It is downloaded the first time, checked, and kept.

    `benchmark_names()` lists them. With a `positive_class`, all other classes become one; of label sets, that
    label stands against its absence. `encoder` is for text, as in `load`.

    Returns
    -------
    The labelled `Dataset`.
    """
    options = checked_options({"encoder": encoder})
    return open_benchmark(name, positive_class, Request(options, may_download=encoder is not None))


def open_benchmark(name: str, positive_class: str | None, text_request: Request) -> Dataset:
    """`fetch_benchmark`, with the way in which a set of text is to be found."""
    benchmark = find_benchmark(name)
    download(benchmark)
    dataset = read_benchmark(benchmark, lambda file: file.path, text_request)
    if positive_class is not None:
        first = 1 if benchmark.label_sets else 0  # as the files number them
        numbered = {str(number): each for number, each in enumerate(benchmark.class_names, first)}
        dataset = against_the_rest(dataset, numbered.get(str(positive_class), positive_class))
    notices = (benchmark.description, copies_notice(dataset), *dataset.notices)
    dataset = replace(dataset, notices=tuple(filter(None, notices)))
    options = {} if positive_class is None else {"positive_class": str(positive_class)}
    options |= options_in(dataset.recipe)
    return dataset.read_from(replace(dataset.origin, location=benchmark.name, options=options))


def read_benchmark(
    benchmark: Benchmark, path_of: Callable[[PublishedFile], Path], text_request: Request | None = None
) -> Dataset:
    """From copies of its files, under its classes' own names."""
    if benchmark.is_text:
        return replace(_read_text(path_of(benchmark.file), text_request or Request()), name=benchmark.title)
    if benchmark.label_sets is None:
        found, target = load(path_of(benchmark.file)), Target.classes(benchmark.class_names)
    else:
        found = load(path_of(benchmark.file), labels=path_of(benchmark.label_sets), target_kind="labels")
        target = Target.label_sets(benchmark.class_names)
    truth = found.truth
    if benchmark.instance_labels is not None:
        truth = np.loadtxt(path_of(benchmark.instance_labels), np.int8, delimiter=",", skiprows=1, usecols=1)
    return Dataset(
        found.bags,
        found.labels,
        found.bag_ids,
        target,
        benchmark.title,
        found.feature_names,
        truth=truth,
        instance_ids=found.instance_ids,
    )


def _read_text(published: Path, request: Request) -> Dataset:
    """Its recipe and its notices keep only what concerns the encoder. Its names' stems are no groups."""
    with TemporaryDirectory() as scratch:
        reviews_as_table(published, table := Path(scratch, published.with_suffix(".csv").name))
        dataset = read(table, reading := Reading(request))
    recipe = {key: value for key, value in reading.found.recipe.items() if key.startswith("encoder")}
    origin = Origin(recipe, made_from=dataset.origin.made_from)
    return replace(dataset, groups=None, notices=(reading.found.advice,), origin=origin)


def against_the_rest(dataset: Dataset, positive_class: str) -> Dataset:
    """The data with two classes: one class and all the others, or one label of a set and its absence."""
    labels, names, truth = dataset.required_labels(), dataset.class_names, dataset.truth
    if dataset.target.is_label_sets:
        column = names.index(name := find_class(list(names), positive_class))
        truth = None if truth is None else np.where(truth < 0, -1, truth == column + 1).astype(truth.dtype)
        return replace(
            dataset, labels=labels[:, column], target=Target.classes([f"not {name}", name]), truth=truth
        )
    labels, arranged = arrange_classes(labels, names, positive_class)
    truth = truth if arranged == names else None
    return replace(dataset, labels=labels, target=Target.classes(arranged), truth=truth)


def find_benchmark(name: str) -> Benchmark:
    if str(name).lower() not in BENCHMARKS:
        raise MimnError(f"There is no benchmark {name!r}. The benchmarks are: {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[name.lower()]


def download(benchmark: Benchmark) -> None:
    """Fetch its files. One that is there already, with the right checksum, needs no network."""
    for file in benchmark.files:
        _download_file(benchmark.title, file)


def _download_file(title: str, file: PublishedFile) -> None:
    path, mirror = file.path, os.environ.get(MIRROR_VARIABLE)
    url = f"{mirror.rstrip('/')}/{path.name}" if mirror else file.url
    pooch.get_logger().setLevel("WARNING")  # it would print over the progress bar
    downloader: Any = partial(_transfer, title, file)
    try:
        pooch.retrieve(url, f"sha256:{file.sha256}", path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        without_password = re.sub(r"[^/]*@", "", url, count=1)
        source = f" from the mirror that {MIRROR_VARIABLE} names ({without_password})" if mirror else ""
        held = " The file that is there now has the wrong checksum." * os.path.lexists(path)
        raise MimnError(
            f"Could not download {title}{source}: {_cause(error)}. "
            f"Get {file.url} in another way, and save it as {path}.{held}"
        ) from error


def _transfer(title: str, file: PublishedFile, url: str, target: str, _: object) -> None:
    """A downloader for pooch. Its own takes no `Retry`, and its retries would repeat a 404 too."""
    retry = _StoppableRetry(
        _RETRIES, connect=0, read=0, other=0, status_forcelist=_BUSY, backoff_factor=1, raise_on_status=False
    )
    message = f"Downloading {title} ({megabytes(file.n_bytes)})"
    with requests.Session() as session, Path(target).open("wb") as written:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        get = partial(session.get, stream=True, timeout=_PATIENCE_SECONDS)
        if (response := get(url)).status_code == 404 and url != file.url:
            # The mirror serves the whole cache folder, and not the sets' own folder within it.
            response = get(f"{url.rpartition('/')[0]}/{file.path.parent.name}/{file.path.name}")
        with response:
            response.raise_for_status()
            for chunk in response.iter_content(_CHUNK_BYTES):
                written.write(chunk)
                report(min(1, written.tell() / file.n_bytes), message)


class _StoppableRetry(Retry):
    """urllib3's retries, with waits that Stop can end."""

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        seconds = (response and self.get_retry_after(response)) or self.get_backoff_time()
        end = time.monotonic() + min(seconds, _LONGEST_WAIT_SECONDS)
        while time.monotonic() < end:
            report(None, "The server is busy; waiting to ask again")
            time.sleep(WAIT_SECONDS)


def _cause(error: OSError | ValueError) -> str:
    """The errors of requests are all `OSError`; a bare `ValueError` is pooch's for a checksum."""
    if not isinstance(error, OSError):
        return "what arrived has the wrong checksum"
    if isinstance(error, InvalidSchema | InvalidURL | MissingSchema):
        return "that is no address of the form http://host:port"
    if (response := getattr(error, "response", None)) is not None:
        status = response.status_code
        return f"the server answered {status}" + ", and is busy for now" * (status in _BUSY)
    return error.strerror or "there is no connection, or it broke off"
