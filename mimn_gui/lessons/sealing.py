"""A student's own bags for a goal: those to work with, and those that stay sealed until the hand-in."""

from dataclasses import dataclass, replace

from mimn_engine.errors import MimnError
from mimn_engine.hand_ins import seed_of
from mimn_engine.numerics.scores import Scores
from mimn_gui.explore.state.data import Data, DataChoice, loading_job
from mimn_gui.explore.state.run import Run
from mimn_gui.lessons.scene import Scene


def own_data(data: DataChoice, student: str) -> DataChoice:
    """The student's seed decides the split, and any generated bags."""
    source = data.source
    if source is not None and source.is_generated:
        options = {name: value for name, value in source.options.items() if name != "random_state"}
        source = replace(source, options=options)
    return replace(data, source=source, seed=seed_of(student), test_bags=None)


@dataclass(frozen=True, eq=False)
class Sealed:
    """Explore is only given `open_bags`, so no view, export or comparison can show the others."""

    whole: Data  # its held-out bags are the sealed ones
    open_bags: DataChoice

    @classmethod
    def of(cls, scene: Scene, student: str) -> "Sealed":
        whole = loading_job(own_data(scene.data, student), scene.carried)()
        if not whole.held_out.any():
            raise MimnError("This goal needs bags to seal, and its scene holds none out.")
        training = replace(whole.dataset.subset(whole.parts["train"].bags), split=None)
        return cls(whole, DataChoice(None, training, test_share=0.0, seed=whole.choice.seed))

    @property
    def count(self) -> int:
        return len(self.whole.parts["test"].bags)

    def scores(self, run: Run) -> Scores | None:
        """The scores on the sealed bags of a run that finished on the open ones."""
        return self.whole.scores(run.model_at(-1).predict_all(self.whole.dataset.bags), "test")
