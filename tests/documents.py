"""Small R and JGF documents, and a graph's state as plain data to compare."""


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


def describe(graph):
    return [
        (v.path, v.type, v.id, v.rank, v.size, v.unit, dict(v.properties), v.is_up)
        for v in graph.find()
    ]


def paths(graph, type):
    return [vertex.path for vertex in graph.find(type=type)]
