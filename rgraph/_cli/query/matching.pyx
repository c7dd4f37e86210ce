# The commands that match jobspecs and cancel jobs, and the words in which a match is reported.

import os
from time import perf_counter

from rgraph._base.quoting import quote
from rgraph._cli.query.syntax import regrouped
from rgraph._errors import FormatError
from rgraph._requests.request import Request
from rgraph._requests.resources import SLOT_TYPES


cdef enum:  # what a way of matching does
    HOLDS = 1 << 0
    MAY_WAIT = 1 << 1
    SAYS_IF_HOPELESS = 1 << 2


WAYS = {
    "allocate": HOLDS,
    "allocate_with_satisfiability": HOLDS | SAYS_IF_HOPELESS,
    "allocate_orelse_reserve": HOLDS | MAY_WAIT | SAYS_IF_HOPELESS,
    "without_allocating": 0,
    "without_allocating_future": MAY_WAIT | SAYS_IF_HOPELESS,
}
SATISFIABILITY = "satisfiability"

cdef str NO_MATCH = f"{RULE}INFO: No matching resources found\n"
cdef str HOPELESS = "INFO: Unsatisfiable request\n"


def match(Session session not None, str how not None, str jobspec not None):
    """Returns whether it fitted."""
    if how == SATISFIABILITY:
        return satisfiability(session, jobspec)
    cdef int way = WAYS[how]
    graph, job = session.graph, session.next_job
    while job in session.history or job in session.windows:
        job += 1
    try:
        request = session.request(jobspec)
    except FormatError:
        if os.path.isfile(jobspec):
            session.write(f"{NO_MATCH}INFO: JOBID={job}\n{RULE}")
        raise
    cdef double began = perf_counter()
    if not way & HOLDS:
        held = graph.match(request, reserve=way & MAY_WAIT != 0)
    elif way & MAY_WAIT:
        held = graph.reserve(request, job=job)
    else:
        held = graph.allocate(request, job=job)
    cdef double took = <double>perf_counter() - began
    if way & HOLDS:
        session.next_job = job + 1
    if held is None:
        is_hopeless = way & SAYS_IF_HOPELESS and not graph.satisfiable(request)
        report_refusal(session, job, took, is_hopeless)
        give_reasons(session, jobspec)
        return False
    if way & HOLDS:
        session.history[job] = held.start, jobspec, took
    text = session.writer(held, terms_of(request))
    report_match(session, text, held, job, took, way & HOLDS)
    return True


cdef inline tuple terms_of(request):
    """A gang or a group has no one tree of terms."""
    return request._fields.terms if type(request) is Request else ()


def multi_match(session, how, *jobspecs):
    for jobspec in regrouped(jobspecs):
        if not match(session, how, jobspec):
            break


def explain(Session session not None, str jobspec not None):
    session.write(f"{session.graph.explain(session.request(jobspec))}\n")


def cancel(Session session not None, str id not None, stats=""):
    session.graph.release(session.job_id(id))


cdef bint satisfiability(Session session, str jobspec) except -1:
    request = session.request(jobspec)
    cdef double began = perf_counter()
    cdef bint possible = session.graph.satisfiable(request)
    cdef double took = <double>perf_counter() - began
    verdict = "INFO: Satisfiable request\n" if possible else HOPELESS
    session.write(f"{RULE}{verdict}{'' if session.timed else RULE}")
    report_time(session, took)
    if not possible:
        give_reasons(session, jobspec)
    return possible


cpdef report_match(Session session, str text, held, job, double took, bint holds=True):
    """`text` describes the resources of the Allocation `held`."""
    cdef str state = "ALLOCATED", time = "Now"
    if held.reserved:
        state, time = "RESERVED", str(int(held.start))
    session.write(
        f"{text}{RULE}INFO: JOBID={job}\nINFO: RESOURCES={state if holds else 'MATCHED'}\n"
        f"INFO: SCHEDULED AT={time}\n{'' if session.timed else RULE}"
    )
    report_time(session, took)


cpdef report_refusal(Session session, job, double took, bint is_hopeless=False):
    note = HOPELESS if is_hopeless else ""
    session.write(f"{NO_MATCH}{note}INFO: JOBID={job}\n{'' if session.timed else RULE}")
    report_time(session, took)


cdef int report_time(Session session, double took) except -1:
    """With `-e`, finish a report with its time. Without, it has its closing rule already."""
    if session.timed:
        session.say(f"INFO: ELAPSE={took:.6f}")
        session.write(RULE)
    return 0


cdef int give_reasons(Session session, str jobspec) except -1:
    """A script is told, once, only of a type that the graph lacks: it may be a misspelling."""
    cdef list pending
    if session.interactive:
        explain(session, jobspec)
    elif jobspec not in session.refused:
        session.refused.add(jobspec)
        pending = list(terms_of(session.request(jobspec)))
        for term in pending:
            pending += term.children
            if term.type not in SLOT_TYPES and not session.graph.count(term.type):
                session.complain(
                    f"{quote(jobspec)}: the graph has no {quote(term.type)}", "WARNING"
                )
                break
    return 0
