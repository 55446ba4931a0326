"""The automatic method."""

import copy
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from mimn_engine.auto import diagnosis, refitted
from mimn_engine.auto.blend import Blend, mean_auc
from mimn_engine.auto.kernel_bank import KernelBank
from mimn_engine.auto.label_sets import LabelMixture
from mimn_engine.auto.members import DEFAULT_PAINTER, KERNEL_MEMBERS, TITLES, MemberResult
from mimn_engine.auto.sampling import bags_to_validate, inner_folds
from mimn_engine.base import NO_INSTANCE_DECIDES, BagClassifier, estimator, learned
from mimn_engine.base.label_sets import joined_labels
from mimn_engine.classic.extra_trees import Forest, bag_statistics
from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import Split, with_copies_grouped
from mimn_engine.markov.estimator import MIMNClassifier
from mimn_engine.numerics.chunks import bag_batches
from mimn_engine.numerics.decisions import prediction_from
from mimn_engine.numerics.kernel_ridge import Ridge, fit_ridge
from mimn_engine.progress import stage
from mimn_engine.results import Prediction, Snapshot
from mimn_engine.schema import Fields, declared_fields
from mimn_engine.teaching.opinion import Opinion

_LABEL_FOLDS = 3
_NETWORK_FOLDS = 3  # networks are fitted again for each fold, which kernels need not be


