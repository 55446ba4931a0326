"""The system libraries that Qt's Linux wheels need but do not bring.

Left to itself, Qt aborts and blames xcb-cursor whichever library is missing. Run as a script, this module
prints the Debian packages to install; it needs only the standard library.
"""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path

# Each library with its package on Debian and Ubuntu.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11.so.6": "libx11-6",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
X11_LIBRARIES = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def missing_libraries_message() -> str | None:
    """What to install before Qt can start, or None. Call it before importing any of Qt's GUI modules."""
    missing = missing_libraries() if _qt_is_from_wheel() else {}
    if not missing:
        return None
    return (
        f"MIMN Explorer cannot start, because Qt needs these system libraries: {', '.join(missing)}.\n"
        "On Debian or Ubuntu, install them with:\n\n"
        f"    sudo apt-get install {' '.join(missing.values())}\n"
    )


def missing_libraries() -> dict[str, str]:
    if sys.platform != "linux":
        return {}
    platform = os.environ.get("QT_QPA_PLATFORM") or (
        "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    )
    needed = QT_LIBRARIES | (X11_LIBRARIES if platform.startswith("xcb") else {})
    return {library: package for library, package in needed.items() if not _loads(library)}


def _qt_is_from_wheel() -> bool:
    """A Qt from conda or from the distribution knows where its own libraries are."""
    spec = find_spec("PySide6")
    return bool(spec and spec.origin and (Path(spec.origin).parent / "Qt" / "lib").is_dir())


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    print(*missing_libraries().values())
