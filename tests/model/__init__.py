"""A reference model of rgraph, written from the manual, and the means to hold the engine to it.

The model is nested plain objects and brute force. It keeps no index or count, so every answer is
worked out afresh from the vertices and the jobs.

    memo        what may be remembered between changes to the tree
    tree        vertices
    devices     how much of each device some holdings use
    places      what a `where` selects
    requests    terms and counts
    constraints what a vertex must meet
    policies    the orders of vertices and slots
    matching    which vertices a request gets
    rivalry     which requests have parts that compete
    gangs       whether a gang fits
    groups      whether a group fits
    validity    what must be true of any grant
    jobs        jobs, reservations and maintenance windows, and the room that they leave
    cluster     what exists, what works and who holds it
    scheduler   a cluster that grants requests, now and later
    pairing     a model and a real graph side by side
    inspection  compares all that the two show
    twin        compares them call by call
    trees       random, irregular trees
    arguments   random requests and places that suit a tree
    job_rules   the state machine's rules that place and change jobs
"""

import pytest

WITH_ASSERTS = ("inspection", "job_rules", "pairing", "scheduler", "twin", "validity")
pytest.register_assert_rewrite(*(f"model.{name}" for name in WITH_ASSERTS))
