"""The catalogue of methods. A method's module is imported only when it is needed."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

from mimn_engine.errors import MimnError
from mimn_engine.parameters import Parameter, check_settings, parameters_of
from mimn_engine.schema import kind_of, saved

if TYPE_CHECKING:
    from mimn_engine.base import BagEstimator, BagRegressor
    from mimn_engine.data.bags import Bags
    from mimn_engine.data.target import Target


DEFAULT_METHOD = "mimn"
DEFAULT_REGRESSOR = "pooled"
_REGRESSOR = "-regressor"  # ends the name of one that would otherwise be called as a classifier is
METHOD_TAG = "method/"  # with its name, an estimator's tag in saved files

ENTRY_POINT_GROUP = "mimn_explorer.methods"

T = TypeVar("T")
Settings = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Method:
    """A method, and what it can do. Whatever shows or runs methods asks this, and never looks at the name."""

    name: str
    title: str
    family: str
    location: "str | type[BagEstimator]"  # "module:Class" inside mimn_engine, or a user's own class
    help: str
    _: KW_ONLY
    predicts_numbers: bool = False
    labels_instances: bool = False  # of a regressor: gives each instance a value
    has_loss_curve: bool = False
    loss_name: str = "loss"  # what its curve measures
    loss_terms: tuple[str, ...] = ()  # the names of a snapshot's `data_loss` and `penalty`, if it has both
    explains_bags: bool = False  # of two classes: its estimator has `explain_bag` and `infer_given`
    weighs_instances: bool = False  # its predictions have `attention` and `own_scores`
    learns_from_marks: bool = False  # its `fit` takes `instance_labels`, and it has `suggest_instances`
    compares_bags: bool = False  # by the dissimilarity that its `metric` names
    # A class of the settings that loads without scikit-learn. Its members are what the properties below ask.
    settings_location: str = ""

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.location, str)

    @property
    def short_name(self) -> str:
        """What users call it where the data, or `make_regressor`, says that a regressor is meant."""
        return self.name.removesuffix(_REGRESSOR) if self.predicts_numbers else self.name

    @property
    def catalogue(self) -> dict[str, "Method"]:
        return REGRESSORS if self.predicts_numbers else METHODS

    @property
    def estimator(self) -> Any:
        """The method's class: a `BagRegressor` if it predicts numbers, and else a `BagClassifier`."""
        found = _resolved(self.location)
        return found if kind_of(found) else saved(METHOD_TAG + self.name)(found)

    @property
    def _settings(self) -> Any:
        return _resolved(self.settings_location or self.location)

    @property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self._settings)

    @property
    def published_grid(self) -> Mapping[str, tuple[Any, ...]]:
        """The values that its authors tuned over, in their order."""
        return self._settings.published_grid

    def formula(self, settings: Settings) -> list[tuple[str, str]]:
        """The model under these settings, as titled lines with TeX between dollar signs."""
        return self._settings(**settings).formula_lines()

    def describe(self, settings: Settings) -> str:
        """`help`, or something more exact for these settings."""
        return self._settings(**settings).description() or self.help

    def has_straight_boundary(self, settings: Settings) -> bool:
        """Whether the fit may be linear. If it then has `coef_`, `with_boundary` and `objective` work."""
        return self._settings(**settings).has_straight_boundary

    def seconds(self, settings: Settings, training: "Bags", tested: "Bags") -> float:
        """Roughly, to fit and then predict. 0 if that grows no faster than the data, or will be refused."""
        try:
            chosen = self._settings(**settings)
            return chosen.seconds_to_fit(training) + chosen.seconds_to_predict(tested, training)
        except MimnError:
            return 0.0

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in self.parameters.items()}


_imported = cache(resolve_name)


def _resolved(location: str | type) -> Any:
    return _imported(f"mimn_engine.{location}") if isinstance(location, str) else location


_MARKOV, _CONCEPT, _NEURAL, _DISTANCE, _SUMMARY = (
    "Markov networks",
    "Instance methods",
    "Neural networks",
    "Bag dissimilarities",
    "Bag summaries",
)

