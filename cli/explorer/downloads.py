"""What can be taken from the page. Each function gives a file's name and its content."""

import dataclasses
import io
import shlex
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from pathlib import Path

import freeriding as fr
from freeriding import analysis
from freeriding.analysis.presentation.export import write_csv
from freeriding.cli.explorer.draft import Draft
from freeriding.cli.explorer.figures import Figures
from freeriding.composing.editing import Changes
from freeriding.introspection.fingerprint import Fingerprinter
from freeriding.provenance import literals
from freeriding.provenance.identity import fingerprint_of

File = tuple[str, bytes]
_plotting = threading.Lock()  # pyplot is not made for threads.


def stem(draft: Draft) -> str:
    """Never that of the user's own file, which the download calls and must not replace."""
    return f"{Path(draft.source.name).stem}-edited"


def command(figures: Figures) -> str:
    """That which gives these figures from the downloaded town."""
    words = ["freeriding", "run", f"{stem(figures.draft)}.py", "--by", "agent"]
    seed = figures.result.manifest["seed"]
    return shlex.join([*words, "--reps", str(figures.reps), "--seed", str(seed)])


def town(draft: Draft) -> File:
    """A scenario file. With uploads, it is zipped together with them."""
    twice = draft.base, draft.source.make(**draft.settings)
    if len({fingerprint_of(each.town(), Fingerprinter()) for each in twice}) > 1:
        raise fr.FreeridingError(
            "The scenario gives another town when it is called again, so no file could repeat this "
            "one. One of its files has changed, or it draws random numbers without a seed."
        )
    try:
        text = "\n".join(_script(draft)) + "\n"
    except ValueError as error:
        raise fr.FreeridingError(f"An agent's name cannot go in a file: {error}.") from None
    if not draft.uploads:
        return f"{stem(draft)}.py", text.encode()
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{stem(draft)}.py", text)
        for name in draft.uploads:
            archive.write(draft.settings[name], _beside(draft, name))
    return f"{stem(draft)}.zip", content.getvalue()


def _beside(draft: Draft, name: str) -> str:
    return f"files/{name}/{Path(draft.settings[name]).name}"


def _script(draft: Draft) -> Iterator[str]:
    """Whatever came from a user is written as a literal, so none of it can become code."""
    is_own = Path(draft.source.name).suffix == ".py"
    source = str(Path(draft.source.name).resolve()) if is_own else draft.source.name
    if draft.uploads:
        yield "from pathlib import Path\n"
    yield "import freeriding as fr\n\n\ndef scenario():"
    yield '    """A town as it was drawn in the explorer."""'
    yield f"    make = fr.scenarios.find({source!r})"
    # A default may name a file too, which must be the same one from any folder.
    paths = {name: file["path"] for name, file in draft.files.items() if name.isidentifier()}
    arguments = {name: repr(text) for name, text in {**draft.settings, **paths}.items()}
    arguments |= {
        name: f"Path(__file__).parent / {_beside(draft, name)!r}" for name in draft.uploads
    }
    lines = "".join(f"\n        {name}={text}," for name, text in arguments.items())
    yield f"    town = make({lines}\n    )" if lines else "    town = make()"
    if not draft.is_edited:
        yield "    return town"
        return
    yield "    return fr.edit(\n        town,"
    yield from _changes("agents", draft.agents)
    yield from _changes("edges", draft.edges)
    if is_own:
        yield "        policies_from=make,"
    yield "    )"


def _changes(name: str, changes: Changes) -> Iterator[str]:
    if changes:
        yield f"        {name}={{"
        for key, change in changes.items():
            yield f"            {literals.write(key)}: {literals.write(change)},"
        yield "        },"


def tables(figures: Figures) -> File:
    """A result's folder for `fr.load`, and the page's own tables as CSV."""
    result = figures.result
    shown = {f"by-{by}": analysis.summary(result, by=by) for by in ("role", "agent")}
    shown["over-time"] = figures.curves
    if figures.changes:
        shown["change-by-agent"] = analysis.compare(result, figures.before, by="agent")
    with tempfile.TemporaryDirectory() as scratch:
        result.save(Path(scratch, "tables", "result"))
        write_csv(shown, Path(scratch, "tables"))
        archive = shutil.make_archive(f"{scratch}/all", "zip", f"{scratch}/tables")
        return f"{stem(figures.draft)}-tables.zip", Path(archive).read_bytes()


def report(figures: Figures) -> File:
    result, again = figures.result, f"With the town from the explorer, run: {command(figures)}"
    result = dataclasses.replace(
        result, manifest=result.manifest | {"notes": [*result.notes, again]}
    )
    with _plotting, tempfile.TemporaryDirectory() as scratch:
        page = analysis.report(result, Path(scratch, "report.html"))
        return f"{stem(figures.draft)}-report.html", page.read_bytes()
