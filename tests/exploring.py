"""A visitor to the explorer, who uses its page without a browser."""

import html
import io
import re
import zipfile

from freeriding.cli.explorer import server
from freeriding.cli.explorer.draft import Draft, Source
from freeriding.cli.explorer.session import Session
from freeriding.scenarios import find

TOKEN = "secret"


class Visitor:
    def __init__(self, folder, name="lunch", seed=0, **settings):
        self.folder = folder
        draft = Draft.of(Source(str(name), find(name)), {k: str(v) for k, v in settings.items()})
        self.session = Session(draft, seed, jobs=1)
        self.client = server.application(self.session, TOKEN, folder).test_client()

    def get(self, path="", **options):
        return self.client.get(f"/{TOKEN}/{path}", **options)

    def wait(self):
        """Until nothing more will change."""

        def is_done():
            figures, question = session.current, session.question
            is_answered = not question or question.answer
            return session.has_failed or (figures and figures.is_last and is_answered)

        with (session := self.session).changed:
            assert session.changed.wait_for(is_done, 120)
        return self

    def do(self, action, node=None, other=None, like=None, **values):
        """Agents go by name. It gives the message that the page then shows."""
        self.get()
        for key, name in {"node": node, "other": other, "like": like}.items():
            if name is not None:
                values[key] = self.session.numbers[name]
        assert self.client.post(f"/{TOKEN}/do/{action}", data=values).status_code == 204
        return self.text("message-graph")

    def set(self, files=(), **settings):
        """Fill in the form of parameters. `files` maps a parameter to a name and its content."""
        sent = dict(self.session.draft.settings) | settings
        uploads = {f"file-{k}": (io.BytesIO(data), name) for k, (name, data) in dict(files).items()}
        return self.do("set_parameters", **{f"set-{k}": v for k, v in sent.items()}, **uploads)

    def text(self, part):
        """The words in the element with this id."""
        inside = re.search(rf'<(\w+) id="{part}"[^>]*>(.*?)</\1>', self.get().text, re.S)[2]
        return html.unescape(" ".join(re.sub("<[^>]*>", " ", inside).split()))

    def download(self, what):
        """Save it, or unzip it, and give the path that a user would then type."""
        response = self.wait().get(f"download/{what}")
        assert response.status_code == 200, response.text
        file = self.folder / response.headers["X-File-Name"]
        if file.suffix != ".zip":
            file.write_bytes(response.data)
            return file
        zipfile.ZipFile(io.BytesIO(response.data)).extractall(self.folder)
        return file.with_suffix(".py") if what == "town" else self.folder

    @property
    def town(self):
        return self.session.draft.town

    @property
    def figures(self):
        return self.wait().session.current
