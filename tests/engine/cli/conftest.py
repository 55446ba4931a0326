import pytest

from mimn_engine.cli import main


@pytest.fixture
def mimn(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run
