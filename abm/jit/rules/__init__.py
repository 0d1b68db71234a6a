"""What compiles. `table.py` says how to write a rule, and each other module adds its own."""

from freeriding.jit.rules import (
    arrays,
    containers,
    draws,
    indexing,
    linalg,
    numbers,
    reductions,
    sorting,
    ufuncs,
)
