# The commands that mark vertices up and down, and the finding of vertices for a command.

from rgraph._core import mark_up_and_check
from rgraph._errors import RGraphError, UnknownResourceError


def set_status(Session session not None, str where not None, str status not None):
    outage = None
    try:
        if status == "down":
            session.graph.mark_down(where)
        else:
            outage = mark_up_and_check(session.graph, where)
    except UnknownResourceError:
        report_missing(session, where, "Could not")
    if outage is not None:
        raise RGraphError(f"{outage.path} stays down until {outage.source} reports it up")


def get_status(Session session not None, str where not None):
    """A vertex's own status, whatever its ancestors' is."""
    for vertex in select_vertices(session, where):
        session.write_line(f"{vertex.path} is {'down' if vertex._outages() else 'up'}")


cpdef list select_vertices(Session session, str where, str could_not="Could not"):
    try:
        return session.graph._select(where)
    except UnknownResourceError:
        report_missing(session, where, could_not)
        return []


cdef report_missing(Session session, str where, str could_not):
    """To resource-query, and to scripts that read its output, this is a result and no error."""
    session.write_line(f"{could_not} find path {where} in resource graph.")
