import io
import json
import tomllib

import pytest
from support.checked import load
from support.documents import describe, paths, r_document

import rgraph
from rgraph import FormatError

CONFIG = """
[access]
allow-guest-user = true

[[resource.config]]
hosts = "elm[2-3],login"
cores = "0-3"

[[resource.config]]
hosts = "elm[3,1]"
cores = "8"
gpus = "0-1"

[[resource.config]]
hosts = "elm[1-2]"
properties = ["debug", "ssd"]

[queues.debug]
requires = ["debug"]
"""
BROKERS = '[bootstrap]\nhosts = [{host = "login"}, {host = "elm[1-3]"}, {host = "elm1"}]\n'


def loaded(text, **options):
    return load(io.StringIO(text), **options)


def hosts(graph):
    return {node.rank: node.name for node in graph.find(type="node")}


def entry(**keys):
    keys = {"hosts": "a", "cores": "0"} | keys
    return "[[resource.config]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items())


def test_entries_add_up_and_hosts_are_ranked_as_they_first_appear():
    graph = loaded(CONFIG)
    assert hosts(graph) == {0: "elm2", 1: "elm3", 2: "login", 3: "elm1"}
    assert [v.name for v in graph["elm3"].children] == [
        *("core0", "core1", "core2", "core3", "core8", "gpu0", "gpu1")
    ]
    assert (graph.count("core"), graph.count("gpu")) == (14, 4)
    assert [node.name for node in graph.find(property="ssd")] == ["elm2", "elm1"]


@pytest.mark.parametrize(
    "source",
    [
        io.BytesIO(CONFIG.replace("\n", "\r\n").encode("utf-16")),
        io.StringIO(json.dumps(tomllib.loads(CONFIG))),
        tomllib.loads(CONFIG),
    ],
    ids=["windows", "json", "dict"],
)
def test_other_forms_give_the_same_graph(source):
    assert describe(load(source)) == describe(loaded(CONFIG))


@pytest.mark.parametrize("format", [None, "flux_config"])
def test_dotted_keys_and_inline_tables(format):
    graph = loaded('resource.config = [{hosts = "a[0-1]", gpus = "0"}]', format=format)
    assert graph.count("gpu") == 2


def test_bootstrap_decides_the_ranks():
    graph = loaded(BROKERS + CONFIG)
    assert hosts(graph) == {0: "login", 1: "elm1", 2: "elm2", 3: "elm3"}
    assert [node.rank for node in graph.find(property="debug")] == [1, 2]


@pytest.mark.parametrize("exclude", ["0,2", "login,elm2"])
def test_excluded_nodes_are_left_out_and_the_rest_keep_their_ranks(exclude):
    graph = loaded(f'{BROKERS}[resource]\nexclude = "{exclude}"\nnorestrict = true\n{CONFIG}')
    assert hosts(graph) == {1: "elm1", 3: "elm3"}


def test_path_and_scheduling_name_files_beside_the_configuration(tmp_path):
    topology = rgraph.generate("rack=2/node/core=4", hosts="elm[0-1]").to_jgf()
    (tmp_path / "racks.json").write_text(json.dumps(topology))
    (tmp_path / "R").write_text(json.dumps(r_document(properties={"big": "0"}, expiration=90)))
    (tmp_path / "flux.toml").write_text(
        'bootstrap.hosts = [{host = "elm[1,0]"}]\n'
        f'[resource]\npath = "{tmp_path}/R"\nscheduling = "racks.json"\nexclude = "0"\n'
    )
    graph = load(tmp_path / "flux.toml")
    assert paths(graph, "node") == ["/cluster0/rack0/elm0"]
    assert (graph["elm0"].rank, dict(graph["elm0"].properties)) == (1, {"big": ""})
    assert graph.expiration == 90


def test_config_overrides_path_as_in_flux():
    assert loaded(f'[resource]\npath = "/no/such/R"\n{CONFIG}').count("node") == 4


def test_a_folder_is_merged_as_flux_merges_it(tmp_path):
    (tmp_path / "a.toml").write_text(entry())
    (tmp_path / "b.toml").write_text(CONFIG)
    (tmp_path / "c.toml").write_text(f'{BROKERS}[resource]\nexclude = "login"')
    (tmp_path / "d.toml.bak").write_text(entry())
    (tmp_path / "empty.toml").touch()
    assert hosts(load(tmp_path)) == {1: "elm1", 2: "elm2", 3: "elm3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[access]\nx = 1", "neither resource.config nor resource.path"),
        ("[resource]\nconfig = []", "it lists no hosts"),
        ('[resource.config]\nhosts = "a"', r"write \[\[resource.config\]\]"),
        ('[[resources.config]]\nhosts = "a"', "did you mean 'resource'"),
        (entry() + "[Bootstrap]", "did you mean 'bootstrap'"),
        (entry() + "[bootstrap]\nhost = []", "did you mean 'hosts'"),
        ('[resource]\nexcludes = "a"\n' + entry(), "resource: unknown key 'excludes'"),
        (entry(gpu="0"), r"config\[0\]: unknown key 'gpu'"),
        (entry(cores=16), r"config\[0\].cores: expected an idset as text"),
        (entry(hosts=""), r"config\[0\].hosts: expected a host list"),
        (entry(hosts="a[1"), r"config\[0\].hosts: host list"),
        (entry(properties="ssd"), "properties: expected a list"),
        (entry(properties=["a|b"]), "properties: property 'a|b'"),
        (entry(properties=[3]), r"config\[0\].properties"),
        (entry() + entry(hosts="b", cores=""), "no cores or gpus for 'b'"),
        (entry(cores="0-3") + entry(cores="3-4"), r"config\[1\]: 'a' already has core '3'"),
        ('[resource]\nexclude = "b"\n' + entry(), "exclude: no node is named 'b'"),
        ('[resource]\nexclude = "1"\n' + entry(), "exclude: no node has rank '1'"),
        ('bootstrap.hosts = [{host = "a,b"}]\n' + entry(), "no resources for 'b'"),
        ('bootstrap.hosts = [{host = "a"}]\n' + entry(hosts="a,b"), "it leaves out 'b'"),
        ('[resource]\npath = "missing"', "resource.path: .*missing: can't be read"),
        ('[resource]\nscheduling = "other.json"\n' + entry(), "other.json': it has no topology"),
        ("[[resource.config]]\nhosts = a[0-3]", r"flux.toml:2:9: bad TOML: .*, at 'a\[0-3\]'"),
        (entry(hosts="a[1-4000000000]"), "over 4194304 hosts"),
        ("a." * 100 + "a = 1", "a key has over 64 parts"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_configuration_is_refused(tmp_path, text, message):
    (tmp_path / "other.json").write_text('{"writer": "another"}')
    (tmp_path / "flux.toml").write_text(text)
    with pytest.raises(FormatError, match=message):
        load(tmp_path / "flux.toml")


def test_text_from_no_file_may_not_name_one(tmp_path):
    (tmp_path / "R").write_text(json.dumps(r_document()))
    with pytest.raises(FormatError, match="load the configuration by its own path"):
        load({"resource": {"path": str(tmp_path / "R")}})
