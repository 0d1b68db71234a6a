"""Compiles plain Python objects with numba, or refuses where the answer could change.

layout       an object's attributes as a block of memory
translation  its functions as numba functions, named by a digest of all that they depend on
passes       the compiler passes that hold each operation to the rules
rules        the operations that compile
exact        replacements for the operations on which numba differs from Python
simd         arithmetic over the arms, and argmax, in vector registers
fragments    functions that are optimized only as part of their caller
objects      the numba type through which compiled code reads the block
pointers     raw addresses, for the engine's kernels
"""
