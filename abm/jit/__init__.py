"""Compiles plain Python objects with numba, or refuses where the answer could change.

What compiles:
    rules/       the table of operations, each with a replacement that agrees with Python to the bit
    kinds        the words in which rules name their operands
    refusals     the reason for anything else, with its line and a hint

What rules are built from:
    fragments    functions that are optimized only as part of their caller
    memory       making, viewing and walking arrays
    numpy_loops  NumPy's own machine code
    simd         arithmetic over the arms, and argmax, in vector registers

An object's state:
    layout       its attributes' types, and their words, which `blocks` gathers
    objects      the numba type through which compiled code reads those words
    references   attributes that grow or are replaced
    pointers     raw addresses, for the engine's kernels

A function's way through `passes`, in order:
    translation  looks up its globals, and names it by a digest of all that it depends on
    unfolding    rewrites what numba cannot type, by `supers`, `inlining`, `templates` and `unset`
    declared     uses what its arguments' types already say
    inference    types it, with the rule that `matching` finds for each operation
    checking     refuses what numba would do differently, asking `flow` and `origins` about values
    rewriting    calls each rule's replacement
"""
