"""The fast engine: the same policies through numba, a window of rounds to each SimPy event."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterable
from typing import Any

import numpy as np
import simpy

from freeriding import checks
from freeriding.engines.compiled import arrivals, kernels, linker, pulls, rounds
from freeriding.engines.ledger import Job, Ledger, Tick
from freeriding.errors import CannotCompile, FreeridingError
from freeriding.model.keys import COINS, streams
from freeriding.model.town import Town, objects

# Ctrl-C is heard only between events, so each plays as many pulls and deliveries as fit this time.
WINDOW_SECONDS = 0.1
FIRST_WINDOW, MOST_WINDOW = 2**14, 2**23
BATCH_PULLS = 2**20  # With this many pulls, a batch's set-up in Python hardly counts.
BATCH_BYTES = 2**26
MANY_ARMS = 128  # With this many, agents side by side only crowd the processor's caches.


class Program:
    """A town compiled and packed, ready to play any of its replications."""

    def __init__(self, town: Town) -> None:
        self.agents = np.zeros(len(town.names), kernels.AGENT)
        self.agents["share"] = town.shares
        self.cohorts = np.zeros(len(town.names), pulls.COHORT)
        for name in "pools", "needs", "joins", "leaves":
            self.cohorts[name] = getattr(town, name)
        clock: Any = rounds if town.in_rounds else arrivals
        sizes = {len(town.arm_names), town.features} - {0}
        self._link_policies(town, sizes)
        self._link_arms(town, sizes)
        self.schedule = clock.Schedule(town, self.cohorts)
        self.window: float = FIRST_WINDOW
        self.advance = linker.link_clock(clock.play)
        wanted = max(self.schedule.fill, BATCH_PULLS // max(1, town.expected_pulls.sum()))
        self._wanted = int(wanted) // (1 + len(town.arm_names) // MANY_ARMS)

    @property
    def bytes(self) -> int:
        return self.state.nbytes + self.schedule.bytes

    @property
    def copies(self) -> int:
        """How many replications to play side by side, at the most."""
        return max(1, min(self._wanted, BATCH_BYTES // self.bytes))

    def _link_policies(self, town: Town, sizes: set[int]) -> None:
        blocks: list[np.ndarray] = []
        used, logged = 0, rounds.logged_type(town) if town.in_rounds else None
        kinds = zip(map(type, town.policies), town.pools.tolist(), strict=True)
        for (_, pools), members in _group(kinds).items():
            policies, places = town.start_few(members)
            # Starting one of them again reveals state that is random, or shared with a module.
            policies += town.start_few(members[:1])[0]
            linked = linker.link_policies(policies, sizes, logged, pools)
            states = np.split(linked.words, linked.starts[1:-1])
            if not np.array_equal(states[0], states[-1]):
                raise CannotCompile(
                    f"{town.whose(members[0])} cannot be compiled: its start gives another state "
                    "each time. Draw a random prior in choose, and use np.zeros for np.empty."
                )
            blocks += [states[place] for place in places]
            ends = used + np.cumsum([0, *np.diff(linked.starts)[places]])
            self.cohorts["call_policy"][members] = linked.address
            self.agents["policy"][members], used = 8 * ends[:-1], ends[-1]
        self.state = np.concatenate(blocks)

    def _link_arms(self, town: Town, sizes: set[int]) -> None:
        # These must stay alive, since the engine holds only their addresses.
        self.linked: list[linker.Linked] = []
        each = town.each_arms if town.each_arms is not None else objects([town.arms])
        arms, which = _distinct(each, each)
        for members in _group(context is None for context in town.contexts).values():
            # Agents with equal contexts have the very same payoffs, and can share one copy.
            contexts, places = _distinct(town.contexts[members], town.payoffs[members])
            drawn, held = linker.link_arms(arms, contexts, sizes)
            self.cohorts["draw"][members] = drawn.address
            self.cohorts["arms"][members] = _addresses(drawn)[which[members] if arms[1:] else 0]
            self.agents["context"][members] = _addresses(held)[places]
            self.linked += drawn, held

    def play(self, job: Job, reps: range, tick: Tick) -> list[Ledger]:
        """Run some replications: side by side, unless the log turns out to need too much room."""
        ledgers = []
        while reps:
            ring, batch = self.schedule.ring, reps[: self.copies]
            advice = "Use fewer agents, or shorter delays and waits before joining."
            checks.fits_in_memory("The log of pulls", len(batch) * self.bytes, advice)
            try:
                ledgers.append(self._play(job, batch, tick))
                reps = reps[len(batch) :]
            except arrivals.RingTooSmall:
                self.schedule.ring = max(self.schedule.ring, 4 * ring)
        return ledgers

    def _play(self, job: Job, reps: range, tick: Tick) -> Ledger:
        town, ledger = job.town, Ledger(job, reps)
        state = np.tile(self.state, (len(reps), 1))
        agents = np.tile(self.agents, (len(reps), 1))
        agents["policy"] += state.ctypes.data + np.arange(len(reps))[:, None] * self.state.nbytes
        agents["key"], agents["row"] = ledger.keys, np.arange(agents.size).reshape(agents.shape)
        agents["coins"] = streams(ledger.keys, COINS)
        arrays = {
            name: (array := getattr(ledger, name)).reshape(agents.size, *array.shape[2:])
            for name in ("counts", "earned", "hindsight", "trace")
        }
        sums = np.zeros(kernels.SLOTS * len(town.arm_names), pulls.SUM)
        sums["slot"], sums["arm"] = np.divmod(np.arange(len(sums)), len(town.arm_names))
        accounts = pulls.Accounts(
            workspace=np.zeros(1, kernels.WORKSPACE)[0],
            sums=sums,
            touched=np.zeros(len(sums) // 64 + 1, np.uint64),
            **arrays,
        )
        world = self.schedule.begin(accounts, agents)
        work = len(reps) * (len(self.agents) + len(town.links)) * max(1, town.rates.max())

        def clock(env: simpy.Environment) -> Generator[simpy.Event, None, None]:
            for checkpoint in job.checkpoints:
                while (start := int(env.now)) < checkpoint:
                    end = min(start + max(1, int(self.window / work)), checkpoint)
                    yield env.timeout(end - start)
                    began = time.perf_counter()
                    try:
                        self.advance(world, start, end)
                    except arrivals.RingTooSmall:
                        tick(-len(reps) * start / town.horizon)
                        raise
                    except Exception as error:
                        raise _failure(town, accounts, error) from error
                    pace = (end - start) * work / max(time.perf_counter() - began, 1e-6)
                    self.window = min(pace * WINDOW_SECONDS, MOST_WINDOW)
                    tick(len(reps) * (end - start) / town.horizon)
                ledger.record(town)

        env = simpy.Environment()
        env.run(env.process(clock(env)))
        return ledger


def _failure(town: Town, accounts: pulls.Accounts, error: Exception) -> FreeridingError:
    workspace = accounts.workspace
    row, t, arm = workspace["row"], float(workspace["t"]), workspace["refused"]
    i, t = int(row) % len(town.names), int(t) if town.in_rounds else t
    if isinstance(error, pulls.BadArm):
        return town.bad_arm(i, t, int(arm))
    if isinstance(error, pulls.Inexact):
        return CannotCompile(
            f"Compiled, the rewards that {town.whose(i)} pools in round {t} cannot be summed to "
            "the last bit: their sizes are too far apart."
        )
    return CannotCompile(
        f"Compiled, {town.whose(i)} or its arms failed in round {t}: "
        f"{type(error).__name__}: {error}."
    )


def _distinct(items: np.ndarray, keys: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """One item for each object among the keys, and which of them each key has."""
    _, first, places = np.unique(list(map(id, keys)), return_index=True, return_inverse=True)
    return items[first].tolist(), places


def _addresses(linked: linker.Linked) -> np.ndarray:
    return linked.words.ctypes.data + 8 * linked.starts


def _group(labels: Iterable[Any]) -> dict[Any, list[int]]:
    members = defaultdict(list)
    for i, label in enumerate(labels):
        members[label].append(i)
    return members
