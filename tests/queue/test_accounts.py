"""Accounts: what they hold back, who goes first, and what is said of it."""

from collections import Counter

import pytest
from test_queue import every_policy, started

import rgraph
from rgraph import FormatError, Gang, Request
from rgraph.queue import Account, Queue


def teams(policy="easy", shape="node=2/gpu=4", preempt=False, **guarantees):
    accounts = [Account(name, {"gpu": gpus}, parent="all") for name, gpus in guarantees.items()]
    graph = rgraph.generate(shape)
    return graph, Queue(graph, policy, accounts=[Account("all"), *accounts], preempt=preempt)


def gpus(count, limit=None):
    return Request(f"slot={count}/gpu", duration=limit)


def alone(guaranteed, policy="easy", graph=None):
    graph = graph or rgraph.generate("node=4/[core=4;gpu=4]")
    return graph, Queue(graph, policy, accounts=[Account("a", guaranteed)])


def two_models():
    graph = rgraph.generate("node=4/gpu=4")
    graph.set_property("0-1", "model", "h100")
    graph.set_property(graph.find("2-3", type="gpu"), "model", "a100")
    return graph


@every_policy
def test_only_running_jobs_are_charged_and_a_held_job_blocks_nobody(policy):
    graph, queue = alone({"gpu": 4}, policy)
    for job, count in [("first", 3), ("held", 2), ("small", 1)]:
        queue.submit(gpus(count, 10), job=job, account="a")
    assert started(queue) == ["first", "small"]
    why = queue.explain("held")
    assert (why.verdict, why.account, why.needed, why.available) == ("quota", "a", 2, 0)
    assert str(why) == "quota: needs 2 of gpu, and account 'a' has room for 0"
    graph.release("first")
    assert started(queue) == ["held"]


def test_a_job_that_could_never_have_quota_is_told_so():
    _, queue = alone({"gpu": 4})
    queue.submit(gpus(5), job=1, account="a")
    assert "can never have more than 4" in str(queue.explain(1))


def test_the_account_at_its_limit_may_be_an_ancestor():
    accounts = [
        Account("all", {"gpu": 8}),
        Account("lab", parent="all", borrow_limit={"gpu": 2}),
        Account("a", parent="lab"),
    ]
    queue = Queue(rgraph.generate("node/gpu=8"), accounts=accounts)
    queue.submit(gpus(3), job=1, account="a")
    assert (started(queue), queue.explain(1).account) == ([], "lab")


@every_policy
@pytest.mark.parametrize(
    ("shape", "count"), [("gpu=0.25", 16), ("node", 1), ("[core;gpu=2]", 2), ("core", 16)]
)
def test_a_job_is_charged_for_what_it_holds(policy, shape, count):
    _, queue = alone({"gpu": 4}, policy)
    for job in range(20):
        queue.submit(shape, job=job, account="a")
    assert len(started(queue)) == count


def test_the_charge_follows_growth_release_and_rollback():
    graph, queue = alone({"gpu": 4})
    queue.submit(Gang("gpu", 2), job="gang", account="a")
    queue.schedule()
    graph.grow("gang", 2)
    queue.submit("gpu", job="more", account="a")
    assert started(queue) == []
    with graph.transaction() as trial:
        graph.release("gang")
        assert started(queue) == ["more"]
        trial.rollback()
    assert started(queue) == []
    graph.release("gang", members=[0])
    assert started(queue) == ["more"]


@every_policy
def test_a_job_takes_the_model_that_its_account_has_quota_for(policy):
    _, queue = alone({"gpu:model=h100": 4, "gpu:model=a100": 4}, policy, two_models())
    for job in range(3):
        queue.submit("node/gpu=4", job=job, account="a")
    assert [str(held.ranks) for held in queue.schedule()] == ["0", "2"]
    assert queue.explain(2).verdict == "quota"


def test_a_change_of_model_changes_the_charge():
    graph, queue = alone({"gpu:model=h100": 4}, graph=two_models())
    for job in range(2):
        queue.submit(Request("gpu=4", constraints="rank:0-1"), job=job, account="a")
    assert started(queue) == [0]
    graph.set_property(0, "model", "h200")
    assert started(queue) == [1]


@pytest.mark.parametrize(("request_", "count"), [(Gang("gpu", "2-8"), 5), ("slot=2-8/gpu", 2)])
def test_a_range_stays_within_quota(request_, count):
    _, queue = alone({"gpu": 5})
    queue.submit(request_, job=1, account="a")
    assert [held.amount("gpu") for held in queue.schedule()] == [count]


