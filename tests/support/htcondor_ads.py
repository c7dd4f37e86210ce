"""HTCondor's ads, made to order."""

from rgraph.adapters.htcondor import HTCondorAdapter

NOW = 1000


def expr(text):
    return f"/Expr({text})/"


def static(name="slot1@a", cpus=1, memory=2000, job=None, **more):
    use = {"State": "Claimed", "GlobalJobId": job} if job else {"State": "Unclaimed"}
    where = {"Name": name, "Machine": name.partition("@")[2], "LastHeardFrom": NOW}
    return {**where, **use, "Cpus": cpus, "Memory": memory, **more}


def partitionable(name="slot1@a", cpus=8, memory=16000, given=(0, 0), **more):
    size = {"PartitionableSlot": True, "TotalSlotCpus": cpus, "TotalSlotMemory": memory}
    return static(name, cpus - given[0], memory - given[1], **size, **more)


def dynamic(name, cpus, memory, job, **more):
    return static(name, cpus, memory, job, DynamicSlot=True, **more)


def idle(number=1, cpus=1, memory=100, **more):
    request = {"RequestCpus": cpus, "RequestMemory": memory}
    return {"GlobalJobId": f"ap#{number}.0#1", "JobStatus": 1, **request, **more}


def ads(slots=(), jobs=()):
    return {"startd": list(slots), "master": [], "queue": list(jobs)}


def pool(slots=(), jobs=()):
    adapter = HTCondorAdapter()
    adapter.apply(ads(slots, jobs), now=NOW)
    adapter.graph.check()
    return adapter
