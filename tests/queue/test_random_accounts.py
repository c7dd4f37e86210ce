"""Random trees of accounts and random jobs, held to a plain model of the rules.

After each pass, support/account_history.py checks that no start has passed a limit, that no victim
is one whom the rules protect, that each preemption would let its job start, and that the verdict
`quota` is true. Preemptions must come to rest, and in the end every job that can start must.
"""

from collections import Counter

import pytest
from support.account_history import History

SEEDS, PASSES = 24, 25
every_policy = pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative"])


def live_through(policy, cases, **options):
    """The histories must also reach each of the cases."""
    tally = Counter()
    for seed in range(SEEDS):
        tally += History(seed, policy, **options).run(PASSES)
    assert [case for case in cases if not tally[case]] == []


@every_policy
def test_no_limit_is_passed_and_no_job_waits_in_vain(policy):
    cases = ["borrowed", "quota", "quota of an ancestor", "never has quota", "grown", "repaired"]
    live_through(policy, cases + ["promise kept"] * (policy == "conservative"), preempt=False)


@every_policy
def test_preemptions_are_fair_and_work_and_come_to_rest(policy):
    victims = ["victim of priority", "victim of a guarantee", "victim of shares"]
    live_through(policy, [*victims, "preemption worked", "late", "may not borrow"], preempt=True)


@every_policy
def test_a_guarantee_that_the_cluster_covers_is_won_back(policy):
    live_through(policy, ["won back", "partly"], preempt=True, covered=True)
