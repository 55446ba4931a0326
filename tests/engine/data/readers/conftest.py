import pytest

from mimn_engine import load


@pytest.fixture
def loaded(tmp_path):
    def loaded(frame, name="table.csv", **options):
        frame.to_csv(tmp_path / name, index=False)
        return load(tmp_path / name, **options)

    return loaded
