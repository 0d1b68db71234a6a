import networkx as nx
import numpy as np

import freeriding as fr

EXPLORERS, ARMS, FEATURES = 50, 30, 10


@fr.named
def figure2(*, horizon: int = 10_000, instance: int = 9675) -> fr.Scenario:
    """The paper's Figure 2: a rider whose context is a mix of fifty explorers' contexts.

    Thirty arms draw ten features each, with covariance 0.1·I. The explorers play 10-UCB. The
    rider knows its mix, and pulls the arm that is best by the same mix of their sample means.

    horizon: the number of rounds.
    instance: which random contexts and arms. The default has the paper's gap, 0.1839.
    """
    rng = np.random.default_rng(fr.checks.whole("instance", instance))
    contexts = _unit_rows(rng.uniform(-1, 1, (EXPLORERS, FEATURES)))
    means = _unit_rows(rng.uniform(-1, 1, (ARMS, FEATURES)))
    mix = rng.uniform(-1, 1, EXPLORERS)
    mix /= np.linalg.norm(mix @ contexts)

    explorers = {
        f"explorer{p}": fr.Agent(fr.UCB(alpha=10), context=context)
        for p, context in enumerate(contexts, start=1)
    }
    policy = fr.LinearGreedy(coefficients=dict(zip(explorers, mix, strict=True)))
    return fr.Scenario(
        arms=fr.LinearGaussian(means, sd=0.1**0.5),
        agents=explorers | {"rider": fr.Agent(policy, context=mix @ contexts)},
        graph=nx.DiGraph(("rider", name) for name in explorers),
        horizon=horizon,
    )


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
