import gzip
import io
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import links, refused, shared

import freeriding as fr

REAL = {
    "facebook_combined.txt": (4039, 88_234, False),
    "email-Eu-core.txt": (1005, 24_929, True),
    "filmtrust_trust.txt": (874, 1853, True),
    "asoiaf-book1-edges.csv": (187, 684, False),
    "karate.gml": (34, 78, False),
    "polblogs.gml": (1490, 19_022, True),
    "quakers-network.graphml": (96, 162, False),
    "lesmis-gephi-lite.gexf": (77, 254, False),
    "miserables.json": (77, 254, False),
    "dolphins.net": (62, 159, False),
    "soc-dolphins.mtx": (62, 159, False),
    "sorority_matrix_wmissingdata.csv": (72, 157, True),
}


@pytest.mark.parametrize("name", REAL)
def test_real_graphs_have_their_counts(name):
    graph = fr.read_graph(shared(f"graphs/{name}"))
    assert (len(graph), graph.number_of_edges(), graph.is_directed()) == REAL[name]


TWO_WAY, ONE_WAY = {"007-7", "7-NA"}, {"007>7", "7>NA"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("007,7\n7,NA\n", TWO_WAY),
        ("007 7\r7\t NA\r", TWO_WAY),
        ("# a, b, c\n007\t7\t0.5\n7\tNA\t2\n7\t7\t1\n007\t7\t1", TWO_WAY),
        ("007,7\n7,NA\n7,007\n", {*ONE_WAY, "7>007"}),
        ("Our club\n\nSource;Target;Weight\n007;7;1,5\n7;NA;2\n", TWO_WAY),
        (',from,to\n0,"007",7\n1,7,NA\n', TWO_WAY),
        ('"from" "to"\n"1" "007" "7"\n"2" "7" "NA"\n', TWO_WAY),
        ("who,whom,weight\n007,7,1\n7,NA,1\n", TWO_WAY),
        ("007 7 {}\n7 NA {'weight': 2, 'a': 1}\n", TWO_WAY),
        ("Observed,Observer\n7,007\nNA,7\n", ONE_WAY),
        ("# observer observed\n007 7\n7 NA\n", ONE_WAY),
        ("Source,Target,Type\n007,7,Directed\n7,NA,Directed\n", ONE_WAY),
        ("# Directed graph\n# FromNodeId\tToNodeId\n007\t7\n7\tNA\n", ONE_WAY),
        (",007,7,NA\n007,0,1,NA\n7,0,0,2\nNA,,0,0\n", ONE_WAY),
        ("name,NA,7,007\n007,0,1,0\n7,1,0,1\nNA,0,1,0\n", TWO_WAY),
        ("0 1 0\n0 0 1\n0 0 0\n", {"0>1", "1>2"}),
        ("a,b,c\n0,1,0\n0,0,1\n0,0,0\n", {"a>b", "b>c"}),
        ("1 2 1\n2 3 1\n3 4 1\n", {"1-2", "2-3", "3-4"}),
        ("0,1\nann,bob\nbob,cy\n", {"ann-bob", "bob-cy"}),
        ("id,follower,followee\n1,ann,bob\n2,bob,cy\n", {"ann>bob", "bob>cy"}),
        ("observed_id,observer_id\n1,2\n3,1\n", {"2>1", "1>3"}),
        ("Source Node\tTarget Node\n#ai\t#ml\nbob\t#ml\n", {"#ai-#ml", "#ml-bob"}),
        ("a b {'weight': np.float64(0.5)}\nb c {}\n", {"a-b", "b-c"}),
        ("u,v\nv,w\n", {"u-v", "v-w"}),
        ("#a,#b\n#b,#c\n", {"#a-#b", "#b-#c"}),
        ("Ann Lee,Bo Ray\nBo Ray,Cy\n", {"Ann Lee-Bo Ray", "Bo Ray-Cy"}),
    ],
)
def test_lists_and_matrices_as_people_save_them(read, text, expected):
    assert links(read(text)) == expected
    assert links(read(gzip.compress(text.encode("utf-16")), "g.txt.gz")) == expected


def test_direction_can_be_overridden_and_is_reported(read):
    assert "two-way since no pair" in read("a,b\nb,c").graph["reading"]
    assert links(read("a,b\nb,c", directed=True)) == {"a>b", "b>c"}
    assert links(read("observer,observed\na,b\nb,a", directed=False)) == {"a-b"}


def test_columns_become_terms_and_a_lone_name_an_agent(read):
    graph = read("observer;observed;Sees;delay\na;b;actions+rewards;1,5\nb;a;none;\nc;;;\n")
    assert graph["a"]["b"] == {"sees": {"actions", "rewards"}, "delay": 1.5}
    assert graph["b"]["a"] == {"sees": set()}
    assert graph.degree["c"] == 0


