import hashlib
import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import assert_agrees, refused, regret, shared

import freeriding as fr
from freeriding import analysis, scenarios
from freeriding.provenance.origin import parse_policy

CLEAN = """\
user,restaurant,rating,food,service
u1,Café Sol,4,4.5,3
u2,Café Sol,2,1.5,0
u3,NA,5,5,4
u1,007,3,2,2
u2,007,1,4,1
u3,007,1,3,0
u4,7,1,1,1
"""
MEANS = {"007": [3, 1], "Café Sol": [3, 1.5], "7": [1, 1]}  # 7 beats NA by name


def means(file, **options):
    arms = scenarios.yelp(ratings=file, **options).arms
    return dict(
        zip(arms.names, np.transpose([arms.means(x) for x in np.eye(2)]).tolist(), strict=True)
    )


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode(),
        CLEAN.replace(",", " , ").encode(),
        CLEAN.replace("restaurant,rating,food", "Place ID,Rating,FOOD_RATING").encode(),
        f"Our reviews\nExported today,,,,\n\n{CLEAN},,,,\nTotal,,17,21,11\n".encode(),
        f"{CLEAN}u5,7,3,,2\nu6,,3,1,2\n".encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(saved, tmp_path):
    (file := tmp_path / "r.csv").write_bytes(saved)
    assert means(file, restaurants=3) == MEANS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (CLEAN.splitlines()[0], "no rows"),
        ("a,b,c\n1,2,3\n", "likeliest header is: a, b, c"),
        (CLEAN.replace("4.5", "good"), "line 2, column food: 'good' is not a number"),
        (CLEAN.replace("4.5", "4,5"), "line 2: 6 cells"),
        (CLEAN[:-5], "line 8: 3 cells"),
        (CLEAN.replace("u3,NA", 'u3,"NA'), "line 4: a quotation"),
        (CLEAN.replace("user", "place"), "restaurant_column.*place, restaurant"),
        ("place;food;service\na;1,234;2\n", "decimal mark or a thousands separator"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause, tmp_path):
    (file := tmp_path / "r.csv").write_text(text, "utf-8")
    with refused(cause):
        scenarios.yelp(ratings=file)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (file := tmp_path / "r.csv").open("wb") as sparse:
        sparse.truncate(2 * 10**9)
    with refused("the limit is 1 GB"):
        scenarios.yelp(ratings=file)


def test_columns_can_be_named_and_the_manifest_holds_the_files_hash(tmp_path):
    file = tmp_path / "r.csv"
    file.write_text(CLEAN.replace("restaurant,rating,food", "where,rating,flavour"), "utf-8")
    options = {"restaurant_column": "where", "aspects": "service,flavour", "restaurants": 3}
    assert means(file, **options) == MEANS
    recorded = scenarios.yelp(ratings=file, **options).origin["files"]["ratings"]
    assert recorded["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()


def test_the_default_town():
    result = fr.run(scenarios.yelp(), reps=2)
    assert result.agents.groupby(["role", "policy", "observes"]).size().to_dict() == {
        ("explorer", "GaussianThompson()", 0): 40,
        ("rider", "RidgeGreedy()", 40): 10,
    }
    assert result.arms.arm.nunique() == 10
    assert len(result.edges) == 40 + 50  # a board
    assert any("Tastes are assumed" in note for note in result.notes)


def test_the_real_restaurants_have_the_files_own_means():
    file = shared("restaurants/rating_final.csv")
    found = means(file)
    expected = pd.read_csv(file).groupby("placeID")[["food_rating", "service_rating"]].mean()
    assert found["135085"] == pytest.approx([1.4722, 1.1667], abs=1e-4)
    assert "132862" in found
    for name, mean in found.items():
        assert mean == pytest.approx(expected.loc[int(name)].tolist())


@pytest.mark.parametrize(
    ("options", "role", "mean", "rounding"),
    [
        ({}, "explorer", 123, 0.5),
        ({"explorer": "UCB"}, "explorer", 182, 0.5),
        ({"explorer": "UCB"}, "rider", 5.0, 0.05),
    ],
)
def test_the_real_restaurants_match_a_prototype(options, role, mean, rounding):
    file = shared("restaurants/rating_final.csv")
    towns = [scenarios.yelp(ratings=file, instance=i, **options) for i in range(30)]
    paid = [
        regret(fr.run(town, reps=1, seed=i), 1000, role=role)[0] for i, town in enumerate(towns)
    ]
    assert_agrees(paid, mean, rounding)


def table():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"restaurant": str}, keep_default_na=False)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("r.xlsx", lambda file: table().to_excel(file, index=False, startrow=2)),
        ("r.parquet", lambda file: table().astype({"restaurant": "category"}).to_parquet(file)),
        ("r.json", lambda file: table().to_json(file, orient="records", lines=True)),
        ("r.jsonl.gz", lambda file: table().to_json(file, orient="records", lines=True)),
    ],
)
def test_other_formats(name, write, tmp_path):
    write(tmp_path / name)
    assert means(tmp_path / name, restaurants=3) == MEANS


