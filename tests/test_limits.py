"""Past a limit comes a clear refusal, within a cap on memory and CPU time."""

import gzip
import re

import pytest
from support.capped import output, refusal, run
from support.oversized import DIGITS, HOSTS, RANKS

CAPS = {"megabytes": 400, "seconds": 5}

BILLIONS_OF_RANKS = {
    "load(r(RANKS))": "too many ranks .4000000001.",
    "load(r(children={'core': RANKS}))": "too many vertices",
    "graph.claim(r(RANKS), job=2)": "too many ranks",
    "generate('node=2', ranks=RANKS)": "4000000001 given",
    "generate('node=2', ranks=range(4_000_000_000))": "4000000000 given",
    "generate('node=4000000001', ranks=RANKS)": "too many vertices",
    "graph.add('/cluster0', 'node', ranks=RANKS)": "4000000001 given",
    "graph.mark_down(RANKS)": "no rank",
    "graph.find(IdSet(RANKS))": "no rank",
    "graph.remove(range(4_000_000_000))": "no rank",
    "load(snapshot({'type': 'node', 'ids': RANKS}))": "4000000001 of 'node'",
    "load(snapshot({'type': 'node', 'ids': '0', 'ranks': RANKS}))": "4000000001 ranks for 1",
    "load(snapshot(LEAF, jobs=[JOB | {'vertices': RANKS}]))": "vert",
}
A_BILLION_HOSTS = {
    "load(r(hosts=HOSTS))": "1000000000 hosts for 2 ranks",
    "graph.claim(r(hosts=HOSTS), job=2)": "1000000000 hosts for 2 ranks",
    "generate('node=2', hosts=HOSTS)": "1000000000 given",
    "generate('node=1000000000', hosts=HOSTS)": "too many vertices",
    "graph.add('/cluster0', 'node', hosts=HOSTS)": "1000000000 given",
    "graph.mark_down(HOSTS)": "no host",
    "graph[Hostlist(HOSTS)]": "no host",
    "load(r('1-4000000', 'n' * 5000 + '[1-4000000]'))": "nodelist: the names come to over",
    "generate('node=4000000', hosts='n' * 5000 + '[1-4000000]')": "hosts: the names come to over",
}
CYCLES = {
    "load(jgf(dict.fromkeys('01', {'type': 'x'}), ['0 1', '1 0']))": "its own ancestor",
    "load(jgf(dict.fromkeys('012', {'type': 'x'}), ['0 1', '1 2', '2 1']))": "cycle",
    "load_text(graphml(2, ['0 1', '1 0']))": "cycle",
    "load_text(grug('a root=1; b', 'a b; b a'))": "cycle",
    "from_networkx(network(['0 1', '1 0']))": "cycle",
    "load(snapshot({'type': 'a', 'ids': '0', 'children': [0]}))": "no earlier group",
    "Request(jobspec(circular(CORE, 'with')))": "nested over 64 deep",
    "constrained(circular({}, 'not'))": "nested over 64 deep",
    "load({'graph': circular({'edges': []}, 'nodes')})": r"nodes\[0\]: the key 'id' is missing",
    "load({'version': 1, 'execution': circular({}, 'R_lite')})": "the key 'rank' is missing",
    "load(circular(snapshot(), 'groups'))": r"groups\[0\]",
    "request_from('&a [*a]')": "names no finished value",
}
DEEP_NESTING = {
    "load_text('[' * DEEP)": "nested too deeply",
    "load_text('{\"graph\":' * DEEP)": "nested too deeply",
    "request_from('{\"a\":' * DEEP)": "nested too deeply",
    "request_from('[' * DEEP)": "nested over 256 deep|maximum nesting depth",
    "request_from('- ' * DEEP)": "nested over 256 deep",
    "load_text('<a>' * DEEP)": "nested over 64 deep",
    "Request('a/' * DEEP + 'a')": "nested over 64 deep",
    "generate('[a/' * DEEP)": "nested over 64 deep",
    "Request(jobspec(nested(slot, DEEP, CORE)))": "nested over 64 deep",
    "constrained(nested(lambda c: {'not': [c]}, DEEP, {}))": "nested over 64 deep",
    "graph.allocate('slot=1+/' * 30 + 'core')": "steps",
    "graph.find(matching='(' * DEEP)": "nested over 64 deep",
    "load(jgf(dict.fromkeys(map(str, range(5000)), {'type': 'x'}), chain(5000)))": "64 levels",
    "load_text(graphml(5000, chain(5000)))": "64 levels",
    "from_networkx(network(chain(5000)))": "64 levels",
    "graph.claim(jgf({'0': held_at('/cluster0/node0' + '/x' * DEEP)}, []), job=2)": (
        "no 'core' at"
    ),
}
EXPANSIONS = {
    "request_from(aliases())": "aliases expand",
    "load_text('kind: List\\n' + aliases())": "aliases expand",
    "load_text(entities())": "entity 'e0' is not allowed",
    "load_text('<!DOCTYPE a [<!ATTLIST a b CDATA \"c\">]><a/>')": "ATTLIST is not allowed",
    "load_text(graphml(DEEP, [], default='x' * DEEP))": "the defaults for a graph",
    "load({'graph': {'nodes': shared_lists(), 'edges': []}})": r"nodes\[0\]: expected object",
    "load(snapshot(jobs=shared_lists()))": r"jobs\[0\]: expected object",
    "constrained(nested(lambda c: {'and': [c, c]}, 40, {}))": "over 100000 items",
    "Request(jobspec(nested(lambda r: slot(r, r), 40, CORE)))": "over 100000 items",
    "Request('[' + 'a/[xor_slot/b;xor_slot/c];' * 40 + 'a]')": "more than 256 ways",
    "load(snapshot(*({'type': 'a', 'ids': '0-9', 'children': [*range(i)]} for i in range(40))))": (
        "too many"
    ),
}
HUGE_COUNTS = {
    "generate('node=4000000000')": "too many vertices",
    "generate('rack=2097153/ssd')": "the most outside nodes is 4194304",
    "generate('node=4194305', ranks='0-4194304')": "ranks: too many nodes .* is 4194304",
    "generate('node=4194305', hosts='n[0-4194304]')": "hosts: too many nodes .* is 4194304",
    "load(r('0-4194304', 'n[0-4194304]'))": "too many ranks .* is 4194304",
    "generate('rack=2000000/node=100')": "too many vertices",
    "generate('rack=2000000/ssd=64')": "too many vertices",
    "generate('rack=2000000/memory=4000000000000000{unit:B}')": "too many units of 'memory'",
    "generate('[' + 'node/core=16000000;' * 1000 + 'node]')": "too many vertices",
    "generate('rack=500/[' + ';'.join(f't{i}' for i in range(5000)) + ']')": "too many types",
    "load_text(grug('a root=1; b', 'a b multi_scale=4000000000'))": "too many vertices",
    "load_text(grug('a root=1; b; c; d type=b', 'a b multi_scale=9999; a c multi_scale=9999;'"
    "'c d gen_method=ASSOCIATE_IN'))": "too many links",
    "load(r('0-4000000'))": "2 hosts for 4000001 ranks",
    "load(r('1-4000000', 'n[1-4000000]', {'core': '0-999'}))": "too many vertices",
    "load(r('1-99999', 'n[1-99999]', properties={f'p{i}': RANKS for i in range(999)}))": (
        "properties: over 33554432"
    ),
    "load(r(children={f't{i}': '0' for i in range(DEEP)}))": "over 64 types",
    "graph.claim(r('1-4000000', 'n[1-4000000]'), job=2)": "no rank",
    'load_text(f\'<topology><object type="Machine" cpuset="{"," * DEEP}"/></topology>\')': (
        "over 65536 bits"
    ),
    "Gang('node', 10**12)": "at most 4194304 members",
    "counted(2**64)": "at most",
}
LONG_NUMBERS = {
    "IdSet(DIGITS)": "idset",
    "Hostlist(f'n[{DIGITS}]')": "host list",
    "graph.find(DIGITS)": "idset",
    "Request(f'node={DIGITS}')": "expected a count",
    "counted(10**5000)": "at most",
    "Request('node', duration=10**5000)": "duration",
    "load(r(expiration=10**5000))": "expiration",
    "load(jgf({'0': {'type': 'x', 'size': 10**5000}}, []))": "size",
    "load_text('{\"version\": %s}' % DIGITS)": "(?i)out of range",
    "request_from(f'version: {DIGITS}')": "too long",
    "load_text(grug('a root=1; b', f'a b multi_scale={DIGITS}'))": "up to 19 digits",
}
REFUSED = BILLIONS_OF_RANKS | A_BILLION_HOSTS | CYCLES | DEEP_NESTING | EXPANSIONS
REFUSED |= HUGE_COUNTS | LONG_NUMBERS

