"""Every kind of lazy matrix against the array that it stands for."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, random_array

from mimn_engine import Bags, Dataset, MimnError, make_method
from mimn_engine.data import lazy_matrix, matrices, memory
from mimn_engine.data.lazy_matrix import LazyMatrix, Selection
from mimn_engine.data.packed_matrix import PackedMatrix
from mimn_engine.data.store import spilled
from mimn_engine.numerics import chunks, scaled_view
from mimn_engine.numerics.scaled_view import ScaledView, weighted_rows
from mimn_engine.numerics.scaling import Scaling
from mimn_engine.saving.documents import read_document, write_document
from tests.beyond_memory import shrink_memory

HALVES = np.random.default_rng(0).normal(1, 2, (300, 5)).astype(np.float16)
SINGLES = HALVES.astype(np.float32)
RUNS, SCATTERED = np.r_[200:290, 3:70, 100:101, 130:180], np.random.default_rng(1).integers(300, size=170)
SCALING = Scaling(np.arange(5.0), np.linspace(0.5, 2, 5), np.tile([[-3.0], [5.0]], 5))
KINDS = {
    "halves": lambda: (PackedMatrix(HALVES), SINGLES),
    "on disk": lambda: (spilled(SINGLES.shape, SINGLES.dtype, np.array_split(SINGLES, 7)), SINGLES),
    "runs of an array": lambda: (Selection(SINGLES, RUNS), SINGLES[RUNS]),
    "runs of halves": lambda: (PackedMatrix(HALVES).subset(RUNS), SINGLES[RUNS]),
    "scattered": lambda: (PackedMatrix(HALVES).subset(SCATTERED), SINGLES[SCATTERED]),
    "twice chosen": lambda: (
        Selection(SINGLES, RUNS).subset(np.r_[80:200, :30]),
        SINGLES[RUNS][np.r_[80:200, :30]],
    ),
    "scaled": lambda: (ScaledView(PackedMatrix(HALVES), SCALING).subset(RUNS), SCALING.scaled(SINGLES)[RUNS]),
    "transformed": lambda: (matrices.transformed(PackedMatrix(HALVES), np.tanh), np.tanh(SINGLES)),
    "joined": lambda: (
        matrices.one_below_another([PackedMatrix(HALVES), SINGLES[:9]]),
        np.vstack([SINGLES, SINGLES[:9]]),
    ),
}


@pytest.fixture(params=KINDS)
def pair(request, monkeypatch):
    shrink_memory(monkeypatch)
    lazy, array = KINDS[request.param]()
    assert isinstance(lazy, LazyMatrix) and (lazy.shape, lazy.dtype) == (array.shape, array.dtype)
    return lazy, array


def test_it_is_indexed_as_an_array_is(pair):
    lazy, array = pair
    some, mask = np.array([149, 0, -1, 7, 7]), np.arange(len(array)) % 3 == 0
    rows = [
        np.s_[:],
        np.s_[5:120],
        np.s_[-20:],
        np.s_[9:3],
        np.s_[::7],
        np.s_[::-1],
        4,
        -2,
        some,
        mask,
        some[:0],
    ]
    for key in [
        *rows,
        some[:4].reshape(2, 2),
        np.ix_(some, [4, 0]),
        (some, np.arange(5)),
        np.s_[3:9, [1, 3]],
    ]:
        assert_array_equal(lazy[key], array[key], strict=True)
    for key in [(each, columns) for each in rows for columns in (2, np.s_[::2])] + [np.s_[:, [4, 1]]]:
        assert_array_equal(lazy[key], array[key], strict=True)
    for key in (len(array), -len(array) - 1, np.array([0.5]), mask[1:]):
        with pytest.raises(IndexError):
            lazy[key]
    assert_array_equal(np.array([each for _, each in matrices.columns_of(lazy, np.arange(5))]), array.T)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_it_multiplies_as_an_array_does(pair, n_threads, monkeypatch):
    monkeypatch.setattr(scaled_view, "thread_count", lambda: n_threads)
    (lazy, array), rng = pair, np.random.default_rng(2)
    for shape, size in (((5,), 1), ((5, 3), 1), ((5,), 1e6), ((5,), 1e-9)):
        weights = size * rng.standard_normal(shape, np.float32)
        for _ in range(2):  # the second may be remembered, and must not show what was done to the first
            assert_allclose(found := lazy @ weights, array @ weights, atol=1e-4 * size)
            found += 1
    dense = rng.standard_normal((3, len(array)), np.float32)
    for shares in (dense, dense[0], dense[0] * (dense[1] > 1), 0 * dense[0]):
        assert_allclose(shares @ lazy, shares @ array, atol=1e-3)
    members = csr_array((dense[0], np.arange(len(array)), [0, 1, 1, 80, 83, len(array), len(array)]))
    for shares in (members, random_array((9, len(array)), density=0.1, format="csr", random_state=0)):
        assert_allclose(weighted_rows(shares, lazy), shares @ array, atol=1e-3)


def test_all_else_works_on_a_copy_if_that_fits(pair, monkeypatch):
    lazy, array = pair
    for use in (np.asarray, lambda x: x.mean(axis=0), lambda x: 1 - x, lambda x: np.linalg.norm(x, axis=1)):
        with pytest.raises(MimnError, match="all the features in memory"):
            use(lazy)
        with monkeypatch.context() as roomy:
            roomy.delenv(memory.SETTING)
            assert_allclose(use(lazy), use(array))
    monkeypatch.delenv(memory.SETTING)
    for change in (lambda: lazy.__isub__(1), lambda: lazy.fill(0), lambda: np.add.at(lazy, 0, 1)):
        with pytest.raises(ValueError, match="read-only"):
            change()


def test_its_hash_is_the_arrays_and_it_can_be_pickled(pair):
    lazy, array = pair
    assert matrices.sha256_of(lazy).digest() == matrices.sha256_of(array).digest()
    assert_array_equal(pickle.loads(pickle.dumps(lazy))[:], array)


def test_every_half_is_widened_exactly():
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(-1, 1)
    finite = every[np.isfinite(every[:, 0])]
    assert PackedMatrix(finite).is_finite and len(finite) == 63_488
    assert_array_equal(PackedMatrix(finite)[:].view(np.uint32), finite.astype(np.float32).view(np.uint32))
    assert_array_equal(
        PackedMatrix(finite) @ np.float32([0.3]), finite.astype(np.float32) @ np.float32([0.3])
    )
    assert_array_equal(PackedMatrix(every)[:], every.astype(np.float32))
    for odd in (np.nan, np.inf, -np.inf):
        assert not PackedMatrix(np.vstack([finite, np.float16([[odd]])])).is_finite


def test_a_large_subset_shares_its_instances_and_gives_the_same_models(monkeypatch, tmp_path):
    data, chosen = (
        Dataset(Bags.from_sizes(SINGLES, [25] * 12), np.arange(12) % 2, list("abcdefghijkl")),
        np.r_[7:12, :4],
    )
    copy = data.subset(chosen)
    assert not np.shares_memory(copy.bags[0], SINGLES)
    monkeypatch.setattr(matrices, "LARGE_BYTES", 0)
    assert isinstance(data.subset(chosen).bags.instances, np.ndarray)  # as its runs are short
    monkeypatch.setattr(lazy_matrix, "_CHUNK_VALUES", 150)
    view = data.subset(chosen)
    assert np.shares_memory(view.bags[0], SINGLES) and view.checksum() == copy.checksum()
    assert isinstance(data.bags[chosen].instances, np.ndarray)
    for name in ("apr", "nearest-bags", "mean-lda"):
        found, expected = (
            make_method(name).fit(d.bags, d.labels).decision_function(d.bags) for d in (view, copy)
        )
        assert_array_equal(found, expected)
    write_document(tmp_path / "kept", "test", view)
    assert_array_equal(
        read_document(tmp_path / "kept", "test").bags.instances, copy.bags.instances, strict=True
    )


@pytest.mark.parametrize("ufunc", [np.add, np.maximum])
def test_a_large_bag_is_summed_up_in_parts(ufunc, monkeypatch):
    monkeypatch.setattr(chunks, "_rows_at_once", lambda width: 16)
    bags = Bags.from_sizes(SINGLES, [3, 5, 100, 16, 17, 1, 158])
    assert_allclose(
        chunks.reduce_bags(ufunc, bags, np.abs), [ufunc.reduce(np.abs(bag)) for bag in bags], 1e-5
    )


def test_the_memory_can_be_stated(monkeypatch):
    assert memory.fits(1e8) and not memory.fits(1e15)
    monkeypatch.setenv(memory.SETTING, "3")
    assert memory.fits(1.4e9) and not memory.fits(1.6e9)
    for wrong in ("3 GB", "0", "nan"):
        monkeypatch.setenv(memory.SETTING, wrong)
        with pytest.raises(MimnError, match="number of gigabytes"):
            memory.fits(1)
