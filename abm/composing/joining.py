"""`compose`: a story, a graph and a cast as one scenario."""

from collections.abc import Hashable, Iterator
from typing import Any, Unpack

import numpy as np

from freeriding import checks
from freeriding.checks import require
from freeriding.composing import edges, messages
from freeriding.composing.casting import Casting
from freeriding.composing.population import populate
from freeriding.composing.story import Story, TownOptions
from freeriding.errors import FreeridingError, unknown
from freeriding.model.agent import Agent
from freeriding.model.arms import Arms
from freeriding.model.policy import Policy
from freeriding.model.scenario import Scenario
from freeriding.provenance.origin import known_now
from freeriding.provenance.parameters import convert

Routes = dict[Hashable, set[edges.Route]]


def compose(
    story: Story | Arms,
    *,
    agents: int | None = None,
    explorer: Policy | None = None,
    rider: Policy | None = None,
    horizon: int = 1000,
    instance: int = 0,
    **town: Unpack[TownOptions],
) -> Scenario:
    """A story, or bare arms, on any graph and with any cast.

    agents: the size of a shape, or of the story's own town.
    explorer: the explorers' policy; by default the story's.
    rider: the riders' policy; by default each takes the story's reader that suits its edges.
    instance: which random graph, random riders and contexts.
    town: the graph, its terms and the cast. The scenario warns of any option without effect.
    """
    story = story if isinstance(story, Story) else Story(story)
    require("arms", story.arms, Arms, "fr.Bernoulli([0.4, 0.6])")
    options = _set({"agents": agents, "explorer": explorer, "rider": rider, **town})
    options["instance"] = checks.whole("instance", instance)

    population = populate(story, options)
    casting = Casting(story, population, options)
    edges.link(casting, options)
    routes = edges.routes_of_riders(casting, options)
    cast = dict(_agents(casting, routes, options))
    differ = any(own.keys() - {"role", "policy"} for own in casting.settings.values())
    scenario = Scenario(
        story.arms,
        cast,
        population.graph,
        horizon=horizon,
        notes=[*story.notes, *population.notes, *messages.notes(casting, routes, cast)],
        alike=bool(population.is_own and story.layout and story.layout.alike and not differ),
        unit=story.unit,
        explorer=options.get("explorer", story.explorer),
        readers=() if "rider" in options else _readers(story),
    )
    return scenario.with_warnings(*messages.warnings(scenario, casting, options))


def _set(given: dict[str, Any]) -> dict[str, Any]:
    """The options that are not None. Like a scenario's parameters, they may be given as text."""
    kinds = TownOptions.__annotations__ | {"agents": int, "explorer": Policy, "rider": Policy}
    options, known = {}, known_now()
    for name, value in given.items():
        if name not in kinds:
            raise unknown("option of compose", name, kinds)
        if value is not None and (value := convert(name, value, kinds[name], known)) is not None:
            options[name] = value
    checks.whole("agents", options.get("agents", 1), least=1)
    checks.number("share", options.get("share", 0), least=0, most=1)
    checks.number("delay", options.get("delay", 0), least=0)
    return options


def _readers(story: Story) -> list[Policy]:
    return edges.usable(story.readers, story.context is not None)


def _agents(
    casting: Casting, routes: Routes, options: dict[str, Any]
) -> Iterator[tuple[Hashable, Agent]]:
    story, population = casting.story, casting.population
    readers = _readers(story)
    is_plain = population.is_own and not options.keys() & {"share", "roster"}
    made: dict[Any, Agent] = {}  # Equal agents are one object, which a scenario copies once.
    for name in population.people:
        role, own, share = casting.roles[name], casting.settings[name], casting.shares[name]
        policy = (
            own.get("policy") or role.policy or options.get("rider" if role.rides else "explorer")
        )
        if policy is None:
            policy = edges.suited(readers, routes[name]) if role.rides else story.explorer
        if is_plain and not share and role.share is None and not population.graph.in_degree(name):
            share = 1.0  # Its layout keeps it silent, so it publishes if it is given an edge.
        parts: Any = {"joins": role.joins} | own | {"role": role.name, "share": share}
        parts.pop("policy", None)
        key = name if story.context else (id(policy), *parts.items())
        if key not in made:
            context = story.context and story.context(name, _generator(name, options["instance"]))
            try:
                made[key] = Agent(policy, context=context, **parts)
            except FreeridingError as error:
                raise FreeridingError(f"For the agent {name}: {error}") from None
        yield name, made[key]


def _generator(name: Hashable, instance: int) -> np.random.Generator:
    """An agent's own, so that adding another agent changes nobody's context."""
    text = str(name).encode(errors="backslashreplace")
    return np.random.default_rng([len(text), int.from_bytes(text), instance])
