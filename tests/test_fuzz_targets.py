"""Keeps the fuzz targets and their mutators working. It needs no fuzzer."""

from random import Random

import pytest
from fuzz import all_targets

TARGETS = all_targets()


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_accepts_its_seeds_and_survives_some_edits(name):
    target, random = TARGETS[name], Random(0)
    assert target.seeds
    for seed in target.seeds:
        target.function(seed)
        for _ in range(10 if target.edit else 0):
            target(target.edit(seed, random, target.seeds, lambda part: part[::-1]))
