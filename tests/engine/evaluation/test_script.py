import numpy as np
import pytest

from mimn_engine import make_gaussian_bags, make_method, save_dataset
from mimn_engine.data.source import Source
from mimn_engine.data.splits import holdout_split
from mimn_engine.evaluation.script import python_script
from mimn_engine.methods import METHODS
from mimn_engine.numerics.scores import evaluate


def check_script(capsys, source, method, settings, test_indices=None):
    script = python_script(source, method, settings, 0.3, 5, test_indices)
    variables = {}
    exec(script, variables)
    data = source.open()
    test = holdout_split(data, 0.3, 5)[1] if test_indices is None else test_indices
    train = np.setdiff1d(np.arange(len(data.bags)), test)
    model = make_method(method, **settings).fit(data.bags[train], data.labels[train])
    np.testing.assert_array_equal(
        variables["model"].decision_function(data.bags), model.decision_function(data.bags)
    )
    scores = evaluate(data.subset(test), model.predict_all(data.bags[test]))
    held_out = capsys.readouterr().out.split("Held-out bags")[1]
    assert f" accuracy: {scores.accuracy:.3f}" in held_out
    assert f" auc: {scores.auc:.3f}" in held_out
    return script


@pytest.mark.parametrize("test_indices", [None, np.arange(0, 200, 3)])
def test_a_generator(capsys, test_indices):
    source = Source(
        "gaussian", {"rule": "rmimn", "spread": np.float64(0.9), "n_bags": 200, "random_state": 3}
    )
    settings = METHODS["mimn"].defaults | {"potential": "rmimn", "init": "random", "random_state": 2}
    script = check_script(capsys, source, "mimn", settings, test_indices)
    assert 'make_method("mimn", potential="rmimn", init="random", random_state=2)' in script
    assert max(map(len, script.splitlines())) <= 100


def test_a_file_with_an_awkward_name(capsys, tmp_path):
    path = tmp_path / "it's  a {file} ρ.csv"
    save_dataset(make_gaussian_bags(n_bags=30, spread=0.9), path)
    check_script(capsys, Source(str(path), {"positive_class": "negative"}), "mean-lda", {})
