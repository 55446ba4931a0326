import os

import pytest

# Before Qt and NumPy load. Tests run in parallel, so each keeps to one BLAS thread.
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def as_without_an_encoder(monkeypatch):
    """So that pictures and text are read alike wherever the tests run. Those of encoders undo this."""
    monkeypatch.setattr("mimn_engine.data.readers.encoders.choice.has_extra", lambda extra: False)


@pytest.fixture
def mirror(monkeypatch):
    from tests.mirror import Mirror

    yield (server := Mirror(monkeypatch))
    server.close()


@pytest.fixture
def network(monkeypatch, tmp_path):
    from tests.encoders import StandIn

    return StandIn(monkeypatch, tmp_path / "hub")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test that comes to need cvxopt or POT is skipped on the computers that go without."""
    try:
        return (yield)
    except Exception as error:
        missing = error.__cause__ or error
        if isinstance(missing, ModuleNotFoundError) and str(missing.name).split(".")[0] in ("cvxopt", "ot"):
            pytest.skip(str(missing))
        raise
