"""The public data sets as a menu, for both tabs."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from mimn_engine.data.benchmarks.catalogue import BENCHMARKS
from mimn_gui.kit.widgets import tooltip


class BenchmarkMenu(QMenu):
    def __init__(self, title: str, choose: Callable[[str], object], parent: QWidget) -> None:
        super().__init__(title, parent, toolTipsVisible=True)
        self._choose = choose
        self.aboutToShow.connect(self._fill)  # any of them may have been downloaded since

    def _fill(self) -> None:
        self.clear()
        credit = None
        for name, benchmark in BENCHMARKS.items():
            if benchmark.credit != credit:
                if credit is not None:
                    self.addSeparator()
                credit = benchmark.credit
                self.addAction(f"By {credit}").setEnabled(False)
            text = f"{benchmark.title}  ·  {benchmark.bags}: {benchmark.classes}\t{benchmark.availability}"
            action = self.addAction(text, partial(self._choose, name))
            action.setToolTip(tooltip(f"Classes: {', '.join(benchmark.class_names)}"))
