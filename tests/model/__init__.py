"""A reference model of rgraph, written from the manual, and the means to hold the engine to it.

The model is nested plain objects and brute force. It keeps no index or cache, so every answer is
worked out afresh from the vertices and the jobs.

    tree        vertices
    places      what a `where` selects
    requests    terms, counts and constraints
    policies    the orders of vertices and slots
    matching    which vertices a request gets
    rivalry     which requests have parts that compete
    gangs       whether a gang fits, and the members of one that has been placed
    validity    what must be true of any grant
    jobs        jobs, reservations and maintenance windows, and the room that they leave
    cluster     what exists, what works and who holds it
    scheduler   a cluster that grants requests, now and later
    twin        a model and a real graph side by side, compared call by call
    trees       random, irregular trees
    arguments   random requests and places that suit a tree
"""

import pytest

pytest.register_assert_rewrite("model.scheduler", "model.twin", "model.validity")