@every_policy
def test_weights_divide_what_is_borrowed(policy):
    accounts = [Account("all", {"gpu": 12}), Account("a", parent="all", weight=2)]
    queue = Queue(
        rgraph.generate("node=3/gpu=4"), policy, accounts=[*accounts, Account("b", parent="all")]
    )
    for job in range(24):
        queue.submit("gpu", job=job, account="ab"[job // 12])
    assert Counter(queue.entry(job).account for job in started(queue)) == {"a": 8, "b": 4}


@every_policy
def test_a_job_within_its_guarantee_goes_before_a_borrower_of_any_priority(policy):
    _, queue = teams(policy, a=0, b=8)
    queue.submit(gpus(8), job="borrower", account="a", priority=9)
    queue.submit(gpus(8), job="owner", account="b")
    assert started(queue) == ["owner"]


@pytest.mark.parametrize("policy", ["easy", "conservative"])
def test_quota_is_promised_too_and_short_jobs_may_use_it_meanwhile(policy):
    graph, queue = teams(policy, "node=4/gpu=4", a=0, b=8)
    queue.submit(gpus(4, 100), job="borrower", account="a")
    queue.schedule()
    queue.submit(gpus(8, 50), job="owner", account="b")
    queue.submit(gpus(4, 101), job="long", account="a")
    queue.submit(gpus(4, 100), job="short", account="a")
    assert (started(queue), graph.jobs["owner"].start) == (["short"], 100)
    graph.now = 100
    for job in "borrower", "short":
        graph.release(job)
    assert started(queue) == ["owner"]


def test_borrowers_with_no_limit_cannot_keep_a_guarantee_from_coming_back():
    graph, queue = teams("easy", "node=4/gpu=4", a=0, b=2)
    for job in range(4):
        queue.submit("gpu", job=job, account="a")
    queue.schedule()
    queue.submit(gpus(2), job="owner", account="b")
    graph.release(0)
    assert (started(queue), queue.explain(2).jobs) == ([], ["owner"])
    graph.release(1)
    assert started(queue) == ["owner"]


@pytest.mark.parametrize(
    ("accounts", "message"),
    [
        ([Account("a", parent="b"), Account("b", parent="a")], r"\['a', 'b'\] form a cycle"),
        ([Account("a", parent="a")], "cycle"),
        ([Account("a", parent="nobody")], "account 'a': its parent 'nobody' is unknown"),
        ([Account("a"), Account("a")], "'a' is repeated"),
        ([Account("a", {"gpus": 1})], "no type 'gpus'; did you mean 'gpu'"),
        ([Account("a", {f"gpu:n={n}": 1 for n in range(65)})], "the limit is 64"),
        ([Account(str(n), parent=str(n - 1) if n else None) for n in range(65)], "64 levels"),
        (["a"], r"accounts\[0\]"),
        ([], "at least one"),
    ],
)
def test_a_bad_tree_is_refused(accounts, message):
    with pytest.raises(FormatError, match=message):
        Queue(rgraph.generate("node/gpu=4"), accounts=accounts)


@pytest.mark.parametrize(
    "options", [{"guaranteed": {"gpu": -1}}, {"lend_limit": {"gpu:": 1}}, {"weight": "2"}]
)
def test_a_bad_account_is_refused(options):
    with pytest.raises(FormatError, match="account 'a'"):
        Account("a", **options)


@pytest.mark.parametrize(
    ("account", "message"),
    [("all", "'all' has accounts under it"), ("c", "no account 'c'"), (None, "must name one")],
)
def test_a_job_must_name_a_leaf(account, message):
    _, queue = teams(a=4, b=4)
    with pytest.raises(FormatError, match=message):
        queue.submit("gpu", job=1, account=account)
    assert not queue


@pytest.mark.parametrize("key", ["gpu:model=H100", "gpu:modle=h100", "gpu:model=h100 ", "gpu:h100"])
def test_a_misspelt_flavor_is_refused(key):
    with pytest.raises(FormatError, match="did you mean 'model=h100'"):
        alone({key: 4}, graph=two_models())


@pytest.mark.parametrize(
    "quota", [{"gpu:model=h100": 8, "gpu:model=a100": 8}, {"gpu": 16, "gpu:model=h100": 8}]
)
def test_a_job_may_span_models(quota):
    _, queue = alone(quota | {"gpu:model=h200": 1}, graph=two_models())
    queue.submit(gpus(12), job=1, account="a")
    assert started(queue) == [1]


def test_promises_are_shared_out_by_weight_too():
    accounts = [Account("all", {"gpu": 12}), Account("a", weight=2, parent="all")]
    graph = rgraph.generate("node=3/gpu=4")
    queue = Queue(graph, "conservative", accounts=[*accounts, Account("b", parent="all")])
    for job in range(400):
        queue.submit(gpus(1, 10), job=job, account="ba"[job // 200])
    for _ in range(3):
        jobs = started(queue)
        assert Counter(queue.entry(job).account for job in jobs) == {"a": 8, "b": 4}
        graph.now += 10
        for job in jobs:
            graph.release(job)


@every_policy
def test_an_owner_overtakes_the_promises_of_borrowers(policy):
    _, queue = teams(policy, a=6, b=0)
    queue.submit(gpus(5, 10), job="first", account="a")
    for job in range(3):
        queue.submit(gpus(6, 100), job=job, account="b")
    queue.schedule()
    queue.submit(gpus(1, 20), job="owner", account="a")
    assert started(queue) == ["owner"]


def test_a_job_that_the_caller_has_started_is_charged_even_if_it_is_then_cancelled():
    graph, queue = alone({"gpu": 8}, graph=rgraph.generate("node/gpu=16"))
    graph.allocate(gpus(12, 10), job="other")
    queue.submit(gpus(8, 10), job="promised", account="a")
    queue.schedule()
    graph.release("other")
    assert graph.start("promised")
    queue.cancel("promised")
    queue.submit("gpu", job="more", account="a")
    assert (started(queue), queue.explain("more").verdict) == ([], "quota")


def test_an_owner_starts_in_the_pass_in_which_it_ends_a_borrowers_promise():
    graph, queue = teams("conservative", a=2, b=4)
    queue.submit(gpus(1), job="runs", account="a")
    queue.submit(gpus(4, 10), job="ends", account="b")
    queue.schedule()
    for job, account in ("borrower", "a"), ("owner", "b"):
        queue.submit(gpus(3), job=job, account=account)
        queue.schedule()
    assert graph.jobs["borrower"].start == 10
    graph.now = 10
    graph.release("ends")
    assert started(queue) == ["owner"]


@every_policy
def test_gpus_that_are_down_do_not_keep_a_job_off_their_node(policy):
    graph, queue = alone({"gpu": 0}, policy, rgraph.generate("node=2/[core=2;gpu=2]"))
    broken = graph.find("1", type="gpu")
    graph.mark_down(broken)
    for job in "first", "second":
        queue.submit("node", job=job, account="a")
    assert started(queue) == ["first"]
    assert graph.jobs["first"].amount("gpu") == 0
    graph.release("first")
    graph.mark_up(broken)
    assert (started(queue), queue.explain("second").verdict) == ([], "quota")


def test_whole_nodes_are_charged_as_the_match_policy_chooses_them():
    graph, queue = alone({"gpu": 3}, graph=rgraph.generate("node=3/gpu=2", policy="lonode"))
    graph.mark_down(graph.find("2", type="gpu")[0])
    queue.submit("node=2", job="pair", account="a")
    assert (started(queue), queue.explain("pair").needed) == ([], 4)
    graph.allocate("node")
    assert started(queue) == ["pair"]


@pytest.mark.parametrize("policy", ["easy", "conservative"])
def test_a_promise_is_not_moved_to_a_model_whose_quota_is_taken(policy):
    graph = rgraph.generate("node=3/gpu=2", policy="lonode")
    graph.set_property("0", "model", "a100")
    graph.set_property("1-2", "model", "h100")
    graph, queue = alone({"gpu:model=a100": 4, "gpu:model=h100": 2}, policy, graph)
    graph.allocate(gpus(1, 10), under="0")
    graph.allocate(gpus(2, 10), under="1")
    graph.allocate(gpus(1, 100), under="2")
    queue.submit(Request("gpu", duration=100, constraints="rank:2"), job="h100", account="a")
    queue.submit(Request("node", duration=10), job="promised", account="a")
    queue.submit(gpus(1, 100), job="long", account="a")
    assert started(queue) == ["h100"]
    assert (started(queue), graph.jobs["promised"].start) == ([], 10)


def test_a_borrower_with_no_limit_loses_its_promise_to_an_owner_that_waits_for_quota():
    graph, queue = teams("conservative", "node/gpu=8", a=4, b=2)
    graph.allocate(gpus(2), job="other")
    queue.submit(gpus(3), job="lasts", account="b")
    queue.submit(gpus(3, 10), job="ends", account="b")
    queue.submit(gpus(1), job="borrower", account="b")
    queue.schedule()
    assert graph.jobs["borrower"].start == 10
    queue.submit(gpus(4), job="owner", account="a")
    queue.schedule()
    assert "borrower" not in graph.jobs


def test_room_on_a_model_that_it_has_no_quota_for_is_no_way_past_a_job():
    graph, queue = alone({"gpu:model=a100": 16, "gpu:model=h100": 0}, graph=two_models())
    graph.allocate(Request("gpu", constraints="rank:2"), job="lasts")
    for job, count in ("wide", 8), ("small", 1), ("later", 1):
        queue.submit(gpus(count), job=job, account="a")
    assert started(queue) == []
    assert "may not pass job wide" in str(queue.explain("later"))


def test_a_guarantee_is_won_back_though_the_policy_prefers_another_model():
    graph = two_models()
    accounts = [
        Account("all"),
        Account("a", {"gpu:model=h100": 3, "gpu:model=a100": 2}, parent="all"),
        Account("b", {"gpu:model=a100": 1}, parent="all"),
    ]
    queue = Queue(graph, "conservative", accounts=accounts, preempt=True)
    queue.submit(Request("gpu", duration=20, constraints="rank:0"), job="borrower", account="b")
    queue.submit(Request("gpu", duration=20, constraints="rank:2"), job="own", account="b")
    queue.schedule()
    queue.submit(gpus(3, 10), job="owner", account="a", policy="pack")
    queue.schedule()
    assert queue.preemptions() == {"owner": ["borrower"]}


@pytest.mark.parametrize("borrowed", [gpus(3), Request("node=2", constraints="rank:0-1")])
def test_an_owner_overtakes_a_borrower_whose_promise_is_no_earlier_than_its_own_start(borrowed):
    graph, queue = teams("conservative", "node=3/gpu", a=6, b=0)
    graph.allocate(Request("node=2", duration=10, constraints="rank:1-2"))
    queue.submit(borrowed, job="borrower", account="b")
    assert (started(queue), graph.jobs["borrower"].start) == ([], 10)
    queue.submit(gpus(1, 30), job="owner", account="a")
    assert started(queue) == ["owner"]
    assert graph.jobs["borrower"].start == 30


@pytest.mark.parametrize("policy", ["easy", "conservative"])
def test_a_fit_that_is_over_quota_for_a_long_job_does_not_hold_back_a_short_one(policy):
    graph = rgraph.generate("node=2/gpu=4", policy="lonode")
    graph.set_property("0", "model", "a100")
    graph.set_property("1", "model", "h100")
    graph, queue = alone({"gpu:model=a100": 8, "gpu:model=h100": 2}, policy, graph)
    graph.allocate(gpus(2, 20), under="0")
    queue.submit(Request("node", duration=50, constraints="rank:0"), job="node", account="a")
    queue.submit(gpus(3, 30), job="long", account="a")
    queue.submit(gpus(3, 10), job="short", account="a")
    assert started(queue) == ["short"]


def test_a_guarantee_is_won_back_though_the_policy_prefers_a_model_whose_quota_is_lent():
    accounts = [
        Account("all"),
        Account("a", {"gpu:model=h100": 1, "gpu:model=a100": 1}, parent="all"),
        Account("b", parent="all"),
    ]
    queue = Queue(two_models(), accounts=accounts, preempt=True)
    queue.submit(Request("gpu", constraints="rank:0"), job="h100", account="b")
    queue.submit(Request("gpu", constraints="rank:2"), job="a100", account="b")
    queue.schedule()
    queue.submit("gpu", job="owner", account="a", policy="pack")
    queue.schedule()
    assert queue.preemptions() == {"owner": ["h100"]}


def test_a_guarantee_is_won_back_on_another_model_if_the_usual_one_has_no_room():
    graph = two_models()
    accounts = [
        Account("all"),
        Account("a", {"gpu:model=h100": 1, "gpu:model=a100": 1}, parent="all"),
        Account("b", parent="all"),
    ]
    queue = Queue(graph, accounts=accounts, preempt=True)
    graph.allocate(Request("node=2", constraints="rank:0-1"))
    queue.submit("gpu", job="borrower", account="b")
    queue.schedule()
    queue.submit("gpu", job="owner", account="a")
    queue.schedule()
    assert queue.preemptions() == {"owner": ["borrower"]}


def test_an_owner_takes_in_one_pass_the_quota_that_is_promised_to_borrowers_with_no_limit():
    graph, queue = teams("conservative", "node/gpu=8", a=4, b=0)
    queue.submit(gpus(4, 10), job="running", account="b")
    for job in "first", "second":
        queue.submit(gpus(2), job=job, account="b")
    assert started(queue) == ["running"]
    queue.submit(gpus(4, 5), job="owner", account="a")
    queue.schedule()
    assert [graph.jobs[job].start for job in ("owner", "first", "second")] == [10, 15, 15]