@pytest.mark.parametrize("mark", ["::", " ", "\t", ","])
def test_one_rating_and_no_header(mark, tmp_path):
    rows = [(1, 10, 5, 978300760), (1, 20, 1.5, 978300761), (2, 10, 4, 978300762)]
    (file := tmp_path / "r.dat").write_text("\n".join(mark.join(map(str, row)) for row in rows))
    town = scenarios.yelp(ratings=file)
    assert dict(zip(town.arms.names, town.arms.means(None), strict=True)) == {"10": 4.5, "20": 1.5}
    assert repr(town.agents["diner50"].policy) == "Greedy(listen=True)"
    assert "no header" in town.notes[0]


def test_the_yelp_open_dataset(tmp_path):
    def write(name, columns, rows):
        pd.DataFrame(rows, columns=columns).to_json(tmp_path / name, orient="records", lines=True)
        return tmp_path / name

    votes = [("a", 5, 9), ("a", 4, 0), ("b", 2, 1), ("c", 1, 1), ("d", 3, 0), ("d", None, 0)]
    places = [
        ("a", "Taco Co", "Reno"),
        ("b", "Taco Co", "RENO"),
        ("c", "X", "Tampa"),
        ("d", "Y", "Reno"),
    ]
    files = {
        "ratings": write("review.json", ["business_id", "stars", "useful"], votes),
        "businesses": write("business.json", ["business_id", "name", "city"], places),
    }
    town = scenarios.yelp(**files, city="Reno")
    found = dict(zip(town.arms.names, town.arms.means(None), strict=True))
    assert found == {"Taco Co (a)": 4.5, "Taco Co (b)": 2, "Y": 3}
    assert "1 that have a blank; 1 that are of other businesses" in town.notes[0]
    with refused("Did you mean 'reno'"):
        scenarios.yelp(**files, city="Renno")


def test_filmtrust_has_the_files_own_means():
    file = shared("restaurants/filmtrust_ratings.txt")
    arms = scenarios.yelp(ratings=file).arms
    films = pd.read_csv(file, sep=" ", header=None).groupby(1)[2].agg(["size", "mean"])
    expected = films.nlargest(10, "size")["mean"]
    assert list(arms.names) == list(map(str, expected.index))
    assert arms.means(None) == pytest.approx(expected.to_numpy())


def test_the_fuller_town():
    town = scenarios.yelp(
        diners=10, loners=2, newcomers=1, site="popularity", diversity=0, horizon=20
    )
    result = fr.run(town, reps=1)
    found = result.agents.groupby(["role", "policy", "observes", "observed_by", "joins"]).size()
    assert found.to_dict() == {
        ("explorer", "GaussianThompson()", 0, 3, 1): 5,
        ("loner", "GaussianThompson()", 0, 0, 1): 2,
        ("newcomer", "CountGreedy()", 5, 0, 10): 1,
        ("rider", "CountGreedy()", 5, 0, 1): 2,
    }
    assert result.agents.gap.nunique() == 1


def test_a_site_that_shows_nothing_costs_riders_what_exploring_does():
    town = scenarios.yelp(diners=8, riders=2, restaurants=3, horizon=300)
    table = analysis.review_costs(town, reps=30).set_index(["role", "site"])
    assert table.cost["rider", "reviews"] == 0
    assert table.cost_low["rider", "nothing"] > 0
    assert not parse_policy(table.policy["explorer", "popularity"]).needs
    alone = scenarios.yelp(
        diners=8, riders=2, restaurants=3, horizon=300, rider=table.policy["rider", "nothing"]
    )
    paid = regret(fr.run(alone, reps=30, warn=False), 300, role="rider").mean()
    assert table.regret["rider", "nothing"] == pytest.approx(paid)


def test_words_in_a_review_and_a_bill_called_value_mislead_nothing(tmp_path):
    text = "verdict,note,restaurant,rating,value\nAverage,,A,3,12.5\nok,Total: a waste,A,1,80\n"
    (file := tmp_path / "r.csv").write_text(text)
    assert scenarios.yelp(ratings=file).arms.means(None).tolist() == [2]
    file.write_text("0,1,2\nu,A,5\n")
    with refused("pandas' header"):
        scenarios.yelp(ratings=file)


