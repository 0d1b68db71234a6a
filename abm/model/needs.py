"""What each policy needs to see, and so which edges make neighbours."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from freeriding.errors import FreeridingError, unknown
from freeriding.model import network
from freeriding.model.boards import Routes
from freeriding.model.policy import Policy, may_pool


def needed_by(policy: Policy) -> frozenset[str]:
    """Its needs as a set of words, however it spells them."""
    return network.words(network.bits(policy.needs, "needs"))


def traits(policy: Policy) -> tuple[int, bool]:
    """What a policy needs, and whether it pools."""
    needs = network.bits(policy.needs, "needs")
    pools = bool(policy.pools) and may_pool(type(policy)) and not only_reads_messages(needs)
    if pools and needs and (not needs & network.ACTIONS or policy.named_neighbours()):
        raise FreeridingError(
            f"{type(policy).__name__} pools, so it must need actions, and can name no neighbour."
        )
    return needs, pools


def only_reads_messages(needs: Any) -> Any:
    """Such a policy gets no neighbour's pulls, which it would count a second time."""
    return needs & (network.PULLS | network.MESSAGES) == network.MESSAGES


def takes_pulls(policy: Policy) -> bool:
    """Whether an engine would hand it its neighbours' pulls."""
    needs = network.bits(policy.needs, "needs")
    return bool(needs) and not only_reads_messages(needs)


def whose(name: Hashable, policy: Policy) -> str:
    return f"{name}'s policy {type(policy).__name__}"


def usable(routes: Routes, names: Any, policies: Sequence[Policy], needs: np.ndarray) -> np.ndarray:
    """The routes that meet their observers' needs. Refuses a policy that has only others.

    Each then shows what its observer is handed: messages go only to those that need them.
    """
    edges, count = routes.edges, len(names)
    needed = needs[edges["observer"]]
    meets = (needed != 0) & (edges["sees"] & needed == needed)
    lacking = (needed != 0) & (edges["sees"] != 0) & ~meets
    served = np.bincount(edges["observer"][meets], minlength=count) > 0
    refused = lacking & ~served[edges["observer"]]

    first = np.searchsorted(edges["observer"], np.arange(count + 1))
    for i, policy in enumerate(policies):
        if named := policy.named_neighbours():
            out = {names[edges["observed"][e]]: e for e in range(first[i], first[i + 1])}
            for name in named:
                if name not in out:
                    raise FreeridingError(
                        f"{whose(names[i], policy)} names an agent that {names[i]} has no edge "
                        f"to. {unknown('neighbour', name, out)}"
                    )
                refused[out[name]] |= lacking[out[name]]

    if refused.any():
        i, observed, shown, *_ = edges[refused.argmax()].tolist()
        if observed >= count:
            observed = next(m for m in routes.channels[observed - count] if m != i)
        missing = network.phrase(int(needs[i]) & ~shown)
        raise FreeridingError(
            f"{whose(names[i], policies[i])} needs {missing}, but the edge {names[i]} → "
            f"{names[observed]} shows only {network.phrase(shown)}. Add that to its sees, or use "
            "a policy that needs less."
        )
    links, needed = edges.compress(meets), needed[meets]
    links["sees"] &= (needed | ~network.MESSAGES) & ~(network.PULLS * only_reads_messages(needed))
    return links
