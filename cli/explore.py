"""The command that opens the explorer."""

import importlib.util
import logging
import secrets
import socket
import tempfile
import threading
import warnings
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

import freeriding as fr
from freeriding.cli import output
from freeriding.cli.options import Jobs, Name, Seed, Settings, app, find, pairs, users_code


@app.command()
def explore(
    name: Name = "lunch",
    settings: Settings = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The page's port.", show_default="a free one")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Whether to open the page.")] = True,
) -> None:
    """Open a page on which to draw who watches whom, and see who pays."""
    if importlib.util.find_spec("flask") is None:
        raise fr.FreeridingError("The explorer needs Flask. In the clone: pip install '.[explore]'")
    import matplotlib
    from werkzeug.serving import make_server

    from freeriding.cli.explorer import server
    from freeriding.cli.explorer.draft import Draft, Source
    from freeriding.cli.explorer.session import Session

    fr.checks.whole("seed", seed)
    fr.checks.whole("jobs", 1 if jobs is None else jobs, least=1)
    with users_code():
        draft = Draft.of(Source(name, find(name)), pairs("--set", settings))
    matplotlib.use("agg")  # The report is drawn in a thread, where no window can be.
    warnings.simplefilter("ignore", fr.ScenarioWarning)  # The page shows these.
    for log in "freeriding", "werkzeug":  # They would print a line for each run and request.
        logging.getLogger(log).setLevel(logging.WARNING)

    token = secrets.token_urlsafe(24)
    with (
        socket.create_server((server.HOST, port)) as listener,
        tempfile.TemporaryDirectory() as uploads,
    ):
        page = server.application(Session(draft, seed, jobs), token, Path(uploads))
        web = make_server(server.HOST, 0, page, threaded=True, fd=listener.fileno())
        address = f"http://{server.HOST}:{listener.getsockname()[1]}/{token}/"
        output.say(f"The explorer is at {address}")
        output.say("Ctrl-C ends it. To keep a town, download it first.")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        web.serve_forever()  # It returns on Ctrl-C.
    raise KeyboardInterrupt
