"""The automatic start: random weights, unless rare instances do better inside the training bags."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import Split
from mimn_engine.neural.pooling import outputs_of
from mimn_engine.neural.settings import AttentionClassifierSettings
from mimn_engine.neural.start import Detector
from mimn_engine.neural.targets import Targets
from mimn_engine.neural.training import schedule, train
from mimn_engine.numerics.contrast import Contrast, quick_means, witness_counts
from mimn_engine.numerics.decisions import standing_out_cut
from mimn_engine.numerics.ranking import Layout, SortedRanking
from mimn_engine.numerics.roc import area_under_roc, mean_defined
from mimn_engine.numerics.sampling import by_class_in_turn
from mimn_engine.numerics.whitening import Whitening
from mimn_engine.progress import stage

_SEARCHED_BAGS, _SEARCHED_VALUES = (150, 4000), 1 << 28
_LEAD, _DOUBTFUL_LEAD = 0.02, 0.1  # of AUC, by which rare instances must win: if nearly right, and if not
_HOPELESS = 0.25  # behind by so much in one fold, a random start is tried no further
_PROMISING, _NEARLY_RIGHT = 0.7, 0.96


def searched_bags(bags: Bags, labels: np.ndarray, seed: int | None) -> np.ndarray:
    """The indices of the bags in which to look for a start: all, unless that would take many long passes."""
    count = int(np.clip(len(bags) * _SEARCHED_VALUES // bags.instances.size, *_SEARCHED_BAGS))
    classes = labels if labels.ndim == 1 else labels.argmax(axis=1)
    return np.sort(by_class_in_turn(classes, count, np.random.default_rng(seed)))


def choose_start(
    bags: Bags, targets: Targets, folds: list[Split], settings: AttentionClassifierSettings
) -> tuple[list[Detector], str]:
    """The detectors to start from, or none for random weights; and the reason for them, in words."""
    search, is_asked = _Search(bags, targets, folds), settings.init == "rare"
    # Attention starts even, so from random weights it finds what shows in the bags' means.
    if not is_asked and (not folds or search.auc_of_means + _LEAD >= 1):
        return [], ""
    clues = [search.clue(output) for output in range(targets.n_outputs)]
    promising = [clue for clue in clues if clue.auc >= _PROMISING]
    if is_asked:
        return search.detectors(promising or clues), ""
    if not any(_beats(clue.auc, search.auc_of_means) for clue in promising):
        return [], ""
    # A network may find a concept that no one direction shows, so it has a try from random weights too.
    with stage(None, "Trying both starts"):
        if (rare := min(clue.auc for clue in clues)) < _NEARLY_RIGHT:
            rare = _mean(search.rehearsals(promising, settings))
        rivals = search.rehearsals([], settings)
        first = next(rivals)
        rival = first if first < rare - _HOPELESS else _mean([first, *rivals])
    if not _beats(rare, rival):
        return [], ""
    return search.detectors(promising), (
        "It starts from a few rare instances in each positive bag: inside the training bags their AUC is "
        f"{rare:.2f}, against {rival:.2f} for a random start."
    )


def _beats(rare: float, rival: float) -> bool:
    return rare > rival + (_LEAD if rare >= _NEARLY_RIGHT else _DOUBTFUL_LEAD)


@dataclass(frozen=True, eq=False)
class _Clue:
    """The better of the ways to find an output's rare instances."""

    output: int
    way: int  # its place among `Contrast.rare_directions`
    auc: float  # on the bags that were left out
    by_fold: list[Detector | None]


@dataclass(frozen=True, eq=False)
class _Search:
    bags: Bags
    targets: Targets
    folds: list[Split]

    @cached_property
    def auc_of_means(self) -> float:
        """The inner AUC of a linear fit to the bags' means."""
        return _mean(
            self._auc(output, unseen, self._means @ contrast.ridge(self._means))
            for output in range(self.targets.n_outputs)
            for _, unseen in self.folds
            if (contrast := self._contrast(output, unseen))
        )

    def clue(self, output: int) -> _Clue:
        trials = [self._trials(output, unseen) for _, unseen in self.folds]
        aucs = [
            _mean(each[way][1] for each in trials if each) for way in range(max(map(len, trials), default=0))
        ]
        if not aucs:
            return _Clue(output, -1, 0.5, [None] * len(self.folds))
        way = int(np.argmax(aucs))
        return _Clue(output, way, aucs[way], [each[way][0] if each else None for each in trials])

    def detectors(self, clues: list[_Clue]) -> list[Detector]:
        """The clues' detectors, fitted to all the bags."""
        trials = ((clue.way, self._trials(clue.output, np.empty(0, np.intp))) for clue in clues)
        return [each[way][0] for way, each in trials if each]

    def rehearsals(self, clues: list[_Clue], settings: AttentionClassifierSettings) -> Iterator[float]:
        """For each fold, the AUC on its bags of a network that starts from these clues without them."""
        for fold, (seen, unseen) in enumerate(self.folds):
            targets = self.targets.subset(seen)
            detectors = [found for clue in clues if (found := clue.by_fold[fold])]
            *_, last = train(self.bags.view(seen), targets, settings, *schedule(targets, settings), detectors)
            logits = outputs_of(last.weights, settings.pooling, self.bags.view(unseen))[-1]
            yield _mean(map(area_under_roc, self.targets.values[unseen].T, logits.T))

    @cached_property
    def _means(self) -> np.ndarray:
        return quick_means(self.bags)

    @cached_property
    def _whitening(self) -> Whitening:
        return Whitening(self.bags.instances)

    def _contrast(self, output: int, unseen: np.ndarray) -> Contrast | None:
        """None if the other bags are all of one class."""
        labels = self.targets.values[:, output].astype(np.int64)
        costs = np.broadcast_to(self.targets.weights, self.targets.values.shape)[:, output].copy()
        costs[unseen] = 0
        return Contrast(self.bags, self._means, labels, costs) if np.ptp(labels[costs > 0]) else None

    def _trials(self, output: int, unseen: np.ndarray) -> list[tuple[Detector, float | None]]:
        """For each way, what it finds without these bags, and the AUC of their best instances under that."""
        if not (contrast := self._contrast(output, unseen)):
            return []
        bags, counts, seen = self.bags, witness_counts(self.bags), np.flatnonzero(contrast.costs)
        trials = []
        for direction in contrast.rare_directions(self._whitening):
            scores = bags.instances @ direction.astype(bags.instances.dtype)
            peaks = np.add.reduceat(scores * SortedRanking(scores, Layout(bags)).top(counts), bags.starts)
            detector = _detector(direction, bags.with_instances(scores)[seen], contrast.labels[seen])
            trials.append((detector, self._auc(output, unseen, peaks / counts)))
        return trials

    def _auc(self, output: int, unseen: np.ndarray, decisions: np.ndarray) -> float | None:
        return area_under_roc(self.targets.values[unseen, output], decisions[unseen])


def _detector(direction: np.ndarray, scored: Bags, labels: np.ndarray) -> Detector:
    """`scored` has each instance's place along the direction."""
    scores = scored.instances
    typical = float(np.median(scores))
    width = max(standing_out_cut(scored, scores, labels) - typical, float(scores.std())) or 1.0
    return Detector(direction / width, -typical / width)


def _mean(aucs: Iterable[float | None]) -> float:
    """The mean of the AUCs that are defined; without any, that of chance."""
    return 0.5 if (mean := mean_defined(aucs)) is None else mean
