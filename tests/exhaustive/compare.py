"""Puts a case to rgraph, and says where its answers differ from the search's."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import rgraph
from exhaustive.cases import Case, make_case
from exhaustive.data import Group, Job, Units, Vertex, shape, to_jgf
from exhaustive.gpu_cases import FIRST_GPU_SEED, make_gpu_case
from exhaustive.groups import Kept, attempt, fits, fits_beside, largest, may_spill
from exhaustive.search import NOTHING, Search, State, TooHardError


@dataclass
class Result:
    seed: int
    kind: str = "too hard to search"
    verdict: str = "unknown"
    also: list[str] = field(default_factory=list)  # which further checks it reached
    failures: list[str] = field(default_factory=list)
    script: list[Any] = field(default_factory=list)  # lines, or functions that give them


def check(seed: int) -> Result:
    result = Result(seed)
    try:
        case = make_case(seed) if seed < FIRST_GPU_SEED else make_gpu_case(seed)
        Comparison(case, result).run()
    except TooHardError:
        result.also.append("gave up")
    except rgraph.RGraphError as error:
        result.failures.append(f"error: {error!r}")
    return result


def script(result: Result) -> str:
    lines = [line if isinstance(line, str) else line() for line in result.script]
    return "\n".join([*(f"# {failure}" for failure in result.failures), *lines])


@lru_cache(maxsize=1)
def load(root: Vertex) -> rgraph.Graph:
    return rgraph.load(cluster_jgf(root))


def cluster_jgf(root: Vertex) -> dict[str, Any]:
    return to_jgf({vertex: vertex.size for vertex in root.subtree})


def sketch(vertex: Vertex) -> str:
    properties = ",".join(f"{name}{value}" for name, value in vertex.properties.items())
    name = f"{vertex.type}{vertex.id}" + (f"<{properties}>" if properties else "")
    if vertex.children:
        return f"{name}[{' '.join(map(sketch, vertex.children))}]"
    return name + (f"={vertex.size}{'(pool)' * vertex.is_pool}" if vertex.size > 1 else "")


def write_job(job: Job) -> tuple[Any, str]:
    """The job as rgraph takes it, and the code that makes that."""
    options: dict[str, Any] = {"within": job.within, "prefer": job.prefer, "spill": job.spill}
    options.update(slices=job.slices or None, leader=shape(job.leader) if job.leader else None)
    options.update(max_per=job.max_per or None)
    if job.barred:
        options["constraints"] = {"not": [{"ranks": [str(node.id) for node in job.barred]}]}
    options = {name: value for name, value in options.items() if value is not None}
    given: list[Any] = [shape(job.member)]
    if job.count:
        given.append(
            f"{job.count}-{job.count + job.extra}:{job.stride}" if job.extra else job.count
        )
    make = rgraph.Gang if job.count else rgraph.Request
    written = [*map(repr, given), *(f"{name}={value!r}" for name, value in options.items())]
    return make(*given, **options), f"rgraph.{make.__name__}({', '.join(written)})"


def write_group(group: Group) -> tuple[Any, str]:
    if len(group.parts) == 1:
        return write_job(group.parts[0])
    parts = {f"part{number}": write_job(job) for number, job in enumerate(group.parts)}
    request = rgraph.Group({name: part for name, (part, _) in parts.items()}, within=group.within)
    written = ", ".join(f"{name!r}: {code}" for name, (_, code) in parts.items())
    return request, f"rgraph.Group({{{written}}}, within={group.within!r})"


def members_by_part(held: rgraph.Allocation) -> list[list[rgraph.Allocation]]:
    return [part.members for part in held.parts.values()] or [held.members]


class Comparison:
    def __init__(self, case: Case, result: Result) -> None:
        self.case, self.group, self.root, self.result = case, case.group, case.state.root, result
        self.policy = self.group.parts[0].policy
        self.by_path = {vertex.path: vertex for vertex in self.root.subtree}
        self.fail, self.note = result.failures.append, result.script.append
        self.note(lambda: f"# {sketch(self.root)}\nimport rgraph\n")
        self.note(lambda: f"graph = rgraph.load({cluster_jgf(self.root)})\nfresh = graph.copy()")
        self.graph = load(self.root).copy()
        for number, claim in enumerate(case.claims):
            jgf = to_jgf(claim, held=True)
            self.note(lambda c=claim: f"# busy: { ({v.path: n for v, n in c.items()}) }")
            self.note(lambda j=jgf, n=number: f"graph.claim({j}, job={n})")
            self.graph.claim(jgf, job=number)
        for device, term in case.shares:
            self.note(f"assert graph.allocate({str(term)!r}, under={device.path!r})")
            if self.graph.allocate(str(term), under=device.path) is None:
                self.fail("missed share")
        for vertex in case.outages:
            self.mark_down(vertex)
        self.request, code = write_group(self.group)
        self.note(f"request = {code}")
        self.note(f"policy = {self.policy!r}")

    def mark_down(self, vertex: Vertex) -> None:
        self.note(f"graph.mark_down({vertex.path!r})")
        self.graph.mark_down(vertex.path)

    def verdict(self) -> str:
        state = self.case.state
        if fits(self.group, state):
            return "fits"
        if state.busy and fits(self.group, replace(state, busy=NOTHING)):
            return "busy"
        return "down" if state.down and fits(self.group, State(self.root)) else "impossible"

    def run(self) -> None:
        graph, request, policy = self.graph, self.request, self.policy
        self.result.verdict = verdict = self.verdict()
        self.result.kind = self.case.kind
        self.note("why = graph.explain(request, policy=policy)")
        self.note(f"assert why.verdict == {verdict!r} and why.certain, why")
        self.note(f"assert graph.satisfiable(request, policy=policy) == {verdict != 'impossible'}")
        self.note("held = graph.allocate(request, job='it', policy=policy)")
        self.note("print(held and [member.vertices() for member in held.members])")

        why = graph.explain(request, policy=policy)
        satisfiable = graph.satisfiable(request, policy=policy)
        matched = graph.match(request, policy=policy)
        held = graph.allocate(request, job="it", policy=policy)
        if (held is None) == (verdict == "fits"):
            self.fail("missed fit" if held is None else "false fit")
        elif satisfiable != (verdict != "impossible"):
            self.fail("false satisfiable" if satisfiable else "false impossible")
        elif why.verdict != verdict:
            self.fail(f"wrong verdict: {why.verdict} for {verdict}")
        if not why.certain:
            self.fail("unsure")
        if (matched and matched.vertices()) != (held and held.vertices()):
            self.fail("match differs from allocate")
        if held is None or self.result.failures:
            return
        graph.check()
        sized = largest(self.group, self.case.state)
        got = [len(members) for members in members_by_part(held)]
        most = [len(job.members) for job in sized.parts]
        if got != most:
            self.note(f"assert [len(p.members) for p in held.parts.values() or [held]] == {most}")
            self.fail("missed members" if got < most else "false members")
            return
        placed = self.check_given(held, sized, self.case.state, [{} for _ in sized.parts])
        if self.case.more is not None and not self.result.failures:
            self.check_grow(sized, placed, self.case.more)
        has_members = len(sized.parts) > 1 or sized.parts[0].count
        if has_members and not self.result.failures and self.case.random.random() < 0.5:
            self.check_claim(held)
            self.check_repair(sized, placed)

    def read(self, held: rgraph.Allocation, taken: Units) -> tuple[Units, Units] | None:
        """The units that a member was given, and those with what it blocks. None if taken."""
        given: set[object] = set()
        blocked: set[object] = set()
        for item in held.to_jgf()["graph"]["nodes"]:
            metadata = item["metadata"]
            if metadata.get("exclusive"):
                vertex = self.by_path[metadata["paths"]["containment"]]
                if "fraction" in metadata:
                    units, amount = vertex.tenths, round(metadata["fraction"] * 10)
                else:
                    units = vertex.own_units + vertex.tenths
                    amount = metadata.get("size", 1) if vertex.is_pool else len(units)
                free = [unit for unit in units if unit not in taken][:amount]
                if len(free) < amount:
                    return None
                given.update(free)
                blocked.update(vertex.units if vertex in free else free)
        return (frozenset(given), frozenset(blocked)) if blocked.isdisjoint(taken) else None

    def check_given(self, held: rgraph.Allocation, group: Group, state: State, kept: Kept) -> Kept:
        """Each member that is not `kept` must have a fit of its own. Returns what each blocks."""
        taken, placed, parts = state.busy, [dict(units) for units in kept], members_by_part(held)
        if list(map(len, parts)) != [len(job.members) for job in group.parts]:
            self.fail("invalid: the number of members")
            return placed
        spills = may_spill(group, self.root)
        # A job spills only if it must, but a repair may go member by member.
        if any(spills) and not any(kept) and attempt(group, state):
            spills = [False] * len(spills)
        for job, members, spill, blocks in zip(group.parts, parts, spills, placed, strict=True):
            for number, (member, terms) in enumerate(zip(members, job.members, strict=True)):
                if number in blocks:
                    continue
                units = self.read(member, taken)
                if units is None:
                    self.fail("invalid: given what is taken")
                    return placed
                given, blocks[number] = units
                taken |= blocks[number]
                forms = Job(terms, barred=job.barred, policy=job.policy).forms()
                if len(forms) > 1 and len(parts) == 1 and not spill:
                    forms = [next(form for form in forms if attempt(Group([form]), state))]
                self.check_member(forms, state, spill, given)
        if not fits_beside(group, state, spills, placed):
            self.fail("invalid: outside its `within` or its slice, or over its `max_per`")
        return placed

    def check_member(self, forms: list[Job], state: State, spill: bool, given: Units) -> None:
        searches = [Search(form, state, s, only=given) for s in {False, spill} for form in forms]
        if not given <= searches[0].usable:
            self.fail("invalid: given what is down or ruled out")
        elif not any(search.fits() for search in searches):
            self.fail("invalid: what is given is no fit")
        elif forms[0].whole_nodes and any(n.units & given and n not in given for n in self.nodes()):
            self.fail("invalid: part of a node under an x policy")

    def nodes(self) -> list[Vertex]:
        return self.root.topmost("node")

    def check_claim(self, held: rgraph.Allocation) -> None:
        self.result.also.append("claimed")
        self.note("fresh.copy().claim(held.to_r(), job='it', request=request)")
        fresh = load(self.root).copy()
        try:
            back = fresh.claim(held.to_r(), job="it", request=self.request)
        except rgraph.FormatError as error:
            self.fail(f"missed claim: {error}")
            return
        fresh.check()
        # R doesn't say how many members a ranged gang had, so any acceptable number will do.
        for job, members in zip(self.group.parts, members_by_part(back), strict=True):
            count = len(members) - bool(job.leader)
            if count not in job.counts or not all(member.vertices() for member in members):
                self.fail("invalid claim")

    def has_condition(self) -> bool:
        """The manual doesn't say whether the members that a job already has can meet one."""
        terms = [term for job in self.group.parts for term in job.terms()]
        return any(term.exclusive is False and not term.under for term in terms)

    def beside(self, kept: Kept, down: Units = NOTHING) -> State:
        state = self.case.state
        staying = [units for members in kept for units in members.values()]
        return State(self.root, state.busy.union(*staying), state.down | down)

    def check_grow(self, group: Group, placed: Kept, more: int | Job) -> None:
        if self.has_condition():
            return
        state = self.beside(placed)
        if isinstance(more, int):
            request, code = more, str(more)
            grown = group.with_part(0, count=(group.parts[0].count or 0) + more)
            possible = fits_beside(grown, state, may_spill(grown, self.root), placed)
        else:
            request, code = write_job(more)
            grown = Group([*group.parts, more], group.within)
            spills = [bool(job.spill) for job in grown.parts]
            possible = fits_beside(grown, state, spills, [*placed, {}])
        self.result.also.append("grown" if possible else "no room to grow")
        self.note(f"grown = graph.copy().grow('it', {code}, policy=policy)")
        self.note("print(grown and [member.vertices() for member in grown.members])")
        self.note(f"assert (grown is not None) == {possible}")
        graph = self.graph.copy()
        held = graph.grow("it", request, policy=self.policy)
        graph.check()
        if (held is not None) != possible:
            self.fail("missed growth" if possible else "false growth")
        elif held is not None and isinstance(more, int):
            self.check_change("growth", held, grown, state, placed)

    def check_repair(self, group: Group, placed: Kept) -> None:
        if self.has_condition():
            return
        random, before = self.case.random, members_by_part(self.graph.jobs["it"])
        broken = random.choice([member for members in before for member in members])
        failed = self.by_path[random.choice(broken.vertices()).path]
        if failed.node and random.random() < 0.4:
            failed = failed.node
        self.mark_down(failed)
        kept = [
            {n: blocks[n] for n, m in enumerate(members) if all(v.is_up for v in m.vertices())}
            for members, blocks in zip(before, placed, strict=True)
        ]
        state = self.beside(kept, failed.units)
        possible = fits_beside(group, state, may_spill(group, self.root), kept)
        self.result.also.append("repaired" if possible else "beyond repair")
        self.note("held = graph.repair('it')")
        self.note("print(held and [member.vertices() for member in held.members])")
        self.note(f"assert (held is not None) == {possible}")
        graph = self.graph.copy()
        why = graph.explain(rgraph.Repair("it"))
        held = graph.repair("it")
        graph.check()
        if not why.certain:
            self.fail("unsure")
        if (held is not None) != possible:
            self.fail("missed repair" if possible else "false repair")
        elif (why.verdict == "fits") != possible:
            self.fail(f"wrong verdict on a repair: {why.verdict}")
        elif held is not None:
            self.check_change("repair", held, group, state, kept)

    def check_change(
        self, change: str, held: rgraph.Allocation, group: Group, state: State, kept: Kept
    ) -> None:
        """The members that are `kept` must be as they were, and the others must fit."""
        failures, earlier = self.result.failures, len(self.result.failures)
        before, after = members_by_part(self.graph.jobs["it"]), members_by_part(held)
        for old, new, numbers in zip(before, after, kept, strict=True):
            if any(new[n].to_jgf() != old[n].to_jgf() for n in numbers):
                self.fail("invalid: a survivor moved")
        self.check_given(held, group, state, kept)
        failures[earlier:] = [f"{change} {failure}" for failure in failures[earlier:]]
