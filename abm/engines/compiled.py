"""The fast engine: the same policies through numba, a window of rounds to each SimPy event."""

from collections import defaultdict
from collections.abc import Generator, Iterable
from typing import Any

import numpy as np
import simpy

from freeriding import checks
from freeriding.engines import arrivals, linker, pulls, rounds
from freeriding.errors import CannotCompile, FreeridingError
from freeriding.ledger import Job, Ledger, Tick
from freeriding.town import Town

WINDOW_WORK = 2**23  # pulls and deliveries in one event, so that Ctrl-C is heard soon


class Program:
    """A town compiled and packed, ready to play any of its replications."""

    def __init__(self, town: Town) -> None:
        self.size = len(town.names)
        self.agents = np.zeros(self.size, pulls.AGENT)
        for name in "needs", "joins", "leaves":
            self.agents[name] = getattr(town, name)
        self.agents["share"] = [agent.share for agent in town.agents]
        clock: Any = rounds if town.in_rounds else arrivals
        sizes = {len(town.arm_names), town.features} - {0}
        self._link_policies(town, sizes, clock)
        self._link_arms(town, sizes)
        self.schedule = clock.Schedule(town, self.agents["kernel"])

    @property
    def bytes(self) -> int:
        return self.state.nbytes + self.schedule.bytes

    def _link_policies(self, town: Town, sizes: set[int], clock: Any) -> None:
        blocks: list[np.ndarray] = []
        used = 0
        kinds = zip((type(agent.policy) for agent in town.agents), town.pools.tolist(), strict=True)
        for (_, pools), members in _group(kinds).items():
            policies, places = town.start_few(members)
            # Starting one of them again reveals state that is random, or shared with a module.
            policies += town.start_few(members[:1])[0]
            linked = linker.link_policies(policies, sizes, clock, pools)
            states = np.split(linked.words, linked.starts[1:-1])
            if not np.array_equal(states[0], states[-1]):
                raise CannotCompile(
                    f"{town.whose(members[0])} cannot be compiled: its start gives another state "
                    "each time. Draw a random prior in choose, and use np.zeros for np.empty."
                )
            blocks += [states[place] for place in places]
            ends = used + np.cumsum([0, *np.diff(linked.starts)[places]])
            self.agents["kernel"][members] = linked.address
            self.agents["policy"][members], used = 8 * ends[:-1], ends[-1]
        self.state = np.concatenate(blocks)

    def _link_arms(self, town: Town, sizes: set[int]) -> None:
        self.contexts = []  # kept, since `agents` holds only their addresses
        for bare, members in _group(agent.context is None for agent in town.agents).items():
            contexts = [None] if bare else [town.agents[i].context for i in members]
            self.arms, held = linker.link_arms(town.arms, contexts, sizes)
            self.agents["draw"][members] = held.address
            self.agents["context"][members] = held.words.ctypes.data + 8 * held.starts[:-1]
            self.contexts.append(held)

    def play(self, job: Job, reps: range, tick: Tick) -> Ledger:
        """Run some replications side by side."""
        while True:
            ring = self.schedule.ring
            advice = "Use fewer agents, or shorter delays and waits before joining."
            checks.fits_in_memory("The log of pulls", len(reps) * self.bytes, advice)
            try:
                return self._play(job, reps, tick)
            except arrivals.RingTooSmall:
                self.schedule.ring = max(self.schedule.ring, 4 * ring)

    def _play(self, job: Job, reps: range, tick: Tick) -> Ledger:
        town, ledger = job.town, Ledger(job, reps)
        state = np.tile(self.state, (len(reps), 1))
        agents = np.tile(self.agents, (len(reps), 1))
        agents["policy"] += state.ctypes.data + np.arange(len(reps))[:, None] * self.state.nbytes
        accounts = {
            name: (array := getattr(ledger, name)).reshape(agents.size, *array.shape[2:])
            for name in ("keys", "counts", "earned", "luck", "trace")
        }
        books = pulls.Books(
            agents=agents.ravel(),
            sums=np.zeros(len(town.arm_names), pulls.SUM),
            touched=np.zeros(len(town.arm_names) // 64 + 1, np.int64),
            place=np.zeros(3),
            arms=self.arms.words.ctypes.data,
            **accounts,
        )
        play = self.schedule.begin(books, len(reps))
        work = len(reps) * (self.size + len(town.links)) * max(1, town.rates.max())
        window = max(1, int(WINDOW_WORK / work))

        def clock(env: simpy.Environment) -> Generator[simpy.Event, None, None]:
            for checkpoint in job.checkpoints:
                while (start := int(env.now)) < checkpoint:
                    end = min(start + window, checkpoint)
                    yield env.timeout(end - start)
                    try:
                        play(start, end)
                    except arrivals.RingTooSmall:
                        tick(-len(reps) * start / town.horizon)
                        raise
                    except Exception as error:
                        raise _failure(town, books, error) from error
                    tick(len(reps) * (end - start) / town.horizon)
                ledger.record(town)

        env = simpy.Environment()
        env.run(env.process(clock(env)))
        return ledger


def _failure(town: Town, books: pulls.Books, error: Exception) -> FreeridingError:
    row, t, arm = books.place.tolist()
    i, t = int(row) % len(town.names), int(t) if town.in_rounds else t
    if isinstance(error, pulls.BadArm):
        return town.bad_arm(i, t, int(arm))
    return CannotCompile(
        f"Compiled, {town.whose(i)} or its arms failed in round {t}: "
        f"{type(error).__name__}: {error}."
    )


def _group(labels: Iterable[Any]) -> dict[Any, list[int]]:
    members = defaultdict(list)
    for i, label in enumerate(labels):
        members[label].append(i)
    return members
