"""Gangs and groups that suit a graph."""

from __future__ import annotations

from collections.abc import Sequence

from hypothesis import strategies as st

from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request
from rgraph.testing._drawing import SECONDS, mostly, optional

_COUNTS: st.SearchStrategy[int | str] = st.sampled_from(
    [1, 2, 3, 4, "1-3", "2-4", "2-8:2:*", "1,2,5"]
)
_SELDOM = [False, False, True]


def composites(
    plain: st.SearchStrategy[Request], members: st.SearchStrategy[Request], levels: Sequence[str]
) -> st.SearchStrategy[Request | Gang | Group]:
    """`members` have no ranges, and `levels` are the types that a job may be kept within."""
    level = optional(_SELDOM, st.sampled_from(levels)) if levels else st.none()
    gangs = _gangs(members, level)
    parts = st.lists(plain | gangs, min_size=1, max_size=3)
    groups = st.builds(
        Group,
        parts.map(lambda drawn: dict(zip(("head", "workers", "extra"), drawn, strict=False))),
        within=level,
        duration=st.just(0) | SECONDS,
    )
    return st.one_of(plain, gangs, groups)


@st.composite
def _gangs(
    draw: st.DrawFn, members: st.SearchStrategy[Request], level: st.SearchStrategy[str | None]
) -> Gang:
    member, count = draw(members), draw(_COUNTS)
    apart, sliced = draw(level), draw(level) if count in (2, 4, "2-4", "2-8:2:*") else None
    return Gang(
        member,
        count,
        within=draw(level),
        prefer=draw(level),
        slices={sliced: 2} if sliced else None,
        max_per={apart: draw(mostly(1, 2))} if apart else None,
        leader=draw(optional(_SELDOM, members)),
    )
