"""What is remembered between launches: the theme, the last folder and the recent files."""

import json
from typing import Any

from PySide6.QtCore import QSettings

from mimn_engine.data.source import Source
from mimn_engine.user_folders import APP_ID, settings_folder

_VERSION = "v1"
_MOST_RECENT = 8


def _settings() -> QSettings:
    return QSettings(str(settings_folder() / f"{APP_ID}.ini"), QSettings.Format.IniFormat)


def recall(name: str) -> str:
    return str(_settings().value(f"{_VERSION}/{name}", ""))


def remember(name: str, value: str) -> None:
    _settings().setValue(f"{_VERSION}/{name}", value)


def recent_files() -> list[Source]:
    """Each with the options that it was last read with."""
    try:
        entries: Any = json.loads(recall("recent"))
        return [Source(str(location), dict(options)) for location, options in entries]
    except (TypeError, ValueError):
        return []


def remember_file(source: Source) -> None:
    files = [source, *(each for each in recent_files() if each.location != source.location)]
    remember("recent", json.dumps([(each.location, each.options) for each in files[:_MOST_RECENT]]))
