"""A model file with a wrong field or array is refused, or else works."""

import contextlib

import numpy as np
import pytest

from mimn_engine import Dataset, MIMNClassifier, MimnError, load_model, make_gaussian_bags, save_model
from mimn_engine.data.bags import Bags
from mimn_engine.predictions import export_bag_predictions, export_instance_predictions
from tests.mutation import MUTATIONS, edited_zip
from tests.saved_models.write import current_files

FILES = current_files()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_model_fails_on_opening_or_never(tmp_path, file):
    for seed in range(MUTATIONS // 6):
        rng = np.random.default_rng(seed)
        (path := tmp_path / f"{seed}.mimn").write_bytes(edited_zip(file.read_bytes(), rng))
        with contextlib.suppress(MimnError):
            model = load_model(path)
            bags = Bags.from_sizes(rng.random((30, model.estimator.n_features_in_)), [1, 4, 9, 16])
            labels = np.eye(4, len(model.class_names)) if model.target.is_label_sets else np.arange(4) % 2
            data = Dataset(bags, labels, list("abcd"), model.target, groups=np.array(list("ppqq")))
            prediction, chances = model.predict(data), model.probabilities(data)
            assert model.evaluate(data).values() and len(model.predict_labels(data)) == 4
            export_bag_predictions(tmp_path / "out.csv", data, prediction, model.class_names, chances)
            save_model(model, path)
            export_instance_predictions(tmp_path / "out.csv", data, prediction, model.class_names)


def test_a_word_in_place_of_an_automatic_number_is_refused(tmp_path):
    data = make_gaussian_bags(n_bags=20)
    model = MIMNClassifier().fit(data.bags, data.labels)
    model.chosen_["max_iter"] = "many"
    save_model(model, tmp_path / "model.mimn")
    with pytest.raises(MimnError, match="max_iter is no number"):
        load_model(tmp_path / "model.mimn")
