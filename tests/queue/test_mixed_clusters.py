"""On mixed clusters, under failures and meddling, no promise is broken and every plan works.

`support/queue_history.py` makes the calls, and `support/queue_rules.py` has what must hold.
"""

from collections import Counter

import pytest
from hypothesis import settings
from support.queue_history import History

POLICIES = [("fcfs", 100), ("easy", 1), ("easy", 100)]
POLICIES += [("conservative", depth) for depth in (1, 3, None)]


@pytest.mark.parametrize(("policy", "depth"), POLICIES)
def test_random_histories(policy, depth):
    seeds = range(settings().max_examples // 3)
    tally = sum((History(seed, policy, depth).run(passes=30) for seed in seeds), Counter())
    print(*sorted(tally.items()), sep="\n")  # pytest -s shows what the histories reached
    for outcome in ("promise kept", "moved", "stuck", "endless"):
        assert tally[outcome], outcome
    if policy == "easy" or depth is None:
        assert tally["passed"] > len(seeds)
        assert tally["passed on spare resources"]
    assert 10 * tally["sites parted"] < len(seeds)