def rated(tmp_path, text, name="r.csv", **options):
    (file := tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    town = scenarios.yelp(ratings=file, **options)
    return dict(zip(town.arms.names, town.arms.means(None), strict=True)), town.notes[0]


def test_names_that_look_the_same_are_one_and_near_ones_are_reported(tmp_path):
    text = "place,stars\nSeñor Pez,5\nSen\u0303or\u00a0Pez,2\nJo's,1\nJO’S,3\n"
    found, note = rated(tmp_path, text)
    assert found == {"Señor Pez": 3.5, "Jo's": 1, "JO’S": 3}
    assert """kept apart: 'JO’S' and "Jo's\"""" in note


def test_bad_rows_can_be_left_out_and_counted(tmp_path):
    text = 'place,stars\na,5\na,Like\na,"2\nb,1\nb,4,4\n"b",2\nc\na,4\n'
    with refused("line 4: a quotation.*skip_bad_rows=True"):
        rated(tmp_path, text)
    found, note = rated(tmp_path, text, skip_bad_rows=True)
    assert found == {"a": 4.5, "b": 1.5}
    assert "4 that are bad" in note


def test_a_stray_byte_is_refused_with_the_way_past_it(tmp_path):
    data = b"place,text,stars\n" + b"a,We liked the caf\xe9 very much,5\n" * 9 + b"b,so \x9d so,1"
    with refused("line 11: the byte 0x9d .*Set encoding"):
        rated(tmp_path, data)
    assert rated(tmp_path, data, encoding="latin-1")[0] == {"a": 5, "b": 1}


def test_a_row_of_data_is_never_the_header(tmp_path):
    with refused("likeliest header is: who, what, liking, trip, topic"):
        rated(tmp_path, "who,what,liking,trip,topic\nu,a,5,Solo,x\nv,a,3,Business,Food\nw,b,1,y,z")


@pytest.mark.parametrize(
    "rows",
    [
        [(f"p{i % 2}", f"u{i}", 1 + 2 * (i % 2)) for i in range(8)],
        [(f"p{i}", f"A{user}XQ7RMT2KD9LB", 1 + 2 * i) for i in range(2) for user in range(2)],
    ],
)
def test_a_file_that_seems_to_put_the_item_first_is_not_guessed_at(tmp_path, rows):
    text = pd.DataFrame(rows).to_csv(header=False, index=False)
    with refused("restaurant_column=1 if the order is item, user, rating"):
        rated(tmp_path, text)
    assert rated(tmp_path, text, restaurant_column=1)[0] == {"p0": 1, "p1": 3}
    assert len(rated(tmp_path, text, restaurant_column="2")[0]) == len({row[1] for row in rows})


def test_without_a_header_a_time_or_an_index_is_no_rating(tmp_path):
    text = "1,10,978300760,5\n2,10,978300761,4\n"
    with refused("Set rating_column"):
        rated(tmp_path, text)
    assert rated(tmp_path, text, rating_column="4")[0] == {"10": 4.5}
    with refused("may only number the rows"):
        rated(tmp_path, "0,7,10,5\n1,8,10,4\n2,8,20,1\n")
    assert rated(tmp_path, ",7,10,5\n,8,10,4\n")[0] == {"10": 4.5}


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_json_in_one_piece(tmp_path, orient, indent, encoding):
    (file := tmp_path / "r.json").write_text(
        table().to_json(orient=orient, indent=indent), encoding
    )
    assert means(file, restaurants=3) == MEANS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_lines_of_any_length_and_with_late_columns(tmp_path, encoding):
    records = [{"asin": "a"}] * 1500 + [{"asin": "a", "overall": None}] * 1500
    records += [{"asin": "a", "overall": 5, "text": "so good " * 500_000}]
    records += [{"asin": "a", "overall": "2.5"}, {"asin": 2**60 + 1, "overall": 1.0}]
    records += [{"asin": "a", "overall": float("nan")}]
    text = "\n".join(map(json.dumps, records))
    found, note = rated(tmp_path, text.encode(encoding), "r.jsonl")
    assert found == {"a": 3.75, str(2**60 + 1): 1}
    assert "3,001 that have a blank" in note


def test_a_broken_line_of_json_is_a_bad_row(tmp_path):
    text = 'Log: {"pla\n{"place": "a", "stars": 5}\n\n[1]\n{"place": "a", "stars": 2}\n{"place": "a'
    with refused("line 1: .*skip_bad_rows=True"):
        rated(tmp_path, text, "r.json")
    found, note = rated(tmp_path, text, "r.json", skip_bad_rows=True)
    assert found == {"a": 3.5}
    assert "3 that are bad" in note


def test_between_tabs_a_stray_quote_swallows_nothing(tmp_path):
    text = 'place\tstars\ttext\na\t1\t"so bad\na\t5\tfine\nb\t1\tpizza 12"\nb\t4\t"Best" pie\n'
    assert rated(tmp_path, text + 'b\t4\t"two\nlines"\n')[0] == {"a": 3, "b": 3}
    assert rated(tmp_path, 'place\ttext\tstars\na\t"two\nlines"\t4\n')[0] == {"a": 4}


def test_one_review_is_enough_and_a_name_that_excel_lost_is_a_bad_row(tmp_path):
    text = "place,stars\n#NAME?,1\na,4\n#NAME?,2\n"
    with refused("line 2, column place: '#NAME.' is what a spreadsheet leaves"):
        rated(tmp_path, text)
    assert rated(tmp_path, text, skip_bad_rows=True)[0] == {"a": 4}
