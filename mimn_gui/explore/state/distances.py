"""The dissimilarities between the bags on show, computed once the look calls for them."""

import threading
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.matrices import is_beyond_memory
from mimn_engine.numerics.scaling import Scaling
from mimn_engine.progress import duration_in_words, taking_turns
from mimn_engine.settings import MethodSettings
from mimn_gui.explore.state.data import Data
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.on_request import OnRequest
from mimn_gui.explore.state.shown import Shown
from mimn_gui.kit.runner import Runner

MOST_BAGS = 3000  # a larger matrix has more rows than a screen has pixels
_UNASKED_SECONDS = 20
_SAMPLED_INSTANCES, _FEWEST_INSTANCES = 12_000, 4  # in all, and of a bag


@dataclass(frozen=True)
class Measure:
    data: Data
    metric: str
    scaling: str | None  # None for the default

    @classmethod
    def of(cls, shown: Shown) -> "Measure":
        model = shown.model
        return cls(
            shown.data, shown.metric, model.settings["scaling"] if model.abilities.compares_bags else None
        )

    @property
    def most_instances(self) -> int | None:
        """To which each bag is thinned, where the data does not fit in memory."""
        bags = self.data.dataset.bags
        limit = max(_FEWEST_INSTANCES, _SAMPLED_INSTANCES // len(bags))
        return limit if is_beyond_memory(bags.instances) else None

    def scaled(self, chosen: np.ndarray, may_thin: bool = True) -> Bags:
        """These bags as a dissimilarity method trained on this data sees them."""
        train, whole = self.data.parts["train"].bags, self.data.space.bags
        bags = whole if (most := self.most_instances) is None else whole.thinned(np.arange(len(whole)), most)
        scaling = Scaling.fit(
            bags.view(train) if len(train) else bags, self.scaling or MethodSettings.scaling
        )
        return scaling.apply((bags if may_thin else whole)[chosen])


@dataclass(frozen=True, eq=False)
class Matrix:
    bags: np.ndarray  # the bag of each row and column, ordered by label
    values: np.ndarray
    shades: np.ndarray  # the values' ranks, from 0 to 255
    points: np.ndarray  # the map of the bags

    def row_of(self, bag: int) -> int | None:
        rows = np.flatnonzero(self.bags == bag)
        return int(rows[0]) if len(rows) else None

    def nearest(self, bag: int, count: int) -> np.ndarray:
        """The rows of the other bags nearest to this one, nearest first."""
        if (row := self.row_of(bag)) is None:
            return np.empty(0, np.intp)
        order = np.argsort(self.values[row], kind="stable")
        return order[order != row][:count]


_in_use: WeakValueDictionary[Measure, Matrix] = WeakValueDictionary()
_computing = threading.Lock()


class Distances(OnRequest):
    def __init__(self, model: ModelState) -> None:
        super().__init__(model)
        self.awaits_consent = False
        self.link_runner = Runner(self)
        self.runner.progress.connect(self._progressed)
        self.runner.failed.connect(self._set_status)
        self._measure: Measure | None = None
        self._matrix: Matrix | None = None
        self._pair: tuple[Measure, int, int] | None = None
        self._links: Any = None

    def matrix(self, shown: Shown) -> Matrix | None:
        """None until it is ready, which `changed` announces."""
        return self._matrix if Measure.of(shown) == self._measure else None

    def links(self, shown: Shown) -> Any:
        """The links between the selected bag and its partner, likewise."""
        return self._links if _pair_of(shown) == self._pair else None

    def compute_anyway(self) -> None:
        self._compute(np.inf)

    def stop(self) -> None:
        if self.runner.busy:
            self.runner.cancel()
            self.awaits_consent = True
            self._set_status("Stopped.")

    def forget(self) -> None:
        for runner in (self.runner, self.link_runner):
            runner.cancel()
        self._timer.stop()
        self._measure = self._matrix = self._pair = self._links = None

    def _catch_up(self) -> None:
        shown = self._model.shown
        if self._measure is not None and self._measure.data is not shown.data:
            self.runner.cancel()
            self._measure = self._matrix = None
        if shown.needs_distances and (measure := Measure.of(shown)) != self._measure:
            self._measure, self._matrix = measure, None
            self._compute(_UNASKED_SECONDS)
        if (pair := _pair_of(shown)) != self._pair:
            self._pair, self._links = pair, None
            self.link_runner.cancel()
            if pair is not None:
                self.link_runner.start(lambda: _links(*pair), self._linked)

    def _compute(self, most_seconds: float) -> None:
        if (measure := self._measure) is not None:
            self.awaits_consent = False
            self.runner.start(lambda: _shared_matrix(measure, most_seconds), self._computed)
            self._set_status("Computing the dissimilarities…")

    def _computed(self, result: Matrix | str) -> None:
        self._matrix = result if isinstance(result, Matrix) else None
        self.awaits_consent = self._matrix is None
        self._set_status(f"These dissimilarities will take {result}." if self.awaits_consent else "")

    def _progressed(self, fraction: float | None, message: str) -> None:
        self._set_status(f"Computing the dissimilarities… {fraction or 0:.0%}")

    def _linked(self, links: Any) -> None:
        self._links = links
        self.changed.emit()


def _pair_of(shown: Shown) -> tuple[Measure, int, int] | None:
    return None if shown.partner is None else (Measure.of(shown), shown.selected, shown.partner)


def _shared_matrix(measure: Measure, most_seconds: float) -> Matrix | str:
    """Models side by side mostly want the same one, so they take turns."""
    with taking_turns(_computing):
        found = _in_use.get(measure) or _matrix(measure, most_seconds)
        if isinstance(found, Matrix):
            _in_use[measure] = found
        return found


def _matrix(measure: Measure, most_seconds: float) -> Matrix | str:
    """The matrix, or how long it would take if that is too long."""
    from mimn_engine.dissimilarity.bag_map import bag_map  # these import SciPy
    from mimn_engine.dissimilarity.distances import bag_distances, estimated_seconds
    from mimn_engine.long_jobs import already_confirmed

    dataset = measure.data.dataset
    chosen = np.sort(np.random.default_rng(0).permutation(len(dataset.bags))[:MOST_BAGS])
    if dataset.labels is not None:
        chosen = chosen[np.lexsort(np.atleast_2d(dataset.labels[chosen].T))]
    bags = measure.scaled(chosen)
    if (seconds := estimated_seconds(bags, None, measure.metric)) > most_seconds:
        return duration_in_words(seconds)
    with already_confirmed():
        values = bag_distances(bags, metric=measure.metric)
    # Squared distances have long tails; by rank, one outlying bag does not flatten the rest.
    stride = 1 + len(values) // 200
    levels = np.quantile(values[::stride, ::stride], np.linspace(0, 1, 257)[1:-1])
    return Matrix(chosen, values, np.searchsorted(levels, values).astype(np.uint8), bag_map(values))


def _links(measure: Measure, first: int, second: int) -> Any:
    from mimn_engine.dissimilarity.links import bag_links

    pair = measure.scaled(np.array([first, second]), may_thin=False)
    return bag_links(pair[0], pair[1], measure.metric)
