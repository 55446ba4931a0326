import csv
import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from mimn_engine import MimnError, compare, make_gaussian_bags
from mimn_engine.cli import main
from mimn_engine.evaluation.rank_diagram import RankDiagram
from mimn_engine.evaluation.ranks import Ranking

FAILING = "mimn:optimizer=svm,potential=gmimn"
METHODS = {"$LDA$": "mean-lda", "Near": "nearest-bags", "Extremes": "extremes-lda"}


def random_ranking(seed):
    """With ties, and with anything from no trend among the methods to a strong one."""
    rng = np.random.default_rng(seed)
    sets, methods = rng.integers(3, 25), rng.integers(3, 10)
    merits = np.round(2 * rng.normal(size=(sets, methods)) + rng.uniform(0, 2) * rng.permutation(methods))
    return merits, Ranking.of(list(map(str, range(methods))), merits)


@pytest.fixture(scope="module")
def sets():
    return {f"set {k}": make_gaussian_bags(n_bags=24, spread=1, random_state=k) for k in range(4)}


@pytest.fixture(scope="module")
def result(sets):
    return compare(sets, {"Broken": FAILING} | METHODS, folds=2)


def test_ranks_and_friedmans_test_agree_with_scipy():
    for merits, ranking in map(random_ranking, range(60)):
        np.testing.assert_allclose(ranking.mean_ranks, stats.rankdata(-merits, axis=1).mean(axis=0))
        assert ranking.p_value == pytest.approx(stats.friedmanchisquare(*merits.T).pvalue)


def test_the_pairs_agree_with_scikit_posthocs():
    """Version 0.20.0 gave these, from `posthoc_siegel_friedman(merits, p_adjust="holm")`."""
    merits, ranking = random_ranking(19)
    expected = [
        0.896093,
        0.0553825,
        0.896093,
        0.0311393,
        0.376274,
        0.259849,
        0.283734,
        0.00197866,
        0.896093,
        0.000863767,
    ]
    np.testing.assert_allclose(
        ranking.pair_p_values[np.triu_indices(merits.shape[1], 1)], expected, rtol=1e-5
    )


def test_a_bar_joins_two_methods_just_where_the_tests_find_no_difference():
    outcomes = set()
    for _, ranking in map(random_ranking, range(200)):
        diagram, ranks = RankDiagram(ranking), ranking.mean_ranks
        spans = ranking.level_spans()
        assert not any(a[0] <= b[0] and b[1] <= a[1] for a, b in combinations(spans, 2))
        assert len(diagram.bars) == len(spans)
        assert [diagram.leaders[method][0][0] for method in range(len(ranks))] == ranks.tolist()
        for a, b in combinations(range(len(ranks)), 2):
            differ = ranking.p_value < 0.05 and ranking.pair_p_values[a, b] < 0.05
            assert differ != any(low <= ranks[a] <= high and low <= ranks[b] <= high for low, high in spans)
            outcomes.add((ranking.p_value < 0.05, bool(differ)))
    assert len(outcomes) == 3


@pytest.mark.parametrize("shape", [(3, 3), (4, 4), (6, 3), (10, 8)])
def test_equal_methods_are_seldom_told_apart(shape):
    rng = np.random.default_rng(0)
    rankings = (Ranking.of("abcdefgh"[: shape[1]], rng.random(shape)) for _ in range(1000))
    assert np.mean(["apart differ" in each.verdict for each in rankings]) < 0.06


def test_methods_that_always_tie_show_no_difference():
    ranking = Ranking.of("abc", np.ones((5, 3)))
    assert (ranking.p_value, ranking.level_spans()) == (1, [(2, 2)]) and "no difference" in ranking.verdict


@pytest.mark.parametrize(("measure", "sign"), [("auc", -1), ("fit_time", 1)])
def test_the_table_ranks_in_its_measures_direction_and_leaves_out_a_failed_row(result, measure, sign):
    table = result.table(measure)
    means = np.array([[cell.estimate(measure).mean for cell in row] for row in result.rows[1:]])
    expected = stats.rankdata(sign * means.round(12), axis=0).mean(axis=1)
    assert table.header[-1] == "Mean rank" and table.ranking.names == list(METHODS)
    assert [row[-1].text for row in table.rows] == ["", *(f"{rank:.2f}" for rank in expected)]
    assert table.rows[1 + expected.argmin()][-1].best
    assert "Friedman's test of 3 methods on 4 data sets" in table.caption


def test_a_data_set_without_the_measure_is_left_out(sets):
    blind = sets | {"set 0": replace(sets["set 0"], truth=None)}
    table = compare(blind, ["simple-mil", "apr", "miles"], folds=2).table("instance_f1")
    assert table.ranking.n_sets == 3


def test_there_are_no_ranks_of_an_unfinished_run_or_of_a_sets_labels(result, tmp_path):
    unfinished = result.copy()
    unfinished[1, 0].folds[0] = None
    with pytest.raises(MimnError, match="once every fold has run"):
        unfinished.export_ranks(tmp_path / "ranks.csv")
    birds = compare(make_gaussian_bags(n_bags=30, target="labels"), METHODS, folds=2).table(per_label=True)
    assert birds.ranking is None and "Mean rank" not in birds.header


def test_the_files_hold_the_ranks_and_keep_names_as_text(result, tmp_path):
    ranking = result.table("auc").ranking
    result.export_ranks(tmp_path / "ranks.csv", "auc")
    with (tmp_path / "ranks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["method"]: row for row in csv.DictReader(file)}
    assert [float(rows[name]["mean_rank"]) for name in METHODS] == ranking.mean_ranks.tolist()
    assert float(rows["Near"]["holm_p against Extremes"]) == pytest.approx(ranking.pair_p_values[1, 2])
    result.export_ranks(tmp_path / "ranks.svg", "auc")
    assert f"$LDA$ ({ranking.mean_ranks[0]:.2f})" in (tmp_path / "ranks.svg").read_text(encoding="utf-8")


def test_the_command_gives_them_or_refuses_before_it_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    flags = ["--n-bags", "20", "--folds", "2", "--jobs", "1", "--ranks", "ranks.pdf"]
    flags += [word for method in METHODS.values() for word in ("-m", method)]
    assert main(["compare", "gaussian", "ink", *flags]) == 1
    printed = capsys.readouterr()
    assert "at least 3 methods and 3 data sets" in printed.err and not printed.out
    assert main(["compare", "gaussian", "ink", "spices", "--json", *flags]) == 0
    assert sum(row["mean_rank"] for row in json.loads(capsys.readouterr().out)["ranks"]) == pytest.approx(6)
    assert Path("ranks.pdf").read_bytes().startswith(b"%PDF")
