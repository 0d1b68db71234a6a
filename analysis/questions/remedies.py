"""Ways to get a town explored, and what each does to total regret and to fairness."""

import dataclasses
import functools
import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.inequality import gini_of
from freeriding.analysis.measures.intervals import estimate, paired
from freeriding.analysis.questions.profiles import Profile, Profiles, Strategy
from freeriding.model import network
from freeriding.model.boards import single_routes
from freeriding.model.needs import needed_by, takes_pulls
from freeriding.model.town import Town


class TakesTurns(fr.Policy):
    """Explores in `duty` of every `cycle` pulls, and rides in the rest."""

    def __init__(
        self, explorer: fr.Policy, rider: fr.Policy, offset: int, duty: int, cycle: int
    ) -> None:
        self.explorer, self.rider = (fr.pull_by_pull(fr.independent(p)) for p in (explorer, rider))
        self.offset, self.duty, self.cycle = offset, duty, cycle
        self.needs = needed_by(explorer) | needed_by(rider)

    def named_neighbours(self) -> list[Hashable]:
        return [*self.explorer.named_neighbours(), *self.rider.named_neighbours()]

    def start(self, view: fr.View) -> None:
        self.listens, self.reads = takes_pulls(self.explorer), takes_pulls(self.rider)
        for policy in self.explorer, self.rider:
            policy.start(view if policy.needs else view._replace(neighbours=()))
        self.message_size = self.explorer.message_size or self.rider.message_size
        self.receivers = ["messages" in needed_by(p) for p in (self.explorer, self.rider)]
        self.on_duty, self.known = False, 0  # how many of the agent's pulls the explorer has seen

    def observe(self, pull: fr.Pull) -> None:
        if self.reads or pull.source == fr.SELF:
            self.rider.observe(pull)
        if self.listens or (self.on_duty and pull.source == fr.SELF):
            self.explorer.observe(pull)
            self.known += pull.source == fr.SELF

    def choose(self, turn: fr.Turn, rng: fr.Rng) -> int:
        self.on_duty = (turn.n + self.offset) % self.cycle < self.duty
        if self.on_duty:
            return self.explorer.choose(fr.Turn(self.known + 1, turn.t), rng)
        return self.rider.choose(turn, rng)

    def publish(self, pull: fr.Pull, rng: fr.Rng) -> float | None:
        return self.explorer.publish(pull, rng) if self.on_duty else self.rider.publish(pull, rng)

    def send(self, turn: fr.Turn, rng: fr.Rng) -> Any:
        if self.on_duty and self.explorer.message_size:
            return self.explorer.send(fr.Turn(self.known, turn.t), rng)
        if not self.on_duty and self.rider.message_size:
            return self.rider.send(turn, rng)
        return None

    def receive(self, message: fr.Message) -> None:
        if self.receivers[0]:
            self.explorer.receive(message)
        if self.receivers[1]:
            self.rider.receive(message)


def planned(table: Profiles) -> int:
    """Roughly how many variants the remedies take."""
    return 18 if table.alike else 12 * len(table.players)


