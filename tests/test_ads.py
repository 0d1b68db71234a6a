import io
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import assert_agrees, on_both_engines, refused, regret, shared

import freeriding as fr
from freeriding import analysis, scenarios

# Rates are exactly (1, 2) × (1, 3) per thousand, and one cell is empty.
CLEAN = """\
interest,age,gender,impressions,clicks
007,young,F,4000,4
007,old,F,2000,6
cars,young,F,500000,1000
cars,young,F,1000,2
"""
RATES = {"cars": [6, 2], "007": [3, 1]}
GOOGLE = """\
Keyword report
"1 May - 31 May"
Status\tKeyword\tAge\tImpr.\tClicks
Enabled\t007\tyoung\t"4,000"\t4
Enabled\t007\told\t"2,000"\t6
Enabled\tcars\tyoung\t"501,000"\t"1,002"
Paused\tboats\tyoung\t --\t --
 --\tTotal: Search\t --\t"507,000"\t"1,012"
Total: Account\t --\t --\t"507,000"\t"1,012"
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r").upper().replace("CARS", "cars").encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace("000;", ".000;").encode(),
        CLEAN.replace(",", ";").replace("000;", "\u00a0000;").encode("cp1252"),
        f"{CLEAN}Total,,,507000,1012\n".encode(),
        CLEAN.replace("cars,young,F,1000", "007,Total,F,6000,10\ncars,young,F,1000").encode(),
        f"{CLEAN}Total of 4 results,x,x,507000,1012\n".encode(),
        f"{CLEAN}007 Total,x,x,6000,10\ncars,All,F,501000,1002\n".encode(),
        CLEAN.replace("1000\ncars,young,F,1000,2", "1002\ncars,young,F,1000,").encode(),
        GOOGLE.encode("utf-16"),
    ],
)
def test_a_report_as_platforms_export_it(saved, tmp_path):
    (file := tmp_path / "a.csv").write_bytes(saved)
    arms = scenarios.ads(report=file).arms
    assert list(arms.names) == list(RATES)
    assert arms.per_thousand == pytest.approx(np.array(list(RATES.values())))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("4000,4", "3,2004"), "line 2: .*niche '007' has 2,010 clicks on 2,003"),
        (CLEAN.replace("2000,6", "0,6"), "line 3: .*segment 'old / F' has 6 clicks on 0"),
        (CLEAN.replace("4000,4", "4000,-4"), "line 2: a count cannot be negative"),
        (CLEAN.replace("2000,6", "2000,6.5"), "line 3, column clicks: '6.5' is not a whole number"),
        (f"{CLEAN}Gesamt,x,x,507000,1012\n", "line 6: it sums all other rows"),
        (f"{CLEAN}Total (all),x,x,607000,1500\n", "line 6: it sums all other rows, or more"),
        (f"{CLEAN}interest,age,gender,clicks,impressions\n", "line 6: .*another order"),
        (CLEAN.replace("gender", "keyword"), "Set niche.*interest, keyword"),
        (CLEAN.replace("007,young", "007,old"), "share no segment"),
    ],
)
def test_a_bad_report_is_refused(text, cause, tmp_path):
    (file := tmp_path / "a.csv").write_text(text)
    with refused(cause):
        scenarios.ads(report=file)


def test_ad_groups_of_one_name_stay_apart_and_a_campaign_may_be_called_total(tmp_path):
    text = "Campaign,Ad group,Impr.,Clicks\nTotal - Brand,One,2000,2\nHats,One,1000,9\n"
    (file := tmp_path / "a.csv").write_text(text)
    arms = scenarios.ads(report=file).arms
    assert arms.names == ("Total - Brand / One", "Hats / One")
    assert arms.per_thousand.ravel() == pytest.approx([1, 9])


def test_the_fit_reproduces_the_real_reports_totals():
    file = shared("ads/KAG_conversion_data.csv")
    arms = scenarios.ads(report=file, niches=40, segment="age+gender").arms
    cells = pd.read_csv(file, dtype={"interest": str}).groupby(["interest", "age", "gender"]).sum()
    shown, clicks = (
        cells[name]
        .unstack(["age", "gender"], fill_value=0)
        .sort_index(axis=1)
        .loc[list(arms.names)]
        for name in ("Impressions", "Clicks")
    )
    fitted = shown * arms.per_thousand / 1000
    for axis in 0, 1:
        assert fitted.sum(axis=axis).tolist() == pytest.approx(clicks.sum(axis=axis).tolist())


def test_the_real_report_matches_a_prototype():
    file = shared("ads/KAG_conversion_data.csv")
    towns = [scenarios.ads(report=file, tier="placements", instance=i) for i in range(20)]
    results = [fr.run(town, reps=3, seed=i) for i, town in enumerate(towns)]
    assert set(results[0].agents.best_arm) == {"28"}
    for role, clicks in ("explorer", 625), ("rider", 91):
        assert_agrees([250 * regret(r, 365, role=role).mean() for r in results], clicks, 0.5)


def test_audiences_matter_in_the_synthetic_market():
    result = on_both_engines(scenarios.ads(horizon=30, tier="audiences", delay=3))
    assert result.agents.best_arm.nunique() > 1


def test_a_tier_is_worth_the_clicks_that_its_best_policy_saves():
    options = {"rivals": 5, "horizon": 100}  # The usual niches share the other tests' kernels.
    table = analysis.subscription_values(scenarios.ads(**options), reps=50).set_index("tier")
    lost = {
        tier: 250
        * regret(
            fr.run(scenarios.ads(tier=tier, subscriber=policy, **options), reps=50, warn=False),
            100,
            role="rider",
        )
        for tier, policy in table.policy.items()
    }
    for tier, row in table.iterrows():
        saved = lost["none"] - lost[tier]
        assert [row.worth, row.worth_se] == pytest.approx([saved.mean(), saved.sem()])


def test_no_tier_is_credited_with_what_a_tuned_lone_learner_gets_anyway():
    town = scenarios.ads(report=shared("ads/KAG_conversion_data.csv"), rivals=2)
    lost = analysis.subscription_values(town, reps=100).clicks_lost[0]
    tuned = town.agents["subscriber"].replace(policy=fr.UCB(alpha=town.arms.noise**2 / 2))
    paid = (
        250 * fr.run(town.replace(agents={"me": tuned}, graph=None), checkpoints=[]).regret.regret
    )
    assert lost < paid.mean() + 4 * 2**0.5 * paid.sem()


def test_value_says_what_it_overrules(command):
    settings = "tier=none subscriber=UCB rivals=2 niches=3 horizon=5".split()  # noqa: SIM905
    with pytest.warns(fr.ScenarioWarning) as said:
        analysis.subscription_values(scenarios.ads(**dict(s.split("=") for s in settings)), reps=2)
    assert [str(warning.message).split()[0] for warning in said] == ["tier", "subscriber"]
    _, text = command("value", "ads", "--reps", 2, *(f"--set={s}" for s in settings[2:]))
    assert "whatever tier and subscriber are set to" in text
    assert "multiply" not in text


def test_a_sweep_says_when_a_parameter_changes_a_policy_too():
    def notes(**grid):
        fixed = {"rivals": 2, "horizon": 40}
        return " ".join(analysis.sweep(scenarios.ads, grid, fixed=fixed, reps=1).notes)

    said = notes(tier=["placements", "rates"], delay=[0, 1])
    assert "rider's policy changes with tier" in said
    assert "CountGreedy() for placements; Greedy(listen=True) for rates" in said
    assert said.count("changes with") == 1
    assert "changes with" not in notes(rival=["UCB", "Greedy"])


MICROSOFT = """\
"Report Name: Words"
"Report Time: 5/1/2025,5/31/2025"
"Time Zone: (GMT-08:00) Pacific Time (US & Canada); Tijuana"
"Last Completed Available Day: 6/1/2025"
"Potential Incomplete Data: false"
"Rows: 2"

