"""A scene played without a window, and its caption held against what was measured."""

import re
from dataclasses import replace
from functools import cached_property

import numpy as np

from mimn_gui.explore.state.asking import next_question
from mimn_gui.explore.state.data import loading_job
from mimn_gui.explore.state.frame import FrameRequest, make_frame
from mimn_gui.explore.state.look import Look
from mimn_gui.explore.state.marks import Marks
from mimn_gui.explore.state.refits import cross_validated
from mimn_gui.explore.state.run import ModelChoice, Run, training_steps
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.state.sweep import outcomes, sliders, trials
from mimn_gui.explore.state.sweep_state import swept_values
from mimn_gui.lessons.goal import Standing
from mimn_gui.lessons.scene import subjects_of
from mimn_gui.lessons.sealing import Sealed

TOLD = "background, or an instruction, which no run can bear out"

_WORDS = dict(zip("two three four five six seven eight nine ten".split(), range(2, 11), strict=True))
_WORDS["half"] = 0.5
_NUMBER = rf"(?<![\w.^])(?:\d+(?:\.\d+)?%?|(?i:{'|'.join(_WORDS)})\b)"
_YEAR = r"\(\d{4}\)"


class Played:
    def __init__(self, scene):
        self.scene = scene

    @cached_property
    def data(self):
        return loading_job(self.scene.data)()

    @cached_property
    def run(self):
        run = Run(self.data, self.scene.model, marks=self.scene.marks)
        run.extend(list(training_steps(self.data, run.choice, run.marks)))
        return run

    @cached_property
    def frame(self):
        """Where the scene comes to rest."""
        assert self.scene.training != "no"
        return self.at(0 if self.scene.training == "start" else -1)

    @cached_property
    def panes(self):
        return [self, *(self._with(model=model) for model in self.scene.others)]

    @cached_property
    def pinned(self):
        return [self._with(model=model) for model in self.scene.pinned]

    @cached_property
    def swept(self):
        """The held-out score by the slider's value."""
        sweep, model = self.scene.sweep, self.scene.model
        values = swept_values(sliders(self.scene.data, [model])[sweep.side, sweep.name])
        found = outcomes(trials(sweep, values, self.data, model), self.data)
        return {at: getattr(scores, sweep.measure) for at, (_, scores) in zip(values, found, strict=True)}

    def at(self, step, line=None):
        look, every = self.scene.look, self.data.parts["all"]
        unseen = cross_validated(self.run) if look.cross_validated else None
        request = FrameRequest(self.run, step, line, look.selected, None, frozenset(), every, True)
        return make_frame(replace(request, unseen=unseen), None)

    def moved(self, **controls):
        """As a viewer can, with the controls on offer."""
        assert set(controls) <= set(self.scene.controls)
        data, model = self.scene.data, self.scene.model
        for name, value in controls.items():
            if name == "method":
                assert value in (self.scene.methods or [value])
                model = ModelChoice.of(value)
            elif name in model.settings:
                model = replace(model, settings=model.settings | {name: value})
            elif name == "seed":
                data = replace(data, seed=value)
            else:
                data = replace(data, source=replace(data.source, options=data.source.options | {name: value}))
        return self._with(data=data, model=model)

    def edited(self, edit, *how):
        assert {"tools", "negative", "paint"} & set(self.scene.controls)
        return self._with(data=replace(self.scene.data, source=None, drawing=edit(self.dataset, *how)))

    def marked(self, row, label):
        assert "marks" in self.scene.controls
        marks = self.scene.marks.per_instance(self.bags.n_instances)
        marks[row] = label
        return self._with(marks=Marks.of(marks))

    def answering(self, count):
        """After so many of the model's questions, each answered with the true label."""
        if not count:
            return self
        row = next_question(self.run, self.scene.marks, frozenset())
        return self.marked(row, self.truth[row]).answering(count - 1)

    def meets_goal(self, frame=None):
        goal = self.scene.goal
        is_sealed = self.scene.is_sealed
        return Standing(
            goal, getattr(self.validated, goal.measure) if is_sealed else goal.value_in(frame or self.frame)
        ).met

    def for_student(self, name):
        """With the open bags alone."""
        sealed = Sealed.of(self.scene, name)
        own = self._with(data=sealed.open_bags)
        own.sealed = sealed
        return own

    @cached_property
    def validated(self):
        return self.data.scores(cross_validated(self.run).prediction, "all")

    def unmet_wishes(self):
        """Where the window would fall back on another look than the scene's."""
        trained, look = (self.run, self.frame) if self.scene.training != "no" else (), self.scene.look
        shown = Shown(self.data, self.scene.model, look, *trained)
        met = {
            "view": look.view in (Look.view, shown.view),
            "colour": look.colour in (Look.colour, shown.colour),
            "tool": look.tool == shown.tool,
            "part": look.part == shown.part_name,
            "selected bag": look.selected in shown.part.bags or not look.highlight,
            "subject": all(part in subjects_of(self.scene) for part in self.scene.subject),
        }
        return [f"does not show its {wish}" for wish in met if not met[wish]]

    def _with(self, **changes):
        return Played(replace(self.scene, **changes))

    dataset = property(lambda self: self.data.dataset)
    bags = property(lambda self: self.dataset.bags)
    labels = property(lambda self: self.dataset.labels)
    truth = property(lambda self: self.dataset.truth > 0)
    options = property(lambda self: self.data.full_choice.source.options)
    settings = property(lambda self: self.scene.model.settings)
    selected = property(lambda self: self.scene.look.selected)
    rows = property(lambda self: self.bags.span(self.selected))
    on_show = property(lambda self: self.data.parts[self.scene.look.part].bags)
    model = property(lambda self: self.frame.model)
    prediction = property(lambda self: self.frame.prediction)
    claimed = property(lambda self: self.prediction.instance_labels > 0)
    accuracy = property(lambda self: self.frame.test.accuracy)
    auc = property(lambda self: self.frame.test.auc)
    r2 = property(lambda self: self.frame.test.r2)
    f1 = property(lambda self: self.frame.test.instance_f1)
    losses = property(lambda self: np.array([step.snapshot.loss for step in self.run.steps]))

    def count(self, flags):
        """Per bag."""
        return np.add.reduceat(flags, self.bags.starts, dtype=int)


