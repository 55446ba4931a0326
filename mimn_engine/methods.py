"""The catalogue of methods. A method's module is imported only when it is needed."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from mimn_engine.errors import MimnError
from mimn_engine.parameters import Parameter, check_settings, parameters_of

if TYPE_CHECKING:
    from mimn_engine.base import BagClassifier


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    family: str
    location: str  # "module:Class" inside mimn_engine
    help: str
    labels_instances: bool = False
    has_loss_curve: bool = False
    settings_location: str = ""  # where the parameters can be read without importing scikit-learn

    @property
    def estimator(self) -> "type[BagClassifier]":
        return resolve_name(f"mimn_engine.{self.location}")

    @property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(resolve_name(f"mimn_engine.{self.settings_location or self.location}"))

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in self.parameters.items()}


_MARKOV, _CONCEPT, _DISTANCE, _SUMMARY = (
    "Markov networks",
    "Instance methods",
    "Bag dissimilarities",
    "Bag summaries",
)

METHODS = {
    method.name: method
    for method in (
        Method(
            "mimn", "Markov network", _MARKOV, "markov.estimator:MIMNClassifier",
            "Scores each instance, and learns how many positive instances make a bag positive.",
            labels_instances=True, has_loss_curve=True, settings_location="markov.settings:MarkovSettings",
        ),
        Method(
            "apr", "Axis-parallel rectangle", _CONCEPT, "classic.apr:APRClassifier",
            "Finds a small box that holds an instance of every positive bag.",
            labels_instances=True,
        ),
        Method(
            "diverse-density", "Diverse Density", _CONCEPT,
            "classic.diverse_density:DiverseDensityClassifier",
            "Finds a point that is near every positive bag and far from all negative instances.",
            labels_instances=True,
        ),
        Method(
            "em-dd", "EM-DD", _CONCEPT, "classic.diverse_density:EMDDClassifier",
            "Diverse Density that optimises on each bag's closest instance.",
            labels_instances=True,
        ),
        Method(
            "milboost", "MILBoost", _CONCEPT, "classic.milboost:MILBoostClassifier",
            "Boosts decision stumps on instances and joins them with a noisy OR.",
            labels_instances=True, has_loss_curve=True,
        ),
        Method(
            "witness-svm", "MI-SVM (one witness)", _CONCEPT, "classic.instance_svm:WitnessSVMClassifier",
            "An SVM on the best instance of each positive bag against the negative instances.",
            labels_instances=True,
        ),
        Method(
            "instance-svm", "mi-SVM (all labels)", _CONCEPT, "classic.instance_svm:InstanceSVMClassifier",
            "An SVM that relabels every instance of the positive bags until the labels settle.",
            labels_instances=True,
        ),
        Method(
            "simple-mil", "Simple MIL", _CONCEPT, "classic.simple_mil:SimpleMILClassifier",
            "Copies each bag's label onto its instances, fits LDA and takes the greatest posterior.",
            labels_instances=True,
        ),
        Method(
            "miles", "MILES", _CONCEPT, "classic.miles:MILESClassifier",
            "Describes a bag by its similarity to each training instance, and keeps the few that matter.",
            labels_instances=True,
        ),
        Method(
            "nearest-bags", "Nearest bags (k-NND)", _DISTANCE,
            "dissimilarity.classifiers:NearestBagsClassifier",
            "A vote among the training bags at the smallest dissimilarity.",
        ),
        Method(
            "dissimilarity-parzen", "Dissimilarity Parzen", _DISTANCE,
            "dissimilarity.classifiers:DissimilarityParzenClassifier",
            "A Parzen classifier on each bag's vector of dissimilarities to the training bags.",
        ),
        Method(
            "dissimilarity-knn", "Dissimilarity k-NN", _DISTANCE,
            "dissimilarity.classifiers:DissimilarityKNNClassifier",
            "k-NN on each bag's vector of dissimilarities to the training bags.",
        ),
        Method(
            "dissimilarity-svm", "Dissimilarity SVM", _DISTANCE,
            "dissimilarity.classifiers:DissimilaritySVMClassifier",
            "A linear SVM on each bag's vector of dissimilarities to the training bags.",
        ),
        Method(
            "set-kernel", "Set kernel (MI-Kernel)", _DISTANCE, "classic.set_kernels:SetKernelClassifier",
            "An SVM on the normalised sum of RBF similarities between two bags' instances.",
        ),
        Method(
            "mi-graph", "mi-Graph", _DISTANCE, "classic.set_kernels:MiGraphClassifier",
            "A set kernel in which a cluster of similar instances counts as one.",
        ),
        Method(
            "mean-lda", "LDA on means", _SUMMARY, "classic.summaries:MeanLDAClassifier",
            "Linear discriminant analysis on each bag's mean instance.",
        ),
        Method(
            "extremes-lda", "LDA on extremes", _SUMMARY, "classic.summaries:ExtremesLDAClassifier",
            "Linear discriminant analysis on each feature's minimum and maximum in the bag.",
        ),
        Method(
            "bag-of-words", "Bag of words", _SUMMARY, "classic.bag_of_words:BagOfWordsClassifier",
            "A linear SVM on each bag's histogram over clusters of instances.",
        ),
        Method(
            "extra-trees", "Extra trees", _SUMMARY, "classic.extra_trees:ExtraTreesBagClassifier",
            "Extremely randomised trees on statistics of each bag.",
        ),
        Method(
            "auto", "Automatic", "Automatic", "auto.estimator:AutoClassifier",
            "Blends the families by cross-validation inside the training bags, and says what it found.",
            labels_instances=True,
        ),
    )
}  # fmt: skip


def method_names() -> list[str]:
    return list(METHODS)


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise MimnError(f"There is no method {name!r}. The methods are: {', '.join(METHODS)}.")
    return METHODS[name]


def make_method(name: str, positive_class: Any = None, **settings: Any) -> "BagClassifier":
    """An unfitted estimator, such as `make_method("nearest-bags", metric="emd")`."""
    method = find_method(name)
    check_settings(method.parameters, settings, name)
    return method.estimator(positive_class=positive_class, **settings)
