"""Numbers and sets of labels, as people save them."""

import numpy as np
import pandas as pd
import pytest
from scipy import io

from mimn_engine import Dataset, MimnError, load, make_gaussian_bags, save_dataset
from mimn_engine.data.questions import NeedsChoice
from tests.data_files import cell_array, parts, sample, write_slides

FRAME = sample(n_bags=24)
BAG, BAGS, RNG = FRAME.bag.to_numpy() - 1, parts(FRAME)[0], np.random.default_rng(0)
UNLABELLED = FRAME.drop(columns="label")
NUMBERS = RNG.uniform(4, 9, 24).round(2)
BIRDS = ("jay", "owl", "wren")
SETS = np.array([[at >> bit & 1 for bit in range(3)] for at in range(24)])


def assert_numbers(data, numbers=NUMBERS, n_features=4):
    assert (data.target.kind, data.labels.tolist(), data.bags.n_features) == (
        "numbers",
        list(numbers),
        n_features,
    )


def assert_sets(data, names=BIRDS):
    assert (data.target.kind, data.class_names, data.labels.tolist()) == ("label sets", names, SETS.tolist())


def slides_with(folder, separator=",", decimal=".", **columns):
    slides = write_slides(folder, ".npy", 24, n_features=4)
    table = pd.DataFrame({"slide_id": list(slides), **columns})
    table.to_csv(folder / "clinical.csv", index=False, sep=separator, decimal=decimal)
    return folder


@pytest.mark.parametrize("name", ["label", "activity", "y", "Target"])
def test_a_number_by_its_name(loaded, name):
    assert_numbers(data := loaded(UNLABELLED.assign(**{name: NUMBERS[BAG]})))
    assert data.target.names == (name,) and not data.notices


def test_a_number_without_a_telling_name_is_asked_for(loaded):
    with pytest.raises(NeedsChoice, match="'pKi' has one number for each bag") as question:
        loaded(frame := UNLABELLED.assign(pKi=NUMBERS[BAG]))
    assert_numbers(loaded(frame, **question.value.choices["It is the bag label"]))
    assert_numbers(loaded(frame, label_column="pKi"))
    assert loaded(frame, **question.value.choices["It is a feature"]).labels is None


@pytest.mark.parametrize(
    ("values", "kind", "other"),
    [
        (np.arange(24) ** 2 % 41 + 20, "numbers", "classes"),
        (np.arange(24) % 5 + 1, "classes", "numbers"),
        (np.arange(24) % 8, "classes", "numbers"),
    ],
    ids=["ages", "ratings", "coded classes"],
)
def test_whole_numbers_say_which_kind_was_taken_and_offer_the_other(loaded, values, kind, other):
    data = loaded(frame := UNLABELLED.assign(age=values[BAG]), label_column="age")
    assert data.target.kind == kind and f"target_kind={other!r}" in data.notices[0]
    assert loaded(frame, label_column="age", target_kind=other).target.kind == other


@pytest.mark.parametrize("style", [(",", "."), (";", ",")])
def test_a_number_from_a_label_table_in_any_notation(tmp_path, style):
    assert_numbers(load(slides_with(tmp_path, *style, HRD=NUMBERS)))
    UNLABELLED.assign(x=NUMBERS[BAG]).to_csv(
        path := tmp_path / "a.txt", index=False, sep=style[0], decimal=style[1]
    )
    assert_numbers(load(path, label_column="x"))


def test_thousands_in_a_number_are_never_guessed(tmp_path):
    folder = slides_with(tmp_path, ";", label=["950", "1.234"] * 6 + [str(at) for at in range(12)])
    with pytest.raises(NeedsChoice, match="could group thousands"):
        load(folder)
    assert load(folder, decimal=",").labels[:2].tolist() == [950, 1234]


def test_a_missing_number_is_left_out_and_a_word_is_named(loaded):
    numbers = NUMBERS.astype(object)
    numbers[0] = "n/a"
    assert_numbers(loaded(UNLABELLED.assign(label=numbers[BAG])), NUMBERS[1:])
    numbers[0] = "<4"
    with pytest.raises(NeedsChoice, match="holds '<4'"):
        loaded(UNLABELLED.assign(label=numbers[BAG]))


def test_what_a_number_was_made_from_gives_it_away(loaded):
    frame = UNLABELLED.assign(label=NUMBERS[BAG], nM=10 ** (9 - NUMBERS[BAG]), potent=NUMBERS[BAG] > 7.5)
    assert_numbers(loaded(frame.assign(weight=RNG.normal(300, 50, 24).round(1)[BAG])), n_features=5)