def faults(caption, claims, notes=""):
    """`claims` maps phrases of the caption to whether they hold, or to the numbers in their `{}`.

    Every sentence but a question needs a phrase, and every number outside a formula a measured value.
    The speaker's notes are mostly advice, so only their numbers must be checked.
    """
    text, found, phrases, measured = f"{caption} {notes}".replace("*", ""), [], [], []
    for phrase, value in claims.items():
        match = re.search(f"({_NUMBER})".join(map(re.escape, phrase.split("{}"))), text)
        if match is None:
            found.append(f"does not say: {phrase}")
            continue
        phrases.append(range(*match.span()))
        if match.groups():
            measured += [match.start(group + 1) for group in range(len(match.groups()))]
            values = np.ravel(value) if len(match.groups()) > 1 else [value]
            if not all(map(_agrees, match.groups(), values)) or len(values) != len(match.groups()):
                found.append(f"says “{match[0]}”, but the run gives {value}")
        elif value is not TOLD and not (isinstance(value, bool | np.bool_) and value):
            found.append(f"is not true: {phrase}")
    plain = re.sub(rf"\$.*?\$|{_YEAR}", lambda formula: "x" * len(formula[0]), text)
    found += [f"has an unmeasured {n[0]}" for n in re.finditer(_NUMBER, plain) if n.start() not in measured]
    for sentence in re.finditer(r"\S.*?(?:[.?](?=\s|$)|$)", plain[: len(caption.replace("*", ""))]):
        if sentence[0][-1] != "?" and not any(set(each) & set(range(*sentence.span())) for each in phrases):
            found.append(f"has no check of: {sentence[0]}")
    return found + ["has no check"] * all(value is TOLD for value in claims.values())


def _agrees(written, value):
    """To the digits that are written. Of several values, each must."""
    digits = written.rstrip("%")
    number, scale = float(_WORDS.get(digits.lower(), digits)), 100 if written[-1] == "%" else 1
    places = len(digits.partition(".")[2]) if digits[0].isdigit() else 9
    return np.size(value) > 0 and np.abs(np.multiply(value, scale) - number).max() <= 0.5001 * 10**-places
