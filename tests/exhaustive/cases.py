"""Random cases. A seed gives the same one whatever the engine does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random

from exhaustive.data import Group, Job, Term, Units, Vertex, units_of
from exhaustive.groups import fits
from exhaustive.search import State

POLICIES = [
    *("lonode", "hinode", "first", "low", "high", "variation", "locality", "pack", "spread"),
    *("lonodex", "hinodex", "firstnodex"),
]
LEAVES = ("core", "gpu", "memory", "storage")
CASES_PER_CLUSTER = 8


@dataclass
class Case:
    kind: str
    group: Group
    state: State
    claims: list[dict[Vertex, int]]
    outages: list[Vertex]
    random: Random  # for what fails once the job runs
    shares: list[tuple[Vertex, Term]] = field(default_factory=list)  # jobs on part of a device
    more: int | Job | None = None  # what it is to grow by


def make_case(seed: int) -> Case:
    random = Random(seed)
    root = make_cluster(seed // CASES_PER_CLUSTER)
    claims = make_claims(random, root) if random.random() < 0.55 else []
    outages = make_outages(random, root)
    state = State(root, claimed(claims), units_of(outages))
    for _ in range(4):
        kind, job = Requests(random, root).job()
        if tighten(random, Group([job]), state):
            break
    return Case(kind, Group([job]), state, claims, outages, random)


def make_outages(random: Random, root: Vertex) -> list[Vertex]:
    outages = random.sample(root.subtree[1:], 1) if random.random() < 0.3 else []
    if outages and random.random() < 0.4:
        outages.append(random.choice(root.subtree[1:]))
    return outages


def claimed(claims: list[dict[Vertex, int]]) -> Units:
    busy: set[object] = set()
    for claim in claims:
        for vertex, amount in claim.items():
            busy.update(vertex.own_units[:amount] if vertex.is_pool else vertex.units)
    return frozenset(busy)


@lru_cache(maxsize=1)
def make_cluster(seed: int) -> Vertex:
    random = Random(f"cluster {seed}")
    root = Vertex("cluster", 0, None)
    numbers: Counter[tuple[Vertex | None, str]] = Counter()

    def add(parent: Vertex, type: str, size: int = 1, is_pool: bool = False) -> Vertex:
        vertex = Vertex(type, numbers[parent.node, type], parent, size, is_pool)
        numbers[parent.node, type] += 1
        parent.children.append(vertex)
        return vertex

    def add_some(parent: Vertex, type: str, least: int, most: int) -> list[Vertex]:
        return [add(parent, type) for _ in range(random.randint(least, most))]

    def add_amount(parent: Vertex, type: str, style: str) -> None:
        if style == "pool":
            add(parent, type, random.randint(2, 6), is_pool=True)
        elif style != "none":
            for _ in range(random.randint(1, 3)):
                add(parent, type, 2 if style == "equal" else random.randint(1, 4))

    memory = random.choice(["none", "pool", "pool", "equal", "unequal", "unequal"])
    storage = random.choice(["none", "none", "pool", "unequal"])
    storage_on = random.choice([["node"], ["rack"], ["node", "rack"]])
    sockets, caches, gpus = random.random() < 0.7, random.random() < 0.3, random.random() < 0.75

    def fill(node: Vertex) -> None:
        parts = add_some(node, "socket", 1, 2) if sockets and random.random() < 0.9 else [node]
        for part in parts:
            if caches and random.random() < 0.7:
                for cache in add_some(part, "cache", 1, 2):
                    add_some(cache, "core", 1, 3)
            else:
                add_some(part, "core", 1, 4)
        for part in dict.fromkeys(random.choice([parts, parts, [node], [node, *parts]])):
            if gpus and random.random() < 0.65:
                add_some(part, "gpu", 1, 2)
        for part in random.choice([parts, [node]]):
            add_amount(part, "memory", memory)
        if "node" in storage_on and random.random() < 0.7:
            add_amount(node, "storage", storage)

    def spread(parent: Vertex, levels: list[str], nodes: int) -> None:
        if parent.type == "rack" and "rack" in storage_on and random.random() < 0.7:
            add_amount(parent, "storage", storage)
        while nodes:
            if levels and random.random() < 0.9:
                share = random.randint(1, min(nodes, 3))
                spread(add(parent, levels[0]), levels[1:], share)
                nodes -= share
            else:
                fill(add(parent, "node"))
                nodes -= 1

    levels = random.choice([[], ["rack"], ["rack"], ["rack"], ["row", "rack"], ["rack", "rack"]])
    spread(root, levels, random.choice([1, 2, 2, 3, 3, 4, 5]))
    return root


def make_claims(random: Random, root: Vertex) -> list[dict[Vertex, int]]:
    """Up to two jobs, with no vertex in common."""
    claims: list[dict[Vertex, int]] = [{}, {}]
    share = random.choice([0.08, 0.15, 0.3])

    def visit(vertex: Vertex) -> None:
        if random.random() < (share / 4 if vertex.children else share):
            amount = random.randint(1, vertex.size) if vertex.is_pool else vertex.size
            random.choice(claims)[vertex] = amount
        else:
            for child in vertex.children:
                visit(child)

    for top in root.children:
        visit(top)
    return [claim for claim in claims if claim]


def tighten(random: Random, group: Group, state: State) -> bool:
    """Raise counts until the job just fits or just doesn't. False if it never did fit."""
    if not fits(group, state):
        return False
    for _ in range(6):
        job = random.choice(group.parts) if len(group.parts) > 1 else group.parts[0]
        raised = job if job.count and random.random() < 0.5 else random.choice(job.terms())
        name, step = "count", max(job.slices.values(), default=1) if raised is job else 1
        if isinstance(raised, Term) and 0 < raised.tenths < 9 and random.random() < 0.6:
            name = "tenths"
        before = getattr(raised, name)
        setattr(raised, name, before + step)
        if not fits(group, state):
            if random.random() < 0.55:
                setattr(raised, name, before)
            break
    return True


