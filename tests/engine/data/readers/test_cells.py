"""Single cells in .h5ad files, written by anndata."""

import contextlib

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mimn_engine import (
    MIMNClassifier,
    MimnError,
    TrainedModel,
    load,
)
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.readers import limits
from mimn_engine.data.readers.single_cell import h5ad_file
from mimn_engine.extras import how_to_add
from mimn_engine.predictions import export_instance_predictions
from mimn_engine.saving.documents import read_document, write_document
from tests.data_files import cells
from tests.mutation import MUTATIONS, damaged
from tests.optional import need_the_extra


@pytest.fixture
def opened(tmp_path):
    need_the_extra("cells")

    def write_and_load(data, name="cells.h5ad", **options):
        data.write_h5ad(tmp_path / name)
        return load(tmp_path / name, **options)

    return write_and_load


@pytest.fixture
def per_sample(tmp_path):
    need_the_extra("cells")

    def write_and_load(data, change=lambda part: part, **options):
        (folder := tmp_path / "samples").mkdir(exist_ok=True)
        for name in data.obs["sample"].unique():
            change(data[data.obs["sample"] == name].copy()).write_h5ad(folder / f"{name}.h5ad")
        return load(folder, **options)

    return write_and_load


def with_pca(data):
    centred = data.X - data.X.mean(axis=0)
    data.obsm["X_pca"] = centred @ np.linalg.svd(centred, full_matrices=False)[2][:5].T
    return data


def assert_holds(dataset, data, features):
    order = data.obs_names.get_indexer(dataset.instance_ids)
    obs, spread = data.obs.iloc[order], dataset.bags.spread
    assert sorted(order) == list(range(data.n_obs))
    np.testing.assert_allclose(dataset.bags.instances, features[order], 1e-6)
    assert spread(np.array(dataset.bag_ids)).tolist() == obs["sample"].tolist()
    assert spread(dataset.labels).tolist() == (obs.disease == "fibrosis").tolist()
    assert spread(dataset.groups).tolist() == obs.donor_id.tolist()
    assert list(dataset.cells.categories) == ["cell_type"]
    assert dataset.cells.categories["cell_type"].texts.tolist() == obs.cell_type.tolist()
    np.testing.assert_allclose(dataset.cells.layouts["X_umap"], data.obsm["X_umap"][order], 1e-6)


