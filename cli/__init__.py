"""The command line: arguments in, text out."""

import atexit
import io
import os
import sys

from freeriding.cli import commands, output, questions  # noqa: F401 (each adds its commands)
from freeriding.cli.options import app
from freeriding.errors import FreeridingError, explain

INTERRUPTED = 130


def main() -> None:
    # Output that is redirected on Windows has an encoding without Greek letters or arrows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with output.notices():
            app()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            # Python would wait for a thread that is compiling, and take a second to unload numba.
            atexit._run_exitfuncs()
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
    except MemoryError:
        output.fail("The memory ran out. Use fewer reps, agents, instances or checkpoints.")
        sys.exit(1)
    except (FreeridingError, OSError) as error:
        output.fail(explain(error))
        sys.exit(1)
