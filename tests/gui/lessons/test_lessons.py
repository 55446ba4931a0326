"""Each lesson runs, shows the settings that it rests on, and says only what is true of its scenes."""

import pytest

from mimn_engine.data.generators import GENERATORS
from mimn_engine.parameters import parameters_of
from mimn_gui.explore.panels.hints import TOOLS
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.lessons.shipped import lesson_from, shipped_lessons
from mimn_gui.lessons.staging import fixed_settings
from tests.gui.lessons import course
from tests.gui.lessons.claims import TOLD, Played, faults
from tests.public_data import put_in_cache

LESSONS = {
    name.partition("-")[2].replace("-", "_"): lesson_from(plain).checked()
    for name, plain in shipped_lessons().items()
}


@pytest.mark.parametrize("name", LESSONS)
def test_every_claim_of_a_caption_holds_on_its_scene(name):
    for benchmark in filter(None, (scene.missing_benchmark for scene in LESSONS[name].scenes)):
        put_in_cache(benchmark)
    scenes = [Played(scene) for scene in LESSONS[name].scenes]
    checks = zip(scenes, getattr(course, name)(*scenes), strict=True)
    found = [
        f"Scene {number} {fault}"
        for number, (played, claims) in enumerate(checks, 1)
        for fault in [*faults(played.scene.caption, claims, played.scene.notes), *played.unmet_wishes()]
    ]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"gets {}": 0.96}, "says “gets 0.62”, but the run gives 0.96"),
        ({"gets {}": None, "gets 0.62": True}, "has an unmeasured 0.62"),
        ({"on {} bags": None}, "has an unmeasured nine"),
        ({"It fails": None}, "has no check of: It fails."),
        ({"It fails": False}, "is not true: It fails"),
        ({"It fails": 0.3}, "is not true: It fails"),
        ({"It works": True}, "does not say: It works"),
        ({"gets {}": None, "on {} bags": None, "It fails": TOLD}, "has no check"),
    ],
)
def test_a_false_or_unchecked_claim_is_found(change, fault):
    caption = "It gets **0.62** on nine bags. It fails. Why?"
    claims = {"gets {}": 0.624, "on {} bags": [9, 9], "It fails": True}
    assert not faults(caption, claims)
    assert fault in faults(
        caption, {key: each for key, each in (claims | change).items() if each is not None}
    )


def test_no_scene_needs_a_file():
    assert not any(scene.data.source.is_path for lesson in LESSONS.values() for scene in lesson.scenes)


def unusual(parameters, values):
    """Those that differ from their defaults, each with its value as the window writes it."""
    return [
        (each, each.in_words(value))
        for name, each in parameters.items()
        if each.applies(values) and (value := values[name]) != each.default
    ]


@pytest.mark.parametrize("name", LESSONS)
def test_every_setting_that_is_not_the_default_is_on_show(name):
    for scene in LESSONS[name].scenes:
        models, chosen = scene.models * (scene.training != "no"), scene.models[scene.chosen]
        line = fixed_settings(scene.data, models, chosen, scene.controls).replace("\N{NO-BREAK SPACE}", " ")
        of_data, options = parameters_of(DataChoice), scene.data.source.options | vars(scene.data)
        if generator := GENERATORS.get(scene.data.source.location):
            of_data, options = generator.parameters | of_data, generator.defaults | options
        assert set(scene.controls) <= {"tools", "marks", "method", *TOOLS, *of_data, *chosen.settings}
        for each, value in unusual(of_data, options):
            assert each.name in scene.controls or f"{each.label} = {value}" in line
        for model in models:
            title = model.title(models, briefly=True).lower() * (len(models) > 1)
            for each, value in unusual(model.abilities.parameters, model.settings):
                in_form = each.name in scene.controls and model is chosen
                assert in_form or f"{each.label} = {value}" in line or value.lower() in title


def test_the_window_gives_a_lesson_with_its_settings_and_only_its_controls(app):
    lesson, bar, lines = LESSONS["contamination"], app.window.lesson_bar, []
    app.choose(app.transport.speed, "inf")
    app.menu(f"{list(LESSONS).index('contamination') + 1}  {lesson.title}")
    for scene in lesson.scenes:
        assert bar.caption.text() == scene.caption and not app.window.banner.text()
        assert (app.shown.frame is None) == (scene.training == "no") and app.panes.choices == scene.models
        forms = (app.data_panel.form, app.model_panel.form)
        offered = {name for form in forms for name, field in form.fields.items() if field.isVisible()}
        assert offered == set(scene.controls) and not bar.settings.isVisible()
        app.click(bar.reveal_settings)
        assert bar.settings.isVisible()
        lines.append(bar.settings.text().replace("\N{NO-BREAK SPACE}", " "))
        app.menu("Next Scene")
    data = "Gaussian bags: Rule = At least a ratio, Spread = 0.35"
    assert lines[:3] == [
        data.replace("Spread", "Bags = 30, Spread"),
        f"{data}  ·  Markov network: Kernel = Linear",
        f"{data}  ·  Markov network: Potential = RMIMN, Kernel = Linear",
    ]
    app.menu("Leave Lesson")
    assert app.data_panel.source.isVisible() and not bar.isVisible()


def test_a_student_meets_the_goal_of_the_lesson_on_marks_by_answering(app):
    lessons, lesson = app.window.lessons, LESSONS["wrong_reason"]
    lessons.start(lesson, 2)
    app.settle()
    assert app.shown.marks_learned == 5 and not app.stage.mark.isVisible()
    assert not app.window.menus.actions["Clear Marks"].isEnabled()
    app.menu("Next Scene")
    assert not (app.shown.marks or lessons.standing.met)
    assert not app.window.menus.actions["Use the True Labels as Marks"].isEnabled()
    app.click((bar := app.stage.mark_bar).ask)
    for _ in range(8):
        app.click(bar.yes if app.dataset.truth[app.explorer.asking.row] else bar.no)
    assert lessons.standing.met
