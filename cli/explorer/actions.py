"""From what a control sent to a change of the session."""

import re
import tempfile
from collections.abc import Hashable
from pathlib import Path

from werkzeug.datastructures import FileStorage, MultiDict

import freeriding as fr
from freeriding.analysis.presentation.advice import NOUNS
from freeriding.cli.explorer import edits, form
from freeriding.cli.explorer.draft import Draft, Source
from freeriding.cli.explorer.session import Message, Session
from freeriding.errors import explain
from freeriding.provenance.parameters import convert
from freeriding.scenarios import NAMED

MOST_STEPS = 10  # of advice


class Actions:
    """Each public method is an action. `panel` is where its refusal appears."""

    def __init__(
        self,
        session: Session,
        sent: MultiDict[str, str],
        files: MultiDict[str, FileStorage],
        folder: Path,
    ) -> None:
        self._session, self._sent, self._files, self._folder = session, sent, files, folder
        self._panel = sent.get("panel", "graph")

    def __call__(self, name: str) -> None:
        with self._session.changing():
            self._session.message = Message()
            try:
                known = [word for word in vars(Actions) if not word.startswith("_")]
                getattr(self, fr.checks.one_of("action", name, known))()
            except Exception as error:  # A user's scenario may raise anything.
                text = re.sub(re.escape(str(self._folder)) + r"[/\\]\w+[/\\]", "", explain(error))
                self._session.message = Message(self._panel, text)

    @property
    def _draft(self) -> Draft:
        return self._session.draft

    def _push(self, draft: Draft) -> None:
        parts = ("source", "settings", "agents", "edges")
        if any(getattr(draft, part) != getattr(self._draft, part) for part in parts):
            self._session.push(draft, self._panel)

    def _text(self, key: str) -> str:
        return self._sent.get(key, "").strip()

    def _node(self, key: str = "node") -> Hashable:
        nodes = {str(number): node for node, number in self._session.numbers.items()}
        if self._text(key) not in nodes or nodes[self._text(key)] not in self._draft.graph:
            raise fr.FreeridingError("That agent is not in the town.")
        return nodes[self._text(key)]

    def _agent(self, key: str = "node") -> Hashable:
        if self._draft.is_board(node := self._node(key)):
            raise fr.FreeridingError(f"{node} is a board, not an agent.")
        return node

    def _edge(self) -> edits.Pair:
        if not self._draft.graph.has_edge(*(pair := (self._node(), self._node("other")))):
            raise fr.FreeridingError("That edge is not in the town.")
        return pair

    def choose(self) -> None:
        if self._text("other"):
            self._session.chosen = self._edge()
        else:
            self._session.chosen = (self._node(),) if self._text("node") else ()

    def move(self) -> None:
        x, y = (convert(key, self._text(key), float, {}) for key in "xy")
        self._draft.canvas.move(self._node(), x, y)

    def link(self) -> None:
        pair = self._node(), self._node("other")
        self._push(edits.link(self._draft, *pair))
        self._session.chosen = pair

    def unlink(self) -> None:
        self._push(edits.unlink(self._draft, self._edge()))

    def reverse(self) -> None:
        observer, observed = self._edge()
        self._push(edits.reverse(self._draft, (observer, observed)))
        self._session.chosen = observed, observer

    def set_terms(self) -> None:
        sees, delay = self._sent.getlist("sees"), self._text("delay")
        self._push(edits.set_terms(self._draft, self._edge(), sees, delay))

    def add_agent(self) -> None:
        self._push(edits.add_agent(self._draft, self._text("name"), self._agent("like")))
        self._session.chosen = (self._text("name"),)

    def remove_agent(self) -> None:
        self._push(edits.remove_agent(self._draft, self._agent()))

    def set_role(self) -> None:
        role = fr.checks.one_of("role", self._text("role"), ["explorer", "rider"])
        if role != self._draft.town.agents[self._agent()].role:
            self._push(edits.set_role(self._draft, self._agent(), role))

    def set_agent(self) -> None:
        policy, share = self._text("policy"), self._text("share")
        self._push(edits.set_agent(self._draft, self._agent(), policy, share))

    def undo(self) -> None:
        self._session.go_to(self._session.place - 1)

    def redo(self) -> None:
        self._session.go_to(self._session.place + 1)

    def pin(self) -> None:
        self._session.pin()

    def fit_colours(self) -> None:
        if figures := self._session.current:
            self._draft.canvas.fit(figures.highest)

    def open_scenario(self) -> None:
        """Only a built-in one, or that which the command line named, since a file is code."""
        first = self._session.first
        name = fr.checks.one_of("scenario", self._text("scenario"), [first.source.name, *NAMED])
        is_first = name == first.source.name
        self._replace(first if is_first else Draft.of(Source(name, NAMED[name]), {}))
        self._session.pin()

    def set_parameters(self) -> None:
        sent = {key.removeprefix("set-"): text for key, text in self._sent.items() if "-" in key}
        files = {key.removeprefix("file-"): self._kept(f) for key, f in self._files.items() if f}
        self._replace(edits.resettle(self._draft, *form.settings(self._draft, sent, files)))

    def _kept(self, upload: FileStorage) -> Path:
        """Its name is kept as far as it safely can be, since the ending tells its format."""
        name = re.sub(r"[^\w. -]", "_", upload.filename or "")[-60:].strip(". ") or "upload"
        upload.save(file := Path(tempfile.mkdtemp(dir=self._folder), name))
        return file

    def _replace(self, new: Draft) -> None:
        old = self._draft
        self._push(new)
        if old.is_edited and not new.is_edited:
            text = "Your edits are not in this town. Undo brings them back."
            self._session.message = Message(self._panel, text, is_refusal=False)

    def advise(self) -> None:
        kind = fr.checks.one_of("kind of advice", self._text("kind"), NOUNS)
        steps = convert("The number of changes", self._text("steps"), int, {})
        fr.checks.whole("The number of changes", steps, least=1, most=MOST_STEPS)
        self._session.ask({kind: steps, "goal": self._text("goal")})

    def follow(self) -> None:
        if (question := self._session.question) and question.answer:
            self._push(edits.follow(self._draft, question.answer, question.steps))

    def dismiss(self) -> None:
        self._session.dismiss()
