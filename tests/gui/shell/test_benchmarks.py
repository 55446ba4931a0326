from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from mimn_gui.lessons.handout.film import film
from mimn_gui.lessons.shipped import lesson_from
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


def test_a_scene_downloads_its_benchmark_only_when_asked_and_holds_up_no_other(app, mirror):
    benchmark, lessons, notice = mirror.invent("musk1"), app.window.lessons, app.window.download_notice
    scenes = [{"caption": "Real", "source": "musk1", "training": "end"}, {"caption": "Generated"}]
    lesson = lesson_from({"title": "Musk", "common": {"source": "spices", "controls": []}, "scenes": scenes})
    lessons.start(lesson.checked())
    app.settle()
    assert notice.isVisible() and not app.stage.isVisible() and "Dietterich" in notice.text.text()
    assert "not been downloaded" in film(lesson.with_scenes(1, 2))[0].problem and not mirror.asked
    app.menu("Next Scene")
    assert app.stage.isVisible() and not notice.isVisible() and not lessons.problem
    app.menu("Previous Scene")

    files, mirror.files = mirror.files, {}
    app.click(notice.download)
    assert str(benchmark.path) in notice.failure.text() and not (app.stage.isVisible() or lessons.problem)
    mirror.files = files
    app.click(notice.download)
    assert app.stage.isVisible() and app.dataset.name == "Musk1" and app.shown.frame and lessons.scene

    mirror.asked.clear()
    app.menu("Next Scene")
    app.menu("Previous Scene")
    assert app.dataset.name == "Musk1" and not (notice.isVisible() or mirror.asked)
