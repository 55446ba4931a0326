"""The L1 program solved by HiGHS, each time from the last solution's basis."""

from itertools import compress

import highspy
import numpy as np

from mimn_engine.numerics.program import Program
from mimn_engine.numerics.threads import on_own_thread
from mimn_engine.progress import report

_WORK = 100_000_000  # pivots × coefficients in one run, which is all that goes on after Stop
_MOST_PIVOTS_AT_ONCE, _MAX_PIVOTS = 1000, 200_000


class WarmSimplex:
    """Solves the dual, which has a multiplier α in [0, 1] for each cut:

        maximise α · offsets  with  |α @ rows| ≤ slopes  and  Σ α ≤ 1 in each group.

    It needs no split of w into two signs, and as every variable is boxed, the dual simplex method can go on
    from any basis, even after the frozen labellings have changed the matrix. The weights are its row duals.
    """

    def __init__(self) -> None:
        self._highs = highspy.Highs()
        options: dict[str, bool | int | str] = {
            "output_flag": False,
            "presolve": "off",
            "solver": "simplex",
        }
        for name, value in options.items():
            self._highs.setOptionValue(name, value)
        self._basis: highspy.HighsBasis | None = None

    def solve(self, program: Program) -> np.ndarray | None:
        highs, (n_cuts, n_weights) = self._highs, program.rows.shape
        if n_cuts == 0:
            return np.zeros(n_weights)
        # HiGHS refuses huge coefficients and drops tiny ones.
        units = np.abs(program.rows).max(axis=0).clip(1e-6 * program.slopes)
        units[units == 0] = 1
        limits = program.slopes / units
        entries = np.column_stack([program.rows / units, np.ones(n_cuts)])
        places = np.column_stack([np.tile(np.arange(n_weights), (n_cuts, 1)), n_weights + program.groups])
        lower, upper = np.pad(-limits, (0, program.n_groups)), np.append(limits, np.ones(program.n_groups))
        highs.clearModel()
        highs.addRows(len(lower), lower, upper, 0, [], [], [])
        starts = np.arange(n_cuts) * (n_weights + 1)
        highs.addCols(
            n_cuts, -program.offsets, np.zeros(n_cuts), np.ones(n_cuts), entries.size, starts, places.ravel(),
            entries.ravel(),
        )  # fmt: skip
        if self._basis is not None:
            highs.setBasis(self._carried_over(self._basis, program))
        if not self._run():
            highs.clearSolver()  # a basis can become ill-conditioned when the labellings change
            if not self._run():
                return None
        self._basis = highs.getBasis()
        return np.array(highs.getSolution().row_dual[:n_weights]) / units

    @staticmethod
    def _carried_over(basis: highspy.HighsBasis, program: Program) -> highspy.HighsBasis:
        columns = list(compress(basis.col_status, program.kept))
        basis.col_status = columns + [highspy.HighsBasisStatus.kLower] * (len(program.rows) - len(columns))
        basis.alien = True  # asks HiGHS to mend a basis that has become singular
        return basis

    def _run_and_end_workers(self) -> None:
        """Solve, on a thread that is about to end: on Windows, HiGHS's workers must end before it."""
        self._highs.run()
        self._highs.resetGlobalScheduler(False)

    def _run(self) -> bool:
        pivots = int(np.clip(_WORK // max(1, self._highs.getNumNz()), 100, _MOST_PIVOTS_AT_ONCE))
        self._highs.setOptionValue("simplex_iteration_limit", pivots)
        for _ in range(_MAX_PIVOTS // pivots):
            report()
            on_own_thread(self._run_and_end_workers) if pivots < _MOST_PIVOTS_AT_ONCE else self._highs.run()
            if self._highs.getModelStatus() != highspy.HighsModelStatus.kIterationLimit:
                break
        return self._highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
