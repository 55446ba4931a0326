"""What released versions saved, brought up to date. Every value here is frozen: none is a default."""

from mimn_engine.data.provenance import FORMAT_1_RECIPE, Origin
from mimn_engine.data.target import Target
from mimn_engine.schema import Fields, migration

# Format 1 named each object by its class, and had no versions but the first.
FORMAT_1_TAGS = {
    "Bags": "bags", "Blend": "blend", "Calibration": "calibration", "Dataset": "dataset",
    "FeatureMap": "feature-map", "Forest": "forest", "InstanceKernel": "instance-kernel",
    "InstanceSVM": "instance-svm", "KernelBank": "kernel-bank", "LinearModel": "linear-model",
    "MemberResult": "member-result", "Pictures": "pictures", "Potential": "potential",
    "Ridge": "kernel-ridge", "Scaling": "scaling", "Snapshot": "snapshot", "Source": "source",
    "Step": "step", "Stumps": "stumps", "TrainedModel": "trained-model",
    "APRClassifier": "method/apr", "AutoClassifier": "method/auto",
    "BagOfWordsClassifier": "method/bag-of-words", "DissimilarityKNNClassifier": "method/dissimilarity-knn",
    "DissimilarityParzenClassifier": "method/dissimilarity-parzen",
    "DissimilaritySVMClassifier": "method/dissimilarity-svm",
    "DiverseDensityClassifier": "method/diverse-density", "EMDDClassifier": "method/em-dd",
    "ExtraTreesBagClassifier": "method/extra-trees", "ExtremesLDAClassifier": "method/extremes-lda",
    "InstanceSVMClassifier": "method/instance-svm", "MILBoostClassifier": "method/milboost",
    "MILESClassifier": "method/miles", "MIMNClassifier": "method/mimn",
    "MeanLDAClassifier": "method/mean-lda", "MiGraphClassifier": "method/mi-graph",
    "NearestBagsClassifier": "method/nearest-bags", "SetKernelClassifier": "method/set-kernel",
    "SimpleMILClassifier": "method/simple-mil", "WitnessSVMClassifier": "method/witness-svm",
}  # fmt: skip


@migration("blend", to_version=2)
def _keep_soft_limit(fields: Fields) -> Fields:
    return fields | {"soft_limit": 3.0}


@migration("kernel-bank", to_version=2)
def _keep_kernels(fields: Fields) -> Fields:
    recipes = {
        "meanmin": ("meanmin", 0.5), "meanmin-local": ("meanmin", 2.0), "minmin": ("minmin", 2.0),
        "hausdorff": ("hausdorff", 0.5), "set-kernel": ("wide", None), "set-kernel-local": ("narrow", None),
        "mi-graph": ("graph", None), "means": ("means", 1.0), "statistics": ("statistics", 1.0),
        "ranks": ("ranks", 1.0),
    }  # fmt: skip
    gammas = {"set_gammas": {"wide": 1.0, "narrow": 4.0}, "graph_gamma": 1.0}
    return fields | gammas | {"recipes": recipes, "log_floor": 0.1}


@migration("distance-classifier", to_version=2)
def _keep_distance_constants(fields: Fields) -> Fields:
    return fields | {"ridges_": (1e-3, 1e-9), "tie_weight_": 0.01}


@migration("classifier", to_version=2)
def _refuse_gaps_and_know_no_bags(fields: Fields) -> Fields:
    return fields | {"gap_values_": None, "training_signatures_": None, "group_signatures_": None}


@migration("classifier", to_version=3)
def _know_no_choices(fields: Fields) -> Fields:
    return fields | {"chosen_": {}}


@migration("classifier", to_version=5)
def _know_no_marks_or_label_sets(fields: Fields) -> Fields:
    return fields | {"n_marks_": 0, "label_shares_": None}


@migration("trained-model", to_version=2)
def _keep_reading_of_pictures(fields: Fields) -> Fields:
    return fields | {"recipe": FORMAT_1_RECIPE}


@migration("dataset", to_version=2)
def _add_split_and_recipe(fields: Fields) -> Fields:
    return fields | {"split": None, "recipe": None}


@migration("dataset", to_version=8)
def _add_target_origin_and_appearance(fields: Fields) -> Fields:
    rest = _classes_as_target(fields)
    recipe, pictures = rest.pop("recipe"), rest.pop("pictures")
    if rest["labels"] is None:
        rest["target"] = Target("none", ())
    if pictures is not None and "tiles" in (recipe or {}):
        notice = (
            "These pictures were saved without their full size, so exported boxes are in their thumbnails' "
            "pixels. For boxes to crop by, open the picture files again."
        )
        rest["notices"] = (notice, *rest["notices"])  # the last one may end in a command
    return rest | {"origin": Origin(recipe), "appearance": pictures, "patch_sizes": None, "marks": None}


@migration("trained-model", to_version=3)
def _classes_as_target(fields: Fields) -> Fields:
    rest = dict(fields)
    names = rest.pop("class_names")
    return rest | {"target": Target("classes", names)}


@migration("pictures", to_version=2)
def _know_no_boxes_in_files(fields: Fields) -> Fields:
    return fields | {"file_boxes": None}


@migration("scaling", to_version=2)
def _add_no_fences(fields: Fields) -> Fields:
    return fields | {"fences": None, "polar": None}


@migration("scaling", to_version=3)
def _flatten_all_far_values(fields: Fields) -> Fields:
    factors = fields["factor"][fields["factor"] != 0]
    return fields | {"far_ranges": (), "n_shared": len(factors) if len(set(factors)) == 1 else 0}


@migration("feature-map", to_version=2)
def _add_no_softening(fields: Fields) -> Fields:
    return fields | {"soft_limit": None}


@migration("method/mimn", to_version=2)
def _add_kernel_choice(fields: Fields) -> Fields:
    return fields | {"kernel_": fields["kernel"], "summary_": ""}


def _as_last_step(fields: Fields, *names: str) -> Fields:
    """These fields and the threshold become the weights of a fit in steps."""
    if fields["per_class_"]:
        return fields
    rest = dict(fields)
    parts, threshold = tuple(map(rest.pop, names)), rest.pop("threshold_")
    return rest | {"weights_": (parts if len(parts) > 1 else parts[0], threshold, None, "")}


@migration("method/attention", to_version=2)
def _start_from_random_weights(fields: Fields) -> Fields:
    return fields | {"init": "random", "summary_": ""}


@migration("method/apr", to_version=2)
def _box_as_last_step(fields: Fields) -> Fields:
    return _as_last_step(fields, "features_", "centre_", "radii_")


@migration("method/diverse-density", to_version=2)
def _concept_as_last_step(fields: Fields) -> Fields:
    return _as_last_step(fields, "centre_", "feature_weights_")


@migration("alternating-svm", to_version=2)
def _svm_as_last_step(fields: Fields) -> Fields:
    return _as_last_step(fields, "svm_")


@migration("snapshot", to_version=2)
def _name_no_stage(fields: Fields) -> Fields:
    return fields | {"stage": ""}


def with_one_network(settings: Fields) -> Fields:
    """A Markov network's settings, where automatic count weights would now try two networks."""
    in_force = tuple(settings.get(name) for name in ("potential", "init", "cardinality"))
    return settings | {"cardinality": "restrained"} if in_force == ("mimn", "auto", "auto") else settings


@migration("method/mimn", to_version=3)
def _keep_to_one_network(fields: Fields) -> Fields:
    return with_one_network(fields) | {"rule_": None, "follows_verdicts_": False}
