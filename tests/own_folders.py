"""Keeps tests and scripts out of the user's cache, recovered work and preferences, on every system."""

from pathlib import Path


def own_folders(root):
    """The environment variables that put the app's folders below `root`, in child processes too."""
    names = {
        "XDG_CACHE_HOME": "cache",  # platformdirs reads these on Linux and macOS
        "XDG_CONFIG_HOME": "settings",
        "XDG_DATA_HOME": "share",
        "XDG_STATE_HOME": "state",
        "WIN_PD_OVERRIDE_APPDATA": "settings",  # and these on Windows
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": "cache",
    }
    return {variable: str(Path(root) / name) for variable, name in names.items()}
