"""Each format against its specification, and as its main writers have it."""

import json

import networkx as nx
import pytest
from helpers import links, refused


def graphml(body, keys="", default="directed", namespace="http://graphml.graphdrawing.org/xmlns"):
    return (
        f'<graphml xmlns="{namespace}" xmlns:y="http://www.yworks.com/xml/graphml">{keys}'
        f'<graph edgedefault="{default}">{body}</graph></graphml>'
    )


def gexf(nodes, edges, graph="", head="", namespace="http://gexf.net/1.3"):
    return (
        f'<gexf xmlns="{namespace}"><graph {graph}>{head}'
        f"<nodes>{nodes}</nodes><edges>{edges}</edges></graph></gexf>"
    )


def edge(source, target, more="", inside=""):
    return f'<edge source="{source}" target="{target}" {more}>{inside}</edge>'


ABC = '<node id="a"/><node id="b"/><node id="c"/>'
GML_ABC = 'node [id 1 label "a"] node [id 2 label "b"] node [id 3 label "c"]'
PAJEK_ABC = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'

MIXED = {
    "g.graphml": graphml(ABC + edge("a", "b", 'directed="1"') + edge("b", "c"), "", "undirected"),
    "h.graphml": graphml(ABC + edge("a", "b") + edge("b", "c", 'directed="false"')),
    "g.gexf": gexf(ABC, edge("a", "b", 'type="directed"') + edge("b", "c")),
    "h.gexf": gexf(
        ABC, edge("a", "b") + edge("b", "c", 'type="mutual"'), 'defaultedgetype="directed"'
    ),
    "g.gml": f"graph [{GML_ABC} edge [source 1 target 2 directed 1] edge [source 3 target 2]]",
    "g.net": PAJEK_ABC + "*Arcs\n1 2\n*Edges\n2 3\n",
    "g.csv": "Source,Target,Type\na,b,Directed\nb,c,Undirected\n",
}
ZERO = {
    "g.graphml": graphml(
        ABC + edge("a", "b", inside='<data key="w"> 0.5 </data>') + edge("b", "c"),
        '<key id="w" for="edge" attr.name="Weight" attr.type="double"><default>0</default></key>',
    ),
    "g.gexf": gexf(
        ABC, edge("a", "b") + edge("b", "c", 'weight="0.0"'), 'defaultedgetype="directed"'
    ),
    "g.gml": f"graph [directed 1 {GML_ABC} edge [source 1 target 2 value 1.0E-4]"
    " edge [source 2 target 3 value 0.0]]",
    "g.net": PAJEK_ABC + "*Arcs\n1 2 2 c Blue\n2 3 0.0\n",
    "g.json": json.dumps(
        {
            "directed": True,
            "nodes": ["a", "b", "c"],
            "links": [{"source": "a", "target": "b"}, {"source": "b", "target": "c", "value": 0}],
        }
    ),
    "g.txt": "# Directed graph\na b {'weight': 2}\nb c {'weight': 0}\n",
}


@pytest.mark.parametrize("name", MIXED)
def test_mixed_directions(read, name):
    assert links(read(MIXED[name], name)) == {"a>b", "b>c", "c>b"}


@pytest.mark.parametrize("name", ZERO)
def test_a_weight_of_zero_is_no_link_and_its_nodes_stay(read, name):
    graph = read(ZERO[name], name)
    assert (links(graph), sorted(graph)) == ({"a>b"}, ["a", "b", "c"])
    assert "Left out 1 " in graph.graph["reading"]


def test_matrix_market_counts_its_zeros(read):
    graph = read("%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 4\n2 3 0\n", "g.mtx")
    assert links(graph) == {"1>2"}
    assert "Left out 1 " in graph.graph["reading"]


@pytest.mark.parametrize("name", ZERO)
def test_a_format_is_known_by_how_it_begins(read, name):
    assert links(read(ZERO[name].encode("utf-16"), "export.txt")) == {"a>b"}


@pytest.mark.parametrize("host", ["gexf.net", "www.gexf.net", "www.gephi.org/gexf"])
@pytest.mark.parametrize("version", ["1.1draft", "1.2draft", "1.2", "1.3"])
def test_gexf_under_each_namespace(read, host, version):
    head = (
        '<attributes class="node"><attribute id="0" title="board" type="boolean">'
        "<default>false</default></attribute></attributes>"
        '<attributes class="edge"><attribute id="0" title="delay" type="bigdecimal"/></attributes>'
    )
    value = '<attvalues><attvalue for="0" value="{}"/></attvalues>'.format
    nodes = f'<node id="1" label="a"/><node id="2" label="b">{value("true")}</node>'
    text = gexf(nodes, edge(1, 2, inside=value(2.5)), "", head, f"http://{host}/{version}")
    graph = read(text, "g.xml")
    assert dict(graph.nodes(data="board")) == {"a": False, "b": True}
    assert list(graph.edges(data=True)) == [("a", "b", {"delay": 2.5})]


