"""The check of the engine's layers finds each kind of fault, in a small engine that has one."""

import runpy

import pytest
from support import ROOT

faults = runpy.run_path(str(ROOT / ".ci" / "engine_layers.py"))["faults"]

SOUND = {
    "store/undo.pyx": "cdef void log_change(State* g):\n    pass\n",
    "jobs/holds.pyx": "cdef void hold(State* g):\n    log_change(g)\n    g.rows[0].held = 1\n",
    "jobs/bookings.pyx": "cdef void book(State* g):\n    hold(g)\n",
    "match/matcher.pyx": "cdef bint match(State* g):\n    return g.rows[0].held == 0\n",
    "commit/allocate.pyx": "cdef void allocate(State* g):\n    if match(g):\n        book(g)\n",
}


@pytest.fixture
def faults_with(tmp_path):
    def check(files):
        for name, code in (SOUND | files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(code)
        return [fault.removeprefix(f"{tmp_path}/") for fault in faults(tmp_path)]

    return check


def test_a_sound_engine_has_no_fault(faults_with):
    assert faults_with({}) == []


def test_a_call_of_a_later_layer(faults_with):
    found = faults_with({"store/rows.pyx": "\ncdef bint is_free(State* g):\n    return match(g)\n"})
    assert found == ["store/rows.pyx:2: is_free uses match, which is in match"]


def test_a_type_of_a_later_layer(faults_with):
    files = {
        "fit/plans.pyx": "cdef struct Plan:\n    int goals\n",
        "base/bits.pyx": "cdef int size(Plan* plan):\n    return 0\n",
    }
    assert faults_with(files) == ["base/bits.pyx:1: size uses Plan, which is in fit"]


@pytest.mark.parametrize(
    "write",
    [
        "g.rows[0].held = 1",
        "g.rows[g.rows[0].parent].load += 1",
        "search.graph.holds[0].end = 5",
        "first, g.job_table[0].end = 1, 2",
        "cdef Row* row = NULL",
    ],
)
def test_a_write_outside_the_layers_that_own_the_state(faults_with, write):
    code = f"cdef void mark(State* g):\n    {write}\n"
    [fault] = faults_with({"api/engine.pyx": code})
    assert fault.startswith("api/engine.pyx:2: this layer may not write `")
    assert faults_with({"api/engine.pyx": "", "topology/add.pyx": code}) == []


def test_a_search_that_leads_to_a_change(faults_with):
    found = faults_with({"fit/fit.pyx": "cdef void find_fit(State* g):\n    book(g)\n"})
    assert found == ["fit/fit.pyx:1: find_fit is part of a search, and book changes the graph"]


def test_a_file_in_no_layer(faults_with):
    assert faults_with({"tools/odd.pyx": ""}) == ["tools/odd.pyx: it is in no layer"]


def test_comments_and_text_are_not_code(faults_with):
    code = 'cdef str word():\n    """Not allocate(g)."""\n    return "book(g)"  # nor match(g)\n'
    assert faults_with({"base/words.pyx": code}) == []
