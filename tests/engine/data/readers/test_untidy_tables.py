"""A table as people really save it gives the clean one's data set, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest

from mimn_engine import MimnError, load
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.readers import delimited
from mimn_engine.progress import Cancelled, watching
from tests.data_files import assert_holds, sample

FRAME = sample()
CLEAN = FRAME.to_csv(index=False)
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def opened(tmp_path):
    def opened(text, codec="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(text.encode(codec))
        return load(tmp_path / "table.csv", **options)

    return opened


UNTIDY = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": FRAME.to_string(index=False),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "spaces and decimal commas": FRAME.to_csv(index=False, sep=" ", decimal=","),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "header in other case": " Bag ID , LABEL ,f0 ,f1,f2,f3\n" + BODY,
    "empty rows": "\n" + CLEAN.replace("\n2,", "\n\n  \n,,,,,\n2,") + ",,,,,\n\n",
    "title": "Trial 7, March 2024\n\n" + CLEAN,
    "padded title": "Trial,7,,,,\n,,,,,\n" + CLEAN,
    "comments": "# bags, labels and so on\n% more\n" + CLEAN,
    "numpy's header": "# " + CLEAN,
    "units": f"{HEADER}\n,,mm,mm,kg,-\n{BODY}",
    "totals": CLEAN + "Total,," + ",".join(f"{total:.4f}" for total in FRAME.sum()[2:]),
    "pandas's index": FRAME.to_csv(),
    "two old indexes": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "shuffled index": FRAME.set_axis(np.random.default_rng(0).permutation(900)[: len(FRAME)]).to_csv(),
    "spreadsheet's index": FRAME.to_csv(index_label="#"),
    "bags as the index": FRAME.set_index("bag").rename_axis(None).to_csv(),
    "R's row names": '"bag","label","f0","f1","f2","f3"\n' + FRAME.to_csv(header=False),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the body": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "typographic minus": CLEAN.replace("-", "−"),
    "labels as ±1": FRAME.assign(label=FRAME.label.map({0: "-1", 1: "+1"})).to_csv(),
    "labels as truth values": FRAME.assign(label=FRAME.label > 0).to_csv(),
    "labels as floats": FRAME.assign(label=FRAME.label * 1.0).to_csv(),
    "labels as words": FRAME.assign(label=FRAME.label.map({0: "non-musk", 1: "musk"})).to_csv(),
    "labels in mixed case": FRAME.assign(
        label=[("no", "No ", "yes", "YES.")[2 * label + at % 2] for at, label in enumerate(FRAME.label)]
    ).to_csv(),
    "a label once per bag": FRAME.assign(label=FRAME.label.mask(FRAME.bag.duplicated())).to_csv(),
    "remarks": FRAME.assign(Remarks=['two\nlines, "quoted"'] + [""] * (len(FRAME) - 1)).to_csv(),
}


@pytest.mark.parametrize("kind", UNTIDY)
def test_untidy_equals_clean(opened, kind):
    dataset = opened(UNTIDY[kind])
    assert_holds(dataset, FRAME)
    assert dataset.feature_names == ("f0", "f1", "f2", "f3")
    assert dataset.bag_ids == [str(number) for number in range(1, 13)]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_even_if_the_first_accent_comes_late(opened, codec):
    dataset = opened(CLEAN + "12,1,0,0,0,0\n" * 25_000 + "Müller €,0,1,2,3,4\n", codec)
    assert dataset.bag_ids[-1] == "Müller €"


def test_valid_utf_8_is_never_taken_for_windows_text(opened):
    assert opened("bag,label,shade\nslide a,1,−0.5\nslide\u00a0a,1,−1.5\n").bags[0].tolist() == [
        [-0.5],
        [-1.5],
    ]


def test_a_named_encoding(opened):
    assert opened(CLEAN + "Žluťák,0,1,2,3,4\n", "cp1250", encoding="cp1250").bag_ids[-1] == "Žluťák"


@pytest.mark.parametrize("header", [True, False])
def test_ids_stay_as_written(opened, header):
    ids = [
        "007",
        "7",
        "NA",
        "nan",
        "1.10",
        "1.1",
        "1e5",
        "#4",
        "true",
        "12345678901234567891",
        "a b",
        "Total",
    ]
    frame = FRAME.assign(bag=np.array(ids)[FRAME.bag - 1])
    assert opened(frame.to_csv(index=False, header=header)).bag_ids == ids


@pytest.mark.parametrize("header", [True, False])
def test_scattered_rows(opened, header):
    shuffled = FRAME.sample(frac=1, random_state=0)
    assert_holds(opened(shuffled.to_csv(index=False, header=header)), shuffled)


def test_a_comma_that_could_group_thousands_asks(opened):
    text = "bag;label;size\na;1;1,234\na;1;12\nb;0;5,678\n"
    with pytest.raises(NeedsChoice, match="decimal"):
        opened(text)
    assert opened(text, decimal=",").bags.instances.ravel().tolist() == [1.234, 12, 5.678]
    assert opened(text, decimal=".").bags.instances.ravel().tolist() == [1234, 12, 5678]
    assert opened('bag,a,b\nx,"1.234,5",3.076\n').bags.instances.tolist() == [[1234.5, 3076]]
    assert opened(text + "b;0;1.234,5\n").bags.instances[-1, 0] == 1234.5


@pytest.mark.parametrize("row", [0, 20])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("cell", "message"),
    [("inf", "infinite"), ("ca. 3", "holds 'ca. 3'")],
)
def test_a_bad_cell_is_named_by_row_and_column(opened, row, header, cell, message):
    frame = FRAME.astype(object)
    frame.loc[row, "f1"] = cell
    column = "'f1'" if header else "4"
    with pytest.raises(NeedsChoice, match=f"Row {row + 2 + header}, column {column} .*{message}") as error:
        opened("\n" + frame.to_csv(index=False, header=header))
    (remedy,) = error.value.choices.values()
    assert_holds(opened(frame.to_csv(index=False, header=header), **remedy), FRAME.drop(columns="f1"))


@pytest.mark.parametrize(
    ("last_row", "message"),
    [
        ("13,0,1,2,3,4,5", "Row 44 has more cells"),
        ("13,0,1,2,3,4,5,6", "Row 44 has more cells"),
        ("13,0,1,2", "Row 44 has only 4 of the table's 6 cells"),
        (",0,1,2,3,4", "Row 44, column 'bag' has no bag id"),
        ("13,0,,,,", "Row 44, column 'f0' has a missing value, and so has every feature"),
        ("1,1,1,2,3,4", "Row 44, column 'label' gives bag '1' the value '1', but row 2 gives it '0'"),
        ('13,0,"1,2,3,4', "Row 44 opens a quotation"),
        ("13,0,1,2,3,4\x005", "Row 44 holds a zero byte"),
    ],
)
def test_a_bad_row_is_named(opened, last_row, message):
    text = FRAME.to_csv(index=False) + "12,1,0,0,0,0\n" * (42 - len(FRAME)) + last_row
    with pytest.raises(MimnError, match=message):
        opened(text)


@pytest.mark.parametrize("first_row", ["a,1,,", "z,,,", "z,yes,x,y", "a,1,n/a,?"])
def test_a_broken_first_row_is_not_skipped_as_units(opened, first_row):
    with pytest.raises(NeedsChoice, match="Row 2, column 'f1'"):
        opened(f"bag,label,f1,f2\n{first_row}\nb,0,1,2\nb,0,3,4\nb,0,5,6\n")


def test_rows_wider_than_the_header_are_refused(opened):
    with pytest.raises(NeedsChoice, match="names 6 columns, but the rows below have 10"):
        opened(CLEAN.replace(".", ","))


def test_numbers_with_units_are_named(opened):
    with pytest.raises(NeedsChoice, match="Row 2, column 'size' holds '1mm'") as question:
        opened("bag,label,size,dose,f\na,1,1mm,5 g,1\na,1,2mm,6 g,2\nb,0,3mm,7 g,3\n")
    assert question.value.choices["Ignore all 2 text columns"] == {
        "roles": {"size": "ignore", "dose": "ignore"}
    }


def test_many_blocks_give_the_same_rows_and_can_be_cancelled(opened, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 500)
    frame = sample(n_bags=300).sample(frac=1, random_state=0)
    text = frame.assign(note=pd.Series("a\nb", frame.index)).to_csv(index=False)
    fractions = []
    with watching(lambda fraction, message: message == "Reading" and fractions.append(fraction)):
        assert_holds(opened(text), frame)
    assert len(fractions) > 4 and fractions == sorted(fractions)
    with pytest.raises(MimnError, match=f"Row {len(frame) + 2}, column 'f3' holds 'x'"):
        opened(text + "1,0,1,2,3,x,\n")

    def cancel(fraction, message):
        if message == "Reading" and fraction > 0.5:
            raise Cancelled

    with watching(cancel), pytest.raises(Cancelled):
        opened(text)
