import numpy as np
import pytest

from mimn_engine.data.bags import as_bags
from mimn_engine.data.copies import copied_bags


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(5))
def test_copies_equal_those_found_by_comparing_all(seed, dtype):
    rng = np.random.default_rng(seed)
    bags = [(rng.random((rng.integers(1, 4), 20)) < 0.02).astype(dtype) for _ in range(200)]
    same = {}
    for index, bag in enumerate(bags):
        same.setdefault(str(sorted(bag.tolist())), []).append(index)
    expected = [members for members in same.values() if len(members) > 1]
    assert expected and [members.tolist() for members in copied_bags(as_bags(bags))] == expected
