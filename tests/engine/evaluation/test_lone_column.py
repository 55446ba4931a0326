import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from mimn_engine import load, make_gaussian_bags
from mimn_engine.data.splits import stratified_folds
from mimn_engine.evaluation.lone_column import lone_column_notice

RNG = np.random.default_rng(0)
BAG = np.repeat(np.arange(120), 3)
LABEL = RNG.permutation(120) % 2
NOISE = pd.DataFrame(RNG.normal(size=(360, 4)).round(3)).add_prefix("f").assign(bag=BAG)
HALVES = [(np.arange(60), np.arange(60, 120))]


def opened(tmp_path, labels=LABEL, **columns):
    NOISE.assign(label=labels[BAG], **columns).to_csv(tmp_path / "a.csv", index=False)
    return load(tmp_path / "a.csv", roles=dict.fromkeys(columns, "feature"))


def figure_in(notice):
    return float(re.search(r"of ([\d.]+),", notice)[1])


def test_a_column_that_explains_the_score_is_named_with_its_held_out_auc(tmp_path):
    dose = (RNG.normal(size=120) - 2 * LABEL).round(2)
    data, auc = opened(tmp_path, dose=dose[BAG]), roc_auc_score(LABEL[60:], -dose[60:])
    notice = lone_column_notice(data, HALVES, auc + 0.02)
    assert "column 'dose'" in notice and figure_in(notice) == round(100 * auc)
    assert not lone_column_notice(data, HALVES, 0.5 + (auc - 0.5) / 0.85)


def test_a_category_counts_as_one_column(tmp_path):
    site = np.take(list("abcdefgh"), 2 * RNG.integers(4, size=120) + LABEL)
    data = opened(tmp_path, site=site[BAG])
    assert "column 'site'" in lone_column_notice(data, stratified_folds(LABEL, 5), 1.0)


def test_numbers_go_by_their_ranks(tmp_path):
    dose = RNG.random(120).round(3)
    effect = (np.exp(3 * dose) + RNG.normal(size=120)).round(3)
    notice = lone_column_notice(opened(tmp_path, effect, dose=dose[BAG]), HALVES, 0.95)
    assert figure_in(notice) == pytest.approx(spearmanr(dose[60:], effect[60:]).statistic, abs=0.005)


def test_noise_weak_scores_and_generated_data_get_no_sentence(tmp_path):
    assert not lone_column_notice(opened(tmp_path), stratified_folds(LABEL, 5), 0.8)
    assert not lone_column_notice(opened(tmp_path, copy=LABEL[BAG]), HALVES, 0.6)
    generated = make_gaussian_bags(n_bags=120)
    assert not lone_column_notice(generated, stratified_folds(generated.labels, 3), 1.0)
