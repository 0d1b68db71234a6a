"""A file as bytes or as text, within a limit of size."""

import gzip
import io
import zlib
from pathlib import Path

import chardet

from freeriding.errors import FreeridingError

ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_size(path: Path, limit: float) -> None:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise FreeridingError(f"Cannot read {path}: {error.strerror}.") from None
    if size > limit:
        raise FreeridingError(
            f"{path} holds {size / 1e9:,.2f} GB, and the limit is {limit / 1e9:g} GB."
        )


def read_bytes(path: Path, limit: int) -> bytes:
    check_size(path, limit)
    try:
        if path.suffix.lower() != ".gz":
            data = path.read_bytes()
        else:
            with gzip.open(path) as file:
                data = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise FreeridingError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None
    if len(data) > limit:
        raise FreeridingError(f"Unpacked, {path} is past the limit of {limit / 1e9:g} GB.")
    if not data.strip():
        raise FreeridingError(f"{path} is empty.")
    if data.startswith(b"PK\x03\x04"):
        raise FreeridingError(
            f"{path} is a zip archive. Unpack it or, if it is a workbook, end its name in .xlsx."
        )
    return data


def read_text(path: Path, limit: int, encoding: str | None) -> tuple[str, str]:
    """The text with plain line ends, and its encoding."""
    data = read_bytes(path, limit)
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
        if (encoding := found["encoding"]) is None:
            raise FreeridingError(f"{path} is not a text file. If it is, set encoding.")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read().replace("\ufeff", "")
    except UnicodeDecodeError as error:
        line = len((data[: error.start] + b".").splitlines())
        raise FreeridingError(
            f"{path}, line {line}: the byte {data[error.start]:#x} is not text in {encoding}. "
            "Set encoding to the file's own, or to latin-1, which reads any byte."
        ) from None
    except (UnicodeError, LookupError) as error:
        raise FreeridingError(f"Cannot read {path} as {encoding}: {error}.") from None
    if "\0" in text:
        raise FreeridingError(
            f"{path} is not text in {encoding}: it holds NUL bytes. Set encoding."
        )
    return text, "ASCII" if data.isascii() and len(text) * 2 > len(data) else encoding
