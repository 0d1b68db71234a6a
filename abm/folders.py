"""New folders, written whole or not at all, and never over anything."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from freeriding.errors import FreeridingError


def check_free(folder: str | os.PathLike[str]) -> None:
    """Refuse, before any work is done, a place where `new_folder` would refuse to write."""
    path = Path(folder)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise FreeridingError(f"{path} already exists, and is never overwritten. Name another.")
    parent = next(above for above in path.absolute().parents if above.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise FreeridingError(f"Cannot write {path}: {parent} is not a writable folder.")


@contextlib.contextmanager
def new_folder(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """A draft beside the folder, which takes its name only if all goes well."""
    check_free(folder)
    target = Path(folder).resolve()
    draft = target.with_name(f".draft-{uuid.uuid4().hex}")
    try:
        draft.mkdir(parents=True)
        yield draft
        with contextlib.suppress(FileNotFoundError):
            target.rmdir()  # only an empty one can go
        draft.rename(target)
    except OSError as error:
        raise FreeridingError(f"Cannot write {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