@estimator
class AutoClassifier(BagClassifier):
    """Blends Markov and max-pooling networks, bag distances, kernels and statistics by cross-validation.

    Attributes
    ----------
    summary_
        What it chose, in words.
    members_
        Each member's title, inner AUC and weight, by name. Label sets share one blend, and have no AUCs.
    problem_kind_
        "concept", "distribution", "mixed" or "unclear". Label sets have none.
    painter_
        The name of the network that labels the instances.
    """

    reads_in_chunks: ClassVar[bool] = True
    handles_many_classes: ClassVar[bool] = True
    handles_label_sets: ClassVar[bool] = True
    learns_from_marks: ClassVar[bool] = True

    bank_: KernelBank = learned()
    ridges_: dict[str, Ridge] = learned()
    forests_: list[Forest] = learned()  # which only models of formats 1 and 2 have
    networks_: dict[str, refitted.Network] = learned()
    blend_: Blend = learned()
    members_: dict[str, MemberResult] = learned()
    problem_kind_: str = learned()
    painter_: str = learned()
    summary_: str = learned()

    @classmethod
    def fields_to_save(cls, declared: Fields, values: Fields) -> Fields:
        """Of label sets, what it learned is in `label_mixture_`."""
        if values.get("label_shares_") is None:
            return super().fields_to_save(declared, values)
        own = {name: declared[name] for name in ("members_", "summary_")}
        return declared_fields(BagClassifier) | own | {"label_mixture_": LabelMixture}

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        rng = np.random.default_rng(self.random_state)
        (self._fit_label_sets if labels.ndim == 2 else self._fit_classes)(bags, labels, rng)

    def _fit_label_sets(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        rarest = np.where(labels, labels.sum(axis=0), len(labels)).argmin(axis=1)  # of each bag's labels
        chosen = bags_to_validate(bags, np.where(labels.any(axis=1), rarest + 1, 0), rng)
        folds = self._inner_folds(labels, _LABEL_FOLDS, chosen)
        self.label_mixture_, mixed = LabelMixture.fit(bags, labels, self._groups, chosen, folds, rng)
        limits = mixed.mixture.whole_bags.bank.describe_limits(bags)
        self.members_ = mixed.members
        self.summary_ = " ".join([mixed.summary, _painted_by(DEFAULT_PAINTER), *limits])

    def _fit_classes(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        seed, chosen = int(rng.integers(2**30)), bags_to_validate(bags, labels, rng)
        sample, known = bags if len(chosen) == len(bags) else bags[chosen], labels[chosen]
        groups = None if self._groups is None else self._groups[chosen]
        groups = with_copies_grouped(Dataset(sample, known, [], groups=groups)).groups
        folds = inner_folds(known, groups, rng)
        # Without folds the members score their own training bags, which fixes their scales but no weights.
        splits = folds or [(np.arange(len(known)),) * 2]
        if len(folds) > _NETWORK_FOLDS:
            splits = inner_folds(known, groups, rng, _NETWORK_FOLDS) or folds

        with stage(0.0, "Trying bag distances and kernels"):
            scores = self._fit_kernel_members(sample, known, folds, rng)
        names, instance_scores = refitted.network_names(bags, len(self.classes_)), {}
        single = sample.in_single_precision()
        for index, name in enumerate(names):
            with stage(0.4 + 0.4 * index / len(names), f"Trying {TITLES[name]}"):
                scores[name], instance_scores[name] = refitted.held_out_network(
                    name, single, known, splits, seed
                )

        self.blend_ = Blend.fit(scores, known, np.bincount(labels) / len(labels), weigh=bool(folds))
        aucs = {name: mean_auc(values, known) for name, values in scores.items()}
        self.members_ = {
            name: MemberResult(
                TITLES[name], aucs[name] if folds else None, self.blend_.weights.get(name, 0.0)
            )
            for name in scores
        }
        with stage(0.8, "Concept or distribution?"):
            self.problem_kind_, finding = diagnosis.diagnose(sample, known, folds, aucs, instance_scores, rng)
        with stage(0.85, "Training on all bags"):
            default = self._default_network().fit(bags, labels, self._groups)
            self.painter_ = diagnosis.best_painter(aucs, default.rule_) if folds else DEFAULT_PAINTER
            used = [name for name in names if name == self.painter_ or name in self.blend_.weights]
            self.networks_ = {name: refitted.fit_network(name, bags, labels, seed) for name in used}
            self.networks_.setdefault(self.painter_, default)
        self._drop_unused()
        self._choice_and_diagnosis = [diagnosis.describe_choice(self.members_, len(folds)), finding]
        self._summarise(bags)

    def _default_network(self) -> MIMNClassifier:
        seed = int(np.random.default_rng(self.random_state).integers(2**30))
        return MIMNClassifier(scaling="none", calibration="none", random_state=seed)

    def _teaching_steps(self, bags: Bags, labels: np.ndarray, marks: np.ndarray) -> Iterator[Snapshot]:
        """The default network learns from the marks, paints, and joins the blend.

        The less the marks bear out the earlier painting, the more of the blend's weight it takes.
        """
        weight = 1 - Opinion(bags, labels, marks, self._painting_scores(bags, labels)).untaught_say
        painter = copy.copy(self.networks_.get(DEFAULT_PAINTER))
        if painter is not None and painter.untaught is painter:
            deque(painter.teach_steps(bags, labels, bags.split(marks)), 0)
        else:
            painter = self._default_network().fit(bags, labels, self._groups, bags.split(marks))
        self.networks_, self.painter_ = self.networks_ | {DEFAULT_PAINTER: painter}, DEFAULT_PAINTER
        scores = refitted.network_scores(painter, painter.predict_all(bags), len(self.classes_))
        self.blend_ = self.blend_.with_member(DEFAULT_PAINTER, scores, weight)
        self.members_ = {
            name: replace(member, weight=(1 - weight) * member.weight)
            for name, member in self.members_.items()
        } | {DEFAULT_PAINTER: MemberResult(TITLES[DEFAULT_PAINTER], None, weight)}
        self._summarise(bags)
        yield from ()

    def _painting_scores(self, embedded: Bags, labels: np.ndarray) -> np.ndarray:
        painter = self.networks_[self.painter_]
        return painter._painting_scores(painter.embed(embedded), labels)

    def _findings(self) -> str:
        return self.summary_

    def caveat(self) -> str:
        if self.label_shares_ is not None:
            return ""
        return NO_INSTANCE_DECIDES if "rmimn" in self.painter_ else self.networks_[self.painter_].caveat()

    def _infer_labels(self, embedded: Bags) -> list[Prediction]:
        return self.label_mixture_.predictions(embedded)

    def infer_alone(self, embedded: Bags) -> Prediction:
        if self.label_shares_ is not None:
            return joined_labels(self.label_mixture_.predictions(embedded, alone=True), self.label_shares_)
        painter = self.networks_[self.painter_]
        return painter.infer_alone(painter.embed(embedded))

    def _summarise(self, bags: Bags) -> None:
        self.summary_ = " ".join([*self._choice_and_diagnosis, *self._remarks(bags)])

    def _remarks(self, bags: Bags) -> Iterator[str]:
        yield _painted_by(self.painter_)
        if weight := self.blend_.weights.get(DEFAULT_PAINTER):
            yield f"It learned from the marks, and then took over {weight:.0%} of the blend."
        yield from self.bank_.describe_limits(bags)

    def _fit_kernel_members(
        self, bags: Bags, labels: np.ndarray, folds: list[Split], rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        self.bank_, self.ridges_, scores = KernelBank(bags, rng), {}, {}
        targets = np.eye(labels.max() + 1)[labels]
        for name, kernel in self.bank_.kernels(None, KERNEL_MEMBERS):
            self.ridges_[name], scores[name] = fit_ridge(kernel, targets, KERNEL_MEMBERS[name].penalty, folds)
        return scores

    def _drop_unused(self) -> None:
        self.ridges_ = {name: ridge for name, ridge in self.ridges_.items() if name in self.blend_.weights}
        self.forests_ = []

    def _infer(self, embedded: Bags) -> Prediction:
        parts = [self._bag_level_scores(batch) for batch in bag_batches(embedded, self.bank_.batch_size)]
        scores = {name: np.concatenate([found[name] for found in parts]) for name in parts[0]}
        mapped = {name: network.embed(embedded) for name, network in self.networks_.items()}
        for name, network in self.networks_.items():
            if name in self.blend_.weights:
                found = network.infer(mapped[name])
                scores[name] = refitted.network_scores(network, found, len(self.classes_))
        decision = prediction_from(self.blend_.class_scores(scores)).decision
        return refitted.painted(self.networks_[self.painter_], mapped[self.painter_], decision)

    def _bag_level_scores(self, bags: Bags) -> dict[str, np.ndarray]:
        scores = {
            name: self.ridges_[name].scores(kernel) for name, kernel in self.bank_.kernels(bags, self.ridges_)
        }
        if self.forests_:
            table = bag_statistics(bags)
            scores["extra-trees"] = np.mean([forest.class_shares(table) for forest in self.forests_], axis=0)
        return scores


def _painted_by(name: str) -> str:
    return f"Instances are labelled by {TITLES[name]}."
