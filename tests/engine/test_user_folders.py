"""No test may touch the user's own folders, on any system."""

import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest
from platformdirs.macos import MacOS
from platformdirs.windows import Windows

from mimn_engine.user_folders import cache_folder, settings_folder, state_folder
from tests.own_folders import own_folders

FOLDERS = (cache_folder, settings_folder, state_folder)


def test_a_child_process_has_the_tests_own_folders(tmp_path):
    script = "from mimn_engine.user_folders import *\n" + "\n".join(f"print({f.__name__}())" for f in FOLDERS)
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert list(map(Path, printed)) == [folder() for folder in FOLDERS]
    assert all(folder().is_relative_to(tmp_path) for folder in FOLDERS)


@pytest.mark.parametrize(("system", "root"), [(MacOS, "/elsewhere"), (Windows, "C:/elsewhere")])
def test_the_folders_move_on_other_systems_too(system, root, monkeypatch):
    if system is MacOS and sys.platform == "win32":
        pytest.skip("macOS's paths are not absolute here")
    monkeypatch.setattr(platformdirs, "PlatformDirs", system)
    for variable, folder in own_folders(root).items():
        monkeypatch.setenv(variable, folder)
    assert all(folder().is_relative_to(root) for folder in FOLDERS)
    assert (cache_folder().name == "Cache") == (system is Windows)