def test_a_weight_that_changes_with_time_is_a_link_if_it_is_ever_one(read):
    head = '<attributes class="edge"><attribute id="weight" title="Weight"/></attributes>'
    values = '<attvalues><attvalue for="weight" value="{}"/><attvalue for="weight" value="0"/></attvalues>'  # noqa: E501
    edges = edge("a", "b", inside=values.format(3)) + edge("b", "c", inside=values.format(0))
    graph = read(gexf(ABC, edges, 'mode="dynamic"', head), "g.gexf")
    assert links(graph) == {"a-b"}
    assert "times are not used" in graph.graph["reading"]


def test_graphml_as_netlogo_has_it_and_defaults_for_all(read):
    """NetLogo gives one id to a key of nodes and a key of edges, and leaves some without names."""
    keys = (
        '<key id="AGE" for="node" attr.type="int"/><key id="AGE" for="edge" attr.type="string"/>'
        '<key id="d" for="all" attr.name="delay" attr.type="double"><default>3</default></key>'
        '<key id="s" attr.name="sees"><default>actions</default></key>'
    )
    body = '<node id="turtle 0"><data key="AGE">4</data></node><node id="turtle 1"/>'
    data = '<data key="AGE">0</data><data key="TIE-MODE">none</data><data key="weak-tie">0</data>'
    body += edge("turtle 0", "turtle 1", inside=data)
    graph = read(graphml(body, keys, namespace="http://x.org/xmlns/graphml"), "g.graphml")
    assert graph.nodes["turtle 0"]["AGE"] == 4
    assert graph["turtle 0"]["turtle 1"] == {"delay": 3, "sees": {"actions"}}
    assert "Not used: AGE" in graph.graph["reading"]


def test_yed_is_read_as_it_is_drawn(read):
    def node(key, label, inside=""):
        drawn = f"<y:ShapeNode><y:NodeLabel>{label}<y:LabelModel/></y:NodeLabel></y:ShapeNode>"
        return f'<node id="{key}"><data key="d6">{drawn}</data>{inside}</node>'

    def arrow(source, target, back, forth):
        heads = f'<y:PolyLineEdge><y:Arrows source="{back}" target="{forth}"/></y:PolyLineEdge>'
        return edge(source, target, inside=f'<data key="d9">{heads}</data>')

    team = f'<graph edgedefault="directed">{node("n1::n0", "b")}{node("n1::n1", "c")}</graph>'
    body = node("n0", "a") + node("n1", "team", team) + arrow("n0", "n1::n0", "none", "standard")
    body += arrow("n0", "n1::n1", "delta", "none") + arrow("n1::n0", "n1::n1", "none", "none")
    graph = read(graphml(body), "g.graphml")
    assert (links(graph), len(graph)) == ({"a>b", "c>a", "b>c", "c>b"}, 3)
    assert "not agents: team" in graph.graph["reading"]


def test_a_nested_graph_has_its_own_direction_and_a_linked_group_is_an_agent(read):
    inner = f'<graph edgedefault="undirected"><node id="b"/><node id="c"/>{edge("b", "c")}</graph>'
    text = graphml(f'<node id="a"/><node id="g">{inner}</node>{edge("a", "g")}')
    assert links(read(text, "g.graphml")) == {"a>g", "b>c", "c>b"}
    nodes = f'<node id="g"><nodes>{ABC}</nodes><edges>{edge("a", "b")}</edges></node>'
    graph = read(gexf(nodes + '<node id="p"/><node id="d" pid="p"/>', ""), "g.gexf")
    assert (links(graph), sorted(graph)) == ({"a-b"}, ["a", "b", "c", "d"])


def test_xml_states_its_own_encoding(read):
    text = '<?xml version="1.0" encoding="ISO-8859-2"?>' + graphml(edge("Łucja", "b"))
    assert links(read(text.encode("iso-8859-2"), "g.graphml")) == {"Łucja>b"}


def test_gml_as_gephi_writes_it(read):
    nodes = [("Jo March", 'Jo "J." March'), ("7b", "Zoë &amp; Co & Sons [UK] #2")]
    text = "graph\n[\n  Creator Gephi\n  directed 1\n" + "".join(
        f'  node\n  [\n    id {key}\n    label "{label}"\n    graphics\n    [\n      x -1.5E-4\n'
        '      y NaN\n    ]\n    größe(cm) "1"\n  ]\n'
        for key, label in nodes
    )
    text += '  edge\n  [\n    id 0\n    source Jo March\n    target 7b\n    Delay "2.0"\n  ]\n]\n'
    graph = read(text, "g.gml")
    ends = 'Jo "J." March', "Zoë & Co & Sons [UK] #2"
    assert list(graph.edges(data=True)) == [(*ends, {"delay": 2})]


