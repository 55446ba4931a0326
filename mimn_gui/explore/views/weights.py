"""What the model makes of each feature, and a Markov network of each bin of the count."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.frame import explains_bags
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.feature_plot import FeaturePlot
from mimn_gui.kit import theme
from mimn_gui.kit.bar_plot import BarPlot
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Bars
from mimn_gui.kit.widgets import column, label

_MOST_TERMS = 4  # of a formula that is written out


class Weights(QWidget):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self._explorer, self._model = explorer, model
        self.features = FeaturePlot("Effect of each feature")
        self.bins = BarPlot("Weight of each bin", "share of positive instances", "weight")
        self.leads = self.bins.add(Bars(), -1)
        self._features_box, self._bins_box = self.features.with_legend(), self.bins.with_legend()
        self.text = label(role="muted", wrap=True)
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        layout = column(self.text, self._features_box, self._bins_box, spacing=2)
        layout.setStretch(1, 2)
        layout.setStretch(2, 3)
        self.setLayout(layout)
        Follower(self, self.draw, self._model.details_changed, explorer.controls_changed)

    def draw(self) -> None:
        shown = self._model.shown
        model = shown.frame.model if shown.frame and shown.run and explains_bags(shown.run) else None
        counts = np.empty((2, 0)) if model is None else model.cardinality_weights_
        self._bins_box.setVisible(counts.shape[1] > 1)
        drawn, text = self._draw_features(shown)
        spotlight, has_bins = self._explorer.spotlight, counts.shape[1] > 1
        self._features_box.setVisible(drawn and (spotlight.lights("details") or not has_bins))
        self.text.setVisible(not (spotlight and (drawn or has_bins)))
        if counts.shape[1] > 1:
            self._draw_bins(counts)
        elif counts.any():
            text += f" Count weights: positive {counts[1, 0]:+.2f}, negative {counts[0, 0]:+.2f}."
        self.text.setText(text)

    def _draw_features(self, shown: Shown) -> tuple[bool, str]:
        """Whether there is anything to draw, and a sentence on it."""
        frame, space = shown.frame, shown.data.space
        if frame is None:
            return False, "Train a model to see what it makes of each feature."
        if shown.scores is None:
            return False, f"{shown.model.abilities.title} judges whole bags, and has no weights for features."
        if shown.can_focus and shown.focus is None:
            return False, f"Put a {shown.class_noun} in focus, above the view, to see its weights."
        self.features.qualifier = f"on the {shown.score_name}"
        if (vocabulary := shown.data.vocabulary) and vocabulary.words and shown.data.is_encoded_text:
            self.features.show_named(
                vocabulary.leanings(shown.scores), vocabulary.words.__getitem__, "above the average sentence"
            )
            return True, f"The words whose sentences have the highest and the lowest {shown.score_noun}s."
        if hasattr(frame.model, "coef_"):
            own = () if shown.focus is None else shown.focus
            weights, intercept = frame.model.coef_[own], np.asarray(frame.model.intercept_)[own]
            unit = "weight × standard deviation" if space.pixel_grid is None else "weight × SD"
            self.features.show_values(weights * space.spread, space, unit)
            if len(weights) > _MOST_TERMS:
                return True, f"The {shown.score_name} is linear, with an intercept of {intercept:+.3g}."
            terms = " ".join(f"{weight:+.3g} {space.name(k)}" for k, weight in enumerate(weights))
            return True, f"The {shown.score_name} is {terms} {intercept:+.3g}."
        if frame.slopes is not None:
            self.features.show_values(frame.slopes.effects.per_feature, space, "effect")
        text = f"Mean change in the {shown.score_name} per standard deviation of a feature."
        return frame.slopes is not None, text

    def _draw_bins(self, weights: np.ndarray) -> None:
        count, colours = weights.shape[1], theme.current()
        places = np.arange(count) + np.array([[-0.2], [0.2]])
        self.bins.show_bars(places.ravel(), weights.ravel(), np.repeat([0, 1], count), 0.38, 0.3 + count / 15)
        ahead, shade = np.flatnonzero(weights[1] > weights[0]), colours.tint(colours.positive, 0.18)
        self.leads.setVisible(len(ahead) > 0)
        if len(ahead):
            low, high = self.bins.plotItem.vb.viewRange()[1]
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