"CampaignName","Keyword","Impressions","Clicks"
"c","hats","2000","2"
"c","caps","1000","9"

"@2025 Microsoft Corporation. All rights reserved. "
"""
EXPORTS = {
    "microsoft": MICROSOFT,
    "microsoft, saved again": MICROSOFT.replace('"\n', '",,,\n').replace('"Clicks",,,', "Clicks"),
    "microsoft's grid": "Status,Keyword,Clicks,Impr.\nOn,hats,2,2000\nOn,caps,9,1000\n"
    "Search total,-,11,3000\nOverall total,-,11,3000\n",
    "google, with a late click": "Search term,Ad group,Clicks,Impr.\nall hats,hats,0,2000\n"
    "red hat,hats,2,0\ncap,caps,9,1000\nTotal: Account,,11,3000\n",
    "google's interactions": "Campaign,Interactions,Impr.\nhats,2,2000\ncaps,9,1000\n",
    "meta": "Ad name,Impressions,Clicks (all),Link clicks\nResults from 2 ads,3000,70,11\n"
    "hats,2000,40,2\ncaps,1000,30,9\n",
    "meta, pivoted": "Campaign,Day,Impressions,Link clicks\nhats,All,2000,2\nhats,1 May,900,1\n"
    "hats,2 May,1100,1\ncaps,All,1000,9\ncaps,1 May,1000,9\n",
    "totals by kind": "Campaign,Impr.,Clicks\nhats,2000,2\ncaps,1000,9\nTotal - Search,2500,4\n"
    "Total - all campaigns,3000,11\nGesamt: Konto,9000,50\n",
    "a column of dashes": "Campaign,Network,Impr.,Clicks\nhats,--,2000,2\ncaps,--,1000,9\n"
    "All campaigns,--,3000,11\n",
    "subtotals in words": "Campaign,Keyword,Impr.,Clicks\nc,hats,2000,2\nc,All keywords,2000,2\n"
    "d,caps,1000,9\nd,All keywords,1000,9\n",
    "after R": "Campaign,Impr.,Clicks\nNA,3000,11\nhats,2000,2\ncaps,1000,9\n",
    "joined": "Campaign,Impr.,Clicks\nhats,2000,2\n\ufeffCampaign,Impr.,Clicks\ncaps,1000,9\n",
    "amazon": "Targeting,Customer Search Term,Impressions,Clicks\nhats,a,2000,2\ncaps,b,1000,9\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_platforms_export_needs_no_parameter(name, tmp_path):
    (file := tmp_path / "a.csv").write_text(EXPORTS[name], "utf-8")
    town = scenarios.ads(report=file)
    assert town.arms.names == ("hats", "caps")
    assert town.arms.per_thousand.ravel() == pytest.approx([1, 9])
    assert re.match(r"Read 3,000 impressions \S+ and 11 clicks", town.notes[0])


def test_a_segment_in_two_cases_is_one_and_a_niche_is_reported(tmp_path):
    (file := tmp_path / "a.csv").write_text(CLEAN.replace("007,young,F", "007,Young,f"))
    assert scenarios.ads(report=file).arms.per_thousand.tolist() == [
        pytest.approx(rates) for rates in RATES.values()
    ]
    file.write_text(CLEAN.replace("cars,young,F,1000", "Cars,young,F,1000"))
    assert "kept apart: 'Cars' and 'cars'" in scenarios.ads(report=file).notes[0]


def test_bad_rows_can_be_left_out_and_counted(tmp_path):
    bad = "cars,old,F,< 10,0\ncars,old,F,5,-1\nvans,old,F,1,2\n"
    (file := tmp_path / "a.csv").write_text(CLEAN + bad)
    town = scenarios.ads(report=file, skip_bad_rows=True)
    assert town.arms.per_thousand == pytest.approx(np.array(list(RATES.values())))
    assert "3 that are bad" in town.notes[0]


def test_a_workbooks_merged_labels_belong_to_each_row_and_its_other_sheets_are_named(tmp_path):
    rows = pd.read_csv(io.StringIO(CLEAN), dtype={"interest": str})
    with pd.ExcelWriter(file := tmp_path / "a.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="About")
        rows.groupby(["gender", "interest", "age"]).sum().to_excel(book, sheet_name="Data")
    town = scenarios.ads(report=file)
    assert town.arms.per_thousand == pytest.approx(np.array(list(RATES.values())))
    assert "sheet Data, the fullest; not About" in town.notes[0]


def test_a_keyword_with_all_in_it_is_no_total(tmp_path):
    text = "Campaign,Keyword,Impr.,Clicks\nC,all boots,100,1\nC,red boots,100,1\n"
    (file := tmp_path / "a.csv").write_text(text)
    assert scenarios.ads(report=file).arms.names == ("all boots", "red boots")


@pytest.mark.parametrize("label", ["All", "All ages"])
@pytest.mark.parametrize("devices", [("All", "All"), ("All", "Phone")])
def test_a_subtotal_is_no_segment_whatever_an_unused_column_says(tmp_path, label, devices):
    rows = ["{},{},young,1000,10", "{},{},old,500,4", f"{{}},{{}},{label},1500,14"]
    lines = [row.format(*pair) for pair in zip("AB", devices, strict=True) for row in rows]
    (file := tmp_path / "a.csv").write_text("\n".join(["Campaign,Device,Age,Impr.,Clicks", *lines]))
    town = scenarios.ads(report=file)
    assert town.arms.per_thousand == pytest.approx(np.array([[8, 10], [8, 10]]))
    assert town.notes[0].startswith("Read 3,000 impressions")


def test_riders_who_watch_nobody_dilute_a_tiers_worth_and_do_not_pick_its_policy():
    def value(loners):
        graph = nx.DiGraph([("a", "x"), ("a", "y"), ("a", "z")])
        graph.add_nodes_from(f"loner {i}" for i in range(loners))
        nx.set_node_attributes(
            graph, {n: "explorer" if n in "xyz" else "rider" for n in graph}, "role"
        )
        return analysis.subscription_values(scenarios.ads(graph=graph, horizon=150), reps=20)

    alone, crowd = value(0), value(9)
    assert alone.worth[2:].min() > 0
    assert crowd.policy.tolist() == alone.policy.tolist()
    assert (10 * crowd.worth).tolist() == pytest.approx(alone.worth.tolist())
