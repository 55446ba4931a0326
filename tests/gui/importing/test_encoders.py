import threading

import pytest
from PySide6.QtWidgets import QInputDialog

from mimn_engine import TrainedModel, load, make_method, save_model
from mimn_engine.data.options import PICTURE_ENCODER
from mimn_engine.data.readers.encoders import picture_encoder
from mimn_engine.extras import how_to_add
from mimn_engine.progress import report
from tests.data_files import write_pictures
from tests.encoders import write_model


@pytest.fixture
def pictures(tmp_path):
    write_pictures(tmp_path / "pictures", per_class=4)
    return tmp_path / "pictures"


def test_without_the_extra_the_window_gives_the_command(app, pictures):
    app.open(pictures)
    assert app.dataset.bags.n_features == 12 and app.window.banner.text().endswith(how_to_add("pictures"))


def test_the_default_is_offered_once_and_can_be_chosen_later(app, pictures, network, answers):
    answers += ["", "Download"]
    app.open(pictures)
    assert f"{PICTURE_ENCODER} (88 MB) from hub.example" in answers.asked[0]
    assert app.dataset.bags.n_features == 12 and not network.downloads
    app.window.banner.remedy_button.click()
    dialog = app.window.opening.dialog
    app.until(dialog.open_button.isEnabled)
    assert len(answers.asked) == 1
    dialog.settings.choosers["encoder"].setCurrentText("DINOv2 small")
    app.until(dialog.open_button.isEnabled)
    dialog.open_button.click()
    app.settle()
    assert app.dataset.bags.n_features == 3 and network.downloads == [PICTURE_ENCODER]


def test_other_models_can_be_named_while_one_is_at_work(
    app, pictures, network, answers, monkeypatch, tmp_path
):
    def endless(*_):
        while not threading.Event().wait(0.01):
            report()

    answers += ["Download", write_model(tmp_path / "mine", seed=1), "Download"]
    with monkeypatch.context() as slow:
        slow.setattr(picture_encoder, "encode_in_worker", endless)
        app.window.opening.import_data(str(pictures))
        dialog = app.window.opening.dialog
        app.until((chooser := dialog.settings.choosers["encoder"]).isVisible)
        assert dialog.runner.busy
    chooser.setCurrentText("From a folder…")
    app.until(dialog.open_button.isEnabled)
    assert dialog.dataset.recipe["encoder"] == str(tmp_path / "mine") and chooser.currentText() == "mine"
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: (" some/one ", True))
    chooser.setCurrentText("Another model…")
    app.until(dialog.open_button.isEnabled)
    assert network.downloads == [PICTURE_ENCODER, "some/one"]


@pytest.mark.parametrize("file", ["m.mimn", "w.mimn-workspace"])
def test_someone_elses_file_downloads_nothing_unasked(launch, pictures, network, answers, tmp_path, file):
    data, theirs = load(pictures, encoder="some/one"), launch()
    save_model(
        TrainedModel.of(make_method("mean-lda").fit(data.bags, data.labels), data), tmp_path / "m.mimn"
    )
    theirs.window.opening.open_data(str(pictures), {"encoder": "some/one"})
    theirs.settle()
    answers += [tmp_path / "w.mimn-workspace", "", "", "Download"]
    theirs.window.saving.save_workspace()
    theirs.settle()
    network.downloads.clear()
    app = launch()
    app.open(pictures)
    app.open(tmp_path / file)
    assert "some/one from hub.example" in answers.asked[-1] and not network.downloads
    assert "was not downloaded" in app.window.banner.text()
    app.open(tmp_path / file)
    assert network.downloads == ["some/one"] and app.dataset.checksum() == data.checksum()
