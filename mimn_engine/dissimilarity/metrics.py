"""The names of the bag distances. Free of scikit-learn, so that forms can be built before it loads."""

from mimn_engine.parameters import Choice

METRIC = Choice(
    "Distance",
    "How the squared distances between two bags' instances become one number.",
    {
        "minmin": "Closest pair (min-min)",
        "meanmin": "Mean of minima (mean-min)",
        "hausdorff": "Hausdorff",
        "mahalanobis": "Mahalanobis",
        "emd": "Earth mover's",
        "assignment": "Best matching",
    },
    name="metric",
    default="meanmin",
)
