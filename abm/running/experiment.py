"""Work on many towns, from its options to its finished folder."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from freeriding.errors import unknown
from freeriding.provenance.identity import Identity
from freeriding.results import folders, storage
from freeriding.results.result import Saveable, load
from freeriding.running.progress import Progress
from freeriding.running.runner import Runner
from freeriding.running.store import Store

T = TypeVar("T", bound=Saveable)


class Options(TypedDict, total=False):
    """What every function that runs many towns takes. None of it changes a table."""

    jobs: int | None
    engine: str
    executor: Executor | None
    progress: Progress | None
    out: str | os.PathLike[str] | None


def experiment(
    work: Callable[[Runner], T],
    identity: Callable[[], Identity],
    options: Options,
    decorate: Callable[[T, Path], None] | None = None,
) -> T:
    """Do the work, or as much of it as `out` still lacks, and save the result there.

    decorate: writes further files, such as plots, into the folder before it counts as finished.
    """
    how: dict[str, Any] = dict(options)
    if strays := how.keys() - Options.__annotations__.keys():
        raise unknown("option", min(strays), Options.__annotations__)
    out = how.pop("out", None)
    with Runner(**how) as runner:
        if out is None:
            return work(runner)
        runner.settings.store = store = Store(Path(out), identity())
        with store.claimed():
            if store.is_finished:
                return load(out)
            result = work(runner)
            store.flush()
            result.manifest["identity"] = store.identity.parts
            with folders.drafted(store.folder) as draft:
                storage.write(result.tables, result.manifest, draft)
                if decorate:
                    decorate(result, draft)
            return result
