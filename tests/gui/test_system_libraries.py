import subprocess
import sys

import pytest

from mimn_gui import system_libraries

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux wheels need system libraries")


@pytest.fixture
def lacking(monkeypatch):
    absent = {"libxcb-icccm.so.4", "libxcb-keysyms.so.1"}
    monkeypatch.setattr(system_libraries, "_loads", lambda library: library not in absent)
    monkeypatch.delenv("QT_QPA_PLATFORM", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)


def test_the_message_names_what_is_missing(lacking):
    message = system_libraries.missing_libraries_message()
    assert "libxcb-icccm.so.4, libxcb-keysyms.so.1" in message
    assert "sudo apt-get install libxcb-icccm4 libxcb-keysyms1\n" in message


@pytest.mark.parametrize("setting", [("QT_QPA_PLATFORM", "offscreen"), ("WAYLAND_DISPLAY", "wayland-0")])
def test_other_platforms_need_no_xcb(lacking, monkeypatch, setting):
    monkeypatch.setenv(*setting)
    assert system_libraries.missing_libraries_message() is None


def test_libraries_are_really_looked_for(monkeypatch):
    monkeypatch.setitem(system_libraries.QT_LIBRARIES, "libnowhere.so.9", "libnowhere9")
    assert system_libraries.missing_libraries() == {"libnowhere.so.9": "libnowhere9"}


def test_the_check_imports_no_qt():
    code = "import sys, mimn_gui.system_libraries as s; s.missing_libraries_message(); print(*sys.modules)"
    assert b"PySide6" not in subprocess.check_output([sys.executable, "-c", code])
