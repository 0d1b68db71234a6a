"""The numba type of a plain Python object: a pointer to its attributes, laid out in words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from numba import types
from numba.core import imputils
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from freeriding.jit.memory import array_at
from freeriding.jit.pointers import WORD
from freeriding.jit.refusals import HINTS, refusal


class Field(NamedTuple):
    """An attribute that holds data, at `offset` words from its object's start.

    An array whose `shape` is fixed stands there itself. One with a None in its shape has a header
    there: how many words further on its items begin, its shape, and its strides if it has gaps.
    A reference has numba's own form of its value there, and can be replaced and can grow.
    """

    type: Any
    offset: int
    shape: tuple[int | None, ...] = ()
    is_reference: bool = False
    may_be_unset: bool = False  # If so, it is stored as a value that may be None.

    @property
    def stored(self) -> Any:
        return types.Optional(self.type) if self.may_be_unset else self.type


class Method(NamedTuple):
    function: Any
    takes_self: bool = True
    is_property: bool = False


Member = Field | Method | str  # A str is the text of a refusal.


class Object(types.Type):
    def __init__(
        self, owner: str, digest: str, members: Mapping[str, Member], is_shared: bool
    ) -> None:
        self.owner, self.digest, self.members, self.is_shared = owner, digest, members, is_shared
        super().__init__(f"{owner}_{digest}")


@register_model(Object)
class _ObjectModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Object) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = Object

    def generic_resolve(self, this: Object, name: str) -> Any:
        if (member := this.members.get(name)) is None:
            hint = HINTS.get(name, "set it in start")
            raise refusal(f"{this.owner} has no attribute {name}", hint)
        if isinstance(member, str):
            raise TypingError(member)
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


def place_of(context: Any, builder: Any, word: Any, kind: Any) -> Any:
    """Where a reference is, as a pointer to its value."""
    return builder.bitcast(word, context.get_value_type(kind).as_pointer())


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
    if member.is_reference:
        value = builder.load(
            place_of(context, builder, _word(builder, base, member.offset), member.stored)
        )
        value = context.cast(builder, value, member.stored, member.type)
        return imputils.impl_ret_borrowed(context, builder, member.type, value)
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
    ndim, strides = len(shape), None
    if field.type.layout != "C":
        strides = [header(1 + ndim + i) for i in range(ndim)]
    data = _word(builder, start, field.offset)
    return array_at(context, builder, field.type, data, shape, strides)


@lower_setattr_generic(Object)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field = signature.args[0].members[name]
    if field.is_reference:
        place = place_of(context, builder, _word(builder, args[0], field.offset), field.stored)
        old, new = builder.load(place), context.cast(builder, args[1], field.type, field.stored)
        context.nrt.incref(builder, field.stored, new)
        builder.store(new, place)
        context.nrt.decref(builder, field.stored, old)
    elif field.type != types.none:
        context.pack_value(builder, field.type, args[1], _slot(context, builder, args[0], field))
