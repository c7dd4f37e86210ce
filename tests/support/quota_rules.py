"""The rules of accounts, written plainly and with exact numbers, to hold a queue to."""

from collections import Counter, defaultdict
from fractions import Fraction
from math import inf


def lineage(vertex):
    while vertex is not None:
        yield vertex
        vertex = vertex.parent


def keys_of(vertex):
    """The keys that a vertex counts for: its type, alone and with each property on or above it."""
    properties = {
        f"{k}={value}" for each in lineage(vertex) for k, value in each.properties.items()
    }
    return [vertex.type, *(f"{vertex.type}:{each}" for each in properties)]


def charge_of(graph, held):
    """The GPUs and cores that a job keeps from others, by key."""
    pieces = list(held.parts.values()) or held.members
    if len(pieces) > 1:
        return sum((charge_of(graph, piece) for piece in pieces), Counter())
    charge = Counter()
    for kind in "gpu", "core":
        vertices = held.vertices(kind)
        for vertex in vertices:
            for key in keys_of(vertex):
                charge[key] += Fraction(held.amount(kind)) / len(vertices)
    if not charge:  # whole nodes
        for node in held.vertices("node"):
            charge.update(key for vertex in node.children for key in keys_of(vertex))
    return charge


class Ledger:
    """Trees of accounts, with what each leaf's jobs use."""

    def __init__(self, accounts, charges=()):
        self.accounts = {account.name: account for account in accounts}
        self.keys = sorted(
            {key for a in accounts for key in (*a.guaranteed, *a.borrow_limit, *a.lend_limit)}
        )
        self.children, self.own = defaultdict(list), defaultdict(Counter)
        for account in accounts:
            self.children[account.parent].append(account.name)
        for name, charge in charges:
            self.own[name].update(charge)

    def path(self, name):
        """From an account up to its root."""
        return [] if name is None else [name, *self.path(self.accounts[name].parent)]

    def total(self, name, key):
        lent = sum(self.total(each, key) - self.kept(each, key) for each in self.children[name])
        return Fraction(self.accounts[name].guaranteed.get(key, 0)) + lent

    def kept(self, name, key):
        limit = self.accounts[name].lend_limit.get(key)
        return 0 if limit is None else max(0, self.total(name, key) - limit)

    def used(self, name, key):
        below = (self.used(each, key) - self.kept(each, key) for each in self.children[name])
        return self.own[name][key] + sum(max(0, amount) for amount in below)

    def ceiling(self, name, key):
        account = self.accounts[name]
        borrowed = 0 if account.parent is None else account.borrow_limit.get(key, inf)
        return self.total(name, key) + borrowed

    def room(self, name, key):
        parent, used = self.accounts[name].parent, self.used(name, key)
        below_ceiling = self.ceiling(name, key) - used
        if parent is None:
            return below_ceiling
        return min(below_ceiling, max(0, self.kept(name, key) - used) + self.room(parent, key))

    def admits(self, name, charge):
        return all(charge[key] <= self.room(name, key) for key in self.keys if charge[key])

    def unlent_room(self, name, key):
        """The room if no account lent anything, so that it had only what those above it add."""

        def used(name):
            return self.own[name][key] + sum(max(0, -left(each)) for each in self.children[name])

        def left(name):
            return self.accounts[name].guaranteed.get(key, 0) - used(name)

        return sum(max(0, left(each)) for each in self.path(name))

    def admits_unlent(self, name, charge):
        return all(charge[key] <= self.unlent_room(name, key) for key in self.keys)

    def borrowed(self, name, key):
        return max(0, self.used(name, key) - self.total(name, key))

    def borrows(self, name):
        return any(self.borrowed(name, key) for key in self.keys)

    def share(self, name):
        account, idle = self.accounts[name], Ledger(list(self.accounts.values()))
        if account.parent is None or not self.borrows(name):
            return 0
        borrowed, lendable = Counter(), Counter()
        for key in self.keys:
            resource = key.partition("=")[0]
            borrowed[resource] += self.borrowed(name, key)
            lendable[resource] += idle.room(account.parent, key)
        ratios = [borrowed[each] / lendable[each] for each in lendable if lendable[each]]
        return max(ratios, default=0) / account.weight if account.weight else inf

    def sides(self, ours, theirs):
        """The paths from two leaves up to just below their common ancestor."""
        ours, theirs = self.path(ours), self.path(theirs)
        return [n for n in ours if n not in theirs], [n for n in theirs if n not in ours]
