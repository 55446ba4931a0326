"""Files as pandas, R, Excel, MATLAB, NumPy and CLAM leave them."""

import numpy as np
import pandas as pd
import pytest
from scipy import io

from mimn_engine import MimnError, load
from mimn_engine.data.classes import expected_positive
from mimn_engine.data.questions import NeedsChoice
from tests.data_files import assert_holds, cell_array, parts, sample, write_slides

FRAME = sample().set_axis(["bag", "label", "area", "mean", "spread", "depth"], axis=1)
UNLABELLED = FRAME.drop(columns="label")
BAGS, LABELS = parts(FRAME)
FEATURES = np.vstack(BAGS)


@pytest.fixture
def opened(tmp_path):
    def opened(frame, marks=",.", **options):
        frame.to_csv(tmp_path / "table.csv", index=False, sep=marks[0], decimal=marks[1])
        return load(tmp_path / "table.csv", **options)

    return opened


@pytest.fixture
def unzipped(tmp_path):
    def unzipped(*unnamed, **named):
        np.savez(tmp_path / "data.npz", *unnamed, **named)
        return load(tmp_path / "data.npz")

    return unzipped


@pytest.mark.parametrize("name", ["X", "...1"])
def test_the_row_numbers_of_r_are_no_feature(opened, name):
    assert_holds(opened(FRAME.set_index(FRAME.index + 1).reset_index(names=name)), FRAME)


def test_a_measurement_called_capital_x_is_a_feature(opened):
    frame = FRAME.assign(X=FRAME.index**2 % 17)
    assert_holds(opened(frame), frame)


