"""Where the app keeps files of its own."""

from pathlib import Path

import platformdirs

APP_ID = "mimn-explorer"


def cache_folder() -> Path:
    """The folder of what can be downloaded or computed again."""
    return platformdirs.user_cache_path(APP_ID, appauthor=False)


def state_folder() -> Path:
    """For what cannot, and so must outlive a clearing of caches."""
    return platformdirs.user_state_path(APP_ID, appauthor=False)


def settings_folder() -> Path:
    """The folder of the user's preferences."""
    return platformdirs.user_config_path(APP_ID, appauthor=False, roaming=True)
