"""How far an accuracy can be trusted."""

import numpy as np

_Z_95 = 1.959964


def wilson_interval(right: float, count: float) -> tuple[float, float]:
    """The 95% interval of an accuracy, for independent bags. E. B. Wilson, JASA 22, 1927."""
    reach = _Z_95 * (right * (count - right) / count + _Z_95**2 / 4) ** 0.5
    middle, scale = right + _Z_95**2 / 2, count + _Z_95**2
    return max(0.0, (middle - reach) / scale), min(1.0, (middle + reach) / scale)


def design_effect(is_right: np.ndarray, codes: np.ndarray) -> float:
    """How many bags count as one independent bag, where those of a group err together (Kish 1965)."""
    sizes, share = np.bincount(codes), is_right.mean()
    most = float(sizes @ sizes / len(codes))  # where a group's bags always agree
    if (count := np.count_nonzero(sizes)) == 1 or share in (0, 1):
        return most
    excess = np.bincount(codes, is_right) - share * sizes
    variance = excess @ excess * count / (count - 1)
    return float(np.clip(variance / (len(codes) * share * (1 - share)), 1, most))


def balanced_count(labels: np.ndarray) -> float:
    """How many bags a plain accuracy would need to be as precise as the balanced accuracy of these."""
    sizes = np.unique(labels, return_counts=True)[1]
    return float(len(sizes) ** 2 / np.sum(1 / sizes))
