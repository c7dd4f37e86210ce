"""Follows a Flux acquire stream, places jobs, and loses a node. Run it with `make demo`."""

from rgraph.adapters.acquire import AcquireAdapter

# Ranks 0-2 are login nodes, which the site excludes. Ranks 5 and 10 are offline.
INVENTORY = {
    "version": 1,
    "execution": {
        "R_lite": [{"rank": "3-10", "children": {"core": "0-31", "gpu": "0-3"}}],
        "nodelist": ["elm[3-10]"],
    },
}

adapter = AcquireAdapter()
graph = adapter.graph


def show(heading: str) -> None:
    print(f"\n{heading}")
    for rank, node in graph.by_rank.items():
        state = "up" if node.is_up else "DOWN"
        free = graph.count("gpu", "free", under=rank)
        jobs = ", ".join(map(str, graph.jobs_on(rank)))
        print(f"  {node.name:6} {state:5} {free} of 4 GPUs free  {jobs}".rstrip())
    print()


def submit(job: str, shape: str) -> None:
    held = graph.allocate(shape, job=job)
    answer = f"runs on {held.hosts}" if held else graph.explain(shape)
    print(f"  {job:6} {shape:24} {answer}")


adapter.apply({"resources": INVENTORY, "up": "3-4,6-9"})
show("1. Flux sends its inventory: ranks 3-10, of which 5 and 10 are not up.")

print("2. Jobs arrive.")
submit("train", "node=3/[core=32;gpu=4]")
submit("serve", "[core=8;gpu]")
submit("sweep", "node=3/gpu=4")
submit("giant", "node=9")

hit = adapter.apply({"down": "4"})
show(f"3. elm4 fails. The adapter names the jobs that it hit: {', '.join(map(str, hit))}.")

print("4. The scheduler releases train and places it again, around the nodes that are down.")
graph.release("train")
submit("train", "node=3/[core=32;gpu=4]")

adapter.apply({"up": "5,10", "shrink": "4"})
print("\n5. elm5 and elm10 come up, and elm4 leaves for good. Now there is room.")
submit("sweep", "node=3/gpu=4")
show("In the end:")