def test_shared_labels_give_way_to_ids_and_the_run_says_so(read):
    text = 'graph [node [id 1 label "a"] node [id 2 label "a\u00a0"] edge [source 1 target 2]]'
    graph = read(text, "g.gml")
    assert list(graph.edges) == [(1, 2)]
    assert "go by their ids" in graph.graph["reading"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PAJEK_ABC + "*Matrix\n0 1\n0 0 0\n-1 0 0 0\n", {"a>b", "b>c"}),
        (PAJEK_ABC + "*Matrix\n0 1 NaN\n0 0 0\n0 0 0\n", {"a>b"}),
        (PAJEK_ABC + '*Arcs\na "b"\n*Edges\n', {"a>b"}),
        (PAJEK_ABC.replace("3\n", "3 1\n", 1) + "*Matrix\n1 1\n", {"a-b", "a-c"}),
        ("*Vector x\n*Vertices 3\n.1\n.2\n.3\n*Network n\n" + PAJEK_ABC + "*Edges\n1 3", {"a-c"}),
        (PAJEK_ABC + "*Edgeslist\n1 2 3\n*Partition p\n*Vertices 3\n1\n1\n2\n", {"a-b", "a-c"}),
    ],
)
def test_pajek(read, text, expected):
    assert links(read(text, "g.paj")) == expected


SEVERAL = {
    "g.paj": f"*Network likes\n{PAJEK_ABC}*Arcs\n1 3\n*Network owes\n{PAJEK_ABC}*Arcs\n2 3\n",
    "g.net": PAJEK_ABC + '*Arcs :1 "likes"\n1 3\n*Arcs :2 "owes"\n2 3\n',
    "h.net": PAJEK_ABC + '*Arcs :1 "likes"\n*Arcs :2 "owes"\n*Arcs\n1: 1 3 1\n2: 2 3 1\n',
    "g.gml": f'graph [name "likes" {GML_ABC}]'
    f' graph [name "owes" directed 1 {GML_ABC} edge [source 2 target 3]]',
    "g.graphml": f'<graphml><graph id="likes">{ABC}</graph>'
    f'<graph id="owes" edgedefault="directed">{ABC}{edge("b", "c")}</graph></graphml>',
}


@pytest.mark.parametrize("name", SEVERAL)
def test_of_several_networks_the_user_picks_one(read, name):
    with refused(r"2 networks: 1 \(likes\), 2 \(owes\). Set relation"):
        read(SEVERAL[name], name)
    for relation in "owes", "2":
        graph = read(SEVERAL[name], name, relation=relation)
        assert links(graph) == {"b>c"}
        assert "left out 1 (likes)" in graph.graph["reading"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("g.txt", "dl n=2\nformat=edgelist1\ndata:\n1 2\n", "UCINET"),
        ("g.txt", "/* a */ " * 99 + "digraph {}", "Graphviz"),
        ("g.dat", "DL\nN = 2\nDATA:\n0 1\n1 0\n", "UCINET"),
        ("g.txt", "/* mine */\nstrict graph {\na -- b\n}", "Graphviz"),
        ("g.csv", "nodedef>name VARCHAR,label VARCHAR\na,A\n", "GDF"),
        ("g.txt", "*Node data\nID\na\n*Tie data\nfrom to\na b\n", "VNA"),
        ("g.txt", "c a graph\np edge 2 1\ne 1 2\n", "DIMACS"),
        ("g.tgf", "1 a\n2 b\n#\n1 2\n", "Trivial Graph"),
        ("g.txt", "1 a\n2 b\n#\n1 2\n", "Trivial Graph"),
        ("g.sif", "a pp b\n", "SIF"),
        ("g.txt", "% bip unweighted\n1 1\n1 2\n", "two-mode"),
        ("g.xml", "<graph><node id='1'/></graph>", "XGMML"),
        ("g.json", '{"elements": {"nodes": [], "edges": []}}', "Cytoscape"),
        ("g.json", '[{"source": 1, "target": 2}]', "an array"),
        ("g.zip", b"PK\x03\x04abc", "zip archive"),
        ("g.graphml", graphml(ABC + "<hyperedge/>"), "hyperedges"),
        ("g.graphml", graphml(ABC + edge("a", "b", 'directed="maybe"')), "'maybe'"),
        ("g.xml", graphml(edge("a", "b", inside='<data key="until">info</data>')), "'info'"),
        ("g.gexf", gexf(ABC, edge("a", "")), "has no target"),
        ("g.gml", "graph [node [id 1] edge [source 1 target 2]]", "no node"),
        ("g.net", PAJEK_ABC + "*Events\nTI 1\n", r"line 5: .*\*Events"),
        ("g.net", PAJEK_ABC + "*Matrix\n0 1 0\n", "3 entries, and should be 3 by 3"),
        ("g.net", PAJEK_ABC, "a section of links"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(read, name, text, cause):
    with refused(cause):
        read(text, name)


@pytest.mark.parametrize("form", ["graphml", "gexf", "gml", "pajek", "adjlist"])
def test_random_graphs_survive_networkxs_writers(read, tmp_path, form):
    for seed in range(10):
        written = nx.gnm_random_graph(9, 14, seed=seed, directed=seed % 2)
        written = nx.relabel_nodes(written, "é{}".format)
        getattr(nx, f"write_{form}")(written, file := tmp_path / f"written.{form}")
        graph = read(file.read_bytes(), file.name, directed=True if seed % 2 else None)
        assert (links(graph), set(graph)) == (links(written), set(written))