# These only ask whether a rank or a name is in the set, so its size doesn't matter.
FREE = {
    "len(IdSet(RANKS)), len(Hostlist(HOSTS))": "4000000001 1000000000",
    "graph.allocate(constrained({'ranks': [RANKS]})).ranks": "1",
    "graph.allocate(constrained({'hostlist': [HOSTS]}))": "None",
    "graph.find(matching=f'names={HOSTS}')": "[]",
    "load(r(properties={'big': RANKS})).by_rank[1].properties": "{'big': ''}",
    "graph.claim(r('1', 'node1', {'core': '0'}), job=2, released='2-4000000000').ranks": "1",
    "graph.release(1, RANKS), len(graph.jobs)": "None 0",
    "graph.allocate('core=4000000000'), graph.allocate(Gang('core', 2**22))": "None None",
    "Request(f'core=2-{2**64}')": "core=2+",
    "len(load({'graph': load(r()).to_jgf()['graph'] | {'notes': shared_lists()}}).ranks)": "2",
    "load(snapshot(*[{'type': 'a', 'ids': '0-16000000'}] * 999, LEAF)).count('a')": "1",
}

# Code that takes an input of size `n`, the most that it takes, and its complaint about one more.
EDGES = {
    "Request('a/' * (n - 1) + 'a')": (64, "over 64 deep"),
    "Request(jobspec(nested(slot, n - 1, CORE)))": (64, "over 64 deep"),
    "constrained(nested(lambda c: {'not': [c]}, n, {}))": (64, "over 64 deep"),
    "graph.find(matching='(' * n + 'status=up' + ')' * n)": (64, "over 64 deep"),
    "Request('[' + 'a;' * (n - 1) + 'a]')": (100_000, "over 100000 items"),
    "Request(jobspec(*[CORE] * n))": (100_000, "over 100000 items"),
    "constrained({'ranks': ['0'] * n})": (100_000, "over 100000 items"),
    "counted(n)": (2**62, f"at most {2**62}"),
    "Request('[' + ';'.join(['xor_slot/a'] * n) + ']')": (256, "more than 256 ways"),
    "Gang('core', n)": (2**22, f"at most {2**22} members"),
    "Gang('core', 1, slices={f't{i}': 1 for i in range(n)})": (8, "at most 8 types"),
    "Gang('core', 1, max_per={f't{i}': 1 for i in range(n)})": (8, "at most 8 types"),
    "rgraph.Repair(1, sources=map(str, range(n)))": (4096, "at most 4096"),
    "rgraph.LeastFragmentation(f'core={i + 1}' for i in range(n))": (10_000, "over 10000"),
    "graph.allocate('core', job=10**n - 1)": (4299, "at most 4299 digits"),
    "IdSet(n)": (2**63 - 2, f"from 0 to {2**63 - 2}"),
    "IdSet(range(0, 2 * n, 2))": (2**24, f"over {2**24} separate ids"),
    "Hostlist('n[' + '9' * n + ']')": (18, "up to 18 digits"),
    "load(r(children={f't{i}': '0' for i in range(n)}))": (64, "over 64 types"),
    "load_text(graphml(1, [], default='x' * (n - len('type'))))": (4096, "over 4096 characters"),
    "load_text(machine(cpuset='1' + ',' * ((n - 1) // 32)))": (65_536, "over 65536 bits"),
    "load_text(machine('<a>' * (n - 2) + '</a>' * (n - 2)))": (64, "over 64 deep"),
    "yaml_data('[' * n + ']' * n)": (256, "over 256 deep|maximum nesting depth"),
    "yaml_data('[&a ' + 'x' * (n - 1) + ', *a]')": (10**6, "over 1000000 characters"),
    "yaml_data('9' * n)": (4300, "too long"),
    "json_data('9' * n)": (4300, "(?i)out of range"),
}


