"""Accounts: who is guaranteed what, checked and flattened for the engine."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._base.spelling import nearest
from rgraph._documents.fields import as_amount, as_mapping, as_name, mismatch
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph._terms import MAX_COUNT, WHOLE_DEVICE

MAX_KEYS = 64
MAX_DEPTH = 64
_LARGEST = 1e100
"""More than any graph has, and little enough that sums stay finite."""
_KEY = re.compile(r'(?:"(?P<quoted>[^"]+)"|(?P<type>[^\s:"=]+))(?::(?P<property>[^\s=]+(?:=.*)?))?')


class Account:
    """One vertex of a tree of quotas. Jobs belong to its leaves. It is immutable.

    Amounts are by type, as in `{"gpu": 800}`, or by type and a property that the vertex or one
    above it has, as in `{"gpu:model=h100": 800}`.

    Args:
        name: What jobs and other accounts call it.
        guaranteed: What it can always win back. Other accounts of its tree may borrow it meanwhile.
        borrow_limit: The most that it may use beyond that. There is no limit to what is not named.
        lend_limit: The most of it that others may borrow, likewise.
        weight: Its part of what is borrowed, against its siblings' weights.
        parent: The name of the account that it lends to and borrows from, or that Account.

    Raises:
        FormatError: An argument is malformed.
    """

    __module__ = "rgraph.queue"
    __slots__ = ("_borrow_limit", "_guaranteed", "_lend_limit", "_name", "_parent", "_weight")

    def __init__(
        self,
        name: str,
        guaranteed: Mapping[str, float] | None = None,
        *,
        borrow_limit: Mapping[str, float] | None = None,
        lend_limit: Mapping[str, float] | None = None,
        weight: float = 1,
        parent: str | Account | None = None,
    ) -> None:
        self._name = as_name(name, "name")
        place = f"account {quote(self._name)}"
        self._guaranteed = _as_amounts(guaranteed, f"{place}: guaranteed")
        self._borrow_limit = _as_amounts(borrow_limit, f"{place}: borrow_limit")
        self._lend_limit = _as_amounts(lend_limit, f"{place}: lend_limit")
        self._weight = as_amount(weight, f"{place}: weight")
        self._parent = None if parent is None else name_of(parent, f"{place}: parent")

    @property
    def name(self) -> str:
        """What jobs and other accounts call it."""
        return self._name

    @property
    def guaranteed(self) -> dict[str, float]:
        """What it can always win back."""
        return dict(self._guaranteed)

    @property
    def borrow_limit(self) -> dict[str, float]:
        """The most that it may use beyond its guarantee."""
        return dict(self._borrow_limit)

    @property
    def lend_limit(self) -> dict[str, float]:
        """The most of its guarantee that others may borrow."""
        return dict(self._lend_limit)

    @property
    def weight(self) -> float:
        """Its part of what is borrowed, against its siblings' weights."""
        return self._weight

    @property
    def parent(self) -> str | None:
        """The name of its parent, or None for a root."""
        return self._parent

    def _options(self) -> dict[str, Any]:
        """The arguments of the constructor, besides the name."""
        names = "guaranteed", "borrow_limit", "lend_limit", "weight", "parent"
        return {name: getattr(self, name) for name in names}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Account):
            return NotImplemented
        return (self._name, self._options()) == (other._name, other._options())

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        defaults = Account(self._name)._options()
        given = [f"{k}={value!r}" for k, value in self._options().items() if value != defaults[k]]
        return f"Account({', '.join([repr(self._name), *given])})"


class Key(NamedTuple):
    type: str
    property: str | None
    resource: int
    """The index of the first key that differs from it only in its property's value."""


class Row(NamedTuple):
    """An account, with an amount for each key in the parts that a device has."""

    name: str | None
    parent: int | None
    weight: float
    guaranteed: list[float]
    borrow_limit: list[float]
    lend_limit: list[float]


NO_QUOTAS: tuple[list[Key], list[Row]] = [], [Row(None, None, 1, [], [], [])]
"""For a queue that preempts and has no accounts: its jobs are all of one, which has no limits."""


def name_of(account: object, place: str) -> str:
    return account.name if isinstance(account, Account) else as_name(account, place)


def key_text(type: str, property: str | None) -> str:
    type = f'"{type}"' if re.search(r"[\s:=]", type) else type
    return type if property is None else f"{type}:{property}"


def as_accounts(accounts: object) -> tuple[Account, ...]:
    if isinstance(accounts, str | bytes | Mapping) or not isinstance(accounts, Iterable):
        raise mismatch("accounts", "a list of Account", accounts)
    listed = tuple(accounts)
    for index, account in enumerate(listed):
        if not isinstance(account, Account):
            raise mismatch(f"accounts[{index}]", "an Account", account)
    if not listed:
        raise mismatch("accounts", "at least one Account, or else None", accounts)
    return listed


