"""Every method in the catalogue, at its defaults: time, memory, growth and how soon Stop is heard.

python -m tests.benchmarks.methods [METHOD ...]
"""

import sys
import time
from functools import partial

import numpy as np

from mimn_engine import make_gaussian_bags, make_method, make_slides, method_names
from mimn_engine.progress import watching
from tests.benchmarks.timing import Row, main, peak_megabytes, seconds
from tests.public_data import public_set

# Each shape at its usual size and at ten times that.
SHAPES = {
    "many bags": lambda times: make_gaussian_bags(n_bags=200 * times, random_state=times),
    "large bags": lambda times: make_slides(n_bags=120, n_patches=100 * times, random_state=times),
}


def watched(job):
    """The job's seconds, and the longest that it went without a `report()`."""
    moments = [time.perf_counter()]
    with watching(lambda fraction, message: moments.append(time.perf_counter())):
        job()
    moments.append(time.perf_counter())
    return moments[-1] - moments[0], np.diff(moments).max()


def on_generated_data(name, shape):
    small, large, model = SHAPES[shape](1), SHAPES[shape](10), make_method(name)
    usual = seconds(partial(model.fit, small.bags, small.labels), 2)
    fit = partial(model.fit, large.bags, large.labels)
    fitting, fit_gap = watched(fit)
    predicting, predict_gap = watched(partial(model.predict_all, large.bags))
    what = f"{name}, {shape} ({large.bags.n_instances:,} instances)"
    yield Row(f"{what}: fit", fitting, "s", usual, "a tenth of the data")
    yield Row(f"{what}: predict", predicting, "s", fitting, "fit")
    yield Row(f"{what}: memory", peak_megabytes(fit), "MB", large.bags.instances.nbytes / 1e6, "the data")
    yield Row(f"{what}: deaf for", max(fit_gap, predict_gap), target="0.2 s")


def on_public_data(name, data_name):
    data = public_set(data_name)
    fitting, gap = watched(partial(make_method(name).fit, data.bags, data.labels))
    yield Row(f"{name}, {data_name}: fit", fitting, target="10 s")
    yield Row(f"{name}, {data_name}: deaf for", gap, target="0.2 s")


def run(names=None):
    for measure, cases in ((on_generated_data, SHAPES), (on_public_data, ("musk2", "african"))):
        for name in names or method_names():
            for case in cases:
                yield from measure(name, case)


if __name__ == "__main__":
    main(partial(run, sys.argv[1:]))
