"""One small data set, written in every format with other libraries' writers."""

import gzip
import zipfile

import h5py
import numpy as np
import pandas as pd
from PIL import Image
from scipy import io, sparse


def sample(n_bags=12, n_features=4, seed=0, largest=5):
    """One row per instance: bag, label and features. Even-numbered bags are positive."""
    rng = np.random.default_rng(seed)
    bag = np.repeat(np.arange(1, n_bags + 1), rng.integers(2, largest + 1, n_bags))
    features = pd.DataFrame(rng.normal(size=(len(bag), n_features)).round(4))
    return features.add_prefix("f").assign(bag=bag, label=1 - bag % 2)[
        ["bag", "label", *(f"f{at}" for at in range(n_features))]
    ]


def parts(frame):
    """The bags as a list of matrices, and their labels."""
    groups = frame.groupby("bag", sort=False)
    return [rows.iloc[:, 2:].to_numpy() for _, rows in groups], groups["label"].first().to_numpy()


def assert_holds(dataset, frame):
    bags, labels = parts(frame)
    assert dataset.bags.sizes.tolist() == [len(bag) for bag in bags]
    np.testing.assert_allclose(dataset.bags.instances, np.vstack(bags), rtol=1e-6)
    assert dataset.labels.tolist() == labels.tolist()


def cell_array(items, shape):
    cells = np.empty(len(items), object)
    for at, item in enumerate(items):
        cells[at] = item
    return cells.reshape(shape)


def _arrays(frame):
    return {
        "features": frame.iloc[:, 2:].to_numpy(),
        "bag_ids": frame.bag.values,
        "labels": frame.label.values,
    }


def _attributes(frame):
    return "".join(f"@attribute {name} numeric\n" for name in frame.columns[2:])


def _flat_arff(frame, path):
    ids = ",".join(map(str, frame.bag.unique()))
    header = (
        f"% made up\n@relation flat\n@attribute key {{{ids}}}\n@attribute class {{0,1}}\n{_attributes(frame)}"
    )
    path.write_text(header + "@data\n" + frame.to_csv(index=False, header=False))


def _relational_arff(frame, path):
    ids = ",".join(f"b{number}" for number in range(frame.bag.nunique()))
    lines = [
        "b{},'{}',{},{{2}}\n".format(
            number, "\\n".join(",".join(map(str, row)) for row in bag.tolist()), label
        )
        for number, (bag, label) in enumerate(zip(*parts(frame), strict=True))
    ]
    header = (
        f"@RELATION r\n@attribute id {{{ids}}}\n@attribute bag relational\n{_attributes(frame)}@end bag\n"
    )
    path.write_text(header + "@attribute class {0,1}\n@DATA\n" + "".join(lines))


def _keel(frame, path):
    header = "@relation k\n@attribute Key {a,b}\n@attribute Out{0,1}\n" + _attributes(frame)
    footer = "@inputs Key, f0,\n@outputs Out\n@data\n"
    rows = frame.to_csv(index=False, header=False).replace(",", ", ")
    path.write_text(header.replace("numeric", "real [-9.0,9.0]") + footer + rows)


def _svmlight(frame, path):
    lines = [
        f"{row}:{bag}:{2 * label - 1} " + " ".join(f"{at}:{value}" for at, value in enumerate(values, 1))
        for row, bag, label, *values in frame.itertuples()
    ]
    path.write_text("# comment\n" + "\n".join(lines))


def _sparse_mat(frame, path):
    arrays = _arrays(frame)
    io.savemat(path, arrays | {"features": sparse.csc_matrix(arrays["features"])})


def _cells_mat(frame, path):
    bags, labels = parts(frame)
    io.savemat(path, {"D": cell_array([bag.T for bag in bags], (1, -1)), "L": labels}, do_compression=True)


def _labelled_cells_mat(frame, path):
    pairs = [(np.c_[bag, np.full(len(bag), label)], label) for bag, label in zip(*parts(frame), strict=True)]
    io.savemat(path, {"data": cell_array([item for pair in pairs for item in pair], (-1, 2))})


