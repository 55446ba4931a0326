"""A comparison's mean ranks as a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mimn_engine.errors import MimnError
from mimn_engine.evaluation.exports import check_suffix, write_rows
from mimn_engine.evaluation.figures import FIGURE_SUFFIXES, save_rank_plot
from mimn_engine.evaluation.table import ResultTable

RANK_SUFFIXES = (".csv", *FIGURE_SUFFIXES)


def export_ranks(table: ResultTable, path: str | Path) -> None:
    """The critical-difference plot, or as CSV a row for each method."""
    suffix = check_suffix(path, RANK_SUFFIXES)
    if table.ranking is None:
        raise MimnError(table.why_no_ranking)
    if suffix == ".csv":
        write_rows(path, list(rank_rows(table)))
    else:
        save_rank_plot(path, table.ranking)


def rank_rows(table: ResultTable) -> Iterator[dict[str, Any]]:
    """A row for each method, from the best to the worst; none if the table has no ranks."""
    if (ranking := table.ranking) is None:
        return
    for row in ranking.order:
        yield {
            "method": ranking.names[row],
            "measure": table.measure,
            "mean_rank": float(ranking.mean_ranks[row]),
            "data_sets": ranking.n_sets,
            "friedman_p": ranking.p_value,
            "critical_difference": ranking.critical_difference,
        } | {
            f"holm_p against {ranking.names[other]}": float(ranking.pair_p_values[row, other])
            for other in ranking.order
        }
