"""The settings of one row of a comparison."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QScrollArea, QWidget

from mimn_engine.errors import MimnError
from mimn_engine.evaluation.entries import Entry
from mimn_engine.methods import find_method
from mimn_engine.results import Kind
from mimn_gui.kit.form import ParameterForm
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import STRETCH, Banner, button, column, describe, framed, label, row
from mimn_gui.tuning.form import SearchForm

_NO_SEED = ("random_state", None)  # a row that has no seed of its own follows the protocol's


@guarded
class EntryDialog(QDialog):
    """Edits a row of a comparison. Once it is accepted, `entry` is the edited row."""

    def __init__(self, entry: Entry, kind: Kind, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.entry, method = entry, find_method(entry.method)
        self.setWindowTitle(method.title)
        self.banner = Banner()
        self.form, self.search = ParameterForm(), SearchForm(kind, single_fold=False)
        self.form.show_settings(method.parameters, dict([_NO_SEED]) | dict(entry.settings))
        self.form.show_chosen(dict([_NO_SEED]))  # here it is the comparison's seed, and does not vary
        self.form.changed.connect(lambda: self.search.show_search(entry.method, self.form.values()))
        self.search.show_search(entry.method, self.form.values(), entry.tune)
        self.tuned = QCheckBox("Tune inside each training part")
        self.tuned.setChecked(entry.tune is not None)
        describe(self.tuned, "Tune", "Each fold chooses its own values from its training bags alone.")
        self.tuned.toggled.connect(self.search.setEnabled)
        self.search.setEnabled(self.tuned.isChecked())
        for form in (self.form, self.search):
            form.rejected.connect(self.banner.show_error)
        self.title = QLineEdit(placeholderText=entry.name or "From the method and its settings", maxLength=80)
        describe(self.title, "Row title")
        settings = QScrollArea(widgetResizable=True)
        settings.setWidget(framed(column(label("SETTINGS", "section"), self.form, STRETCH, margin=4)))
        sides = row(settings, framed(column(self.tuned, self.search, STRETCH, margin=8), "card"), spacing=10)
        sides.setStretch(0, 1)
        sides.setStretch(1, 1)
        accept = button("OK", "Use these settings", self.accept, "primary")
        accept.setDefault(True)
        foot = row(
            label("Row title"), self.title, button("Cancel", "Keep it as it was", self.reject), accept, grow=1
        )
        self.setLayout(
            column(label(method.help, "muted", wrap=True), sides, self.banner, foot, margin=12, grow=1)
        )
        self.resize(700, 400)
        self._first = self._chosen()

    def _chosen(self) -> Entry:
        search = self.search.search() if self.tuned.isChecked() else None
        settings = {name: value for name, value in self.form.values().items() if (name, value) != _NO_SEED}
        return replace(self.entry, settings=settings, tune=search, name="")

    def accept(self) -> None:
        try:
            chosen = self._chosen()
        except MimnError as error:
            self.banner.show_error(str(error))
            return
        # A changed row loses its old title, and with it a published figure that it no longer answers to.
        kept = self.entry.name if chosen == self._first else ""
        self.entry = replace(chosen, name=self.title.text().strip() or kept)
        super().accept()
