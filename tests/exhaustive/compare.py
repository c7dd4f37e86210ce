"""Puts a case to rgraph, and says where its answers differ from the search's."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import rgraph
from exhaustive.cases import Case, make_case
from exhaustive.data import Job, Units, Vertex, shape, to_jgf
from exhaustive.search import NOTHING, Search, State, TooHardError, attempt, fits, spill_modes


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
        Comparison(make_case(seed), result).run()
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
    if vertex.children:
        return f"{vertex.type}{vertex.id}[{' '.join(map(sketch, vertex.children))}]"
    size = f"={vertex.size}{'(pool)' * vertex.is_pool}" if vertex.size > 1 else ""
    return f"{vertex.type}{vertex.id}{size}"


def arguments(job: Job) -> tuple[type, list[Any], dict[str, Any]]:
    """How to write the job for rgraph."""
    options: dict[str, Any] = {"within": job.within, "prefer": job.prefer, "spill": job.spill}
    options.update(slices=job.slices or None, leader=shape(job.leader) if job.leader else None)
    if job.barred:
        options["constraints"] = {"not": [{"ranks": [str(node.id) for node in job.barred]}]}
    options = {name: value for name, value in options.items() if value is not None}
    if job.count:
        return rgraph.Gang, [shape(job.member), job.count], options
    return rgraph.Request, [shape(job.member)], options


class Comparison:
    def __init__(self, case: Case, result: Result) -> None:
        self.case, self.job, self.root, self.result = case, case.job, case.state.root, result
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
        for vertex in case.outages:
            self.mark_down(vertex)
        make, given, options = arguments(self.job)
        written = [*map(repr, given), *(f"{name}={value!r}" for name, value in options.items())]
        self.note(f"request = rgraph.{make.__name__}({', '.join(written)})")
        self.note(f"policy = {self.job.policy!r}")
        self.request = make(*given, **options)

    def mark_down(self, vertex: Vertex) -> None:
        self.note(f"graph.mark_down({vertex.path!r})")
        self.graph.mark_down(vertex.path)

    def verdict(self) -> str:
        state = self.case.state
        if fits(self.job, state):
            return "fits"
        if state.busy and fits(self.job, replace(state, busy=NOTHING)):
            return "busy"
        return "down" if state.down and fits(self.job, State(self.root)) else "impossible"

    def run(self) -> None:
        graph, request, policy = self.graph, self.request, self.job.policy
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
        members = self.check_given(held, self.case.state, {})
        if self.job.count and not self.result.failures and self.case.random.random() < 0.5:
            self.check_claim(held)
            self.check_repair(members)

    def read(self, held: rgraph.Allocation, taken: Units) -> tuple[Units, Units] | None:
        """The units that a member was given, and those with what it blocks. None if taken."""
        given: set[object] = set()
        blocked: set[object] = set()
        for item in held.to_jgf()["graph"]["nodes"]:
            metadata = item["metadata"]
            if metadata.get("exclusive"):
                vertex = self.by_path[metadata["paths"]["containment"]]
                amount = metadata.get("size", 1) if vertex.is_pool else 1
                free = [unit for unit in vertex.own_units if unit not in taken][:amount]
                if len(free) < amount:
                    return None
                given.update(free)
                blocked.update(free if vertex.is_pool else vertex.units)
        return (frozenset(given), frozenset(blocked)) if blocked.isdisjoint(taken) else None

    def check_given(
        self, held: rgraph.Allocation, state: State, kept: dict[int, Units]
    ) -> list[Units]:
        """Each member that is not `kept` must have a fit of its own. Returns what each blocks."""
        job, taken, members = self.job, state.busy, []
        if len(held.members) != len(job.parts):
            self.fail("invalid: the number of members")
            return []
        # A request spills only if it must. So does a gang, but a repair may go member by member.
        modes = list(spill_modes(job, self.root))
        if len(modes) > 1 and not kept and attempt(job, state, False):
            modes = [False]
        for number, (member, terms) in enumerate(zip(held.members, job.parts, strict=True)):
            if number in kept:
                members.append(kept[number])
                continue
            units = self.read(member, taken)
            if units is None:
                self.fail("invalid: given what is taken")
                return []
            given, blocked = units
            alone = Job(terms, barred=job.barred, policy=job.policy)
            searches = [Search(alone, state, spill, only=given) for spill in modes]
            if not given <= searches[0].usable:
                self.fail("invalid: given what is down or ruled out")
            elif not any(search.fits() for search in searches):
                self.fail("invalid: what is given is no fit")
            elif job.whole_nodes and any(n.units & given and n not in given for n in self.nodes()):
                self.fail("invalid: part of a node under an x policy")
            taken |= blocked
            members.append(blocked)
        if not Search(job, state, False).fits(dict(enumerate(members))):
            self.fail("invalid: outside its `within` or its slice")
        return members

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
        if len(back.members) != len(held.members) or not all(m.vertices() for m in back.members):
            self.fail("invalid claim")

    def check_repair(self, members: list[Units]) -> None:
        job, state, random = self.job, self.case.state, self.case.random
        terms = [term for part in job.parts for top in part for term in top.walk()]
        if any(term.exclusive is False and not term.under for term in terms):
            return  # The manual doesn't say whether a survivor can meet a condition.
        before = self.graph.jobs["it"].members
        failed = self.by_path[random.choice(random.choice(before).vertices()).path]
        if failed.node and random.random() < 0.4:
            failed = failed.node
        self.mark_down(failed)
        kept = {
            number: members[number]
            for number, member in enumerate(before)
            if all(vertex.is_up for vertex in member.vertices())
        }
        state = State(self.root, state.busy.union(*kept.values()), state.down | failed.units)
        possible = any(Search(job, state, s).fits(kept) for s in spill_modes(job, self.root))
        self.result.also.append("repaired" if possible else "beyond repair")
        self.note("held = graph.repair('it')")
        self.note("print(held and [member.vertices() for member in held.members])")
        self.note(f"assert (held is not None) == {possible}")
        held = self.graph.repair("it")
        if (held is not None) != possible:
            self.fail("missed repair" if possible else "false repair")
        elif held is not None:
            self.graph.check()
            if any(held.members[n].vertices() != before[n].vertices() for n in kept):
                self.fail("invalid: a survivor moved")
            self.check_given(held, state, kept)
            self.result.failures[:] = [f"repair {failure}" for failure in self.result.failures]
