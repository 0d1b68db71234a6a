"""NumPy's own machine code, whose last bit depends on the processor and on its BLAS.

It is found by reading C structs, so each function is tried once, here. If one fails, so does the
typing of any call to it, and a policy that needs it runs live.
"""

import ctypes
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from freeriding.jit.fragments import distinct
from freeriding.jit.pointers import WORD
from freeriding.jit.refusals import refusal

_POINTER, _POINTERS = ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p)
_SAMPLE = np.array([[2.5, 0.3, 1.1], [0.3, 1.7, 0.2], [1.1, 0.2, 3.9]])
_FUNCTIONS_OF_A_DTYPE = 365  # its place in NumPy 2's C API

untrusted: set[str] = set()


class _UFunc(ctypes.Structure):
    """The start of PyUFuncObject, from NumPy's public C API."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        *((name, ctypes.c_int) for name in ("nin", "nout", "nargs", "identity")),
        ("functions", _POINTERS),
        ("data", _POINTERS),
        ("ntypes", ctypes.c_int),
    )


class _DTypeFunctions(ctypes.Structure):
    """The start of PyArray_ArrFuncs, from the same. Each sort comes as quick, heap and stable."""

    _fields_ = (("others", _POINTER * 33), ("sort", _POINTER * 3), ("argsort", _POINTER * 3))


def loop(ufunc: Any, *cores: str) -> Any:
    """`run(arrays, lengths, strides)`: a ufunc's loop for floats, on operands and then results.

    cores: for a function of whole vectors or matrices, the axes of each array, as in "mn".
    """
    name, found = f"freeriding_{ufunc.__name__}", _UFunc.from_address(id(ufunc))
    codes, address = "d" * ufunc.nin + "->d", 0
    counts = found.nin, found.nout, found.ntypes
    if counts == (ufunc.nin, 1, ufunc.ntypes) and codes in ufunc.types and found.functions:
        address = found.functions[ufunc.types.index(codes)]
    _admit(name, address, address and _agrees(ufunc, address, cores or [""] * ufunc.nargs))

    def run(_: Any, arrays: Any, lengths: Any, strides: Any) -> Any:
        _require_trusted(name)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            starts = _starts(context, builder, arrays, args[0])
            tables = cgutils.pack_array(builder, starts), args[1], args[2]
            pointers = [cgutils.alloca_once_value(builder, table) for table in tables]
            _call(builder, name, ir.VoidType(), [*pointers, cgutils.voidptr_t(None)])
            return context.get_dummy_value()

        return types.none(arrays, lengths, strides), emit

    return intrinsic(distinct(run))


def _agrees(ufunc: Any, address: int, cores: Any) -> bool:
    operands = [_SAMPLE[(0,) * (2 - len(core)) + (...,)] for core in cores[:-1]]
    result = np.zeros((3,) * len(cores[-1]))
    arrays = [*operands, result]
    tables = (
        [array.ctypes.data for array in arrays],
        [1] + [3] * len(set("".join(cores))),
        [0] * len(arrays) + [stride for array in arrays for stride in array.strides],
    )
    run = ctypes.PYFUNCTYPE(None, *[_POINTER] * 4)(address)
    run(*[(ctypes.c_ssize_t * len(table))(*table) for table in tables], None)
    return np.array_equal(result, ufunc(*operands))


def sorter(dtype: type, *, indexes: bool, stable: bool = False) -> Any:
    """`run((values,))` sorts a vector in place, and `run((values, order))` its indexes.

    How NumPy's usual sort orders ties depends on the processor.
    """
    name = f"freeriding_sort_{dtype.__name__}_{indexes}_{stable}"
    found = _functions_of(np.dtype(dtype))
    address = (found.argsort if indexes else found.sort)[2 * stable]
    values: np.ndarray
    values, order = (np.arange(40) * 7 % 5).astype(dtype), np.arange(40)
    expected = np.argsort(values, stable=stable) if indexes else np.sort(values)
    if address:
        arrays = [values, order][: 1 + indexes]
        run = ctypes.PYFUNCTYPE(ctypes.c_int, *[_POINTER] * (3 + indexes))(address)
        run(*[array.ctypes.data for array in arrays], len(values), None)
    _admit(name, address, np.array_equal(order if indexes else values, expected))

    def sort(_: Any, arrays: Any) -> Any:
        _require_trusted(name)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = context.make_array(arrays[0])(context, builder, builder.extract_value(*args, 0))
            starts = _starts(context, builder, arrays, args[0])
            status = _call(builder, name, ir.IntType(32), [*starts, first.nitems, WORD(0)])
            with cgutils.if_unlikely(builder, cgutils.is_true(builder, status)):
                context.call_conv.return_user_exc(builder, MemoryError, ("a sort has no room",))
            return context.get_dummy_value()

        return types.none(arrays), emit

    return intrinsic(distinct(sort))


def _functions_of(dtype: np.dtype) -> _DTypeFunctions:
    opened = ctypes.PYFUNCTYPE(_POINTERS, ctypes.py_object, _POINTER)
    api = opened(("PyCapsule_GetPointer", ctypes.pythonapi))(_multiarray_umath._ARRAY_API, None)
    if np.lib.NumpyVersion(np.__version__).major != 2:
        return _DTypeFunctions()
    get = ctypes.PYFUNCTYPE(_POINTER, ctypes.py_object)(api[_FUNCTIONS_OF_A_DTYPE])
    return _DTypeFunctions.from_address(get(dtype))


def _admit(name: str, address: int, agrees: Any) -> None:
    if address and agrees:
        llvmlite.binding.add_symbol(name, address)
    else:
        untrusted.add(name)


def _require_trusted(name: str) -> None:
    if name in untrusted:
        what = f"this NumPy's {name.split('_')[1]} cannot be called from compiled code"
        raise refusal(what, "install another version of NumPy")


def _starts(context: Any, builder: Any, kinds: Any, arrays: Any) -> list[Any]:
    return [
        builder.bitcast(context.make_array(kind)(context, builder, array).data, cgutils.voidptr_t)
        for kind, array in zip(kinds, cgutils.unpack_tuple(builder, arrays), strict=True)
    ]


def _call(builder: Any, name: str, result: Any, args: list[Any]) -> Any:
    args = [a if a.type == WORD else builder.bitcast(a, cgutils.voidptr_t) for a in args]
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)
