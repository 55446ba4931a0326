"""The menus: every command's name and key, and when it can be used."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.marks import NO_MARK
from mimn_engine.data.store import stored_bytes
from mimn_engine.saving.trained_model import MODEL_SUFFIX
from mimn_gui.explore.state.look import DETAILS, DIAGRAMS
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.panes import LETTERS
from mimn_gui.explore.state.pins import can_pin
from mimn_gui.explore.state.run import Run
from mimn_gui.kit import preferences, theme
from mimn_gui.kit.benchmark_menu import BenchmarkMenu
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.plot import Plot
from mimn_gui.kit.prompts import open_dialog
from mimn_gui.lessons.clicker import keys_for
from mimn_gui.lessons.draft import Draft
from mimn_gui.lessons.lesson import LESSON_SUFFIX, Lesson
from mimn_gui.shell.workbench import Workbench
from mimn_gui.workspace.recovery import when_kept

Condition = Callable[[], object]
_TURNS = {"Next Scene": 1, "Previous Scene": -1}


class Menus(QObject):
    def __init__(self, window: Workbench) -> None:
        super().__init__(window)
        self._window, self._explorer = window, window.explorer
        self.actions: dict[str, QAction] = {}  # by their text without & and …
        self._conditions: dict[QAction, Condition] = {}
        self.export = QMenu("&Export", window)
        bar = window.menuBar()
        for title, fill in (
            ("&File", self._file),
            ("&Edit", self._edit),
            ("&Marks", self._marks),
            ("&Train", self._train),
            ("&Lessons", self._lessons),
            ("&View", self._view),
            ("&Help", self._help),
        ):
            fill(bar.addMenu(title))
        end = QAction("End Presenting\tF5", window)
        end.triggered.connect(window.toggle_presenting)
        window.stage_commands += [
            self.actions["Reveal or Hide True Labels"],
            self.actions["Light or Dark"],
            end,
        ]
        explorer = self._explorer
        signals = (
            explorer.panes.shown_changed,
            explorer.sweep.changed,
            explorer.data.choice_changed,
            explorer.drawing.changed,
            explorer.marking.changed,
            explorer.asking.changed,
            explorer.controls_changed,
            window.lessons.changed,
            explorer.pins.changed,
            window.mode_changed,
        )
        Follower(window, self._enable, *signals)

    @property
    def _model(self) -> ModelState:
        return self._explorer.model

    def _add(
        self, menu: QMenu, text: str, keys: str, do: Callable[[], object], when: Condition | None = None
    ) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts([QKeySequence(key) for key in keys.split()])
        action.triggered.connect(lambda: do())
        self._window.addAction(action)  # the keys must work while presenting hides the menu bar
        self.actions[text.replace("&", "").rstrip("…")] = action
        if when is not None:
            self._conditions[action] = when
        return action

    def _add_exploring(
        self, menu: QMenu, text: str, keys: str, do: Callable[[], object], when: Condition = lambda: True
    ) -> None:
        self._add(menu, text, keys, do, lambda: self._window.exploring and when())

    def _add_for_run(
        self, menu: QMenu, text: str, do: Callable[[Run], object], run: Callable[[], Run | None]
    ) -> None:
        def trained() -> Run | None:
            found = run()
            return found if found and found.steps else None

        self._add(menu, text, "", lambda: (found := trained()) and do(found), trained)

    def _enable(self) -> None:
        for action, condition in self._conditions.items():
            action.setEnabled(bool(condition()))
        for text, by in _TURNS.items():
            keys = list(
                map(QKeySequence, keys_for(by, self._window.lessons.editing, self._window.presenting))
            )
            self.actions[text].setShortcuts(keys)

    def _file(self, menu: QMenu) -> None:
        window, opening, saving = self._window, self._window.opening, self._window.saving
        self._add(menu, "&Open…", "Ctrl+O", window.ask_to_open)
        self._add(menu, "Open &Folder…", "Ctrl+Shift+O", opening.ask_for_folder)
        self._add(
            menu,
            "Show Tiss&ue from Slide Files…",
            "",
            opening.ask_for_slide_files,
            lambda: opening.takes_slide_files,
        )
        samples = menu.addMenu("Open Sa&mple")
        for name in sorted(GENERATORS, key=lambda name: name != "digits"):
            self._add(samples, GENERATORS[name].title, "", partial(opening.open_sample, name))
        self.benchmarks = BenchmarkMenu("Open &Benchmark", opening.open_sample, menu)
        menu.addMenu(self.benchmarks)
        self.recent = menu.addMenu("Open &Recent")
        self.recent.aboutToShow.connect(self._list_recent)
        self.recoverable = menu.addMenu("Reco&ver Work")
        menu.aboutToShow.connect(self._list_recoverable)
        menu.addSeparator()
        self._add(menu, "&Save Workspace", "Ctrl+S", saving.save_workspace)
        self._add(menu, "Save Workspace &As…", "Ctrl+Shift+S", lambda: saving.save_workspace(ask=True))
        menu.addSeparator()
        self._add(menu, "Open Mode&l…", "", lambda: window.ask_to_open(f"Models (*{MODEL_SUFFIX})"))
        latest = lambda: self._model.training.kept  # noqa: E731
        self._add_for_run(menu, "Save Mo&del…", saving.save_model, latest)
        apply = menu.addMenu("A&pply Model")
        self._add_for_run(apply, "To a &File…", lambda run: opening.ask_to_apply(run.trained_model()), latest)
        self._add_for_run(
            apply, "To a F&older…", lambda run: opening.ask_to_apply(run.trained_model(), True), latest
        )
        self._add_for_run(
            apply,
            "To the &Bags on Show",
            lambda run: opening.apply_here(run.trained_model()),
            lambda: None if self._model.current_run else latest(),
        )
        menu.addSeparator()
        menu.addMenu(self.export)
        self._export(self.export)
        self._add(menu, "&Clear Cached Slides…", "", window.clear_cached_slides)
        menu.aboutToShow.connect(lambda: self.actions["Clear Cached Slides"].setVisible(stored_bytes() > 0))
        menu.addSeparator()
        self._add(menu, "&Quit", "Ctrl+Q", window.close)

    def _list_recent(self) -> None:
        self.recent.clear()
        for source in preferences.recent_files():
            path = Path(source.location)
            text = f"{path.name}  ({path.parent.name})".replace("&", "&&")
            self.recent.addAction(text, partial(self._window.open_path, source.location, source.options))
        if self.recent.isEmpty():
            self.recent.addAction("No recent files").setEnabled(False)

    def _list_recoverable(self) -> None:
        recovery = self._window.recovery
        self.recoverable.clear()
        for path in recovery.left_behind():
            self.recoverable.addAction(f"Of {when_kept(path)}", partial(recovery.recover, path))
        self.recoverable.menuAction().setVisible(not self.recoverable.isEmpty())

    def _export(self, menu: QMenu) -> None:
        window, exporting = self._window, self._window.exporting
        self._add_exploring(menu, "Main &View…", "Ctrl+E", lambda: exporting.plot(window.explore.stage.grid))
        self.plots = menu.addMenu("Any &Plot")
        self.plots.aboutToShow.connect(self._list_plots)
        self._add_exploring(
            menu,
            "&Copy Main View",
            "Ctrl+Shift+C",
            lambda: exporting.copy_plot(window.explore.stage.grid),
        )
        self._add_exploring(
            menu,
            "Training as &GIF…",
            "",
            lambda: exporting.animation(window.explore),
            lambda: (run := self._model.current_run) and run.finished and self._explorer.playback.length > 1,
        )
        menu.addSeparator()
        self._add_for_run(
            menu,
            "&Bag Predictions…",
            lambda run: exporting.predictions(run, False),
            lambda: self._model.current_run,
        )
        self._add_for_run(
            menu,
            "&Instance Predictions…",
            lambda run: exporting.predictions(run, True),
            lambda: self._model.current_run if "score" in self._model.shown.colours else None,
        )
        self._add_for_run(
            menu,
            "&Heat Maps…",
            exporting.heat_maps,
            lambda: (
                self._model.current_run
                if "score" in self._model.shown.colours and self._model.data.current.dataset.has_places
                else None
            ),
        )
        self._add(menu, "&Data Set…", "", exporting.dataset)
        self._add(
            menu,
            "Python &Script…",
            "",
            exporting.script,
            lambda: self._model.data.current.dataset.labels is not None and not self._model.shown.applied,
        )
        menu.addSeparator()
        self._add(
            menu,
            "Comparison &Table…",
            "",
            lambda: window.compare_tab().export(),
            lambda: not window.exploring,
        )

    def _list_plots(self) -> None:
        self.plots.clear()
        for plot in self._window.findChildren(Plot):
            if plot.isVisible():
                self.plots.addAction(
                    plot.full_caption.replace("&", "&&") + "…", partial(self._window.exporting.plot, plot)
                )

    def _edit(self, menu: QMenu) -> None:
        explorer, drawing = self._explorer, self._explorer.drawing

        def has_tool(name: str) -> Condition:
            return lambda: name in self._model.shown.tools and explorer.offers_tool(name)

        self._add_exploring(menu, "&Undo", "Ctrl+Z", explorer.undo, lambda: explorer.can_undo)
        self._add_exploring(menu, "&Redo", "Ctrl+Shift+Z Ctrl+Y", explorer.redo, lambda: explorer.can_redo)
        menu.addSeparator()
        has_file = lambda: (source := explorer.data.choice.source) and source.is_path  # noqa: E731
        self._add_exploring(
            menu, "&How the File Is Read…", "Ctrl+I", self._window.opening.read_again, has_file
        )
        menu.addSeparator()
        self._add_exploring(menu, "&New Drawing", "Ctrl+N", drawing.start_blank)
        self._add_exploring(menu, "&Flip Selected Bag", "F", drawing.flip_selected, has_tool("flip"))
        self._add_exploring(menu, "&Delete Selected Bag", "Del", drawing.delete_selected, has_tool("move"))

    def _marks(self, menu: QMenu) -> None:
        explorer, files = self._explorer, self._window.mark_files
        marking, asking, data = explorer.marking, explorer.asking, explorer.data

        def add(text: str, keys: str, do: Callable[[], object], when: Condition = lambda: True) -> None:
            """Where the data can take no marks, the command says why."""

            def do_or_explain() -> None:
                why_not = data.current.why_not_markable
                explorer.report_failure(why_not) if why_not else do()

            self._add_exploring(menu, text, keys, do_or_explain, lambda: explorer.offers("marks") and when())

        add("Show or Hide the &Brushes", "I", explorer.look.toggle_marking)
        for text, keys, label in (
            ("Mark Selection &Positive", "+ =", 1),
            ("Mark Selection Ne&gative", "-", 0),
            ("&Unmark Selection", "U", NO_MARK),
        ):
            add(text, keys, partial(marking.mark_selection, label), lambda: len(marking.selected_rows))
        add("&Clear Marks", "", marking.clear, lambda: data.marks)
        menu.addSeparator()
        add("&What Should I Look at Next?", "Q", asking.start, lambda: asking.possible and not asking.active)
        add("&Yes, It Is Positive", "Y", partial(asking.answer, 1), lambda: asking.active)
        add("&No, It Is Negative", "N", partial(asking.answer, 0), lambda: asking.active)
        add("&Skip It", "S", asking.skip, lambda: asking.active)
        menu.addSeparator()
        add("&Import Marks…", "", files.ask_to_import)
        add("&Export Marks…", "", files.ask_to_export, lambda: data.marks)
        self.export.insertAction(self.actions["Python Script"], self.actions["Export Marks"])
        # In a scene, they would give its goal away.
        has_truth = lambda: self._model.shown.truth is not None and explorer.controls is None  # noqa: E731
        add("Use the &True Labels as Marks", "", files.use_truth, has_truth)

    def _train(self, menu: QMenu) -> None:
        panes, pins = self._explorer.panes, self._explorer.pins
        self._add_exploring(menu, "&Train, Play or Pause", "T", panes.play_or_pause)
        self._add(menu, "&Stop", "Esc", self._window.escape)
        self._add_exploring(menu, "&Reset", "Ctrl+R", self._explorer.reset)
        self._add_exploring(menu, "Step &Back", ",", lambda: panes.step(-1))
        self._add_exploring(menu, "Step &Forward", ".", lambda: panes.step(1))
        menu.addSeparator()
        self._add_exploring(
            menu, "&Pin This Run", "P", pins.pin_current, lambda: can_pin(self._model.current_run)
        )
        self._add_exploring(menu, "&Clear Pinned Runs", "Shift+P", pins.clear, lambda: pins.pins)
        self._add_exploring(
            menu,
            "Cross-&validate",
            "X",
            lambda: self._model.cross_validate(not self._model.look.current.cross_validated),
            lambda: (run := self._model.current_run) and run.can_refit,
        )
        self._add_exploring(menu, "T&une…", "Ctrl+T", self._window.tune)
        sweep = self._explorer.sweep
        self._add_exploring(
            menu,
            "S&weep a Slider",
            "S",
            sweep.toggle,
            lambda: (sweep.choice or sweep.sliders) and not self._explorer.asking.active,
        )
        menu.addSeparator()
        self._add_exploring(menu, "&Add Model", "A", panes.add, lambda: len(panes.models) < len(LETTERS))
        self._add_exploring(
            menu, "Re&move Model", "Shift+A", lambda: panes.remove(panes.chosen), lambda: panes.several
        )
        self._add_exploring(menu, "&Next Model", "M", panes.choose_next, lambda: panes.several)

    def _lessons(self, menu: QMenu) -> None:
        window, lessons, authoring = self._window, self._window.lessons, self._window.authoring
        for place, plain in enumerate(lessons.course):
            start = partial(window.saving.start_lesson, partial(lessons.start_course, place))
            self._add(menu, f"{'&' * (place < 9)}{place + 1}  {plain['title']}", "", start)
        menu.addSeparator()
        self._add(menu, "&Open Lesson…", "", lambda: window.ask_to_open(f"Lessons (*{LESSON_SUFFIX})"))
        self._scene(menu.addMenu("&Scene"))
        self._add(menu, "&Leave Lesson", "", lessons.leave, lambda: lessons.lesson)
        menu.addSeparator()
        writing = menu.addMenu("&Write")
        self._add_exploring(
            writing,
            "&Edit This Lesson",
            "",
            authoring.edit_current,
            lambda: lessons.lesson and not lessons.editing,
        )
        self._add_exploring(writing, "Ne&w Lesson", "", lambda: authoring.edit(Draft(Lesson())))
        self._add_exploring(writing, "&Add Scene to My Lesson", "Ctrl+L", lambda: window.editor.add_scene())
        written = lambda: lessons.draft.lesson.scenes  # noqa: E731
        self._add_exploring(
            writing, "Edit &My Lesson", "", window.resume_editing, lambda: written() and not lessons.editing
        )
        self._add(writing, "&Save My Lesson", "", authoring.save, written)
        self._add(writing, "Sa&ve My Lesson As…", "", lambda: authoring.save(ask=True), written)
        self._add(menu, "Export &Hand-out…", "", window.hand_out, lambda: lessons.scene or written())
        self.export.addAction(self.actions["Export Hand-out"])

    def _scene(self, menu: QMenu) -> None:
        window, lessons = self._window, self._window.lessons

        def is_given() -> bool:
            return lessons.scene is not None and not lessons.editing

        for text, by in _TURNS.items():
            self._add_exploring(menu, f"&{text}", "", partial(lessons.turn, by), lambda: lessons.lesson)
        self._add_exploring(menu, "&Go to Scene", "G", window.list_scenes, lambda: lessons.scene)
        self._add_exploring(menu, "Slider &Up", "Shift+Right Shift+Up", partial(window.nudge, 1), is_given)
        self._add_exploring(
            menu, "Slider &Down", "Shift+Left Shift+Down", partial(window.nudge, -1), is_given
        )
        window.clicker_commands += menu.actions()
        menu.addSeparator()
        self._add_exploring(menu, "Show or Hide &Settings", "Shift+S", lessons.toggle_settings, is_given)
        self._add_exploring(
            menu,
            "Speaker N&otes",
            "Shift+N",
            lambda: window.notes.setVisible(window.notes.isHidden()),
            lambda: lessons.scene,
        )
        self._add_exploring(
            menu,
            "&Whole Window, or Back",
            "Z",
            lessons.toggle_whole_window,
            lambda: is_given() and window.presenting,
        )
        window.stage_commands += menu.actions()[-2:]

    def _view(self, menu: QMenu) -> None:
        window = self._window
        self._add(menu, "&Explore", "Ctrl+1", lambda: window.tabs.setCurrentIndex(0))
        self._add(menu, "&Compare", "Ctrl+2", lambda: window.tabs.setCurrentIndex(1))
        menu.addSeparator()
        for text, key, name, choices, current in (
            ("Next &View", "V", "view", lambda: self._model.shown.views, lambda: self._model.shown.view),
            (
                "Next C&olouring",
                "C",
                "colour",
                lambda: self._model.shown.colours,
                lambda: self._model.shown.colour,
            ),
            ("Next &Details", "D", "details", lambda: DETAILS, lambda: self._model.look.current.details),
        ):
            self._add_exploring(menu, text, key, partial(self._cycle, name, choices, current))
        self._add_exploring(menu, "Show or &Hide Details", "Shift+D", self._explorer.look.fold)
        for (name, title), key in zip(DIAGRAMS.items(), "WLE", strict=True):
            self._add_exploring(menu, title.title(), key, partial(self._toggle_diagram, name))
        self._add_exploring(
            menu, "Next Class in &Focus", "K", self._focus_next, lambda: self._model.shown.can_focus
        )
        self._add_exploring(
            menu, "&Next Bag", "] N", lambda: self._select_next(1), lambda: not self._explorer.asking.active
        )
        self._add_exploring(menu, "Previous &Bag", "[ B", lambda: self._select_next(-1))
        self._add_exploring(menu, "&Zoom to Fit", "0", window.explore.stage.grid.fit)
        menu.addSeparator()
        self._add(
            menu,
            "&Light or Dark",
            "Ctrl+D",
            lambda: window.set_theme("light" if theme.current().name == "dark" else "dark"),
        )
        self._add(menu, "&Present", "F5", window.toggle_presenting)
        self._add(
            menu,
            "&Reveal or Hide True Labels",
            "R",
            window.toggle_truth,
            lambda: self._model.data.current.dataset.truth is not None,
        )

    def _toggle_diagram(self, name: str) -> None:
        look = self._explorer.look
        look.change(details="bag" if look.current.details == name else name)

    def _select_next(self, by: int) -> None:
        self._explorer.look.change(selected=self._model.shown.bag_after(by))

    def _focus_next(self) -> None:
        look, count = self._explorer.look, len(self._model.shown.data.dataset.class_names)
        after = 0 if look.current.focus is None else look.current.focus + 1
        look.change(focus=after if after < count else None)

    def _cycle(self, name: str, choices: Callable[[], dict[str, str]], current: Callable[[], str]) -> None:
        names = list(choices())
        after = names.index(current()) + 1 if current() in names else 0
        self._explorer.look.change(**{name: names[after % len(names)]})

    def _help(self, menu: QMenu) -> None:
        for page, (text, key) in enumerate((("This &Model", "F1"), ("&Glossary", ""), ("&Keys", ""))):
            self._add(menu, text, key, partial(self._show_help, page))

    def _show_help(self, page: int) -> None:
        from mimn_gui.shell.help import HelpDialog  # not needed for the first paint

        dialog = HelpDialog(self._model.choice, self.actions.values(), self._window)
        dialog.tabs.setCurrentIndex(page)
        open_dialog(dialog)
