"""Opening data, and applying models to it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import NeedsChoice, in_the_windows_words
from mimn_engine.data.source import Source
from mimn_engine.errors import MimnError
from mimn_engine.saving.trained_model import TrainedModel, load_model
from mimn_gui.explore.state.data import Data, DataChoice
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.marks import Marks
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.run import ModelChoice, Run
from mimn_gui.kit import preferences, prompts
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import Banner


class Opening(QObject):
    def __init__(self, explorer: Explorer, banner: Banner, window: QWidget) -> None:
        super().__init__(window)
        self._explorer, self._banner, self._window = explorer, banner, window
        self.runner = Runner(self)
        self.runner.failed.connect(explorer.report_failure)
        self._checker = Runner(self)
        self.dialog: Any = None
        explorer.failed.connect(banner.show_error)
        explorer.data.changed.connect(self._show_notices)
        explorer.panes.training_began.connect(self._training_began)

    def open_data(
        self, path: str, options: dict[str, Any] | None = None, model: TrainedModel | None = None
    ) -> None:
        source = Source(str(Path(path).absolute()), options or {})

        def refused(error: MimnError) -> None:
            if isinstance(error, NeedsChoice):
                self.import_data(source.location, source.options, model)
            else:
                self._explorer.report_failure(str(error))
                if Path(source.location).exists():
                    self._banner.show_error(
                        str(error),
                        ("Options…", lambda: self.import_data(source.location, source.options, model)),
                    )

        self._explorer.data.open(DataChoice(source), self._after(source, model), refused, model=model)

    def import_data(
        self, path: str, options: dict[str, Any] | None = None, model: TrainedModel | None = None
    ) -> None:
        """Open through the import dialog."""
        from mimn_gui.importing.dialog import ImportDialog  # imports pandas

        location = str(Path(path).absolute())
        self.dialog = dialog = ImportDialog(location, dict(options or {}), self._window)

        def closed(accepted: int) -> None:
            if accepted:
                source = Source(location, dialog.options)
                self._explorer.data.open(
                    DataChoice(source), self._after(source, model), opened=dialog.dataset, model=model
                )
            self.dialog = None

        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.finished.connect(closed)
        dialog.open()

    def read_again(self) -> None:
        """The import dialog, for the file that is on show or on its way."""
        data = self._explorer.data
        if (source := data.choice.source) and source.is_path:
            data.stop()
            self.import_data(source.location, source.options)

    def ask_for_folder(self) -> None:
        if path := prompts.folder_to_open(self._window, "Open a folder of slides or pictures"):
            self.open_data(path)

    @property
    def takes_slide_files(self) -> bool:
        """Whether the data on show is features from files, with coordinates on slides."""
        data = self._explorer.data.current
        is_raw = "patch_size" in (data.original.recipe or {})
        is_from_files = data.choice.source is not None and data.choice.source.is_path
        return is_from_files and data.dataset.coordinates is not None and not is_raw

    def ask_for_slide_files(self) -> None:
        """The features are not read again, and the models stay."""
        data = self._explorer.data.current

        def match() -> Dataset:
            from mimn_engine.data.readers.whole_slides.matching import with_tissue

            found, notices = with_tissue(data.original, folder)
            origin = replace(found.origin, options=(found.origin.options or {}) | {"slides": folder})
            return replace(found, notices=tuple(notices)).read_from(origin)

        if folder := prompts.folder_to_open(self._window, "Choose the folder of the slide files"):
            self.runner.start(match, lambda dataset: self._show_tissue(data, dataset, folder))

    def _show_tissue(self, before: Data, dataset: Dataset, folder: str) -> None:
        explorer, source = self._explorer, before.choice.source
        if explorer.data.current is not before or source is None:
            return
        source, look = replace(source, options=source.options | {"slides": folder}), explorer.look.current
        runs = {model: run for model in explorer.models if (run := model.current_run) and run.finished}
        applied = next((run.trained_model() for run in runs.values() if run.applied), None)

        def shown() -> None:
            for model, run in runs.items():
                model.adopt(run.trained_model(), None if run.applied else run.steps, run.choice)
            explorer.look.restore(replace(look, view="slide"))
            if applied is None:
                preferences.remember_file(source)

        choice = replace(before.choice, source=source)
        explorer.data.open(choice, shown, opened=dataset, checksum=before.checksum, model=applied)

    def open_sample(self, name: str) -> None:
        self._explorer.data.open(DataChoice(Source(name)))

    def open_model(self, path: str) -> None:
        def loaded(model: TrainedModel) -> None:
            preferences.remember_file(Source(str(Path(path).absolute())))
            self.apply_here(model)

        self.runner.start(lambda: load_model(path), loaded)

    def apply_here(self, model: TrainedModel) -> None:
        def refused(error: MimnError) -> None:
            remedy = ("Choose Data…", lambda: self.ask_to_apply(model))
            self._banner.show_info(f"The model is ready, but not for the data on show. {error}", remedy)

        data = self._explorer.data.current
        self._explorer.data.open(
            data.choice,
            lambda: self._explorer.model.adopt(model),
            refused,
            data.original,
            data.checksum,
            model,
        )

    def ask_to_apply(self, model: TrainedModel, folder: bool = False) -> None:
        ask = prompts.folder_to_open if folder else prompts.file_to_open
        if path := ask(self._window, "Apply the model to"):
            self.open_data(path, {"unlabelled": "keep"}, model)  # those are the very bags to predict on

    def show_fold(self, case: Any) -> None:
        """A fold of a comparison: its split, its model, and its misclassified bags first."""
        explorer = self._explorer
        choice = DataChoice(
            case.source, None if case.source else case.dataset, test_bags=tuple(map(int, case.test))
        )
        if case.source is not None and case.source.is_generated:
            options = dict(case.source.options)
            choice = replace(
                choice, seed=options.pop("random_state", 0), source=replace(case.source, options=options)
            )

        def train() -> None:
            explorer.marking.restore(Marks.of(case.dataset.marks))
            explorer.model.choose(ModelChoice.of(case.method, **case.settings))
            explorer.model.train("end")
            if explorer.model.run is not None:
                explorer.model.run.known_unsaved = False  # the comparison can give it again
            first = next(iter([*case.misclassified, *case.test]))
            explorer.look.change(part="test", colour="errors", details="bags", selected=int(first))
            worst = "worst" if case.dataset.target.is_numbers else "misclassified"
            self._banner.show_info(
                f"{case.title}. The held-out bags are that fold's, with the {worst} ones listed first."
            )

        explorer.data.open(choice, train, opened=case.dataset)

    def _after(self, source: Source, model: TrainedModel | None) -> Callable[[], None]:
        def opened() -> None:
            # Opened again without the model, the file is to have its labels.
            options = {
                name: each for name, each in source.options.items() if not model or name != "unlabelled"
            }
            preferences.remember_file(replace(source, options=options))
            if model is not None:
                self._explorer.model.adopt(model)

        return opened

    def _show_notices(self) -> None:
        data, remedy = self._explorer.data.current, None
        if (source := data.choice.source) and source.is_path:
            remedy = ("Options…", lambda: self.import_data(source.location, source.options))
        notices = list(map(in_the_windows_words, data.dataset.notices))
        self._banner.show_info(" ".join(notices), remedy) if notices else self._banner.clear()

    def _training_began(self, model: ModelState) -> None:
        """Notices have been read by the time that the user trains, and the picture needs their room."""
        asked_for = model.run is not None and model.run.trained is None and not model.is_refitting
        if asked_for or self._banner.shows_error:
            self._banner.clear()
        if (run := model.run) and run.applied:
            self._check_training_bags(run)

    def _check_training_bags(self, run: Run) -> None:
        model, dataset = run.trained_model(), run.data.dataset

        def show(text: str) -> None:
            if text and run is self._explorer.model.current_run:
                self._banner.show_info(" ".join([text, *dataset.notices]))

        tested = run.data.parts[run.tested_part].bags

        def check() -> str:
            known = model.trained_on(dataset)
            groups = None if dataset.groups is None else dataset.groups[tested]
            return model.leak_warning(None if known is None else known[tested], groups)

        self._checker.start(check, show)