def _prtools_mat(frame, path):
    classes = cell_array([np.array(["positive", "negative"]), 0.5, "millab", 1], (2, 2))
    fields = {
        "data": frame.iloc[:, 2:].to_numpy(),
        "nlab": 2 - frame[["label"]].to_numpy(),
        "lablist": classes,
    }
    io.savemat(path, {"x": fields | {"ident": {"milbag": np.array([f"bag {bag}" for bag in frame.bag])}}})


def _mat_7_3(frame, path):
    bags, labels = parts(frame)
    with h5py.File(path, "w", userblock_size=512) as file:
        cells = [file.create_dataset(f"#refs#/{at}", data=bag.T) for at, bag in enumerate(bags)]
        file.create_dataset("bags", data=[[cell.ref] for cell in cells], dtype=h5py.ref_dtype)
        for member in (*cells, file.create_dataset("labels", data=labels[None] * 1.0)):
            member.attrs["MATLAB_class"] = np.bytes_("double")
        file["bags"].attrs["MATLAB_class"] = np.bytes_("cell")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def _hdf5(frame, path):
    with h5py.File(path, "w") as file:
        for name, array in _arrays(frame).items():
            file.create_dataset(name, data=array, compression="gzip" if array.ndim == 1 else None)


def _zip(frame, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "About the data")
        archive.writestr("__MACOSX/._data.csv", "junk")
        archive.writestr("folder/data.csv", frame.to_csv(index=False))


WRITERS = {
    "named.csv": lambda frame, path: frame.to_csv(path, index=False),
    "bare.data": lambda frame, path: frame.to_csv(path, index=False, header=False),
    "spaces.txt": lambda frame, path: np.savetxt(path, frame.to_numpy()),
    "book.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "flat.arff": _flat_arff,
    "relational.arff": _relational_arff,
    "keel.dat": _keel,
    "andrews.svm": _svmlight,
    "sparse.mat": _sparse_mat,
    "cells.mat": _cells_mat,
    "labelled_cells.mat": _labelled_cells_mat,
    "prtools.mat": _prtools_mat,
    "version_7_3.mat": _mat_7_3,
    "arrays.h5": _hdf5,
    "arrays.npz": lambda frame, path: np.savez_compressed(path, **_arrays(frame)),
    "table.npy": lambda frame, path: np.save(path, frame.to_numpy()),
    "named.csv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode(), 1, mtime=0)),
    "named.zip": _zip,
}


def write_slide(path, features, coordinates=None):
    if path.suffix == ".npy":
        np.save(path, features)
        if coordinates is not None:
            np.save(path.with_stem(path.stem + "_coords"), coordinates)
    elif path.suffix == ".csv":
        places = {} if coordinates is None else {"x": coordinates[:, 0], "y": coordinates[:, 1]}
        pd.DataFrame(features).add_prefix("f").assign(**places).to_csv(path)
    elif path.suffix == ".npz":
        np.savez(path, features=features, **({} if coordinates is None else {"coords": coordinates}))
    else:
        with h5py.File(path, "w") as file:
            file.create_dataset("features", data=features, chunks=(1, features.shape[1]))
            if coordinates is not None:
                file["coords"] = coordinates


