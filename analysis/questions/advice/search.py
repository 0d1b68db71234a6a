"""Choosing changes one step at a time, on seeds that are not used to value them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import freeriding as fr
from freeriding.analysis.questions.advice.flow import Flow, costs, overhead
from freeriding.analysis.questions.advice.moves import Moves
from freeriding.analysis.questions.advice.race import Entrant, Race
from freeriding.analysis.questions.trials import ELSEWHERE, final_regrets
from freeriding.running.runner import Runner
from freeriding.running.variant import Variant

RUNS_IN_A_STEP = 12  # A step may cost as much as this many runs of the town,
LEAST_BUDGET = 10**8  # or this many pulls.


class Step(NamedTuple):
    """What a step of the search met."""

    before: np.ndarray  # regret by replication and agent
    candidates: int
    tried: int
    refusals: list[str]


class Search:
    """Plays the town with any picks of some moves, and finds the picks that serve a goal."""

    def __init__(self, runner: Runner, moves: Moves, goal: str, reps: int, seed: int) -> None:
        self.runner, self.moves, self.goal, self.reps, self.seed = runner, moves, goal, reps, seed
        self.whole = costs(moves.town).sum()
        self.budget = max(LEAST_BUDGET, RUNS_IN_A_STEP * reps * self.whole)
        self.refusals: dict[tuple[int, ...], str] = {}  # of picks whose town cannot run
        self.steps: list[Step] = []

    @property
    def step_work(self) -> float:
        """The most that a step weighs in the progress."""
        racing = min(len(self.moves.pairs) * self.reps, self.budget / self.whole)
        return self.moves.town.work * (self.reps + racing)

    def variant(self, picks: list[int], reps: range, *, fresh: bool = False, **how: Any) -> Variant:
        said = " and ".join(map(self.moves.in_words, picks))
        return Variant(
            self.moves.town,
            self.seed if fresh else self.seed + ELSEWHERE,
            reps,
            label=said and f"the town where {said}",
            **self.moves.changes(picks),
            **how,
        )

    def regrets(self, variants: Iterable[Variant]) -> Iterator[np.ndarray]:
        return final_regrets(self.runner, variants)

    def possible(self, picks: list[int], order: Iterable[int]) -> Iterator[int]:
        """Those of `order` that can follow the picks. A policy may need an edge that one cuts.

        It gives up when the refusals have cost as much as a first heat may.
        """
        patience = max(10, self.budget / 2 / overhead(self.moves.town))
        for pick in map(int, order):
            if pick in picks:
                continue
            if (*picks, pick) not in self.refusals:
                try:
                    self._check([*picks, pick])
                except fr.FreeridingError as error:
                    self.refusals[*picks, pick] = f"If {self.moves.in_words(pick)}: {error}"
                else:
                    yield pick
                    continue
            if (patience := patience - 1) < 0:
                return

    def _check(self, picks: list[int]) -> None:
        """Make the town, and start each changed policy where it has the most neighbours."""
        variant = self.variant(picks, range(1))
        given, town = variant.base, variant.town()
        degrees = np.diff(town.first)
        is_changed = degrees != np.diff(given.first)
        is_changed[list(variant.policies)] = True
        # A user's policy is started only under the runner's guards.
        agents = np.flatnonzero(is_changed & ~town.is_users)
        agents = agents[np.argsort(degrees[agents], kind="stable")]
        for i in {id(town.policies[i]): i for i in agents.tolist()}.values():
            town.start(i)

    def by_hubs(self, picks: list[int]) -> list[int]:
        """The picks, and the one that the rule of thumb takes next. Ties go by lot."""
        lots = np.random.default_rng([self.seed, 0]).random(len(self.moves.pairs))
        order = np.argsort(self.moves.hub_ranks(picks) + lots / 2)
        return [*picks, *itertools.islice(self.possible(picks, order), 1)]

    def by_lot(self, draw: int, steps: int) -> list[int]:
        """So many picks at random."""
        rng, count = np.random.default_rng([self.seed, 2, draw]), len(self.moves.pairs)
        order = iter(rng.choice(count, min(count, 10**4 * steps), replace=False))
        picks: list[int] = []
        for _ in range(steps):
            picks += itertools.islice(self.possible(picks, order), 1)
        return picks

    def best(self, steps: int) -> list[int]:
        """Up to so many picks, each the best that was found after those before it."""
        picks: list[int] = []
        for step in range(steps):
            end = self.runner.meter.done + self.step_work
            # The last winner was lucky in the last step's replications, so these are new.
            winner = self._next(picks, step * self.reps)
            self.runner.spare(max(0, end - self.runner.meter.done))
            if winner is None:
                self.runner.spare((steps - step - 1) * self.step_work)
                break
            picks.append(winner.pick)
        return picks

    def _next(self, picks: list[int], first_rep: int) -> Entrant | None:
        def play(entrants: Sequence[Entrant], reps: range) -> Iterator[np.ndarray]:
            own = range(first_rep + reps.start, first_rep + reps.stop)
            return self.regrets(
                self.variant([*picks, e.pick], own, weight=min(1, e.cost / self.whole))
                for e in entrants
            )

        as_it_is = self.variant(picks, range(first_rep, first_rep + self.reps))
        (before,) = self.regrets([as_it_is])
        race, flow = Race(before, self.goal, play, self.budget), Flow(self.moves, as_it_is.town())
        order = self._in_order_of_promise(picks, flow, race)
        racing = race.admitted(map(flow.entrant, self.possible(picks, order)))
        refusals = [text for key, text in self.refusals.items() if list(key[:-1]) == picks]
        candidates = max(len(racing), len(order) - len(refusals)) + self.moves.unlisted
        self.steps.append(Step(before, candidates, len(racing), refusals))
        return race.winner(racing)

    def _in_order_of_promise(self, picks: list[int], flow: Flow, race: Race) -> np.ndarray:
        """The rule of thumb's pick, and then by turns the one with most at stake and a random one.

        The random ones are drawn in proportion to their stakes.
        """
        if self.goal == "total":
            stakes = self.moves.at_stake(self.moves.per_node(race.means, race.means.sum()))
            is_open = np.ones(len(stakes), bool)
        else:  # Only a change that reaches the worst-off agent can help.
            stakes = self.moves.at_stake(flow.nearness(race.worst))
            is_open = stakes > 0
        is_open[picks] = False
        rng = np.random.default_rng([self.seed, 1, len(picks)])
        lots = rng.exponential(size=len(stakes)) / np.maximum(stakes, 1e-100)
        orders = np.lexsort((rng.random(len(stakes)), -stakes)), np.argsort(lots)
        order = np.append(self.by_hubs(picks)[len(picks) :], np.column_stack(orders)).astype(int)
        order = order[np.sort(np.unique(order, return_index=True)[1])]  # each where it first comes
        return order[is_open[order]]
