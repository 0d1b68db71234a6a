"""The fast engine: the same policies through numba, a window of rounds to each SimPy event."""

from collections import defaultdict
from collections.abc import Generator, Iterable
from typing import Any

import numpy as np
import simpy

from freeriding import checks
from freeriding.engines import kernels, linker
from freeriding.errors import CannotCompile, FreeridingError
from freeriding.ledger import PULL, Job, Ledger, Tick
from freeriding.network import ACTIONS, REWARDS
from freeriding.town import Town

SPAN = 256  # rounds that an upstream agent runs ahead, at the most
LOG_ENTRIES = 2**20  # …and fewer in a large town, so that the log stays small
LEVELS = 8  # how far down the graph agents run ahead; the rest keep in step
WINDOW_WORK = 2**23  # pulls and deliveries in one event, so that Ctrl-C is heard soon


class Program:
    """A town compiled and packed, ready to play any of its replications."""

    def __init__(self, town: Town) -> None:
        self.size = len(town.names)
        self.agents = np.zeros(self.size, kernels.AGENT)
        self.agents["first"], self.agents["last"], self.links = _links(town)
        sizes = {len(town.arm_names), town.features} - {0}
        kernel = self._link_policies(town, sizes)
        self._link_arms(town, sizes)

        level = _levels(self.size, self.agents, self.links)
        groups = _group(zip(level.tolist(), kernel.tolist(), strict=True))
        self.groups = [(address, groups[depth, address]) for depth, address in sorted(groups)]
        self.upstream = sum(depth < LEVELS for depth, _ in groups)
        self.span = min(SPAN, max(1, LOG_ENTRIES // self.size)) if self.upstream else 1
        self.ring = 1 << int(self.span + self.links["lag"].max(initial=0) - 1).bit_length()
        self.bytes = self.state.nbytes + self.size * self.ring * PULL.itemsize
        checks.fits_in_memory("One replication", self.bytes, "Use fewer agents or less delay.")

    def _link_policies(self, town: Town, sizes: set[int]) -> np.ndarray:
        """Pack every agent's starting state, and return the address of each one's kernel."""
        kernel, blocks, used = np.zeros(self.size, np.int64), [], 0
        for members in _group(type(agent.policy) for agent in town.agents).values():
            # Starting one of them twice reveals state that is random, or shared with a module.
            linked = linker.link_policies([town.start(i) for i in (*members, members[0])], sizes)
            first, *_, again = np.split(linked.words, linked.starts[[1, -2]])
            if not np.array_equal(first, again):
                raise CannotCompile(
                    f"{town.whose(members[0])} cannot be compiled: its start gives another state "
                    "each time. Draw a random prior in choose, and use np.zeros for np.empty."
                )
            kernel[members] = linked.address
            self.agents["policy"][members] = 8 * (used + linked.starts[:-2])
            blocks.append(linked.words[: linked.starts[-2]])
            used += len(blocks[-1])
        self.state = np.concatenate(blocks)
        return kernel

    def _link_arms(self, town: Town, sizes: set[int]) -> None:
        self.contexts = []  # kept, since `agents` holds only their addresses
        for members in _group(agent.context is None for agent in town.agents).values():
            contexts = [town.agents[i].context for i in members]
            self.arms, held = linker.link_arms(town.arms, contexts, sizes)
            self.agents["draw"][members] = held.address
            self.agents["context"][members] = held.words.ctypes.data + 8 * held.starts[:-1]
            self.contexts.append(held)

    def play(self, job: Job, reps: range, tick: Tick) -> Ledger:
        """Run some replications side by side."""
        town, ledger, copies = job.town, Ledger(job, reps), np.arange(len(reps))[:, None]
        state = np.tile(self.state, (len(reps), 1))
        agents = np.tile(self.agents, (len(reps), 1))
        agents["policy"] += state.ctypes.data + copies * self.state.nbytes
        rows = [(copies * self.size + members).ravel() for _, members in self.groups]
        ends = np.cumsum([0, *map(len, rows)])
        groups = np.array(
            [(address, *ends[g : g + 2]) for g, (address, _) in enumerate(self.groups)],
            kernels.GROUP,
        )
        accounts = {
            name: (array := getattr(ledger, name)).reshape(agents.size, *array.shape[2:])
            for name in ("keys", "counts", "earned", "luck", "trace")
        }
        world = kernels.World(
            agents=agents.ravel(),
            links=self.links,
            order=np.concatenate(rows),
            log=np.zeros((agents.size, self.ring), PULL),
            place=np.zeros(2, np.int64),
            arms=self.arms.words.ctypes.data,
            **accounts,
        )
        window = max(1, WINDOW_WORK // (len(reps) * (self.size + len(self.links))))

        def clock(env: simpy.Environment) -> Generator[simpy.Event, None, None]:
            for checkpoint in job.checkpoints:
                while (start := int(env.now)) < checkpoint:
                    end = min(start + window, checkpoint)
                    yield env.timeout(end - start)
                    try:
                        kernels.play(world, groups, self.upstream, start + 1, end, self.span)
                    except Exception as error:
                        raise _failure(town, world, error) from error
                    tick(len(reps) * (end - start) / town.horizon)
                ledger.record(town)

        env = simpy.Environment()
        env.run(env.process(clock(env)))
        return ledger


def _failure(town: Town, world: kernels.World, error: Exception) -> FreeridingError:
    row, arm = world.place.tolist()
    i, t = row % len(town.names), int(world.counts[row].sum()) + 1
    if isinstance(error, kernels.BadArm):
        return town.bad_arm(i, t, arm)
    return CannotCompile(
        f"Compiled, {town.whose(i)} or its arms failed in round {t}: "
        f"{type(error).__name__}: {error}."
    )


def _group(labels: Iterable[Any]) -> dict[Any, list[int]]:
    members = defaultdict(list)
    for i, label in enumerate(labels):
        members[label].append(i)
    return members


def _links(town: Town) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each agent's links begin and end, and the links in the order of their deliveries."""
    edges = town.links
    links = np.empty(len(edges), kernels.LINK)
    links["offset"] = edges["observed"] - edges["observer"]
    links["source"] = np.arange(len(edges)) - town.first[edges["observer"]]
    links["sees"] = edges["sees"]
    links["lag"] = np.minimum(edges["delay"], town.horizon).astype(np.int64) + 1
    delivers = (edges["sees"] & (ACTIONS | REWARDS) != 0) & (links["lag"] < town.horizon)
    links, observers = links[delivers], edges["observer"][delivers]
    bounds = np.searchsorted(observers, np.arange(len(town.names) + 1))
    return bounds[:-1], bounds[1:], links[np.lexsort((-links["lag"], observers))]


def _levels(size: int, agents: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Each agent's longest chain of observation, up to LEVELS, which any cycle reaches."""
    observers = np.repeat(np.arange(size), agents["last"] - agents["first"])
    observed = observers + links["offset"]
    level = np.zeros(size, np.int64)
    for depth in range(LEVELS):
        level[observers[level[observed] >= depth]] = depth + 1
    return level
