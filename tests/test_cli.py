import pytest

import freeriding as fr

MY_TOWN = '''
import freeriding as fr

class Last(fr.Policy):
    def choose(self, turn, rng):
        return 1

def scenario(gap=0.5, policy=fr.Fixed(0), label="[red]x", horizon=10):
    """One stubborn agent."""
    agents = {"ann": fr.Agent(policy, role=label)}
    return fr.Scenario(fr.Bernoulli([1 / horizon * 0, gap]), agents, horizon=horizon)
'''


def test_list_and_describe(command):
    assert all(name in command("list")[1] for name in ("figure1", "figure2", "yelp"))
    code, text = command("describe", "yelp")
    assert code == 0
    assert "GaussianThompson()" in text


def test_run_prints_saves_and_never_overwrites(command, tmp_path):
    args = "run", "figure1", "--set", "horizon=1e2", "--reps", 3, "--seed", 5, "--engine", "events"
    code, text = command(*args, "--out", "a")
    saved = fr.load("a")
    assert code == 0
    assert "95% interval" in text
    assert (saved.manifest["seed"], saved.regret.t.max(), saved.regret.rep.max()) == (5, 100, 2)
    for picture in "regret.png", "graph.png":
        assert (tmp_path / "a" / picture).read_bytes().startswith(b"\x89PNG")
    assert command(*args, "--out", "a")[0] == 1
    assert [command(*args)[0] for _ in range(2)] == [0, 0]
    assert sorted(folder.name for folder in (tmp_path / "runs").iterdir()) == [
        "figure1",
        "figure1-2",
    ]


def test_a_users_file_works_where_a_name_does(command, tmp_path):
    (tmp_path / "my_town.py").write_text(MY_TOWN)
    assert "One stubborn agent." in command("describe", "my_town.py")[1]
    _, text = command("run", "my_town.py", "--set", "gap=0.25", "--out", "a")
    assert ["[red]x", "1", "2.500"] in [line.split()[:3] for line in text.splitlines()]
    assert "(source)" in fr.load("a").manifest["scenario"]["files"]
    command("run", "my_town.py", "--set", "policy=Last", "--out", "b")
    assert fr.load("b").regret.regret.max() == 0
    code, text = command("run", "my_town.py", "--set", "horizon=0")
    assert code == 1
    assert "ZeroDivisionError: division by zero (my_town.py, line 11)" in text


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("yelb", "Did you mean 'yelp'"),
        ("nowhere.py", "no file nowhere.py"),
        ("yelp --set diner=5", "Did you mean 'diners'"),
        ("yelp --set diners", "NAME=VALUE"),
        ("yelp --set diners=many", "diners must be a whole number, not 'many'"),
        ("yelp --set diners=2.5", "diners must be a whole number"),
        ("yelp --set horizon=-1", "horizon must be at least 1"),
        ("yelp --set riders=51", "more riders (51) than diners (50)"),
        ("yelp --set ratings=gone.csv", "gone.csv: No such file"),
        ("yelp --set rider=RidgeGredy", "Did you mean 'RidgeGreedy'"),
        ("yelp --set rider=UCB(alpa=2)", "Did you mean 'alpha'"),
        ("yelp --set rider=UCBMeanGreedy", "gamma"),
        ("yelp --set rider=open('x')", "Unknown policy 'open'"),
        ("yelp --reps 1000000000", "GB of memory"),
        ("yelp --engine fast", "Choose from: auto, events, compiled"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(command, tmp_path, args, cause):
    code, text = command("run", *args.split())
    assert code == 1
    assert cause in text
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["", "run", "sweep", "rerun", "game"])
def test_help(command, name):
    code, text = command(*name.split(), "--help")
    assert (code, "Usage" in text) == (0, True)
    assert "Missing" in command(*name.split())[1] or not name