WRITERS = {
    "g.graphml": nx.write_graphml,
    "g.gml": nx.write_gml,
    "g.gexf": nx.write_gexf,
    "g.json": lambda graph, file: file.write_text(
        json.dumps(nx.node_link_data(graph, edges="links"))
    ),
    "g.xlsx": lambda g, f: nx.to_pandas_edgelist(g, "observer", "observed").to_excel(
        f, index=False
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_other_tools_write(name, tmp_path):
    written = nx.DiGraph([("é", "7", {"sees": "actions", "delay": 2}), ("7", "007")])
    WRITERS[name](written, tmp_path / name)
    graph = fr.read_graph(tmp_path / name)
    assert links(graph) == {"é>7", "7>007"}
    assert graph["é"]["7"] == {"sees": {"actions"}, "delay": 2}


def test_random_graphs_survive_pandas_and_numpy(tmp_path):
    for seed in range(20):
        graph = nx.gnm_random_graph(4 + seed, 5 + seed, seed=seed, directed=True)
        expected, file = links(nx.relabel_nodes(graph, str)), tmp_path / "g.txt"
        for write in (
            lambda g, f: np.savetxt(f, nx.to_numpy_array(g)),
            lambda g, f: nx.to_pandas_adjacency(g).to_csv(f),
            lambda g, f: nx.to_pandas_adjacency(g, dtype=int).to_csv(f, index=False),
            lambda g, f: pd.DataFrame(g.edges).to_csv(f),
            nx.write_edgelist,
        ):
            write(graph, file)
            assert links(fr.read_graph(file, directed=True)) == expected


@pytest.mark.parametrize("diagonal", [0, 1])
@pytest.mark.parametrize("columns", ["V{}", "X{}", "{}"])
@pytest.mark.parametrize("index", [{"index": False}, {}, {"index_label": "id"}])
def test_a_matrix_under_any_labels(read, diagonal, columns, index):
    matrix = nx.to_numpy_array(nx.karate_club_graph(), dtype=int) + diagonal * np.eye(34, dtype=int)
    table = pd.DataFrame(matrix, range(1, 35), [columns.format(i) for i in range(1, 35)])
    graph = read(table.to_csv(**index))
    assert (len(graph), graph.number_of_edges(), graph.is_directed()) == (34, 78, False)


def test_pajeks_lists_and_mixed_sections(read):
    text = '*Vertices 4\n1 "O\'Neil Jo"\n2 b 0.1 0.2\n*Arcslist\n1 2 3\n*Edges\n3 4 1\n'
    assert links(read(text, "g.net")) == {"O'Neil Jo>b", "O'Neil Jo>3", "3>4", "4>3"}


KARATE = nx.to_numpy_array(nx.karate_club_graph(), dtype=int, weight=None)
RESAVED = pd.read_csv(io.StringIO(pd.DataFrame(KARATE).to_csv(index=False, header=False)))
PAIRS = pd.DataFrame(nx.karate_club_graph().edges, range(1, 79)) + 1


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("g.csv", "", "is empty"),
        ("g.csv", "source,target\n", "no links"),
        ("g.csv", "ann\nbob\n", "no line has more than one"),
        ("g.csv", "a,b\nb,c\nc", "line 3: 1 cells"),
        ("g.txt", "1 2 3\n2 4\n3 4\n", "line 1: 3 cells.*adjacency list"),
        ("g.csv", "person,friend\nann,bob\nbob,cy\n", "line 1: .*a header or a link"),
        ("g.txt", "Ann Lee Bo Ray\nAnn Ray Cy Fox\n", "line 1: .*spaces"),
        ("g.csv", ",a,b,c\na,0,1,0\nb,1,0,0\n", "line 3: .*2 rows do not match its 3"),
        ("g.csv", "u,v,sees\na,b,actons\n", "line 2: .*Did you mean 'actions'"),
        ("g.csv", "u,v,dealy\na,b,1\n", "rename the column 'dealy'"),
        ("g.csv", "u,v\n1,2.0\n2,3.0\n", "line 2: 2.0 and 2 look like one name"),
        ("g.csv", "1,2\n2,3\n3,", "line 3: a link needs two names"),
        ("g.csv", "date,person_a,person_b\n1,ann,bob\n2,bob,cy\n", "which two columns"),
        ("g.txt", "(0, 0) (0, 1) {}\n(0, 1) (1, 1) {}\n", "line 1"),
        ("g.csv", "u,v,delay\na,b,soon\n", "line 2, column delay"),
        ("g.csv", "u,v,delay\na,b,1\na,b,2\n", "line 3: .*different terms"),
        ("g.graphml", "<graphml>\n<graph", "line 2"),
        ("g.gml", "graph [\nnode [ id 1", "GML"),
        ("g.json", '{"nodes": [\n', "line 2"),
        ("g.net", "*Vertices 2\n*Arcs\n1 3\n", "line 3"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "Truncated"),
        ("g.csv.gz", gzip.compress(b"a,b\n" * 99, mtime=0)[:-9], "Cannot read"),
        ("g.csv", "u,v,tie\na,b,Often\nb,c,Never\n", "line 2, column tie: 'Often'"),
        ("g.csv", "Source,Target,Weight,advice\na,b,1,0\nb,c,1,1\n", "a 0 under advice"),
        ("g.csv", ",Party,Lunch\nAnn,1,1\nBob,0,1\n", "two-mode"),
        ("g.csv", "u,v\na,b\n1.23457E+17,b\n", "line 3: .*what a spreadsheet leaves"),
        ("g.csv", RESAVED.to_csv(index=False), "renamed its zeros"),
        ("g.csv", PAIRS.to_csv(header=False), "the first column may hold no ends"),
        ("g.csv", PAIRS.assign(w=5).set_axis(range(3), axis=1).to_csv(index=False), "pandas'"),
        ("g.txt", "1 2\n2 3\n12e345,", "line 3"),
        ("g.csv", ",source,\n0,a,b\n1,b,c\n2,c", "line 4"),
        ("g.adjlist", "name,friend1,friend2\nAnn,Bob,Cy\n", "may be a header"),
        ("g.adjlist", "a 1\nb {}\n", "each neighbour once"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 0,5\n", "point"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_bad_file_is_refused_with_its_cause(read, name, text, cause):
    with refused(cause):
        read(text, name)


def test_the_size_limit_holds_after_unpacking(read, monkeypatch):
    monkeypatch.setattr("freeriding.files.graphs.MAX_BYTES", 1000)
    with refused("limit"):
        read(gzip.compress(b"a,b\n" * 999), "g.csv.gz")


SURVEY = "{}\nann,bob,{}\nbob,ann,{}\nbob,cy,{}\ncy,bob,{}\ncy,dee,{}\n"


@pytest.mark.parametrize(
    "header", ["", "ego,alter,tie", "from,to,asksAdvice", "Var1,Var2,Freq", "who,whom,weight"]
)
@pytest.mark.parametrize(
    "ties", ["1 0 2 0 0", "0.5 0.0 -1 -0 NA", "TRUE FALSE TRUE FALSE FALSE", "yes no yes no no"]
)
def test_a_survey_lists_pairs_that_have_no_tie(read, header, ties):
    graph = read(SURVEY.format(header, *ties.split()))
    assert (links(graph), len(graph)) == ({"ann>bob", "bob>cy"}, 4)
    assert f"Left out {2 if 'NA' in ties else 3} with a 0" in graph.graph["reading"]


@pytest.mark.parametrize("column", ["Id", "edge", "key", "timestamp", "start_year", "delay"])
def test_a_zero_that_is_no_weight_removes_nothing(read, column):
    assert read(SURVEY.format(f"source,target,{column}", *range(5))).number_of_edges() == 5


def test_of_several_ties_the_user_picks_one(read):
    text = SURVEY.format("ego,alter,advice,friend", "1,0", "0,0", "0,1", "0,1", "1,1")
    with refused("a 0 under advice, friend .*Set relation"):
        read(text)
    graph = read(text, relation="Advice")
    assert links(graph) == {"ann>bob", "cy>dee"}
    assert "Not used: friend" in graph.graph["reading"]
    assert read(text, relation="all").number_of_edges() == 5
    with refused("Did you mean 'friend'"):
        read(text, relation="freind")


def test_a_blank_weight_is_a_link_only_among_real_weights(read):
    graph = read(SURVEY.format("u,v,weight", 2, "", 1, "", 3))
    assert graph.number_of_edges() == 5
    assert "The 2 with a blank or NA are links" in graph.graph["reading"]
    with refused("line 3: a blank among ones"):
        read(SURVEY.format("u,v,weight", 1, "", 1, "", 1))


@pytest.mark.parametrize("twin", ["Zoe\u0308 Li", "Zoë\u00a0Li", "Zoë  Li\u200b", "Ｚoë Li"])
def test_names_that_look_the_same_are_one_agent(read, twin):
    assert links(read(f"u,v\nZoë Li,a\n{twin},b\n")) == {"Zoë Li-a", "Zoë Li-b"}
    assert links(read(f",Zoë Li,a\n{twin},0,1\na,0,0\n")) == {"Zoë Li>a"}


def test_names_that_differ_in_case_stay_apart_and_the_run_says_so(tmp_path):
    (file := tmp_path / "g.csv").write_text("u,v\nAnn,x²\nann,x2\n007,7\n", "utf-8")
    town = fr.scenarios.network(graph=file)
    assert len(town.agents) == 6
    assert town.notes[0].endswith("kept apart: 'Ann' and 'ann'.")


def test_all_that_is_dropped_is_said(read):
    graph = read("My club\nsource,target,met\na,b,x\na,b,y\nb,b,z\nSource: our own survey\n")
    assert links(graph) == {"a-b"}
    for part in "self-links (1)", "repeats (1)", "Not used: met", "1 that are titles", "a footer":
        assert part in graph.graph["reading"]


def test_bad_rows_can_be_left_out_and_counted(read):
    text = 'u,v,delay\na,b,1\nb\n"b,c,1\nc,d,soon\nd,e,-1\n,f,1\n"e",a,2\n'
    with refused("line 4: .*skip_bad_rows=True"):
        read(text)
    graph = read(text, skip_bad_rows=True)
    assert links(graph) == {"a-b", "a-e"}
    assert "5 that are bad" in graph.graph["reading"]


@pytest.mark.parametrize(
    "text",
    [
        "pupil,copies\nann,bob\ncy,bob\ndee,eve\n",
        "number,pupil\n1,ann\n2,bob\n",
        "ego,alter1,alter2\n1,2,3\n2,1,4\n",
        "Id,Label\n1,ann\n2,bob\n",
        "6 6\n1 2\n2 3\n3 4\n4 5\n5 6\n6 1\n",
        pd.DataFrame(nx.karate_club_graph().edges).to_csv(header=False),
    ],
)
def test_what_may_not_be_a_list_of_links_is_refused(read, text):
    with refused("line 1: .*names the columns source and target"):
        read(text)


def test_an_adjacency_list_is_read_under_its_own_ending(read):
    graph = read("ann;bob\nbob;cy; Dee Fox\neve\n", "g.adjlist")
    assert (links(graph), len(graph)) == ({"ann-bob", "bob-cy", "Dee Fox-bob"}, 5)


def test_empty_columns_beside_a_table_change_nothing(read):
    assert links(read(",a,b,\n,b,c,\n")) == {"a-b", "b-c"}
    assert links(read(",a,b,c,\na,0,1,0,\nb,0,0,1,\nc,0,0,0,\n")) == {"a>b", "b>c"}


@pytest.mark.parametrize("name", ["All", "Sum", "Grand Total"])
def test_a_pivot_tables_totals_are_no_agent(read, name):
    pairs = nx.to_pandas_edgelist(nx.karate_club_graph().to_directed())
    graph = read(pd.crosstab(pairs.source, pairs.target, margins=True, margins_name=name).to_csv())
    assert (len(graph), graph.number_of_edges()) == (34, 78)


def test_a_matrixs_columns_are_matched_by_name_as_r_spells_them(read):
    text = ",Bo.Li,Ann.Lee,X12\nAnn Lee,1,0,0\nBo Li,0,0,1\n12,0,0,0\n"
    assert links(read(text)) == {"Ann Lee>Bo Li", "Bo Li>12"}


def test_a_column_can_sort_links_into_relations(read):
    text = "u,v,relation,weight\na,b,advice,1\nb,c,friend,1\nc,d,advice,0\n"
    with refused(r"2 networks: 1 \(advice\), 2 \(friend\)"):
        read(text)
    assert links(read(text, relation="advice")) == {"a-b"}
    assert links(read(text, relation="all")) == {"a-b", "b-c"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u,v,advice_wave1,notes\na,b,Y,ok\nb,c,N,hm\n", {"a-b"}),
        ("i,j,relation\na,b,1\nb,c,0\n", {"a-b"}),
        ("u,v,endorses\na,b,1\nb,c,0\n", {"a-b"}),
        ("u,v,link\na,b,1\nb,c,0\n", {"a-b"}),
        ("u;v;tie\na;b;WAHR\nb;c;FALSCH\n", {"a-b"}),
        ("u,v,tie_id,source_weight\na,b,0,0\nb,c,1,70\n", {"a-b", "b-c"}),
        ("u,v\n#1 Wok,a\n#tag, a\n", {"#1 Wok-a", "#tag-a"}),
        ('u,v\n"a :)",b\nMaria de la Cruz,\n', {"a :)-b"}),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1 ", {"1>2"}),
    ],
)
def test_lists_that_are_easy_to_misread(read, text, expected):
    assert links(read(text)) == expected


def test_a_matrixs_missing_entries_are_counted_however_they_are_marked(read):
    graph = read(",a,b,c\na,0,n/a,1\nb,NULL,0,3\nc,NA,0,0\n")
    assert links(graph) == {"a>c", "b>c"}
    assert "Took 3 missing entries" in graph.graph["reading"]


def test_a_name_that_may_mark_a_blank_is_reported(read):
    assert "Took NA as a name" in read("u,v\na,NA\nb,NA\n").graph["reading"]
