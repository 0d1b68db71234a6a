"""Policies that were written with no thought for a compiler compile, and give the same tables."""

import runpy

import networkx as nx
import pytest
import student_policies
from helpers import COINS, on_both_engines, shared

import freeriding as fr


def riding(policy, horizon=260):
    tastes = {"ann": [1, 0.2], "bob": [0.1, 0.9]}
    agents = {name: fr.Agent(fr.UCB(), context=taste) for name, taste in tastes.items()}
    agents["cat"] = fr.Agent(policy, context=[0.6, 0.5])
    graph = nx.DiGraph([("cat", "ann"), ("cat", "bob")])
    return fr.Scenario(COINS, agents, graph, horizon=horizon)


@pytest.mark.parametrize("policy", student_policies.POLICIES, ids=lambda p: type(p).__name__)
def test_a_students_policy_compiles(policy):
    on_both_engines(riding(policy), warn=False)


def test_the_shared_policies_compile():
    found = runpy.run_path(shared("../natural_policies.py"), run_name="natural").values()
    classes = [c for c in found if isinstance(c, type) and issubclass(c, fr.Policy)]
    assert len(classes) == 7
    for policy in classes:
        on_both_engines(riding(policy()))