def tried(
    table: Profiles,
    start: Profile,
    best: Profile,
    embargo: float,
    group_size: int,
    focus: float,
    level: float,
) -> pd.DataFrame:
    """A row for each remedy, given the worst equilibrium and the optimum."""
    explore, ride, n = table.explore, table.ride, len(table.players)
    table.measure([start, best])
    listener = dataclasses.replace(explore, policy=_listening(explore.policy, ride.policy))

    def row(
        remedy: str, who: Profile, said: str, costs: np.ndarray, paid: Any = 0.0
    ) -> dict[str, Any]:
        borne = costs[:, :n] - paid
        for explores in set(who) if table.alike else ():  # Alike, they differ only by noise.
            positions = np.equal(who, explores)
            borne[:, positions] = borne[:, positions].mean(axis=1, keepdims=True)
        return (
            {"remedy": remedy, "explorers": sum(who), "equilibrium": said}
            | estimate(costs.sum(axis=1), level, "total")
            | paired(table.costs[start], costs, level, "saved", group=np.sum)
            | gini_of(borne, np.ones(n), level)
        )

    def settled(remedy: str, changed: Profiles, origin: Profile = start) -> dict[str, Any]:
        rest = changed.best_responses(origin)
        changed.measure([rest, *changed.switches(rest)])
        return row(remedy, rest, changed.verdict(rest, level), changed.costs[rest])

    duty = max(1, sum(best))
    rota = [
        Strategy(TakesTurns(listener.policy, ride.policy, position, duty, n), share=explore.share)
        for position in range(n)
    ]
    publishing = table.under(ride=dataclasses.replace(ride, share=explore.share))
    excluding = table.under(explore=listener, ride=dataclasses.replace(ride, reads=False))
    delaying = table.under(ride=dataclasses.replace(ride, waits=ride.waits + embargo))
    needs = network.bits(needed_by(explore.policy) | needed_by(ride.policy))
    focused = publishing.under(rewire=functools.partial(_focus_groups, group_size, focus, needs))
    payment, said = _payment(table, best, level)
    transfer = payment["payment"] * (np.array(best) - sum(best) / n)  # all players fund it equally
    return pd.DataFrame(
        [
            settled("none", table),
            row("take turns", table.first(n), "imposed", table.costs_of([rota])[0])
            | {"explorers": duty},
            settled("readers must publish", publishing),
            settled("only explorers read", excluding, table.first(n)),
            settled(f"embargo of {embargo:g}", delaying),
            settled(f"focus groups of {group_size} to round {focus:g}", focused),
            row("pay explorers", best, said, table.costs[best], transfer) | payment,
        ]
    )


def _focus_groups(
    size: int, until: float, needs: int, town: Town, edges: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """The edges, once a player sees no early pull from outside its own group.

    Players are dealt to the groups in turn, so that explorers who come first are spread out.
    """
    groups = np.full(len(town.names) + len(town.graph.boards), -1)
    groups[places] = np.arange(len(places)) % math.ceil(len(places) / size)
    # A board shows the same to all of its readers, so each player gets single edges in its place.
    is_player = groups[: len(town.names)] >= 0
    routes = single_routes(edges, town.names, needs * is_player)
    routes = routes[groups[routes["observer"]] >= 0]
    is_across = groups[routes["observer"]] != groups[routes["observed"]]
    routes["since"] = np.maximum(routes["since"], np.nextafter(until, np.inf) * is_across)
    return network.edited(edges[groups[edges["observer"]] < 0], (), routes)


def _listening(explorer: Any, rider: fr.Policy) -> fr.Policy:
    """The explorer with `listen` on, if it has that and the riders' edges would serve it."""
    inner = listener = fr.independent(explorer)
    while isinstance(inner, fr.Wrapper):
        inner = inner.policy
    if not hasattr(inner, "listen"):
        return explorer
    inner.listen = True
    return listener if needed_by(listener) <= needed_by(rider) else explorer


def _payment(table: Profiles, best: Profile, level: float) -> tuple[dict[str, Any], str]:
    """The least that keeps the optimum's explorers exploring, and whether its riders stay so."""
    table.measure(table.switches(best))
    options = {
        position: table.options(best, position) for position in table.switches(best).values()
    }
    nothing = np.zeros(len(table.total(best)))
    claims = [(nothing, nothing), *(pair for position, pair in options.items() if best[position])]
    stays, leaves = max(claims, key=lambda pair: np.subtract(*pair).mean())
    lured = any(
        paired(rides + stays, explores + leaves, level)["low"] > 0
        for position, (rides, explores) in options.items()
        if not best[position]
    )
    found = paired(stays, leaves, level, "payment")
    # Noise may hide which explorer needs the most, or that any needs paying at all.
    found["payment_high"] = max(paired(*pair, level)["high"] for pair in claims)
    found["payment_low"] = max(found["payment_low"], 0.0)
    return found, "no" if lured else "just"
