"""What every benchmark shares. A benchmark module has `run() -> Iterator[Row]` and ends in `main(run)`."""

import time
import tracemalloc
from dataclasses import dataclass

import pytest


@dataclass
class Row:
    """One measurement beside its baseline from the same run."""

    what: str
    value: float
    unit: str = "s"
    baseline: float | None = None
    baseline_name: str = ""
    target: str = ""

    def __str__(self):
        text = f"{self.what:<62} {self.value:>10.4g} {self.unit:<5}"
        if self.baseline is not None:
            text += f" {self.value / self.baseline:7.3g} × {self.baseline_name} ({self.baseline:.4g})"
        return text + (f"  [target: {self.target}]" if self.target else "")


def seconds(job, repeats=3):
    """The best of a few runs: other work on the machine only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(job):
    """The most that Python and NumPy held at once during the job, beyond what they held before."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def main(run):
    try:
        for row in run():
            print(row, flush=True)
    except pytest.skip.Exception as missing:
        print(f"The rest is skipped: {missing}")
