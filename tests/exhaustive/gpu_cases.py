"""Random cases with fractions of devices, requirements, ranged gangs, `max_per` and groups."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from random import Random

from exhaustive.cases import (
    CASES_PER_CLUSTER,
    POLICIES,
    Case,
    Requests,
    claimed,
    make_claims,
    make_outages,
    tighten,
)
from exhaustive.data import REQUIREMENTS, Group, Job, Term, Units, Vertex, units_of
from exhaustive.search import Search, State

FIRST_GPU_SEED = 1_000_000  # the seeds below it give the cases of `cases.py`
# Each takes at least one unit of any device's pool. If it took none, it would still need one to be
# free, and a fit would depend on the order of the terms.
TENTHS = (2, 3, 3, 4, 4, 5, 5, 6, 7)
POOL_SIZES = (5, 6, 8, 10)


def make_gpu_case(seed: int) -> Case:
    random = Random(seed)
    root = make_gpu_cluster(seed // CASES_PER_CLUSTER)
    claims = make_claims(random, root) if random.random() < 0.3 else []
    shares, busy = make_shares(random, root, claimed(claims))
    outages = make_outages(random, root)
    state = State(root, busy, units_of(outages))
    kind = random.choice(["request", "packing", "gang", "gang", "group", "group"])
    for _ in range(25):
        requests = GpuRequests(random, root)
        group = requests.group(kind)
        if tighten(random, group, state):
            break
    more = requests.more(group) if random.random() < 0.4 else None
    return Case(f"gpu {kind}", group, state, claims, outages, random, shares, more)


@lru_cache(maxsize=1)
def make_gpu_cluster(seed: int) -> Vertex:
    random = Random(f"cluster {seed}")
    root = Vertex("cluster", 0, None)
    numbers: Counter[tuple[Vertex | None, str]] = Counter()
    types = ("rack", "node", "socket", "core", "gpu", "memory", "vram", "storage")
    varied = [type for type in types if random.random() < (0.75 if type == "gpu" else 0.45)]

    def add(parent: Vertex, type: str, size: int = 1) -> Vertex:
        vertex = Vertex(type, numbers[parent.node, type], parent, size, is_pool=size > 1)
        vertex.is_device = type in ("gpu", "nic")
        if type in varied:
            vertex.properties = {name: "" for name in "ab" if random.random() < 0.55}
            if random.random() < 0.85:
                vertex.properties["speed"] = random.choice(["1", "2", "2", "3", "3", "fast"])
        numbers[parent.node, type] += 1
        parent.children.append(vertex)
        return vertex

    sockets, memory, nics, storage = (random.random() < odds for odds in (0.55, 0.4, 0.2, 0.2))
    pools = random.choice([[], [], ["vram"], ["vram"], ["vram"], ["vram", "engine"]])
    sizes = random.sample(POOL_SIZES, random.choice([1, 1, 2]))
    bare = random.choice([0, 0, 0.3])  # the odds that a GPU lacks a pool

    alike = random.random() < 0.4  # whether nodes differ only in their properties

    def fill(node: Vertex, random: Random) -> None:
        parts = [add(node, "socket") for _ in range(random.randint(1, 2))] if sockets else [node]
        for part in parts:
            for _ in range(random.randint(1, 4)):
                add(part, "core")
            for _ in range(random.choice([1, 1, 2]) if memory else 0):
                add(part, "memory", random.randint(2, 4))
        for part in dict.fromkeys(random.choice([parts, parts, parts, [node], [node, *parts]])):
            for _ in range(random.choice([0, 1, 1, 2, 2] if len(parts) > 1 else [0, 1, 2, 2, 3])):
                gpu = add(part, "gpu")
                for type in pools:
                    if random.random() >= bare:
                        add(gpu, type, random.choice(sizes))
        if nics:
            add(random.choice([node, *parts]), "nic")

    def spread(parent: Vertex, levels: list[str], nodes: int) -> None:
        if parent.type == "rack" and storage:
            add(parent, "storage", random.randint(2, 4))
        while nodes:
            share = random.randint(1, min(nodes, 3)) if levels else 1
            if levels:
                spread(add(parent, levels[0]), levels[1:], share)
            else:
                fill(add(parent, "node"), Random(f"node {seed}") if alike else random)
            nodes -= share

    levels = random.choice([[], ["rack"], ["rack"], ["rack"], ["row", "rack"], ["rack", "rack"]])
    spread(root, levels, random.choice([1, 2, 2, 3, 3, 4]))
    return root


def make_shares(
    random: Random, root: Vertex, busy: Units
) -> tuple[list[tuple[Vertex, Term]], Units]:
    """Jobs that have part of a device, and all that is then busy."""
    shares, odds = [], random.choice([0, 0.2, 0.4, 0.6])
    search = Search(Job([]), State(root), False)
    for device in [vertex for vertex in root.subtree if vertex.is_device] * 2:
        term = Term(device.type, tenths=random.choice(TENTHS))
        if device.children and random.random() < 0.4:
            pool = Term(random.choice(device.children).type, random.randint(1, 4), exclusive=True)
            term.under = [pool]
            if random.random() < 0.5:
                term.tenths, term.exclusive = 0, False
        if random.random() < odds and (after := next(search.use(term, device, busy), None)):
            shares.append((device, term))
            busy = after & root.units
    return shares, busy


class GpuRequests(Requests):
    """The same shapes of request, with devices among their leaves and requirements on any term."""

    def __init__(self, random: Random, root: Vertex) -> None:
        super().__init__(random, root)
        self.varied = {vertex.type for vertex in root.subtree if vertex.properties}
        # A gang or a group can be kept to one GPU only if GPUs have something under them.
        gpus = root.topmost("gpu")
        self.smallest = "gpu" if gpus and all(gpu.children for gpu in gpus) else "socket"
        self.fraction_odds = random.choice([0, 0.5, 0.7, 1])
        self.requirement_odds = random.choice([0, 0, 0.3, 0.6])
        self.policy = random.choice(POLICIES)

    def group(self, kind: str) -> Group:
        random = self.random
        if kind == "group":
            makers = [self.request, self.small_request, self.small_request, self.limited_gang]
            group = Group([random.choice(makers)() for _ in range(random.choice([2, 2, 3]))])
            if self.chance(0.55):
                group.within = self.one_of("row", *("rack", "node") * 3, "socket", self.smallest)
        else:
            make = {"request": self.request, "packing": self.packing, "gang": self.limited_gang}
            group = Group([make[kind]()])
        for job in group.parts:
            self.finish(job)
        return group

    def more(self, group: Group) -> int | Job:
        """What the job is to grow by."""
        if len(group.parts) == 1 and group.parts[0].count:
            return self.count() * max(group.parts[0].slices.values(), default=1)
        job = self.finish(Job(self.leaves()))
        job.spill = self.chance(0.5)
        return job

    def finish(self, job: Job) -> Job:
        job.policy, job.spill = self.policy, self.random.choice([None, None, True, False])
        if self.chance(0.15):
            job.barred = [self.random.choice(self.root.topmost("node"))]
        for term in job.terms():
            if term.type in self.varied and self.chance(self.requirement_odds):
                term.requires = self.random.choice(list(REQUIREMENTS))
            if not job.count and self.chance(0.04):
                term.extra = self.random.randint(1, 2)
        return job

    def request(self) -> Job:
        makers = [
            self.parts,
            self.parts,
            lambda: [self.slot() for _ in range(self.count())],
            lambda: [self.high_slot(), *self.parts()[: self.random.randint(0, 1)]],
            lambda: [self.shared_slot()],
            self.alternatives,
        ]
        return Job(self.random.choice(makers)())

    def small_request(self) -> Job:
        return Job(self.alternatives() if self.chance(0.2) else self.gang_member())

    def alternatives(self) -> list[Term]:
        terms = [Term("xor_slot", self.count(), self.leaves()) for _ in range(2)]
        if self.chance(0.3):
            terms.insert(0, self.inner_part())
        return [Term("node", 1, terms)] if self.chance(0.4) else terms

    def packing(self) -> Job:
        """Several terms that compete for the same devices."""
        terms = [self.device() for _ in range(self.random.randint(2, 5))]
        roll = self.random.random()
        if roll < 0.35:
            return Job([Term("slot", self.count(), [term]) for term in terms])
        if roll < 0.7:
            return Job([Term(self.one_of("node", "node", "socket", "slot"), 1, terms)])
        return Job([Term("slot", self.count(), terms)] if roll < 0.85 else terms)

    def limited_gang(self) -> Job:
        job = self.gang()
        if self.smallest == "gpu" and self.chance(0.1):
            job = Job([self.device()], 2, slices={"gpu": 2})
        if self.chance(0.55):
            for _ in range(self.count()):
                type = self.one_of("rack", "rack", "node", "node", "socket", "gpu", "gpu", "memory")
                job.max_per[type] = self.random.choice([1, 1, 2, 2, 3])
        if self.chance(0.4):
            job.stride = self.random.choice([1, 1, 1, 2])
            job.extra = job.stride * self.random.randint(1, 4)
        return job

    def leaves(self) -> list[Term]:
        return [
            self.device()
            if self.chance(0.6)
            else Term(
                self.one_of("core", "core", "core", "memory", "storage", "vram"), self.count()
            )
            for _ in range(self.random.choice([1, 1, 2, 2, 3]))
        ]

    def device(self) -> Term:
        if self.types.isdisjoint({"gpu", "nic"}):
            return Term("core")
        term = Term(self.one_of("gpu", "gpu", "gpu", "nic"), self.random.choice([1, 1, 1, 2]))
        if self.chance(self.fraction_odds):
            term.tenths = self.random.choice(TENTHS)
        if term.type == "gpu" and "vram" in self.types and self.chance(0.25):
            amount = self.random.randint(1, 5)
            term.under = [Term(self.one_of("vram", "vram", "engine"), amount, exclusive=True)]
            if not term.tenths and self.chance(0.6):
                term.exclusive = False
        return term

    def held(self, leaves: list[Term]) -> list[Term]:
        super().held([leaf for leaf in leaves if not leaf.tenths and not leaf.under])
        return leaves
