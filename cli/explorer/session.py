"""All that the page shows. It lives in the server, so a reload keeps it."""

import contextlib
import functools
import threading
import weakref
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import freeriding as fr
from freeriding.analysis.presentation.advice import sure_steps
from freeriding.cli.explorer.draft import Draft
from freeriding.cli.explorer.figures import Figures, Player
from freeriding.cli.explorer.worker import Worker
from freeriding.composing.editing import explorers_policy
from freeriding.errors import explain
from freeriding.running.progress import Progress

MOST_UNDONE = 200


class Message(NamedTuple):
    panel: str = ""  # the part of the page where it appears
    text: str = ""
    is_refusal: bool = True


@dataclass
class Question:
    """A request for advice on the present draft."""

    arguments: dict[str, Any]
    percent: int = 0
    answer: fr.analysis.Advice | None = None

    @property
    def steps(self) -> int:
        """How many of the answer's first steps surely help."""
        return sure_steps(self.answer.advice) if self.answer else 0


class Session:
    def __init__(self, draft: Draft, seed: int = 0, jobs: int | None = None) -> None:
        self.drafts, self.place, self.pins = [draft], 0, [draft]
        self._have_run: weakref.WeakSet[Draft] = weakref.WeakSet()
        self.first = draft
        self.chosen: tuple[Hashable, ...] = ()  # a node, or the two ends of an edge
        self.figures: Figures | None = None  # the latest, which may be of an earlier draft
        self.question: Question | None = None
        self.message, self.has_failed = Message(), False
        # The page knows a node by a number, since a name can be any text, or not text at all.
        self.numbers: dict[Hashable, int] = {}
        self.version, self.changed = 0, threading.Condition()
        self.player, self.worker = Player(seed, jobs), Worker()
        self._untried: tuple[str, list[Draft], int] | None = None  # the way back, if a run fails
        self.run()

    @property
    def draft(self) -> Draft:
        return self.drafts[self.place]

    @property
    def baseline(self) -> Draft:
        """Each kind of town has its own, so an undo into another kind finds the one it had."""
        return next((pin for pin in reversed(self.pins) if pin.pairs_with(self.draft)), self.draft)

    @property
    def current(self) -> Figures | None:
        """The figures, if they are of the town that is shown."""
        found = self.figures
        return (
            found
            if found and (found.draft, found.baseline) == (self.draft, self.baseline)
            else None
        )

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Every change is made in this, which wakes the pages that wait for one."""
        with self.changed:
            yield
            self.version += 1
            self.changed.notify_all()

    def push(self, draft: Draft, panel: str) -> None:
        """Go on to a new draft, which came from this panel."""
        last_good = self._untried[1:] if self._untried else (self.drafts, self.place)
        self.drafts = [*self.drafts[: self.place + 1][-MOST_UNDONE:], draft]
        self.go_to(len(self.drafts) - 1)
        self._untried = panel, *last_good

    def go_to(self, place: int) -> None:
        if not 0 <= place < len(self.drafts):
            return
        self.place, self.question, self._untried = place, None, None
        if self.baseline not in self.pins:
            self.pins.append(self.draft)
        graph = self.draft.graph
        if len(self.chosen) != 2 or not graph.has_edge(*self.chosen):
            self.chosen = tuple(node for node in self.chosen[:1] if node in graph)
        self.run()

    def pin(self) -> None:
        self.pins = [*(pin for pin in self.pins if not pin.pairs_with(self.draft)), self.draft]
        if not self.question or self.question.answer:  # A search ends in a run of its own.
            self.run()

    def run(self) -> None:
        self.has_failed = False
        self.worker.start(functools.partial(self._play, self.draft, self.baseline))

    def ask(self, arguments: dict[str, Any]) -> None:
        if "explorers" in arguments:  # as for an agent that is switched by hand
            arguments["policy"] = explorers_policy(self.draft.base)
        self.question = Question(arguments)
        self.worker.start(functools.partial(self._advise, self.draft, self.question))

    def dismiss(self) -> None:
        self.question = None
        self.run()

    def _play(self, draft: Draft, baseline: Draft, check: Progress) -> None:
        try:
            for figures in self.player.stages(draft, baseline, check):
                with self.changing():
                    check(0)
                    self.figures, self._untried = figures, None
                    self._have_run |= {draft, baseline}
                    if draft.canvas.top is None:
                        draft.canvas.fit(figures.highest)
        except Exception as error:
            with self.changing():
                check(0)
                self._fail(explain(error))

    def _fail(self, reason: str) -> None:
        """Go back to the last town that ran."""
        self.pins = [pin for pin in self.pins if pin in self._have_run]
        if self._untried is None:
            self.message, self.has_failed = Message("graph", reason), True
            return
        panel, self.drafts, place = self._untried
        self.message = Message(panel, f"{reason} The town is as it was.")
        self.go_to(place)

    def _advise(self, draft: Draft, question: Question, check: Progress) -> None:
        def report(done: float) -> None:
            check(done)
            if (percent := 5 * int(20 * done)) > question.percent:
                with self.changing():
                    question.percent = percent

        options: dict[str, Any] = {"seed": self.player.seed, "jobs": self.player.jobs}
        answer, refusal = None, ""
        try:
            answer = fr.analysis.what_to_change(
                draft.town, progress=report, **question.arguments | options
            )
        except Exception as error:
            refusal = explain(error)
        with self.changing():
            check(0)
            question.answer = answer
            if answer is None:
                self.question, self.message = None, Message("advice", refusal)
            self.run()
