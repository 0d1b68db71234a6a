"""What the templates are given: a session, in the terms in which it is shown."""

import functools
import inspect
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import freeriding as fr
from freeriding.analysis.presentation import advice, brief
from freeriding.cli.explorer import canvas, downloads, drawing, edits, form
from freeriding.cli.explorer.figures import Estimate
from freeriding.cli.explorer.session import Session
from freeriding.composing.editing import policies_of
from freeriding.errors import some
from freeriding.files.names import natural
from freeriding.model import network
from freeriding.model.policy import parameters

MOST_ROLES, MOST_MOVERS, MOST_ARMS = 3, 4, 5  # that are named in a sentence or a short list


class Page:
    size, outlines = canvas.SIZE, drawing.OUTLINES

    def __init__(self, session: Session) -> None:
        self.session, self.draft = session, session.draft
        self.town, self.graph, self.canvas = self.draft.town, self.draft.graph, self.draft.canvas
        # Old figures stay in view, dimmed, unless they are of another graph altogether.
        figures = session.figures
        self.figures = figures if figures and figures.draft.canvas is self.canvas else None
        self.is_stale = session.current is None
        self.unit = self.town.unit or "units of reward"
        self.looks = drawing.role_looks(agent.role for agent in self.town.agents.values())
        self.names = sorted(self.graph, key=natural)
        for node in self.names:
            session.numbers.setdefault(node, len(session.numbers))
        self.numbers = session.numbers
        self.about, self.fields = form.about(self.draft.source), list(form.fields(self.draft))
        self.scenarios = list(dict.fromkeys([session.first.source.name, *fr.scenarios.NAMED]))
        self.meaning = brief.meaning({"unit": self.town.unit})

    def regret_of(self, node: Hashable) -> Estimate | None:
        return self.figures.agents.get(str(node)) if self.figures else None

    def change_of(self, node: Hashable) -> Estimate | None:
        return self.figures.changes.get(str(node)) if self.figures else None

    def nodes(self) -> Iterator[dict[str, Any]]:
        for node in self.names:
            agent, regret = self.town.agents.get(node), self.regret_of(node)
            x, y = self.canvas.place(node).round(1)
            found = {"name": node, "x": x, "y": y, "role": agent.role if agent else "board"}
            found["outline"] = self.looks[agent.role].outline if agent else self.outlines["board"]
            if regret and self.canvas.top:
                found["fill"], found["ink"] = drawing.fill(regret.mean / self.canvas.top)
                found["regret"] = _rounded(regret.mean)
            yield found

    def labels(self) -> Iterator[drawing.Label]:
        """Where names compete for room, what is chosen comes first, and then the hubs."""
        chosen = self.session.chosen
        order = sorted(self.names, key=lambda node: (node not in chosen, -self.graph.degree(node)))
        heads = [edge["arrow"].neck for edge in self.edges.values() if not edge["why_idle"]]
        return drawing.labels(self.canvas, order, heads, always=len(chosen))

    @functools.cached_property
    def edges(self) -> dict[edits.Pair, dict[str, Any]]:
        return {(u, v): self._edge(u, v, edge) for u, v, edge in self.graph.edges(data=True)}

    def _edge(self, observer: Hashable, observed: Hashable, edge: Any) -> dict[str, Any]:
        flags = network.bits(edge.get("sees", "all"))
        return {
            "arrow": drawing.arrow(self.canvas, observer, observed),
            "look": drawing.edge_look(flags),
            "shown": "everything" if flags == network.ALL else network.phrase(flags) or "nothing",
            "words": {word: bool(flags & flag) for word, flag in network.SHOWN.items()},
            "terms": edits.terms_of(edge),
            "why_idle": self._why_idle(observer, observed, flags),
        }

    def _why_idle(self, observer: Hashable, observed: Hashable, flags: int) -> str:
        watcher, watched = map(self.town.agents.get, (observer, observed))
        needs = network.bits(watcher.policy.needs) if watcher else flags
        if not flags:
            return "it shows nothing"
        if not needs:
            can_listen = watcher and "listen" in parameters(type(watcher.policy))
            hint = ". Give it listen=True" if can_listen else ""
            return f"{observer}'s policy learns only from its own pulls{hint}"
        if needs & ~flags:
            return f"{observer}'s policy needs {network.phrase(needs & ~flags)} too"
        return f"{observed} publishes nothing" if watched and not watched.share else ""

    def views(self) -> dict[str, drawing.Look]:
        """For the legend."""
        return {edge["shown"]: edge["look"] for edge in self.edges.values()}

    def scale(self) -> list[str]:
        return [drawing.fill(step / 10)[0] for step in range(11)]

    def sentence(self) -> str:
        """Who pays."""
        assert self.figures
        roles = sorted(self.figures.roles.items(), key=lambda pair: -pair[1].mean)
        (first, most), *rest = roles if len(roles) <= MOST_ROLES else [roles[0], roles[-1]]
        parts = [f"each {first} loses {_rounded(most.mean)} {self.unit}"]
        parts += [f"each {role} {_rounded(each.mean)}" for role, each in rest]
        said = ", ".join(parts[:-1]) + " and " * bool(rest) + parts[-1]
        said = f"Over {self.figures.draft.town.horizon:,} rounds, {said}, on average"
        (name, worst), *others = sorted(self.figures.agents.items(), key=lambda pair: -pair[1].mean)
        # An agent is named only if it stands out, and says more than its role does.
        if worst.mean > most.mean and all(worst.low > each.high for _, each in others):
            said += f"; {name} loses the most, {_rounded(worst.mean)}"
        return f"{said}."

    def curves(self) -> tuple[drawing.Chart, list[tuple[str, drawing.Look, Any]]]:
        """The axes, and the rows for each role and for the chosen agent."""
        assert self.figures
        looks = drawing.role_looks(self.figures.roles)
        table = self.figures.curves
        lines = [(role, looks[role], rows) for role, rows in table.groupby("role", sort=False)]
        if len(chosen := self.session.chosen) == 1 and self.regret_of(chosen[0]):
            rows, _ = self.figures.of_agent(chosen[0])
            lines.append((str(chosen[0]), drawing.Look("black", drawing.DASHES[":"]), rows))
        highest = max(self.canvas.top or 0, *(rows["mean"].max() for _, _, rows in lines))
        return drawing.Chart(self.figures.draft.town.horizon, highest), lines

    def arms_of(self, node: Hashable) -> list[Any]:
        assert self.figures
        _, pulled = self.figures.of_agent(node)
        return list(pulled.nlargest(MOST_ARMS, "share").itertuples())

    def movers(self) -> tuple[list[tuple[str, Estimate]], int]:
        """The agents whose regret changed most, of those whose interval leaves out 0."""
        assert self.figures
        sure = [(name, each) for name, each in self.figures.changes.items() if each.sign]
        sure.sort(key=lambda pair: -abs(pair[1].mean))
        return sure[:MOST_MOVERS], max(0, len(sure) - MOST_MOVERS)

    def policy_of(self, node: Hashable) -> str:
        return edits.as_text(self.town.agents[node].policy)

    def policies(self) -> Iterator[str]:
        """Texts to begin from, in which … stands for a value that must be given."""
        for name, kind in sorted(policies_of(self.draft.base, self.draft.source.make).items()):
            known = parameters(kind)
            needed = [
                f"{word}=…" for word, p in known.items() if p.default is inspect.Parameter.empty
            ]
            if kind.choose is not fr.Policy.choose and kind is not fr.Wrapper:
                yield f"{name}({', '.join(needed)})"
                if "listen" in known:
                    yield f"{name}({', '.join([*needed, 'listen=True'])})"

    def advice(self) -> list[str]:
        question = self.session.question
        return list(advice.sentences(question.answer)) if question and question.answer else []

    def advised(self) -> Iterator[dict[str, Any]]:
        """A mark on the graph for each step that surely helps."""
        if not (question := self.session.question) or not question.answer:
            return
        nodes, kind = {str(node): node for node in self.graph}, question.answer.manifest["kind"]
        for step in question.answer.advice.head(question.steps).itertuples():
            if kind == "explorers":
                x, y = self.canvas.place(nodes[str(step.agent)])
                yield {"kind": kind, "step": step.step, "x": x, "y": y}
            else:
                ends = nodes[str(step.observer)], nodes[str(step.observed)]
                yield {"kind": kind, "step": step.step} | drawing.arrow(
                    self.canvas, *ends
                )._asdict()

    def readings(self) -> list[str]:
        """How each file was read, which is where a misspelt name or a wrong direction shows."""
        names = [Path(file["path"]).name for file in self.draft.files.values()]
        return [note for note in self.town.notes if any(name in note for name in names)]

    def warnings(self) -> list[str]:
        """Those about parameters are of the scenario as it was made, which an edit may outdate."""
        base = self.draft.base
        of_graph = base.replace().warnings if base.warnings and self.town is not base else ()
        when = "Before your edits: " * self.draft.is_edited
        of_parameters = [when + text for text in base.warnings if text not in of_graph]
        return list(dict.fromkeys([*of_parameters, *self.town.warnings]))

    def baseline(self) -> str:
        """How it differs from this town."""
        then, now = self.session.baseline, self.draft
        differences = [
            f"{name}={Path(text).name if name in then.files else text}"
            if (text := then.settings.get(name))
            else f"{name} not set"
            for name in sorted({*then.settings, *now.settings})
            if then.settings.get(name) != now.settings.get(name)
        ]
        if (then.agents, then.edges) != (now.agents, now.edges):
            differences.append("other edits" if then.is_edited else "no edits")
        return f"The baseline has {some(differences, 6)}." if differences else ""

    def has_skew(self) -> bool:
        """Whether an estimate beside the graph has a star."""
        if not (figures := self.figures):
            return False
        shown = [*figures.roles.values(), figures.total, figures.change]
        shown += [change for _, change in self.movers()[0]]
        if len(chosen := self.session.chosen) == 1:
            shown += [self.regret_of(chosen[0]), self.change_of(chosen[0])]
        return any(each.is_skewed for each in shown if each)

    def command(self) -> str:
        assert self.figures
        return downloads.command(self.figures)


def _rounded(regret: float) -> str:
    """To two digits, or to a whole number."""
    return f"{regret:,.0f}" if regret >= 9.95 else f"{regret:.2g}"
