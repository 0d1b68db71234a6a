import networkx as nx
import numpy as np

import freeriding as fr

DIRECTIONS = np.array([(0.8, -0.6), (-0.6, 0.8), (0.5**0.5, 0.5**0.5)])


@fr.named
def contextual_riding(
    *, explorer: fr.Policy = fr.UCB(alpha=80), gamma: float = 10, horizon: int = 100_000
) -> fr.Scenario:
    """Theorem 9: a rider whose context is a mix of two explorers' pays a constant.

    Each of the three has its own best arm. The rider plays UCBMeanGreedy. Its regret keeps
    growing behind explorer=UCB(alpha=2), which samples too little.

    explorer: both explorers' policy.
    gamma: the rider's γ; analysis.theorem9_gamma gives the least that will do.
    horizon: the number of rounds.
    """
    vectors = [(v, -v) for v in DIRECTIONS]
    return fr.Scenario(
        arms=fr.LinearDiscrete(vectors, [(0.95, 0.05)] * 3, reward_range=(-1, 1)),
        agents={
            "explorer1": fr.Agent(explorer, context=(1, 0)),
            "explorer2": fr.Agent(explorer, context=(0, 1)),
            "rider": fr.Agent(fr.UCBMeanGreedy(gamma, alpha=2), context=(0.5, 0.5)),
        },
        graph=nx.DiGraph([("rider", "explorer1"), ("rider", "explorer2")]),
        horizon=horizon,
    )
