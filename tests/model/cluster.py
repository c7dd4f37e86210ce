"""What exists, what works and who holds it.

The methods that share a name with Graph's mean the same, and raise the same.
"""

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import permutations
from operator import attrgetter

from model.constraints import has_property
from model.devices import named, partly_used
from model.jobs import Job, total
from model.matching import OpenToChoiceError
from model.memo import forget
from model.places import at_or_under, select
from model.tree import WHOLE, Vertex, grow, host_id
from rgraph import (
    ConflictError,
    FormatError,
    IdSet,
    RGraphError,
    UnknownJobError,
    UnknownResourceError,
)

STATES = ["total", "up", "down", "allocated", "free"]


@dataclass
class Debt:
    job: object
    node: Vertex
    type: str
    units: int


class Cluster:
    def __init__(self, root):
        self.top = Vertex("", children=[root])
        self.now = 0
        self.ledger = {}  # jobs, reservations and maintenance windows, by id
        self.debts = []  # oldest first

    def remember(self):
        """A function that puts everything back as it is now, in the same Vertex objects."""
        states = [(each, _copy_of(vars(each))) for each in (self, *self.top.subtree())]

        def restore():
            for each, state in states:
                vars(each).update(_copy_of(state))
            forget()

        return restore

    # Reading

    @property
    def vertices(self):
        return self.top.below()

    @property
    def ranked(self):
        nodes = (vertex for vertex in self.vertices if vertex.own_rank is not None)
        return sorted(nodes, key=attrgetter("own_rank"))

    @property
    def ranks(self):
        return IdSet(vertex.rank for vertex in self.ranked)

    @property
    def outages(self):
        return [(each.path, *outage) for each in self.vertices for outage in each.outages.items()]

    @property
    def jobs(self):
        return {id: job for id, job in self.ledger.items() if job.kind != "downtime"}

    def job(self, id):
        if id not in self.ledger:
            raise UnknownJobError
        return self.ledger[id]

    def has_lapsed(self, job):
        return job.end is not None and job.end <= self.now

    def footprint(self, id):
        """The vertices that a job holds or has a fraction of, and the nodes of its debts."""
        held = {vertex.owner for vertex in self.job(id).held}
        return held | {debt.node for debt in self.debts if debt.job == id}

    def charges(self):
        return total(job.held for job in self.ledger.values() if job.kind == "running")

    def census(self, fractional=False, type=None):
        """The states that each vertex, or each of a type, is in, with its units in each."""
        charges = self.charges()
        holders = set(charges)
        for device, part in partly_used(charges).items():
            is_whole = not fractional or holders.intersection(device.lineage())
            charges[device] = 1 if is_whole else Fraction(part, WHOLE)
        vertices = [each for each in self.vertices if type in (None, each.type)]
        return {vertex: _units(vertex, charges[vertex], holders) for vertex in vertices}

    def count(self, type, state="total", *, under=None, fractional=False):
        census, vertices = self.census(fractional, type), at_or_under(self.top, under)
        owed = [debt.units for debt in self.debts if debt.type == type and debt.node in vertices]
        units = [census[each].get(state, 0) for each in vertices if each.type == type]
        return sum(units + owed if state == "allocated" else units)

    def find(self, where=None, *, type=None, id=None, state=None, job=None, property=None):
        census = self.census()
        held = None if job is None else named(self.job(job).held)
        return [
            vertex
            for vertex in at_or_under(self.top, where)
            if type in (None, vertex.type)
            and id in (None, vertex.id)
            and (state is None or state in census[vertex])
            and (held is None or vertex in held)
            and (property is None or has_property(vertex, property))
        ]

    def jobs_on(self, where):
        under = set(at_or_under(self.top, where))
        above = {each for vertex in under for each in vertex.lineage()}
        jobs = self.jobs.items()
        above |= {each.share for each in above}
        return {id for id, job in jobs if under & self.footprint(id) or above & set(job.held)}

    # Status and properties

    def mark_down(self, where, *, source="admin", reason=""):
        for vertex in select(self.top, where):
            vertex.outages[source] = reason

    def mark_up(self, where, *, source="admin"):
        return sum(each.outages.pop(source, None) is not None for each in select(self.top, where))

    def set_property(self, where, name, value=""):
        for vertex in select(self.top, where):
            vertex.properties[name] = value
        forget()

    def remove_property(self, where, name):
        for vertex in select(self.top, where):
            vertex.properties.pop(name, None)
        forget()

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
        self.collect_debts()
        return tops

    def attach(self, root):
        _merge(self.top, [root])
        self.collect_debts()

    def remove(self, where):
        for vertex in at_or_under(self.top, where):
            vertex.leave()
            for job in self.ledger.values():
                job.drop(vertex, is_lost=True)
                job.drop(vertex.share, is_lost=True)
            self.debts = [debt for debt in self.debts if debt.node is not vertex]
        self.collect_debts()

    def move(self, where, parent):
        if len(parents := select(self.top, parent)) != 1:
            raise UnknownResourceError
        named, [parent] = select(self.top, where), parents
        tops = [each for each in named if set(named).isdisjoint(each.parent.lineage())]
        tops = [each for each in tops if each.parent is not parent]
        for top in tops:
            has_nodes = any(each.is_node for each in top.subtree())
            if top in parent.lineage() or parent.divisible or (parent.node and has_nodes):
                raise FormatError
            if intrusions := self._intrusions(top, parent):
                raise ConflictError if any(map(self._is_certain, intrusions)) else OpenToChoiceError
        for top in tops:
            top.leave()
            parent.adopt(top)
        self.collect_debts()

    def _is_certain(self, rivals):
        """The manual doesn't say when a job that is past its end meets a reservation."""
        jobs = [self.job(id) for id in rivals]
        return all(job.kind == "running" for job in jobs) or not any(map(self.has_lapsed, jobs))

    def _intrusions(self, top, parent):
        """Each job that would come to be above the subtree, with one that is on it at the time."""
        new_ancestors = set(parent.lineage()) - set(top.lineage())
        spans = {
            id: (max(job.span(self.now)[0], self.now), job.span(self.now)[1])
            for id, job in self.jobs.items()
        }
        return [
            (owner, user)
            for owner, user in permutations(spans, 2)
            if new_ancestors & self.job(owner).held.keys()
            and self.footprint(user).intersection(top.subtree())
            and max(spans[owner][0], spans[user][0]) < min(spans[owner][1], spans[user][1])
        ]

    def resize(self, where, type, total):
        pools = [
            [each for each in vertex.subtree() if each.type == type]
            for vertex in select(self.top, where)
        ]
        if any(len(found) != 1 or not found[0].divisible for found in pools):
            raise RGraphError
        for [pool] in pools:
            pool.size = total
        forget()
        self.collect_debts()

    # Release and reported usage

    def release(self, job, ranks=None, *, members=None):
        if members is not None:
            self._release_members(job, ranks, members)
            return
        nodes = {vertex.node for vertex in self.footprint(job)} - {None}
        had_ranks = nodes or any(loss.was_in_a_node for loss in self.job(job).lost)
        released = {node for node in nodes if ranks is None or node.rank in ranks}
        self._give_up(job, released)
        if ranks is None or (had_ranks and released == nodes):
            del self.ledger[job]
        self.collect_debts()

    def _release_members(self, id, ranks, indexes):
        job = self.job(id)
        if not job.crew or ranks is not None or set(indexes) - set(range(len(job.crew.members))):
            raise FormatError
        indexes = [i for i in indexes if job.crew.members[i] or i in job.crew.lost]
        for index in indexes:
            job.seat(None, index, Counter())
        if indexes and not job.crew.held and not job.crew.lost:
            self.release(id)
        self.collect_debts()

    def _give_up(self, job, nodes):
        self.ledger[job].give_up(nodes)
        self.debts = [debt for debt in self.debts if debt.job != job or debt.node not in nodes]

    def set_usage(self, where, amounts, *, job):
        [node] = select(self.top, where)
        self.ledger.setdefault(job, Job(Counter(), self.now, None))
        self._give_up(job, [node])
        debts = [Debt(job, node, type, units) for type, units in amounts.items()]
        self.debts += debts
        self.collect_debts(first=debts)
        if not self.footprint(job):
            del self.ledger[job]

    def collect_debts(self, first=()):
        for debt in [*first, *self.debts]:
            vertices = [vertex for vertex in debt.node.below() if vertex.type == debt.type]
            for vertex in sorted(vertices, key=_has_outage_inside_node):
                charges = self.charges()
                relatives = vertex.parent.lineage() + vertex.holdables()[1:]
                spare = vertex.size - charges[vertex]
                if debt.units > 0 and spare > 0 and not charges.keys() & relatives:
                    units = min(spare, debt.units) if vertex.divisible else spare
                    self.ledger[debt.job].held[vertex] += units
                    debt.units -= units
        self.debts = [debt for debt in self.debts if debt.units > 0]


def _copy_of(value):
    """A deep copy, but of the same vertices."""
    match value:
        case dict():
            return {key: _copy_of(item) for key, item in value.items()}
        case list():
            return [_copy_of(item) for item in value]
        case Job():
            return value.copy()
        case Debt():
            return replace(value)
    return value


def _has_outage_inside_node(vertex):
    return any(each.outages for each in vertex.lineage() if each.inside_node)


def _merge(parent, newcomers):
    for new in newcomers:
        same = [old for old in parent.children if (old.name, old.rank) == (new.name, new.rank)]
        if same:
            _merge(same[0], new.children)
        else:
            parent.adopt(new)


def _units(vertex, used, holders):
    is_up = vertex.is_up
    units = {"total": vertex.size, "up" if is_up else "down": vertex.size}
    if is_up and not holders.isdisjoint(vertex.parent.lineage()):
        return units | {"allocated": max(used, vertex.size)}
    if used:
        units["allocated"] = used
    if is_up and used < vertex.size:
        units["free"] = vertex.size - used
    return units
