"""The command line: arguments in, text out."""

import sys

import freeriding as fr
from freeriding.cli import output
from freeriding.cli.commands import app


def main() -> None:
    try:
        with output.notices():
            app()
    except (fr.FreeridingError, OSError, MemoryError) as error:
        output.fail(fr.explain(error))
        sys.exit(1)
