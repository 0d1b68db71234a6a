"""Raw addresses in compiled code. Whoever hands one out keeps its memory alive."""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORD = ir.IntType(64)


@intrinsic
def pointer_to(_: Any, kind: Any, address: Any) -> Any:
    """The address as a pointer to items of this NumPy type."""
    pointer = types.CPointer(kind.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], context.get_value_type(pointer))

    return pointer(kind, types.intp), emit


@intrinsic
def object_at(_: Any, kind: Any, address: Any) -> Any:
    """The object of this layout whose memory begins at the address."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], WORD.as_pointer())

    return kind.instance_type(kind, types.intp), emit


@intrinsic
def new_object(_: Any, kind: Any, words: Any) -> Any:
    """An object of this layout on the stack, made of a tuple of integers."""
    plain = types.UniTuple(types.int64, len(words))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, args[1]), WORD.as_pointer())

    return kind.instance_type(kind, plain), emit


@intrinsic
def call_at(_: Any, address: Any, signature: Any, args: Any) -> Any:
    """Call the numba function at an address, passing on what it raises.

    Unlike numba's first-class functions, this leaves the caller fit for the disk cache.
    """
    target = signature.instance_type.signature

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(target.return_type, target.args)
        status, result = convention.call_function(
            builder,
            builder.inttoptr(values[0], kind.as_pointer()),
            target.return_type,
            target.args,
            cgutils.unpack_tuple(builder, values[2]),
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return target.return_type(types.intp, signature, types.Tuple(target.args)), emit


@functools.cache
def address_of(function: Any) -> int:
    """Where `call_at` finds a numba function that was compiled for one signature."""
    (compiled,) = function.overloads.values()
    # Its fragments had no machine code to hold these, and they need them to raise ValueError(n).
    for environment in compiled._find_referenced_environments():
        compiled.library.codegen.set_env(environment.env_name, environment)
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def call_python(_: Any, address: Any, numbers: Any) -> Any:
    """Call the Python function whose `id` this is, for a float. What it raises is passed on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        boxed = python.from_native_value(numbers, args[1])
        answer = python.call(builder.inttoptr(args[0], python.pyobj), boxed)
        python.decref(boxed)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        value = python.float_as_double(answer)
        python.decref(answer)
        python.gil_release(lock)
        return value

    return types.float64(types.intp, numbers), emit
