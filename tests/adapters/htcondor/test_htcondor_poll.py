"""Against a stand-in for the bindings. tests/servers/ holds the same calls to the real ones."""

import json
import sys
from types import SimpleNamespace

import pytest
from support import ROOT
from support.mirrored import picture

import rgraph
from rgraph.adapters.htcondor import HTCondorAdapter, poll
from rgraph.adapters.htcondor._captures import read_htcondor

CAPTURES = sorted((ROOT / "tests/data/htcondor").glob("0[1-7]*"))


class Bindings:
    """Can only query. An address in `broken` fails."""

    AdType = SimpleNamespace(Startd="startd", Master="master")
    DaemonType = SimpleNamespace(Schedd="schedd")

    def __init__(self):
        self.ads = read_htcondor(CAPTURES[1])[0]
        self.param = {"QUERY_TIMEOUT": 60}
        self.broken = set()
        self.asked = []

    def Collector(self, pool):
        return SimpleNamespace(
            query=lambda ad_type, projection: self.answer(pool, ad_type, projection),
            locate=lambda daemon_type, name: None if name == "unknown" else f"<{name}>",
        )

    def Schedd(self, location):
        return SimpleNamespace(query=lambda projection: self.answer(location, "queue", projection))

    def answer(self, address, part, projection):
        self.asked.append((address, part, *self.param.values()))
        if address in self.broken:
            raise OSError("Failed to\nconnect")
        ads = [{name: ad[name] for name in projection or ad if name in ad} for ad in self.ads[part]]
        return [SimpleNamespace(printJson=lambda ad=ad: json.dumps(ad)) for ad in ads]


@pytest.fixture
def bindings(monkeypatch):
    monkeypatch.setitem(sys.modules, "htcondor2", stand_in := Bindings())
    return stand_in


@pytest.mark.parametrize("folder", CAPTURES, ids=lambda folder: folder.name)
def test_it_asks_for_every_attribute_that_matters(bindings, folder):
    bindings.ads = read_htcondor(folder)[0]
    polled, captured = HTCondorAdapter(10), HTCondorAdapter(10)
    polled.apply(poll())
    captured.apply(bindings.ads)
    assert picture(polled) == picture(captured)


def test_it_asks_only_whom_it_is_told_to_with_a_timeout(bindings):
    assert len(poll("cm:9618", ["a", "b"], timeout=2.5)["queue"]) == 2 * len(bindings.ads["queue"])
    asked = [("cm:9618", "startd"), ("cm:9618", "master"), ("<a>", "queue"), ("<b>", "queue")]
    assert bindings.asked == [(*query, "3") for query in asked]
    assert bindings.param == {"QUERY_TIMEOUT": "60"}


def test_a_failure_is_none_and_is_logged(bindings, caplog):
    bindings.broken = {"cm"}
    message = poll("cm")
    assert (message["startd"], message["master"], len(message["queue"])) == (None, None, 9)
    assert "can't read the startd ads: Failed to connect" in caplog.messages


@pytest.mark.parametrize("second", ["broken", "unknown"])
def test_half_a_queue_is_no_queue(bindings, second):
    bindings.broken = {"<broken>"}
    assert poll("cm", ["a", second])["queue"] is None
    assert None not in [address for address, *_ in bindings.asked]


@pytest.mark.parametrize(
    "arguments",
    [{"collector": ""}, {"schedds": "a"}, {"schedds": []}, {"schedds": ['a"']}, {"timeout": None}],
)
def test_bad_arguments_are_refused(bindings, arguments):
    with pytest.raises(rgraph.FormatError, match=f"^{next(iter(arguments))}: expected"):
        poll(**arguments)
    assert bindings.asked == []


def test_it_says_how_to_add_the_bindings(monkeypatch):
    monkeypatch.setitem(sys.modules, "htcondor2", None)
    with pytest.raises(rgraph.RGraphError, match=r'pip install "\.\[htcondor\]"'):
        poll()
