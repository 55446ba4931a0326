"""A scene put into the window's state, and read from it. Lessons, the editor and hand-outs all use these."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.summary import counted
from mimn_engine.parameters import Parameter, parameters_of
from mimn_gui.explore.state.data import Data, DataChoice
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.lessons.scene import Scene

CARRIED_BYTES = 50_000_000


def stage(explorer: Explorer, scene: Scene) -> None:
    """Put a scene's models and look into the state, once its data has opened."""
    explorer.reset()
    explorer.marking.restore(scene.marks)
    explorer.panes.arrange(scene.models, scene.chosen)
    if scene.training != "no":
        explorer.panes.train(scene.training)
    explorer.look.restore(scene.look)
    if scene.pinned:
        explorer.pins.train(list(scene.pinned))
    explorer.sweep.choose(scene.sweep)
    for run in filter(None, (model.run for model in explorer.models)):
        run.known_unsaved = False  # the scene can give it again


def scene_of(explorer: Explorer) -> Scene:
    """The window as it stands, with no caption or goal, and all controls on offer."""
    trained_here = any(each.current_run and not each.current_run.applied for each in explorer.models)
    first, *others = explorer.panes.choices
    training: Literal["no", "start", "end"] = (
        "no" if not trained_here else "end" if explorer.playback.at_end else "start"
    )
    return Scene(
        explorer.data.current.full_choice,
        first,
        explorer.look.current,
        training=training,
        pinned=tuple(pin.choice for pin in explorer.pins.pins),
        others=tuple(others),
        chosen=explorer.models.index(explorer.model),
        sweep=explorer.sweep.choice,
        marks=explorer.data.book.for_saving(explorer.data.current),
    )


def recorded(explorer: Explorer) -> Scene:
    """The state as a lesson's scene, with a copy of a file's bags unless they are too many."""
    data, source = explorer.data.current, explorer.data.current.choice.source
    dataset = data.original
    n_bytes = dataset.bags.instances.nbytes + (dataset.appearance.n_bytes if dataset.appearance else 0)
    small = source and source.is_path and n_bytes <= CARRIED_BYTES
    return replace(scene_of(explorer), checksum=data.checksum, carried=dataset if small else None)


def has_its_data(scene: Scene, data: Data) -> bool:
    return scene.checksum in ("", data.checksum)


def in_words(explorer: Explorer, offered: Collection[str] | None) -> tuple[str, ...]:
    """A line for the data and one for each model, with the settings that are on offer or not the default."""
    data, source = explorer.data.current, explorer.data.current.choice.source
    words = [data.choice.title, f"{len(data.dataset.bags):,} bags"]
    if source and (generator := GENERATORS.get(source.location)):
        options = {"n_bags": generator.defaults.get("n_bags")}  # which is said already
        words = [
            generator.title,
            words[1],
            *_settings(
                generator.parameters,
                generator.defaults | source.options | options,
                set(offered or ()) - {"n_bags"},
            ),
        ]
    held_out = f"{len(data.parts['test'].bags):,} held out"
    lines = [[*words, f"seed {data.choice.seed}" if explorer.has_sealed_bags else held_out]]
    for model in explorer.models:
        method, frame = model.choice.abilities, model.shown.frame
        lines.append([method.title, *_settings(method.parameters, model.choice.settings, offered or ())])
        if count := model.shown.marks_learned:
            lines[-1].append(counted(count, "mark"))
        if frame and frame.request.line:
            lines[-1].append("boundary dragged by hand")
        elif frame and frame.request.index < len(frame.request.run.steps) - 1:
            lines[-1].append(f"at step {frame.request.index}")
        if explorer.panes.several and model is explorer.model:
            lines[-1].append("the chosen pane")
    return tuple(" · ".join(line) for line in lines)


def fixed_settings(
    choice: DataChoice, models: Sequence[ModelChoice], chosen: ModelChoice, offered: Collection[str]
) -> str:
    """Every setting that is not the default, and that neither a control on offer nor a pane's title shows."""
    source = choice.source
    generator = GENERATORS.get(source.location) if source else None
    parameters, values = parameters_of(DataChoice), vars(choice)
    if source and generator:
        parameters, values = generator.parameters | parameters, generator.defaults | source.options | values
    title = generator.title if generator else choice.title
    parts = {title: _changed(parameters, values, offered)}
    for model in models:
        method, alike = model.abilities, [each.settings for each in models if each.method == model.method]
        in_titles = {
            name
            for name, parameter in method.parameters.items()
            if any(other[name] != model.settings[name] for other in alike if parameter.applies(other))
        }
        in_form = offered if model.method == chosen.method else ()
        if (changed := _changed(method.parameters, model.settings, {*in_titles, *in_form})) or not models[1:]:
            parts[method.title] = parts.get(method.title, {}) | changed
    return "  ·  ".join(
        f"{name}: {', '.join(each.values())}" if each else name for name, each in parts.items()
    )


def _changed(
    parameters: Mapping[str, Parameter], values: dict[str, Any], shown: Collection[str]
) -> dict[str, str]:
    return {
        name: f"{each.label} = {each.in_words(values[name])}".replace(" ", "\N{NO-BREAK SPACE}")
        for name, each in parameters.items()
        if each.applies(values) and name not in shown and values[name] != each.default
    }


def _settings(
    parameters: Mapping[str, Parameter], values: dict[str, Any], offered: Collection[str]
) -> list[str]:
    return [
        f"{each.label}: {each.in_words(values[name])}"
        for name, each in parameters.items()
        if each.applies(values) and (each.headline or name in offered or values[name] != each.default)
    ]
