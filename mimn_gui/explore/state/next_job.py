"""What is wanted, what we have, and so which job is next: to load, or to work out a frame. No Qt."""

from collections.abc import Collection
from enum import Enum, auto

from mimn_gui.explore.state.data import Data, DataChoice
from mimn_gui.explore.state.frame import FrameRequest, Line, Window
from mimn_gui.explore.state.look import Look
from mimn_gui.explore.state.run import Run
from mimn_gui.explore.state.shown import Shown


class Load(Enum):
    UNDER_WAY = auto()
    NOTHING = auto()
    RESTORE = auto()  # the bags that a model was trained on, since a setting has been put back
    SPLIT = auto()  # the same bags, with others held out
    READ = auto()


def next_load(
    wanted: DataChoice, loaded: DataChoice, loading: DataChoice | None, trained_on: Collection[DataChoice]
) -> Load:
    """Any answer but `UNDER_WAY` makes the job that is `loading` pointless."""
    if wanted == loading:
        return Load.UNDER_WAY
    if wanted == loaded:
        return Load.NOTHING
    if wanted in trained_on:
        return Load.RESTORE
    same_bags = wanted.source is not None and wanted.seeded_source == loaded.seeded_source
    return Load.SPLIT if same_bags else Load.READ


def next_frame(
    data: Data,
    run: Run | None,
    look: Look,
    index: int,
    line: Line | None,
    window: Window | None,
    requested: FrameRequest | None,
) -> FrameRequest | None:
    """The frame to work out, unless there is nothing to picture or it is the one `requested` last."""
    if run is None or run.data is not data or not run.steps:
        return None
    wish, unseen = Shown(data, run.choice, look, run), run.unseen if look.cross_validated else None
    n_features = data.dataset.bags.n_features
    wanted = {
        "given": look.colour == "given" and unseen is None,
        "score_plane": wish.has_scatter and look.axes == "score" and n_features > 2,
        "bag_plane": wish.view == "bags",
        "contributions": look.details == "instances",
        "network": look.details == "network" and wish.has_network,
        "slopes": look.details == "weights",
    }
    request = FrameRequest(
        run,
        index,
        None if unseen else line,
        wish.selected,
        # A projection has no true boundary to shade, and cross-validation has one for each fold.
        window if n_features == 2 and unseen is None else None,
        frozenset(name for name in wanted if wanted[name]),
        data.parts["all"] if unseen else wish.part,
        run.finished,
        wish.focus,
        wish.instance,
        unseen,
    )
    return None if request == requested else request
