from collections.abc import Sequence
from typing import Any, Literal, Unpack

import networkx as nx
import numpy as np

import freeriding as fr

Algorithm = Literal["coop-ucb", "gosine", "message-passing"]
MEANS = tuple(round(0.9 - 0.04 * arm, 2) for arm in range(20))
# The first two only hold a cooperator's place, until the graph and the riders are known.
POLICIES = {
    "coop-ucb": fr.CoopUCB(1, 0),
    "gosine": fr.GosInE(1),
    "message-passing": fr.UCB(alpha=2.1, listen=True),  # Its paper's 8.4σ², at σ = ½
}


@fr.named
def cooperation(
    *,
    algorithm: Algorithm = "coop-ucb",
    aware: bool = False,
    hops: int = 2,
    agents: int | None = None,
    rider: fr.Policy | None = None,
    means: Sequence[float] = MEANS,
    horizon: int = 5000,
    instance: int = 0,
    **town: Unpack[fr.TownOptions],
) -> fr.Scenario:
    """A group that explores together, some of whom only listen: what do they cost the others?

    By default ten agents stand in a ring, and two of them ride. Riders see their neighbours' pulls,
    and send and publish nothing. Compare with riders=0, over instances.

    algorithm: coop-ucb averages estimates with its neighbours; gosine shares out the arms, and
        gossips about the best; message-passing pools the pulls that others pass on.
    aware: whether the group knows who rides. If not, coop-ucb counts the riders among its
        members, and gosine leaves some arms to them.
    hops: how far a pull is passed on, in message-passing.
    agents: the size of a named shape, by default 10.
    rider: by default Greedy(listen=True), where its edges allow.
    means: the Bernoulli arms' means. Each instance shuffles them, since gosine goes by their order.
    horizon: the number of rounds.
    instance: which order of the arms, random graph and random riders.
    """
    if town.get("graph") is None:
        town["graph"] = "ring"
    shuffler = np.random.default_rng([fr.checks.whole("instance", instance), 1])
    order = shuffler.permutation(len(fr.checks.array("means", means))).tolist()
    story = fr.Story(
        fr.Bernoulli([means[arm] for arm in order], names=order),
        explorer=(policy := POLICIES[algorithm]),
        share=0,
        size=10,
        unit="successes",
    )
    plain = fr.compose(
        story, agents=agents, rider=rider, horizon=horizon, instance=instance, **town
    )
    cast, graph, notes, idle = dict(plain.agents), plain.graph, list(plain.notes), []
    members = [name for name, agent in cast.items() if repr(agent.policy) == repr(policy)]
    group = (members if aware else None) or sorted(cast, key=str)

    if algorithm == "message-passing":
        graph = fr.relayed(graph, hops, silent=[n for n, a in cast.items() if not a.share])
        notes.append(
            f"Pulls travel up to {hops} hops, by edges of their own. A question that silences an "
            "agent, or makes it ride, does not stop it passing pulls on, and advice adds or cuts "
            "only one such edge at a time."
        )
        idle += ["aware"] * aware
    elif algorithm == "gosine":
        policy = fr.GosInE(group)
    else:
        links = _message_links(graph)
        policy = fr.CoopUCB(len(group), max(count for _, count in links.out_degree))
        if any(delay >= 1 or u not in links[v] for u, v, delay in links.edges(data="delay")):
            notes.append(
                "Some links are delayed or one-way, so coop-UCB miscounts the group's pulls."
            )
    idle += ["hops"] * (hops != 2 and algorithm != "message-passing")
    cast |= {name: cast[name].replace(policy=policy, role=cast[name].role) for name in members}
    return plain.replace(agents=cast, graph=graph, notes=notes).with_warnings(
        *plain.warnings, *(f"{name} has no effect with algorithm={algorithm}." for name in idle)
    )


def _message_links(graph: Any) -> nx.DiGraph:
    """Who can get whose messages, with boards seen through."""
    marked = graph.copy()
    for edge in marked.edges.values():
        edge["sees"] = "all" if "messages" in fr.shows(edge) else ()
    return fr.relayed(marked, 1)
