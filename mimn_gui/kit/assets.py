"""Files that are installed with the package."""

from importlib.resources import files
from pathlib import Path


def asset(name: str) -> Path:
    return Path(str(files("mimn_assets"))) / name
