"""Which job comes next, decided without Qt."""

from dataclasses import replace

import pytest

from mimn_engine.data.source import Source
from mimn_gui.explore.state.data import DataChoice, loading_job
from mimn_gui.explore.state.look import Look
from mimn_gui.explore.state.next_job import Load, next_frame, next_load
from mimn_gui.explore.state.run import ModelChoice, Run, Step

GENERATED, FILE = DataChoice(Source("gaussian", {"n_bags": 8})), DataChoice(Source("bags.csv"))
WIDER = replace(GENERATED, source=Source("gaussian", {"n_bags": 8, "spread": 1}))
DATA, MODEL, WINDOW = loading_job(GENERATED)(), ModelChoice.of(), (0, 0, 1, 1)
DRAWN = DataChoice(None, DATA.dataset)
RUN = Run(DATA, MODEL, steps=[Step(None, 0.0)])


@pytest.mark.parametrize(
    ("wanted", "loaded", "loading", "trained_on", "expected"),
    [
        (GENERATED, GENERATED, None, [], Load.NOTHING),
        (GENERATED, GENERATED, WIDER, [GENERATED], Load.NOTHING),
        (WIDER, GENERATED, WIDER, [], Load.UNDER_WAY),
        (WIDER, GENERATED, FILE, [GENERATED], Load.READ),
        (GENERATED, WIDER, None, [FILE, GENERATED], Load.RESTORE),
        (replace(GENERATED, test_share=0.5), GENERATED, None, [], Load.SPLIT),
        (replace(GENERATED, seed=1), GENERATED, None, [], Load.READ),
        (replace(FILE, seed=1), FILE, None, [], Load.SPLIT),
        (replace(DRAWN, drawing=replace(DATA.dataset)), DRAWN, None, [], Load.READ),
    ],
)
def test_the_cheapest_way_to_the_wanted_data(wanted, loaded, loading, trained_on, expected):
    assert next_load(wanted, loaded, loading, trained_on) is expected


def test_a_frame_is_asked_for_once_and_again_only_for_what_alters_it():
    first = next_frame(DATA, RUN, Look(selected=99), 0, None, WINDOW, None)
    assert (first.run, first.selected, first.window, first.wanted) == (RUN, 7, WINDOW, set())
    assert next_frame(DATA, RUN, Look(selected=7, colour="score"), 0, None, WINDOW, first) is None
    assert next_frame(DATA, RUN, Look(selected=7, colour="given"), 0, None, WINDOW, first).wanted == {"given"}
    assert next_frame(DATA, RUN, Look(selected=7), 1, None, WINDOW, first).index == 1


@pytest.mark.parametrize("run", [None, replace(RUN, steps=[]), replace(RUN, data=replace(DATA))])
def test_only_a_run_with_a_step_on_these_bags_is_pictured(run):
    assert next_frame(DATA, run, Look(), 0, None, WINDOW, None) is None


def test_a_projection_is_not_shaded():
    data = loading_job(DataChoice(Source("digits", {"n_bags": 8})))()
    assert next_frame(data, replace(RUN, data=data), Look(), 0, None, WINDOW, None).window is None
