"""Makes one plan, and writes it in a ledger that is the plan's own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from itertools import islice

from rgraph._base.quoting import printable
from rgraph._graph import Graph
from rgraph.elastic import _evidence as evidence
from rgraph.elastic._crowding import Crowding, forget_ids
from rgraph.elastic._hosts import Hosts, Outlook
from rgraph.elastic._lag import started
from rgraph.elastic._ledger import Ledger, node_name
from rgraph.elastic._models import build_models
from rgraph.elastic._node_selection import Market
from rgraph.elastic._packing import Attempt, Node, Seating, Supply
from rgraph.elastic._plan import Launch, Plan, Unmet
from rgraph.elastic._reasons import MOST_NODES, Reasons, limit_of
from rgraph.elastic._sizing import measure, real_sizes, still_to_come
from rgraph.elastic._state import Change, Seats
from rgraph.elastic._survey import Survey
from rgraph.elastic._units import Units
from rgraph.elastic._values import Demand, NodeType
from rgraph.elastic._waiting import Kind, by_kind, last


class Round:
    def __init__(
        self,
        graph: Graph,
        demands: list[Demand],
        types: Mapping[str, NodeType],
        ledger: Ledger,
        lag: float,
    ) -> None:
        self._types, self._ledger, state = types, ledger, ledger.state
        self._now = now = max(graph.now, state.now)
        self._due = now - lag - evidence.GRACE
        self._waiting = by_kind(demands, graph)
        shapes = [kind.shape for kind in self._waiting]
        names = {
            name for shape in [*shapes, *(t._shape for t in types.values())] for name, _ in shape
        }
        self._survey = survey = Survey(graph, sorted(names), ledger.roster)
        self._units = Units(graph, shapes)

        before = {} if ledger.look is None else survey.look.changes_since(ledger.look)
        latest = [Change(now, before)] if before else []
        state.changes = [change for change in state.changes + latest if change.seen > now - lag]
        ledger.wake([*before, *survey.absent_since(ledger.roster)])
        ledger.look, ledger.roster, state.usage = survey.look, survey.roster, None
        for order in ledger.standing().values():
            measure(order, survey, self._units, now - ledger.timeout)
        self._profiles = ledger.profiles(now)
        self._sizes = real_sizes(self._profiles, types)

        old = evidence.last_records(state.seats, self._waiting)
        self._kept: Seating = {kind: record.nodes for kind, record in old.items()}
        rises = started(latest, survey.look) if self._kept else {}
        self._records = {
            kind: evidence.carry_over(old.get(kind), kind, alike, rises, now)
            for kind, alike in self._waiting.items()
        }
        Crowding(state, survey, self._units, before).note(self._records, old)
        self._dormant = evidence.dormant(state.seats, old.values(), ledger, types)
        self._unmet: dict[Kind, list[tuple[int, str]]] = {}
        """How many tasks, for each reason."""

    def plan(self) -> Plan:
        kinds = self._without_refusals()
        attempts, types = self._attempts(kinds) if kinds else ([], [])
        wanted: set[str] = set()
        for attempt in attempts:
            for kind, seats in attempt.on_hosts.items():
                nodes = {self._ledger.node_of(host): count for host, count in seats.items()}
                self._records[kind].nodes = nodes
                wanted.update(nodes)
            wanted.update(n for b in attempt.on_their_way() for n in b.nodes if isinstance(n, str))
        retire, overdue = self._ledger.advance(self._survey, wanted, self._now)
        ids = self._ledger.open(types)
        for _, load, batch in (each for attempt in attempts for each in attempt.on_their_way()):
            names = [n if isinstance(n, str) else node_name(ids[n[0]], n[1]) for n in batch]
            for kind in dict(load):
                count = sum(n for each, n in load if each is kind)
                self._records[kind].nodes.update(dict.fromkeys(names, count))
        self._ledger.state.seats = [self._records[kind] for kind in kinds] + self._dormant
        forget_ids(self._ledger.state.seats)
        launch = [Launch(id, type._name) for id, type in zip(ids, types, strict=True)]
        return Plan(launch, retire, list(self._list_unmet()), overdue)

    def _without_refusals(self) -> list[Kind]:
        """The kinds to plan for. A refusal holds back the rest of its group."""
        refused = {k.terms.group: k.terms.refusal for k in self._waiting if k.terms.refusal}
        for kind in self._waiting:
            if kind.terms.refusal is not None:
                self._unmet[kind] = [(kind.count, kind.terms.refusal)]
            elif kind.terms.group is not None and kind.terms.group in refused:
                self._unmet[kind] = [(kind.count, f"group: {refused[kind.terms.group]}")]
        return [kind for kind in self._waiting if kind not in self._unmet]

    def _attempts(self, kinds: list[Kind]) -> tuple[list[Attempt], list[NodeType]]:
        """One for the tasks and one for the floors, which share room; and all that they launch."""
        ledger, types = self._ledger, self._types
        models = build_models(types.values(), self._sizes, kinds, self._units)
        market = Market(types, self._sizes, models, kinds)
        reasons = Reasons(
            market, self._sizes, ledger.sold_out(self._now), ledger.stalled(self._now)
        )
        supply, outlook = self._prospects(kinds, reasons)
        attempts = []
        for is_floor in (False, True):
            if some := [kind for kind in kinds if kind.terms.floor == is_floor]:
                attempts.append(attempt := self._best_attempt(some, market, supply, outlook))
                self._explain(attempt, reasons)
                if not is_floor:
                    self._watch_seats(attempt, outlook)
                supply = attempt.supply
        return attempts, supply.launches

    def _prospects(self, kinds: list[Kind], reasons: Reasons) -> tuple[Supply, Outlook]:
        ledger, survey, now = self._ledger, self._survey, self._now
        coming: dict[Node, str] = {}
        arriving = {}
        for node, name in islice(ledger.expected(survey.is_up, now), MOST_NODES):
            if (type := self._types.get(name)) is None:
                continue
            if not survey.is_up(host := ledger.host_of(node)):
                coming[node] = name
            elif arrival := still_to_come(host, type, self._sizes[name], survey, self._units):
                arriving[host] = arrival
        owned: Counter[str] = Counter()
        for profile, launches in self._profiles.items():
            owned[profile.type] += profile.nodes * launches
        allowed = {
            name: max(0, limit_of(type) - owned[name]) // type.group
            if name not in reasons.sold_out and name not in reasons.stalled
            else 0
            for name, type in self._types.items()
        }
        named = (k for k in kinds if k.named and survey.graph._job_count())
        ids = {each.id for kind in named for each in self._waiting[kind] if each.id is not None}
        outlook = Outlook(
            ledger.leaving(now),
            arriving,
            [
                h
                for each in ledger.standing().values()
                for h in each.hosts
                if not survey.has_jobs(h)
            ],
            started(ledger.state.changes, survey.look),
            [id for id in ids if survey.graph._job_state(id) == "reserved"],
            {
                kind: evidence.doubted_hosts(self._records[kind], survey, ledger, self._due, now)
                for kind in kinds
            },
        )
        return Supply(coming, allowed, MOST_NODES - owned.total()), outlook

    def _best_attempt(
        self, kinds: list[Kind], market: Market, supply: Supply, outlook: Outlook
    ) -> Attempt:
        """Nodes were bought for the last plan's seats, but packing afresh may do better."""

        def attempt(kept: Seating, first: Container[Kind] = ()) -> Attempt:
            hosts = Hosts(self._survey, self._units, outlook, kinds)
            fresh = Attempt(hosts, market, supply, barred, kinds, first)
            return fresh.run(kept, self._ledger.host_of)

        barred = self._barred(kinds)
        best = attempt(self._kept)
        if any(best.shortfall()):
            self._note_misses(best, market)
            if (now_barred := self._barred(kinds)) != barred:
                barred = now_barred
                best = attempt(self._kept)
            if any(self._kept.get(kind) for kind in kinds):
                best = min(best, attempt({}), key=Attempt.shortfall)
            if late := best.crowded_out():
                best = min(best, attempt({}, late), key=Attempt.shortfall)
        return best

    def _barred(self, kinds: list[Kind]) -> dict[str, set[Kind]]:
        barred: dict[str, set[Kind]] = {}
        for kind in kinds:
            for type in evidence.misses(self._records[kind], self._ledger, self._types):
                barred.setdefault(type, set()).add(kind)
        return barred

    def _note_misses(self, attempt: Attempt, market: Market) -> None:
        """For the kinds that are not all seated on hosts."""
        seated = {host for seats in attempt.on_hosts.values() for host in seats}
        orders = self._ledger.standing().items()
        arrived = {i: o for i, o in orders if o.hosts and evidence.is_current(o, self._types)}
        for kind, seats in attempt.on_hosts.items() if arrived else ():
            if sum(seats.values()) < kind.count:
                types = {type.name for type in market.types_for(kind)}
                suitable = {id: order for id, order in arrived.items() if order.type in types}
                record = self._records[kind]
                evidence.note_misses(record, kind, suitable, attempt.hosts, self._survey, seated)

    def _explain(self, attempt: Attempt, reasons: Reasons) -> None:
        causes = {}
        for kind, allowed in attempt.shortages.items():
            record = self._records[kind]
            missed = evidence.misses(record, self._ledger, self._types)
            reason = reasons.shortage(kind, allowed, missed)
            if record.doubted is not None:
                reason += "; and it has not started where hosts in use seem to have room"
            self._unmet[kind] = [(attempt.left[kind], reason)]
            causes[kind.terms.group] = reason
        for kind, count in attempt.left.items():
            if count and kind not in attempt.shortages:
                self._unmet[kind] = [(count, f"group: {causes[kind.terms.group]}")]

    def _watch_seats(self, attempt: Attempt, outlook: Outlook) -> None:
        """Time the seats that could be taken now, and report those that have long been left."""
        boarding = {kind for batch in attempt.on_their_way() for kind, _ in batch.load}
        boarding |= {k for k, on in attempt.on_hosts.items() if on.keys() & outlook.arriving.keys()}
        incomplete = {kind.terms.group for kind in boarding} - {None}
        for kind, seats in attempt.on_hosts.items():
            record: Seats = self._records[kind]
            ready = [] if kind.terms.group in incomplete else seats
            record.offered = {
                host: record.offered.get(host, self._now)
                for host in ready
                if host not in outlook.arriving
            }
            if hosts := evidence.ignored(record, self._due):
                seconds = self._now - record.offered[hosts[0]]
                reason = (
                    f"waiting: {printable(hosts[0])} has seemed to have room for {seconds:.0f} s, "
                    "but it has not started"
                )
                self._unmet.setdefault(kind, []).insert(0, (sum(seats[h] for h in hosts), reason))

    def _list_unmet(self) -> Iterator[Unmet]:
        for kind, alike in self._waiting.items():
            shares = self._unmet.get(kind, [])
            rest = sum(count for count, _ in shares)
            for count, reason in shares:
                tail, rest = list(last(alike, rest)), rest - count
                share = reversed(list(last(tail[::-1], count)))
                yield from (Unmet(each, reason) for each in share)
