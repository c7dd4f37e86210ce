"""The matcher beside an exhaustive search, on random small clusters.

The search follows docs/reference/matching.md, and shares nothing with the engine or with `model`.

    PYTHONPATH=tests python -m exhaustive --cases 100000 --jobs 2
    PYTHONPATH=tests python -m exhaustive --seed 7      # one case, as a script

Seeds from 1000000 up give cases with fractions, requirements, groups and elastic gangs.
"""
