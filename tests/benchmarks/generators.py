"""Each generator and the PCA view, at two sizes, beside drawing as many random numbers."""

import numpy as np

from mimn_engine.data.generators import GENERATORS
from mimn_engine.numerics.feature_space import FeatureSpace
from mimn_engine.numerics.projection import plane_of
from tests.benchmarks.timing import Row, main, peak_megabytes, seconds


def run():
    for name, generator in GENERATORS.items():
        usual = generator.defaults["n_bags"]
        # There are only so many digits.
        for n_bags in (usual // 10, usual) if name == "digits" else (usual, 10 * usual):

            def make(generator=generator, n_bags=n_bags):
                return generator.make(n_bags=n_bags, random_state=11)

            data = make()
            values = data.bags.instances
            drawing = seconds(
                lambda values=values: np.random.default_rng(0).standard_normal(values.shape, values.dtype)
            )
            yield Row(f"generate {name}, {n_bags:,} bags", seconds(make), "s", drawing, "random numbers")
            yield Row("  peak memory", peak_megabytes(make), "MB", values.nbytes / 1e6, "the data")
            if data.bags.n_features > 2:
                yield Row(
                    "  PCA view",
                    seconds(lambda data=data: plane_of(FeatureSpace.of(data, np.arange(len(data.bags))))),
                )


if __name__ == "__main__":
    main(run)
