"""The command line: arguments in, text out."""

import atexit
import gc
import io
import os
import sys

from freeriding.cli import commands, explore, output, questions  # noqa: F401 (each adds commands)
from freeriding.cli.options import app
from freeriding.errors import FreeridingError, explain

INTERRUPTED = 130


def main() -> None:
    _collect_less_garbage()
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


def _collect_less_garbage() -> None:
    """Searching all the libraries' objects for cycles would take two fifths of a short command."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 100)
    atexit.register(gc.freeze)  # The searches at exit pass over what is frozen.
