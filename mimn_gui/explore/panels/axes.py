"""The choice of the scatter's axes, for data with more than two features."""

from functools import partial

from PySide6.QtWidgets import QWidget

from mimn_engine.numerics.feature_space import FeatureSpace
from mimn_gui.explore.state.look_state import LookState
from mimn_gui.explore.state.shown import Shown
from mimn_gui.kit.widgets import Chooser, label, row

_HELP = (
    "Score puts each instance at its score, so the boundary is a true line in any dimension; upwards is the "
    "direction that varies most of those uncorrelated with the score. The others have no boundary."
)


class AxesControls(QWidget):
    def __init__(self, look: LookState) -> None:
        super().__init__()
        self._look = look
        self._space: FeatureSpace | None = None
        self.axes = Chooser("Axes", _HELP, {}, lambda axes: look.change(axes=axes)).shrinkable(8)
        self.features = [
            Chooser(name, f"{name}. Type to search.", {}, partial(self._choose_feature, axis)).shrinkable(6)
            for axis, name in enumerate(("Feature across", "Feature upwards"))
        ]
        self.setLayout(row(label("Axes", "muted"), self.axes, *self.features))

    def show_axes(self, shown: Shown) -> None:
        self.axes.offer(shown.axes_on_offer)
        self.axes.show_value(shown.axes)
        space, wanted = shown.data.space, shown.axes == "features"
        if wanted and space is not self._space:
            self._space, names = space, {str(k): space.name(k) for k in range(space.bags.n_features)}
            for chooser in self.features:
                chooser.offer(names)
        for chooser, feature in zip(self.features, shown.features, strict=True):
            chooser.setVisible(wanted)
            if wanted and chooser.currentIndex() != feature:
                chooser.show_value(str(feature))

    def _choose_feature(self, axis: int, feature: str) -> None:
        first, second = self._look.current.features
        self._look.change(features=(first, int(feature)) if axis else (int(feature), second))
