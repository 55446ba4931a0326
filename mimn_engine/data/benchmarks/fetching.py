"""Downloading a benchmark once, and reading it under its classes' own names."""

import os
import re
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pooch
import requests
from requests.adapters import HTTPAdapter
from requests.exceptions import InvalidSchema, InvalidURL, MissingSchema
from urllib3 import BaseHTTPResponse, Retry

from mimn_engine.data.benchmarks.catalogue import BENCHMARKS, Benchmark, megabytes
from mimn_engine.data.classes import arrange_classes
from mimn_engine.data.copies import copies_notice
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.loading import load
from mimn_engine.data.provenance import Origin
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.progress import WAIT_SECONDS, report

MIRROR_VARIABLE = "MIMN_MIRROR"
_PATIENCE_SECONDS = 10
_CHUNK_BYTES = 1 << 14
_BUSY = (429, 503)  # Too Many Requests and Service Unavailable
_RETRIES, _LONGEST_WAIT_SECONDS = 3, 30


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
        Target.classes(class_names),
        benchmark.title,
        dataset.feature_names,
        truth=dataset.truth if class_names == benchmark.class_names else None,
        instance_ids=dataset.instance_ids,
    )
    named = replace(named, notices=(benchmark.description, *filter(None, [copies_notice(named)])))
    options = {} if positive_class is None else {"positive_class": str(positive_class)}
    return named.read_from(Origin(None, benchmark.name, options))


def find_benchmark(name: str) -> Benchmark:
    if str(name).lower() not in BENCHMARKS:
        raise MimnError(f"There is no benchmark {name!r}. The benchmarks are: {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[name.lower()]


def download(benchmark: Benchmark) -> Path:
    """The benchmark's file. One that is there already, with the right checksum, needs no network."""
    path, mirror = benchmark.path, os.environ.get(MIRROR_VARIABLE)
    url = f"{mirror.rstrip('/')}/{path.name}" if mirror else benchmark.url
    pooch.get_logger().setLevel("WARNING")  # it would print over the progress bar
    downloader: Any = partial(_transfer, benchmark)
    try:
        pooch.retrieve(url, f"sha256:{benchmark.sha256}", path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        without_password = re.sub(r"[^/]*@", "", url, count=1)
        source = f" from the mirror that {MIRROR_VARIABLE} names ({without_password})" if mirror else ""
        held = " The file that is there now has the wrong checksum." * os.path.lexists(path)
        raise MimnError(
            f"Could not download {benchmark.title}{source}: {_cause(error)}. "
            f"Get {benchmark.url} in another way, and save it as {path}.{held}"
        ) from error
    return path


def _transfer(benchmark: Benchmark, url: str, target: str, _: object) -> None:
    """A downloader for pooch. Its own takes no `Retry`, and its retries would repeat a 404 too."""
    retry = _StoppableRetry(
        _RETRIES, connect=0, read=0, other=0, status_forcelist=_BUSY, backoff_factor=1, raise_on_status=False
    )
    message = f"Downloading {benchmark.title} ({megabytes(benchmark.n_bytes)})"
    with requests.Session() as session, Path(target).open("wb") as file:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        get = partial(session.get, stream=True, timeout=_PATIENCE_SECONDS)
        if (response := get(url)).status_code == 404 and url != benchmark.url:
            # The mirror serves the whole cache folder, and not the sets' own folder within it.
            response = get(f"{url.rpartition('/')[0]}/{benchmark.path.parent.name}/{benchmark.path.name}")
        with response:
            response.raise_for_status()
            for chunk in response.iter_content(_CHUNK_BYTES):
                file.write(chunk)
                report(min(1, file.tell() / benchmark.n_bytes), message)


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
