import numpy as np

from mimn_engine import TrainedModel, load, make_method, save_model
from tests.data_files import sample, write_pictures


def test_gaps_categories_and_partly_labelled_instances_are_trained_on_and_drawn(app, tmp_path):
    frame = sample(n_bags=20)
    frame = frame.assign(
        f1=frame.f1.mask(frame.index % 4 == 0), instance_label=frame.label.mask(frame.index % 3 == 0)
    )
    frame.assign(colour=np.resize(["red", "blue"], len(frame))).to_csv(tmp_path / "a.csv", index=False)
    app.open(tmp_path / "a.csv")
    for method in ("mimn", "nearest-bags"):
        app.train(method)
        for colour in ("truth", "errors"):
            app.model.look.change(colour=colour)
            app.settle()
        assert np.isfinite(app.shown.data.plane.points).all()
        assert np.isfinite(app.shown.frame.prediction.decision).all() and not app.window.banner.shows_error


def test_a_model_reads_the_pictures_on_show_in_its_own_way(app, tmp_path):
    write_pictures(tmp_path / "all", per_class=3)
    data = load(tmp_path / "all", tiles=4)
    save_model(TrainedModel.of(make_method("mimn").fit(data.bags, data.labels), data), tmp_path / "m.mimn")
    app.open(tmp_path / "all")
    app.open(tmp_path / "m.mimn")
    app.until(lambda: app.dataset.bags.n_instances == data.bags.n_instances)
    assert app.dataset.checksum() == data.checksum()