@pytest.mark.parametrize("code", EDGES)
def test_a_limit_is_exact(code):
    most, complaint = EDGES[code]
    program = f"""
        from support.oversized import *
        for n in ({most}, {most + 1}):
            try:
                {code}
                print("taken")
            except FormatError as error:
                print(error)
    """
    at_the_limit, past_it = output(program, megabytes=1000, seconds=20).splitlines()
    assert at_the_limit == "taken"
    assert re.search(complaint, past_it)


@pytest.mark.parametrize("code", REFUSED)
def test_too_much_is_refused(code):
    assert re.search(REFUSED[code], refusal(f"from support.oversized import *; {code}", **CAPS))


@pytest.mark.parametrize("code", FREE)
def test_what_is_never_spelled_out_costs_nothing(code):
    assert output(f"from support.oversized import *; print({code})", **CAPS) == FREE[code]


def test_a_script_goes_on_past_each_refusal():
    lines = [
        *(f"{verb} {where}" for where in (RANKS, HOSTS, DIGITS) for verb in ("remove", "ls")),
        f"remove {RANKS} false",
        f"cancel {DIGITS}",
        f"match allocate node={DIGITS}",
        "find " + "(" * 100_000,
    ]
    script = "\n".join([*lines, f"set-status {RANKS} down", f"get-status {HOSTS}", "get-status 0"])
    done = run("-m", "rgraph", "query", input=script.encode(), **CAPS)
    assert [line[:6] for line in done.stderr.splitlines()] == [b"ERROR:"] * len(lines)
    assert done.stdout.count(b"Could not find") == 2
    assert done.stdout.endswith(b"node0 is up\n")


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_too_long_a_line_is_refused(end):
    done = run("-m", "rgraph", "query", input=b"x" * (2**26 + 1) + end, megabytes=800)
    assert done.stderr == b"rgraph: standard input: a line has over 67108864 characters\n"


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        (gzip.compress(b"\n" * 10**6) * 1000, b"unpacks to over 200 times its size"),
        (b"1 " * 10**6, b"100000 characters or more"),
        (b"; MaxProcs: 4000000000\n" + b"1 " * 18, b"too many vertices"),
        (DIGITS.encode() + b" 1" * 17, b"field 1 (job number)"),
        (b";" * 99_999 + b"\n" + b";" * 100_000, b"line 2: it has 100000 characters or more"),
        (
            b"1 1000000000000%s\n2 1000000000001%s" % (b" 1" * 16, b" 1" * 16),
            b"line 2: field 2 (submit time): expected -1 or a number from 0 to 1e+12",
        ),
    ],
    ids=["gzip", "line", "machine", "number", "longest line", "latest time"],
)
def test_a_trace_of_too_much_is_refused(trace, message):
    done = run("-m", "rgraph", "replay", "-", input=trace, **CAPS)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert message in done.stderr


def test_the_caps_stop_what_passes_them():
    with pytest.raises(AssertionError):
        output("while True: pass", seconds=1)