METHODS = {
    method.name: method
    for method in (
        Method(
            "mimn", "Markov network", _MARKOV, "markov.estimator:MIMNClassifier",
            "Learns a score for each instance, and judges a bag by how many instances are positive.",
            labels_instances=True, has_loss_curve=True, loss_terms=("hinge", "penalty"), explains_bags=True,
            learns_from_marks=True, settings_location="markov.settings:MarkovSettings",
        ),
        Method(
            "apr", "Axis-parallel rectangle", _CONCEPT, "classic.apr:APRClassifier",
            "Finds a small box that holds an instance of every positive bag.",
            labels_instances=True, has_loss_curve=True, loss_name="sum of the box's sides",
        ),
        Method(
            "diverse-density", "Diverse Density", _CONCEPT,
            "classic.diverse_density:DiverseDensityClassifier",
            "Finds a point that is near every positive bag and far from all negative instances.",
            labels_instances=True, has_loss_curve=True, loss_name="−log likelihood",
        ),
        Method(
            "em-dd", "EM-DD", _CONCEPT, "classic.diverse_density:EMDDClassifier",
            "Diverse Density that optimises on each bag's closest instance.",
            labels_instances=True, has_loss_curve=True, loss_name="−log likelihood",
        ),
        Method(
            "milboost", "MILBoost", _CONCEPT, "classic.milboost:MILBoostClassifier",
            "Boosts decision stumps on instances and joins them with a noisy OR.",
            labels_instances=True, has_loss_curve=True, loss_name="−log likelihood",
        ),
        Method(
            "witness-svm", "MI-SVM (one witness)", _CONCEPT, "classic.instance_svm:WitnessSVMClassifier",
            "An SVM on the best instance of each positive bag against the negative instances.",
            labels_instances=True, has_loss_curve=True, loss_name="SVM objective",
        ),
        Method(
            "instance-svm", "mi-SVM (all labels)", _CONCEPT, "classic.instance_svm:InstanceSVMClassifier",
            "An SVM that relabels every instance of the positive bags until the labels settle.",
            labels_instances=True, has_loss_curve=True, loss_name="SVM objective",
        ),
        Method(
            "al-svm", "AL-SVM (annealed labels)", _CONCEPT, "classic.annealed_svm:AnnealedLabelsClassifier",
            "mi-SVM with beliefs in place of labels, which harden as it cools.",
            labels_instances=True, has_loss_curve=True, loss_name="SVM objective",
        ),
        Method(
            "alp-svm", "ALP-SVM (with a share)", _CONCEPT, "classic.annealed_svm:AnnealedShareClassifier",
            "AL-SVM that expects a given share of each positive bag to be positive.",
            labels_instances=True, has_loss_curve=True, loss_name="SVM objective",
        ),
        Method(
            "aw-svm", "AW-SVM (annealed witness)", _CONCEPT, "classic.annealed_svm:AnnealedWitnessClassifier",
            "MI-SVM with beliefs about each witness, which harden as it cools.",
            labels_instances=True, has_loss_curve=True, loss_name="SVM objective",
        ),
        Method(
            "mica", "MICA", _CONCEPT, "classic.mica:MICAClassifier",
            "A sparse SVM, by linear programs, on a mixture of each positive bag's instances.",
            labels_instances=True, has_loss_curve=True, loss_name="1-norm + hinge",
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
            "attention", "Attention network", _NEURAL, "neural.estimator:AttentionClassifier",
            "A small neural network that scores each instance, and learns how much weight to give it.",
            labels_instances=True, has_loss_curve=True, loss_name="cross-entropy", weighs_instances=True,
            learns_from_marks=True, settings_location="neural.settings:AttentionClassifierSettings",
        ),
        Method(
            "nearest-bags", "Nearest bags (k-NND)", _DISTANCE,
            "dissimilarity.classifiers:NearestBagsClassifier",
            "A vote among the training bags at the smallest dissimilarity.",
            compares_bags=True,
        ),
        Method(
            "dissimilarity-parzen", "Dissimilarity Parzen", _DISTANCE,
            "dissimilarity.classifiers:DissimilarityParzenClassifier",
            "A Parzen classifier on each bag's vector of dissimilarities to the training bags.",
            compares_bags=True,
        ),
        Method(
            "dissimilarity-knn", "Dissimilarity k-NN", _DISTANCE,
            "dissimilarity.classifiers:DissimilarityKNNClassifier",
            "k-NN on each bag's vector of dissimilarities to the training bags.",
            compares_bags=True,
        ),
        Method(
            "dissimilarity-svm", "Dissimilarity SVM", _DISTANCE,
            "dissimilarity.classifiers:DissimilaritySVMClassifier",
            "A linear SVM on each bag's vector of dissimilarities to the training bags.",
            compares_bags=True,
        ),
        Method(
            "set-kernel", "Set kernel (MI-Kernel)", _DISTANCE,
            "dissimilarity.set_kernels:SetKernelClassifier",
            "An SVM on the normalised sum of RBF similarities between two bags' instances.",
        ),
        Method(
            "mi-graph", "mi-Graph", _DISTANCE,
            "dissimilarity.set_kernels:MiGraphClassifier",
            "A set kernel in which a cluster of similar instances counts as one.",
        ),
        Method(
            "edge-graph", "MIGraph (with edges)", _DISTANCE, "dissimilarity.edge_graph:EdgeGraphClassifier",
            "A set kernel that also compares the edges between each bag's close instances.",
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
            labels_instances=True, learns_from_marks=True,
        ),
    )
}  # fmt: skip

