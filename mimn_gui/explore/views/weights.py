"""The learned weights of a Markov network: per feature, and per bin of the count."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from mimn_gui.explore.state.frame import explains_bags
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.kit import theme
from mimn_gui.kit.bar_plot import BarPlot
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Bars
from mimn_gui.kit.widgets import column, label

_MOST_BARS = 300
_MOST_NAMES = 8


class Weights(QWidget):
    def __init__(self, model: ModelState) -> None:
        super().__init__()
        self._model = model
        self.features = BarPlot("Weight of each feature", y_label="weight")
        self.bins = BarPlot("Weight of each bin", "share of positive instances", "weight")
        self.leads = self.bins.add(Bars(), -1)
        self._bins_box = self.bins.with_legend()
        self.text = label(role="muted", wrap=True)
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        layout = column(self.text, self.features, self._bins_box, spacing=2)
        layout.setStretch(1, 1)
        layout.setStretch(2, 2)
        self.setLayout(layout)
        Follower(self, self.draw, self._model.shown_changed)

    def draw(self) -> None:
        shown = self._model.shown
        model = shown.frame.model if shown.frame and shown.run and explains_bags(shown.run) else None
        linear = model is not None and shown.run is not None and shown.run.choice.has_straight_boundary
        binned = model is not None and model.cardinality_weights_.shape[1] > 1
        self.features.setVisible(linear)
        self._bins_box.setVisible(binned)
        if model is None:
            self.text.setText("Weights are shown for a trained Markov network with two classes.")
            return
        counts = model.cardinality_weights_
        facts = [
            f"Intercept {model.intercept_:+.3g}."
            if linear
            else "With a kernel, single features have no weights."
        ]
        if binned:
            self._draw_bins(counts)
        elif counts.any():
            facts.append(f"Count weights: positive {counts[1, 0]:+.2f}, negative {counts[0, 0]:+.2f}.")
        else:
            facts.append("The count weights are zero.")
        if linear:
            facts += self._draw_features(model.coef_, shown.data.dataset.feature_names)
        self.text.setText(" ".join(facts))

    def _draw_features(self, weights: np.ndarray, names: tuple[str, ...] | None) -> list[str]:
        kept = np.sort(np.argsort(-np.abs(weights), kind="stable")[:_MOST_BARS])
        self.features.show_signed(weights[kept])
        named = np.linspace(0, len(kept) - 1, min(len(kept), _MOST_NAMES)).astype(int).tolist()
        ticks = [
            (at, names[at][:7] if names and len(kept) <= _MOST_NAMES else str(kept[at] + 1)) for at in named
        ]
        self.features.show_ticks("bottom", [*ticks])
        return [f"The {len(kept)} largest of {len(weights):,} weights:"] * (len(kept) < len(weights))

    def _draw_bins(self, weights: np.ndarray) -> None:
        count, colours = weights.shape[1], theme.current()
        places = np.arange(count) + np.array([[-0.2], [0.2]])
        self.bins.show_bars(places.ravel(), weights.ravel(), np.repeat([0, 1], count), 0.38, 0.3 + count / 15)
        ahead, shade = np.flatnonzero(weights[1] > weights[0]), colours.tint(colours.positive, 0.18)
        self.leads.setVisible(len(ahead) > 0)
        if len(ahead):
            low, high = self.bins.viewRange()[1]
            self.leads.setOpts(x0=ahead - 0.5, x1=ahead + 0.5, y0=low, y1=high, brush=shade)
        self.bins.show_ticks(
            "bottom",
            [(share * count - 0.5, f"{share:.0%}") for share in np.linspace(0, 1, 6)],
        )
        self.bins.set_legend(
            [
                LegendEntry("if positive", colours.positive, "s"),
                LegendEntry("if negative", colours.negative, "s"),
                LegendEntry("positive leads", shade, "s"),
            ]
        )
