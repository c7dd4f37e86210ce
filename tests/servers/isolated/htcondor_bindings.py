"""The poller's calls, held to the real bindings."""

import json
from unittest.mock import create_autospec

import classad2
import htcondor2

from rgraph.adapters.htcondor import HTCondorAdapter, poll
from rgraph.elastic import Demand

JOB = """[
    GlobalJobId = "submit#1.0#1"; JobStatus = 1; RequestCpus = 2; ImageSize = 2000000;
    RequestMemory = ifThenElse(MemoryUsage =!= undefined, MemoryUsage, (ImageSize + 1023) / 1024);
    RequestGPUs = max({1, RequestCpus / 2})
]"""


def test_the_calls_fit_the_signatures_and_real_ads_are_understood(monkeypatch):
    job = classad2.ClassAd(JOB)
    collector, schedd = create_autospec(htcondor2.Collector), create_autospec(htcondor2.Schedd)
    collector.return_value.query.return_value = []
    schedd.return_value.query.return_value = [job]
    monkeypatch.setattr(htcondor2, "Collector", collector)
    monkeypatch.setattr(htcondor2, "Schedd", schedd)
    for schedds in (None, ["submit"]):
        message = poll("127.0.0.1:9618", schedds)
        assert message == {"startd": [], "master": [], "queue": [json.loads(job.printJson())]}

    adapter = HTCondorAdapter()
    adapter.apply(message)
    assert (job.eval("RequestMemory"), job.eval("RequestGPUs")) == (1954, 1)
    assert adapter.demand == [Demand({"Cpus": 2, "Memory": 1954, "GPUs": 1}, id="submit#1.0#1")]


def test_a_collector_that_never_answers_is_unknown(mute_address):
    before = htcondor2.param["QUERY_TIMEOUT"]
    assert poll(mute_address, ["submit"], timeout=1) == dict.fromkeys(["startd", "master", "queue"])
    assert htcondor2.param["QUERY_TIMEOUT"] == before
