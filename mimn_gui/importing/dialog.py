"""The import dialog: shows how a file is read, and lets the user put that right."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QScrollArea, QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.loading import read
from mimn_engine.data.options import BUILTIN, SHARED_ROLES, checked_options
from mimn_engine.data.questions import NeedsChoice, in_the_windows_words
from mimn_engine.data.readers.file_errors import problem_of
from mimn_engine.data.readers.reading import Preview, Reading, Request
from mimn_engine.data.summary import summarize
from mimn_engine.errors import MimnError
from mimn_gui.importing.preview import PreviewPane, preview_of_bags
from mimn_gui.importing.settings import ImportSettings
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import STRETCH, Chooser, Line, Progress, button, column, framed, label, row

_MOST_ANSWER_BUTTONS = 3
_ALL_ROLES = ("roles", "bag_column", "label_column", "target_kind", "positive_class", "groups", "given_split")
_OPTION_OF_ROLE = {"bag": "bag_column", "group": "groups", "split": "given_split"}
# Earlier choices that lose their meaning when an option changes.
_OUTDATED_BY = {
    "sheet": _ALL_ROLES,
    "header": _ALL_ROLES,
    "separator": _ALL_ROLES,
    "labels": ("label_column", "target_kind", "positive_class"),
    "label_column": ("target_kind", "positive_class"),
    "target_kind": ("positive_class",),
}


@dataclass
class _Outcome:
    preview: Preview = field(default_factory=Preview)
    notices: Sequence[str] = ()
    dataset: Dataset | None = None
    summary: list[str] = field(default_factory=list)
    problem: str = ""
    answers: dict[str, dict[str, Any]] = field(default_factory=dict)


def _attempt(path: str, options: dict[str, Any], preview: Preview) -> _Outcome:
    outcome = _Outcome(preview)
    try:
        reading = Reading(Request(checked_options(options)), preview=preview)
        outcome.notices = reading.found.notices
        outcome.dataset = read(path, reading)
        outcome.notices = outcome.dataset.notices
        outcome.summary = summarize(outcome.dataset).lines()
    except NeedsChoice as question:
        outcome.problem, outcome.answers = question.problem, question.choices
    except MimnError as error:
        outcome.problem = problem_of(error)
    return outcome


@guarded
class ImportDialog(QDialog):
    """Once it is accepted, `dataset` is what `load(path, **options)` gives."""

    def __init__(self, path: str, options: dict[str, Any], parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.path = path
        self.options = {name: value for name, value in options.items() if value is not None}
        self.dataset: Dataset | None = None
        self._unshown: Preview | None = None
        self.runner = Runner(self)
        self.runner.progress.connect(self._show_progress)
        self.runner.busy_changed.connect(self._show_busy)
        self.setWindowTitle(f"Import {Path(path).name}")
        self._build()
        self.resize(1040, 590)
        self._read()

    def _build(self) -> None:
        self.pane = PreviewPane(self._give_role, self._reset_roles)
        side = QWidget(self)  # in its place from the start: each new parent restyles all the choosers
        self.settings = ImportSettings(lambda name, value: self._answer({name: value}), side)
        self.problem = label(wrap=True)
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._answers = row()
        self.question = framed(column(self.problem, self._answers, margin=10, spacing=8), "problem")
        self.question.hide()

        self.summary, self.notices = label(wrap=True), label(role="muted", wrap=True)
        self.notices.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        report = framed(column(self.summary, self.notices, STRETCH, margin=10, spacing=10), "card")
        self._report = QScrollArea(widgetResizable=True)
        self._report.setWidget(report)
        side.setLayout(
            column(
                label("HOW TO READ IT", "section"),
                self.settings,
                label("RESULT", "section"),
                self._report,
                spacing=8,
                grow=3,
            )
        )
        side.setFixedWidth(290)

        self.progress = Progress()
        self.progress.setFixedWidth(200)
        self._status = Line(role="muted")
        self.cancel_button = button("Cancel", "Stop reading, and close without opening anything", self.reject)
        self.open_button = button("Open", "Use the data as it is read here", self.accept, "primary")
        self.open_button.setDefault(True)
        body = row(column(self.question, self.pane, spacing=8, grow=1), side, spacing=14, grow=0)
        foot = row(self.progress, self._status, self.cancel_button, self.open_button, grow=1)
        self.setLayout(column(body, foot, margin=12, spacing=10, grow=0))
        self.pane.table.setFocus()

    def accept(self) -> None:
        if self.dataset is not None:
            super().accept()

    def done(self, result: int) -> None:
        self.runner.cancel()
        super().done(result)

    def _read(self) -> None:
        self.dataset = None
        self.open_button.setEnabled(False)
        preview = self._unshown = Preview(wants_table=True)
        self._show_progress(None, "Reading")
        job = partial(_attempt, self.path, dict(self.options), preview)
        self.runner.start(job, self._show, self._show_failure)

    def _show_failure(self, error: MimnError) -> None:
        self._show(_Outcome(problem=str(error)))

    def _show(self, outcome: _Outcome) -> None:
        dataset, preview = outcome.dataset, outcome.preview
        self.dataset = dataset
        self.pane.show_preview(preview.table or (preview_of_bags(dataset) if dataset else None))
        self.pane.reset_button.setEnabled(any(name in self.options for name in _ALL_ROLES[:3]))
        self.settings.show_choices(preview, dataset, self.options)
        self.summary.setText("\n".join(outcome.summary) or "Nothing can be opened yet.")
        self.notices.setText("\n\n".join(map(in_the_windows_words, outcome.notices)))
        self._ask(outcome.problem, outcome.answers)
        self.open_button.setEnabled(dataset is not None)

    def _ask(self, problem: str, answers: dict[str, dict[str, Any]]) -> None:
        while item := self._answers.takeAt(0):
            if widget := item.widget():
                widget.hide()
                widget.deleteLater()
        if len(answers) > _MOST_ANSWER_BUTTONS or sum(map(len, answers)) > 90:
            titles = {"": "Choose…"} | {text: text for text in answers}
            chooser = Chooser("Answer", problem, titles, lambda text: self._answer(answers.get(text, {})))
            self._answers.addWidget(chooser.shrinkable(32))
        else:
            for text, options in answers.items():
                self._answers.addWidget(button(text.replace("&", "&&"), text, partial(self._answer, options)))
        self._answers.addStretch(1)
        self.problem.setText(problem)
        self.question.setVisible(bool(problem))

    def _answer(self, options: dict[str, Any]) -> None:
        for name, value in options.items():
            if name == "roles":
                for key, role in value.items():
                    self._give_role([key], role)
            else:
                self._change(name, value)

    def _change(self, name: str, value: Any) -> None:
        for outdated in (name, *_OUTDATED_BY.get(name, ())):
            self.options.pop(outdated, None)
        if value is not None:
            self.options[name] = value
        if roles := self.options.get("roles"):
            self.options["roles"] = {
                key: role for key, role in roles.items() if _OPTION_OF_ROLE.get(role) != name
            }
        self._read()

    def _give_role(self, columns: list[str], role: str) -> None:
        preview = self.pane.preview
        before = dict(zip(preview.columns, preview.roles, strict=False))
        # The column that loses the role was an id or a label, so it must not become a feature.
        is_exclusive = role == "label" or role not in SHARED_ROLES
        changes = {key: "ignore" for key, held in before.items() if held == role and is_exclusive}
        changes |= dict.fromkeys(columns, role)
        touched = {role, *map(before.get, changes)}
        for held in touched & _OPTION_OF_ROLE.keys():
            self.options.pop(_OPTION_OF_ROLE[str(held)], None)
        if "label" in touched and "labels" not in self.options:
            for name in _OUTDATED_BY["labels"]:
                self.options.pop(name, None)
        kept = {key: held for key, held in self.options.get("roles", {}).items() if key not in changes}
        self.options["roles"] = kept | changes
        preview.roles = [changes.get(key, held) for key, held in before.items()]
        self.pane.show_preview(preview)
        self._read()

    def _reset_roles(self) -> None:
        for name in _ALL_ROLES:
            self.options.pop(name, None)
        self._read()

    def _show_progress(self, fraction: float | None, message: str) -> None:
        self.progress.show_share(fraction)
        if message:
            self._status.setText(message + "…")
        preview = self._unshown
        taken = preview.taken if preview else {}
        if (
            preview
            and "encoder" in taken
            and ("patch_size" in taken or ("tiles" in taken and taken["encoder"] != BUILTIN))
        ):
            self._unshown = None  # an encoder takes minutes, in which the user may want another
            self._show(_Outcome(preview))

    def _show_busy(self, busy: bool) -> None:
        self.progress.setVisible(busy)
        self._report.setEnabled(not busy)
        if not busy:
            self._status.clear()
