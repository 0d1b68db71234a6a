"""The numba type of a plain Python object: a pointer to its attributes, laid out in words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.core.typing import templates
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload_method,
    register_model,
)
from numba.np.arrayobj import populate_array

from freeriding.errors import CannotCompile
from freeriding.jit.pointers import WORD


class Field(NamedTuple):
    """An attribute that holds data.

    An array whose `shape` is fixed stands at `offset` itself. One with a None in its shape has
    a header there: how many words further on its items begin, and then its shape.
    """

    type: Any
    offset: int
    shape: tuple[int | None, ...] = ()
    shared: bool = False


class Method(NamedTuple):
    function: Any
    takes_self: bool = True
    is_property: bool = False


Member = Field | Method | str  # a str says why the attribute cannot be used


class Object(types.Type):
    def __init__(self, owner: str, digest: str, members: Mapping[str, Member]) -> None:
        self.owner, self.digest, self.members = owner, digest, members
        super().__init__(f"{owner}_{digest}")


class ListView(types.Array):
    """An attribute that is a list or a tuple: stored as an array, but with a list's rules."""

    def __init__(self, dtype: Any, attribute: str, readonly: bool) -> None:
        self.attribute = attribute
        name = f"list_{attribute}_{dtype}_{readonly}"
        super().__init__(dtype, 1, "C", readonly=readonly, name=name)

    @property
    def key(self) -> str:
        return self.name


register_model(ListView)(models.ArrayModel)


@register_model(Object)
class _ObjectModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Object) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


@overload_method(ListView, "index")
def _index(items: Any, value: Any) -> Any:
    def index(items: Any, value: Any) -> int:
        for i in range(len(items)):
            if items[i] == value:
                return i
        raise ValueError("the value is not in the list")

    return index


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = Object

    def generic_resolve(self, this: Object, name: str) -> Any:
        member = this.members.get(name, f"{this.owner} has no attribute {name}")
        if isinstance(member, str):
            raise CannotCompile(member)
        if isinstance(member, Field):
            return member.type
        function = types.Dispatcher(member.function)
        if member.is_property:
            return function.get_call_type(self.context, (this,), {}).return_type
        if not member.takes_self:
            return function

        class Bound(templates.AbstractTemplate):
            key = _method_key(name)

            def generic(self, args: Any, keywords: Any) -> Any:
                return function.get_call_type(self.context, (this, *args), keywords).as_method()

        return types.BoundFunction(Bound, this)


_lowered: set[str] = set()


def _method_key(name: str) -> Any:
    """numba finds a bound method's code by a key, which must be registered for each name."""
    if name not in _lowered:
        _lowered.add(name)

        @lower_builtin((Object, name), Object, types.VarArg(types.Any))
        def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _call_method(context, builder, signature.args[0].members[name], signature, args)

    return Object, name


def _call_method(context: Any, builder: Any, method: Method, signature: Any, args: Any) -> Any:
    call = context.get_function(types.Dispatcher(method.function), signature)
    context.add_linking_libs(getattr(call, "libs", ()))
    return imputils.impl_ret_new_ref(context, builder, signature.return_type, call(builder, args))


def _word(builder: Any, base: Any, offset: Any) -> Any:
    return builder.gep(base, [WORD(offset) if isinstance(offset, int) else offset], inbounds=True)


def _slot(context: Any, builder: Any, base: Any, field: Field) -> Any:
    item = getattr(field.type, "dtype", field.type)
    return builder.bitcast(
        _word(builder, base, field.offset), context.get_data_type(item).as_pointer()
    )


@lower_getattr_generic(Object)
def _get(context: Any, builder: Any, this: Object, base: Any, name: str) -> Any:
    member = this.members[name]
    assert not isinstance(member, str)
    if isinstance(member, Method):
        if not member.is_property:
            return context.get_dummy_value()
        function = types.Dispatcher(member.function)
        signature = function.get_call_type(context.typing_context, (this,), {})
        return _call_method(context, builder, member, signature, [base])
    if isinstance(member.type, Object):
        return _word(builder, base, member.offset)
    if isinstance(member.type, types.Array):
        return _array(context, builder, base, member)
    if member.type == types.none:
        return context.get_dummy_value()
    return context.unpack_value(builder, member.type, _slot(context, builder, base, member))


def _array(context: Any, builder: Any, base: Any, field: Field) -> Any:
    def header(i: int) -> Any:
        word = builder.load(_word(builder, base, field.offset + i))
        # Headers never change, so LLVM may read them once, outside any loop.
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word

    start = _word(builder, base, header(0)) if None in field.shape else base
    shape = [header(1 + i) if size is None else WORD(size) for i, size in enumerate(field.shape)]
    strides: list[ir.Value] = [WORD(1 if field.type.dtype == types.boolean else 8)]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(field.type)(context, builder)
    populate_array(
        array,
        data=_slot(context, builder, start, field),
        shape=cgutils.pack_array(builder, shape),
        strides=cgutils.pack_array(builder, strides),
        itemsize=strides[-1],
        meminfo=None,
    )
    return array._getvalue()


@lower_setattr_generic(Object)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field = signature.args[0].members[name]
    # The only array that `passes` lets through is the attribute's own, from `self.x += …`.
    if not isinstance(field.type, types.Array):
        context.pack_value(builder, field.type, args[1], _slot(context, builder, args[0], field))