def write_slides(folder, suffix=".h5", n_slides=4, n_patches=6, n_features=3):
    """Gives each slide's features, by its name. Slide `n` has `n` patches more than `n_patches`."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, slides = np.random.default_rng(0), {}
    for number in range(n_slides):
        features = slides[f"s{number}"] = rng.random((n_patches + number, n_features), np.float32)
        write_slide(folder / f"s{number}{suffix}", features, 256 * np.c_[divmod(np.arange(len(features)), 3)])
    return slides


def write_pictures(folder, per_class=2, size=(64, 48), suffix=".png"):
    """Noisy grey pictures; those in `tumour` have a red top left quarter."""
    rng = np.random.default_rng(0)
    for name in ("normal", "tumour"):
        (folder / name).mkdir(parents=True)
        for number in range(per_class):
            pixels = rng.integers(120, 136, (size[1], size[0], 3), np.uint8)
            if name == "tumour":
                pixels[: size[1] // 2, : size[0] // 2] = (255, 0, 0)
            Image.fromarray(pixels).save(folder / name / f"{name[0]}{number}{suffix}")


def study(seed=0, n_patients=24, n_slides=4, n_features=6):
    """Patients who each look different, with random labels: only a leak can score above chance."""
    rng = np.random.default_rng(seed)
    slide = np.repeat(np.arange(n_patients * n_slides), 3)
    patient = slide // n_slides
    features = rng.normal(size=(n_patients, n_features))[patient] + rng.normal(
        0, 0.1, (len(slide), n_features)
    )
    labels = rng.permutation(n_patients) % 2
    frame = pd.DataFrame(features.round(4)).add_prefix("f")
    frame.insert(0, "bag", [f"s{number}" for number in slide])
    frame.insert(1, "label", labels[patient])
    return frame, patient


def write_doses(path, kind, is_alone=True):
    """Bags whose labels ("classes", "numbers" or "labels") follow the column `dose`, or only a difference."""
    rng = np.random.default_rng(0)
    level, other = rng.normal(size=(2, 90))
    labels = {
        "classes": np.where(level > 0, "yes", "no"),
        "numbers": level.round(3),
        "labels": np.take(["none", "jay", "jay;owl"], np.digitize(level, [-0.5, 0.5])),
    }[kind]
    columns = np.column_stack([level + 9 * other * (not is_alone), other]).repeat(2, axis=0)
    rows = enumerate(columns + 0.01 * rng.normal(size=columns.shape))
    lines = [f"b{k // 2},{labels[k // 2]},{dose:.4f},{rest:.4f}" for k, (dose, rest) in rows]
    path.write_text("\n".join(["bag,label,dose,other", *lines]))
    return path


AWKWARD_SENTENCES = [
    "=SUM(A1) is what it said.",
    '<b>Bold</b> & "quoted", it costs $5 or 5%.',
    "هذا المنتج رائع جدا حقا.",
    "这个产品非常好。",
    "यह बहुत अच्छा उत्पाद है।",
    "# not a comment; really | not",
    "-1 star from me 😠",
]
PRAISE = ("It is a wonderful thing.", "I love how wonderful it feels!", "Truly wonderful, and I love it.")
THINGS = ("box", "cable", "manual", "lid", "strap", "handle", "battery", "label", "screw", "filter")


def reviews(n_bags=12, seed=0):
    """A row for each sentence. Every other review is positive, and has one sentence of praise."""
    rng, rows = np.random.default_rng(seed), []
    for bag in range(n_bags):
        pairs = rng.choice(THINGS, (rng.integers(3, 6), 2))
        texts = [f"The {first} came with a {second}, as usual." for first, second in pairs]
        if bag % 2:
            texts[rng.integers(len(texts))] = str(rng.choice(PRAISE))
        rows += [(f"r{bag}", ("negative", "positive")[bag % 2], text) for text in texts]
    return pd.DataFrame(rows, columns=["review", "label", "sentence"])


def documents(sentences):
    """`reviews` with a row for each."""
    joined = sentences.groupby("review", sort=False).agg(
        label=("label", "first"), body=("sentence", " ".join)
    )
    return joined.reset_index()


def cells(n_samples=12, n_cells=20, n_genes=6, seed=0):
    """An AnnData of two samples a donor. Every other donor is ill, which shows in gene 0 of the monocytes."""
    import anndata

    rng, sample = np.random.default_rng(seed), np.repeat(np.arange(n_samples), n_cells)
    kinds = rng.permuted(np.resize(["B", "T", "mono"], (n_samples, n_cells)), axis=1).ravel()
    counts = rng.poisson(1, (len(sample), n_genes)).astype(np.float32)
    counts[:, 0] += 9 * (kinds == "mono") * (sample // 2 % 2)
    obs = {
        "sample": [f"S{each:02}x" for each in sample],
        "donor_id": [f"D{each // 2}" for each in sample],
        "disease": np.array(["normal", "fibrosis"])[sample // 2 % 2],
        "cell_type": kinds,
        "n_counts": counts.sum(axis=1),
    }
    barcodes = [f"ACGT{seed}{at:06}-1" for at in range(len(sample))]
    genes = pd.DataFrame(index=[f"gene{at}" for at in range(n_genes)])
    data = anndata.AnnData(counts, pd.DataFrame(obs, index=barcodes), genes)
    centres = {"B": (0, 0), "T": (6, 1), "mono": (3, 6)}
    data.obsm["X_umap"] = np.array([centres[kind] for kind in kinds]) + rng.normal(size=(len(kinds), 2))
    return data
