"""The form of a scenario's parameters, made from its signature and its docstring."""

import inspect
import re
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import freeriding as fr
from freeriding.cli.explorer.draft import Draft, Source
from freeriding.provenance.parameters import annotations, as_typed, describe

KEPT = "(file)"  # what the form sends for a file that is set already
_PARAMETER = re.compile(r"^(\w+(?:, \w+)*): (.*(?:\n +.*)*)", re.MULTILINE)


class Field(NamedTuple):
    name: str
    value: str  # blank, if it is not set
    default: str
    help: str
    choices: dict[str, str] | None  # what each is sent as, and shown as; None for free text
    takes_file: bool


def about(source: Source) -> list[str]:
    """The paragraphs of its docstring, but for those that list parameters."""
    paragraphs = (inspect.getdoc(source.make) or "").split("\n\n")
    return [text for text in paragraphs if text and not _PARAMETER.match(text)]


def fields(draft: Draft) -> Iterator[Field]:
    make = draft.source.make
    described = _PARAMETER.findall(inspect.getdoc(make) or "")
    helps = {name: text for names, text in described for name in names.split(", ")}
    defaults = inspect.signature(make).parameters
    for name, kind in annotations(make).items():
        value, default = draft.settings.get(name, ""), defaults[name].default
        parts = list(_parts(kind))
        listed = [str(a) for p in parts if typing.get_origin(p) is Literal for a in p.__args__]
        choices = {word: word for word in [*listed, *["true", "false"] * (bool in parts)]}
        if Path in parts and value and value not in choices:
            value, choices[KEPT] = KEPT, Path(value).name
        elif value and choices:
            choices.setdefault(value, value)
        is_free = Path not in parts and (not choices or {int, float, str} & set(parts))
        yield Field(
            name,
            value,
            "" if default in (None, inspect.Parameter.empty) else as_typed(default),
            helps.get(name, describe(kind)),
            None if is_free else choices,
            Path in parts,
        )


def _parts(kind: Any) -> Iterator[Any]:
    """An annotation, and all those within it."""
    yield kind
    for part in typing.get_args(kind) if typing.get_origin(kind) is not Literal else ():
        yield from _parts(part)


def settings(
    draft: Draft, sent: Mapping[str, str], files: Mapping[str, Path]
) -> tuple[dict[str, str], set[str]]:
    """The settings in a filled form, and which are uploads. The page can name no other file."""
    found, uploads = {}, set()
    for field in fields(draft):
        name, text = field.name, sent.get(field.name, "").strip()
        if field.takes_file and name in files:
            found[name] = str(files[name])
            uploads.add(name)
        elif text:
            if field.choices is not None:
                fr.checks.one_of(name, text, field.choices)
            is_kept = field.takes_file and text == KEPT
            found[name] = draft.settings[name] if is_kept else text
            uploads |= {name} & draft.uploads if is_kept else set()
    return found, uploads
