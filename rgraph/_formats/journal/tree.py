"""From the sections that a journal's commits give and take away, to Parts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import repeat

from rgraph._core import IdSet, Part
from rgraph._errors import FormatError
from rgraph._formats.journal.records import Commit, Run
from rgraph._formats.layout import Member, check_rows, members, only, replace
from rgraph._formats.snapshot.document import Group, read_groups

_TOP = 0  # the identity of the roots' parent


class _Groups:
    """Those of one commit. They become Parts only if some section of theirs has lasted."""

    def __init__(self, groups: list[Group]) -> None:
        self._groups = groups

    @cached_property
    def parts(self) -> list[Part]:
        return read_groups(self._groups, "groups")

    def count(self, number: int) -> int:
        if number >= len(self._groups):
            raise FormatError(f"no group has the number {number}")
        ids = self._groups[number].ids
        return len(IdSet(ids) if isinstance(ids, str) else ids)


class _Source:
    """A run, with the groups that it refers to."""

    def __init__(self, run: Run, groups: _Groups) -> None:
        self.run, self._groups = run, groups

    @cached_property
    def _members(self) -> list[Member]:
        return list(members(self._groups.parts[self.run.group]))

    def part(self, identities: list[int]) -> Part:
        """A Part of some of its sections."""
        whole = self._groups.parts[self.run.group]
        if len(identities) == len(whole.ids):
            return whole
        return only(whole, [self._members[each - self.run.identity] for each in identities])


class Tree:
    def __init__(self) -> None:
        self._sources: dict[int, _Source] = {}  # by identity
        self._listed = 0

    def apply(self, commit: Commit) -> int:
        """Returns how many sections it gives."""
        groups, before = _Groups(commit.groups), self._listed
        for identity in commit.removed:
            self._sources.pop(identity, None)
        for run in commit.sections:
            if run.identity <= run.parent:
                raise FormatError(f"section {run.identity} is no younger than its parent")
            identities = range(run.identity, run.identity + groups.count(run.group))
            self._listed += len(identities)
            check_rows(self._listed // 4)  # a writer would have folded the journal before that
            self._sources.update(zip(identities, repeat(_Source(run, groups))))
        return self._listed - before

    def first_number(self, identity: int) -> int | None:
        if (source := self._sources.get(identity)) is None:
            return None
        return source.run.first_number + (identity - source.run.identity) * source.run.width

    def build(self) -> tuple[list[Part], list[tuple[int, int]]]:
        """The roots, and the identity and first number of each section in graph order."""
        children: defaultdict[int, list[int]] = defaultdict(list)
        for identity in sorted(self._sources):
            children[self._sources[identity].run.parent].append(identity)
        if missing := children.keys() - self._sources.keys() - {_TOP}:
            raise FormatError(f"section {min(missing)} has children, and is missing")
        families: dict[int, list[Part]] = {}
        for parent in sorted(children, reverse=True):  # children are younger than their parents
            families[parent] = list(self._family(children[parent], families))
        sections, pending = [], children[_TOP][::-1]
        while pending:
            run = self._sources[identity := pending.pop()].run
            sections.append((identity, run.first_number + (identity - run.identity) * run.width))
            if identity in families:
                pending += reversed(children[identity])
        return families.get(_TOP, []), sections

    def _family(self, siblings: list[int], families: dict[int, list[Part]]) -> Iterator[Part]:
        """A Part for each parent among some siblings, and for each stretch of a run between."""
        stretch: list[int] = []
        for identity in siblings:
            source = self._sources[identity]
            if stretch and (identity in families or source is not self._sources[stretch[0]]):
                yield self._sources[stretch[0]].part(stretch)
                stretch = []
            if identity in families:
                yield replace(source.part([identity]), children=families[identity])
            else:
                stretch.append(identity)
        if stretch:
            yield self._sources[stretch[0]].part(stretch)
