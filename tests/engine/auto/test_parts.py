import numpy as np
from scipy.spatial.distance import cdist

from mimn_engine.auto import sampling
from mimn_engine.auto.kernel_bank import KernelBank
from mimn_engine.auto.members import KERNEL_MEMBERS
from mimn_engine.data.bags import Bags, as_bags
from mimn_engine.data.splits import stratified_folds
from mimn_engine.numerics.kernel_ridge import fit_ridge


def test_held_out_scores_equal_fitting_again_without_each_fold():
    points, labels = np.random.default_rng(0).standard_normal((30, 3)), np.arange(30) % 3
    kernel, folds = np.exp(-cdist(points, points)), stratified_folds(labels, 5)
    model, held_out = fit_ridge(kernel, np.eye(3)[labels], 0.1, folds)
    full, targets = kernel / (1 - kernel.mean()) + 10, np.eye(3)[labels]

    def refitted(train, test):
        return full[np.ix_(test, train)] @ np.linalg.solve(
            full[np.ix_(train, train)] + 0.1 * np.eye(len(train)), targets[train]
        )

    for train, test in folds:
        np.testing.assert_allclose(held_out[test], refitted(train, test), atol=1e-10)
    np.testing.assert_allclose(model.scores(kernel), refitted(range(30), np.arange(30)), atol=1e-10)


def test_training_bags_get_the_same_kernels_when_they_come_back_as_new_bags():
    rng = np.random.default_rng(1)
    bags = as_bags([rng.standard_normal((size, 3)) + 1e5 for size in rng.integers(1, 9, 40)])
    bank = KernelBank(bags, rng)
    training, again = dict(bank.kernels(None, KERNEL_MEMBERS)), dict(bank.kernels(bags[5:9], KERNEL_MEMBERS))
    assert training.keys() == KERNEL_MEMBERS.keys()
    for name, kernel in training.items():
        np.testing.assert_allclose(again[name], kernel[5:9], atol=1e-4, err_msg=name)
        assert np.linalg.eigvalsh(kernel)[0] > -1e-4


def test_thinning_keeps_small_bags_and_ignores_the_order_of_instances():
    rng = np.random.default_rng(2)
    large, small, direction = rng.random((50, 2)), rng.random((3, 2)), np.array([1.0, 2.0])
    first, second = (sampling.thinned(as_bags([bag, small]), 8, direction) for bag in (large, large[::-1]))
    assert first.sizes.tolist() == [8, 3] and (first.instances == second.instances).all()
    assert (first[1] == small).all()


def test_the_limit_on_instances_cuts_only_as_far_as_the_budget_needs(monkeypatch):
    monkeypatch.setattr(sampling, "_INSTANCE_WORK", 100**2 * 301)
    limits = [
        sampling.instances_per_bag(Bags.from_sizes(np.zeros((sum(sizes), 1)), sizes))
        for sizes in ([10, 10, 500, 900], [10, 20, 30], [50] * 50)
    ]
    assert limits[0] == 40 and limits[1] >= 30 and limits[2] == 8
