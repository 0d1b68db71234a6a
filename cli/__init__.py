"""The command line: arguments in, text out."""

import sys

import freeriding as fr
from freeriding.cli import commands, output, questions  # noqa: F401 (each adds its commands)
from freeriding.cli.options import app


def main() -> None:
    try:
        with output.notices():
            app()
    except (fr.FreeridingError, OSError, MemoryError) as error:
        output.fail(fr.explain(error))
        sys.exit(1)
