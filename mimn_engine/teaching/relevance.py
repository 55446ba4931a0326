"""How much each feature says about which instances are positive."""

import numpy as np

from mimn_engine.teaching.opinion import Opinion


def feature_relevance(points: np.ndarray, opinion: Opinion) -> np.ndarray:
    """One value from 0 to 1 for each column of `points`, which are the instances of the opinion's sample.

    It is the share of the chances' variance that the feature and its square explain, relative to the root
    mean square of all the features' shares.
    """
    shares = opinion.sample.weights / opinion.sample.weights.sum()
    pulls = shares * (opinion.targets - shares @ opinion.targets)

    def explained(columns: np.ndarray) -> np.ndarray:
        centred = columns - shares @ columns
        return np.square(pulls @ centred) / (shares @ np.square(centred) + 1e-9)

    found = explained(points) + explained(np.square(points - shares @ points))
    typical = np.sqrt(np.square(found).mean())
    return np.minimum(found / typical, 1) if typical else np.ones_like(found)
