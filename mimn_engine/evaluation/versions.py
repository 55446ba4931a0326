"""What a result depends on besides its data and settings."""

import hashlib
import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGES = ("mimn-explorer", "numpy", "scipy", "scikit-learn", "cvxopt", "highspy", "POT")


@cache
def engine_checksum() -> str:
    """Of the engine's source, since a checkout changes between releases while its version stays."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


@cache
def versions() -> dict[str, str]:
    found = {name: _version_of(name) for name in _PACKAGES}
    return found | {"engine source": engine_checksum(), "Python": platform.python_version()}


def _version_of(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"
