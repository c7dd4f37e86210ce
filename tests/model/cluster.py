"""A graph's state. The methods that share a name with Graph's mean the same, and raise the same."""

from collections import Counter
from dataclasses import dataclass

from model.matching import Room, placements
from model.places import at_or_under, select
from model.requests import has_property
from model.tree import Vertex, grow, host_id
from rgraph import ConflictError, FormatError, IdSet, UnknownJobError

STATES = ["total", "up", "down", "allocated", "free"]


@dataclass
class Job:
    held: Counter


class Cluster:
    def __init__(self, root, policy="lonode"):
        self.top = Vertex("", children=[root])
        self.policy = policy
        self.jobs = {}

    # Reading

    @property
    def vertices(self):
        return self.top.below()

    @property
    def ranked(self):
        return sorted(select(self.top, "all"), key=lambda vertex: vertex.rank)

    @property
    def ranks(self):
        return IdSet(vertex.rank for vertex in self.ranked)

    @property
    def outages(self):
        return [(each.path, *outage) for each in self.vertices for outage in each.outages.items()]

    def charges(self):
        return sum((job.held for job in self.jobs.values()), Counter())

    def census(self):
        """Every vertex's units in each state."""
        charges = self.charges()
        return {vertex: _units(vertex, charges) for vertex in self.vertices}

    def count(self, type, state="total", *, under=None):
        census = self.census()
        return sum(census[each][state] for each in self.find(under, type=type))

    def find(self, where=None, *, type=None, id=None, state=None, job=None, property=None):
        census = self.census()
        held = None if job is None else self.job(job).held
        return [
            vertex
            for vertex in at_or_under(self.top, where)
            if type in (None, vertex.type)
            and id in (None, vertex.id)
            and (state is None or census[vertex][state])
            and (held is None or vertex in held)
            and (property is None or has_property(vertex, property))
        ]

    def jobs_on(self, where):
        vertices = set(at_or_under(self.top, where))
        vertices.update(above for each in select(self.top, where) for above in each.lineage())
        return {id for id, job in self.jobs.items() if vertices.intersection(job.held)}

    def job(self, id):
        if id not in self.jobs:
            raise UnknownJobError
        return self.jobs[id]

    # Status and properties

    def mark_down(self, where, *, source="admin", reason=""):
        for vertex in select(self.top, where):
            vertex.outages[source] = reason

    def mark_up(self, where, *, source="admin"):
        return sum(each.outages.pop(source, None) is not None for each in select(self.top, where))

    def set_property(self, where, name, value=""):
        for vertex in select(self.top, where):
            vertex.properties[name] = value

    def remove_property(self, where, name):
        for vertex in select(self.top, where):
            vertex.properties.pop(name, None)

    # Growing and shrinking

    def add(self, parent, shape, *, ranks=None, hosts=None, properties=None, down=None):
        """Ranks and ids that aren't given are left for the engine to choose."""
        if len(parents := select(self.top, parent)) != 1:
            raise FormatError
        if ranks and not self.ranks.isdisjoint(ranks):
            raise ConflictError
        tops = grow(shape.terms)
        nodes = [vertex for top in tops for vertex in top.subtree() if vertex.is_node]
        for node, rank in zip(nodes, ranks or (), strict=False):
            node.own_rank = rank
        for node, host in zip(nodes, hosts or (), strict=False):
            node.name, node.id = host, host_id(host)
        for vertex in tops:
            parents[0].adopt(vertex)
            vertex.properties.update(properties or {})
            vertex.outages.update({down: ""} if down else {})
        return tops

    def remove(self, where):
        gone = at_or_under(self.top, where)
        for vertex in gone:
            vertex.parent.children.remove(vertex)
            for job in self.jobs.values():
                job.held.pop(vertex, None)

    # Jobs

    def matches(self, request, *, policy=None):
        """The jobs that the manual allows as an answer."""
        return [Job(held) for held in self._placements(request, policy, self.room())]

    def room(self):
        return Room(self.charges(), {vertex for vertex in self.vertices if not vertex.is_up})

    def satisfiable(self, request, *, policy=None):
        return bool(self._placements(request, policy, Room()))

    def _placements(self, request, policy, room):
        return placements(self.top, request, policy or self.policy, room)

    def admit(self, id, job):
        assert id not in self.jobs
        self.jobs[id] = job

    def release(self, job):
        self.job(job)
        del self.jobs[job]


def _units(vertex, charges):
    up = vertex.size if vertex.is_up else 0
    blocked = up if any(above in charges for above in vertex.parent.lineage()) else 0
    allocated = max(charges[vertex], blocked)
    return {
        "total": vertex.size,
        "up": up,
        "down": vertex.size - up,
        "allocated": allocated,
        "free": max(0, up - allocated),
    }
