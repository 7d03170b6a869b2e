"""Memory as lean kernels see it: `pointer[i]` is an item, and nothing is checked.

Views of arrays take numba far longer to compile, and their negative indices keep loops from being vectorised.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Pointer = Any
_BYTES = ir.IntType(8).as_pointer()


@intrinsic
def start(_: Any, array: Any) -> Any:
    """The first item of an array, which must be C-contiguous."""
    if array.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def at(_: Any, pointer: Any, offset: Any) -> Any:
    """A pointer that is `offset` items further on."""
    return pointer(pointer, types.intp), lambda _c, builder, _s, values: builder.gep(values[0], values[1:])


@intrinsic
def cast(_: Any, pointer: Any, dtype: Any) -> Any:
    """The same memory as items of another type."""
    result = types.CPointer(dtype.dtype)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(pointer, dtype), emit


@intrinsic(prefer_literal=True)
def local(_: Any, count: Any, dtype: Any) -> Any:
    """Room on the stack for a constant number of items, until the function returns."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        room = cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), count.literal_value)
        room.align = 64  # so that no vector straddles two cache lines
        return room

    return types.CPointer(dtype.dtype)(count, dtype), emit


@intrinsic
def allocate(_: Any, count: Any, dtype: Any) -> Any:
    """Room for any number of items, until `free`."""
    result = types.CPointer(dtype.dtype)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        size = builder.mul(values[0], cgutils.intp_t(dtype.dtype.bitwidth // 8))
        malloc = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_BYTES, [cgutils.intp_t]), "malloc")
        memory = builder.call(malloc, [size])
        with builder.if_then(cgutils.is_null(builder, memory), likely=False):
            context.call_conv.return_user_exc(builder, MemoryError, ("No room to augment an image of this size.",))
        return builder.bitcast(memory, context.get_value_type(result))

    return result(types.intp, dtype), emit


@intrinsic
def free(_: Any, *pointers: Any) -> Any:
    def emit(_context: Any, builder: Any, _: Any, values: Any) -> None:
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.VoidType(), [_BYTES]), "free")
        for pointer in cgutils.unpack_tuple(builder, values[0]):
            builder.call(function, [builder.bitcast(pointer, _BYTES)])

    return types.void(types.StarArgTuple.from_types(pointers)), emit


@intrinsic
def copy(_: Any, source: Any, target: Any, count: Any) -> Any:
    """Copies items between places that do not overlap."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> None:
        cgutils.raw_memcpy(builder, values[1], values[0], values[2], source.dtype.bitwidth // 8)

    return types.void(source, source, types.intp), emit
