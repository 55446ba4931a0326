from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.gui.driving import LEFT


def click_in(menu, start):
    action = next(action for action in menu.actions() if action.text().replace("&", "").startswith(start))
    QTest.mouseClick(menu, LEFT, Qt.KeyboardModifier.NoModifier, menu.actionGeometry(action).center())
    return action.menu()


def three_clicks(app):
    file = click_in(app.window.menuBar(), "File")
    benchmarks = click_in(file, "Open Benchmark")
    app.until(benchmarks.isVisible)
    click_in(benchmarks, "Musk1")


def test_three_clicks_open_musk1_and_a_workspace_fetches_it_elsewhere(launch, mirror, answers, tmp_path):
    benchmark, app = mirror.invent("musk1"), launch()
    three_clicks(app)
    app.settle()
    assert app.dataset.class_names == ("non-musk", "musk") and "Dietterich" in app.window.banner.text()
    answers.append(tmp_path / "class.mimn-workspace")
    app.menu("Save Workspace")
    benchmark.path.unlink()
    later = launch()
    later.open(tmp_path / "class.mimn-workspace")
    assert later.dataset.checksum() == app.dataset.checksum()


def test_a_download_can_be_stopped_and_one_that_fails_says_what_to_do(app, mirror):
    benchmark, before = mirror.invent("musk1"), app.dataset
    mirror.flowing.clear()
    with_progress = []
    app.data.loader.progress.connect(lambda _, text: with_progress.append(text))
    three_clicks(app)
    app.until(lambda: with_progress)
    app.menu("Stop")
    assert "Downloading Musk1" in with_progress[0] and app.dataset is before
    mirror.files.clear()
    three_clicks(app)
    app.settle()
    assert str(benchmark.path) in app.window.banner.text() and app.dataset is before


def test_a_preset_downloads_what_it_lacks_when_asked(app, mirror):
    mirror.invent("musk1")
    app.menu("Compare")
    tab = app.window.compare_tab()
    app.choose(tab.panel.presets, "thesis-7")
    assert not mirror.asked and tab.run_button.isEnabled()
    app.click(tab.panel.download)
    assert [name for name, _ in tab.state.setup.data] == ["Musk1"]
    assert "Could not download" in tab.banner.text() and "4 Files" in tab.panel.download.text()
