import json

import pytest

from mimn_engine import compare, make_gaussian_bags, tune
from mimn_engine.cli import main
from mimn_engine.evaluation import journal

SMALL = ["gaussian", "--n-bags", "30", "--spread", "0.8", "--jobs", "1"]
COMPARE = ["compare", "gaussian", "--n-bags", "30", "--jobs", "1", "--folds", "3", "-m", "mean-lda"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_cv_agrees_with_python_and_writes_its_files(capsys, tmp_path):
    words = ["--method", "nearest-bags", "--tune", "n-neighbors=1,5", "--plot", "k.svg", "--out", "k.csv"]
    assert main(["cv", *SMALL, *words, "--json"]) == 0
    expected = tune(make_gaussian_bags(n_bags=30, spread=0.8), "nearest-bags", {"n_neighbors": [1, 5]})
    printed = json.loads(capsys.readouterr().out)
    assert printed["best_settings"] == expected.best_settings
    assert [trial["auc"] for trial in printed["trials"]] == [t.estimate("auc").mean for t in expected.trials]
    assert (
        "Neighbours" in (tmp_path / "k.svg").read_text() and (tmp_path / "k.csv").read_text().count("\n") == 3
    )


def test_cv_does_not_tune_what_a_flag_fixes(capsys):
    assert main(["cv", *SMALL, "--C", "1", "--max-iter", "5", "--fold", "2"]) == 0
    printed = capsys.readouterr().out
    assert "fold 2 of 5" in printed and "Held out" in printed and "Best" not in printed


def test_compare_agrees_with_python_and_can_be_rerun(capsys):
    assert main([*COMPARE, "-m", "nearest-bags", "--out", "run.json"]) == 0
    printed = capsys.readouterr().out
    assert printed == f"{compare(make_gaussian_bags(n_bags=30), ['mean-lda', 'nearest-bags'], folds=3)}\n"
    assert not list(journal.default_folder().iterdir())
    assert main(["compare", "--rerun", "run.json", "--jobs", "1"]) == 0
    assert capsys.readouterr().out == printed


def test_an_interrupted_comparison_shows_what_it_has_and_resumes_unasked(capsys, monkeypatch, tmp_path):
    add = journal.Journal.add

    def interrupt(self, cell, split, result):
        add(self, cell, split, result)
        if split == 1:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(journal.Journal, "add", interrupt)
        assert main([*COMPARE, "--out", "table.md"]) == 130
    assert "(2/3)" in capsys.readouterr().out and not (tmp_path / "table.md").exists()
    assert main(COMPARE) == 0
    assert "Resuming with 2 finished folds" in capsys.readouterr().err


def test_a_preset_takes_the_users_word_for_a_file(capsys):
    words = ["--preset", "thesis-7", "--rows", "MI-Kernel", "--as", "fox=gaussian", "--repeats", "2"]
    assert main(["compare", *words, "--jobs", "1"]) == 0
    assert "(60.3)" in capsys.readouterr().out


def test_a_failed_cell_sets_the_exit_status_but_the_table_is_written(capsys, tmp_path):
    assert main([*COMPARE, "-m", "mimn:optimizer=svm,potential=gmimn", "--out", "table.tex"]) == 1
    assert "Failed:" in capsys.readouterr().out and (tmp_path / "table.tex").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compare"], "There is no data"),
        (["compare", "--preset", "thesis-9"], "The presets are"),
        (["compare", "--preset", "slides", "--rows", "zebra"], "matches none"),
        ([*COMPARE, "--out", "table.doc"], "End it in"),
        ([*COMPARE, "--baseline", "miles"], "does not name one method"),
        ([*COMPARE, "--protocol", "holdout"], "--folds has no effect"),
        ([*COMPARE, "--inner-folds", "3"], "No method is tuned"),
        ([*COMPARE, "--rerun", "run.json"], "Leave those out"),
        (["cv", *SMALL, "--folds", "20"], "15 folds or fewer"),
        (["cv", *SMALL, "--no-tune", "--plot", "a.png"], "nothing to plot"),
    ],
)
def test_mistakes_are_explained(words, message, capsys):
    assert main(words) == 1
    assert message in capsys.readouterr().err
