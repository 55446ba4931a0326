"""Whole slides: from files to heat maps, and panning. Arguments are `pan`, and the names of encoders.

It needs the slides extra, and the extra of each encoder, which it downloads. `pan` needs a display.
"""

import gc
import json
import os
import sys
import tempfile
import time
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score

from mimn_engine import load
from mimn_engine.cli import main as command
from mimn_engine.data.options import BUILTIN
from tests.benchmarks.timing import Row, main
from tests.data_files import write_slide
from tests.own_folders import own_folders
from tests.public_data import public_file
from tests.pyramids import GLASS, TILE, aperio, write_pyramid, write_tiles

PICTURE, MARGIN, SLIDES, HUGE = 500, 300, 12, 50_000
_DOWNLOADS = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))  # kept from run to run
OFFSET = (1500, 700)  # of the test slides' bounds


@cache
def colon():
    """The pictures without epithelium, and those with it."""
    with zipfile.ZipFile(public_file("pictures/colon.zip")) as archive:
        names = sorted(archive.namelist())
        return [
            [np.asarray(Image.open(archive.open(name))) for name in names if name.startswith(kind)]
            for kind in ("negative", "positive")
        ]


def write_colon_slides(folder, half, suffix=".svs", offset=(0, 0)):
    """Slides of 4 × 3 pictures from one half of the set. Gives, by name, where the two positive ones lie."""
    rng, regions, rows = np.random.default_rng(half), {}, ["slide,label"]
    for number in range(SLIDES):
        image = np.full((3 * PICTURE + 2 * MARGIN, 4 * PICTURE + 2 * MARGIN, 3), GLASS, np.uint8)
        regions[name := f"slide_{half}{number:02}"] = region = np.zeros(image.shape[:2], bool)
        first = rng.integers(3), rng.integers(3)
        for row, column in np.ndindex(3, 4):
            is_positive = bool(number % 2 and row == first[0] and column - first[1] in (0, 1))
            pictures = colon()[is_positive][half::2]
            place = tuple(slice(MARGIN + k * PICTURE, MARGIN + (k + 1) * PICTURE) for k in (row, column))
            image[place] = np.rot90(pictures[rng.integers(len(pictures))], rng.integers(4))
            region[place] = is_positive
        write_pyramid(folder / f"{name}{suffix}", image, offset=offset, jpeg=True)
        rows.append(f"{name},{'positive' if number % 2 else 'negative'}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return regions


def files_to_maps(folder, encoder):
    """The commands train on Aperio files and map Leica files of other pictures. The GeoJSON is judged."""
    write_colon_slides(folder / "train", 0)
    regions = write_colon_slides(folder / "test", 1, ".scn", OFFSET)
    for file in ("cmu_small_region.svs", "jpeg2000.svs"):
        data = load(public_file(f"whole_slides/{file}"), encoder=encoder)
        yield Row(f"{encoder}: patches of {file}", data.bags.n_instances, "")
    for reading in ("reading", "reading again"):
        began = time.perf_counter()
        count = load(folder / "train", encoder=encoder).bags.n_instances
        yield Row(
            f"{encoder}: {reading}, of {count} patches each",
            1000 * (time.perf_counter() - began) / count,
            "ms",
        )
    model, table = str(folder / "model.mimn"), folder / "bags.csv"
    assert command(["train", str(folder / "train"), "--encoder", encoder, "-o", model]) == 0
    maps = ["--heat-maps", str(folder / "maps"), "-o", str(table)]
    assert command(["predict", model, str(folder / "test"), *maps]) == 0
    bags = np.genfromtxt(table, delimiter=",", names=True, dtype=None, encoding="utf-8-sig")
    auc = roc_auc_score(bags["true_label"] == "positive", bags["score"])
    yield Row(f"{encoder}: AUC of the test slides", 100 * auc, "%", 50, "chance")
    found = [
        tiles_of(folder / f"maps/{name}_scores.geojson", each) for name, each in regions.items() if each.any()
    ]
    aucs = [roc_auc_score(shares > 0.5, scores) for scores, shares in found]
    yield Row(f"{encoder}: AUC of the patches within positive slides", 100 * np.mean(aucs), "%", 50, "chance")
    hits, chance = np.mean(
        [(shares[scores.argmax()] > 0.5, np.mean(shares > 0.5)) for scores, shares in found], 0
    )
    yield Row(f"{encoder}: top patch in the positive region", 100 * hits, "%", 100 * chance, "chance")


def tiles_of(path, region):
    """Each tile's score, and its share in the region, which is counted from the bounds as in QuPath."""
    scores, shares = [], []
    for tile in json.loads(path.read_text())["features"]:
        (left, top), _, (right, bottom) = np.array(tile["geometry"]["coordinates"][0][:3], int)
        scores += tile["properties"]["measurements"].values()
        shares.append(region[top:bottom, left:right].mean())
    return np.array(scores), np.array(shares)


def write_huge_slide(folder):
    """A pyramid whose JPEG tiles repeat those of the colon pictures, with features for every patch."""
    tiles = [np.ascontiguousarray(picture[:TILE, :TILE]) for kind in colon() for picture in kind]
    levels = [
        (HUGE // k, HUGE // k, lambda x, y: tiles[(7 * x + 31 * y) % len(tiles)]) for k in (1, 4, 16, 64)
    ]
    (folder / "slides").mkdir(parents=True)
    (folder / "features").mkdir()
    write_tiles(folder / "slides/s1.svs", levels, aperio(0.5), jpeg=True)
    corners, rng = np.argwhere(np.ones((HUGE // 224, HUGE // 224))) * 224, np.random.default_rng(0)
    for number in range(8):
        places = corners if number == 1 else corners[:2000]
        features = rng.normal(size=(len(places), 8)).astype(np.float32)
        features[:, 0] += (
            4 * (number % 2) * (rng.random(len(places)) < 0.3)
        )  # scattered: the longest outlines
        write_slide(folder / f"features/s{number}.h5", features, places)
    (folder / "features/labels.csv").write_text(
        "slide,label\n" + "".join(f"s{k},{k % 2}\n" for k in range(8))
    )


def pan(folder):
    from PySide6.QtCore import QEvent, QPointF
    from PySide6.QtWidgets import QApplication

    from mimn_gui.launch import open_window
    from tests.benchmarks.window import Paints, fit, longest_pause, pauses
    from tests.gui.driving import LEFT, NONE, Driver, wait

    write_huge_slide(folder)
    app = Driver(open_window(QApplication.instance() or QApplication([])))
    app.until(gc.get_freeze_count)
    app.window.open_path(str(folder / "features"), {"slides": str(folder / "slides")})
    app.settle()
    fit(app)
    app.settle()
    yield longest_pause(app, "showing the slide", lambda: app.look.change(selected=1, colour="score"))
    canvas = app.stage.canvas()
    paints, box = Paints(app, canvas), canvas.view_box

    def drag(strokes):
        for stroke in range(strokes):
            start = box.sceneBoundingRect().center()
            way = QPointF(*np.array([(9, 0), (0, 5), (9, 5), (-9, 0)][stroke % 4], float))
            kinds = [
                QEvent.Type.MouseButtonPress,
                *[QEvent.Type.MouseMove] * 30,
                QEvent.Type.MouseButtonRelease,
            ]
            for step, kind in enumerate(kinds):
                held = NONE if step == len(kinds) - 1 else LEFT
                app.mouse(kind, box.mapSceneToView(start + way * step).toTuple(), held)
                wait(8)

    for pixel in (60, 16, 4, 1):
        with pauses() as zooming:
            box.translateBy(QPointF(HUGE / 2, HUGE / 2) - box.viewRect().center())
            while canvas.pixel_size[0] > pixel:
                box.scaleBy((0.85, 0.85))
                wait(16)
        before, began, painted = box.viewRect().center(), time.perf_counter(), len(paints.seen)
        with pauses() as gaps:
            drag(8)
            ended = time.perf_counter()
            app.settle()
        assert box.viewRect().center() != before and canvas.tissue.items and not canvas.tissue.regions.problem
        where = f"at {canvas.pixel_size[0]:.2g} slide pixels a pixel"
        yield Row(f"longest pause: zooming and panning {where}", max(*zooming, *gaps), "ms", target="100")
        yield Row(f"frames a second {where}", (len(paints.seen) - painted) / (ended - began), "")
        yield Row(f"until all is sharp {where}", 1000 * (time.perf_counter() - ended), "ms")
    with pauses() as idle:
        wait(3000)
    yield Row("longest pause of the idle window", max(idle), "ms")
    yield longest_pause(app, "Top instances", lambda: app.look.change(view="gallery"))
    app.window.shutdown()


def run(parts=("pan", BUILTIN)):
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.update(own_folders(scratch), HF_HOME=_DOWNLOADS)
            yield from pan(Path(scratch)) if part == "pan" else files_to_maps(Path(scratch), part)


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:] or ("pan", BUILTIN)))
