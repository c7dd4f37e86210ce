"""Small documents in R, JGF and GRUG, and a graph's state as plain data to compare."""

_GRUG_KEYS = """root type basename unit size subsystem e_subsystem id_scope id_start id_stride
    gen_method multi_scale as_tgt_subsystem as_tgt_uplvl as_src_uplvl"""


def r_document(ranks="0-1", hosts="elm[0-1]", children=None, **execution):
    entry = {"rank": ranks, "children": children or {"core": "0-3"}}
    return {"version": 1, "execution": {"R_lite": [entry], "nodelist": [hosts], **execution}}


def jgf_document(vertices, edges):
    """From {key: metadata}, and edges as "source target" or "source target subsystem"."""
    return {
        "graph": {
            "nodes": [{"id": key, "metadata": metadata} for key, metadata in vertices.items()],
            "edges": [
                {"source": source, "target": target}
                | ({"metadata": {"subsystem": subsystem[0]}} if subsystem else {})
                for source, target, *subsystem in map(str.split, edges)
            ],
        }
    }


def recipe(nodes, edges):
    """From `name key=value; ...` and `source target key=value; ...`. A name is the default type."""

    def data(pairs):
        return "".join('<data key="k-{}">{}</data>'.format(*pair.split("=")) for pair in pairs)

    lines = ['<graphml xmlns="http://graphml.graphdrawing.org/xmlns">']
    lines[0] += "".join(f'<key id="k-{key}" attr.name="{key}"/>' for key in _GRUG_KEYS.split())
    lines.append("<graph>")
    for name, *pairs in map(str.split, nodes.split(";")):
        lines.append(f'<node id="{name}">{data([f"type={name}", *pairs])}</node>')
    for source, target, *pairs in map(str.split, filter(None, edges.split(";"))):
        lines.append(f'<edge source="{source}" target="{target}">{data(pairs)}</edge>')
    return "\n".join([*lines, "</graph></graphml>"])


def describe(graph):
    return [
        (v.path, v.type, v.id, v.rank, v.size, v.unit, dict(v.properties), v.is_up)
        for v in graph.find()
    ]


def paths(graph, type):
    return [vertex.path for vertex in graph.find(type=type)]


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])
