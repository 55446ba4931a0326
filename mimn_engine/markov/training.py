"""Runs an optimizer: the start, the iteration limit, restarts, and several classes in step."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

import numpy as np

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.markov.starts import ways_to_start
from mimn_engine.progress import report
from mimn_engine.results import Snapshot


def train(
    objectives: list[Objective], settings: MarkovSettings, at_limit: str = "", shows_start: bool = False
) -> Iterator[Snapshot]:
    """Snapshots whose weights have one row per objective, and whose losses are the objectives' sum.

    `at_limit` is the stop reason at `max_iter`, if the user did not set that. With `shows_start`, the search
    for a start comes first, from weights that know nothing; only those snapshots name a stage.
    """
    at_limit = at_limit or f"Reached the limit of {settings.max_iter:,} iterations."
    seeds = np.random.default_rng(settings.random_state).spawn(len(objectives))
    runs = [
        _best_of_runs(objective, settings, rng, at_limit, shows_start)
        for objective, rng in zip(objectives, seeds, strict=True)
    ]
    latest = [next(run) for run in runs]
    iteration = 0
    while True:
        changes = [snapshot.label_changes for snapshot in latest if snapshot.label_changes is not None]
        reasons = [snapshot.stop_reason for snapshot in latest if snapshot.stop_reason]
        stop_reason = _joined(reasons) if len(reasons) == len(runs) else None
        yield Snapshot(
            iteration,
            np.array([snapshot.weights for snapshot in latest]),
            sum(snapshot.data_loss for snapshot in latest),
            sum(snapshot.penalty for snapshot in latest),
            sum(changes) if changes else None,
            stop_reason,
            latest[0].stage,
        )
        if stop_reason:
            return
        latest = [last if last.stop_reason else next(run) for last, run in zip(latest, runs, strict=True)]
        iteration += 1


def _joined(reasons: list[str]) -> str:
    if len(set(reasons)) == 1:
        return reasons[0]
    return " ".join(
        f"{reason.removesuffix('.')} ({reasons.count(reason)} of {len(reasons)} classes)."
        for reason in dict.fromkeys(reasons)
    )


def _best_of_runs(
    objective: Objective, settings: MarkovSettings, rng: np.random.Generator, at_limit: str, shows_start: bool
) -> Iterator[Snapshot]:
    ends: list[Snapshot] = []
    for run in range(settings.restarts + 1):
        stage, weights = "Nothing is learned yet.", np.zeros(objective.network.n_weights)
        for found in ways_to_start(objective, settings, rng, is_restart=run > 0):
            if shows_start and run == 0:
                yield replace(objective.at(weights).snapshot(0), stage=stage)
            stage, weights = found
        for snapshot in _run(objective, objective.at(weights), settings, rng, at_limit):
            report()
            if snapshot.stop_reason and settings.restarts:
                ends.append(snapshot)
                snapshot = replace(snapshot, stop_reason=None)
            yield snapshot
    if ends:
        best = min(ends, key=lambda end: end.loss)
        yield replace(best, stop_reason=f"Kept run {ends.index(best) + 1} of {len(ends)}. {best.stop_reason}")


def _run(
    objective: Objective, start: Point, settings: MarkovSettings, rng: np.random.Generator, at_limit: str
) -> Iterator[Snapshot]:
    """One run. It ends on its best weights, or on its latest if the optimizer does not minimise J."""
    # Imported on use, so that a solver's library loads only when it is needed.
    optimize = import_module(f"mimn_engine.markov.optimizers.{settings.optimizer}").optimize
    steps, best = optimize(objective, start, settings, rng), start.snapshot(0)
    del start  # it holds arrays as long as the data
    yield best
    for snapshot in steps:
        if snapshot.loss <= best.loss or not settings.solver.minimises:
            best = snapshot
        if snapshot.stop_reason or snapshot.iteration == settings.max_iter:
            reason = snapshot.stop_reason or at_limit
            yield replace(best, iteration=snapshot.iteration, stop_reason=reason)
            return
        yield snapshot
