"""Small files after real ones that are easy to misread, and the right answer for each."""

import pytest
from helpers import refused, shared

import freeriding as fr
from freeriding import scenarios


@pytest.mark.parametrize(
    ("name", "options", "nodes", "links", "one_way"),
    [
        ("zero-ties.csv", {}, 3, 2, True),
        ("two-networks.paj", {"relation": "likes"}, 3, 1, True),
        ("partition-first.paj", {}, 3, 2, True),
        ("spaces-quoted-comma.csv", {}, 3, 3, True),
        ("nested.graphml", {}, 4, 3, True),
        ("adjacency-list.txt", {}, 6, 6, False),
        ("nbsp-name.csv", {}, 3, 2, False),
        ("www-1.3.gexf", {}, 3, 2, True),
        ("mixed.gexf", {}, 3, 3, True),
        ("netlogo.graphml", {}, 3, 2, True),
        ("padded-boolean.graphml", {}, 3, 2, True),
        ("gephi-creator.gml", {}, 2, 1, False),
        ("two-mode.net", {}, 4, 3, False),
    ],
)
def test_graphs(name, options, nodes, links, one_way):
    graph = fr.read_graph(shared(f"awkward/{name}"), **options)
    assert (len(graph), graph.number_of_edges(), graph.is_directed()) == (nodes, links, one_way)


@pytest.mark.parametrize(
    ("name", "options", "means"),
    [
        ("accent-nfd.csv", {}, [4, 2]),
        ("asin.jsonl", {}, [4, 2]),
        ("header-from-data.csv", {}, [4, 2]),
        ("item-user-rating.csv", {"restaurant_column": "1"}, [4, 2]),
        ("one-word-rating.csv", {"skip_bad_rows": True}, [4, 2]),
        ("stray-byte.csv", {"encoding": "latin-1"}, [5, 2]),
    ],
)
def test_ratings(name, options, means):
    town = scenarios.yelp(ratings=shared(f"awkward/{name}"), **options)
    assert town.arms.means(None).tolist() == means


@pytest.mark.parametrize(
    ("name", "impressions", "clicks", "segments"),
    [
        ("clicks-over-impressions.csv", 1801, 44, 1),
        ("microsoft-footer.csv", 10_000, 145, 1),
        ("microsoft-few-rows.csv", 2000, 21, 1),
        ("interactions.csv", 1800, 42, 1),
        ("meta-ad-name.csv", 1800, 42, 1),
        ("segment-case.csv", 4000, 27, 2),
    ],
)
def test_reports(name, impressions, clicks, segments):
    town = scenarios.ads(report=shared(f"awkward/{name}"))
    assert f"Read {impressions:,} impressions" in town.notes[0]
    assert f"and {clicks} clicks" in town.notes[0]
    assert town.arms.features == segments


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("unknown-header.csv", "a header or a link"),
        ("two-networks.paj", "2 networks"),
        ("ucinet-matrix.dl", "UCINET"),
        ("adjacency-ragged.csv", "adjacency list"),
        ("plain.dot", "Graphviz"),
    ],
)
def test_graphs_that_are_refused(name, cause):
    with refused(cause):
        fr.read_graph(shared(f"awkward/{name}"))
