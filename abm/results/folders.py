"""New folders, written whole or not at all, and never over anything."""

import contextlib
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from freeriding.errors import FreeridingError

MANIFEST, UNFINISHED = "manifest.json", "unfinished"
DRAFT, LOCK = ".draft", ".freeriding.lock"
# A fresh disk or folder may already hold the first two, and a writer that was killed the others.
_IGNORED = {"lost+found", ".DS_Store", DRAFT, LOCK}


class Taken(FreeridingError):
    """A folder holds something else, or somebody else is writing to it."""


def contents(folder: Path) -> set[str]:
    return {file.name for file in folder.iterdir()} - _IGNORED


def check_free(folder: str | os.PathLike[str]) -> None:
    """Refuse, before any work is done, a place where `new_folder` would refuse to write."""
    path = Path(folder)
    if path.exists() and (not path.is_dir() or contents(path)):
        raise Taken(f"{path} already exists, and is never overwritten. Name another.")
    nearest = next(above for above in (path, *path.absolute().parents) if above.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise FreeridingError(f"Cannot write {path}: {nearest} is not a writable folder.")


def numbered(folder: Path) -> Iterator[Path]:
    """The folder, and then the names beside it that end in -2, -3 and so on."""
    yield folder
    named = folder if folder.name not in ("", "..") else folder.resolve()
    yield from (named.with_name(f"{named.name}-{n}") for n in itertools.count(2))


@contextlib.contextmanager
def new_folder(folder: str | os.PathLike[str], *, or_next: bool = False) -> Iterator[Path]:
    """A draft of a folder that must be new or empty.

    With `or_next`, a folder that is taken gives way to the next free name: the draft's parent.
    """
    for path in numbered(Path(folder)):
        with contextlib.ExitStack() as claim:
            try:
                check_free(path)
                claim.enter_context(locked(path))
                check_free(path)  # Another writer may have come and gone.
            except Taken:
                if or_next:
                    continue
                raise
            with drafted(path) as draft:
                yield draft
            return


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The system lets go of the lock even after kill -9."""
    made = list(itertools.takewhile(lambda path: not path.exists(), [folder, *folder.parents]))
    lock = filelock.FileLock(folder / LOCK, timeout=0)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise Taken(
                f"Another run is writing to {folder}. Wait for it, or name another folder."
            ) from None
    try:
        shutil.rmtree(folder / DRAFT, ignore_errors=True)  # that of a writer that was killed
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            (folder / LOCK).unlink(missing_ok=True)
            for path in made:
                path.rmdir()  # Only an empty one can go.


@contextlib.contextmanager
def drafted(folder: Path) -> Iterator[Path]:
    """A draft inside a locked folder, whose files move up only if all goes well.

    The folder itself is never replaced, since it may be a mount point or the working directory.
    """
    draft = folder / DRAFT
    try:
        with writing(folder):
            draft.mkdir()
            yield draft
            # A result's manifest moves last, so that it marks the folder as whole.
            for file in sorted(draft.iterdir(), key=lambda file: file.name == MANIFEST):
                file.replace(folder / file.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FreeridingError(f"Cannot write {folder}: {error.strerror or error}.") from error


def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
