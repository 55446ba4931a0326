"""The planes that take too long to work out while drawing: t-SNE, and two features that must be read."""

from collections.abc import Hashable
from functools import partial

from mimn_engine.data.lazy_matrix import LazyMatrix
from mimn_engine.numerics.feature_space import FeatureSpace
from mimn_engine.numerics.projection import Plane, feature_plane
from mimn_engine.numerics.tsne import tsne_plane
from mimn_gui.explore.state.on_request import OnRequest
from mimn_gui.explore.state.panes import Panes
from mimn_gui.explore.state.shown import Shown

_MESSAGES = {"tsne": "Laying out t-SNE", "features": "Reading the two features"}


def needs_layout(shown: Shown) -> bool:
    """Whether its plane comes from `Layouts`."""
    is_lazy = isinstance(shown.data.space.bags.instances, LazyMatrix)
    return shown.axes == "tsne" or (shown.axes == "features" and is_lazy)


class Layouts(OnRequest):
    def __init__(self, panes: Panes) -> None:
        super().__init__(panes)
        self._space: FeatureSpace | None = None
        self._planes: dict[str, tuple[Hashable, Plane]] = {}  # the latest of each kind of axes, with its key
        self._wanted: Hashable = None  # the key of the plane that is on show or on its way
        self.runner.progress.connect(self._progressed)
        self.runner.failed.connect(self._give_up)

    def plane(self, shown: Shown) -> Plane | None:
        """None until it is ready, which `changed` announces."""
        key, plane = self._planes.get(shown.axes, (None, None))
        return plane if shown.data.space is self._space and key == _key_of(shown) else None

    def stop(self) -> None:
        if self.runner.busy:
            self._give_up()

    def _give_up(self) -> None:
        self._model.look.change(axes="pca")

    def _catch_up(self) -> None:
        shown = self._model.shown
        space, wanted = (
            shown.data.space,
            _key_of(shown) if shown.has_scatter and needs_layout(shown) else None,
        )
        if space is self._space and wanted == self._wanted:
            return
        self.runner.cancel()
        self._planes = self._planes if space is self._space else {}
        self._space, self._wanted = space, wanted
        if wanted is not None and self.plane(shown) is None:
            job = (
                partial(tsne_plane, space)
                if shown.axes == "tsne"
                else partial(feature_plane, space, *shown.features)
            )
            self.runner.start(job, partial(self._laid_out, shown.axes, wanted))
            self._progressed(None, _MESSAGES[shown.axes])

    def _progressed(self, fraction: float | None, message: str) -> None:
        if not message:  # a mere chance to stop
            return
        share = "" if fraction is None else f" {fraction:.0%}"
        self._set_status(f"{message}…{share}\nEsc stops it.")

    def _laid_out(self, axes: str, key: Hashable, plane: Plane) -> None:
        self._planes[axes] = key, plane
        self.changed.emit()


def _key_of(shown: Shown) -> Hashable:
    return shown.features if shown.axes == "features" else shown.axes
