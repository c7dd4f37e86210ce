"""Whether a job fits: its parts together, with their alternatives, spilling and ranges."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from exhaustive.data import Group, Job, Units, Vertex
from exhaustive.search import NOTHING, Search, State, Ways, exists, members_of, recall

# For each part, the units of the members that stay where they are, by their positions.
Kept = list[dict[int, Units]]


def fits(group: Group, state: State) -> bool:
    return attempt(group, state) or attempt(group, state, may_spill(group, state.root))


def attempt(group: Group, state: State, spills: Sequence[bool] = ()) -> bool:
    """`spills` says for each part whether its slots spill. By default, none do."""
    modes = tuple(spills) or (False,) * len(group.parts)
    kept: Kept = [{} for _ in group.parts]
    return recall(state.root, (str(group), state, modes), lambda: search(group, state, modes, kept))


def may_spill(group: Group, root: Vertex) -> list[bool]:
    def fits_idle() -> bool:
        """Whether it could ever fit if only the parts that say so spill."""
        asked = [bool(job.spill) for job in group.parts]
        return attempt(group, State(root)) or attempt(group, State(root), asked)

    def allowed(job: Job) -> bool:
        members = [member for form in job.forms() for member in members_of(form, root)]
        if job.spill is False or not any(member.has_slot for member in members):
            return False
        return job.spill or not fits_idle()

    return list(map(allowed, group.parts))


def largest(group: Group, state: State) -> Group:
    """Of a job that fits: the same with each ranged gang raised, in order, as far as it goes."""
    spills = may_spill(group, state.root)
    for number, job in enumerate(group.parts):
        for count in job.counts[1:]:
            larger = group.with_part(number, count=count)
            if not attempt(larger, state) and not attempt(larger, state, spills):
                break
            group = larger
    return group


def fits_beside(group: Group, state: State, spills: Sequence[bool], kept: Kept) -> bool:
    """Whether the members that are not `kept` fit beside those that are."""
    attempts = dict.fromkeys([(False,) * len(spills), tuple(spills)])
    return any(search(group, state, modes, kept) for modes in attempts)


def search(group: Group, state: State, spills: Sequence[bool], kept: Kept) -> bool:
    searches = [
        [Search(form, state, spill) for form in job.forms()]
        for job, spill in zip(group.parts, spills, strict=True)
    ]

    def part(number: int, domain: Vertex, taken: Units) -> Ways:
        for form in searches[number]:
            yield from form.ways(kept[number], domain, taken)

    first = searches[0][0]
    staying = NOTHING.union(*(units for members in kept for units in members.values()))
    return any(
        exists(first.in_turn([partial(part, n, domain) for n in range(len(kept))], state.busy))
        for domain in first.domains(group.within, state.root, staying)
    )