REGRESSORS = {
    method.name: method
    for method in (
        Method(
            "pooled", "Pooled instance values", _CONCEPT, "pooled.estimator:PooledRegressor",
            "Learns a value for each instance, and takes their mean, sum or maximum for the bag's number.",
            predicts_numbers=True, labels_instances=True, has_loss_curve=True,
            loss_terms=("squared error", "penalty"), settings_location="pooled.settings:PooledSettings",
        ),
        Method(
            "attention-regressor", "Attention network", _NEURAL, "neural.estimator:AttentionRegressor",
            "A small neural network that gives each instance a value, and learns how much weight to give it.",
            predicts_numbers=True, labels_instances=True, has_loss_curve=True, loss_name="squared error",
            weighs_instances=True, settings_location="neural.settings:AttentionRegressorSettings",
        ),
        Method(
            "set-kernel-regressor", "Set kernel", _DISTANCE, "dissimilarity.set_kernels:SetKernelRegressor",
            "Ridge regression on the normalised sum of RBF similarities between two bags' instances.",
            predicts_numbers=True,
        ),
        Method(
            "extra-trees-regressor", "Extra trees", _SUMMARY, "classic.extra_trees:ExtraTreesBagRegressor",
            "Extremely randomised trees on statistics of each bag.", predicts_numbers=True,
        ),
        Method(
            "auto-regressor", "Automatic", "Automatic", "auto.regressor:AutoRegressor",
            "Blends the families by cross-validation inside the training bags, and says what it found.",
            predicts_numbers=True, labels_instances=True,
        ),
    )
}  # fmt: skip


def all_methods() -> dict[str, Method]:
    """Classifiers and regressors, by their full names."""
    load_installed_methods()
    return METHODS | REGRESSORS


@cache
def load_installed_methods() -> tuple[str, ...]:
    """Import, once, the modules that packages name as entry points. Returns a sentence for each that failed.

    Such a module calls `register_method`. Finding a built-in method does not wait for any of them.
    """
    from importlib.metadata import entry_points  # slow to import, and the first paint does without

    earlier, problems = [each for each in (METHODS | REGRESSORS).values() if not each.is_built_in], []
    for point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            point.load()
            if point.name not in METHODS | REGRESSORS:
                raise MimnError(f"it does not call register_method({point.name!r}, ...)")
        except Exception as error:  # another package's fault must not take the other methods with it
            cause = str(error) if isinstance(error, MimnError) else f"{type(error).__name__}: {error}"
            problems.append(f"The method {point.name} from {point.value} did not load: {cause.rstrip('.')}.")
    for method in earlier:  # what the program itself registered wins, whenever the packages are loaded
        _enter(method)
    return tuple(problems)


def _enter(method: Method) -> None:
    (METHODS if method.predicts_numbers else REGRESSORS).pop(method.name, None)
    method.catalogue[method.name] = method


def register_method(
    name: str,
    estimator: "type[BagEstimator]",
    title: str = "",
    *,
    labels_instances: bool = False,
    has_loss_curve: bool = False,
) -> None:
    """Add your own `@estimator` class to the catalogue, so that it can be made, tuned, compared and saved.

    Saved models refer to it by `name`, so register it before opening them. Say whether its predictions have
    instance labels, and whether it fits in steps. Registering a name again replaces your earlier class.
    """
    from mimn_engine.base import BagClassifier, BagRegressor

    if not (isinstance(estimator, type) and issubclass(estimator, BagClassifier | BagRegressor)):
        raise MimnError(
            f"A method is a subclass of BagClassifier or BagRegressor; got {estimator!r}. "
            "Other estimators can be given to compare as they are."
        )
    if "__init__" in vars(estimator) and "__dataclass_fields__" not in vars(estimator):
        raise MimnError(f"Give {estimator.__name__} fields and @estimator in place of its __init__.")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise MimnError(f"A method's name has letters, digits, dots and hyphens only; got {name!r}.")
    if (taken := (METHODS | REGRESSORS).get(name)) and taken.is_built_in:
        raise MimnError(f"{name!r} is a built-in method. Choose another name.")
    if (known := method_of(estimator)) and known.name != name:
        raise MimnError(f"{estimator.__name__} is the method {known.name!r} already. Register a subclass.")
    if (kind := kind_of(estimator)) and kind.tag != METHOD_TAG + name:
        raise MimnError(f"The method {name!r} must be saved as {METHOD_TAG + name!r}, not {kind.tag!r}.")
    about = " ".join((inspect.getdoc(estimator) or "").split("\n\n")[0].split())
    method = Method(
        name, title or name, "Your own", estimator, about,
        predicts_numbers=issubclass(estimator, BagRegressor),
        labels_instances=labels_instances, has_loss_curve=has_loss_curve,
        learns_from_marks=estimator.learns_from_marks,
    )  # fmt: skip
    _enter(method)


