"""EASY backfill from `reserve` and `allocate` alone, with no Queue. It writes ./cluster.json."""

import rgraph


class Scheduler:
    def __init__(self, graph):
        self.graph = graph
        self.requests = {}  # of every unfinished job, oldest first

    def submit(self, job, shape, duration):
        request = rgraph.Request(shape, duration=duration)
        if self.graph.satisfiable(request):
            self.requests[job] = request
        else:
            self.log(job, f"refused, {self.graph.explain(request)}")

    def schedule(self, now):
        self.graph.now = now
        head = None  # the first job that has to wait
        for job, request in self.requests.items():
            if job in self.graph.jobs:
                continue
            place = self.graph.reserve if head is None else self.graph.allocate
            held = place(request, job=job)
            if held is None:
                continue
            if held.reserved:
                head = job
                self.log(job, f"should start at {held.start:g}")
            else:
                self.log(job, f"starts on {held.hosts}")  # launch it here
        if head is not None:
            self.graph.release(head)

    def finish(self, job):
        self.graph.release(job)
        del self.requests[job]

    def fail(self, host, reason):
        self.graph.mark_down(host, reason=reason)
        for job in self.graph.jobs_on(host):
            self.graph.release(job)  # kill it here; it keeps its place in the queue
            self.log(job, f"lost {host}")

    def why(self, job):
        return self.graph.explain(self.requests[job])

    def log(self, job, message):
        print(f"{self.graph.now:3g} {job}: {message}")


scheduler = Scheduler(rgraph.generate("node=4/[core=16;gpu=4]"))
scheduler.submit("train", "node=3/gpu=4", 100)
scheduler.submit("solve", "node=4", 200)
scheduler.submit("render", "node/core=8", 500)
scheduler.submit("test", "node/core=8", 60)
scheduler.submit("huge", "node/gpu=8", 60)
scheduler.schedule(now=0)

scheduler.finish("test")
scheduler.schedule(now=110)
scheduler.finish("train")
scheduler.schedule(now=120)

scheduler.graph.now = 150
scheduler.fail("node2", "no heartbeat")
scheduler.schedule(now=150)

print(scheduler.why("solve"))
scheduler.graph.mark_up("node2")
why = scheduler.why("solve")
print(why)
print(why.verdict, why.type, why.needed, why.available, why.jobs)

scheduler.graph.save("cluster.json")

scheduler = Scheduler(rgraph.load("cluster.json"))
scheduler.submit("solve", "node=4", 200)
scheduler.submit("render", "node/core=8", 500)
scheduler.schedule(now=160)
scheduler.finish("render")
scheduler.schedule(now=400)
