"""What a saved scene means by the settings and options that it does not state.

These are the defaults of format 1, frozen: none is imported, and none may change. When a method or a
generator gains a parameter, add the value under which it behaves as it did without it.
"""

from typing import Any

TILES, ENCODER = 8, "builtin"  # for each picture of a folder

LOOK = {
    "truth_hidden": False, "axes": "pca", "features": (0, 1), "focus": None, "instance": None, "marked": None,
    "cross_validated": False,
}  # fmt: skip

OF_EVERY_METHOD = {"scaling": "auto", "random_state": 0}
_ANNEALED = {
    "kernel": "rbf", "C": 3.0, "gamma": 1.0, "temperature": 10.0, "cooling": 0.7, "max_instances": 800,
}  # fmt: skip
SETTINGS: dict[str, dict[str, Any]] = {
    "mimn": {
        "potential": "mimn", "optimizer": "bgd", "rho": 0.5, "kappa": 5, "C": None, "kernel": "linear",
        "max_iter": 200, "step": None, "momentum": 0.9, "penalty": "l2", "batch_size": None,
        "lp_solver": "highs", "init": "data", "restarts": 0, "cardinality": "auto", "normalize": "size",
        "class_weight": "balanced", "calibration": "quick", "width": 1.0, "degree": 2, "n_landmarks": None,
    },
    "attention": {
        "pooling": "gated", "n_hidden": 64, "epochs": None, "learning_rate": 0.01, "dropout": 0.3,
        "batch_size": None, "init": "random",
    },
    "apr": {"tau": 0.995, "epsilon": 0.02, "n_restarts": 5},
    "diverse-density": {"n_restarts": 100, "max_iter": 100},
    "em-dd": {"n_restarts": 30, "max_iter": 100},
    "milboost": {"n_rounds": 100, "learning_rate": 1.0},
    "witness-svm": {"kernel": "rbf", "C": 10.0, "gamma": 1.0, "max_iter": 10, "max_instances": 1500},
    "instance-svm": {"kernel": "rbf", "C": 10.0, "gamma": 1.0, "max_iter": 10, "max_instances": 1500},
    "al-svm": _ANNEALED, "aw-svm": _ANNEALED, "alp-svm": _ANNEALED | {"share": 0.5, "price": 3.0},
    "mica": {
        "kernel": "rbf", "C": 10.0, "gamma": 1.0, "max_iter": 10, "max_prototypes": 300, "max_instances": 800,
    },
    "simple-mil": {"shrinkage": None},
    "miles": {"kernel": "rbf", "penalty": 0.03, "gamma": 0.5, "max_prototypes": 2000, "max_bags": 10000},
    "nearest-bags": {"metric": "meanmin", "n_neighbors": 5},
    "dissimilarity-parzen": {"metric": "meanmin", "max_prototypes": 2000, "width": 1.0},
    "dissimilarity-knn": {"metric": "meanmin", "max_prototypes": 2000, "n_neighbors": 5},
    "dissimilarity-svm": {"metric": "meanmin", "max_prototypes": 2000, "C": 10.0},
    "set-kernel": {"sharpness": 2.0, "C": 10.0},
    "mi-graph": {"sharpness": 2.0, "C": 10.0},
    "edge-graph": {"sharpness": 2.0, "C": 10.0, "edge_weight": 0.3, "max_nodes": 128},
    "mean-lda": {"shrinkage": None},
    "extremes-lda": {"shrinkage": None},
    "bag-of-words": {"n_words": 50, "C": 1.0, "max_instances": 10000},
    "extra-trees": {"n_estimators": 300, "min_samples_leaf": 1},
    "auto": {},
}  # fmt: skip

# A generator's `random_state` is the scene's seed.
OPTIONS: dict[str, dict[str, Any]] = {
    "gaussian": {
        "layout": "complex", "rule": "mimn", "n_bags": 200, "bag_size": 10, "spread": 0.3, "ratio": 0.5,
        "positive_share": None, "contamination": None, "target": "classes",
    },
    "images": {
        "rule": "mimn", "n_bags": 200, "image_size": 10, "spread": 0.0, "ratio": 0.5, "positive_share": None,
        "contamination": None, "target": "classes",
    },
    "spices": {"blend": 0.0, "n_bags": 200, "bag_size": 16},
    "slides": {"n_bags": 120, "n_patches": 1000, "n_features": 32, "tumour_share": 0.03, "separation": 4.0,
               "nuisance": 0.0, "slides_per_patient": 1, "patients": "known"},
    "assumption": {"concepts": "either", "marker": "moves", "n_bags": 200, "bag_size": 8, "n_features": 16},
    "digits": {"digit": 7, "n_bags": 160, "bag_size": 9, "target": "classes"},
}  # fmt: skip
