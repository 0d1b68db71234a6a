"""The web server, which answers only this machine, and only at an address with a secret in it."""

import io
import secrets
import urllib.parse
from pathlib import Path
from typing import Any

import flask
from werkzeug.exceptions import RequestEntityTooLarge

import freeriding as fr
from freeriding.cli.explorer import downloads
from freeriding.cli.explorer.actions import Actions
from freeriding.cli.explorer.page import Page
from freeriding.cli.explorer.session import Session
from freeriding.errors import explain

HOST = "127.0.0.1"
MOST_MEGABYTES = 10  # of an upload
WAIT_SECONDS = 20  # for a change, before the page must ask again
# The browser loads only this server's own files, and runs no script that is written in the page.
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def application(session: Session, token: str, uploads: Path) -> flask.Flask:
    """Every path begins with the token, so no other site can read the page or send to it."""
    app = flask.Flask(__name__, static_url_path=f"/{token}/static")
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=MOST_MEGABYTES * 10**6)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True

    @app.before_request
    def require_token() -> Any:
        if not secrets.compare_digest(flask.request.path.split("/")[1].encode(), token.encode()):
            return _plain("Open the whole address that `freeriding explore` printed.", 403)

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    @app.get(f"/{token}/")
    def show() -> bytes:
        """With `after`, it waits until there is a later version."""
        seen = flask.request.args.get("after", type=int)
        with session.changed:
            session.changed.wait_for(lambda: session.version != seen, WAIT_SECONDS)
            text = flask.render_template("page.html", page=Page(session))
        return text.encode(errors="replace")

    @app.post(f"/{token}/do/<action>")
    def act(action: str) -> Any:
        Actions(session, flask.request.form, flask.request.files, uploads)(action)
        return "", 204

    @app.get(f"/{token}/download/<any(town, tables, report):what>")
    def download(what: str) -> flask.Response:
        with session.changed:
            subject = session.draft if what == "town" else session.current
        try:
            if subject is None:
                raise fr.FreeridingError("This town has no answer yet.")
            name, content = getattr(downloads, what)(subject)
        except Exception as error:
            return _plain(explain(error), 409)
        response = flask.send_file(io.BytesIO(content), as_attachment=True, download_name=name)
        response.headers["X-File-Name"] = urllib.parse.quote(name)  # for the script, which saves it
        return response

    @app.errorhandler(RequestEntityTooLarge)
    def refuse_size(error: Exception) -> flask.Response:
        return _plain(
            f"The page takes files of up to {MOST_MEGABYTES} MB. Give a larger one on the command "
            "line, as with --set graph=FILE.",
            413,
        )

    return app


def _plain(text: str, status: int) -> flask.Response:
    return flask.Response(text, status, mimetype="text/plain")
