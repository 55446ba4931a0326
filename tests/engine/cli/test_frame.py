import argparse
import errno
import json
import os
import subprocess
import sys
from typing import Annotated

import numpy as np
import pytest

from mimn_engine.cli import COMMANDS, inputs, main
from mimn_engine.cli.output import print_json
from mimn_engine.data.generators import GENERATORS, Generator
from mimn_engine.methods import METHODS
from mimn_engine.parameters import Real

COMMAND = [sys.executable, "-m", "mimn_engine"]


def printed_on_exit(capsys, argv, status):
    with pytest.raises(SystemExit) as leaving:
        main(argv)
    assert leaving.value.code == status
    return "".join(capsys.readouterr())


def test_help_needs_no_numpy():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True)
    assert all(name.encode() in done.stdout for name in COMMANDS)
    assert b"mimn_engine.cli" in done.stderr
    assert b"numpy" not in done.stderr


def test_every_command_has_help(capsys):
    for name in COMMANDS:
        assert "--json" in printed_on_exit(capsys, [name, "--help"], 0)


@pytest.mark.parametrize("method", METHODS)
def test_every_setting_has_a_flag(capsys, method):
    text = printed_on_exit(capsys, ["run", *GENERATORS, "--method", method, "--help"], 0)
    for owner in (METHODS[method], *GENERATORS.values()):
        for name in owner.parameters.keys() - {"random_state"}:
            assert f"-{name.replace('_', '-')} " in text


def test_a_name_that_data_and_method_share_must_say_which(monkeypatch, capsys):
    def make(rho: Annotated[float, Real("Density", "Of the points.")] = 1.0): ...

    monkeypatch.setitem(GENERATORS, "dense", Generator("Dense", make))
    argv = ["dense", "--potential", "rmimn", "--data-rho", "7", "--method-rho", "0.2"]
    parser = argparse.ArgumentParser()
    inputs.add_inputs(parser, argv, method=True)
    args = parser.parse_args(argv)
    _, settings = inputs.chosen_method(args, GENERATORS["gaussian"].make(n_bags=2))
    assert (inputs.sources_of(args)[0].options["rho"], settings["rho"]) == (7, 0.2)
    assert "--data-rho or --method-rho?" in printed_on_exit(capsys, ["run", "dense", "--rho", "1"], 2)


def test_a_misspelt_flag_is_named(capsys):
    assert "Did you mean --n-bags?" in printed_on_exit(capsys, ["info", "--nbags", "4", "gaussian"], 2)
    assert "at least 0" in printed_on_exit(capsys, ["info", "gaussian", "--seed", "-1"], 2)


def test_json_is_strict(capsys):
    print_json({"a": np.array([1, np.nan]), "b": (np.int8(2), float("inf")), "c": "ρ"})
    assert json.loads(capsys.readouterr().out.encode("ascii")) == {"a": [1, None], "b": [2, None], "c": "ρ"}


def test_redirected_output_is_utf_8_whatever_the_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*COMMAND, "run", "--help"], capture_output=True, env=environment)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "ρ" in done.stdout.decode("utf-8")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "info", "gaussian"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("system", "error", "status"),
    [
        ("win32", OSError(errno.EINVAL, "Invalid argument"), 141),
        ("win32", BrokenPipeError(), 141),
        ("win32", OSError(errno.EINVAL, "Invalid argument", "what?.csv"), 1),
        ("win32", OSError(errno.ENOSPC, "No space left on device"), 1),
        ("linux", OSError(errno.EINVAL, "Invalid argument"), 1),
    ],
)
def test_a_closed_pipe_is_told_from_other_failures(monkeypatch, capsys, system, error, status):
    def fail(_):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr("mimn_engine.cli._dispatch", fail)
        patch.setattr(sys, "platform", system)
        assert main([]) == status
    assert ("mimn: error" in capsys.readouterr().err) == (status == 1)


def test_ctrl_c_saves_nothing(monkeypatch, capsys, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("mimn_engine.base.shared.report", interrupt)
    assert main(["train", "gaussian", "-o", str(tmp_path / "m.mimn")]) == 130
    assert capsys.readouterr().err == "mimn: interrupted\n"
    assert not list(tmp_path.iterdir())
