import numpy as np
import pytest


def check_network(plot):
    """The numbers, as they are written, add up to the model's decision."""
    content, frame = plot.content, plot.shown.frame

    def written(values):
        return sum(float(f"{value:.{content.decimals}f}") for value in values)

    fed = next(total for total in content.totals if total.side == content.side)
    inflow = fed.lines[0 if content.can_flip else -1][1]
    assert written(node.term for node in content.nodes) == pytest.approx(written([inflow]), abs=1e-9)
    for total in content.totals:
        values = [value for _, value in total.lines]
        assert written(values[:2]) == pytest.approx(written(values[2:3]), abs=1e-9)
    signed = [total.lines[-1][1] * (2 * total.side - 1) for total in content.totals]
    assert written(signed) == pytest.approx(content.decision, abs=1e-9)
    decision = np.ravel(frame.judged.decision[0])[frame.explained_class or 0]
    assert content.decision == pytest.approx(decision, rel=1e-4, abs=1e-5 + 0.5 * 10**-content.decimals)
