"""What a commit says, in the format that docs/reference/formats.md describes.

Every version that has been released must open in every later release. To change the format, raise
`file.VERSION`, keep a reader for each older one, and add a fixture beside tests/data/journal-v1.db.
The jobs and groups are a snapshot's, so a change to those is a change to this.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from rgraph._formats.snapshot import document as snapshot
from rgraph._formats.snapshot.document import Record
from rgraph._terms import MAX_COUNT

Number = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Debt = tuple[int | str, str, int]


class Run(Struct, array_like=True, forbid_unknown_fields=True):
    """Neighbouring sections, one for each id of a group. See api/journal.pyx in the engine."""

    identity: Number
    """Of the first section. The others count on from it, as their vertices' numbers do."""
    parent: Number
    first_number: Number
    width: Number
    """The vertices in each section."""
    group: Number


class Job(snapshot.Job, kw_only=True):
    serial: Number
    queued: bool = False


class Entry(Record, gc=False):
    serial: Number
    job: int | str
    request: Number
    """A position among the definitions, as a `policy` that is no name is."""
    submitted: float
    duration: float | None = None
    priority: int | float = 0
    policy: str | Number | None = None
    data: str | None = None
    account: str | None = None
    preemptible: bool = True
    started: bool = False
    job_serial: Number = 0
    promise: float | None = None
    victims: list[Number] | None = None
    was_victim: bool = False
    immunity: tuple[list[str], bool] | None = None
    barred_keys: Annotated[int, Meta(ge=0)] = 0
    ranked_in: Number | None = None
    last_rank: int | float | None = None


class Commit(Struct, forbid_unknown_fields=True):
    journal: str | None = None
    """In a whole commit, random text that sets its checksum apart from any other journal's."""
    settings: dict[str, Any] = {}
    last_serial: Number = 0
    groups: list[snapshot.Group] = []
    removed: list[Number] = []
    sections: list[Run] = []
    links: list[tuple[int, int, str]] | None = None
    ended: list[Number] = []
    jobs: list[Job] = []
    debts: list[tuple[Number, list[Debt]]] = []
    queue: dict[str, Any] = {}
    definitions: list[str] = []
    left: list[Number] = []
    entries: list[Entry] = []


class Account(Record):
    name: str
    guaranteed: dict[str, int | float]
    borrow_limit: dict[str, int | float]
    lend_limit: dict[str, int | float]
    weight: int | float
    parent: str | None


class QueueSettings(Record):
    policy: Literal["fcfs", "easy", "conservative"]
    depth: int | None
    preempt: bool
    accounts: list[Account] | None
    submissions: Number
    passes: Number
    ranked: list[Number]
    endless: list[Number]
    stopped_at: Number | None
    extended: bool
    started_early: list[Number]
    fair_rules: tuple[str, ...] = ("final", "initial")
