"""New folders, written whole or not at all, and never over anything."""

import contextlib
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from freeriding.errors import FreeridingError

DRAFT = ".draft"
_OF_THE_SYSTEM = {"lost+found", ".DS_Store"}  # A fresh disk or folder may already hold these.


class _Taken(FreeridingError):
    def __str__(self) -> str:
        return f"{self.args[0]} already exists, and is never overwritten. Name another."


def check_free(folder: str | os.PathLike[str]) -> None:
    """Refuse, before any work is done, a place where `new_folder` would refuse to write."""
    path = Path(folder)
    if path.exists() and (not path.is_dir() or _contents(path)):
        raise _Taken(path)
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
    """A draft inside the folder, whose files move up only if all goes well.

    The folder itself is never replaced, since it may be a mount point or the working directory.
    With `or_next`, a folder that is taken gives way to the next free name: the draft's parent.
    """
    try:
        for path in numbered(Path(folder)):
            with contextlib.ExitStack() as claim:
                try:
                    draft = claim.enter_context(_claimed(path))
                except _Taken:
                    if or_next:
                        continue
                    raise
                yield draft
                # A result's manifest moves last, so that it marks the folder as whole.
                for file in sorted(draft.iterdir(), key=lambda file: file.name == "manifest.json"):
                    file.rename(path / file.name)
                return
    except OSError as error:
        raise FreeridingError(f"Cannot write {folder}: {error.strerror or error}.") from error


@contextlib.contextmanager
def _claimed(path: Path) -> Iterator[Path]:
    """Of several writers, only one can make the draft."""
    check_free(path)
    existed, draft = path.exists(), path / DRAFT
    path.mkdir(parents=True, exist_ok=True)
    try:
        draft.mkdir()
    except FileExistsError:
        raise _Taken(path) from None
    try:
        if _contents(path) != {DRAFT}:  # Another writer has come and gone since the check.
            raise _Taken(path)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if not existed:
            with contextlib.suppress(OSError):
                path.rmdir()  # Only an empty one can go.


def _contents(folder: Path) -> set[str]:
    return {file.name for file in folder.iterdir()} - _OF_THE_SYSTEM


def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