class Requests:
    """Small requests, of the types that a cluster has."""

    def __init__(self, random: Random, root: Vertex) -> None:
        self.random, self.root = random, root
        self.types = {vertex.type for vertex in root.subtree}

    def chance(self, odds: float) -> bool:
        return self.random.random() < odds

    def one_of(self, *types: str) -> str:
        return self.random.choice([type for type in types if type in self.types])

    def count(self) -> int:
        return self.random.choice([1, 1, 2])

    def job(self) -> tuple[str, Job]:
        random = self.random
        kind = random.choice(["parts", "parts", "slots", "high slots", "shared", "gang", "gang"])
        if kind == "gang":
            job = self.gang()
            kind = "gang, leader" if job.leader else "gang"
        else:
            make: dict[str, Callable[[], list[Term]]] = {
                "parts": self.parts,
                "slots": lambda: [self.slot() for _ in range(self.count())],
                "high slots": lambda: [self.high_slot(), *self.parts()[: random.randint(0, 1)]],
                "shared": lambda: [self.shared_slot(), *self.parts()[: random.randint(0, 1)]],
            }
            job = Job(make[kind]())
            for term in (term for top in job.member for term in top.walk()):
                if self.chance(0.07):
                    term.extra = random.randint(1, 3)
        job.spill = random.choice([None, None, True, False])
        job.policy = random.choice(POLICIES)
        if self.chance(0.15):
            job.barred = [random.choice(self.root.topmost("node"))]
        return kind, job

    def gang(self) -> Job:
        random = self.random
        job = Job(self.gang_member(), random.randint(1, 2))
        if self.chance(0.45):
            job.leader = self.gang_member()
        levels = [type for type in ("row", "rack", "node", "socket") if type in self.types]
        if self.chance(0.45):
            job.within = random.choice(levels[:3])
            levels = levels[levels.index(job.within) + 1 :]
        if levels and self.chance(0.15):
            job.prefer = random.choice(levels)
        elif levels and self.chance(0.35):
            sliced = sorted(random.sample(levels, min(len(levels), self.count())), key=levels.index)
            sizes = [self.count()] if len(sliced) == 1 else random.choice([[2, 1], [4, 2]])
            job.slices, job.count = dict(zip(sliced, sizes, strict=True)), sizes[0]
        return job

    def gang_member(self) -> list[Term]:
        makers: list[Callable[[], list[Term]]] = [
            self.leaves,
            self.leaves,
            lambda: [Term("node", 1, self.in_node())],
            lambda: [Term("node", 2, self.leaves())],
            lambda: [Term("node", self.count())],
            lambda: [self.part()],
            lambda: [self.part(), self.part()],
            lambda: [self.shared_slot()],
        ]
        return self.random.choice(makers)()

    def leaves(self) -> list[Term]:
        types = [self.one_of("core", *LEAVES) for _ in range(self.random.choice([1, 1, 2, 2, 3]))]
        if self.chance(0.8):
            types = list(dict.fromkeys(types))
        return [Term(type, self.count()) for type in types]

    def parts(self) -> list[Term]:
        return [self.part() for _ in range(self.random.choice([1, 2, 2, 2, 3]))]

    def part(self) -> Term:
        roll = self.random.random()
        if roll < 0.4:
            return Term("node", self.count(), self.in_node(), self.chance(0.15) or None)
        if roll < 0.52:
            return Term("node", exclusive=True)
        if roll < 0.64 and "rack" in self.types:
            under = self.random.choice([self.part, self.slot, self.high_slot])()
            if under.type == "rack" or self.chance(0.2):
                return Term("rack", exclusive=True)
            return Term("rack", 1, [under])
        return self.inner_part()

    def in_node(self) -> list[Term]:
        terms = [self.inner_part() for _ in range(self.count())]
        if self.chance(0.08):
            terms.append(Term(self.one_of("core", "gpu"), exclusive=False))
        return terms

    def inner_part(self) -> Term:
        roll = self.random.random()
        if roll < 0.3:
            return self.slot()
        if roll < 0.55 and self.types & {"socket", "cache"}:
            type = self.one_of("socket", "socket", "cache")
            if self.chance(0.3):
                return Term(type, exclusive=True)
            under = [Term("core", self.count())] if type == "cache" else self.leaves()
            if self.chance(0.3):
                return Term(type, 1, [Term("slot", self.count(), under)])
            return Term(type, 1, self.held(under))
        return self.held(self.leaves())[0]

    def held(self, leaves: list[Term]) -> list[Term]:
        """Beside a slot, a leaf that is not marked would be only a condition."""
        for leaf in leaves:
            leaf.exclusive = True
        return leaves

    def slot(self) -> Term:
        members = self.leaves()
        if self.chance(0.12):
            members[0] = Term("slot", self.count(), self.leaves())
        elif "socket" in self.types and self.chance(0.15):
            members[0] = Term("socket", 1, self.leaves() if self.chance(0.6) else [])
        return Term("slot", self.count(), members)

    def high_slot(self) -> Term:
        members = [Term("node", self.count(), self.leaves() if self.chance(0.4) else [])]
        roll = self.random.random()
        if roll < 0.4:
            members += self.leaves()[:2]
        elif roll < 0.5:
            members.append(Term("node", 1, self.leaves()))
        elif roll < 0.6:
            members = [Term("slot", self.count(), members), *self.leaves()[: self.count() - 1]]
        elif roll < 0.7 and "rack" in self.types:
            members = [Term("rack", 1, members if self.chance(0.5) else [])]
        self.random.shuffle(members)
        return Term("slot", 1, members)

    def shared_slot(self) -> Term:
        members = [Term(self.one_of("node", "node", "socket"), 1, self.leaves(), exclusive=False)]
        if self.chance(0.3):
            members += self.leaves()[:1]
        return Term("slot", self.count(), members)