def test_without_the_extra_the_command_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr(h5ad_file, "has_extra", lambda extra: False)
    (tmp_path / "samples").mkdir()
    for name in ("a.h5ad", "b.h5ad"):
        h5py.File(tmp_path / "samples" / name, "w").close()
    (tmp_path / "samples/labels.csv").write_text("sample,label\na,0\nb,1\n")
    for path in (tmp_path / "samples", tmp_path / "samples/a.h5ad"):
        with pytest.raises(MimnError) as refusal:
            load(path)
        assert str(refusal.value).endswith(how_to_add("cells"))


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.h5"])
@pytest.mark.parametrize("kept_as", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_one_file_with_its_cells_in_any_order(opened, kept_as, name):
    data = cells()[np.random.default_rng(0).permutation(240)].copy()
    counts, data.X = data.X, kept_as(data.X)
    dataset = opened(data, name)
    assert_holds(dataset, data, counts)
    assert dataset.feature_names == tuple(data.var_names)


def test_a_file_for_each_sample_with_its_genes_in_any_order(per_sample):
    rng, data = np.random.default_rng(0), cells()
    dataset = per_sample(data, lambda part: part[:, rng.permutation(6)].copy())
    assert_holds(dataset, data, data[:, list(dataset.feature_names)].X)


def test_a_label_table_wins_over_obs_and_genes_that_some_lack_are_named(per_sample, tmp_path):
    data, labels = cells(), {f"S{at:02}x": ("no", "yes")[at < 4] for at in range(10)}
    dataset = per_sample(
        data, lambda part: part[:, 1:].copy() if "S03x" in set(part.obs["sample"]) else part, labels=labels
    )
    assert dataset.labels.tolist() == [1] * 4 + [0] * 6
    np.testing.assert_array_equal(dataset.bags.instances, data.X[:200, 1:])
    assert any("gene0" in notice for notice in dataset.notices)


def test_obs_takes_roles_as_a_table_does(opened):
    data = cells()
    data.obs["is_ill"] = (data.obs.cell_type == "mono") & (data.obs.disease == "fibrosis")
    data.obs["age"] = pd.array(np.repeat([None, *range(30, 41)], 20), "Int64")
    roles = {"is_ill": "instance_label", "n_counts": "feature"}
    dataset = opened(data, bag_column="donor_id", roles=roles)
    assert len(dataset.bags) == 6 and dataset.truth.tolist() == data.obs.is_ill.tolist()
    np.testing.assert_array_equal(dataset.bags.instances, np.column_stack([data.obs.n_counts, data.X]))
    assert opened(data, label_column="age").labels.tolist() == list(range(30, 41))


def test_an_embedding_is_preferred_to_genes_but_not_to_a_panel(opened):
    panel, genes = with_pca(cells(n_genes=30)), with_pca(cells(n_genes=300))
    genes.obsm["X_aaa"], genes.obsm["predicted"] = genes.X[:, :8], genes.X[:, :9]
    assert_holds(opened(panel), panel, panel.X)
    assert_holds(opened(genes), genes, genes.obsm["X_pca"])
    assert_holds(opened(genes, matrix="x"), genes, genes.X)
    with pytest.raises(NeedsChoice, match=r"no matrix 'X_scvi'. It has X \(300 features\), X_aaa"):
        opened(genes, matrix="X_scvi")


def test_a_matrix_too_large_is_refused_unread_with_the_entries(opened, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 200_000)
    data = with_pca(cells(n_genes=300))
    assert opened(data).bags.n_features == 5
    monkeypatch.delattr(h5ad_file.H5adFile, "matrix")
    with pytest.raises(NeedsChoice, match=r"too large to hold dense.*X_pca \(5 features\)"):
        opened(data, matrix="X")


def test_embeddings_that_were_computed_apart_are_never_mixed(opened, per_sample):
    data = with_pca(cells(n_samples=24, n_genes=300))
    assert_holds(per_sample(data), data, data.obsm["X_pca"])
    assert_holds(per_sample(data, with_pca), data, data.X)
    for known in (data, data[:320].copy()):
        dataset = opened(known)
        model = TrainedModel.of(MIMNClassifier().fit(dataset.bags, dataset.labels), dataset)
        for fitting in (dataset, opened(data[320:].copy(), "new.h5ad")):
            assert model.predict(model.align(fitting)).labels.tolist() == fitting.labels.tolist()
        with pytest.raises(NeedsChoice, match="computed for these cells alone"):
            model.align(opened(with_pca(data[320:].copy()), "new.h5ad"))


def test_cells_keep_their_barcodes_and_kinds_in_exports_and_saved_work(opened, tmp_path):
    dataset = opened(data := cells())
    prediction = MIMNClassifier().fit(dataset.bags, dataset.labels).predict_all(dataset.bags)
    export_instance_predictions(tmp_path / "out.csv", dataset, prediction, dataset.class_names)
    table = pd.read_csv(tmp_path / "out.csv", index_col="instance")
    assert table.obs_cell_type.to_dict() == data.obs.cell_type.to_dict()
    write_document(tmp_path / "saved", "data", dataset.subset(np.arange(4, 12)))
    assert_holds(read_document(tmp_path / "saved", "data").checked(), data[80:], data.X[80:])


def test_links_to_other_files_and_wild_indices_are_refused(opened, tmp_path):
    data = cells()
    data.X = sparse.csr_matrix(data.X)
    opened(data)
    with h5py.File(tmp_path / "cells.h5ad", "r+") as file:
        file["X/indices"][0] = 10**8
    with pytest.raises(MimnError, match="damaged"):
        load(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad", "r+") as file:
        file["obsm/X_pca"] = h5py.ExternalLink("other.h5", "X")
    with pytest.raises(MimnError, match="stored in other places"):
        load(tmp_path / "cells.h5ad")


def test_damage_gives_a_message_or_sound_data(opened, tmp_path, monkeypatch):
    opened(cells(4, 3))
    monkeypatch.setattr(h5ad_file, "_PATIENCE", 5)
    content, rng = (tmp_path / "cells.h5ad").read_bytes(), np.random.default_rng(0)
    for _ in range(MUTATIONS):
        (tmp_path / "a.h5ad").write_bytes(damaged(content, rng))
        with contextlib.suppress(MimnError):
            load(tmp_path / "a.h5ad").checked()