def test_survival_is_a_question_unless_another_label_is_named(loaded, tmp_path):
    columns = {"survival_months": NUMBERS, "censorship": np.arange(24) % 2}
    with pytest.raises(NeedsChoice, match="Survival is not modelled") as question:
        load(folder := slides_with(tmp_path / "a", **columns))
    assert_numbers(load(folder, **next(iter(question.value.choices.values()))))
    with pytest.raises(NeedsChoice, match="Survival is not modelled"):
        loaded(UNLABELLED.assign(time=NUMBERS[BAG], status=BAG % 2))
    assert load(slides_with(tmp_path / "b", **columns, label=np.arange(24) // 12)).target.is_two_classes


@pytest.mark.parametrize("join", [";".join, "|".join, ", ".join, " ".join, str], ids=[*";|, ", "Python"])
def test_a_list_in_one_cell(loaded, tmp_path, join):
    cells = np.array(
        [join([bird for bird, has in zip(BIRDS, row, strict=True) if has]) or "none" for row in SETS]
    )
    assert_sets(loaded(UNLABELLED.assign(labels=cells[BAG])))
    assert_sets(load(folder := slides_with(tmp_path / "a", labels=cells)))
    assert load(folder, positive_class="Owl").labels.tolist() == SETS[:, 1].tolist()


@pytest.mark.parametrize(
    "names",
    [["Adenoma, NOS", "Carcinoma, NOS", "Normal"], ["lung", "lung cancer", "skin cancer"], ["a;1", "b;2"]],
)
def test_names_with_commas_and_spaces_stay_classes(loaded, names):
    assert loaded(FRAME.assign(label=np.take(names, BAG % len(names)))).class_names == tuple(names)


@pytest.mark.parametrize("words", [(0, 1), ("no", "yes"), (False, True), (-1, 1)])
def test_several_columns_of_yes_and_no(loaded, tmp_path, words):
    columns = dict(zip(BIRDS, np.take(words, SETS.T), strict=True))
    frame = UNLABELLED.assign(**{bird: values[BAG] for bird, values in columns.items()})
    for data in (
        loaded(frame),
        loaded(frame, label_column="6-8"),
        load(slides_with(tmp_path / "a", **columns)),
    ):
        assert_sets(data)
        assert data.bags.n_features == 4
    assert loaded(frame, label_column=["jay", "wren"]).labels.tolist() == SETS[:, ::2].tolist()
    with pytest.raises(MimnError, match="set of labels"):
        loaded(frame, target_kind="numbers")


@pytest.mark.parametrize("is_turned", [False, True])
def test_a_label_matrix(tmp_path, is_turned):
    targets = 2 * (SETS.T if is_turned else SETS) - 1
    io.savemat(
        tmp_path / "a.mat",
        {"bags": cell_array(BAGS, (-1, 1)), "targets": targets, "class_name": cell_array(BIRDS, (-1, 1))},
    )
    assert_sets(load(tmp_path / "a.mat"))
    np.savez(tmp_path / "a.npz", features=np.vstack(BAGS), bag_ids=BAG, labels=targets)
    assert_sets(load(tmp_path / "a.npz"), ("1", "2", "3"))


@pytest.mark.parametrize("header", ["bag_id, [labels]\n", ""])
def test_ragged_lines(tmp_path, header):
    lines = (",".join(map(str, [at + 1, *np.flatnonzero(row) + 1])) for at, row in enumerate(SETS))
    (tmp_path / "labels.txt").write_text(header + "\n".join(lines))
    (tmp_path / "features.txt").write_text(
        "bag_id, [features]\n" + UNLABELLED.to_csv(index=False, header=False)
    )
    assert_sets(data := load(tmp_path / "features.txt", labels=tmp_path / "labels.txt"), ("1", "2", "3"))
    np.testing.assert_array_equal(data.bags.instances, np.vstack(BAGS))


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
@pytest.mark.parametrize("kind", ["count", "share", "maximum", "labels"])
def test_our_own_files_come_back_with_their_kind_and_truth(tmp_path, suffix, kind):
    save_dataset(data := make_gaussian_bags(n_bags=30, target=kind), path := tmp_path / f"a{suffix}")
    back = load(path)
    assert back.target == data.target and not back.notices
    np.testing.assert_allclose(back.labels, data.labels)
    np.testing.assert_allclose(back.truth, data.truth)


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
@pytest.mark.parametrize("names", [[str(7 * at) for at in range(12)], ["a", "a;b", "b"]])
def test_classes_that_look_like_another_kind_come_back_as_classes(tmp_path, suffix, names):
    data = Dataset(BAGS, np.arange(24) % len(names), list(map(str, range(24))), class_names=names).checked()
    save_dataset(data, path := tmp_path / f"a{suffix}")
    assert (load(path).target, load(path).labels.tolist()) == (data.target, data.labels.tolist())
