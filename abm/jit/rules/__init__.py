"""What compiles. `table.py` says how to write a rule, and each other module adds its own."""

from freeriding.jit.rules import (
    aggregates,
    arrays,
    deques,
    dicts,
    draws,
    indexing,
    linalg,
    lists,
    numbers,
    reductions,
    sorting,
    text,
    ufuncs,
)
