"""No missed fit, no false fit and no false `impossible`, on a few hundred seeded cases."""

from collections import Counter

import pytest

from exhaustive.compare import check, script
from exhaustive.gpu_cases import FIRST_GPU_SEED


@pytest.mark.parametrize("first", range(0, 480, 120))
def test_answers_agree_with_an_exhaustive_search(first: int) -> None:
    results = [check(seed) for seed in range(first, first + 120)]
    for result in results:
        assert not result.failures, f"seed {result.seed}:\n{script(result)}"
    verdicts = Counter(result.verdict for result in results)
    assert 30 < verdicts["fits"] < 90, "the cases are too easy or too hard to show much"
    assert verdicts["unknown"] < 3


@pytest.mark.parametrize("first", range(FIRST_GPU_SEED, FIRST_GPU_SEED + 240, 80))
def test_so_do_answers_about_fractions_requirements_groups_and_elastic_gangs(first: int) -> None:
    results = [check(seed) for seed in range(first, first + 80)]
    for result in results:
        assert not result.failures, f"seed {result.seed}:\n{script(result)}"
    verdicts = Counter(result.verdict for result in results)
    assert 15 < verdicts["fits"] < 60, "the cases are too easy or too hard to show much"
    assert verdicts["unknown"] < 4