def method_of(estimator: type) -> Method | None:
    """The method whose class is exactly this one."""
    place = f"{estimator.__module__}:{estimator.__name__}".removeprefix("mimn_engine.")
    return next(
        (each for each in (METHODS | REGRESSORS).values() if each.location in (place, estimator)), None
    )


def method_names() -> list[str]:
    """What `make_method` and `compare` accept."""
    return [name for name, method in all_methods().items() if not method.predicts_numbers]


def regressor_names() -> list[str]:
    """What `make_regressor` accepts, and `compare` for data whose labels are numbers."""
    return [method.short_name for method in all_methods().values() if method.predicts_numbers]


def find_method(name: str) -> Method:
    """The classifier or regressor with this full name."""
    if (method := METHODS.get(name) or REGRESSORS.get(name) or all_methods().get(name)) is None:
        raise _unknown(
            f"There is no method {name!r}. The methods are: {', '.join(METHODS)}. "
            f"For numbers: {', '.join(regressor_names())}."
        )
    return method


def find_regressor(name: str | None = None) -> Method:
    """The regressor with this short or full name; None is the default."""
    if (name := name or DEFAULT_REGRESSOR) not in REGRESSORS:
        load_installed_methods()
    if (method := REGRESSORS.get(name) or REGRESSORS.get(name + _REGRESSOR)) is None:
        cause = f"{name} predicts classes, not numbers" if name in METHODS else f"There is no method {name!r}"
        raise _unknown(f"{cause}. The methods for numbers are: {', '.join(regressor_names())}.")
    return method


def _unknown(message: str) -> MimnError:
    return MimnError(" ".join([message, *load_installed_methods()]))


def methods_for(target: "Target") -> dict[str, Method]:
    """By their full names, the methods that can learn this target. Installed ones count once loaded."""
    return dict(REGRESSORS if target.is_numbers else METHODS)  # a copy, since a thread may be loading more


def method_for(target: "Target", name: str | None = None) -> Method:
    """The method of this name that can learn this target; None is the default.

    Its own `name` is the full one, which needs no target to be understood.
    """
    if target.is_numbers:
        return find_regressor(name)
    method = find_method(name or DEFAULT_METHOD)
    if method.predicts_numbers:
        raise MimnError(
            f"{name} predicts numbers, but these labels are not numbers. The methods for them are: "
            f"{', '.join(METHODS)}."
        )
    return method


def methods_called(name: str | None) -> list[Method]:
    """What a name may mean while the data is unknown: a classifier, a regressor or both."""
    if name is None:
        return [find_method(DEFAULT_METHOD), find_regressor()]
    found = [each for each in all_methods().values() if name in (each.name, each.short_name)]
    return found or [find_method(name)]


def first_that_suits(methods: list[Method], attempt: Callable[[Method], T]) -> T:
    """The result of `attempt` on the first of these methods for which it raises no `MimnError`."""
    errors = []
    for method in methods:
        try:
            return attempt(method)
        except MimnError as error:
            errors.append(error)
    raise errors[0]


def make_method(name: str, positive_class: Any = None, **settings: Any) -> Any:
    """An unfitted estimator, such as `make_method("nearest-bags", metric="emd")`."""
    method = find_method(name)
    check_settings(method.parameters, settings, name)
    if positive_class is not None:
        if method.predicts_numbers:
            raise MimnError(f"{name} predicts numbers, so it has no positive_class.")
        settings["positive_class"] = positive_class
    return method.estimator(**settings)


def make_regressor(name: str | None = None, **settings: Any) -> "BagRegressor":
    """An unfitted estimator of one number per bag. `regressor_names()` lists them; None is the default."""
    return make_method(find_regressor(name).name, **settings)
