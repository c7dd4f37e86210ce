"""Slurm's configuration files, and the logs of sacct."""

import io
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import rgraph
from fuzz import Refused, attempt, target, text_of
from fuzz.edits import edit_json
from fuzz.graph_targets import skip_if_slow
from fuzz.samples import exercise, sample
from rgraph.simulation import read_trace

NODES = """ClusterName=elm
Licenses=a:2
NodeName=DEFAULT Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=900 MemSpecLimit=1
NodeName=n[1-2] Gres=gpu:t4:2,shard:4,ssd:1K Features=a,b CoreSpecCount=1
NodeName=n[3-4] CPUs=4 CpuSpecList=1 \\
  Gres=fast:no_consume:1 # a comment
NodeSet=s Feature=a
DownNodes=n4 State=DRAIN Reason="a fan"
PartitionName=batch Nodes=s,n3 MaxTime=1-0 OverSubscribe=EXCLUSIVE
PartitionName=gpu Nodes=ALL MaxCPUsPerNode=8
"""
GRES = """AutoDetect=off
NodeName=n[1-2] Name=gpu Type=t4 File=/dev/g[0-1] Cores=0-1
Name=shard Count=4 File=/dev/g0 Flags=all_sharing
"""
SWITCHES = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[2-4]\nSwitchName=t Switches=a,b\n"
TOPOLOGIES = [
    {
        "topology": "racks",
        "cluster_default": True,
        "block": {"block_sizes": [2], "blocks": [{"block": "b", "nodes": "n[1-3]"}]},
    },
    {"topology": "net", "tree": {"switches": [{"switch": "s", "nodes": "n[1-4]"}]}},
]
OLD_LOG = """JobIDRaw,JobName,Submit,Start,End,NNodes,NCPUS,ReqMem,ReqGRES,Licenses,TimelimitRaw,
5,a,b,100,200,300,2,6,1Gn,gpu:t4:1,a:1,10,
"""
CONSTRAINED = """JobID;Submit;Elapsed;AllocTRES;NodeList;Constraints
1;5;1;cpu=6,node=2,gres/shard=2;n[1-2];[a|(b&c)]
2+0;5;1;cpu=7,node=3,gres/gpu=3;n[1-3];[a*1&(b|c)*1]
"""
JOB = {
    "job_id": 1,
    "het": {"job_id": 1, "job_offset": {"set": True, "number": 0}},
    "nodes": "n[1-2]",
    "state": {"current": ["FAILED"]},
    "steps": [{"step": {"id": "1.0"}}],
    "time": {"submission": 5, "start": 6, "elapsed": 7, "limit": {"infinite": True}},
    "tres": {"allocated": [{"type": "cpu", "count": 6}, {"type": "node", "count": 2}]},
}
CLUSTER = rgraph.load(io.StringIO(NODES))


def load_beside(name, data, more=""):
    skip_if_slow(text_of(data))
    if b"include" in data.lower():  # it could name any file on this machine
        raise Refused
    with TemporaryDirectory() as folder:
        Path(folder, "slurm.conf").write_text(NODES + more)
        Path(folder, name).write_bytes(data)
        exercise(attempt(rgraph.load, Path(folder, "slurm.conf")))


@target(NODES, words=["Include ", "DEFAULT", "feature{a}", "mps:", "Boards=", "=4000000000"])
def slurm_conf(data):
    skip_if_slow(text_of(data))
    exercise(attempt(rgraph.load, io.BytesIO(data), format="slurm"))


@target(GRES, words=["MultipleFiles=", "mps", "one_sharing", "4000000000"])
def slurm_gres(data):
    load_beside("gres.conf", data)


@target(SWITCHES, words=["BlockName=", "BlockSizes="])
def slurm_topology(data):
    load_beside("topology.conf", data, "TopologyPlugin=topology/tree")


@target(json.dumps(TOPOLOGIES), edit=edit_json)
def slurm_topology_yaml(data):
    load_beside("topology.yaml", data, "PartitionName=p Nodes=ALL Topology=net")


def read_log(data):
    jobs = attempt(read_trace, io.BytesIO(data), graph=CLUSTER)
    assert len({job.job for job in jobs}) == len(jobs)
    assert [job.submit for job in jobs] == sorted(job.submit for job in jobs)
    for job in jobs:
        attempt(CLUSTER.match, job.request)


@target(
    sample("slurm/jobs.sacct"),
    OLD_LOG,
    CONSTRAINED,
    words=["UNLIMITED", "gres/shard=", "0n", "*2", '"'],
)
def sacct(data):
    read_log(data)


@target(json.dumps({"jobs": [JOB]}), edit=edit_json)
def sacct_json(data):
    read_log(data)