@pytest.mark.parametrize("name", ["PatNr", "MRN", "subj", "Proben-Nr."])
def test_abbreviated_ids_are_no_features(opened, name):
    assert_holds(opened(FRAME.assign(**{name: 1000 + FRAME.bag // 2})), FRAME)


@pytest.mark.parametrize("form", ["{}%", "{} mm", "{}kg", "${}"])
def test_numbers_with_a_unit_are_not_taken_for_ids(opened, form):
    with pytest.raises(NeedsChoice, match=r"Row 2, column 'area'.*unit"):
        opened(FRAME.assign(area=FRAME.area.abs().map(form.format)))


def test_a_binary_feature_is_not_taken_for_the_label(opened):
    treated = FRAME.bag // 7
    for frame in (UNLABELLED.assign(sex=treated), FRAME.assign(label="?", treated=treated)):
        dataset = opened(frame)
        assert (dataset.labels, dataset.bags.n_features) == (None, 5)
    guessed = opened(frame := UNLABELLED.assign(treated=FRAME.label))
    assert_holds(guessed, FRAME)
    assert "column 'treated' is the bag label" in guessed.notices[0]
    assert opened(frame, roles={"treated": "feature"}).labels is None


def test_bag_ids_that_restart_in_the_test_part_are_not_merged(opened):
    with pytest.raises(NeedsChoice, match="differ in column 'split'"):
        opened(FRAME.assign(bag=FRAME.bag % 6, split=np.where(FRAME.bag > 6, "test", "train")))


@pytest.mark.parametrize("words", [("FALSCH", "WAHR"), ("FAUX", "VRAI")])
def test_the_truth_values_of_excel_are_numbers(opened, words):
    edge = FRAME.index % 2
    assert_holds(opened(FRAME.assign(edge=np.take(words, edge)), ";,"), FRAME.assign(edge=edge))


@pytest.mark.parametrize(("marks", "thousands"), [(";,", "."), (",.", ",")])
def test_whole_numbers_in_thousands_ask(opened, marks, thousands):
    frame = FRAME.assign(area=1000 + 37 * FRAME.index)
    typed = frame.assign(area=[f"{area:,}".replace(",", thousands) for area in frame.area])
    with pytest.raises(NeedsChoice, match="decimal") as question:
        opened(typed, marks)
    assert_holds(opened(typed, marks, **question.value.choices["It groups thousands"]), frame)


@pytest.mark.parametrize("pair", ["sain malade", "gutartig bösartig", "WT MUT", "low high", "OK NOK"])
def test_the_positive_word(pair):
    assert expected_positive(pair.split()) == 1


def test_labels_by_patient(opened):
    """The patients' numbers are also those of other patients' bags."""
    clinic = pd.DataFrame({"patient": range(1, 7), "label": [0, 0, 1, 1, 0, 1]})
    dataset = opened(UNLABELLED.assign(patient=(FRAME.bag + 1) // 2), labels=clinic)
    assert dataset.labels.tolist() == np.repeat(clinic.label, 2).tolist()


def test_labels_by_case_where_the_cases_are_the_bags(opened):
    frame = UNLABELLED.rename(columns={"bag": "case_id"}).assign(donor=(FRAME.bag + 1) // 2)
    assert_holds(opened(frame, labels=pd.DataFrame({"case_id": range(1, 13), "label": LABELS})), FRAME)


def test_labels_on_another_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        UNLABELLED.to_excel(book, sheet_name="Cells")
        FRAME.groupby("bag").label.first().to_excel(book, sheet_name="Labels")
    assert_holds(load(path, sheet="Cells", labels=path), FRAME)


@pytest.mark.parametrize("index", [False, True])
def test_narrow_slides_whose_header_counts_the_columns(tmp_path, index):
    for number, bag in enumerate(BAGS):
        pd.DataFrame(bag[:, :2]).to_csv(tmp_path / f"s{number}_features.csv", index=index)
    dataset = load(tmp_path, labels={f"s{number}.tif": label for number, label in enumerate(LABELS)})
    assert_holds(dataset, FRAME.iloc[:, :4])


def test_the_log_of_clam_is_no_label_table(tmp_path):
    write_slides(tmp_path / "h5_files")
    (tmp_path / "process_list_autogen.csv").write_text("slide_id,status\ns0.tif,processed\ns1.tif,failed\n")
    (tmp_path / "cohort.csv").write_text("slide_id,er\ns0,1\ns1,0\ns2,0\ns3,1\n")
    assert load(tmp_path).labels.tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("told_by", ["lengths", "mask", "zeros", "nan"])
def test_padding_is_not_instances(unzipped, told_by):
    sizes = np.array([len(bag) for bag in BAGS])
    mask = np.arange(sizes.max()) < sizes[:, None]
    cube = np.full((*mask.shape, 4), {"zeros": 0, "nan": np.nan}.get(told_by, -1.0), float)
    cube[mask] = FEATURES
    told = {"lengths": {"lengths": sizes}, "mask": {"mask": mask}}.get(told_by, {})
    assert_holds(unzipped(X=cube, y=LABELS, **told), FRAME)


def test_empty_rows_among_the_instances_are_not_padding(unzipped):
    cube = np.ones((4, 3, 2))
    cube[0, 1] = cube[1, 2] = 0
    assert unzipped(X=cube).bags.sizes.tolist() == [3] * 4


def test_arrays_under_other_names(unzipped):
    assert_holds(unzipped(*BAGS, labels=LABELS), FRAME)
    assert_holds(unzipped(X=FEATURES, y=FRAME.label, groups=FRAME.bag), FRAME)
    assert_holds(unzipped(X=FEATURES, train_labels=LABELS, bag_ids=FRAME.bag), FRAME)
    assert "'relapse'" in unzipped(X=FEATURES, relapse=LABELS, bag_ids=FRAME.bag).notices[0]
    with pytest.raises(MimnError, match="bag_ids"):
        unzipped(FEATURES, FRAME.label, FRAME.bag)


def test_cells_with_names_and_labels_beside_them(tmp_path):
    names = [f"s{number}" for number in range(12)]
    bags = [np.c_[bag, np.full(len(bag), label)] for bag, label in zip(BAGS, LABELS, strict=True)]
    cells = {"bags": cell_array(bags, (12, 1)), "names": cell_array(names, (12, 1))}
    io.savemat(tmp_path / "data.mat", cells | {"labels": LABELS})
    dataset = load(tmp_path / "data.mat")
    assert_holds(dataset, FRAME)
    assert dataset.bag_ids == names
