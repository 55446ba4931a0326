"""`python -m standalone.check ARCHIVE` uses a built app as a student would, and fails if anything does.

The app is unpacked in a new folder with a space in its name, and finds no program on the PATH. This script
needs the project installed, to write the files. On Linux without a screen, put `xvfb-run -a` before it.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import pandas as pd
from PIL import Image

from mimn_engine.methods import METHODS
from tests.data_files import WRITERS, documents, reviews, sample, write_pictures
from tests.own_folders import own_folders

HERE = Path(__file__).resolve().parent


class App:
    def __init__(self, archive: str, folder: Path) -> None:
        shutil.unpack_archive(archive, folder / "my apps")
        [unpacked] = (folder / "my apps").iterdir()
        self.programs = unpacked / "Contents/MacOS" if sys.platform == "darwin" else unpacked
        (temporary := folder / "temporary").mkdir()
        self.environment = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
        self.environment |= own_folders(folder)
        self.environment |= {"PATH": str(temporary), "TMPDIR": str(temporary)}

    def run(self, program: str, *words: str, status: int = 0) -> str:
        """Its output, or its error message if it is to fail."""
        print(program, *words[:2], flush=True)
        done = subprocess.run(
            [self.programs / program, *words],
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=1200,
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done.stderr if status else done.stdout


def check_training(app: App) -> None:
    app.run("mimn", "train", "gaussian", "--out", "model.mimn")
    assert "AUC" in app.run("mimn", "test", "model.mimn", "gaussian")
    assert "standalone app" in app.run("mimn", "cv", "gaussian", "--scheduler=no-protocol://", status=1)


def check_every_method_on_workers(app: App) -> None:
    sample(24).to_csv("bags.csv", index=False)
    rows = [*METHODS, "mimn:optimizer=sgd", "mimn:optimizer=svm", "mimn:optimizer=lp"]
    versions = json.loads(app.run("mimn", "compare", "bags.csv", "-m", "mean-lda", "--json"))["versions"]
    solvers = {"cvxopt": "mimn:optimizer=qp", "POT": "nearest-bags:metric=emd"}
    rows += [row for library, row in solvers.items() if versions[library] != "not installed"]
    methods = [f"--method={row}" for row in rows]
    app.run("mimn", "compare", "bags.csv", "--folds=2", "--jobs=2", "--out=folds.csv", *methods)
    folds = pd.read_csv("folds.csv")
    assert len(folds) == 2 * len(rows) and folds["accuracy"].notna().all(), folds


def check_every_format(app: App) -> None:
    frame = sample()
    for name, write in WRITERS.items():
        write(frame, Path(name))
    with h5py.File("text.h5", "w") as file:  # text of variable length is read by another process
        file["features"], file["labels"] = frame.iloc[:, 2:].to_numpy(), frame["label"].to_numpy()
        file["bag_ids"] = [f"bag {number}" for number in frame["bag"]]
    words = frame["label"].map({0: "pièce très saine", 1: "pièce abîmée"})
    frame.assign(label=words).to_csv("french.csv", index=False, encoding="cp1252")
    write_pictures(Path("pictures"), per_class=6)
    documents(reviews()).to_csv("documents.csv", index=False)
    data = [*WRITERS, "text.h5", "french.csv", "documents.csv", "pictures", "digits"]
    app.run("mimn", "compare", *data, "--method=mean-lda", "--folds=2", "--out=formats.csv")
    assert pd.read_csv("formats.csv")["accuracy"].count() == 2 * len(data)
    assert "standalone app" in app.run("mimn", "info", "pictures", "--encoder=some/model", status=1)


def check_the_window(app: App) -> None:
    app.run("mimn-gui", "--help")
    script = str(HERE / "check_window.py")
    app.run("mimn-gui", "-c", "import runpy, sys; runpy.run_path(sys.argv.pop(), None, '__main__')", script)
    with Image.open("plot.png") as plot, Image.open("training.gif") as animation:
        assert plot.convert("L").getextrema()[0] < 100 and animation.n_frames > 1
    assert Path("plot.pdf").read_bytes().startswith(b"%PDF") and "<svg" in Path("plot.svg").read_text("utf-8")
    page = Path("hand-out.html").read_text("utf-8")
    assert "<svg" in page and "data:image/webp" in page


if __name__ == "__main__":
    archive = str(Path(sys.argv[1]).resolve())
    with TemporaryDirectory(prefix="mimn-check-") as scratch:
        app = App(archive, Path(scratch))
        os.chdir(scratch)
        try:
            for check in (
                check_training,
                check_every_format,
                check_every_method_on_workers,
                check_the_window,
            ):
                check(app)
        finally:
            os.chdir(HERE)
    print("The standalone app works.")
