"""For the tests and the packages' doctests alike. Importing `tests` keeps both offline."""

import os

import pytest

from tests.optional import NEED_TORCH
from tests.own_folders import own_folders

# Looking for doctests imports every module.
collect_ignore = [f"{module.replace('.', '/')}.py" for module in NEED_TORCH]


@pytest.fixture(scope="session", autouse=True)
def folders_of_shared_fixtures(tmp_path_factory):
    os.environ.update(own_folders(tmp_path_factory.mktemp("home")))


@pytest.fixture(autouse=True)
def folders_of_this_test(tmp_path, monkeypatch):
    for variable, folder in own_folders(tmp_path).items():
        monkeypatch.setenv(variable, folder)
