"""A set-up as plain data: the form in which lessons and workspaces keep it."""

from dataclasses import dataclass, fields, replace
from typing import Any

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.source import Source
from mimn_engine.dissimilarity.metrics import METRIC
from mimn_engine.errors import MimnError
from mimn_engine.methods import find_method
from mimn_engine.parameters import check_settings, parameters_of
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.explore.state.shown import Look

TRAINING = ("no", "start", "play", "end")


@dataclass(frozen=True)
class Scene:
    data: DataChoice
    model: ModelChoice
    look: Look
    caption: str = ""
    training: str = "no"  # or the playback's mode
    controls: tuple[str, ...] | None = None  # the only settings on offer; None for all
    pinned: tuple[ModelChoice, ...] = ()

    def to_plain(self) -> dict[str, Any]:
        data = self.data
        return {
            "caption": self.caption,
            "source": data.source.location if data.source else None,
            "options": data.source.options if data.source else {},
            "drawing": data.drawing,
            "test_share": data.test_share,
            "seed": data.seed,
            "test_bags": data.test_bags,
            "method": self.model.method,
            "settings": self.model.settings,
            "look": {name: value for name, value in vars(self.look).items() if name != "truth_hidden"},
            "training": self.training,
            "controls": self.controls,
            "pinned": [choice.settings for choice in self.pinned],
        }

    @classmethod
    def from_plain(cls, plain: Any) -> "Scene":
        """Whatever is left out takes its default."""
        try:
            return cls._read(plain)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise MimnError(f"A saved scene is damaged ({error}). Restore the file from a copy.") from error

    @classmethod
    def _read(cls, plain: dict[str, Any]) -> "Scene":
        location, options, drawing = (
            plain.get("source", "gaussian"),
            dict(plain.get("options", {})),
            plain.get("drawing"),
        )
        if not isinstance(drawing if location is None else location, Dataset if location is None else str):
            raise TypeError("it has no data")
        if location in GENERATORS:
            check_settings(GENERATORS[location].parameters, options, location)
        split: dict[str, Any] = {name: plain[name] for name in ("test_share", "seed") if name in plain}
        check_settings(parameters_of(DataChoice), split, "the split")
        data = DataChoice(None if location is None else Source(location, options), drawing, **split)
        if plain.get("test_bags") is not None:
            data = replace(data, test_bags=tuple(map(int, plain["test_bags"])))
        if (training := plain.get("training", "no")) not in TRAINING:
            raise ValueError(f"training is {training!r}")
        controls = plain.get("controls")
        return cls(
            data,
            _model(plain.get("method", "mimn"), plain.get("settings", {})),
            _look(plain.get("look", {})),
            str(plain.get("caption", "")),
            training,
            None if controls is None else tuple(map(str, controls)),
            tuple(_model("mimn", settings) for settings in plain.get("pinned", ())),
        )


def _model(method: str, settings: dict[str, Any]) -> ModelChoice:
    check_settings(find_method(method).parameters, settings, method)
    return ModelChoice.of(method, **settings)


def _look(plain: dict[str, Any]) -> Look:
    look = Look(**plain)
    METRIC.check(look.metric)
    for field in fields(look):
        value = getattr(look, field.name)
        if not isinstance(value, field.type) or (isinstance(value, int) and value < 0):  # type: ignore[arg-type]
            raise ValueError(f"{field.name} is {value!r}")
    return look
