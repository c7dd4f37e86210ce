"""What the planner learns from tasks that go on waiting, about things that no graph shows.

A scheduler may refuse room that the matcher finds, and a node may not be what its type said. So
each kind has a record, of the seats that it hasn't taken and of the launches that didn't serve it.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

from rgraph.elastic._crowding import confirmed
from rgraph.elastic._hosts import Hosts
from rgraph.elastic._ledger import Ledger
from rgraph.elastic._sizing import WITNESSES
from rgraph.elastic._state import Order, Seats, Usage
from rgraph.elastic._survey import Survey
from rgraph.elastic._values import Demand, NodeType
from rgraph.elastic._waiting import Kind, digest

GRACE = 60
"""Seconds, on top of the lag, that a scheduler may take to start a task for which it has room."""


def last_records(records: list[Seats], waiting: Mapping[Kind, list[Demand]]) -> dict[Kind, Seats]:
    """Each kind's. Tasks with ids keep theirs if their terms change, as when hosts refuse them."""
    by_key = {record.key: record for record in records}
    found = {kind: by_key.pop(kind.key) for kind in waiting if kind.key in by_key}
    by_task = {(key[0], record.first): record for key, record in by_key.items() if record.first}
    for kind, alike in waiting.items() if by_task else ():
        if kind.named and kind not in found:
            tasks = ((kind.shape, digest(each._id)) for each in alike)
            if task := next(filter(by_task.__contains__, tasks), None):
                found[kind] = by_task.pop(task)
    return found


def carry_over(
    old: Seats | None, kind: Kind, alike: list[Demand], rises: Usage, now: float
) -> Seats:
    """A kind's new record. The clocks start again if some of its tasks may have started."""
    record = Seats(dict(kind.shape), kind.named, {}, kind.key[2], kind.count, since=now)
    record.first = None if alike[0].id is None else digest(alike[0].id)
    if kind.named:
        seen = {} if old is None else old.ids
        record.ids = dict.fromkeys([str(each._id) for each in alike], now)
        record.ids |= {id: since for id, since in seen.items() if id in record.ids}
    if old is None or old.since is None:
        return record
    record.since, record.missed = old.since, {**old.missed}
    if kind.count >= old.count and (
        not kind.named or any(digest(each._id) == old.first for each in alike)
    ):
        record.first, record.doubted = old.first, old.doubted
        record.offered = {
            host: since
            for host, since in old.offered.items()
            if kind.named or host not in rises or not rises[host].keys() >= record.resources.keys()
        }
    return record


def ignored(record: Seats, due: float) -> list[str]:
    """The hosts on which it has had a seat since `due`."""
    return [host for host, since in record.offered.items() if since <= due]


def doubted_hosts(
    record: Seats, survey: Survey, ledger: Ledger, due: float, now: float
) -> list[str]:
    """The hosts whose room a kind no longer believes in.

    If it hasn't started on a host in use, the room there may be in pieces that the graph doesn't
    show, and its scheduler has passed over all the other such hosts too. A new node would cure
    that. If it doesn't, another wouldn't either, so those launched since are never doubted.
    """
    if record.doubted is None and any(map(survey.has_jobs, ignored(record, due))):
        record.doubted = now
    if record.doubted is None:
        return []
    orders = ledger.state.launches.values()
    newer = {host for each in orders if each.requested >= record.doubted for host in each.hosts}
    return [host for host in survey.hosts if host not in newer and survey.has_jobs(host)]


def note_misses(
    record: Seats,
    kind: Kind,
    orders: Mapping[str, Order],
    hosts: Hosts,
    survey: Survey,
    seated: Container[str],
) -> None:
    """`orders` are of types that suit the kind.

    A launch that came since it began to wait has missed if it could never take a task, or has
    nothing else to do and still can't.
    """
    for id, order in orders.items():
        if id not in record.missed and order.requested >= (record.since or 0):
            up = list(filter(survey.is_up, order.hosts))
            is_unused = not any(host in seated or survey.has_jobs(host) for host in up)
            if up and not any(hosts.serves(kind, host, if_idle=not is_unused) for host in up):
                record.missed[id] = up[0]


def dormant(
    records: list[Seats], in_use: Iterable[Seats], ledger: Ledger, types: Mapping[str, NodeType]
) -> list[Seats]:
    """What is kept of the kinds that no longer wait: their misses, in case they come back."""
    taken, kept = set(map(id, in_use)), []
    for last in records:
        if id(last) not in taken:
            record = Seats(last.resources, last.named, {}, last.terms, since=last.since)
            record.missed, record.crowded = {**last.missed}, {**last.crowded}
            record.suspect = {**last.suspect}
            misses(record, ledger, types)
            kept += [record] if record.missed or record.crowded or record.suspect else []
    return kept


def misses(record: Seats, ledger: Ledger, types: Mapping[str, NodeType]) -> dict[str, list[str]]:
    """The types that are not to be bought for a kind again, and their hosts that showed it.

    A miss is forgotten with its launch, or when its type is changed.
    """
    launches = ledger.state.launches
    for known in record.crowded, record.missed, record.suspect:
        for id in [id for id in known if id not in launches or not is_current(launches[id], types)]:
            del known[id]
    hosts: dict[str, list[str]] = {}
    for id, host in (confirmed(record.suspect, launches) | record.crowded | record.missed).items():
        hosts.setdefault(launches[id].type, []).append(host)
    return {type: names for type, names in hosts.items() if len(names) >= WITNESSES}


def is_current(order: Order, types: Mapping[str, NodeType]) -> bool:
    type = types.get(order.type)
    return type is not None and (order.promised, order.labels) == (type.resources, type.labels)
