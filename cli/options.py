"""The options that commands share, and their reading."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import freeriding as fr
from freeriding.cli import output

app = typer.Typer(
    help="When learners can watch each other, who pays for exploration and who rides free?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Name = Annotated[
    str,
    typer.Argument(
        metavar="SCENARIO", help="A name from `list`, or a Python file with a function scenario()."
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter; see `describe`."),
]
Reps = Annotated[int, typer.Option(help="The number of replications.")]
Seed = Annotated[int, typer.Option(help="The seed of all the replications' luck.")]
Engine = Annotated[str, typer.Option(help="auto, events or compiled. The tables are the same.")]
Jobs = Annotated[int | None, typer.Option(help="The number of cores.", show_default="all")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A saved run or sweep.")]
Out = Annotated[Path | None, typer.Option(help="A new folder.", show_default="under runs/")]
MOST_INSTANCES = 100_000
Instances = Annotated[int | None, typer.Option(help="Repeat over this many random towns.")]


def towns(
    name: str, settings: list[str] | None, instances: int | None = None
) -> list["fr.Scenario"]:
    """The scenario, or its first so many instances."""
    fixed = pairs("--set", settings)
    with users_code():
        make = fr.scenarios.find(name)
        if instances is None:
            return [make(**fixed)]
        if "instance" in fixed:
            raise fr.FreeridingError("Give --instances or --set instance, not both.")
        count = fr.checks.whole("instances", instances, least=1, most=MOST_INSTANCES)
        first = make(**fixed, instance=0)
        fr.checks.fits_in_memory("These towns", 1000 * count * len(first.agents), "Use fewer.")
        return [first, *(make(**fixed, instance=i) for i in range(1, count))]


def new(out: Path | None, name: str) -> Path:
    """The folder to write, refused now if it could not be written after the work."""
    folders = (Path("runs", name if n == 1 else f"{name}-{n}") for n in itertools.count(1))
    fr.check_free(out or next(folder for folder in folders if not folder.exists()))
    return out or Path("runs", name)


@contextlib.contextmanager
def saving(folder: Path, what: str) -> Iterator[Path]:
    """A draft of the folder. If another run has taken its name, the work is kept under the next."""
    with fr.new_folder(folder, or_next=True) as draft:
        yield draft
    output.say(f"\nSaved {what} in {draft.parent}")


def pairs(option: str, settings: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for setting in settings or ():
        word, equals, value = setting.partition("=")
        word = word.strip().replace("-", "_")
        if not equals:
            raise fr.FreeridingError(f"{option} takes NAME=VALUE, not {setting!r}.")
        if word in pairs:
            raise fr.FreeridingError(f"{option} gives {word} twice.")
        pairs[word] = value
    return pairs


@contextlib.contextmanager
def cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise fr.FreeridingError("--scheduler needs Dask: pip install '.[dask]'") from None
    with users_code():
        client = Client(address, timeout=10)
    with client:
        yield client.get_executor(pure=False)


@contextlib.contextmanager
def users_code() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise fr.FreeridingError(fr.explain(error)) from error
