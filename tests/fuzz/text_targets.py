"""The small languages that fit on a line."""

from itertools import islice

from fuzz import attempt, target, text_of
from rgraph import Hostlist, IdSet


@target("0-3,7,9-12", "[1,2]", "", "4294967294", words="-,[] ")
def idset(data):
    ids = attempt(IdSet, text_of(data))
    assert IdSet(str(ids)) == ids
    first = list(islice(ids, 100))
    assert first == sorted(set(first))
    assert len(first) == min(len(ids), 100)
    assert all(id in ids for id in first)
    assert len(ids - IdSet(first)) == len(ids) - len(first)


@target("elm[0-3,07-12]-ib,oak,oak", "[005,4,11-13]", "", "a1b[2-3]c4", words="-,[] ")
def hostlist(data):
    hosts = attempt(Hostlist, text_of(data))
    assert Hostlist(str(hosts)) == hosts
    first = list(islice(hosts, 100))
    assert first == [hosts[i] for i in range(min(len(hosts), 100))]
    assert all(name in hosts for name in first)
    assert list(Hostlist(str(Hostlist(first)))) == first
