"""The fast engine: the same policies through numba, a window of rounds to each SimPy event."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator
from typing import Any

import numpy as np
import simpy

from freeriding import checks
from freeriding.engines.compiled import arrivals, kernels, linker, pulls, rounds
from freeriding.engines.compiled.callbacks import Callbacks, StandIn
from freeriding.engines.ledger import Job, Ledger, Tick
from freeriding.errors import CannotCompile, FreeridingError
from freeriding.jit.blocks import Words, joined
from freeriding.model.keys import COINS, streams
from freeriding.model.town import Town, objects

# Ctrl-C is heard only between events, so each plays as many pulls and deliveries as fit this time.
WINDOW_SECONDS = 0.1
FIRST_WINDOW, MOST_WINDOW = 2**14, 2**23
BATCH_PULLS = 2**20  # With this many pulls, a batch's set-up in Python hardly counts.
BATCH_BYTES = 2**26
MANY_ARMS = 128  # With this many, agents side by side only crowd the processor's caches.


class Program:
    """A town compiled and packed, ready to play any of its replications.

    The classes of policy or arms that are named in `live` are called back, and not compiled. Such a
    program plays one replication at a time, on one thread.
    """

    def __init__(self, town: Town, live: Collection[str] = ()) -> None:
        self.live, self.callbacks = live, Callbacks()
        self.called_back: list[int] = []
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
        blocks: list[Words] = []
        used, logged = 0, rounds.logged_type(town) if town.in_rounds else None
        kinds = zip(map(type, town.policies), town.pools.tolist(), strict=True)
        for (kind, pools), members in _group(kinds).items():
            policies: list[Any]
            if kind.__qualname__ in self.live:
                self.called_back += members
                policies = [StandIn(self.callbacks, i) for i in (*members, members[0])]
                places = list(range(len(members)))
            else:
                policies, places = town.start_few(members)
                # Starting one again reveals state that is random, or shared with a module.
                policies += town.start_few(members[:1])[0]
            linked = linker.link_policies(policies, sizes, logged, pools)
            states = linked.objects
            if not np.array_equal(states[0].words, states[-1].words):
                raise CannotCompile(
                    f"{town.whose(members[0])} cannot be compiled: its start gives another state "
                    "each time. Draw a random prior in choose, and use np.zeros for np.empty."
                ).blaming(kind)
            blocks += [states[place] for place in places]
            ends = used + np.cumsum([0, *np.array([len(state) for state in states])[places]])
            self.cohorts["call_policy"][members] = linked.address
            self.agents["policy"][members], used = 8 * ends[:-1], ends[-1]
        whole = joined(blocks)
        self.state, references = whole.words, whole.references
        self.references = [
            (linker.link_opener(kind), 8 * np.array([references[i][0] for i in which]))
            for kind, which in _group(kind for _, kind in references).items()
        ]

    def _link_arms(self, town: Town, sizes: set[int]) -> None:
        # These must stay alive, since the engine holds only their addresses.
        self.linked: list[np.ndarray] = []
        if type(town.arms).__qualname__ in self.live:
            self.called_back = everyone = list(range(len(town.names)))
            drawn, held = linker.link_arms([StandIn(self.callbacks)], everyone, sizes)
            self.cohorts["draw"], self.cohorts["arms"] = drawn.address, self._placed(drawn)[0]
            self.agents["context"] = self._placed(held)[:-1]
            return
        each = town.each_arms if town.each_arms is not None else objects([town.arms])
        arms, which = _distinct(each, each)
        for members in _group(context is None for context in town.contexts).values():
            # Agents with equal contexts have the very same payoffs, and can share one copy.
            contexts, places = _distinct(town.contexts[members], town.payoffs[members])
            drawn, held = linker.link_arms(arms, contexts, sizes)
            self.cohorts["draw"][members] = drawn.address
            self.cohorts["arms"][members] = self._placed(drawn)[which[members] if arms[1:] else 0]
            self.agents["context"][members] = self._placed(held)[places]

    def _placed(self, linked: linker.Linked) -> np.ndarray:
        """The addresses of some objects that all replications share."""
        self.linked.append(words := joined(linked.objects).words)
        return words.ctypes.data + 8 * np.cumsum([0, *map(len, linked.objects)])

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
        copies = state.ctypes.data + np.arange(len(reps))[:, None] * self.state.nbytes
        agents["policy"] += copies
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
        self.callbacks.begin(town, ledger, self.called_back, accounts.workspace)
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
                    except FreeridingError:  # from code that is called back
                        raise
                    except Exception as error:
                        raise _failure(town, reps, accounts, error) from error
                    pace = (end - start) * work / max(time.perf_counter() - began, 1e-6)
                    self.window = min(pace * WINDOW_SECONDS, MOST_WINDOW)
                    tick(len(reps) * (end - start) / town.horizon)
                ledger.record(town)

        env = simpy.Environment()
        with self._opened(copies):
            env.run(env.process(clock(env)))
        return ledger

    @contextlib.contextmanager
    def _opened(self, copies: np.ndarray) -> Iterator[None]:
        """Make the lists, dicts and such of the states at these addresses, and then free them."""
        with contextlib.ExitStack() as stack:
            for open_or_close, places in self.references:
                open_or_close(addresses := (copies + places).ravel(), True)
                stack.callback(open_or_close, addresses, False)
            yield


def _failure(
    town: Town, reps: range, accounts: pulls.Accounts, error: Exception
) -> FreeridingError:
    workspace = accounts.workspace
    row, t, arm = workspace["row"], float(workspace["t"]), workspace["refused"]
    (copy, i), t = divmod(int(row), len(town.names)), int(t) if town.in_rounds else t
    if isinstance(error, pulls.BadArm):
        return town.bad_arm(i, t, int(arm))
    if isinstance(error, pulls.Inexact):
        return CannotCompile(
            f"Compiled, the rewards that {town.whose(i)} pools in round {t} cannot be summed to "
            "the last bit: their sizes are too far apart."
        ).blaming(None, reps[copy])
    culprit = type(town.arms if workspace["drawing"] else town.policies[i])
    drawn = f"{town.names[i]}'s draw from {culprit.__name__}"
    return CannotCompile(
        f"Compiled code cannot follow {drawn if workspace['drawing'] else town.whose(i)} in round "
        f"{t}: {type(error).__name__}: {error}."
    ).blaming(culprit, reps[copy])


def _distinct(items: np.ndarray, keys: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """One item for each object among the keys, and which of them each key has."""
    _, first, places = np.unique(list(map(id, keys)), return_index=True, return_inverse=True)
    return items[first].tolist(), places


def _group(labels: Iterable[Any]) -> dict[Any, list[int]]:
    members = defaultdict(list)
    for i, label in enumerate(labels):
        members[label].append(i)
    return members