def flatten(accounts: tuple[Account, ...]) -> tuple[list[Key], list[Row]]:
    """Every key that is named, and the accounts with each parent before its children."""
    texts = _keys_named(accounts)
    if len(texts) > MAX_KEYS:
        raise FormatError(f"accounts: they name {len(texts)} keys, and the limit is {MAX_KEYS}")
    keys: list[Key] = []
    resources: dict[tuple[str, str | None], int] = {}
    for text in texts:
        type, property = _split(text, "")
        resource = type, None if property is None else _flavored_by(property)
        keys.append(Key(type, property, resources.setdefault(resource, len(keys))))

    def parts(amounts: Mapping[str, float], default: float) -> list[float]:
        return [_in_parts(amounts[text]) if text in amounts else default for text in texts]

    ordered = _parents_first(accounts)
    indexes: dict[str | None, int] = {account.name: i for i, account in enumerate(ordered)}
    return keys, [
        Row(
            account.name,
            indexes.get(account.parent),
            account.weight,
            parts(account._guaranteed, 0),
            parts(account._borrow_limit, inf),
            parts(account._lend_limit, inf),
        )
        for account in ordered
    ]


def _flavored_by(property: str) -> str:
    """Bare properties, such as `h100` and `a100`, are all flavors of one resource."""
    name, equals, _ = property.partition("=")
    return name if equals else ""


def _in_parts(amount: float) -> float:
    """Truncated, as a request's fraction is."""
    return float(int(Fraction(str(min(amount, _LARGEST))) * WHOLE_DEVICE))


def _as_amounts(amounts: object, place: str) -> dict[str, float]:
    checked = {}
    for text, amount in as_mapping({} if amounts is None else amounts, place).items():
        key = key_text(*_split(text, place))
        is_vast = type(amount) in (int, float) and MAX_COUNT < amount < inf
        checked[key] = amount if is_vast else as_amount(amount, f"{place}[{quote(text)}]")
    return checked


def _split(text: object, place: str) -> tuple[str, str | None]:
    if not (found := _KEY.fullmatch(as_name(text, place))):
        raise mismatch(place, "a type, perhaps with a property, as in 'gpu:model=h100'", text)
    return found["quoted"] or found["type"], found["property"]


def _keys_named(accounts: tuple[Account, ...]) -> dict[str, Account]:
    """Each key, with the first account that names it."""
    texts: dict[str, Account] = {}
    for account in accounts:
        for text in (*account._guaranteed, *account._borrow_limit, *account._lend_limit):
            texts.setdefault(text, account)
    return texts


def refuse_misspelt_keys(accounts: tuple[Account, ...], graph: Graph) -> None:
    for text, account in _keys_named(accounts).items():
        _refuse_misspelt(*_split(text, ""), graph, account)


def _refuse_misspelt(type: str, property: str | None, graph: Graph, account: Account) -> None:
    """What the graph lacks may be still to come, but a near miss would limit nothing."""
    what, given, meant = "type", type, None
    if not graph.count(type):
        meant = nearest(type, graph._types(parents_only=False))
    if meant is None and property is not None:
        what, given, meant = "property", property, _near_property(property, graph)
    if meant is not None:
        raise FormatError(
            f"account {quote(account.name)}: the graph has no {what} {quote(given)}; "
            f"did you mean {quote(meant)}?"
        )


def _near_property(property: str, graph: Graph) -> str | None:
    """A value must differ by more than case to be another, since `h200` is so near to `h100`."""
    known = sorted(graph._known_properties())
    name, equals, value = property.partition("=")
    names = [each for each, _ in known]
    if property in names or (name, value) in known:
        return None
    near = nearest(name, names)
    for each, text in known:
        if (each == near or not equals) and text.lower() == (value or name).strip().lower():
            return f"{each}={text}"
    return None if near in (None, name) else f"{near}{equals}{value}"


def _parents_first(accounts: tuple[Account, ...]) -> list[Account]:
    by_name: dict[str, Account] = {}
    children: dict[str | None, list[Account]] = {}
    for account in accounts:
        if account.name in by_name:
            raise FormatError(f"accounts: the name {quote(account.name)} is repeated")
        by_name[account.name] = account
        children.setdefault(account.parent, []).append(account)
    for parent, (child, *_) in children.items():
        if parent is not None and parent not in by_name:
            raise FormatError(f"account {quote(child.name)}: its parent {quote(parent)} is unknown")
    ordered: list[Account] = []
    level = children.get(None, [])
    for _ in range(MAX_DEPTH):
        ordered += level
        level = [child for account in level for child in children.get(account.name, ())]
    if level:
        raise FormatError(f"account {quote(level[0].name)}: it is over {MAX_DEPTH} levels deep")
    if len(ordered) < len(accounts):
        raise FormatError(f"accounts: {_cycle(by_name, ordered)} form a cycle of parents")
    return ordered


def _cycle(by_name: Mapping[str, Account], rooted: list[Account]) -> str:
    path: dict[str, int] = {}
    known = {account.name for account in rooted}
    name = next(name for name in by_name if name not in known)
    while name not in path:
        path[name] = len(path)
        name = str(by_name[name].parent)
    return quote(list(path)[path[name] :])
