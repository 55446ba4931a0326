"""The legend of labels, or of more than two classes, on which a click puts one in focus against the rest."""

from mimn_gui.explore.state.look_state import LookState
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.paint import class_styles
from mimn_gui.explore.views.palette import NAMED_CLASSES
from mimn_gui.kit.legend import Legend, LegendEntry
from mimn_gui.kit.widgets import tooltip

_ALL = -1


class ClassLegend(Legend):
    def __init__(self, look: LookState) -> None:
        super().__init__()
        self.setToolTip(tooltip("Click one to show it against the rest (K for the next)."))
        self.picked.connect(lambda k: look.change(focus=None if k == _ALL else k))

    def show_classes(self, shown: Shown) -> None:
        self.setVisible(shown.can_focus and shown.view not in ("confusion", "matrix"))
        if not shown.can_focus:
            return
        styles, focus = class_styles(shown), shown.focus
        first = (focus or 0) // NAMED_CLASSES * NAMED_CLASSES
        stop = min(first + NAMED_CLASSES, len(styles))
        heading = LegendEntry(f"{shown.class_noun.capitalize()} in focus:", symbol="")
        entries = [heading, LegendEntry("none", "", "", pick=_ALL)]
        # With one in focus the others share a colour, which the view's own legend gives.
        entries += [
            LegendEntry(styles[k].name, styles[k].colour, styles[k].symbol * (focus is None), pick=k)
            for k in range(first, stop)
        ]
        if rest := len(styles) - (stop - first):
            entries.append(LegendEntry(f"{rest:,} more…", symbol="", pick=stop % len(styles)))
        self.show_entries(entries, _ALL if focus is None else focus)
