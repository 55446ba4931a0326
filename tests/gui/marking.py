"""What the tests of marks share."""

import numpy as np

from mimn_engine.data.source import Source
from mimn_gui.explore.state.data import DataChoice

TUMOUR, INK = np.array([2.2, -0.4]), np.array([-0.8, 2.6])


def inked(app):
    """With a model trained on tumours and ink, and the controls for marks on show."""
    app.data.open(DataChoice(Source("ink", {"n_bags": 40})))
    app.settle()
    app.train()
    app.click(app.stage.mark)
    return app


def around(centre):
    return centre + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def rows_near(app, centre, part="train"):
    rows = app.data.current.parts[part].rows
    return rows[np.hypot(*(app.dataset.bags.instances[rows] - centre).T) < 0.7].tolist()


def mark(app, rows, label):
    app.look.select_instances(np.array(rows))
    app.settle()
    app.menu(("Mark Selection Negative", "Mark Selection Positive")[label])


def marks_of(app):
    return dict(zip(app.data.marks.rows.tolist(), app.data.marks.labels.tolist(), strict=True))
