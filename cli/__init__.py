"""The command line: arguments in, text out."""

import io
import sys

import freeriding as fr
from freeriding.cli import commands, output, questions  # noqa: F401 (each adds its commands)
from freeriding.cli.options import app


def main() -> None:
    # Output that is redirected on Windows has an encoding without Greek letters or arrows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with output.notices():
            app()
    except MemoryError:
        output.fail("The memory ran out. Use fewer reps, agents, instances or checkpoints.")
        sys.exit(1)
    except (fr.FreeridingError, OSError) as error:
        output.fail(fr.explain(error))
        sys.exit(1)
