"""Fractions and requirements in the Flux scheduler."""

import pytest
from support.querying import jobspec_of, slot

import rgraph
from rgraph._flux.options import Options
from rgraph._flux.scheduler import Refusal, Scheduler, r_of

INSIDE = "[core=4;gpu=2/vram=80{unit:GB};fpga=2/ram=10{unit:GB}]"
CORE = {"type": "core", "count": 1}


def scheduler_of(graph):
    scheduler = Scheduler(Options(), lambda: 1000)
    scheduler.acquire({"resources": graph.to_r(), "up": str(graph.ranks)})
    return scheduler


def offer(scheduler, job, resource):
    scheduler.submit(job, jobspec_of(slot(CORE, {"count": 1} | resource)), number=1, priority=1)
    [made] = scheduler.schedule()
    return made


@pytest.mark.parametrize("type", ["core", "gpu"])
def test_a_fraction_of_what_r_lite_lists_is_refused(type):
    scheduler = scheduler_of(rgraph.generate(f"node/{INSIDE}"))
    with pytest.raises(Refusal, match=f"Flux can't share a {type}"):
        scheduler.vet(jobspec_of(slot(CORE, {"type": type, "count": 1, "fraction": 0.5})))


def test_a_gpu_is_not_given_through_its_pool_alone():
    scheduler = scheduler_of(rgraph.generate(f"node/{INSIDE}"))
    with pytest.raises(Refusal, match="Flux can't share a gpu"):
        scheduler.confirm(offer(scheduler, "a", {"type": "vram", "count": 20}))
    assert not scheduler.graph.jobs
    whole = {"type": "gpu", "with": [{"type": "vram", "count": 20}]}
    assert scheduler.confirm(offer(scheduler, "b", whole))


@pytest.mark.parametrize("after", [f"node/{INSIDE}", f"rack/node/{INSIDE}"])
@pytest.mark.parametrize("part", [{"type": "gpu", "fraction": 0.25}, {"type": "vram", "count": 20}])
def test_a_part_of_a_gpu_is_allowed_in_an_exclusive_node(part, after):
    old, new = (scheduler_of(rgraph.generate(shape)) for shape in (f"node/{INSIDE}", after))
    tasks = slot(CORE, {"count": 1} | part) | {"count": 3}
    node = {"type": "node", "count": 1, "exclusive": True, "with": [tasks]}
    old.submit("a", jobspec_of(node), number=1, priority=1)
    [made] = old.schedule()
    assert old.confirm(made)
    new.replay("a", r_of(made))
    assert new.graph.jobs["a"].ids("gpu") == made.ids("gpu")
    assert new.graph.allocate("gpu") is None


def test_a_requirement_is_obeyed():
    graph = rgraph.generate(f"node/{INSIDE}")
    graph.set_property("/cluster0/node0/gpu1", "model", "h100")
    made = offer(scheduler_of(graph), "a", {"type": "gpu", "requires": "model=h100"})
    assert r_of(made)["execution"]["R_lite"][0]["children"] == {"core": "0", "gpu": "1"}


@pytest.mark.parametrize("after", [f"node/{INSIDE}", f"rack/node/socket/{INSIDE}"])
def test_shares_of_other_devices_outlast_a_restart(after):
    old, new = (scheduler_of(rgraph.generate(shape)) for shape in (f"node/{INSIDE}", after))
    for job, fraction in ("a", 0.6), ("b", 0.5), ("c", 0.3):
        made = offer(old, job, {"type": "fpga", "fraction": fraction})
        assert old.confirm(made)
        new.replay(job, r_of(made))
        held = new.graph.jobs[job]
        assert (held.amount("fpga"), held.amount("ram")) == (fraction, 10 * fraction)
        assert held.ids("fpga") == made.ids("fpga")
    assert new.graph.count("fpga", "free", fractional=True) == 0.6
    new.graph.check()
