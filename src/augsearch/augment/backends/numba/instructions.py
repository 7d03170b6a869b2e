"""Machine instructions that plain loops do not compile to."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 16  # bytes in a vector that every processor has


def _vector_at(builder: Any, pointer: Any, offset: Any, count: int) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), ir.VectorType(ir.IntType(8), count).as_pointer())


def _shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(order))(order))


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return types.float32(a, b, c), lambda _context, builder, _signature, values: builder.fma(*values)


@intrinsic
def byte_of(_: Any, word: Any, channel: Any) -> Any:
    """A channel's level in a uint32 that holds four. Numba would shift in 64 bits, at half the speed."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        number = values[0].type
        bits = builder.mul(builder.and_(values[1], number(3)), number(8))
        return builder.trunc(builder.lshr(values[0], bits), ir.IntType(8))

    return types.uint8(types.uint32, types.uint32), emit


@intrinsic
def gather(_: Any, source: Any, places: Any, count: Any, target: Any) -> Any:
    """Each item of `target` becomes what begins at its place in `source`: one word, or two if it is twice as wide.

    They are read one by one, since the vector gathers that a loop would get are slower on many processors.
    """

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> None:
        words, indices, stop, items = values
        number = cgutils.intp_t
        nothing = ir.FunctionType(ir.VoidType(), [])
        whole = builder.and_(stop, number(-4))
        for first, last, step in ((number(0), whole, 4), (whole, stop, 1)):
            with cgutils.for_range_slice(builder, first, last, number(step)) as (i, _):
                builder.asm(nothing, "", "", [], side_effect=True)  # which no vectoriser looks past
                for own in (builder.add(i, number(extra)) for extra in range(step)):
                    place = builder.zext(builder.load(builder.gep(indices, [own])), number)
                    item = builder.load(builder.bitcast(builder.gep(words, [place]), items.type), align=4)
                    builder.store(item, builder.gep(items, [own]))

    return types.void(source, places, types.intp, target), emit


@intrinsic(prefer_literal=True)
def copy_vector(_: Any, source: Any, target: Any, count: Any, backwards: Any) -> Any:
    """Copies a constant number of bytes at once, in their order or backwards."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> None:
        old, new = (_vector_at(builder, pointer, cgutils.intp_t(0), count.literal_value) for pointer in values[:2])
        vector = builder.load(old, align=1)
        flipped = _shuffled(builder, vector, vector, list(reversed(range(count.literal_value))))
        builder.store(builder.select(values[3], flipped, vector), new, align=1)

    return types.void(source, target, count, types.boolean), emit


@intrinsic
def transpose_tile(_: Any, source: Any, source_pitch: Any, target: Any, target_pitch: Any) -> Any:
    """Makes TILE rows of TILE bytes into columns. A pitch is the step from one row to the next."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> None:
        def rows_at(pointer: Any, pitch: Any) -> list[Any]:
            return [_vector_at(builder, pointer, builder.mul(pitch, pitch.type(y)), TILE) for y in range(TILE)]

        half = TILE // 2
        zipped = [x + second for x in range(TILE) for second in (0, TILE)]
        rows = [builder.load(place, align=1) for place in rows_at(*values[:2])]
        for _ in range(4):  # each round moves one bit of a byte's row number into its column number
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [_shuffled(builder, *pair, order) for pair in pairs for order in (zipped[:TILE], zipped[TILE:])]
        for row, place in zip(rows, rows_at(*values[2:]), strict=True):
            builder.store(row, place, align=1)

    return types.void(source, types.intp, target, types.intp), emit


@intrinsic
def look_up_vectors(_: Any, values: Any, count: Any, table: Any) -> Any:
    """Replaces leading bytes by their entries in a table of 256, and returns how many.

    AVX-512 VBMI does 64 at once. Without it, none are replaced.
    """

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        number = cgutils.intp_t
        _triple, _processor, features = context.codegen().magic_tuple()
        if "+avx512vbmi" not in features.split(","):
            return number(0)
        quarters = [builder.load(_vector_at(builder, arguments[2], number(64 * i), 64), align=1) for i in range(4)]
        vector = quarters[0].type
        kind = ir.FunctionType(vector, [vector] * 3)
        permute = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpermi2var.qi.512")
        done = builder.and_(arguments[1], number(-64))
        with cgutils.for_range_slice(builder, number(0), done, number(64)) as (offset, _):
            place = _vector_at(builder, arguments[0], offset, 64)
            levels = builder.load(place, align=1)
            dark = builder.call(permute, [quarters[0], levels, quarters[1]])
            bright = builder.call(permute, [quarters[2], levels, quarters[3]])
            from_128 = builder.icmp_signed("<", levels, vector(None))
            builder.store(builder.select(from_128, bright, dark), place, align=1)
        return done

    return types.intp(values, types.intp, table), emit
