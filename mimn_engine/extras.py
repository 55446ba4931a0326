"""The optional extras: whether one is there, and the command that adds it to this installation.

The project is on no package index, so no command may ask for it by name alone.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement

from mimn_engine.errors import MimnError

_PROJECT = "mimn-explorer"
# As in pyproject.toml, which is not installed.
EXTRAS = {
    "cells": ("anndata>=0.11,<1",),
    "cluster": ("distributed>=2024.8",),
    "pictures": ("torch>=2.6,<3", "transformers>=5,<6"),
    "slides": ("openslide-python>=1.4,<2", "openslide-bin>=4.0.0.6,<5"),
    "timm": ("torch>=2.6,<3", "transformers>=5,<6", "timm>=1.0.15,<2"),
    "solvers": ("cvxopt>=1.3.2,<2", "POT>=0.9.4,<0.10"),  # installed anyway, where they have wheels
    "text": ("torch>=2.6,<3", "transformers>=5,<6"),
}


def has_extra(extra: str) -> bool:
    """Whether an extra's packages are installed. None of them is imported."""
    try:
        return all(
            need.specifier.contains(metadata.version(need.name), prereleases=True)
            for need in map(Requirement, EXTRAS[extra])
        )
    except metadata.PackageNotFoundError:
        return False


def how_to_add(extra: str) -> str:
    """The end of a message, so that no full stop is copied with the command."""
    if getattr(sys, "frozen", False):
        return (
            f"The standalone app takes no extras. For the {extra} extra, install MIMN Explorer with Python."
        )
    return f"Add the {extra} extra with:  {' '.join(map(_quoted, install_command(extra)))}"


@contextmanager
def importing_solver(library: str, instead: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MimnError(
            f"This needs {library}, which is missing: on some computers it has to be compiled. {instead} "
            f"{how_to_add('solvers')}"
        ) from error


def install_command(extra: str) -> list[str]:
    """The command that adds an extra. It names only the packages if it can, as the clone may have gone."""
    home = Path(sys.prefix)
    if (home / "pipx_metadata.json").exists():
        return ["pipx", "inject", home.name, *EXTRAS[extra]]
    # uv builds a tool anew from what it is told, so the extras that are there must be named again.
    if (home / "uv-receipt.toml").exists() and (
        source := _source_with([each for each in EXTRAS if each == extra or has_extra(each)])
    ):
        return ["uv", "tool", "install", *source]
    source = _source_with([extra])
    wanted = source if "--editable" in source else EXTRAS[extra]
    python = re.sub(r"pythonw\.exe$", "python.exe", sys.executable)  # the window's has no console
    if find_spec("pip") is None:
        return ["uv", "pip", "install", "--python", python, *wanted]
    return [python, "-m", "pip", "install", *wanted]


def _source_with(extras: list[str]) -> list[str]:
    """An installer's words for where the project came from (PEP 610); none if that is unknown or gone."""
    try:
        origin = json.loads(metadata.distribution(_PROJECT).read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return []
    url, named = origin.get("url", ""), f"[{','.join(extras)}]"
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if not url.startswith("file:"):
        return [f"{_PROJECT}{named} @ {url}"] if url else []
    path, is_editable = url2pathname(urlsplit(url).path), origin.get("dir_info", {}).get("editable", False)
    return ["--editable"] * is_editable + [path + named] if Path(path).exists() else []


def _quoted(word: str) -> str:
    if os.name != "nt":
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w.:\\-]+", word) else f'"{word}"'
